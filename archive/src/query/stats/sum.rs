//! Adds up figures, and keeps what is unknown apart from what is zero.

use std::collections::BTreeMap;

use foldhash::HashMap;
use hansard_config::prices::{ModelPrice, Prices, Spent};
use hansard_harnesses::{Figure, Tokens};
use rusqlite::Connection;

use super::{ModelTokens, Totals};
use crate::Result;
use crate::catalogue::Sql;
use crate::catalogue::periods::{Activity, Spending, UNTIMED};

/// The names of models and tools, and the models' prices.
pub struct Names<'a> {
    names: HashMap<i64, String>,
    prices: Option<&'a Prices>,
    found: HashMap<i64, Option<ModelPrice>>,
}

/// What a session or a source is able to tell.
#[derive(Clone, Copy, Default)]
pub struct Tells {
    pub tool_calls: bool,
    pub lines: bool,
    /// Whether the model has answered, so that having no tokens means that they are unknown.
    pub has_answers: bool,
}

#[derive(Clone, Default)]
pub struct Sum {
    pub sessions: u64,
    pub conversations: u64,
    pub activity: Activity,
    pub tells: Tells,
    /// With the cost in billionths of a dollar, so that sums are the same in any order.
    models: BTreeMap<i64, (Spending, Option<i64>)>,
}

impl<'a> Names<'a> {
    pub fn load(db: &Connection, prices: Option<&'a Prices>) -> Result<Names<'a>> {
        let names = db.all("SELECT id, name FROM names WHERE name != ''", [], |row| row.try_into())?;
        Ok(Names { names: names.into_iter().collect(), prices, found: HashMap::default() })
    }

    pub fn of(&self, id: i64) -> Option<&str> {
        self.names.get(&id).map(String::as_str)
    }

    /// What has no time is priced at the latest rates.
    pub fn cost(&mut self, day: i64, model: i64, size: u8, tokens: Tokens) -> Option<i64> {
        let price = self.found.entry(model).or_insert_with(|| self.prices?.of(self.names.get(&model)?)).as_ref()?;
        let Tokens { input, cache_read, cache_write, cache_write_1h, output } = tokens;
        let day = if day == UNTIMED { i64::from(i32::MAX) } else { day };
        Some((price.cost(&Spent { day, size, input, cache_read, cache_write, cache_write_1h, output }) * 1e9).round()
            as i64)
    }
}

impl Tells {
    pub fn of(unrecorded: u8, has_answers: bool) -> Tells {
        let tells = |figure: Figure| unrecorded & figure as u8 == 0;
        Tells { tool_calls: tells(Figure::ToolCalls), lines: tells(Figure::Lines), has_answers }
    }
}

impl Sum {
    pub fn add_tells(&mut self, tells: Tells) {
        self.tells.tool_calls |= tells.tool_calls;
        self.tells.lines |= tells.lines;
        self.tells.has_answers |= tells.has_answers;
    }

    pub fn add_spending(&mut self, model: i64, spending: Spending, cost: Option<i64>) {
        let (sum, sum_of_costs) = self.models.entry(model).or_default();
        *sum += spending;
        *sum_of_costs = cost.map(|cost| cost + sum_of_costs.unwrap_or(0));
    }

    /// For a sum over other sessions.
    pub fn add(&mut self, other: &Sum) {
        self.sessions += other.sessions;
        self.conversations += other.conversations;
        self.activity += other.activity;
        self.add_tells(other.tells);
        other.models.iter().for_each(|(model, (spending, cost))| self.add_spending(*model, *spending, *cost));
    }

    /// By name.
    pub fn models(&self, names: &Names) -> Vec<ModelTokens> {
        let used = self.models.iter().filter(|(_, (spending, _))| spending.requests > 0);
        let mut models: Vec<_> = used
            .map(|(model, (Spending { requests, tokens }, cost))| ModelTokens {
                model: names.of(*model).map(str::to_owned),
                requests: *requests as u64,
                tokens: *tokens,
                cost_usd: cost.map(dollars),
            })
            .collect();
        models.sort_by(|one, other| one.model.cmp(&other.model));
        models
    }

    pub fn totals(&self, names: &Names) -> Totals {
        let Activity { user_messages, tool_calls, added, removed, .. } = self.activity;
        let (models, is_empty) = (self.models(names), self.sessions == 0);
        let tells_lines = is_empty || self.tells.lines || added + removed > 0;
        let mut tokens = (!models.is_empty() || !self.tells.has_answers).then(Tokens::default);
        models.iter().for_each(|model| *tokens.get_or_insert_default() += model.tokens);
        let unpriced = models.iter().filter(|model| model.cost_usd.is_none() && model.tokens != Tokens::default());
        let unpriced: Vec<_> =
            unpriced.map(|model| model.model.clone().unwrap_or_else(|| super::UNKNOWN.to_owned())).collect();
        let cost: i64 = self.models.values().filter_map(|(_, cost)| *cost).sum();
        Totals {
            sessions: self.sessions,
            conversations: self.conversations,
            user_messages: Some(user_messages as u64),
            tool_calls: (is_empty || self.tells.tool_calls || tool_calls > 0).then_some(tool_calls as u64),
            lines_added: tells_lines.then_some(added as u64),
            lines_removed: tells_lines.then_some(removed as u64),
            cost_usd: (tokens.is_some() && (cost > 0 || unpriced.is_empty())).then(|| dollars(cost)),
            tokens,
            unpriced,
        }
    }
}

fn dollars(billionths: i64) -> f64 {
    (billionths as f64 / 1e3).round() / 1e6
}
