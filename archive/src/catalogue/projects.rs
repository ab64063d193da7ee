//! Keeps each session's project, before any grouping by the user.

use std::collections::BTreeMap;

use hansard_harnesses::Key;
use rusqlite::{Connection, params};

use super::marks::Mark;
use super::{SessionId, Sql, folders};
use crate::Result;
use crate::projects::Identities;

/// Gives a project to the sessions whose folder is new. All are looked at again only if more is known of any folder.
pub fn assign(db: &Connection) -> Result<()> {
    let sightings = folders::sightings(db)?;
    let sql = "SELECT path, reported_remote FROM folders WHERE reported_remote IS NOT NULL";
    let reported: Vec<(String, String)> = db.all(sql, [], |row| row.try_into())?;
    let remotes: Vec<String> = db.column("SELECT DISTINCT remote FROM sessions WHERE remote IS NOT NULL", [])?;
    let known = Identities::new(std::env::home_dir().unwrap_or_default(), &sightings, &reported, &remotes);

    let evidence = Key::of(&format!("{sightings:?}{reported:?}{remotes:?}")).0 as u64 >> 1;
    let is_news = Mark::Evidence.get(db)? != evidence;
    let sql = "SELECT id, cwd, remote, start_at, project, placed FROM sessions";
    let mut changed: Vec<(SessionId, Option<String>)> = Vec::new();
    db.all(&format!("{sql} {}", if is_news { "" } else { "WHERE NOT placed" }), [], |row| {
        let text = |column| Ok::<_, rusqlite::Error>(row.get_ref(column)?.as_str_or_null()?);
        let project = known.of_session(text(1)?, text(2)?, row.get(3)?);
        if project.as_deref() != text(4)? || !row.get(5)? {
            changed.push((row.get(0)?, project));
        }
        Ok(())
    })?;
    for (session, project) in changed {
        db.run("UPDATE sessions SET project = ?, placed = 1 WHERE id = ?", params![project, session])?;
    }
    save_names(db, &known)?;
    Mark::Evidence.set(db, evidence)
}

pub fn assign_if_needed(db: &Connection) -> Result<()> {
    if db.any("SELECT 1 FROM sessions WHERE NOT placed", [])? { assign(db) } else { Ok(()) }
}

/// A key that the user's choices mention can stop being one, as when a folder gets a remote. These lead on from it.
fn save_names(db: &Connection, known: &Identities) -> Result<()> {
    let mut names: BTreeMap<_, _> = known.names().collect();
    for folder in db.column::<String>("SELECT path FROM folders", [])? {
        names.extend(known.of_session(Some(&folder), None, None).map(|key| (folder, key)));
    }
    for (name, key) in db.all("SELECT name, project FROM project_names", [], |row| <(String, String)>::try_from(row))? {
        match names.get(&name) {
            Some(present) if *present == key => drop(names.remove(&name)),
            _ => drop(db.run("DELETE FROM project_names WHERE name = ?", [name])?),
        }
    }
    names.iter().try_for_each(|(name, key)| db.run("INSERT INTO project_names VALUES (?, ?)", [name, key]).map(drop))
}

/// The present key of a remote or a folder, or of what was a key once.
pub fn key_of(db: &Connection, name: &str) -> Result<Option<String>> {
    // A remote that is a project of its own keeps its name, whatever became of a checkout that had it.
    let sql = "SELECT coalesce((SELECT project FROM sessions WHERE project = ?1),
        (SELECT project FROM project_names WHERE name = ?1), (SELECT project FROM project_names WHERE name = ?2))";
    db.value(sql, [name, &name.to_lowercase()])
}
