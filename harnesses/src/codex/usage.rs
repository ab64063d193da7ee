//! Counts each model request of a rollout once.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::records::{Counts, Payload};
use crate::{Key, Tokens, Usage};

#[derive(Default, Serialize, Deserialize)]
pub struct Meter {
    model: String,
    /// The running total at the last `token_count`. These events repeat, and only a new total means a new request.
    total: Option<Key>,
    /// Whether a usage record has already counted the request that the next new total stands for.
    recorded: bool,
}

impl Meter {
    pub fn set_model(&mut self, model: &str) {
        if !model.is_empty() {
            model.clone_into(&mut self.model);
        }
    }

    /// For a file that continues another: its first running total can be the other file's last.
    pub fn skip_next_total(&mut self) {
        self.recorded = true;
    }

    pub fn usage_record<'a>(&mut self, payload: Payload<'a>, raw: &str) -> Option<Usage<'a>> {
        let tokens = tokens(&payload.usage.object()?);
        self.recorded = true;
        Some(Usage {
            key: Key::of(payload.response_id.text().as_deref().unwrap_or(raw.trim())),
            model: payload.model.text().unwrap_or_else(|| Cow::Owned(self.model.clone())),
            tokens,
        })
    }

    pub fn token_count<'a>(&mut self, payload: Payload<'a>, turn: Key) -> Option<Usage<'a>> {
        let info = payload.info.object()?;
        let total = tokens(&info.total_token_usage.object()?);
        let figures = [total.input, total.cache_read, total.cache_write, total.output];
        let total = figures.into_iter().fold(Key::of("total"), |key, figure| key.nth(figure as u64));
        if self.total.replace(total) == Some(total) || std::mem::take(&mut self.recorded) {
            return None;
        }
        let tokens = tokens(&info.last_token_usage.object()?);
        Some(Usage { key: turn.nth(total.0 as u64), model: Cow::Owned(self.model.clone()), tokens })
    }
}

/// Codex's input includes both cache figures, and its output already includes reasoning.
fn tokens(counts: &Counts) -> Tokens {
    let (cache_read, cache_write) = (counts.cached_input_tokens.count(), counts.cache_write_input_tokens.count());
    Tokens::of_whole_prompt(counts.input_tokens.count(), cache_read, cache_write, counts.output_tokens.count())
}
