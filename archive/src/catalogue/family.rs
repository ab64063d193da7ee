//! Decides which session owns a message that several hold.
//!
//! Sessions that share a landmark are a family, and only within a family are keys compared. That spares an index over
//! every key in the archive, which would slow each import as the archive grew. The owner is the earliest member that
//! has the message, judged from content alone, so the order of import never matters.

use hansard_harnesses::{Key, Relation};
use rusqlite::{Connection, params};

use super::{SessionId, Sql, backlog, tally};
use crate::Result;

pub type FamilyId = i64;

/// A table whose rows can be copies.
#[derive(Clone, Copy)]
pub enum Rows {
    Messages,
    Requests,
}

/// Records a landmark. Returns whether that joined two families.
pub fn add_landmark(db: &Connection, session: SessionId, key: Key, is_own: bool) -> Result<bool> {
    if db.run("INSERT OR IGNORE INTO landmarks VALUES (?, ?, ?)", params![key.0, is_own, session])? == 0 {
        return Ok(false);
    }
    // The original comes first, as it may be joined to no copy yet.
    let sql = "SELECT session FROM landmarks WHERE key = ? AND own <= ? AND session != ? ORDER BY own DESC";
    let Some(other) = db.value(sql, params![key.0, !is_own, session])? else { return Ok(false) };
    let [mine, theirs] = [session, other].map(|id| of(db, id).map(|family| family.unwrap_or(id)));
    let (mine, theirs) = (mine?, theirs?);
    if mine != theirs {
        db.run(
            "UPDATE sessions SET family = ?1, unsettled = 1 WHERE family = ?2 OR id IN (?3, ?4)",
            [theirs, mine, session, other],
        )?;
    }
    Ok(mine != theirs)
}

pub fn of(db: &Connection, session: SessionId) -> Result<Option<FamilyId>> {
    db.value("SELECT family FROM sessions WHERE id = ?", [session])
}

/// A session and its subagents at any depth. One can have side files and no transcript, and then only its scope names
/// its parent.
pub fn with_subagents(db: &Connection, session: SessionId) -> Result<Vec<SessionId>> {
    let sql = "WITH RECURSIVE below (id, source, native_id, is_inline) AS (
            SELECT id, source, native_id, parent IS native_id FROM sessions WHERE id = ?1
            UNION SELECT s.id, s.source, s.native_id, s.parent IS s.native_id FROM below b JOIN sessions s ON NOT b.is_inline
                AND s.source = b.source AND (s.parent = b.native_id AND s.relation = ?2 OR s.scope = b.native_id AND s.scope != ''))
        SELECT id FROM below";
    db.column(sql, [session, Relation::Subagent as i64])
}

pub fn relative_has(db: &Connection, family: FamilyId, session: SessionId, rows: Rows, key: Key) -> Result<bool> {
    let sql = match rows {
        Rows::Messages => {
            "SELECT 1 FROM sessions s CROSS JOIN messages ON session = s.id WHERE family = ? AND s.id != ? AND key = ?"
        }
        Rows::Requests => {
            "SELECT 1 FROM sessions s CROSS JOIN requests ON session = s.id WHERE family = ? AND s.id != ? AND key = ?"
        }
    };
    db.any(sql, [family, session, key.0])
}

pub fn unsettle(db: &Connection, session: SessionId) -> Result<()> {
    db.run("UPDATE sessions SET unsettled = 1 WHERE id = ? AND family IS NOT NULL", [session]).map(drop)
}

/// A message that no relative has can change the order of a family only if it is the session's first such.
pub fn note_own_message(db: &Connection, session: SessionId, time: i64) -> Result<()> {
    let sql = "UPDATE sessions SET unsettled = 1 WHERE id = ? AND family IS NOT NULL AND coalesce(diverged_at > ?, 1)";
    db.run(sql, [session, time]).map(drop)
}

pub fn any_unsettled(db: &Connection) -> Result<bool> {
    db.any("SELECT 1 FROM sessions WHERE unsettled", [])
}

/// Settles every family that needs it, but for those of sessions whose import has further to go.
pub fn settle_all(db: &Connection, unfinished: &[SessionId]) -> Result<()> {
    let waiting = unfinished.iter().map(|session| of(db, *session)).collect::<Result<Vec<_>>>()?;
    for family in db.column("SELECT DISTINCT family FROM sessions WHERE unsettled", [])? {
        if !waiting.contains(&Some(family)) {
            settle(db, family)?;
        }
    }
    Ok(())
}

struct Member {
    id: SessionId,
    public_id: String,
    native_id: String,
    parent: Option<String>,
    is_subagent: bool,
    opened_at: Option<i64>,
}

fn settle(db: &Connection, family: FamilyId) -> Result<()> {
    db.run(
        "UPDATE sessions SET unsettled = 0, diverged_at = (
             SELECT min(time) FROM messages m WHERE m.session = sessions.id AND NOT EXISTS (
                 SELECT 1 FROM sessions s CROSS JOIN messages o ON o.session = s.id
                 WHERE s.family = ?1 AND s.id != m.session AND o.key = m.key))
         WHERE family = ?1",
        [family],
    )?;
    let sql = "SELECT id, public_id, native_id, parent, relation IS ?, opened_at FROM sessions WHERE family = ?";
    let members = db.all(sql, [Relation::Subagent as i64, family], |row| {
        let (id, public_id, native_id, parent, is_subagent, opened_at) = row.try_into()?;
        Ok(Member { id, public_id, native_id, parent, is_subagent, opened_at })
    })?;
    let standing = |member: &&Member| (member.is_subagent, generation(member, &members), member.opened_at);
    let mut ordered: Vec<_> = members.iter().collect();
    ordered.sort_by_cached_key(standing);
    let mut ids = Vec::new();
    for equals in ordered.chunk_by(|one, next| standing(one) == standing(next)) {
        ids.extend(order_by_history(db, equals)?);
    }
    (0..ids.len()).try_for_each(|place| give_up_copies(db, ids[place], &ids[..place]))
}

/// Older releases mark no forks, and a copy keeps its original's times. So where two histories part, the one that ends
/// there or goes on sooner is taken for the parent. Once a session has a message of its own, its place is final.
fn order_by_history(db: &Connection, members: &[&Member]) -> Result<Vec<SessionId>> {
    if let [only] = members {
        return Ok(vec![only.id]);
    }
    let sql = "SELECT time, key FROM messages WHERE session = ? AND time IS NOT NULL ORDER BY time, key";
    let history = |member: &Member| db.all(sql, [member.id], |row| <(i64, i64)>::try_from(row));
    let mut histories = members
        .iter()
        .map(|member| Ok((history(member)?, &member.public_id, member.id)))
        .collect::<Result<Vec<_>>>()?;
    histories.sort();
    Ok(histories.into_iter().map(|(_, _, id)| id).collect())
}

/// How many parents a member is known to have above it.
fn generation(member: &Member, members: &[Member]) -> usize {
    let named = |native_id: &&String| members.iter().find(|other| other.native_id == **native_id)?.parent.as_ref();
    std::iter::successors(member.parent.as_ref(), named).take(members.len()).count()
}

fn give_up_copies(db: &Connection, session: SessionId, earlier: &[SessionId]) -> Result<()> {
    let earlier = super::json_list(earlier);
    let [messages, requests] = ["messages", "requests"].map(|table| {
        let sql = format!(
            "UPDATE {table} SET owned = NOT owned WHERE session = ?1 AND owned = EXISTS (
                 SELECT 1 FROM {table} o WHERE o.session IN (SELECT value FROM json_each(?2)) AND o.key = {table}.key)"
        );
        db.run(&sql, params![session, earlier])
    });
    let (messages, requests) = (messages?, requests?);
    db.run(
        "UPDATE sessions SET copied_from = (
             SELECT s.native_id FROM sessions s CROSS JOIN messages o ON o.session = s.id
             WHERE s.id IN (SELECT value FROM json_each(?2)) AND o.owned AND o.key = (
                 SELECT key FROM messages WHERE session = ?1 AND NOT owned ORDER BY time DESC, start DESC LIMIT 1))
         WHERE id = ?1",
        params![session, earlier],
    )?;
    if messages > 0 {
        backlog::redo(db, session)?;
    }
    if messages + requests > 0 { tally::recount(db, session) } else { Ok(()) }
}
