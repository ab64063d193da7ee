//! `hansard cloud`

mod enable;
mod list;
mod refresh;

use std::io::{Write, stdout};

use hansard_config::{Account, Paths};
use hansard_harnesses::cloud::{SERVICES, Service};
use hansard_queue::Queue;

pub use list::failure;
pub use refresh::{enabled, queue_refresh, refresh, require_enabled};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    list: list::Args,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the services, with whether each is on and how its last refresh went
    List(list::Args),
    /// Turn a service on or give it a new key, which is read from standard input
    Enable(enable::Args),
    /// Turn a service off and delete its key; what is archived stays
    Disable {
        /// cursor, devin, jules, copilot or codex
        #[arg(value_parser = service)]
        service: &'static Service,
    },
    /// Fetch and archive what has changed now
    Refresh {
        /// cursor, devin, jules, copilot or codex [default: all that are on]
        #[arg(value_parser = service)]
        service: Option<&'static Service>,
    },
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    match args.command.unwrap_or(Command::List(args.list)) {
        Command::List(args) => list::run(&args, paths),
        Command::Enable(args) => enable::run(args, paths),
        Command::Disable { service } => disable(service, paths),
        Command::Refresh { service: Some(service) } => refresh(&[service], paths),
        Command::Refresh { service: None } => refresh(&enabled(paths)?, paths),
    }
}

fn service(name: &str) -> Result<&'static Service, String> {
    let is_wanted = |known: &str| known.eq_ignore_ascii_case(name.trim());
    let found = SERVICES.into_iter().find(|service| is_wanted(service.short_name) || is_wanted(service.source));
    found.ok_or_else(|| format!("the services are {}", SERVICES.map(|service| service.short_name).join(", ")))
}

fn disable(service: &Service, paths: &Paths) -> anyhow::Result<()> {
    if !Account::remove(paths, service.source)? {
        return Ok(writeln!(stdout(), "{} is already off.", service.source)?);
    }
    refresh::cancel(service, &Queue::open(&paths.queue_dir())?, |_| true)?;
    Ok(writeln!(stdout(), "{} is off, and its key is deleted. What is archived stays.", service.source)?)
}
