//! The JSON that scripts rely on. It is declared apart from the product's own types, so a change there fails a test.

use std::iter::Sum;
use std::ops::AddAssign;

use jiff::Timestamp;
use serde::Deserialize;

/// Input is counted without cache, and output with reasoning.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
pub struct Tokens {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
        self.output += other.output;
    }
}

/// The figures of one session.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
pub struct Totals {
    pub user_messages: u64,
    pub tool_calls: u64,
    pub lines_added: u64,
    pub lines_removed: u64,
    pub tokens: Tokens,
}

/// A row of `sessions list --json`.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
pub struct Session {
    pub id: String,
    pub source: String,
    pub native_id: String,
    pub parent: Option<String>,
    pub relation: Option<Relation>,
    pub cwd: Option<String>,
    pub project: Option<String>,
    pub title: Option<String>,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Relation {
    Subagent,
    Fork,
}

/// The answer of `search --json`.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
pub struct Search {
    pub hits: Vec<Hit>,
    pub complete: bool,
}

impl Search {
    /// The agents' own ids of the sessions found, best first.
    pub fn native_ids(&self) -> Vec<&str> {
        self.hits.iter().map(|hit| hit.native_id.as_str()).collect()
    }
}

#[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
pub struct Hit {
    pub id: String,
    pub native_id: String,
    pub snippet: String,
}

/// The answer of `stats --json`. Summing the [`Totals`] of sessions gives what it should be.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
pub struct Stats {
    pub sessions: u64,
    pub user_messages: u64,
    pub tool_calls: u64,
    pub tokens: Tokens,
}

impl Sum<Totals> for Stats {
    fn sum<I: Iterator<Item = Totals>>(sessions: I) -> Self {
        sessions.fold(Self::default(), |mut stats, session| {
            stats.sessions += 1;
            stats.user_messages += session.user_messages;
            stats.tool_calls += session.tool_calls;
            stats.tokens += session.tokens;
            stats
        })
    }
}

/// A row of `jobs list --json`.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
pub struct Job {
    pub id: i64,
    pub kind: String,
    pub state: String,
    pub attempts: u32,
    pub run_at: Timestamp,
    pub error: Option<String>,
}

/// The answer of `watcher status --json`.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
pub struct WatcherStatus {
    pub running: bool,
    pub pid: Option<u32>,
    pub workers: Vec<Worker>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
pub struct Worker {
    pub name: String,
    pub pid: u32,
}
