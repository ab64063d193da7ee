//! What is known of the folders that sessions ran in.

use rusqlite::{Connection, params};

use super::Sql;
use crate::Result;
use crate::git::Repository;

/// Notes a folder, with the remote that a session reported for it. Returns whether git may still have more to tell.
pub fn note(db: &Connection, path: &str, reported: Option<&str>) -> Result<bool> {
    // The least of several, so that the order of import does not matter.
    db.run(
        "INSERT INTO folders (path, reported_remote) VALUES (?1, ?2)
         ON CONFLICT DO UPDATE SET reported_remote = ?2 WHERE ?2 < reported_remote OR reported_remote IS NULL",
        params![path, reported],
    )?;
    db.any("SELECT 1 FROM folders WHERE path = ? AND remote IS NULL", [path])
}

pub fn save(db: &Connection, folders: &[(String, Repository)]) -> Result<()> {
    for (path, Repository { root, remote }) in folders {
        let sql = "INSERT INTO folders (path, root, remote) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET root = ?2, remote = ?3";
        db.run(sql, params![path, root, remote])?;
    }
    Ok(())
}
