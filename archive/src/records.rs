//! Small databases of what is in no original and cannot be derived. Any process may write to them.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior};

use crate::error::At;
use crate::folders::Folders;
use crate::{Error, Result};

pub struct Records {
    db: Connection,
    path: PathBuf,
}

/// One such database.
pub struct Layout {
    pub file: &'static str,
    /// Each takes the schema to the next version.
    pub migrations: &'static [&'static str],
}

impl Layout {
    /// `None` while nothing was ever written. Reading creates nothing.
    pub fn open(&self, archive: &Path) -> Result<Option<Records>> {
        let path = archive.join(self.file);
        if !path.exists() {
            return Ok(None);
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let db =
            Connection::open_with_flags(&path, flags).map_err(|cause| Error::Truth { path: path.clone(), cause })?;
        let records = Records { db, path };
        let version = |db: &Connection| Ok(db.pragma_query_value(None, "user_version", |row| row.get::<_, usize>(0))?);
        let found = records.blaming(|db| {
            db.busy_timeout(Duration::from_secs(30))?;
            version(db)
        })?;
        if found > self.migrations.len() {
            return Err(Error::NewerRecords(records.path));
        }
        if found < self.migrations.len() {
            // Another process may have migrated it since.
            records.write(|db| {
                self.migrations.iter().skip(version(db)?).try_for_each(|migration| db.execute_batch(migration))?;
                Ok(db.pragma_update(None, "user_version", self.migrations.len())?)
            })?;
        }
        Ok(Some(records))
    }

    /// Reads all of it, if it exists.
    pub fn check(&self, archive: &Path) -> Result<()> {
        self.open(archive)?.map_or(Ok(()), |records| records.read(|db| Ok(crate::truth::check(db, "1")?)))
    }

    pub fn create(&self, archive: &Path) -> Result<Records> {
        Folders::checked(archive)?.create()?;
        let path = archive.join(self.file);
        // Closing any handle of a file drops this process's SQLite locks on it, so one that exists is not opened.
        match OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path) {
            Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => return Err(error).at(&path),
            made => drop(made),
        }
        self.open(archive)?.ok_or(std::io::ErrorKind::NotFound.into()).at(&path)
    }
}

impl Records {
    pub fn read<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.blaming(|db| work(&*db.unchecked_transaction()?))
    }

    /// All or nothing, and on disk when it returns.
    pub fn write<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.blaming(|db| {
            db.execute_batch("PRAGMA secure_delete = ON")?;
            let transaction = Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
            let result = work(&transaction)?;
            transaction.commit()?;
            Ok(result)
        })
    }

    /// An error here must not be taken for one of the catalogue, which would be remade.
    fn blaming<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        work(&self.db).map_err(|error| match error {
            Error::Catalogue(cause) => Error::Truth { path: self.path.clone(), cause },
            other => other,
        })
    }
}
