//! `hansard init`

use std::io::{Write, stdout};

use hansard_config::{Paths, Settings};
use hansard_scheduler::followed_homes;

use super::{import, watcher};
use crate::output::plain;

#[derive(clap::Args)]
pub struct Args {
    /// Import once, and leave the watcher off
    #[arg(long)]
    no_watcher: bool,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    for home in followed_homes(&Settings::load(paths)?)? {
        let state = if home.dir.is_dir() { "found in" } else { "not there yet; will be followed in" };
        writeln!(stdout(), "{}: {state} {}", home.harness.label(), plain(&home.dir.to_string_lossy()))?;
    }
    paths.create()?;
    // One file that cannot be read is no reason to leave the rest unwatched.
    let imported = import::run(import::Args::default(), paths);
    if !args.no_watcher {
        watcher::start(paths)?;
    }
    imported?;
    Ok(writeln!(stdout(), "Try `hansard search WORDS` or `hansard sessions list`.")?)
}
