//! Pairs each tool result with its call, which may have been imported earlier, and keeps the files that they edited.

use hansard_harnesses::{EditedFile, Key, Kind, LineCount, Message};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::messages::MessageRow;
use super::{SessionId, Sql};
use crate::{Result, echo};

/// More calls than this are never open at once. The oldest were interrupted, or their agent records no results.
const MOST_OPEN: usize = 128;

/// What a call or a result says of its tool.
pub struct ToolUse {
    pub name: Option<String>,
    call_id: Option<Key>,
    failed: bool,
    files: Vec<EditedFile>,
    receipt: Option<i64>,
}

impl ToolUse {
    pub fn of(message: &mut Message) -> Option<ToolUse> {
        matches!(message.kind, Kind::ToolCall | Kind::ToolResult).then(|| ToolUse {
            name: message.tool.take().map(String::from).filter(|name| !name.is_empty()),
            call_id: message.call_id.as_deref().filter(|id| !id.is_empty()).map(Key::of),
            failed: message.failed,
            files: std::mem::take(&mut message.files),
            receipt: echo::receipt(message),
        })
    }
}

#[derive(Serialize, Deserialize)]
struct Call {
    id: Option<Key>,
    message: Key,
    tool: i64,
    is_echo: bool,
    files: usize,
    is_answered: bool,
}

/// A session's last calls. One that is answered stays until the next is made, as its result may be revised.
pub struct Calls(Vec<Call>);

impl Calls {
    pub fn load(db: &Connection, session: SessionId) -> Result<Calls> {
        let saved: Option<Vec<u8>> = db.value("SELECT calls FROM last_calls WHERE session = ?", [session])?;
        Ok(Calls(saved.and_then(|bytes| postcard::from_bytes(&bytes).ok()).unwrap_or_default()))
    }

    pub fn save(&self, db: &Connection, session: SessionId) -> Result<()> {
        let bytes = postcard::to_stdvec(&self.0).expect("calls are plain data");
        db.run("REPLACE INTO last_calls VALUES (?, ?)", params![session, bytes]).map(drop)
    }

    /// Gives a result the tool of its call, and marks it as an echo if that was one.
    pub fn note(&mut self, db: &Connection, session: SessionId, row: &mut MessageRow, used: &ToolUse) -> Result<()> {
        if row.kind == Kind::ToolCall {
            self.0.retain(|call| !call.is_answered && call.message != row.key);
            self.0.drain(..self.0.len().saturating_sub(MOST_OPEN - 1));
            let (id, files) = (used.call_id, used.files.len());
            self.0.push(Call { id, message: row.key, tool: row.tool, is_echo: row.is_echo, files, is_answered: false });
            return add_edits(db, session, row.key, &used.files, false);
        }
        if let Some(receipt) = used.receipt {
            db.run("INSERT OR IGNORE INTO receipts VALUES (?, ?, ?)", [receipt, session, row.key.0])?;
        }
        let has_changed = row.lines != LineCount::default();
        if let Some(call) = self.0.iter_mut().rfind(|call| call.id == used.call_id) {
            (row.tool, row.is_echo, call.is_answered) = (call.tool, row.is_echo || call.is_echo, true);
            if call.files > 0 && (used.failed || !used.files.is_empty()) {
                db.run("DELETE FROM edits WHERE session = ? AND key = ?", [session, call.message.0])?;
            } else if call.files > 0 && has_changed {
                let sql = "UPDATE edits SET confirmed = 1, added = iif(?3, ?4, added), removed = iif(?3, ?5, removed)
                    WHERE session = ?1 AND key = ?2";
                db.run(sql, params![session, call.message.0, call.files == 1, row.lines.added, row.lines.removed])?;
            }
        }
        if used.failed { Ok(()) } else { add_edits(db, session, row.key, &used.files, true) }
    }
}

fn add_edits(db: &Connection, session: SessionId, key: Key, files: &[EditedFile], confirmed: bool) -> Result<()> {
    for (nth, EditedFile { path, lines }) in files.iter().enumerate() {
        let (added, removed) = lines.map(|lines| (lines.added, lines.removed)).unzip();
        let values = params![session, key.0, nth, path, file_name(path), added, removed, confirmed];
        db.run("INSERT OR IGNORE INTO edits VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)?;
    }
    Ok(())
}

/// Edits are found by a hash of the last part of their path.
pub fn file_name(path: &str) -> i32 {
    Key::of(path.rsplit(['/', '\\']).next().unwrap_or(path)).0 as i32
}

/// For a session whose messages are gone or will be entered again.
pub fn clear(db: &Connection, session: SessionId) -> Result<()> {
    ["last_calls", "edits", "receipts"]
        .iter()
        .try_for_each(|table| db.run(&format!("DELETE FROM {table} WHERE session = ?"), [session]).map(drop))
}
