//! One line of a price list.

use serde::{Serialize, Serializer};
use toml_edit::Date;

/// In US dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Price {
    /// The first day on which it holds, in UTC. `None` for a model's first price.
    #[serde(serialize_with = "as_text")]
    pub since: Option<Date>,
    /// It holds for all tokens of a request whose prompt has more than this many.
    pub above: i64,
    pub input: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub cache_write_1h: f64,
    pub output: f64,
}

/// Where a vendor names no price for writing to its cache, those tokens are ordinary input.
pub(super) const fn usd(input: f64, cache_read: f64, output: f64) -> Price {
    Price { since: None, above: 0, input, cache_read, cache_write: input, cache_write_1h: input, output }
}

impl Price {
    pub(super) const fn writes(self, cache_write: f64, cache_write_1h: f64) -> Price {
        Price { cache_write, cache_write_1h, ..self }
    }

    pub(super) const fn since(self, year: u16, month: u8, day: u8) -> Price {
        Price { since: Some(Date { year, month, day }), ..self }
    }

    pub(super) const fn above(self, tokens: i64) -> Price {
        Price { above: tokens, ..self }
    }

    /// `day` counts from 1970.
    pub(super) fn has_begun(&self, day: i64) -> bool {
        self.since.is_none_or(|since| days_since_1970(since) <= day)
    }
}

fn days_since_1970(date: Date) -> i64 {
    // In years that start with March, the leap day comes last.
    let (year, month) = (i64::from(date.year) - i64::from(date.month < 3), (i64::from(date.month) + 9) % 12);
    365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + i64::from(date.day) - 719_469
}

fn as_text<S: Serializer>(date: &Option<Date>, out: S) -> Result<S::Ok, S::Error> {
    date.map(|date| date.to_string()).serialize(out)
}
