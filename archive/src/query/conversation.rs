//! A session's messages, decoded from the originals.

use hansard_harnesses::Kind;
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
}

impl Archive {
    /// The session's own messages in the order written, decoded as they are asked for. `reveal` leaves secrets in.
    pub fn messages(&self, session: &Session, reveal: bool) -> Result<impl Iterator<Item = Result<StoredMessage>>> {
        let sql = format!(
            "{LOCATED} WHERE m.session = ? AND m.owned AND m.kind != ? ORDER BY f.name, v.number, coalesce(m.first_start, m.start), m.part"
        );
        let rows = in_order(self.db.all(&sql, [session.row, Kind::Title as i64], Located::read)?);
        let mut contents = Contents::new(&self.folders.originals());
        Ok(rows.into_iter().map(move |row| {
            let message = or_gap(contents.message(&self.db, &row), &row)?;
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
            })
        }))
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
