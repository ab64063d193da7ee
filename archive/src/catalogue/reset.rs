//! Forgets what was derived for some sessions, so that their files are parsed again.

use std::collections::BTreeSet;

use rusqlite::Connection;

use super::{SessionId, Sql, backlog, tally, versions};
use crate::Result;

/// Resets the sessions that were active at or after a time, with their relatives.
pub fn active_since(db: &Connection, since_ms: i64) -> Result<()> {
    let sql = "SELECT id FROM sessions WHERE updated_at >= ?1 OR family IN (SELECT family FROM sessions WHERE updated_at >= ?1)";
    sessions(db, &db.column(sql, [since_ms])?)
}

pub fn source(db: &Connection, source: &str) -> Result<()> {
    db.run("UPDATE sessions SET title = NULL, title_rank = 0, title_version = 0 WHERE source = ?", [source])?;
    sessions(db, &db.column("SELECT id FROM sessions WHERE source = ?", [source])?)?;
    db.column("SELECT id FROM files WHERE source = ?", [source])?
        .into_iter()
        .try_for_each(|file| versions::parse_again(db, file))
}

fn sessions(db: &Connection, sessions: &[SessionId]) -> Result<()> {
    let mut files = BTreeSet::new();
    for &session in sessions {
        db.run("DELETE FROM messages WHERE session = ?", [session])?;
        db.run("DELETE FROM requests WHERE session = ?", [session])?;
        db.run(
            "UPDATE sessions SET unsettled = family IS NOT NULL, start_at = NULL, cwd = NULL WHERE id = ?",
            [session],
        )?;
        tally::recount(db, session)?;
        backlog::redo(db, session)?;
        files.extend(db.column::<i64>("SELECT file FROM session_files WHERE session = ?", [session])?);
    }
    files.into_iter().try_for_each(|file| versions::parse_again(db, file))
}
