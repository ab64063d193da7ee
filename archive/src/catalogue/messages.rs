//! A message's row, and which of two sightings of it is kept.

use hansard_harnesses::{Key, Kind, LineCount};
use rusqlite::{Connection, Row, params};

use super::{SessionId, Sql, VersionId};
use crate::Result;

const INSERT: &str = "INSERT OR IGNORE INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
const REPLACE: &str = "REPLACE INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";

/// Where a record is.
#[derive(Clone, Copy)]
pub struct Place {
    pub version: VersionId,
    pub start: u64,
    pub length: u64,
}

pub struct MessageRow {
    pub key: Key,
    pub place: Place,
    pub part: usize,
    pub kind: Kind,
    pub time: Option<i64>,
    /// Of the text, to notice a message that a rewrite has changed.
    pub digest: i16,
    pub lines: LineCount,
    pub opening: Option<String>,
    pub revises: bool,
    /// A row of `names`, or 0 for none.
    pub tool: i64,
    pub is_echo: bool,
}

/// What a second sighting of a message has changed.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Replaced {
    #[default]
    Nothing,
    Place,
    Text,
}

/// The sighting that the catalogue has.
struct Stored {
    place: Place,
    digest: i16,
    lines: LineCount,
    owned: bool,
    /// Where it was first seen in its version, which gives its place in the order.
    first_start: u64,
    time: Option<i64>,
}

impl Stored {
    const SELECT: &str =
        "SELECT version, start, length, digest, added, removed, owned, coalesce(first_start, start), time
        FROM messages WHERE session = ? AND key = ?";

    fn read(row: &Row) -> rusqlite::Result<Stored> {
        let (version, start, length, digest, added, removed, owned, first_start, time) = row.try_into()?;
        Ok(Stored {
            place: Place { version, start, length },
            digest,
            lines: LineCount { added, removed },
            owned,
            first_start,
            time,
        })
    }
}

/// Returns false if the session has a message with this key already.
pub fn insert(db: &Connection, session: SessionId, row: &MessageRow, owned: bool) -> Result<bool> {
    write(db, INSERT, session, row, owned, None)
}

/// Of two sightings of a message the later version's is kept, so that a session reads in that version's order.
/// A revision within a version keeps the place of the first sighting in that order.
pub fn replace(db: &Connection, session: SessionId, row: &MessageRow) -> Result<Replaced> {
    let Some(stored) = db.first(Stored::SELECT, [session, row.key.0], Stored::read)? else {
        return Ok(Replaced::Nothing);
    };
    let (old, new, is_same_text) = (stored.place, row.place, row.digest == stored.digest);
    let has_grown = (new.version, new.start) == (old.version, old.start) && new.length > old.length;
    let is_revised = row.revises && new.version == old.version && new.start > old.start;
    let is_changed = has_grown || is_revised && !(is_same_text && row.lines == stored.lines);
    if !is_changed && new.version <= old.version {
        return Ok(Replaced::Nothing);
    }
    write(db, REPLACE, session, row, stored.owned, is_revised.then_some(stored.first_start))?;
    // An agent that copies its sessions into a new layout can stamp them with the day of the copy.
    if let Some(first) = stored.time.filter(|first| is_same_text && row.time.is_none_or(|time| time > *first)) {
        let sql = "UPDATE messages SET time = ? WHERE session = ? AND key = ?
            AND (SELECT file FROM versions WHERE id = version) != (SELECT file FROM versions WHERE id = ?)";
        db.run(sql, [first, session, row.key.0, old.version])?;
    }
    Ok(if has_grown && row.kind != Kind::Title || !is_same_text { Replaced::Text } else { Replaced::Place })
}

fn write(
    db: &Connection,
    sql: &str,
    session: SessionId,
    row: &MessageRow,
    owned: bool,
    first_start: Option<u64>,
) -> Result<bool> {
    let MessageRow { key, place: Place { version, start, length }, part, kind, time, digest, lines, opening, .. } = row;
    let values = params![
        session,
        key.0,
        version,
        start,
        length,
        part,
        *kind as u8,
        time,
        digest,
        lines.added,
        lines.removed,
        owned,
        opening,
        first_start,
        row.tool,
        row.is_echo
    ];
    Ok(db.run(sql, values)? == 1)
}
