//! What was said in each run, as it happened. It goes on across a change of agent, and needs no import to be read.

use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::{Id, Run};
use crate::catalogue::Sql;
use crate::{Result, mask};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    /// These three are messages to the run, and are about their ids.
    User,
    Task,
    Result,
    Reply,
    Tool,
    /// About the helper that the run started.
    Started,
    /// These two are about a decision.
    Asked,
    Decided,
    Notice,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    /// Rises with each entry. 0 until it is stored.
    pub id: i64,
    pub run: Id,
    pub at: Timestamp,
    pub kind: EntryKind,
    pub about: Option<Id>,
    /// Masked.
    pub text: String,
}

impl Entry {
    pub fn new(run: &Run, at: i64, kind: EntryKind, about: Option<Id>, text: &str) -> Entry {
        let at = Timestamp::from_millisecond(at).unwrap_or_default();
        let text = mask(text);
        let text = if kind == EntryKind::Tool { in_brief(&text) } else { text.into_owned() };
        Entry { id: 0, run: run.id, at, kind, about, text }
    }
}

/// Only for masked text, as a secret that is cut in two is no longer known for one.
fn in_brief(call: &str) -> String {
    const MOST_CHARACTERS: usize = 120;
    let shown: String = call.chars().take_while(|&c| c != '\n').take(MOST_CHARACTERS).collect();
    if shown.len() < call.len() { shown + "…" } else { shown }
}

pub fn add(db: &Connection, entry: &Entry) -> Result<()> {
    let values =
        params![entry.run, entry.at.as_millisecond(), super::store::encoded(&entry.kind), entry.about, entry.text];
    db.run("INSERT INTO log VALUES (NULL, ?, ?, ?, ?, ?)", values).map(drop)
}

pub fn remove_message(db: &Connection, message: Id) -> Result<()> {
    let [user, task, result] =
        [EntryKind::User, EntryKind::Task, EntryKind::Result].map(|kind| super::store::encoded(&kind));
    let sql = "DELETE FROM log WHERE id = (SELECT id FROM log WHERE about = ? AND kind IN (?, ?, ?) ORDER BY id DESC LIMIT 1)";
    db.run(sql, params![message, user, task, result]).map(drop)
}

/// The last `limit` entries after an id, oldest first.
pub fn read(db: &Connection, run: Id, after: i64, limit: usize) -> Result<Vec<Entry>> {
    let sql = "SELECT id, at, kind, about, text FROM log WHERE run = ? AND id > ? ORDER BY id DESC LIMIT ?";
    let mut entries = db.all(sql, params![run, after, limit.min(i64::MAX as usize)], |row| {
        let (at, kind) = (Timestamp::from_millisecond(row.get(1)?).unwrap_or_default(), super::store::decoded(row, 2)?);
        Ok(Entry { id: row.get(0)?, run, at, kind, about: row.get(3)?, text: row.get(4)? })
    })?;
    entries.reverse();
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_secret_is_left_where_a_tool_call_is_cut() {
        let key = concat!("ghp_", "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5");
        for before in 60..130 {
            let call = format!("Bash: {} {key}\nsecond line", "x".repeat(before));
            let text = Entry::new(&Run::default(), 0, EntryKind::Tool, None, &call).text;
            assert!(!text.contains("aB3") && text.ends_with('…') && text.chars().count() <= 121, "{text}");
        }
    }
}
