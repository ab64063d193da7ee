//! `hansard recall`

use std::io::Write;

use hansard_config::{Paths, Settings};
use hansard_harnesses::{Harness, named};
use hansard_scheduler::{homes_of, own_program};
use hansard_workers::recall::{Outcome, Report, Setup, State};
use serde::Serialize;

use crate::Partial;
use crate::mcp::host;
use crate::output::{note, print_json, stdout, table};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Add Hansard to the MCP servers of the agents that are installed
    Install(Change),
    /// Take Hansard out of the agents' MCP servers
    Uninstall(Change),
    /// Show which agents have Hansard among their MCP servers
    Status(Choice),
}

#[derive(clap::Args)]
struct Choice {
    /// Only these agents, such as claude or codex
    #[arg(value_name = "SOURCE", value_delimiter = ',')]
    sources: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
struct Change {
    #[command(flatten)]
    choice: Choice,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Status {
    agents: Vec<Report<State>>,
    host: host::Status,
}

#[derive(Serialize)]
struct Changes<'r> {
    dry_run: bool,
    agents: &'r [Report<Outcome>],
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let (Command::Install(Change { choice, .. }) | Command::Uninstall(Change { choice, .. }) | Command::Status(choice)) =
        &args.command;
    let agents = choice.agents()?;
    let homes = homes_of(&agents, &Settings::load(paths)?)?;
    let setup = Setup { paths, program: &own_program(), agents: &agents, homes: &homes };
    match &args.command {
        Command::Status(_) => show_status(&Status { agents: setup.status()?, host: host::status(paths) }, choice),
        Command::Uninstall(change) => {
            let reports = setup.uninstall(change.dry_run)?;
            show_changes(&reports, change, "not installed")?;
            conclude(&reports, |state| state == Outcome::Failed)
        }
        Command::Install(change) => {
            let reports = setup.install(change.dry_run)?;
            show_changes(&reports, change, "already installed")?;
            // An agent that was asked for by name is missed if it is not here.
            let is_named = !choice.sources.is_empty();
            conclude(&reports, |state| state == Outcome::Failed || (is_named && is_skipped(state)))
        }
    }
}

impl Choice {
    fn agents(&self) -> anyhow::Result<Vec<&'static dyn Harness>> {
        if self.sources.is_empty() {
            return Ok(hansard_harnesses::all().to_vec());
        }
        let chosen = self.sources.iter().map(|name| Ok(named(name)?.name())).collect::<anyhow::Result<Vec<_>>>()?;
        Ok(hansard_harnesses::every().filter(|harness| chosen.contains(&harness.name())).collect())
    }
}

const NO_MCP: &str = "takes no MCP servers";
const ABSENT: &str = "agent not found";

fn show_status(status: &Status, choice: &Choice) -> anyhow::Result<()> {
    if choice.json {
        return print_json(status);
    }
    show(status.agents.iter(), |state| match state {
        State::Installed => "installed",
        State::Missing => "missing",
        State::NotInstalled => "not installed",
        State::StalePath => "stale path",
        State::Disabled => "disabled by the user",
        State::NameTaken => "name taken by another program",
        State::Unreadable => "unreadable",
        State::NoMcp => NO_MCP,
        State::AgentAbsent => ABSENT,
    })?;
    let host = match status.host {
        host::Status { pid: Some(pid), .. } => format!("running, as process {pid}"),
        host::Status { shared: true, .. } => "ready; it starts with the next call".to_owned(),
        _ => "none, so each session answers alone. The watcher runs it".to_owned(),
    };
    Ok(writeln!(stdout(), "\nShared host: {host}.")?)
}

fn is_skipped(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::NoMcp | Outcome::AgentAbsent)
}

fn show_changes(reports: &[Report<Outcome>], change: &Change, unchanged: &'static str) -> anyhow::Result<()> {
    let Change { dry_run, ref choice } = *change;
    if choice.json {
        return print_json(&Changes { dry_run, agents: reports });
    }
    let mut shown = reports.iter().filter(|report| !choice.sources.is_empty() || !is_skipped(report.state)).peekable();
    if shown.peek().is_none() {
        return Ok(writeln!(
            stdout(),
            "No agent that takes MCP servers was found. An agent is found once it has run."
        )?);
    }
    let tense = |done, planned| if dry_run { planned } else { done };
    show(shown, |outcome| match outcome {
        Outcome::Added => tense("added", "would be added"),
        Outcome::Updated => tense("updated", "would be updated"),
        Outcome::Removed => tense("removed", "would be removed"),
        Outcome::Unchanged => unchanged,
        Outcome::Failed => "left alone",
        Outcome::NoMcp => NO_MCP,
        Outcome::AgentAbsent => ABSENT,
    })?;
    if !dry_run && reports.iter().any(|report| report.state == Outcome::Added) {
        writeln!(stdout(), "\nAgents have recall from their next session on.")?;
    }
    Ok(())
}

fn show<'r, T: Copy + 'r>(
    reports: impl Iterator<Item = &'r Report<T>>,
    words: impl Fn(T) -> &'static str,
) -> anyhow::Result<()> {
    let (mut rows, mut problems) = (Vec::new(), Vec::new());
    for report in reports {
        let file = report.file.as_ref().map(|file| file.display().to_string()).unwrap_or_default();
        problems.extend(report.problem.as_ref().map(|problem| format!("{file} {problem}")));
        rows.push(vec![report.source.to_owned(), words(report.state).to_owned(), file]);
    }
    table(&["SOURCE", "RECALL", "FILE"], rows)?;
    problems.iter().for_each(|problem| note(problem));
    Ok(())
}

fn conclude(reports: &[Report<Outcome>], is_missed: impl Fn(Outcome) -> bool) -> anyhow::Result<()> {
    let missed: Vec<_> = reports.iter().filter(|report| is_missed(report.state)).map(|report| report.source).collect();
    let message = format!("could not be done for {}", missed.join(", "));
    match missed.len() {
        0 => Ok(()),
        count if count == reports.len() => anyhow::bail!(message),
        _ => Err(Partial(message).into()),
    }
}
