//! `hansard prices`

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::Context;
use hansard_config::Paths;
use hansard_config::prices::{ModelPrice, Price, Prices};
use indicatif::HumanCount;
use serde::Serialize;

use crate::output::{plain, print_json, table};

#[derive(clap::Args)]
pub struct Args {
    /// Only this model, spelt as any agent does
    model: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listing {
    date: &'static str,
    file: PathBuf,
    models: Vec<ModelPrice>,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let (prices, file) = (Prices::load(paths)?, paths.prices_file());
    let unpriced = |model| format!("{model:?} has no price; you can give it one in {}", file.display());
    let models = match &args.model {
        Some(model) => vec![prices.of(model).with_context(|| unpriced(model))?],
        None => prices.all(),
    };
    if args.json {
        return print_json(&Listing { date: Prices::DATE, file, models });
    }

    let header = ["MODEL", "INPUT", "CACHE READ", "CACHE WRITE", "FOR 1 HOUR", "OUTPUT", "SOURCE", "WHEN"];
    table(&header, models.iter().flat_map(|model| model.prices.iter().map(|price| row(model, price))).collect())?;
    writeln!(stdout(), "\nUS dollars per million tokens. The built-in prices are of {}.", Prices::DATE)?;
    Ok(writeln!(stdout(), "Your own go in {}", plain(&file.to_string_lossy()))?)
}

fn row(model: &ModelPrice, price: &Price) -> Vec<String> {
    let rates = [price.input, price.cache_read, price.cache_write, price.cache_write_1h, price.output];
    let since = price.since.map(|day| format!("since {day}"));
    let above = (price.above > 0).then(|| format!("prompts above {}", HumanCount(price.above.unsigned_abs())));
    let mut row = vec![model.model.clone()];
    row.extend(rates.map(|rate| rate.to_string()));
    row.push(if model.is_own { "yours" } else { "built in" }.into());
    row.push(since.into_iter().chain(above).collect::<Vec<_>>().join(", "));
    row
}
