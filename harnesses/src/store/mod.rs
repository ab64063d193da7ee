//! Databases, and other places that hold conversations in a form that cannot be copied as it is.
//!
//! A store is never archived: it holds credentials, and changes whenever any conversation does. One conversation's rows
//! are exported as JSON lines, and those are archived and parsed as a file would be.

mod database;
mod rows;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{io, thread, time::Duration};

pub use database::Opened;
pub use rows::{Row, Rows, RowsPath};

use crate::Key;

/// A database that is read without locks can be written meanwhile. That is noticed, and the reading is done again.
const TRIES: u32 = 20;

pub trait Store: Sync {
    /// Every conversation. It runs after each write to the store, so it must not read the conversations themselves.
    fn list(&self, store: &Opened) -> Result<Vec<Listed>, StoreError>;

    /// Conversations whose own row is gone. They are rare and cost more to find, so they are looked for less often.
    /// Listed ones may be among them.
    fn strays(&self, _store: &Opened) -> Result<Vec<String>, StoreError> {
        Ok(Vec::new())
    }

    /// The conversations that the newest rows belong to. They, and the most recent, are compared in full, in case
    /// their stamps have missed a change.
    fn busy(&self, _store: &Opened) -> Result<Vec<String>, StoreError> {
        Ok(Vec::new())
    }

    /// Adds a conversation's rows, from an allow-list, in the order to parse them. The same rows give the same bytes.
    fn export(&self, store: &Opened, id: &str, rows: &mut Rows) -> Result<(), StoreError>;

    /// Other files or folders whose change is a change of the store.
    fn companions(&self, path: &Path) -> Vec<PathBuf> {
        vec![database::beside(path, "-wal")]
    }

    /// Puts exported rows back into the store at `path`, overwriting nothing.
    fn put_back(&self, _path: &Path, _id: &str, _rows: &[u8]) -> Result<PutBack, StoreError> {
        Ok(PutBack::Impossible)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    /// The session's native id.
    pub id: String,
    /// Differs when the conversation has changed.
    pub stamp: Key,
    /// Its last activity in milliseconds since 1970, where that is cheap to learn.
    pub time: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PutBack {
    Written,
    AlreadyThere,
    /// The rows are then restored as a file of their own.
    Impossible,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(transparent)]
    Database(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("an archived row is not valid")]
    Row(#[from] serde_json::Error),
    #[error("it kept changing while it was read, or its agent left a transaction unfinished")]
    Changing,
    #[error("one conversation is larger than {} GiB", rows::MOST_BYTES >> 30)]
    TooLarge,
}

/// Reads a store, and keeps its database open from one conversation to the next.
pub struct OpenStore {
    store: &'static dyn Store,
    opened: Opened,
}

impl OpenStore {
    pub fn new(store: &'static dyn Store, path: PathBuf) -> OpenStore {
        OpenStore { store, opened: Opened::new(path) }
    }

    pub fn path(&self) -> &Path {
        self.opened.path()
    }

    pub fn list(&mut self) -> Result<Vec<Listed>, StoreError> {
        let listed = self.list_without_strays()?;
        self.with_strays(listed)
    }

    pub fn list_without_strays(&mut self) -> Result<Vec<Listed>, StoreError> {
        self.read(|store, opened| store.list(opened))
    }

    pub fn with_strays(&mut self, mut listed: Vec<Listed>) -> Result<Vec<Listed>, StoreError> {
        let mut strays = BTreeSet::from_iter(self.read(|store, opened| store.strays(opened))?);
        listed.iter().for_each(|known| _ = strays.remove(&known.id));
        listed.extend(strays.into_iter().map(|id| Listed { id, stamp: Key::default(), time: None }));
        Ok(listed)
    }

    pub fn busy(&mut self) -> Result<Vec<String>, StoreError> {
        self.read(|store, opened| store.busy(opened))
    }

    pub fn export(&mut self, id: &str) -> Result<Vec<u8>, StoreError> {
        self.read(|store, opened| {
            let mut rows = Rows::default();
            store.export(opened, id, &mut rows).map(|()| rows.into_bytes())
        })
    }

    fn read<T>(&mut self, work: impl Fn(&dyn Store, &Opened) -> Result<T, StoreError>) -> Result<T, StoreError> {
        for attempt in 0..TRIES {
            thread::sleep(Duration::from_millis(5) * attempt);
            let result = work(self.store, &self.opened);
            if self.opened.end_reading() && !matches!(result, Err(StoreError::Changing)) {
                return result;
            }
        }
        Err(StoreError::Changing)
    }
}
