use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    /// An agent's file cannot be read. That costs only the one file.
    #[error("cannot be read: {0}")]
    Source(io::Error),
    #[error("the catalogue cannot be used: {0}")]
    Catalogue(#[from] rusqlite::Error),
    #[error("the catalogue is missing or from another release; `hansard rebuild` remakes it")]
    NoCatalogue,
    #[error("the search index cannot be used ({0}); `hansard rebuild` remakes it")]
    Index(#[from] tantivy::TantivyError),
    #[error("a stored original is damaged: {0}")]
    Damaged(String),
    #[error("the archive in {} has format {found:?}, and this release reads format {}; upgrade Hansard", dir.display(), crate::folders::FORMAT)]
    NewerFormat { dir: PathBuf, found: String },
    #[error("another process is writing to the archive")]
    Busy,
    #[error("imports are paused: the disk has {} MB free, and {} MB are kept in reserve", free / 1_000_000, reserve / 1_000_000)]
    LowSpace { free: u64, reserve: u64 },
    #[error("no session has the id {0:?}; `hansard sessions list` shows them")]
    NoSuchSession(String),
    #[error("{id:?} could mean several sessions, such as {}; give more of the id", examples.join(" and "))]
    AmbiguousSession { id: String, examples: Vec<String> },
    #[error("{path} has no version {wanted}; its versions are 1 to {newest}")]
    NoSuchVersion { path: String, wanted: u32, newest: u32 },
    #[error("the query has {found} words, and the limit is {limit}")]
    QueryTooLong { found: usize, limit: usize },
    #[error(transparent)]
    UnknownSource(#[from] hansard_harnesses::UnknownSource),
    #[error(transparent)]
    ParserState(#[from] hansard_harnesses::StateError),
}

impl Error {
    /// Whether the catalogue is beyond use, so that only remaking it helps.
    pub fn needs_new_catalogue(&self) -> bool {
        use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
        match self {
            Error::Catalogue(error) => matches!(error.sqlite_error_code(), Some(DatabaseCorrupt | NotADatabase)),
            other => matches!(other, Error::NoCatalogue),
        }
    }
}

/// Adds the path to an I/O error.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { path: path.to_owned(), cause })
    }
}
