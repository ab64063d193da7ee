//! The choices of a first setup: which sources to follow, and whether to track usage.

use std::io::{Write, stderr};

use hansard_archive::usage::Usage;
use hansard_config::{Change, Key, Paths, Settings};
use hansard_harnesses::Home;

use super::questions::{ask, ask_yes_or_no, require_terminal};
use super::{change, save, shown};
use crate::output::note;

const SOURCES: &str = "imports.sources";
const TRACK_USAGE: &str = "usage.track";
const ABOUT_USAGE: &str = "Hansard can read your plans' limits every 15 minutes, through the agents' own logins. \
                           It sends no prompt and stores no token.";

#[derive(clap::Args)]
pub struct Args {
    /// Sources to follow, such as codex-cli,claude; or automatic, or none
    #[arg(long, value_name = "SOURCES")]
    watch_sources: Option<String>,
    /// Agree to sampling of plan usage
    #[arg(long, conflicts_with = "no_track_usage")]
    track_usage: bool,
    /// Refuse sampling of plan usage
    #[arg(long)]
    no_track_usage: bool,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let (mut changes, mut consents) = (Vec::new(), args.track_usage);
    if let Some(sources) = &args.watch_sources {
        changes.push(change(SOURCES, sources)?);
    }
    if args.track_usage || args.no_track_usage {
        changes.push(change(TRACK_USAGE, &args.track_usage.to_string())?);
    }
    if changes.is_empty() {
        require_terminal("hansard config setup --watch-sources automatic --no-track-usage")?;
        let settings = Settings::load(paths)?;
        changes.push(ask_sources(&settings)?);
        writeln!(stderr(), "{ABOUT_USAGE}")?;
        consents = ask_yes_or_no("Allow sampling of plan usage?", settings.track_usage == Some(true))?;
        changes.push(change(TRACK_USAGE, &consents.to_string())?);
    }
    save(paths, &changes)?;
    if consents {
        Usage::at(&paths.archive_dir()).start_over()?;
        note("The watcher samples plan usage every 15 minutes; `hansard usage --refresh` does so now.");
    }
    Ok(())
}

pub fn edit_sources(paths: &Paths) -> anyhow::Result<()> {
    require_terminal("hansard config setup --watch-sources NAME,NAME")?;
    save(paths, &[ask_sources(&Settings::load(paths)?)?])
}

fn ask_sources(settings: &Settings) -> anyhow::Result<Change> {
    for (number, harness) in (1..).zip(hansard_harnesses::all()) {
        let found = if harness.default_homes().into_iter().any(|dir| Home { harness: *harness, dir }.is_in_use()) {
            "found"
        } else {
            "not found"
        };
        writeln!(stderr(), "{number:>3}  {:<12} {:<20} {found}", harness.name(), harness.label())?;
    }
    let current = shown(Key::named(SOURCES)?.get(settings).as_ref());
    ask("Sources to follow (names or numbers, automatic, or none)", &current, parse_sources)
}

fn parse_sources(answer: &str) -> anyhow::Result<Change> {
    let numbered = |word: &str| hansard_harnesses::all().get(word.parse::<usize>().ok()?.checked_sub(1)?);
    let words = answer.split([',', ' ']).filter(|word| !word.is_empty());
    let names: Vec<_> = words.map(|word| numbered(word).map_or(word, |harness| harness.name())).collect();
    change(SOURCES, &names.join(","))
}
