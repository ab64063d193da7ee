//! The catalogue: a SQLite database of everything derived from the originals, apart from their text.

pub mod aliases;
pub mod assignments;
pub mod backlog;
pub mod calls;
pub mod contents;
pub mod family;
pub mod folders;
pub mod ledger;
pub mod marks;
pub mod messages;
pub mod models;
pub mod packs;
pub mod periods;
pub mod problems;
pub mod projects;
pub mod ranks;
pub mod removal;
pub mod reset;
pub mod tally;
pub mod versions;

use std::path::Path;
use std::time::Duration;

use hansard_harnesses::Kind;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Row};

use crate::{Error, Result};

const SCHEMA: &str = include_str!("schema.sql");
/// Raised when the schema, the index's fields, the tokenizer or the masking changes. Derived data is then remade.
const DERIVED_VERSION: u32 = 4;

pub type SessionId = i64;
pub type VersionId = i64;
pub type FileId = i64;

pub fn create(path: &Path) -> Result<Connection> {
    let db = Connection::open(path)?;
    db.execute_batch(&format!("PRAGMA journal_mode = WAL; BEGIN; {SCHEMA}"))?;
    Ok(db)
}

/// Makes a catalogue from [`create`] valid. Until then it opens as a missing one.
pub fn finish_creating(db: Connection) -> Result<()> {
    Ok(db.execute_batch(&format!("PRAGMA user_version = {DERIVED_VERSION}; COMMIT;"))?)
}

pub fn empty() -> Result<Connection> {
    let db = Connection::open_in_memory()?;
    db.execute_batch(SCHEMA)?;
    Ok(db)
}

pub fn open_for_reading(path: &Path) -> Result<Connection> {
    if !path.exists() {
        return Err(Error::NoCatalogue);
    }
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    // Otherwise each short-lived reader would make and delete the log files.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // Otherwise SQLite prepares some statements again for each new set of values.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    db.busy_timeout(Duration::from_secs(30))?;
    db.set_prepared_statement_cache_capacity(64);
    // Reading a page again from the system's cache costs less than touching fresh memory to keep it.
    db.execute_batch("PRAGMA cache_size = 24")?;
    match db.pragma_query_value(None, "user_version", |row| row.get(0))? {
        DERIVED_VERSION => Ok(db),
        0 => Err(Error::NoCatalogue),
        older if older < DERIVED_VERSION => Err(Error::OlderCatalogue),
        _ => Err(Error::NewerCatalogue),
    }
}

pub fn open_for_writing(path: &Path) -> Result<Connection> {
    let db = open_for_reading(path)?;
    // The index refers to rows by number, so a commit must be on disk before the index's is.
    db.execute_batch("PRAGMA synchronous = FULL; PRAGMA cache_size = -4000; PRAGMA journal_size_limit = 0;")?;
    Ok(db)
}

/// Shorthands that keep their statements prepared.
pub trait Sql {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize>;
    fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>>;
    fn all<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>>;

    fn any(&self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(self.first(sql, params, |_| Ok(()))?.is_some())
    }

    fn value<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.first(sql, params, |row| row.get::<_, Option<T>>(0))?.flatten())
    }

    fn column<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.all(sql, params, |row| row.get(0))
    }
}

impl Sql for Connection {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.prepare_cached(sql)?.execute(params)?)
    }

    fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    fn all<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        Ok(self.prepare_cached(sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
    }
}

/// A list as one value, which `json_each` takes apart again.
pub fn json_list<T: serde::Serialize>(items: impl IntoIterator<Item = T>) -> String {
    serde_json::to_string(&Vec::from_iter(items)).expect("names and numbers are valid JSON")
}

pub fn kind_at(row: &Row, column: usize) -> rusqlite::Result<Kind> {
    let number: usize = row.get(column)?;
    Kind::ALL.get(number).copied().ok_or(rusqlite::Error::IntegralValueOutOfRange(column, number as i64))
}

pub fn empty_log(db: &Connection) -> Result<()> {
    if !db.is_autocommit() {
        db.execute_batch("ROLLBACK")?;
    }
    Ok(db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
}

/// Commits `change` without waiting for the disk. For changes whose loss costs only repeated work.
pub fn lazily(db: &Connection, change: impl FnOnce() -> Result<()>) -> Result<()> {
    db.execute_batch("PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE")?;
    change()?;
    Ok(db.execute_batch("COMMIT; PRAGMA synchronous = FULL")?)
}
