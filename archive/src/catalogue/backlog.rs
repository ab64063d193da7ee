//! What the index has yet to learn. A row is written with the messages that it covers, and deleted once the index
//! has committed them, so neither a crash nor a pause can leave a message out of search unnoticed.

use std::ops::Range;

use rusqlite::{Connection, params};

use super::{SessionId, Sql, VersionId};
use crate::Result;

/// A session's messages whose records start within a range of a version.
pub struct Stretch {
    pub id: i64,
    pub session: SessionId,
    pub version: VersionId,
    pub range: Range<u64>,
}

pub fn is_empty(db: &Connection) -> Result<bool> {
    Ok(!db.any("SELECT 1 FROM backlog", [])?)
}

pub fn has(db: &Connection, session: SessionId) -> Result<bool> {
    db.any("SELECT 1 FROM backlog WHERE session = ?", [session])
}

pub fn add(db: &Connection, session: SessionId, version: VersionId, range: Range<u64>) -> Result<i64> {
    let sql = "INSERT INTO backlog (session, version, start, end) VALUES (?, ?, ?, ?)";
    db.run(sql, params![session, version, range.start, range.end]).map(|_| db.last_insert_rowid())
}

/// Asks for a session to be dropped from the index and added again.
pub fn redo(db: &Connection, session: SessionId) -> Result<()> {
    db.run("DELETE FROM backlog WHERE session = ?", [session])?;
    db.run("INSERT INTO backlog (session) VALUES (?)", [session]).map(drop)
}

pub fn redo_all(db: &Connection) -> Result<()> {
    db.run("DELETE FROM backlog", [])?;
    db.run("INSERT INTO backlog (session) SELECT id FROM sessions ORDER BY updated_at", []).map(drop)
}

/// Turns each request to redo a session into stretches, and returns the sessions to drop from the index.
pub fn expand_redos(db: &Connection) -> Result<Vec<SessionId>> {
    let sessions = db.column("SELECT session FROM backlog WHERE version IS NULL ORDER BY id", [])?;
    db.run("DELETE FROM backlog WHERE session IN (SELECT session FROM backlog WHERE version IS NULL)", [])?;
    for session in &sessions {
        db.run(
            "INSERT INTO backlog (session, version, start, end)
             SELECT session, version, 0, max(start) + 1 FROM messages WHERE session = ? AND owned GROUP BY version",
            [session],
        )?;
    }
    Ok(sessions)
}

pub fn newest(db: &Connection) -> Result<Option<Stretch>> {
    db.first(
        "SELECT id, session, version, start, end FROM backlog WHERE version IS NOT NULL ORDER BY id DESC",
        [],
        |row| {
            Ok(Stretch { id: row.get(0)?, session: row.get(1)?, version: row.get(2)?, range: row.get(3)?..row.get(4)? })
        },
    )
}

pub fn bytes(db: &Connection) -> Result<u64> {
    Ok(db.value("SELECT sum(end - start) FROM backlog", [])?.unwrap_or(0))
}

pub fn advance(db: &Connection, id: i64, start: u64) -> Result<()> {
    db.run("UPDATE backlog SET start = ? WHERE id = ?", params![start, id]).map(drop)
}

pub fn remove(db: &Connection, id: i64) -> Result<()> {
    db.run("DELETE FROM backlog WHERE id = ?", [id]).map(drop)
}
