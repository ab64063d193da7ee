//! Reads the file beside a transcript, which has the only record of tokens: one sum, and the model used last.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::json::{Field, Object};
use crate::{Key, Parser, Record, Tokens, Usage};

/// Holds the key of the sum, under which each greater one replaces the last.
pub struct Totals(pub Key);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Summary<'a> {
    model: Field<'a>,
    /// When the session was tied to a provider, which is the only time in the file.
    provider_lock_timestamp: Field<'a>,
    /// Without subagents, unlike `inclusiveTokenUsage`.
    token_usage: Object<'a, Counts<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Counts<'a> {
    input_tokens: Field<'a>,
    /// With `thinkingTokens`.
    output_tokens: Field<'a>,
    cache_read_tokens: Field<'a>,
    cache_creation_tokens: Field<'a>,
}

impl Parser for Totals {
    fn split<'a>(&mut self, file: &'a str) -> Result<Vec<&'a str>, serde_json::Error> {
        serde_json::from_str::<&RawValue>(file).map(|whole| vec![whole.get()])
    }

    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let summary: Summary = serde_json::from_str(raw)?;
        let counts = summary.token_usage.object().unwrap_or_default();
        let tokens = Tokens {
            input: counts.input_tokens.count(),
            cache_read: counts.cache_read_tokens.count(),
            cache_write: counts.cache_creation_tokens.count(),
            cache_write_1h: 0,
            output: counts.output_tokens.count(),
        };
        let usage = Vec::from_iter(Usage::counted(self.0, summary.model.text().unwrap_or_default(), tokens));
        Ok(Record { time: summary.provider_lock_timestamp.time(), usage, ..Record::default() })
    }
}
