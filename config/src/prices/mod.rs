//! What models cost.

use crate::{Error, Paths};

/// The sizes of a prompt, in tokens and cached ones included, above which some models charge more.
pub const LONG_PROMPTS: [i64; 2] = [200_000, 272_000];

/// Requests to one model that have the same price.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spent {
    /// Days since 1970, in UTC.
    pub day: i64,
    /// How many of [`LONG_PROMPTS`] each prompt was above.
    pub size: u8,
    pub input: i64,
    pub cache_read: i64,
    pub cache_write: i64,
    /// The part of `cache_write` that is kept for an hour.
    pub cache_write_1h: i64,
    pub output: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Prices {}

#[derive(Clone, Debug)]
pub struct ModelPrice {}

impl Prices {
    /// The day on which the built-in table was compiled.
    pub const DATE: &str = "2027-01-02";

    /// The built-in table, overlaid with the user's file if there is one.
    pub fn load(_paths: &Paths) -> Result<Prices, Error> {
        Ok(Prices::default())
    }

    /// `None` for a model that has no price. `model` is spelt as an agent recorded it.
    pub fn of(&self, _model: &str) -> Option<ModelPrice> {
        None
    }
}

impl ModelPrice {
    /// In US dollars.
    pub fn cost(&self, _spent: &Spent) -> f64 {
        0.0
    }
}
