//! What is known of the folders that sessions ran in.

use std::path::{Path, PathBuf};

use hansard_harnesses::{Harness, Home};
use rusqlite::{Connection, params};

use super::Sql;
use crate::Result;
use crate::git::{self, Repository};
use crate::truth::Truth;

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

/// Asks git about folders, and keeps the answers as truth. Those that `may_enter` forbids wait for a later call.
pub fn ask_git(
    db: &Connection,
    truth: &mut Truth,
    folders: impl IntoIterator<Item = String>,
    may_enter: impl Fn(&Path) -> bool,
) -> Result<()> {
    let mut answers = Vec::new();
    for folder in folders {
        let is_allowed = may_enter(Path::new(&folder));
        db.run("UPDATE folders SET waiting = ?1 WHERE path = ?2 AND waiting IS NOT ?1", params![!is_allowed, folder])?;
        answers.extend(
            is_allowed.then(|| git::repository(Path::new(&folder))).flatten().map(|repository| (folder, repository)),
        );
    }
    truth.remember(&answers)?;
    save(db, &answers)
}

pub fn waiting(db: &Connection) -> Result<Vec<String>> {
    db.column("SELECT path FROM folders WHERE waiting", [])
}

pub fn known(db: &Connection) -> Result<Vec<(String, Repository)>> {
    db.all("SELECT path, root, remote FROM folders WHERE root IS NOT NULL", [], |row| {
        Ok((row.get(0)?, Repository { root: row.get(1)?, remote: row.get(2)? }))
    })
}

/// Every folder that a session ran in, and every repository's main checkout.
pub fn all(db: &Connection) -> Result<Vec<String>> {
    db.column("SELECT path FROM folders UNION SELECT root FROM folders WHERE root IS NOT NULL", [])
}

/// `None` for a folder that no archived session ran in.
pub fn repository(db: &Connection, folder: &str) -> Result<Option<Repository>> {
    let sql = "SELECT root, coalesce(remote, reported_remote) FROM folders WHERE path = ?";
    db.first(sql, [folder], |row| Ok(Repository { root: row.get(0)?, remote: row.get(1)? }))
}

/// The folders of sessions that an exclusion has kept out.
pub fn left_out(db: &Connection) -> Result<Vec<String>> {
    db.column("SELECT DISTINCT folder FROM left_out WHERE folder IS NOT NULL", [])
}

pub fn homes_in_projects(
    db: &Connection,
    harnesses: &[&'static dyn Harness],
    may_enter: impl Fn(&Path) -> bool,
) -> Result<Vec<Home>> {
    let mut homes = Vec::new();
    for (harness, file) in harnesses.iter().filter_map(|harness| Some((*harness, harness.file_in_projects()?))) {
        let folders = all(db)?.into_iter().map(PathBuf::from).filter(|dir| dir.is_absolute() && may_enter(dir));
        homes.extend(folders.filter(|dir| dir.join(file).is_file()).map(|dir| Home { harness, dir }));
    }
    Ok(homes)
}
