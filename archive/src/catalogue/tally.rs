//! A session's figures, and the running sums over sessions.

use std::collections::BTreeMap;

use hansard_harnesses::{Key, Kind, LineCount, Tokens};
use rusqlite::{Connection, Row, params};

use super::{SessionId, Sql, kind_at};
use crate::Result;

/// What counts of a message.
pub struct Counted<'a> {
    pub key: Key,
    pub kind: Kind,
    pub time: Option<i64>,
    pub start: u64,
    pub lines: LineCount,
    /// How a prompt or task begins, for a session that has no title.
    pub opening: Option<&'a str>,
}

/// Figures to add to a session's.
#[derive(Default)]
pub struct Tally {
    /// A session is listed once its files hold a message, even if all of them are copies.
    pub listed: bool,
    messages: i64,
    user_messages: i64,
    replies: i64,
    tool_calls: i64,
    added: i64,
    removed: i64,
    started_at: Option<i64>,
    /// These two are ordered by time and then by place in the file, as the oldest files have one time throughout.
    last: Option<(i64, u64, Key)>,
    opening: Option<(i64, u64, String)>,
    /// Requests and tokens by model.
    models: BTreeMap<i64, (i64, Tokens)>,
}

impl Tally {
    pub fn add_message(&mut self, message: &Counted) {
        if !message.kind.is_conversation() {
            return;
        }
        self.messages += 1;
        self.user_messages += i64::from(message.kind == Kind::Prompt);
        self.replies += i64::from(message.kind == Kind::Reply);
        self.tool_calls += i64::from(message.kind == Kind::ToolCall);
        self.added += i64::from(message.lines.added);
        self.removed += i64::from(message.lines.removed);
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

    /// `sign` is 1 to count a request and -1 to take one back.
    pub fn add_request(&mut self, model: i64, tokens: Tokens, sign: i64) {
        let (requests, sum) = self.models.entry(model).or_default();
        *requests += sign;
        *sum += tokens.times(sign);
    }

    pub fn save(&self, db: &Connection, session: SessionId) -> Result<()> {
        let newly_listed =
            self.listed && db.run("UPDATE sessions SET listed = 1 WHERE id = ? AND NOT listed", [session])? == 1;
        let Tally { messages, user_messages, replies, tool_calls, added, removed, started_at, .. } = self;
        db.run(
            "UPDATE sessions SET messages = messages + ?2, user_messages = user_messages + ?3, replies = replies + ?4,
                 tool_calls = tool_calls + ?5, added = added + ?6, removed = removed + ?7,
                 started_at = coalesce(min(started_at, ?8), started_at, ?8) WHERE id = ?1",
            params![session, messages, user_messages, replies, tool_calls, added, removed, started_at],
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
        self.models
            .iter()
            .try_for_each(|(model, (requests, tokens))| save_tokens(db, session, *model, *requests, tokens))
    }
}

fn save_tokens(db: &Connection, session: SessionId, model: i64, requests: i64, tokens: &Tokens) -> Result<()> {
    let Tokens { input, cache_read, cache_write, cache_write_1h, output } = tokens;
    for (table, owner) in [("session_tokens", "id"), ("source_tokens", "source")] {
        let sql = format!(
            "INSERT INTO {table} SELECT {owner}, ?2, ?3, ?4, ?5, ?6, ?7, ?8 FROM sessions WHERE id = ?1
             ON CONFLICT DO UPDATE SET requests = requests + ?3, input = input + ?4, cache_read = cache_read + ?5,
                 cache_write = cache_write + ?6, cache_write_1h = cache_write_1h + ?7, output = output + ?8"
        );
        db.run(&sql, params![session, model, requests, input, cache_read, cache_write, cache_write_1h, output])?;
    }
    Ok(())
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
    let mut tally = Tally::default();
    let sql = "SELECT -messages, -user_messages, -replies, -tool_calls, -added, -removed FROM sessions WHERE id = ?";
    db.first(sql, [session], |row| {
        (tally.messages, tally.user_messages, tally.replies, tally.tool_calls, tally.added, tally.removed) =
            row.try_into()?;
        Ok(())
    })?;
    db.all(
        &format!("SELECT model, requests, {TOKEN_COLUMNS} FROM session_tokens WHERE session = ?"),
        [session],
        |row| {
            tally.models.insert(row.get(0)?, (-row.get::<_, i64>(1)?, tokens_at(row, 2)?.times(-1)));
            Ok(())
        },
    )?;
    db.run(
        "UPDATE sessions SET started_at = NULL, updated_at = coalesce(written_at, opened_at), last_key = NULL, opening = NULL WHERE id = ?",
        [session],
    )?;

    db.all(
        "SELECT key, kind, time, start, added, removed, opening FROM messages WHERE session = ? AND owned",
        [session],
        |row| {
            let (key, kind, time, start) = (Key(row.get(0)?), kind_at(row, 1)?, row.get(2)?, row.get(3)?);
            let lines = LineCount { added: row.get(4)?, removed: row.get(5)? };
            tally.add_message(&Counted {
                key,
                kind,
                time,
                start,
                lines,
                opening: row.get::<_, Option<String>>(6)?.as_deref(),
            });
            Ok(())
        },
    )?;
    db.all(&format!("SELECT model, {TOKEN_COLUMNS} FROM requests WHERE session = ? AND owned"), [session], |row| {
        tally.add_request(row.get(0)?, tokens_at(row, 1)?, 1);
        Ok(())
    })?;
    tally.save(db, session)
}
