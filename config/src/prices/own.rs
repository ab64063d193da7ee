//! The user's own prices.

use std::path::Path;

use toml_edit::{Item, TableLike};

use super::names::is_same;
use super::{LONG_PROMPTS, ModelPrice, Price};
use crate::{Error, file};

const FIELDS: [&str; 7] = ["input", "output", "cacheRead", "cacheWrite", "cacheWrite1h", "since", "above"];

#[derive(Debug, thiserror::Error)]
pub enum Mistake {
    #[error("it must be a section with input and output in it")]
    NoSection,
    #[error("a name with a dot needs quotes, as in [\"gpt-5.5\"]")]
    Unquoted,
    #[error("{0} is not a field; the fields are {fields}", fields = FIELDS.join(", "))]
    UnknownField(String),
    #[error("{0} is missing; write {0} = 0 if those tokens are free")]
    Missing(&'static str),
    #[error("{0} cannot be {1}; it takes a number of dollars per million tokens, from 0 up")]
    BadRate(&'static str, String),
    #[error("since cannot be {0}; it takes a date without quotes, such as 2027-01-31")]
    BadDate(String),
    #[error("above cannot be {0}; it takes one of {LONG_PROMPTS:?}")]
    BadSize(String),
    #[error("two of its prices have the same since and above")]
    SamePrice,
    #[error("it needs a price with no since and no above, and one with no above for each since")]
    Gap,
    #[error("it is another spelling of {0}, which is also in the file")]
    SameModel(String),
}

pub(super) fn read(file: &Path) -> Result<Vec<ModelPrice>, Error> {
    let mut models: Vec<ModelPrice> = Vec::new();
    for (name, item) in file::read(file)?.iter() {
        let prices = match models.iter().find(|earlier| is_same(&earlier.model, name.trim())) {
            Some(earlier) => Err(Mistake::SameModel(earlier.model.clone())),
            None => prices(item),
        };
        let prices = prices.map_err(|mistake| Error::Price { file: file.into(), model: name.into(), mistake })?;
        models.push(ModelPrice { model: name.trim().into(), is_own: true, prices });
    }
    Ok(models)
}

fn prices(item: &Item) -> Result<Vec<Price>, Mistake> {
    let mut prices = match item.as_array_of_tables() {
        Some(sections) => sections.iter().map(|section| price(section)).collect::<Result<_, _>>()?,
        None => vec![price(item.as_table_like().ok_or(Mistake::NoSection)?)?],
    };
    prices.sort_by_key(|price| (price.since, price.above));
    check(&prices).map(|()| prices)
}

/// Makes sure that, of prices in order, exactly one is the best fit for any request.
pub(super) fn check(prices: &[Price]) -> Result<(), Mistake> {
    if !prices.is_sorted_by(|a, b| (a.since, a.above) < (b.since, b.above)) {
        return Err(Mistake::SamePrice);
    }
    let mut periods = prices.chunk_by(|a, b| a.since == b.since);
    let starts_open = prices.first().is_some_and(|first| first.since.is_none());
    if starts_open && periods.all(|period| period[0].above == 0) { Ok(()) } else { Err(Mistake::Gap) }
}

fn price(section: &dyn TableLike) -> Result<Price, Mistake> {
    if let Some((name, item)) = section.iter().find(|(name, _)| !FIELDS.contains(name)) {
        return Err(if item.is_value() { Mistake::UnknownField(name.into()) } else { Mistake::Unquoted });
    }
    let rate = |name: &'static str, otherwise: Option<f64>| {
        let Some(item) = section.get(name) else { return otherwise.ok_or(Mistake::Missing(name)) };
        let number = item.as_float().or(item.as_integer().map(|whole| whole as f64));
        number.filter(|rate| rate.is_finite() && *rate >= 0.0).ok_or_else(|| Mistake::BadRate(name, shown(item)))
    };
    let since = section.get("since").map(|item| {
        let day = item.as_datetime().filter(|moment| moment.time.is_none()).and_then(|moment| moment.date);
        day.ok_or_else(|| Mistake::BadDate(shown(item)))
    });
    let above = section.get("above").map(|item| {
        item.as_integer().filter(|size| LONG_PROMPTS.contains(size)).ok_or_else(|| Mistake::BadSize(shown(item)))
    });
    let input = rate("input", None)?;
    let cache_write = rate("cacheWrite", Some(input))?;
    Ok(Price {
        since: since.transpose()?,
        above: above.transpose()?.unwrap_or(0),
        input,
        cache_read: rate("cacheRead", Some(input))?,
        cache_write,
        cache_write_1h: rate("cacheWrite1h", Some(cache_write))?,
        output: rate("output", None)?,
    })
}

fn shown(item: &Item) -> String {
    item.as_value().map_or("a table".into(), |value| value.clone().decorated("", "").to_string())
}
