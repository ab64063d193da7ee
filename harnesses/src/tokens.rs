//! Puts the agents' token counts in our terms.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{Key, Tokens, Usage};

/// Tokens in a parser's state. That has no field names, so it cannot leave one out as the output of commands does.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct SavedTokens(#[serde(with = "EveryField")] pub Tokens);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Tokens")]
struct EveryField {
    input: i64,
    cache_read: i64,
    cache_write: i64,
    cache_write_1h: i64,
    output: i64,
}

impl Tokens {
    /// For an agent whose count of the prompt includes both cache figures.
    pub(crate) fn of_whole_prompt(prompt: i64, cache_read: i64, cache_write: i64, output: i64) -> Tokens {
        Tokens { input: (prompt - cache_read - cache_write).max(0), cache_read, cache_write, cache_write_1h: 0, output }
    }

    /// How far a running total has grown.
    pub(crate) fn since(self, earlier: Tokens) -> Tokens {
        let grown = |count: fn(Tokens) -> i64| (count(self) - count(earlier)).max(0);
        Tokens {
            input: grown(|it| it.input),
            cache_read: grown(|it| it.cache_read),
            cache_write: grown(|it| it.cache_write),
            cache_write_1h: grown(|it| it.cache_write_1h),
            output: grown(|it| it.output),
        }
    }
}

impl<'a> Usage<'a> {
    /// `None` for zeros, which stand for a request that is running, failed, or whose provider gives no counts.
    pub(crate) fn counted(key: Key, model: impl Into<Cow<'a, str>>, tokens: Tokens) -> Option<Usage<'a>> {
        (tokens != Tokens::default()).then(|| Usage { key, model: model.into(), tokens })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saved_tokens_come_back_whole() {
        let tokens = Tokens { input: 1, cache_read: 2, cache_write: 4, cache_write_1h: 3, output: 5 };
        let state = crate::save_state(&SavedTokens(tokens));
        assert_eq!(crate::load_state::<SavedTokens>(Some(&state)).unwrap().0, tokens);
    }
}
