use std::io;
use std::path::{Path, PathBuf};

use tantivy::TantivyError;
use tantivy::directory::error::OpenReadError;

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
    #[error("the catalogue is missing or damaged; `hansard rebuild` remakes it")]
    NoCatalogue,
    #[error(
        "the catalogue is from an older release; `hansard watcher adopt` moves the watcher to this one, which updates it"
    )]
    OlderCatalogue,
    #[error(
        "the catalogue is from a newer release; upgrade Hansard, or run `hansard rebuild` to remake it for this one"
    )]
    NewerCatalogue,
    #[error("{} cannot be used: {cause}", path.display())]
    Truth { path: PathBuf, cause: rusqlite::Error },
    #[error("this message is waiting to be read again after an upgrade")]
    Stale,
    #[error("the search index cannot be used ({0}); `hansard rebuild` remakes it")]
    Index(#[from] tantivy::TantivyError),
    #[error("a stored original is damaged: {0}")]
    Damaged(String),
    #[error("the archive in {} has format {found:?}, and this release reads format {}; upgrade Hansard", dir.display(), crate::folders::FORMAT)]
    NewerFormat { dir: PathBuf, found: String },
    #[error("{} is from a newer release; upgrade Hansard", .0.display())]
    NewerRecords(PathBuf),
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
    #[error("no memory has the id or path {0:?}; `hansard memory list` shows them")]
    NoSuchMemory(String),
    #[error("{id:?} could mean several memories, such as {}", examples.join(" and "))]
    AmbiguousMemory { id: String, examples: Vec<String> },
    #[error("version {0} records that the file was deleted, and has no text")]
    DeletedVersion(u32),
    #[error("this session is written inside the file of session {host}, so they can only be forgotten together")]
    InsideAnother { host: String },
    #[error("all is forgotten but what {} may hold, as it cannot be read; replace or delete that file", .0.display())]
    UnreadablePack(PathBuf),
    #[error("no project is called {0:?}; `hansard projects list` shows them")]
    NoSuchProject(String),
    #[error("{name:?} could mean several projects, such as {}; give one in full", examples.join(" and "))]
    AmbiguousProject { name: String, examples: Vec<String> },
    #[error("{0} is a portfolio, and this needs one project")]
    IsPortfolio(String),
    #[error("no portfolio is called {0:?}; `hansard projects portfolio` shows them")]
    NoSuchPortfolio(String),
    #[error("{project} is not in the portfolio {portfolio}")]
    NotInPortfolio { project: String, portfolio: String },
    #[error("{0} has no session yet, so give the folder that is meant")]
    EmptyProject(String),
    #[error("{0} has not been renamed or combined")]
    NotGrouped(String),
    #[error("those are one project already")]
    NothingToCombine,
    #[error("there is no change to projects to undo")]
    NothingToUndo,
    #[error("another project or portfolio is called {0:?}")]
    NameTaken(String),
    #[error("{0:?} cannot be a name: it has a control character, or would be taken for a folder")]
    BadName(String),
    #[error("{pattern:?} cannot be a rule: {cause}")]
    BadRule { pattern: String, cause: String },
    #[error("there is no rule for {0}; `hansard projects rule` shows them")]
    NoSuchRule(String),
    #[error("there is no post {0}")]
    NoSuchPost(i64),
    #[error("the {0} is empty")]
    Empty(&'static str),
    #[error("the {what} has {found} characters, and the limit is {limit}")]
    TooLong { what: &'static str, found: usize, limit: usize },
    #[error(transparent)]
    Refused(#[from] crate::runs::Refusal),
    #[error("projects that each had a coordinator were combined; choose one with `hansard coordinator keep N`: {}", Vec::from_iter(.0.iter().map(|(id, key)| format!("{id} is that of {key}"))).join(", "))]
    SeveralCoordinators(Vec<(i64, String)>),
    #[error("{0} has no folder on this device, so it can have no coordinator here")]
    NoLocalFolder(String),
    #[error("the query has {found} words, and the limit is {limit}")]
    QueryTooLong { found: usize, limit: usize },
    #[error(transparent)]
    UnknownSource(#[from] hansard_harnesses::UnknownSource),
    #[error(transparent)]
    ParserState(#[from] hansard_harnesses::StateError),
}

impl Error {
    /// Whether the catalogue or the index is beyond use, so that only remaking them helps.
    pub fn needs_new_catalogue(&self) -> bool {
        match self {
            Error::Catalogue(error) => is_corruption(error),
            // A full disk or a lack of descriptors is no damage.
            Error::Index(
                TantivyError::IoError(cause)
                | TantivyError::OpenReadError(OpenReadError::IoError { io_error: cause, .. }),
            ) => cause.raw_os_error().is_none() || cause.kind() == io::ErrorKind::NotFound,
            Error::Index(error) => !matches!(
                error,
                TantivyError::OpenWriteError(_) | TantivyError::LockFailure(..) | TantivyError::SystemError(_)
            ),
            other => matches!(other, Error::NoCatalogue | Error::OlderCatalogue),
        }
    }
}

pub(crate) fn is_corruption(error: &rusqlite::Error) -> bool {
    use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
    matches!(error.sqlite_error_code(), Some(DatabaseCorrupt | NotADatabase))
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
