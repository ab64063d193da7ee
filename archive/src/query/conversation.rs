//! A session's messages, decoded from the originals.

use hansard_harnesses::{Key, Kind};
use jiff::Timestamp;
use serde::Serialize;

use super::{Archive, Role, Session, timestamp};
use crate::catalogue::Sql;
use crate::catalogue::contents::{Contents, LOCATED, Located, or_gap};
use crate::{Result, mask};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StoredMessage {
    pub role: Role,
    pub kind: Kind,
    pub time: Option<Timestamp>,
    pub text: String,
    pub tool: Option<String>,
    pub call_id: Option<String>,
    pub failed: bool,
    pub images: u32,
    pub lines_added: u32,
    pub lines_removed: u32,
    /// Whether it is a call to Hansard or its answer.
    #[serde(skip)]
    pub is_echo: bool,
}

/// A session's own messages in the order written, decoded as they are asked for.
pub struct Messages<'a> {
    archive: &'a Archive,
    rows: Vec<Located>,
    contents: Contents,
}

impl Archive {
    pub fn conversation(&self, session: &Session) -> Result<Messages<'_>> {
        let sql = format!(
            "{LOCATED} WHERE m.session = ? AND m.owned AND m.kind != ? ORDER BY f.name, v.number, coalesce(m.first_start, m.start), m.part"
        );
        let rows = in_order(self.db.all(&sql, [session.row, Kind::Title as i64], Located::read)?);
        Ok(Messages { archive: self, rows, contents: Contents::new(&self.folders.originals()) })
    }

    /// All of [`Archive::conversation`].
    pub fn messages(&self, session: &Session, reveal: bool) -> Result<impl Iterator<Item = Result<StoredMessage>>> {
        let mut messages = self.conversation(session)?;
        Ok((0..messages.len()).map(move |index| messages.get(index, reveal)))
    }
}

impl Messages<'_> {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn positions_of(&self, kinds: &[Kind]) -> Vec<usize> {
        (0..self.rows.len()).filter(|index| kinds.contains(&self.rows[*index].kind)).collect()
    }

    pub fn position(&self, key: Key) -> Option<usize> {
        self.rows.iter().position(|row| row.key == key)
    }

    /// `reveal` leaves secrets in.
    pub fn get(&mut self, index: usize, reveal: bool) -> Result<StoredMessage> {
        let row = &self.rows[index];
        let message = or_gap(self.contents.message(&self.archive.db, row), row)?;
        Ok(StoredMessage {
            role: Role::of(row.kind),
            kind: row.kind,
            time: timestamp(row.time),
            text: if reveal { message.text.into_owned() } else { mask(&message.text).into_owned() },
            tool: message.tool.map(String::from),
            call_id: message.call_id.map(String::from),
            failed: message.failed,
            images: message.images,
            lines_added: row.added,
            lines_removed: row.removed,
            is_echo: row.is_echo,
        })
    }
}

/// Rows come by file, and within a file by version. What a rewrite dropped is left in an older version, and goes back
/// among the newer rows by its time or, failing that, by where it stood.
fn in_order(mut rows: Vec<Located>) -> Vec<Located> {
    let mut end = rows.len();
    while let Some(last) = end.checked_sub(1).map(|last| &rows[last]) {
        let start = rows[..end].iter().rposition(|row| row.version != last.version).map_or(0, |before| before + 1);
        let first = &rows[start];
        let is_earlier = |row: &&Located| match row.time.zip(first.time) {
            _ if row.file != first.file => false,
            Some((time, first_time)) if time != first_time => time < first_time,
            _ => row.range.end <= first.range.start,
        };
        let earlier = rows[end..].iter().take_while(is_earlier).count();
        rows[start..end + earlier].rotate_left(end - start);
        end = start;
    }
    rows
}
