//! Totals, read from running sums.

use std::ops::AddAssign;

use hansard_harnesses::{Figure, Tokens};
use rusqlite::Row;
use serde::Serialize;

use super::sessions::UNRECORDED;
use super::{Archive, Session};
use crate::Result;
use crate::catalogue::Sql;
use crate::catalogue::tally::{TOKEN_COLUMNS, tokens_at};

/// A figure is the sum over the sessions that tell it, and `None` if there are sessions but none does.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Totals {
    /// With subagents and forks.
    pub sessions: u64,
    pub user_messages: u64,
    pub tool_calls: Option<u64>,
    pub lines_added: Option<u64>,
    pub lines_removed: Option<u64>,
    pub tokens: Option<Tokens>,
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

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stats {
    #[serde(flatten)]
    pub totals: Totals,
    pub sources: Vec<SourceStats>,
}

impl Archive {
    /// Over all time, for the given sources or, with none, for all.
    pub fn stats(&self, sources: &[String]) -> Result<Stats> {
        let _snapshot = self.db.unchecked_transaction()?;
        let mut found = Vec::new();
        let sql =
            "SELECT source, sessions, user_messages, tool_calls, added, removed FROM source_totals WHERE sessions > 0";
        for row in self.db.all(sql, [], |row| row.try_into())? {
            let (source, sessions, user_messages, tool_calls, added, removed): (String, _, _, _, _, _) = row;
            if !sources.is_empty() && !sources.contains(&source) {
                continue;
            }
            let has_session = |condition: &str| {
                self.db.any(&format!("SELECT 1 FROM sessions s WHERE source = ? AND listed AND {condition}"), [&source])
            };
            let tells = |figure: Figure| has_session(&format!("NOT {UNRECORDED} & {}", figure as u8));
            let tells_lines = added + removed > 0 || tells(Figure::Lines)?;
            let models = self.models("source_tokens", "source", &source)?;
            let totals = Totals {
                sessions,
                user_messages,
                tool_calls: (tool_calls > 0 || tells(Figure::ToolCalls)?).then_some(tool_calls),
                lines_added: tells_lines.then_some(added),
                lines_removed: tells_lines.then_some(removed),
                tokens: match models.is_empty() && has_session("replies + tool_calls > 0")? {
                    true => None,
                    false => sum(&models, |model| Some(model.tokens)),
                },
            };
            found.push(SourceStats { source, totals, models });
        }
        let totals = Totals {
            sessions: found.iter().map(|source| source.totals.sessions).sum(),
            user_messages: found.iter().map(|source| source.totals.user_messages).sum(),
            tool_calls: sum(&found, |source| source.totals.tool_calls),
            lines_added: sum(&found, |source| source.totals.lines_added),
            lines_removed: sum(&found, |source| source.totals.lines_removed),
            tokens: sum(&found, |source| source.totals.tokens),
        };
        Ok(Stats { totals, sources: found })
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

fn sum<T, N: AddAssign + Default>(parts: &[T], figure: impl Fn(&T) -> Option<N>) -> Option<N> {
    let mut total = parts.is_empty().then(N::default);
    parts.iter().filter_map(figure).for_each(|part| *total.get_or_insert_default() += part);
    total
}
