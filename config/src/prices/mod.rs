//! What models cost.

mod names;
mod own;
mod price;
mod table;
#[cfg(test)]
mod tests;

use serde::Serialize;

use crate::{Error, Paths};
use names::{is_same, spellings};
pub use own::Mistake;
pub use price::Price;
use table::TABLE;

/// The sizes of a prompt, in tokens and cached ones included, above which some models charge more.
/// The catalogue sums requests by these, so a change needs a new version of the derived data.
pub const LONG_PROMPTS: [i64; 7] = [32_000, 100_000, 128_000, 200_000, 256_000, 272_000, 512_000];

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
pub struct Prices {
    own: Vec<ModelPrice>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ModelPrice {
    /// As the table or the user's file spells it.
    pub model: String,
    /// Whether it comes from the user's file.
    #[serde(rename = "own")]
    pub is_own: bool,
    /// By first day, then by size of prompt. The first has neither.
    pub prices: Vec<Price>,
}

impl Prices {
    /// The day on which the built-in table was compiled.
    pub const DATE: &str = "2027-01-02";

    /// The built-in table, overlaid with the user's file if there is one.
    pub fn load(paths: &Paths) -> Result<Prices, Error> {
        Ok(Prices { own: own::read(&paths.prices_file())? })
    }

    /// `None` for a model that has no price. `model` is spelt as an agent recorded it.
    pub fn of(&self, model: &str) -> Option<ModelPrice> {
        let spellings = spellings(model);
        self.own_of(&spellings).cloned().or_else(|| {
            spellings.iter().find_map(|name| built_in().find(|(known, _)| is_same(known, name))).map(ModelPrice::listed)
        })
    }

    /// The user's models, then the built-in ones that those do not replace.
    pub fn all(&self) -> Vec<ModelPrice> {
        let in_force = built_in().filter(|(name, _)| self.own_of(&spellings(name)).is_none());
        self.own.iter().cloned().chain(in_force.map(ModelPrice::listed)).collect()
    }

    fn own_of(&self, spellings: &[String]) -> Option<&ModelPrice> {
        spellings.iter().find_map(|name| self.own.iter().find(|own| is_same(&own.model, name)))
    }
}

fn built_in() -> impl Iterator<Item = (&'static str, &'static [Price])> {
    TABLE.iter().flat_map(|&(names, prices)| names.split(' ').map(move |name| (name, prices)))
}

impl ModelPrice {
    fn listed((model, prices): (&str, &[Price])) -> ModelPrice {
        ModelPrice { model: model.into(), is_own: false, prices: prices.into() }
    }

    /// In US dollars.
    pub fn cost(&self, spent: &Spent) -> f64 {
        let known_above = LONG_PROMPTS.into_iter().take(spent.size.into()).max().unwrap_or(0);
        let holds = |price: &&Price| price.has_begun(spent.day) && price.above <= known_above;
        let price = self.prices.iter().rfind(holds).expect("the first price holds for any request");
        let for_an_hour = spent.cache_write_1h.min(spent.cache_write);
        let parts = [
            (spent.input, price.input),
            (spent.cache_read, price.cache_read),
            (spent.cache_write - for_an_hour, price.cache_write),
            (for_an_hour, price.cache_write_1h),
            (spent.output, price.output),
        ];
        parts.into_iter().map(|(tokens, rate)| tokens as f64 * rate).sum::<f64>() / 1e6
    }
}
