//! Reads versions and messages back from the originals.

use std::ops::Range;
use std::path::Path;

use hansard_harnesses::{Key, Kind, Message, messages_in};
use rusqlite::{Connection, Row};

use super::versions::VersionRow;
use super::{FileId, SessionId, Sql, VersionId, kind_at, packs};
use crate::originals::Reader;
use crate::{Error, Result};

/// How much of a version is in memory at once.
pub const BLOCK: u64 = 1 << 20;

/// Selects what [`Located::read`] needs, from `messages m`.
pub const LOCATED: &str = "SELECT m.key, m.kind, m.time, m.version, m.start, m.length, m.part, f.source, v.relative,
    v.modified / 1000000, m.added, m.removed, m.session, v.file, m.echo
    FROM messages m CROSS JOIN versions v ON v.id = m.version CROSS JOIN files f ON f.id = v.file";

/// A message's row, with all it takes to decode its text.
pub struct Located {
    pub key: Key,
    pub kind: Kind,
    pub time: Option<i64>,
    /// Stands in for the time of a message that has none.
    pub file_time: i64,
    pub file: FileId,
    pub version: VersionId,
    pub range: Range<u64>,
    pub added: u32,
    pub removed: u32,
    pub is_echo: bool,
    session: SessionId,
    part: usize,
    source: String,
    relative: String,
}

impl Located {
    pub fn read(row: &Row) -> rusqlite::Result<Located> {
        let start: u64 = row.get(4)?;
        Ok(Located {
            key: Key(row.get(0)?),
            kind: kind_at(row, 1)?,
            time: row.get(2)?,
            version: row.get(3)?,
            range: start..start + row.get::<_, u64>(5)?,
            part: row.get(6)?,
            source: row.get(7)?,
            relative: row.get(8)?,
            file_time: row.get(9)?,
            added: row.get(10)?,
            removed: row.get(11)?,
            session: row.get(12)?,
            file: row.get(13)?,
            is_echo: row.get(14)?,
        })
    }
}

pub struct Contents {
    reader: Reader,
    bytes: Vec<u8>,
    /// The last record that was decoded, as one can hold a whole conversation.
    last: Option<(VersionId, Range<u64>)>,
    messages: Vec<Option<Message<'static>>>,
}

impl Contents {
    pub fn new(originals: &Path) -> Contents {
        Contents { reader: Reader::new(originals), bytes: Vec::new(), last: None, messages: Vec::new() }
    }

    pub fn range(&mut self, db: &Connection, version: VersionId, range: Range<u64>) -> Result<&[u8]> {
        let mut read = || {
            self.bytes.clear();
            self.reader.append(&packs::locate(db, version, range.clone())?, &mut self.bytes)
        };
        // The writer may have joined the pack into another between the look-up and the read.
        read().or_else(|_| read())?;
        Ok(&self.bytes)
    }

    pub fn whole(&mut self, db: &Connection, row: &VersionRow) -> Result<&[u8]> {
        self.range(db, row.id, 0..row.version.length)
    }

    /// Decodes a message, unmasked, from the bytes of its record.
    pub fn message(&mut self, db: &Connection, located: &Located) -> Result<Message<'static>> {
        self.decode(db, located).or_else(|error| match find(db, located.session, located.key)? {
            // The writer has found it in a newer version since the look-up.
            Some(moved) if moved.version != located.version => self.decode(db, &moved),
            _ => Err(error),
        })
    }

    fn decode(&mut self, db: &Connection, located: &Located) -> Result<Message<'static>> {
        let record = Some((located.version, located.range.clone()));
        if self.last != record || self.messages.get(located.part).is_none_or(Option::is_none) {
            let mut parser = hansard_harnesses::reader_of(&located.source)?.parser(&located.relative, None)?;
            let messages = messages_in(&mut *parser, self.range(db, located.version, located.range.clone())?);
            (self.last, self.messages) = (record, messages.into_iter().map(Some).collect());
        }
        self.messages.get_mut(located.part).and_then(Option::take).ok_or(Error::Stale)
    }
}

/// What stands in for a message that cannot be decoded, so that it costs only itself.
pub fn or_gap(message: Result<Message<'static>>, located: &Located) -> Result<Message<'static>> {
    match message {
        Err(Error::Damaged(_)) => Ok(Message::new(
            located.key,
            located.kind,
            "[this message is damaged in the archive; see `hansard verify`]",
        )),
        Err(error @ Error::Stale) => Ok(Message::new(located.key, located.kind, format!("[{error}]"))),
        other => other,
    }
}

pub fn blocks(range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    range.clone().step_by(BLOCK as usize).map(move |start| start..range.end.min(start + BLOCK))
}

pub fn find(db: &Connection, session: i64, key: Key) -> Result<Option<Located>> {
    db.first(&format!("{LOCATED} WHERE m.session = ? AND m.key = ?"), [session, key.0], Located::read)
}
