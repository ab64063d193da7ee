//! The `hansard` command.

mod chart;
mod commands;
mod logging;
mod mcp;
mod options;
mod output;
mod unseen;
mod upkeep;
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

fn parse() -> commands::Command {
    Cli::try_parse()
        .or_else(commands::with_dashed_words)
        .unwrap_or_else(|error| error.exit())
        .command
        .unwrap_or_default()
}

fn run() -> anyhow::Result<()> {
    let (command, paths) = (parse(), Paths::from_env()?);
    if upkeep::is_barred(&command, &paths) {
        return Err(hansard_archive::runs::Refusal::OnlyTheUser.into());
    }
    upkeep::keep_watcher_alive(&command, &paths);
    upkeep::with_repairs(&paths, command.run(&paths), || parse().run(&paths))
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let _ = writeln!(io::stderr(), "hansard: {}", output::plain_lines(&format!("{error:#}")));
    ExitCode::from(if error.is::<Partial>() { 3 } else { 1 })
}
