use std::io;
use std::path::{Path, PathBuf};

use crate::{JobId, State};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use {}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("cannot read or write the job queue")]
    Database(#[from] rusqlite::Error),
    #[error("cannot run the job queue")]
    Engine(#[source] Box<dyn std::error::Error + Send + Sync>),
    #[error("another process keeps reading the job queue, so its old pages cannot be erased")]
    InUse,
    #[error("there is no job {0}; old jobs are pruned")]
    NoSuchJob(JobId),
    #[error("job {id} cannot be retried: it is {state}")]
    CannotRetry { id: JobId, state: State },
    #[error("job {id} cannot be cancelled: it is {state}")]
    CannotCancel { id: JobId, state: State },
    #[error("{name:?} is not one of: {}", allowed.join(", "))]
    UnknownName { name: String, allowed: Vec<&'static str> },
}

impl Error {
    pub(crate) fn is_damage(&self) -> bool {
        use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
        matches!(self, Self::Database(error) if matches!(error.sqlite_error_code(), Some(DatabaseCorrupt | NotADatabase)))
    }

    pub(crate) fn file(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::File { path: path.into(), source }
    }

    pub(crate) fn engine(error: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Engine(Box::new(error))
    }
}

/// The one of `all` that is called `name`.
pub(crate) fn by_name<T: Copy>(all: &[T], name_of: fn(T) -> &'static str, name: &str) -> Result<T, Error> {
    let found = all.iter().copied().find(|&item| name_of(item) == name);
    found.ok_or_else(|| Error::UnknownName { name: name.into(), allowed: all.iter().copied().map(name_of).collect() })
}
