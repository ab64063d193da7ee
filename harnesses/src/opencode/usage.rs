//! Counts each model request once.

use serde::{Deserialize, Serialize};

use super::records::{Counts, Data};
use crate::json::{Field, Object};
use crate::{Key, Tokens, Usage};

/// Releases before this one count reasoning within `output` as well as beside it.
const REASONING_APART_SINCE: [u32; 3] = [1, 3, 16];

#[derive(Default, Serialize, Deserialize)]
pub struct Meter {
    model: String,
    session_is_old: bool,
    request_is_old: bool,
}

impl Meter {
    /// `version` is that of the release that began the session.
    pub fn begin_session(&mut self, version: &str) {
        // Preview builds are all numbered 0.0.0 and have a suffix, which tells nothing of their age.
        let numbers: Result<Vec<u32>, _> = version.split('.').map(str::parse).collect();
        self.session_is_old = numbers.is_ok_and(|numbers| numbers[..] < REASONING_APART_SINCE[..]);
    }

    pub fn begin_request(&mut self, message: &Data) {
        let models = [message.model_id.str(), message.model.str("id")];
        if let Some(model) = models.into_iter().find(|model| !model.is_empty()) {
            model.clone_into(&mut self.model);
        }
        let is_from_2x = matches!(&message.time, Field::Object(times) if times.streamed.is_present());
        self.request_is_old = self.session_is_old && !is_from_2x;
    }

    /// For a reply or one of its steps. Early releases put many steps in one reply, whose own figures repeat those of
    /// the last. So the figures are part of the key.
    pub fn step(&self, message: Key, counts: Object<Counts>) -> Option<Usage<'static>> {
        let counts = counts.object()?;
        let output = counts.output.count();
        let tokens = tokens(counts, self.request_is_old);
        let figures = [tokens.input, tokens.cache_read, tokens.cache_write, output];
        self.usage(figures.into_iter().fold(message, |key, figure| key.nth(figure as u64)), tokens)
    }

    /// For a compaction in 2.x, whose figures grow with each attempt.
    pub fn running_total(&self, message: Key, counts: Object<Counts>) -> Option<Usage<'static>> {
        self.usage(message, tokens(counts.object()?, false))
    }

    fn usage(&self, key: Key, tokens: Tokens) -> Option<Usage<'static>> {
        Usage::counted(key, self.model.clone(), tokens)
    }
}

fn tokens(counts: Counts, is_old: bool) -> Tokens {
    let cache = counts.cache.object().unwrap_or_default();
    let [input, cache_read, cache_write, output, reasoning, total] =
        [counts.input, cache.read, cache.write, counts.output, counts.reasoning, counts.total].map(|n| n.count());
    let includes_reasoning = match total {
        0 => is_old && output >= reasoning,
        _ => total == input + cache_read + cache_write + output,
    };
    let output = if includes_reasoning { output } else { output + reasoning };
    Tokens { input, cache_read, cache_write, cache_write_1h: 0, output }
}
