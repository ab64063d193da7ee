//! `hansard init`

use std::io::{IsTerminal, Write, stdin, stdout};

use hansard_config::{Access, Paths, Settings};
use hansard_scheduler::{Login, Service, followed_homes, obstacle};

use super::{config, import, memory, watcher};
use crate::output::plain;

#[derive(clap::Args)]
pub struct Args {
    /// Ask nothing, and take the defaults
    #[arg(long, short)]
    yes: bool,
    /// Do not start the watcher at login
    #[arg(long)]
    no_login: bool,
    /// Import once, and leave the watcher off
    #[arg(long)]
    no_watcher: bool,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let settings = Settings::load(paths)?;
    let (mut homes, access) = (followed_homes(&settings)?, Access::new(&settings));
    homes.retain(|home| obstacle(home, &access).is_some() || home.is_in_use());
    for home in &homes {
        writeln!(stdout(), "{}: found in {}", home.harness.label(), plain(&home.dir.to_string_lossy()))?;
    }
    let others = if homes.is_empty() { "No agent is here yet. Each is" } else { "Any other agent is" };
    writeln!(stdout(), "{others} followed from its first session; `hansard sources --all` lists them.")?;
    let asks = !(args.yes || args.no_login || args.no_watcher) && stdin().is_terminal();
    let at_login = match asks && Service::new(paths).login()?.state != Login::Unavailable {
        true => config::ask_yes_or_no("Start the watcher when you log in?", true)?,
        false => !args.no_login,
    };
    paths.create()?;
    // One file that cannot be read is no reason to leave the rest unwatched.
    let imported = import::run(import::Args::default(), paths);
    let backed_up = memory::back_up(paths);
    if !args.no_watcher {
        let login = watcher::set_login(paths, at_login, false);
        watcher::start(paths)?;
        login?;
    }
    imported.and(backed_up)?;
    Ok(writeln!(stdout(), "Try `hansard search WORDS`, or let your agents search too: `hansard recall install`.")?)
}
