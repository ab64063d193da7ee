//! A subagent's task. Where its own file has none that can be read, it is the call with which its parent started it.

use hansard_harnesses::{Key, Kind, Relation};
use rusqlite::{Connection, params};

use super::{SessionId, Sql, backlog, tally};
use crate::Result;

/// Those that wait, for subagents that have begun to work and so will be given no task any more.
const READY: &str = "SELECT a.session, a.key, s.id FROM assignments a CROSS JOIN sessions p ON p.id = a.session
    CROSS JOIN sessions s ON s.native_id = a.subagent AND s.source = p.source
    WHERE a.settled = 0 AND s.parent = p.native_id AND s.replies + s.tool_calls > 0";

pub fn add(db: &Connection, session: SessionId, call: Key, subagent: &str) -> Result<()> {
    db.run("INSERT OR IGNORE INTO assignments VALUES (?, ?, ?, 0)", params![session, call.0, subagent]).map(drop)
}

/// For a subagent whose messages are about to be entered again.
pub fn reopen(db: &Connection, subagent: SessionId) -> Result<()> {
    let sql = "UPDATE OR REPLACE assignments SET settled = 0 WHERE settled = 1 AND (session, subagent) IN (
        SELECT p.id, s.native_id FROM sessions s JOIN sessions p ON p.native_id = s.parent WHERE s.id = ?)";
    db.run(sql, [subagent]).map(drop)
}

pub fn any_ready(db: &Connection) -> Result<bool> {
    db.any(READY, [])
}

/// Each subagent is looked at once.
pub fn settle(db: &Connection) -> Result<()> {
    for (parent, call, subagent) in db.all(READY, [], |row| <(SessionId, i64, SessionId)>::try_from(row))? {
        let sql = "SELECT kind FROM messages WHERE session = ? AND owned AND kind != ? ORDER BY time, start LIMIT 1";
        if db.value(sql, [subagent, Kind::Title as i64])? != Some(Kind::Task as u8) {
            db.run(
                "INSERT OR IGNORE INTO messages SELECT ?3, ?4, version, start, length, part, ?5, time, digest, 0, 0, 1, NULL, NULL, 0, 0
                 FROM messages WHERE session = ?1 AND key = ?2",
                [parent, call, subagent, Key(call).with("task").0, Kind::Task as i64],
            )?;
            tally::recount(db, subagent)?;
            backlog::redo(db, subagent)?;
        }
        db.run(
            "UPDATE OR REPLACE assignments SET settled = 1 WHERE settled = 0 AND session = ? AND key = ?",
            [parent, call],
        )?;
    }
    Ok(())
}

/// Only another file may say that a session is a subagent, and then its own took the task for a person's prompt.
/// Returns whether that was so.
pub fn correct_task(db: &Connection, session: SessionId) -> Result<bool> {
    let sql = "SELECT 1 FROM sessions WHERE id = ? AND relation = ? AND user_messages > 0";
    if !db.any(sql, [session, Relation::Subagent as i64])? {
        return Ok(false);
    }
    let sql = "UPDATE messages SET kind = ?3 WHERE session = ?1 AND kind = ?2 AND key = (
        SELECT key FROM messages WHERE session = ?1 AND owned AND kind IN (?2, ?3) ORDER BY time, start LIMIT 1)";
    Ok(db.run(sql, [session, Kind::Prompt as i64, Kind::Task as i64])? > 0)
}
