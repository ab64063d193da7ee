//! A session's figures, and the running sums over sessions.

use std::ops::Range;

use hansard_harnesses::{Key, Kind, LineCount, Tokens};
use rusqlite::{Connection, Row, params};

use super::periods::{Activity, Periods, Tariff};
use super::{SessionId, Sql, kind_at};
use crate::Result;

/// What counts of a message.
pub struct Counted<'a> {
    pub key: Key,
    pub kind: Kind,
    pub time: Option<i64>,
    pub start: u64,
    pub lines: LineCount,
    pub tool: i64,
    /// How a prompt or task begins, for a session that has no title.
    pub opening: Option<&'a str>,
}

/// Figures to add to a session's.
#[derive(Default)]
pub struct Tally {
    /// A session is listed once its files hold a message, even if all of them are copies.
    pub listed: bool,
    pub periods: Periods,
    replies: i64,
    prompted_at: Option<i64>,
    started_at: Option<i64>,
    /// These two are ordered by time and then by place in the file, as the oldest files have one time throughout.
    last: Option<(i64, u64, Key)>,
    opening: Option<(i64, u64, String)>,
}

impl Tally {
    pub fn add_message(&mut self, message: &Counted) {
        if !message.kind.is_conversation() {
            return;
        }
        self.periods.add_message(message);
        self.replies += i64::from(message.kind == Kind::Reply);
        self.prompted_at =
            self.prompted_at.max(message.time.filter(|_| matches!(message.kind, Kind::Prompt | Kind::Task)));
        if let Some(time) = message.time {
            self.started_at = Some(self.started_at.map_or(time, |earliest| earliest.min(time)));
            self.last = self.last.max(Some((time, message.start, message.key)));
        }
        // A command names a session only if no prompt does.
        let place = (message.time.filter(|_| message.kind != Kind::UserCommand).unwrap_or(i64::MAX), message.start);
        if let Some(text) = message.opening
            && self.opening.as_ref().is_none_or(|(time, start, _)| place < (*time, *start))
        {
            self.opening = Some((place.0, place.1, text.to_owned()));
        }
    }

    /// Adds the rows that a session owns: all of them, or those from a span of milliseconds.
    pub fn add_rows(&mut self, db: &Connection, session: SessionId, span: Option<&Range<i64>>) -> Result<()> {
        let (start, end) = span.map(|span| (span.start, span.end)).unzip();
        let own = "WHERE session = ?1 AND owned AND (?2 IS NULL OR time >= ?2 AND time < ?3)";
        let sql = format!("SELECT key, kind, time, start, added, removed, tool, opening FROM messages {own}");
        db.all(&sql, params![session, start, end], |row| {
            let (key, kind, time, start) = (Key(row.get(0)?), kind_at(row, 1)?, row.get(2)?, row.get(3)?);
            let (lines, tool) = (LineCount { added: row.get(4)?, removed: row.get(5)? }, row.get(6)?);
            self.add_message(&Counted {
                key,
                kind,
                time,
                start,
                lines,
                tool,
                opening: row.get_ref(7)?.as_str_or_null()?,
            });
            Ok(())
        })?;
        db.all(
            &format!("SELECT time, model, size, {TOKEN_COLUMNS} FROM requests {own}"),
            params![session, start, end],
            |row| {
                self.periods.add_request(Tariff::of_request(row)?, tokens_at(row, 3)?, 1);
                Ok(())
            },
        )?;
        Ok(())
    }

    pub fn save(&self, db: &Connection, session: SessionId) -> Result<()> {
        let newly_listed =
            self.listed && db.run("UPDATE sessions SET listed = 1 WHERE id = ? AND NOT listed", [session])? == 1;
        let Activity { messages, user_messages, tool_calls, added, removed } = self.periods.total();
        let Tally { replies, started_at, prompted_at, .. } = self;
        db.run(
            "UPDATE sessions SET messages = messages + ?2, user_messages = user_messages + ?3, replies = replies + ?4,
                 tool_calls = tool_calls + ?5, added = added + ?6, removed = removed + ?7,
                 started_at = coalesce(min(started_at, ?8), started_at, ?8),
                 prompted_at = coalesce(max(prompted_at, ?9), prompted_at, ?9) WHERE id = ?1",
            params![session, messages, user_messages, replies, tool_calls, added, removed, started_at, prompted_at],
        )?;
        db.run(
            "INSERT INTO source_totals SELECT source, ?2, ?3, ?4, ?5, ?6 FROM sessions WHERE id = ?1
             ON CONFLICT DO UPDATE SET sessions = sessions + ?2, user_messages = user_messages + ?3,
                 tool_calls = tool_calls + ?4, added = added + ?5, removed = removed + ?6",
            params![session, newly_listed, user_messages, tool_calls, added, removed],
        )?;
        if let Some((time, start, key)) = self.last {
            db.run(
                "UPDATE sessions SET updated_at = ?2, last_start = ?3, last_key = ?4
                 WHERE id = ?1 AND (last_key IS NULL OR (updated_at, last_start, last_key) < (?2, ?3, ?4))",
                params![session, time, start, key.0],
            )?;
        }
        if let Some((time, start, text)) = &self.opening {
            db.run(
                "UPDATE sessions SET opening_time = ?2, opening_start = ?3, opening = ?4
                 WHERE id = ?1 AND (opening IS NULL OR (?2, ?3) < (opening_time, opening_start))",
                params![session, time, start, text],
            )?;
        }
        self.periods.save(db, session)
    }
}

pub const TOKEN_COLUMNS: &str = "input, cache_read, cache_write, cache_write_1h, output";

pub fn tokens_at(row: &Row, first: usize) -> rusqlite::Result<Tokens> {
    Ok(Tokens {
        input: row.get(first)?,
        cache_read: row.get(first + 1)?,
        cache_write: row.get(first + 2)?,
        cache_write_1h: row.get(first + 3)?,
        output: row.get(first + 4)?,
    })
}

/// Counts a session again from its rows, after they were changed rather than added to.
pub fn recount(db: &Connection, session: SessionId) -> Result<()> {
    let replies = db.value("SELECT -replies FROM sessions WHERE id = ?", [session])?.unwrap_or(0);
    let mut tally = Tally { periods: Periods::reversal(db, session)?, replies, ..Tally::default() };
    db.run(
        "UPDATE sessions SET started_at = NULL, prompted_at = NULL, updated_at = coalesce(written_at, opened_at),
             last_key = NULL, opening = NULL WHERE id = ?",
        [session],
    )?;
    tally.add_rows(db, session, None)?;
    tally.save(db, session)
}
