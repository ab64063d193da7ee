//! A session's figures by the quarter of an hour. Every time zone's days are made of whole quarters.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use hansard_config::prices::LONG_PROMPTS;
use hansard_harnesses::{Kind, Tokens};
use rusqlite::{Connection, Row, params};

use super::tally::{Counted, TOKEN_COLUMNS, tokens_at};
use super::{SessionId, Sql};
use crate::Result;

/// In milliseconds.
pub const QUARTER: i64 = 15 * 60 * 1000;
pub const QUARTERS_A_DAY: i64 = 96;
/// The quarter, and the day, of what has no time.
pub const UNTIMED: i64 = -1;
pub const ACTIVITY_COLUMNS: &str = "quarter, tool, messages, user_messages, tool_calls, added, removed";
pub const SPENDING_COLUMNS: &str =
    "quarter, model, size, requests, input, cache_read, cache_write, cache_write_1h, output";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    pub messages: i64,
    pub user_messages: i64,
    pub tool_calls: i64,
    pub added: i64,
    pub removed: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spending {
    pub requests: i64,
    pub tokens: Tokens,
}

/// What decides a request's price.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tariff {
    pub quarter: i64,
    pub model: i64,
    /// How many of [`LONG_PROMPTS`] the prompt was above.
    pub size: u8,
}

/// Figures to add to a session's.
#[derive(Default)]
pub struct Periods {
    /// By quarter and tool, which is 0 for none.
    pub activity: BTreeMap<(i64, i64), Activity>,
    pub spending: BTreeMap<Tariff, Spending>,
}

pub fn quarter_of(time: Option<i64>) -> i64 {
    time.map_or(UNTIMED, |time| time.max(0) / QUARTER)
}

pub fn size_of_prompt(tokens: Tokens) -> u8 {
    LONG_PROMPTS.iter().filter(|limit| tokens.total() - tokens.output > **limit).count() as u8
}

impl Tariff {
    /// From the first columns of a row: a request's time, model and size.
    pub fn of_request(row: &Row) -> rusqlite::Result<Tariff> {
        Ok(Tariff { quarter: quarter_of(row.get(0)?), model: row.get(1)?, size: row.get(2)? })
    }
}

impl Periods {
    /// What would take all of a session's stored figures back to nothing.
    pub fn reversal(db: &Connection, session: SessionId) -> Result<Periods> {
        let sql = format!("SELECT {ACTIVITY_COLUMNS} FROM activity WHERE session = ?");
        let activity = db.all(&sql, [session], Activity::read)?.into_iter().map(|(when, all)| (when, all.negated()));
        let sql = format!("SELECT {SPENDING_COLUMNS} FROM spending WHERE session = ?");
        let spending = db.all(&sql, [session], Spending::read)?.into_iter().map(|(when, all)| (when, all.times(-1)));
        Ok(Periods { activity: activity.collect(), spending: spending.collect() })
    }

    pub fn add_message(&mut self, message: &Counted) {
        *self.activity.entry((quarter_of(message.time), message.tool)).or_default() += Activity {
            messages: 1,
            user_messages: i64::from(message.kind == Kind::Prompt),
            tool_calls: i64::from(message.kind == Kind::ToolCall),
            added: message.lines.added.into(),
            removed: message.lines.removed.into(),
        };
    }

    /// `sign` is 1 to count a request and -1 to take one back.
    pub fn add_request(&mut self, tariff: Tariff, tokens: Tokens, sign: i64) {
        *self.spending.entry(tariff).or_default() += Spending { requests: 1, tokens }.times(sign);
    }

    pub fn total(&self) -> Activity {
        let mut total = Activity::default();
        self.activity.values().for_each(|part| total += *part);
        total
    }

    pub fn save(&self, db: &Connection, session: SessionId) -> Result<()> {
        for ((quarter, tool), change) in self.activity.iter().filter(|(_, change)| **change != Activity::default()) {
            let Activity { messages, user_messages, tool_calls, added, removed } = change;
            db.run(
                "INSERT INTO activity VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE SET messages = messages + ?4,
                     user_messages = user_messages + ?5, tool_calls = tool_calls + ?6, added = added + ?7, removed = removed + ?8",
                params![session, quarter, tool, messages, user_messages, tool_calls, added, removed],
            )?;
        }
        let (mut by_model, mut by_day) = (BTreeMap::<_, Spending>::new(), BTreeMap::<_, Spending>::new());
        for (Tariff { quarter, model, size }, change) in &self.spending {
            change.save(db, "spending", "id, ?8, ?9, ?10", session, &[*quarter, *model, (*size).into()])?;
            *by_model.entry([*model]).or_default() += *change;
            *by_day.entry([quarter.div_euclid(QUARTERS_A_DAY), *model, (*size).into()]).or_default() += *change;
        }
        by_model.iter().try_for_each(|(key, change)| change.save(db, "session_tokens", "id, ?8", session, key))?;
        by_day
            .iter()
            .try_for_each(|(key, change)| change.save(db, "source_tokens", "source, ?8, ?9, ?10", session, key))
    }
}

impl Activity {
    /// From [`ACTIVITY_COLUMNS`].
    pub fn read(row: &Row) -> rusqlite::Result<((i64, i64), Activity)> {
        let (quarter, tool, messages, user_messages, tool_calls, added, removed) = row.try_into()?;
        Ok(((quarter, tool), Activity { messages, user_messages, tool_calls, added, removed }))
    }

    fn negated(self) -> Activity {
        let Activity { messages, user_messages, tool_calls, added, removed } = self;
        Activity {
            messages: -messages,
            user_messages: -user_messages,
            tool_calls: -tool_calls,
            added: -added,
            removed: -removed,
        }
    }
}

impl Spending {
    /// From [`SPENDING_COLUMNS`].
    pub fn read(row: &Row) -> rusqlite::Result<(Tariff, Spending)> {
        let (quarter, model, size, requests) = row.try_into()?;
        Ok((Tariff { quarter, model, size }, Spending { requests, tokens: tokens_at(row, 4)? }))
    }

    fn times(self, factor: i64) -> Spending {
        Spending { requests: self.requests * factor, tokens: self.tokens.times(factor) }
    }

    /// `key` is the table's key, in terms of the session's columns and of `values` from the eighth placeholder on.
    fn save(&self, db: &Connection, table: &str, key: &str, session: SessionId, values: &[i64]) -> Result<()> {
        if *self == Spending::default() {
            return Ok(());
        }
        let sql = format!(
            "INSERT INTO {table} SELECT {key}, ?2, ?3, ?4, ?5, ?6, ?7 FROM sessions WHERE id = ?1
             ON CONFLICT DO UPDATE SET (requests, {TOKEN_COLUMNS}) =
                 (requests + ?2, input + ?3, cache_read + ?4, cache_write + ?5, cache_write_1h + ?6, output + ?7)"
        );
        let Tokens { input, cache_read, cache_write, cache_write_1h, output } = self.tokens;
        let figures = [session, self.requests, input, cache_read, cache_write, cache_write_1h, output];
        db.run(&sql, rusqlite::params_from_iter(figures.iter().chain(values))).map(drop)
    }
}

impl AddAssign for Activity {
    fn add_assign(&mut self, other: Activity) {
        self.messages += other.messages;
        self.user_messages += other.user_messages;
        self.tool_calls += other.tool_calls;
        self.added += other.added;
        self.removed += other.removed;
    }
}

impl AddAssign for Spending {
    fn add_assign(&mut self, other: Spending) {
        self.requests += other.requests;
        self.tokens += other.tokens;
    }
}
