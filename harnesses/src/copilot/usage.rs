//! Counts tokens from each request's record, or in releases that write none, from the totals at each shutdown.

use serde::{Deserialize, Serialize};

use super::records::{Counts, Data};
use crate::json::Object;
use crate::tokens::SavedTokens;
use crate::{Fact, Figure, Key, Record, Usage};

#[derive(Default, Serialize, Deserialize)]
pub struct Meter {
    has_records: bool,
    /// By model, as of the last shutdown.
    totals: Vec<(Key, SavedTokens)>,
    /// What the replies since then say that they cost.
    output_since: i64,
}

pub fn of_request<'a>(key: Key, counts: Object<'a, Counts<'a>>) -> Option<Usage<'a>> {
    let counts = counts.object()?;
    let tokens = counts.tokens();
    Usage::counted(key, counts.model.text().unwrap_or_default(), tokens)
}

impl Meter {
    pub fn record<'a>(&mut self, key: Key, data: Data<'a>) -> Option<Usage<'a>> {
        self.has_records = true;
        of_request(key, data.usage)
    }

    pub fn note_reply(&mut self, output: i64) {
        self.output_since = self.output_since.saturating_add(output);
    }

    /// What was used since the last shutdown.
    pub fn shutdown<'a>(&mut self, key: Key, data: Data<'a>, record: &mut Record<'a>) {
        let metrics = data.model_metrics.object().filter(|_| !self.has_records).map_or(Vec::new(), |all| all.0);
        let counted = metrics
            .into_iter()
            .filter_map(|(model, metrics)| Some((model.text()?, metrics.object()?.usage.object()?.tokens())));
        let now: Vec<_> = counted.collect();
        if now.is_empty() {
            return;
        }
        let totals = now.iter().map(|(model, counts)| (Key::of(model), SavedTokens(*counts))).collect();
        let mut before = std::mem::replace(&mut self.totals, totals);
        // Totals that are too small to cover both the earlier ones and the replies since began again on resuming.
        let output = |totals: &[(Key, SavedTokens)]| totals.iter().map(|(_, saved)| saved.0.output).sum::<i64>();
        let replied = std::mem::take(&mut self.output_since);
        if output(&self.totals) - output(&before) < replied {
            before.clear();
        }
        // If they do not even cover the replies, a run ended without a shutdown and took its totals with it.
        record.facts.extend((output(&self.totals) < replied).then_some(Fact::Unrecorded(Figure::Tokens)));
        let used = now.into_iter().filter_map(|(model, counts)| {
            let earlier = before.iter().find(|(known, _)| *known == Key::of(&model)).map(|(_, then)| then.0);
            Usage::counted(key.with(&model), model, counts.since(earlier.unwrap_or_default()))
        });
        record.usage.extend(used);
    }
}
