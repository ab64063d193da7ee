//! Finds the folder of sessions whose files name it only by a hash or a slug.

use std::collections::HashMap;

use hansard_harnesses::Harness;
use rusqlite::{Connection, params};

use super::versions::VersionRow;
use super::{Sql, folders};
use crate::Result;

/// Notes what a side file says that an alias stands for.
pub fn add(db: &Connection, said_by: &VersionRow, alias: &str, folder: &str) -> Result<()> {
    let sql = "INSERT INTO aliases VALUES (?1, ?2, ?3, ?4, ?5)
        ON CONFLICT DO UPDATE SET folder = ?3, file = ?4, version = ?5 WHERE ?5 >= version";
    db.run(sql, params![said_by.version.source, alias, folder, said_by.file, said_by.id])?;
    folders::note(db, folder, None)
}

/// What each alias of a source stands for, as far as that is known.
pub fn of_source(db: &Connection, harness: &dyn Harness) -> Result<HashMap<String, String>> {
    let mut found = HashMap::new();
    for folder in folders::all(db)? {
        found.extend(harness.folder_aliases(&folder).into_iter().map(|alias| (alias, folder.clone())));
    }
    let sql = "SELECT alias, folder FROM aliases WHERE source = ?";
    found.extend(db.all(sql, [harness.name()], |row| <(String, String)>::try_from(row))?);
    Ok(found)
}

/// Gives a folder to each session whose alias can now be explained. Returns those folders.
pub fn resolve(db: &Connection) -> Result<Vec<String>> {
    let sql = "SELECT DISTINCT source, alias FROM sessions WHERE alias IS NOT NULL AND cwd IS NULL ORDER BY source";
    let waiting: Vec<(String, String)> = db.all(sql, [], |row| row.try_into())?;
    let mut new_folders = Vec::new();
    for of_one in waiting.chunk_by(|one, next| one.0 == next.0) {
        let known = of_source(db, hansard_harnesses::named(&of_one[0].0)?)?;
        for (source, alias) in of_one {
            let Some(folder) = known.get(alias) else { continue };
            let sql = "UPDATE sessions SET cwd = ?, cwd_by_alias = 1, placed = 0 WHERE source = ? AND alias = ? AND cwd IS NULL";
            db.run(sql, [folder, source, alias])?;
            folders::note(db, folder, None)?;
            new_folders.push(folder.clone());
        }
    }
    Ok(new_folders)
}
