//! `hansard stats`

use std::io::{Write, stdout};

use hansard_archive::Archive;
use hansard_config::Paths;
use indicatif::HumanCount;

use crate::options::{self, Source, source_names};
use crate::output::{self, print_json, table};

#[derive(clap::Args)]
pub struct Args {
    /// Only these sources
    #[arg(long = "source", value_name = "SOURCE", value_parser = options::source, value_delimiter = ',')]
    sources: Vec<Source>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let stats = Archive::open(&paths.archive_dir())?.stats(&source_names(&args.sources))?;
    if args.json {
        return print_json(&stats);
    }
    let totals = &stats.totals;
    writeln!(stdout(), "Sessions       {}", HumanCount(totals.sessions))?;
    writeln!(stdout(), "User messages  {}", HumanCount(totals.user_messages))?;
    writeln!(
        stdout(),
        "Tool calls     {}",
        totals.tool_calls.map_or(output::UNKNOWN.to_owned(), |calls| HumanCount(calls).to_string())
    )?;
    writeln!(stdout(), "Lines          {}", output::lines(totals.lines_added, totals.lines_removed))?;
    writeln!(stdout(), "Tokens         {}", output::tokens(totals.tokens))?;
    let mut rows = Vec::new();
    for source in &stats.sources {
        for used in &source.models {
            let counts = [
                used.requests as i64,
                used.tokens.input,
                used.tokens.cache_read,
                used.tokens.cache_write,
                used.tokens.output,
            ];
            let names = [source.source.clone(), used.model.clone().unwrap_or("unknown".to_owned())];
            rows.push(names.into_iter().chain(counts.map(|count| HumanCount(count as u64).to_string())).collect());
        }
    }
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(stdout())?;
    table(&["SOURCE", "MODEL", "REQUESTS", "INPUT", "CACHE READ", "CACHE WRITE", "OUTPUT"], rows)
}
