//! Has files parsed again, after a parser has changed or on request.
//!
//! Files are only marked as stale at first. Their sessions stay listed and searchable until a batch takes them.

use std::collections::BTreeSet;

use hansard_harnesses::Kind;
use rusqlite::Connection;

use super::{FileId, SessionId, Sql, assignments, backlog, calls, tally, versions};
use crate::Result;

/// About how many bytes of files are out of the catalogue at once.
const BATCH: u64 = 64 << 20;

pub fn mark_active_since(db: &Connection, since_ms: i64) -> Result<()> {
    let sql = "UPDATE versions SET stale = 1 WHERE file IN (SELECT file FROM session_files JOIN sessions s ON s.id = session WHERE updated_at >= ?)";
    db.run(sql, [since_ms]).map(drop)
}

pub fn mark_source(db: &Connection, source: &str) -> Result<()> {
    db.run("UPDATE versions SET stale = 1 WHERE file IN (SELECT id FROM files WHERE source = ?)", [source]).map(drop)
}

pub fn mark_file(db: &Connection, file: FileId) -> Result<()> {
    db.run("UPDATE versions SET stale = 1 WHERE file = ?", [file]).map(drop)
}

pub fn any_stale(db: &Connection) -> Result<bool> {
    db.any("SELECT 1 FROM versions WHERE stale", [])
}

/// Resets the newest stale files.
pub fn next_batch(db: &Connection) -> Result<()> {
    let mut bytes = 0;
    while bytes < BATCH {
        let sql = "SELECT file, length FROM versions WHERE stale ORDER BY modified DESC";
        let Some((stale, length)) = db.first(sql, [], |row| <(FileId, u64)>::try_from(row))? else { break };
        file(db, stale)?;
        bytes += length + 1;
    }
    Ok(())
}

/// A stale file's checkpoint is of no use to the present parser, so new bytes must wait for this.
pub fn if_stale(db: &Connection, source: &str, name: &str) -> Result<()> {
    let sql = "SELECT file FROM versions JOIN files f ON f.id = file WHERE stale AND source = ? AND name = ?";
    db.value(sql, [source, name])?.map_or(Ok(()), |stale| file(db, stale))
}

/// Forgets the messages of a file's sessions and of their relatives, and has all their files parsed from the start.
pub fn file(db: &Connection, file: FileId) -> Result<()> {
    let sql = "WITH own AS (SELECT s.id, family FROM session_files JOIN sessions s ON s.id = session WHERE file = ?)
        SELECT id FROM own UNION SELECT id FROM sessions WHERE family IN (SELECT family FROM own)";
    let mut files = BTreeSet::from([file]);
    for session in db.column::<SessionId>(sql, [file])? {
        // A title can come from a file that all sessions share, which is not parsed again here.
        db.run("DELETE FROM messages WHERE session = ? AND kind != ?", [session, Kind::Title as i64])?;
        db.run("DELETE FROM requests WHERE session = ?", [session])?;
        db.run(
            "UPDATE sessions SET unsettled = family IS NOT NULL, start_at = NULL, cwd = NULL, rank = 0 WHERE id = ?",
            [session],
        )?;
        calls::clear(db, session)?;
        assignments::reopen(db, session)?;
        db.run("DELETE FROM model_changes WHERE session = ?", [session])?;
        db.run("DELETE FROM unrecorded WHERE session = ?", [session])?;
        tally::recount(db, session)?;
        backlog::redo(db, session)?;
        files.extend(db.column::<FileId>("SELECT file FROM session_files WHERE session = ?", [session])?);
    }
    files.into_iter().try_for_each(|file| versions::parse_again(db, file))
}
