//! Removes what was said by or about sessions that are to be forgotten. It runs while the catalogue still has them.

use std::collections::BTreeSet;
use std::path::Path;

use rusqlite::Connection;

use super::{Choices, RECORDS, Subject, board, reports};
use crate::Result;
use crate::catalogue::projects::key_of;
use crate::catalogue::{SessionId, Sql, json_list};

/// With `whole_projects`, a project that is left with no session also loses its board and its place in the choices.
pub fn sessions(archive: &Path, catalogue: &Connection, doomed: &[SessionId], whole_projects: bool) -> Result<()> {
    let Some(records) = RECORDS.open(archive)? else { return Ok(()) };
    let (list, among) = (json_list(doomed), "IN (SELECT value FROM json_each(?1))");
    let ids: Vec<String> = catalogue.column(&format!("SELECT public_id FROM sessions WHERE id {among}"), [&list])?;
    let sql = format!(
        "SELECT DISTINCT project FROM sessions s WHERE id {among} AND ?2 AND project IS NOT NULL
             AND NOT EXISTS (SELECT 1 FROM sessions WHERE project = s.project AND listed AND id NOT {among})"
    );
    let emptied: Vec<String> = catalogue.column(&sql, rusqlite::params![list, whole_projects])?;
    records.write(|db| {
        db.run(&format!("DELETE FROM pins WHERE session {among}"), [json_list(&ids)])?;
        for table in ["reports", "posts"] {
            let written: Vec<(i64, Option<String>)> =
                db.all(&format!("SELECT receipt, session FROM {table}"), [], |row| row.try_into())?;
            for (receipt, claimed) in written {
                if reports::writer(catalogue, receipt, claimed.as_deref())?
                    .is_some_and(|writer| doomed.contains(&writer))
                {
                    db.run(&format!("DELETE FROM {table} WHERE receipt = ?"), [receipt])?;
                }
            }
        }
        projects(db, |key| Ok(key_of(catalogue, key)?.is_some_and(|present| emptied.contains(&present))))
    })
}

fn projects(db: &Connection, is_gone: impl Fn(&str) -> Result<bool>) -> Result<()> {
    for place in board::places(db)? {
        if is_gone(&place.key)? {
            db.run("DELETE FROM posts WHERE project = ?", [place.key])?;
        }
    }
    let mut groups = BTreeSet::new();
    for (subject, value) in Choices::log(db)? {
        if let Subject::Member(key) | Subject::InPortfolio(_, key) = &subject
            && is_gone(key)?
        {
            groups.extend(value);
            Choices::erase(db, &subject)?;
        }
    }
    let log = Choices::log(db)?;
    for group in groups.into_iter().filter(|group| log.iter().all(|(_, value)| value.as_ref() != Some(group))) {
        let is_about =
            |subject: &&Subject| matches!(subject, Subject::Name(id) | Subject::InPortfolio(_, id) if *id == group);
        log.iter().map(|(subject, _)| subject).filter(is_about).try_for_each(|subject| Choices::erase(db, subject))?;
    }
    Ok(())
}
