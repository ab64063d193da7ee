//! Opens an agent's SQLite database so that it is neither changed nor held up.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::StoreError;
use crate::Fingerprint;

const BUSY_WAIT: Duration = Duration::from_secs(5);

/// The database, its log and its journal, and whether its shared memory exists.
type Files = ([Option<(u64, i64, u64)>; 3], bool);

/// A store's file, and a connection to it once one is asked for.
pub struct Opened {
    path: PathBuf,
    /// With how the files were, if it takes no locks.
    connection: OnceCell<(Connection, Option<Files>)>,
}

impl Opened {
    pub(super) fn new(path: PathBuf) -> Opened {
        Opened { path, connection: OnceCell::new() }
    }

    /// For another database that a conversation needs a row of.
    pub fn read_other<T>(path: PathBuf, read: impl Fn(&Opened) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let mut other = Opened::new(path);
        let result = read(&other);
        if other.end_reading() { result } else { Err(StoreError::Changing) }
    }

    /// A database's file must not be opened in any other way: closing it would drop this process's locks on it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Everything that one call of a [`super::Store`] reads is from one moment.
    pub fn db(&self) -> Result<&Connection, StoreError> {
        let (db, _) = match self.connection.get() {
            Some(connection) => connection,
            None => connect(&self.path).map(|connection| self.connection.get_or_init(|| connection))?,
        };
        if db.is_autocommit() {
            db.execute_batch("BEGIN")?;
        }
        Ok(db)
    }

    pub fn has_table(&self, table: &str) -> Result<bool, StoreError> {
        Ok(self.db()?.table_exists(None, table)?)
    }

    pub fn has_column(&self, table: &str, column: &str) -> Result<bool, StoreError> {
        Ok(self.db()?.column_exists(None, table, column)?)
    }

    /// Returns whether what was read can be trusted.
    pub(super) fn end_reading(&mut self) -> bool {
        let Some((db, before)) = self.connection.get() else { return true };
        let is_stable = before.is_none_or(|before| before == files(&self.path));
        if !is_stable || !db.is_autocommit() && db.execute_batch("ROLLBACK").is_err() {
            self.connection.take();
        }
        is_stable
    }
}

/// An ordinary reader would create the log and the shared memory where they are missing, and hold up the writer of a
/// database that has no log. So locks are taken only where a log is in use, and there they hold up nobody.
fn connect(path: &Path) -> Result<(Connection, Option<Files>), StoreError> {
    let before @ ([main, log, _], has_shared_memory) = files(path);
    main.ok_or_else(|| io::Error::from(io::ErrorKind::NotFound))?;
    // A journal that is kept between transactions starts with zeros.
    let mut start = [0];
    if File::open(beside(path, "-journal")).and_then(|mut journal| journal.read(&mut start)).is_ok() && start != [0] {
        return Err(StoreError::Changing);
    }
    let takes_locks = log.is_some() && has_shared_memory;
    let options = match (takes_locks, log) {
        (true, _) => "mode=ro",
        (false, Some(_)) => "mode=ro&vfs=unix-none",
        (false, None) => "immutable=1",
    };
    let uri = format!("file:{}?{options}", percent_encode(path.as_os_str().as_bytes(), NON_ALPHANUMERIC));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(uri, flags)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    db.busy_timeout(BUSY_WAIT)?;
    if !takes_locks {
        // This keeps the log's index in our own memory.
        db.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    }
    // A sort must not spill an agent's rows into the temporary folder.
    db.execute_batch("PRAGMA temp_store = MEMORY")?;
    Ok((db, (!takes_locks).then_some(before)))
}

fn files(path: &Path) -> Files {
    let state = |ending| {
        let found = Fingerprint::of(&beside(path, ending).metadata().ok()?);
        Some((found.size, found.modified, found.inode))
    };
    (["", "-wal", "-journal"].map(state), beside(path, "-shm").exists())
}

pub fn beside(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}
