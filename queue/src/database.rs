//! Opens the queue's SQLite file, for us (rusqlite) and for apalis (sqlx), and brings its tables up to date.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;
use std::time::Duration;

use apalis_sqlite::SqliteStorage;
use rusqlite::{Connection, TransactionBehavior};
use sqlx::SqlitePool;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions, SqliteSynchronous};
use tokio::runtime::Runtime;

use crate::Error;
use crate::lock::{self, Held};

const FILE: &str = "jobs.db";
/// Each sets `user_version` to its place here, counting from 1.
const MIGRATIONS: [&str; 2] = [include_str!("schema.sql"), include_str!("notices.sql")];
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) fn create_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// A queue that is damaged is replaced by an empty one: it holds no truth, and the next pass finds its work again.
/// `thorough` reads all of it to find out.
pub(crate) fn open(dir: &Path, thorough: bool) -> Result<Connection, Error> {
    create_dir(dir).map_err(Error::file(dir))?;
    // apalis's migrations fail when two processes run them, and the switch to WAL fails beside a reader.
    let setup_lock = dir.join("setup.lock");
    let hold = |how| lock::open(&setup_lock).and_then(|file| Held::wait(file, how)).map_err(Error::file(&setup_lock));

    let reading = hold(File::lock_shared)?;
    if let Some(connection) = connect_if_usable(dir, thorough)? {
        return Ok(connection);
    }
    drop(reading);
    let _writing = hold(File::lock)?;
    if let Some(connection) = connect_if_usable(dir, thorough)? {
        return Ok(connection);
    }
    for file in
        ["-wal", "-shm", ""].map(|ending| dir.join(format!("{FILE}{ending}"))).iter().filter(|file| file.exists())
    {
        std::fs::remove_file(file).map_err(Error::file(file))?;
    }
    set_up(dir)
}

/// Tells the queue's file from one that has replaced it.
pub(crate) fn identity(dir: &Path) -> Option<u64> {
    dir.join(FILE).metadata().ok().map(|found| found.ino())
}

fn connect_if_usable(dir: &Path, thorough: bool) -> Result<Option<Connection>, Error> {
    let connect_and_check = || {
        let connection = connect(dir)?;
        let is_sound =
            !thorough || connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? == "ok";
        let is_usable = version(&connection)? > 0 && is_sound;
        Ok::<_, Error>(is_usable.then(|| migrated(connection)).transpose()?)
    };
    connect_and_check().or_else(|error| match error {
        _ if error.is_damage() => Ok(None),
        Error::Database(source) => Err(Error::File { path: dir.join(FILE), source: io::Error::other(source) }),
        other => Err(other),
    })
}

fn connect(dir: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(uri(dir))?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // A power cut may lose the last pushes. The next pass finds that work again, so no push waits for the disk.
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")?;
    Ok(connection)
}

fn set_up(dir: &Path) -> Result<Connection, Error> {
    runtime()?.block_on(async {
        let pool = pool(dir).await?;
        let migrated = SqliteStorage::setup(&pool).await;
        // Setup leaves its connection with syncing turned off, so this pool does no other work.
        pool.close().await;
        migrated.map_err(Error::engine)
    })?;
    Ok(migrated(connect(dir)?)?)
}

fn version(connection: &Connection) -> rusqlite::Result<usize> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

fn migrated(mut connection: Connection) -> rusqlite::Result<Connection> {
    if version(&connection)? < MIGRATIONS.len() {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another process may have been first.
        MIGRATIONS.iter().skip(version(&transaction)?).try_for_each(|step| transaction.execute_batch(step))?;
        transaction.commit()?;
    }
    Ok(connection)
}

pub(crate) fn runtime() -> Result<Runtime, Error> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::engine)
}

/// One connection that lives as long as the pool, so that no timer has to tend it.
pub(crate) async fn pool(dir: &Path) -> Result<SqlitePool, Error> {
    let options = SqliteConnectOptions::new()
        .filename(uri(dir))
        .create_if_missing(true)
        .synchronous(SqliteSynchronous::Normal)
        .busy_timeout(BUSY_TIMEOUT);
    let pool = SqlitePoolOptions::new().max_connections(1).idle_timeout(None).max_lifetime(None);
    pool.test_before_acquire(false).connect_with(options).await.map_err(Error::engine)
}

/// sqlx takes only UTF-8 names. Percent-encoding carries any path.
fn uri(dir: &Path) -> String {
    let encoded: String = dir.join(FILE).as_os_str().as_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
    format!("file:{encoded}")
}
