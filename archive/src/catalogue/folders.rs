//! What is known of the folders that sessions ran in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hansard_harnesses::{Harness, Home};
use rusqlite::{Connection, params};

use super::{Sql, json_list, projects};
use crate::Result;
use crate::git::{self, Birth, Repository};
use crate::projects::Sighting;
use crate::truth::Truth;

/// Notes a folder, with the remote that a session reported for it.
pub fn note(db: &Connection, path: &str, reported: Option<&str>) -> Result<()> {
    // The least of several, so that the order of import does not matter.
    let sql = "INSERT INTO folders (path, reported_remote) VALUES (?1, ?2)
        ON CONFLICT DO UPDATE SET reported_remote = ?2 WHERE ?2 < reported_remote OR reported_remote IS NULL";
    db.run(sql, params![path, reported]).map(drop)
}

/// Asks git about folders that may have changed, keeps the answers as truth, and gives sessions their projects. Folders
/// that `may_enter` forbids wait for a later call.
pub fn ask_git(
    db: &Connection,
    truth: &mut Truth,
    folders: impl IntoIterator<Item = String>,
    may_enter: impl Fn(&Path) -> bool,
) -> Result<()> {
    let (mut seen, mut is_any_gone, seen_at) = (Vec::new(), false, jiff::Timestamp::now().as_millisecond());
    for folder in folders {
        let (path, is_allowed) = (Path::new(&folder), may_enter(Path::new(&folder)));
        db.run("UPDATE folders SET waiting = ?1 WHERE path = ?2 AND waiting IS NOT ?1", params![!is_allowed, folder])?;
        let known = db.first("SELECT root, stamp FROM folders WHERE path = ?", [&folder], |row| row.try_into())?;
        let (root, stamp): (Option<String>, Option<i64>) = known.unwrap_or_default();
        if !is_allowed || stamp.is_some() && stamp == git::stamp(path, root.as_deref()) {
            continue;
        }
        is_any_gone |= root.is_none() && !path.exists();
        if let Some(repository) = git::repository_or_target(path) {
            let stamp = git::stamp(path, repository.root.as_deref());
            db.run("UPDATE folders SET stamp = ? WHERE path = ?", params![stamp, folder])?;
            seen.push(Sighting { folder, repository, seen_at });
        }
    }
    if seen.is_empty() && !is_any_gone {
        return projects::assign_if_needed(db);
    }
    save(db, &seen)?;
    let listed = in_listed_worktrees(db, may_enter)?;
    save(db, &listed)?;
    seen.extend(listed);
    truth.remember(&seen)?;
    projects::assign(db)
}

/// Finds the folders that were gone before git could be asked among the worktrees of the known repositories.
fn in_listed_worktrees(db: &Connection, may_enter: impl Fn(&Path) -> bool) -> Result<Vec<Sighting>> {
    let mut all = sightings(db)?;
    all.sort_by_key(|sighting| sighting.seen_at);
    let by_root: BTreeMap<_, _> =
        all.iter().filter_map(|seen| Some((Path::new(seen.repository.root.as_ref()?), seen))).collect();
    let mut found = Vec::new();
    for (root, seen) in by_root.into_iter().filter(|(root, _)| may_enter(root)) {
        for top in git::worktrees(root).iter().filter_map(|top| top.to_str()) {
            let sql =
                "SELECT path FROM folders WHERE root IS NULL AND (path = ?1 OR path > ?1 || '/' AND path < ?1 || '0')";
            let repository = Repository { top: Some(top.to_owned()), ..seen.repository.clone() };
            let inside = db.column(sql, [top])?.into_iter();
            found.extend(inside.map(|folder| Sighting {
                folder,
                repository: repository.clone(),
                seen_at: seen.seen_at,
            }));
        }
    }
    Ok(found)
}

/// In the order seen.
pub fn save(db: &Connection, seen: &[Sighting]) -> Result<()> {
    for Sighting { folder, repository, .. } in seen {
        let sql = "INSERT INTO folders (path, root, remote) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET root = ?2, remote = ?3";
        db.run(sql, params![folder, repository.root, repository.remote])?;
    }
    add_sightings(db, seen)
}

/// These three serve the truth database too, which has the same table.
pub fn add_sightings(db: &Connection, seen: &[Sighting]) -> Result<()> {
    for Sighting { folder, repository: Repository { root, remote, top, birth }, seen_at } in seen {
        let values = params![folder, root, remote, top, birth.nanoseconds, birth.inode, seen_at];
        db.run("REPLACE INTO sightings VALUES (?, ?, ?, ?, ?, ?, ?)", values)?;
    }
    Ok(())
}

pub fn sightings(db: &Connection) -> Result<Vec<Sighting>> {
    db.all("SELECT * FROM sightings ORDER BY seen_at, path", [], |row| {
        let (folder, root, remote, top, nanoseconds, inode, seen_at) = row.try_into()?;
        Ok(Sighting {
            folder,
            repository: Repository { root, remote, top, birth: Birth { nanoseconds, inode } },
            seen_at,
        })
    })
}

pub fn drop_sightings(db: &Connection, folders: &[String]) -> Result<()> {
    db.run("DELETE FROM sightings WHERE path IN (SELECT value FROM json_each(?))", [json_list(folders)]).map(drop)
}

pub fn waiting(db: &Connection) -> Result<Vec<String>> {
    db.column("SELECT path FROM folders WHERE waiting", [])
}

/// Every folder that a session ran in, and every repository's main checkout.
pub fn all(db: &Connection) -> Result<Vec<String>> {
    db.column("SELECT path FROM folders UNION SELECT root FROM folders WHERE root IS NOT NULL", [])
}

/// `None` for a folder that no archived session ran in.
pub fn repository(db: &Connection, folder: &str) -> Result<Option<Repository>> {
    let sql = "SELECT root, coalesce(remote, reported_remote) FROM folders WHERE path = ?";
    db.first(sql, [folder], |row| Ok(Repository { root: row.get(0)?, remote: row.get(1)?, ..Repository::default() }))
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
