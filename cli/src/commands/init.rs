//! `hansard init`

use std::io::{IsTerminal, Write, stdin, stdout};

use hansard_config::{Access, Paths, Settings};
use hansard_scheduler::{Login, Service, followed_homes, obstacle};

use super::{config, import, watcher};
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
    for home in followed_homes(&settings)? {
        let is_there = obstacle(&home, &Access::new(&settings)).is_some() || home.dir.is_dir();
        let state = if is_there { "found in" } else { "not there yet; will be followed in" };
        writeln!(stdout(), "{}: {state} {}", home.harness.label(), plain(&home.dir.to_string_lossy()))?;
    }
    let asks = !(args.yes || args.no_login || args.no_watcher) && stdin().is_terminal();
    let at_login = match asks && Service::new(paths).login()?.state != Login::Unavailable {
        true => config::ask_yes_or_no("Start the watcher when you log in?", true)?,
        false => !args.no_login,
    };
    paths.create()?;
    // One file that cannot be read is no reason to leave the rest unwatched.
    let imported = import::run(import::Args::default(), paths);
    if !args.no_watcher {
        let login = watcher::set_login(paths, at_login, false);
        watcher::start(paths)?;
        login?;
    }
    imported?;
    Ok(writeln!(stdout(), "Try `hansard search WORDS` or `hansard sessions list`.")?)
}
