//! Totals, read from running sums.

use hansard_harnesses::Tokens;
use rusqlite::Row;
use serde::Serialize;

use super::{Archive, Session};
use crate::Result;
use crate::catalogue::Sql;
use crate::catalogue::tally::{TOKEN_COLUMNS, tokens_at};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Totals {
    /// With subagents and forks.
    pub sessions: u64,
    pub user_messages: u64,
    pub tool_calls: u64,
    pub lines_added: u64,
    pub lines_removed: u64,
    pub tokens: Tokens,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ModelTokens {
    /// `None` where the agent did not record it.
    pub model: Option<String>,
    pub requests: u64,
    pub tokens: Tokens,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SourceStats {
    pub source: String,
    #[serde(flatten)]
    pub totals: Totals,
    pub models: Vec<ModelTokens>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Stats {
    #[serde(flatten)]
    pub totals: Totals,
    pub sources: Vec<SourceStats>,
}

impl Archive {
    /// Over all time, for the given sources or, with none, for all.
    pub fn stats(&self, sources: &[String]) -> Result<Stats> {
        let _snapshot = self.db.unchecked_transaction()?;
        let mut stats = Stats::default();
        let sql =
            "SELECT source, sessions, user_messages, tool_calls, added, removed FROM source_totals WHERE sessions > 0";
        for row in self.db.all(sql, [], |row| row.try_into())? {
            let (source, sessions, user_messages, tool_calls, lines_added, lines_removed): (String, _, _, _, _, _) =
                row;
            if !sources.is_empty() && !sources.contains(&source) {
                continue;
            }
            let models = self.models("source_tokens", "source", &source)?;
            let mut totals =
                Totals { sessions, user_messages, tool_calls, lines_added, lines_removed, tokens: Tokens::default() };
            models.iter().for_each(|model| totals.tokens += model.tokens);
            stats.totals.add(&totals);
            stats.sources.push(SourceStats { source, totals, models });
        }
        Ok(stats)
    }

    pub fn tokens_by_model(&self, session: &Session) -> Result<Vec<ModelTokens>> {
        self.models("session_tokens", "session", &session.row)
    }

    fn models(&self, table: &str, owner: &str, id: &dyn rusqlite::ToSql) -> Result<Vec<ModelTokens>> {
        let sql = format!(
            "SELECT nullif(name, ''), requests, {TOKEN_COLUMNS} FROM {table} JOIN models ON id = model
             WHERE {owner} = ? AND requests > 0 ORDER BY name"
        );
        self.db.all(&sql, [id], |row: &Row| {
            Ok(ModelTokens { model: row.get(0)?, requests: row.get(1)?, tokens: tokens_at(row, 2)? })
        })
    }
}

impl Totals {
    fn add(&mut self, other: &Totals) {
        self.sessions += other.sessions;
        self.user_messages += other.user_messages;
        self.tool_calls += other.tool_calls;
        self.lines_added += other.lines_added;
        self.lines_removed += other.lines_removed;
        self.tokens += other.tokens;
    }
}
