//! What cannot be seen again and is in no original: this device's id, the repository that a folder was in, and what
//! the user has had forgotten.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};

use crate::catalogue::folders;
use crate::forget::{Sort, Tombstone, Tombstones, tombstones};
use crate::projects::Sighting;
use crate::{Error, Result};

const SCHEMA: &str = "
    CREATE TABLE device (id TEXT NOT NULL);
    CREATE TABLE folders (path TEXT PRIMARY KEY, root TEXT, remote TEXT) WITHOUT ROWID;
    PRAGMA user_version = 1;";
/// Each takes the schema to the next version.
const MIGRATIONS: [&str; 2] = [
    "CREATE TABLE forgotten (sort INTEGER, hash INTEGER, PRIMARY KEY (sort, hash)) WITHOUT ROWID",
    "CREATE TABLE sightings (path TEXT, root TEXT, remote TEXT, top TEXT, born INTEGER, inode INTEGER, seen_at INTEGER);
     CREATE UNIQUE INDEX distinct_sightings ON sightings (path, born, root, coalesce(remote, ''));
     INSERT INTO sightings SELECT path, root, remote, root, 0, 0, 0 FROM folders;
     DROP TABLE folders",
];

pub struct Truth {
    db: Connection,
    path: PathBuf,
    pub device: String,
}

fn at(path: &Path) -> impl Fn(rusqlite::Error) -> Error {
    move |cause| Error::Truth { path: path.to_owned(), cause }
}

impl Truth {
    /// `earlier_device` is asked for the id that a lost file had, before a new one is made up.
    pub fn open(path: &Path, earlier_device: impl FnOnce() -> Option<String>) -> Result<Truth> {
        let open = || {
            let mut db = Connection::open(path)?;
            db.execute_batch("PRAGMA secure_delete = ON")?;
            let version: usize = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
            if version == 0 {
                let transaction = db.transaction()?;
                transaction.execute_batch(SCHEMA)?;
                transaction.execute(
                    "INSERT INTO device VALUES (coalesce(?, lower(hex(randomblob(16)))))",
                    [earlier_device()],
                )?;
                transaction.commit()?;
            }
            for (done, migration) in MIGRATIONS.iter().enumerate().skip(version.saturating_sub(1)) {
                db.execute_batch(&format!("BEGIN; {migration}; PRAGMA user_version = {}; COMMIT", done + 2))?;
            }
            let device = db.query_row("SELECT id FROM device", [], |row| row.get(0))?;
            check(&db, "sightings")?;
            Ok(Truth { db, path: path.to_owned(), device })
        };
        open().map_err(at(path))
    }

    /// Reads all of the file.
    pub fn check(path: &Path) -> Result<()> {
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)
            .and_then(|db| check(&db, "1"))
            .map_err(at(path))
    }

    pub fn sightings(&self) -> Result<Vec<Sighting>> {
        folders::sightings(&self.db).map_err(|error| self.blame(error))
    }

    pub fn remember(&mut self, seen: &[Sighting]) -> Result<()> {
        let mut write = || {
            let transaction = self.db.transaction()?;
            folders::add_sightings(&transaction, seen)?;
            Ok(transaction.commit()?)
        };
        write().map_err(|error| self.blame(error))
    }

    pub fn drop_folders(&mut self, gone: &[String]) -> Result<()> {
        folders::drop_sightings(&self.db, gone).map_err(|error| self.blame(error))
    }

    pub fn add_tombstones(&mut self, sorted: &[(Sort, &[Tombstone])]) -> Result<()> {
        let mut write = || {
            let transaction = self.db.transaction()?;
            sorted.iter().try_for_each(|(sort, all)| tombstones::save(&transaction, *sort, all.iter().copied()))?;
            Ok(transaction.commit()?)
        };
        write().map_err(|error| self.blame(error))
    }

    pub fn tombstones(&self, sort: Sort) -> Result<Tombstones> {
        tombstones::read(&self.db, sort).map_err(|error| self.blame(error))
    }

    /// Gives the catalogue its copy.
    pub fn repeat_tombstones(&self, catalogue: &Connection) -> Result<()> {
        [Sort::Names, Sort::Contents]
            .into_iter()
            .try_for_each(|sort| tombstones::save(catalogue, sort, self.tombstones(sort)?))
    }

    pub fn clear_passing_tombstones(&mut self) -> Result<()> {
        self.db.execute("DELETE FROM forgotten WHERE sort = ?", [Sort::Passing as u8]).map(drop).map_err(at(&self.path))
    }

    fn blame(&self, error: Error) -> Error {
        if let Error::Catalogue(cause) = error { at(&self.path)(cause) } else { error }
    }
}

/// Reads a table, or all up to a number of faults. Damage comes back as an error.
pub fn check(db: &Connection, what: &str) -> rusqlite::Result<()> {
    match db.query_row(&format!("PRAGMA quick_check({what})"), [], |row| row.get::<_, String>(0))? {
        verdict if verdict == "ok" => Ok(()),
        verdict => {
            Err(rusqlite::Error::SqliteFailure(rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT), Some(verdict)))
        }
    }
}
