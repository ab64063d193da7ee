//! Totals of sessions, messages, lines, tokens and cost.

mod breakdown;
mod sum;

use std::collections::BTreeMap;

use hansard_config::prices::Prices;
use hansard_harnesses::{Figure, Relation, Tokens};
use jiff::tz::TimeZone;
use serde::Serialize;

use self::breakdown::Breakdown;
use self::sum::{Names, Sum, Tells};
use super::sessions::UNRECORDED;
use super::{Archive, Filter, Session};
use crate::Result;
use crate::catalogue::Sql;
use crate::catalogue::periods::{Activity, Spending};
use crate::catalogue::tally::TOKEN_COLUMNS;

/// The name of a model, tool, project or day that was not recorded.
const UNKNOWN: &str = "unknown";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum By {
    Day,
    Project,
    Agent,
    Model,
    Tool,
}

pub struct StatsQuery<'a> {
    /// Its times apply to each message and request, so a session can count in part.
    pub filter: Filter,
    pub by: Option<By>,
    /// Whose days are meant.
    pub zone: TimeZone,
    pub prices: &'a Prices,
}

/// A figure is the sum over the sessions that tell it. It is `None` if there are sessions but none does, or if it does
/// not apply: a model has no messages or lines, and a tool has no tokens.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Totals {
    /// With subagents.
    pub sessions: u64,
    /// Without subagents.
    pub conversations: u64,
    pub user_messages: Option<u64>,
    pub tool_calls: Option<u64>,
    pub lines_added: Option<u64>,
    pub lines_removed: Option<u64>,
    pub tokens: Option<Tokens>,
    /// Of the models that have a price. `None` if none of those that were used has one.
    pub cost_usd: Option<f64>,
    /// The models whose tokens the cost leaves out.
    pub unpriced: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ModelTokens {
    /// `None` where the agent did not record it.
    pub model: Option<String>,
    pub requests: u64,
    pub tokens: Tokens,
    /// `None` for a model with no price.
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SourceStats {
    pub source: String,
    #[serde(flatten)]
    pub totals: Totals,
    pub models: Vec<ModelTokens>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Group {
    pub name: String,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stats {
    #[serde(flatten)]
    pub totals: Totals,
    pub sources: Vec<SourceStats>,
    pub by: Option<By>,
    /// Days in their order, and anything else the largest first. A session counts in each group that it was active in.
    pub groups: Vec<Group>,
}

impl Archive {
    /// Over all time, with no prices.
    pub fn totals(&self) -> Result<Stats> {
        let _snapshot = self.db.unchecked_transaction()?;
        let mut names = Names::load(&self.db, None)?;
        Ok(Stats::of(&self.running_sums(&[], &mut names)?, None, &BTreeMap::new(), &names))
    }

    pub fn stats(&self, query: &StatsQuery) -> Result<Stats> {
        let _snapshot = self.db.unchecked_transaction()?;
        let mut names = Names::load(&self.db, Some(query.prices))?;
        let [sources, groups] = match (&query.filter, query.by) {
            (Filter { sources, project: None, since: None, until: None }, None | Some(By::Agent)) => {
                let sums = self.running_sums(sources, &mut names)?;
                [sums.clone(), if query.by.is_some() { sums } else { BTreeMap::new() }]
            }
            _ => Breakdown::of(self, query, &mut names)?,
        };
        Ok(Stats::of(&sources, query.by, &groups, &names))
    }

    /// With no prices.
    pub fn tokens_by_model(&self, session: &Session) -> Result<Vec<ModelTokens>> {
        let sql = format!("SELECT 0, model, 0, requests, {TOKEN_COLUMNS} FROM session_tokens WHERE session = ?");
        let mut sum = Sum::default();
        self.db
            .all(&sql, [session.row], Spending::read)?
            .into_iter()
            .for_each(|(tariff, spent)| sum.add_spending(tariff.model, spent, None));
        Ok(sum.models(&Names::load(&self.db, None)?))
    }

    /// By source, for those given or, with none, for all. No session is read.
    fn running_sums(&self, wanted: &[String], names: &mut Names) -> Result<BTreeMap<String, Sum>> {
        let mut sums = BTreeMap::new();
        let sql = format!(
            "SELECT source, sessions, user_messages, tool_calls, added, removed,
                 sessions - (SELECT count(*) FROM sessions s WHERE s.source = t.source AND relation = {} AND listed)
             FROM source_totals t WHERE sessions > 0",
            Relation::Subagent as u8
        );
        for row in self.db.all(&sql, [], |row| row.try_into())? {
            let (source, sessions, user_messages, tool_calls, added, removed, conversations): (
                String,
                _,
                _,
                _,
                _,
                _,
                _,
            ) = row;
            if !wanted.is_empty() && !wanted.contains(&source) {
                continue;
            }
            let (mut sum, mut has_tokens) = (Sum::default(), false);
            let sql = format!(
                "SELECT day, model, size, requests, {TOKEN_COLUMNS} FROM source_tokens WHERE source = ? AND requests > 0"
            );
            for (tariff, spending) in self.db.all(&sql, [&source], Spending::read)? {
                sum.add_spending(
                    tariff.model,
                    spending,
                    names.cost(tariff.quarter, tariff.model, tariff.size, spending.tokens),
                );
                has_tokens = true;
            }
            let has_session = |condition: &str| {
                self.db.any(&format!("SELECT 1 FROM sessions s WHERE source = ? AND listed AND {condition}"), [&source])
            };
            let tells = |figure: Figure| has_session(&format!("NOT {UNRECORDED} & {}", figure as u8));
            sum.tells = Tells {
                tool_calls: tool_calls > 0 || tells(Figure::ToolCalls)?,
                lines: added + removed > 0 || tells(Figure::Lines)?,
                has_answers: has_tokens || has_session("replies + tool_calls > 0")?,
            };
            (sum.sessions, sum.conversations) = (sessions, conversations);
            sum.activity = Activity { user_messages, tool_calls, added, removed, messages: 0 };
            sums.insert(source, sum);
        }
        Ok(sums)
    }
}

impl Stats {
    fn of(sources: &BTreeMap<String, Sum>, by: Option<By>, groups: &BTreeMap<String, Sum>, names: &Names) -> Stats {
        let mut all = Sum::default();
        sources.values().for_each(|sum| all.add(sum));
        let source = |(source, sum): (&String, &Sum)| SourceStats {
            source: source.clone(),
            totals: sum.totals(names),
            models: sum.models(names),
        };
        let group = |(name, sum): (&String, &Sum)| {
            let totals = match (by, sum.totals(names)) {
                (Some(By::Model), all) => {
                    Totals { user_messages: None, tool_calls: None, lines_added: None, lines_removed: None, ..all }
                }
                (Some(By::Tool), all) => Totals { user_messages: None, tokens: None, cost_usd: None, ..all },
                (_, all) => all,
            };
            Group { name: name.clone(), totals }
        };
        let mut groups: Vec<_> = groups.iter().map(group).collect();
        if by != Some(By::Day) {
            groups.sort_by_key(|Group { totals, .. }| {
                std::cmp::Reverse((totals.tokens.map(Tokens::total), totals.tool_calls))
            });
        }
        Stats { totals: all.totals(names), sources: sources.iter().map(source).collect(), by, groups }
    }
}
