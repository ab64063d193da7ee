//! What cannot be seen again and is in no original: this device's id, and the repository that a folder was in.

use std::path::Path;

use rusqlite::{Connection, params};

use crate::Result;
use crate::git::Repository;

const SCHEMA: &str = "
    BEGIN IMMEDIATE;
    CREATE TABLE device (id TEXT NOT NULL);
    INSERT INTO device VALUES (lower(hex(randomblob(16))));
    CREATE TABLE folders (path TEXT PRIMARY KEY, root TEXT, remote TEXT) WITHOUT ROWID;
    PRAGMA user_version = 1;
    COMMIT;";

pub struct Truth {
    db: Connection,
    pub device: String,
}

impl Truth {
    pub fn open(path: &Path) -> Result<Truth> {
        let db = Connection::open(path)?;
        if db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? == 0 {
            db.execute_batch(SCHEMA)?;
        }
        let device = db.query_row("SELECT id FROM device", [], |row| row.get(0))?;
        Ok(Truth { db, device })
    }

    pub fn folders(&self) -> Result<Vec<(String, Repository)>> {
        let mut select = self.db.prepare("SELECT path, root, remote FROM folders")?;
        let rows =
            select.query_map([], |row| Ok((row.get(0)?, Repository { root: row.get(1)?, remote: row.get(2)? })))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn remember(&mut self, folders: &[(String, Repository)]) -> Result<()> {
        let transaction = self.db.transaction()?;
        for (path, repository) in folders {
            transaction
                .execute("REPLACE INTO folders VALUES (?, ?, ?)", params![path, repository.root, repository.remote])?;
        }
        Ok(transaction.commit()?)
    }
}
