//! The `hansard` command.

mod commands;
mod logging;
mod options;
mod output;
mod waiting;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use hansard_config::Paths;

/// Archives the conversations of coding agents as they are written, and makes them searchable
#[derive(Parser)]
#[command(name = "hansard", version)]
struct Cli {
    #[command(subcommand)]
    command: Option<commands::Command>,
}

/// Some of the work was done, and the rest has been reported.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Partial(String);

fn main() -> ExitCode {
    let cli = Cli::try_parse().or_else(commands::with_dashed_words).unwrap_or_else(|error| error.exit());
    let command = cli.command.unwrap_or_default();
    let Err(error) = Paths::from_env().map_err(anyhow::Error::from).and_then(|paths| command.run(&paths)) else {
        return ExitCode::SUCCESS;
    };
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let _ = writeln!(io::stderr(), "hansard: {}", output::plain_lines(&format!("{error:#}")));
    ExitCode::from(if error.is::<Partial>() { 3 } else { 1 })
}
