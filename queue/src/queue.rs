use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, Row, TransactionBehavior};

use crate::doorbell::Listener;
use crate::{Error, Lane, database};

/// An open queue. It has no thread of its own, and clones share one connection.
#[derive(Clone, Debug)]
pub struct Queue {
    dir: PathBuf,
    identity: Option<u64>,
    connection: Arc<Mutex<Connection>>,
}

impl Queue {
    /// Creates the queue if `dir` has none, or only one that is plainly damaged.
    pub fn open(dir: &Path) -> Result<Self, Error> {
        Self::connect(dir, false)
    }

    /// As [`Queue::open`], but looks for damage throughout, which takes milliseconds.
    pub fn open_checked(dir: &Path) -> Result<Self, Error> {
        Self::connect(dir, true)
    }

    fn connect(dir: &Path, thorough: bool) -> Result<Self, Error> {
        let connection = Arc::new(Mutex::new(database::open(dir, thorough)?));
        Ok(Self { dir: dir.into(), identity: database::identity(dir), connection })
    }

    /// False once the queue has been deleted or replaced. It must then be opened again.
    pub fn is_current(&self) -> bool {
        database::identity(&self.dir) == self.identity
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Makes the lane's worker, if there is one, look for jobs.
    pub fn ring(&self, lane: Lane) {
        Listener::Worker(lane).ring(&self.dir);
    }

    /// When the scheduler last pushed a task of this kind.
    pub fn last_run(&self, kind: &str) -> Result<Option<Timestamp>, Error> {
        let sql = "SELECT at_ms FROM last_runs WHERE kind = ?";
        Ok(self.connection().query_row(sql, [kind], |row| row.get(0)).optional()?.map(from_milliseconds))
    }

    pub fn set_last_run(&self, kind: &str, at: Timestamp) -> Result<(), Error> {
        self.connection().execute("REPLACE INTO last_runs VALUES (?, ?)", (kind, at.as_millisecond()))?;
        Ok(())
    }

    /// Wakes the workers of these lanes, and the scheduler in case they have none.
    pub(crate) fn announce(&self, lanes: &[Lane]) {
        lanes.iter().for_each(|&lane| self.ring(lane));
        Listener::Scheduler.ring(&self.dir);
    }

    pub(crate) fn connection(&self) -> MutexGuard<'_, Connection> {
        // A panic rolls its transaction back, so the connection is still sound.
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the write lock first: SQLite does not wait for it on behalf of a transaction that has already read.
    pub(crate) fn write<T>(&self, change: impl FnOnce(&Connection) -> Result<T, Error>) -> Result<T, Error> {
        let mut connection = self.connection();
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let result = change(&transaction)?;
        transaction.commit()?;
        Ok(result)
    }
}

pub(crate) fn rows<T>(
    db: &Connection,
    sql: &str,
    params: impl Params,
    read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
) -> Result<Vec<T>, Error> {
    Ok(db.prepare_cached(sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
}

pub(crate) fn from_milliseconds(ms: i64) -> Timestamp {
    Timestamp::from_millisecond(ms).unwrap_or(Timestamp::MAX)
}

/// apalis keeps its times in whole seconds.
pub(crate) fn from_seconds(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX)
}
