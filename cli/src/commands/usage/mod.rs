//! `hansard usage`

mod view;

use std::io::{Write, stdout};

use anyhow::ensure;
use hansard_archive::usage::{ACTIVITY_DAYS, Report, Usage};
use hansard_config::{Paths, Settings};
use hansard_queue::{Import, Job, Scope};
use hansard_scheduler::{followed_homes, root_of, usage_sample};
use jiff::Timestamp;
use serde::Serialize;

use crate::options::{self, Bound, Source, source_names};
use crate::output::{note, print_json};
use crate::waiting::Waiter;

const IS_OFF: &str = "Usage tracking is off. To turn it on, run: hansard config setup --track-usage";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Only these sources, such as claude or codex-cli
    #[arg(long = "source", global = true, value_name = "SOURCE", value_parser = options::source, value_delimiter = ',')]
    sources: Vec<Source>,
    /// Take a sample first
    #[arg(long, global = true)]
    refresh: bool,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the samples, oldest first
    History {
        /// Only from this time on: 30d, 12h, 2026-12-31, today or all
        #[arg(long, value_name = "TIME", value_parser = options::since, default_value = "1d")]
        since: Bound,
    },
}

#[derive(Serialize)]
struct Overview {
    tracking: bool,
    #[serde(flatten)]
    report: Report,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    for Source(harness) in &args.sources {
        ensure!(harness.meter().is_some(), "{} reports no usage; these do: {}", harness.name(), metered_sources());
    }
    let settings = Settings::load(paths)?;
    let tracking = settings.track_usage == Some(true);
    if args.refresh {
        ensure!(tracking, IS_OFF);
        refresh(&settings, paths)?;
    }
    let (usage, sources, now) = (Usage::at(&paths.archive_dir()), source_names(&args.sources), Timestamp::now());
    match (args.command, args.json) {
        (Some(Command::History { since }), true) => print_json(&usage.history(&sources, since.0)?)?,
        (Some(Command::History { since }), false) => view::history(&usage.history(&sources, since.0)?)?,
        (None, true) => print_json(&Overview { tracking, report: usage.report(&sources, now)? })?,
        (None, false) => {
            let report = usage.report(&sources, now)?;
            view::report(&report, now)?;
            if tracking && report == Report::default() {
                let advice =
                    if args.refresh { "no agent's login was found" } else { "`hansard usage --refresh` takes one" };
                writeln!(stdout(), "There is no sample yet; {advice}.")?;
            }
        }
    }
    match (tracking, args.json) {
        (true, _) => {}
        (false, true) => note(IS_OFF),
        (false, false) => writeln!(stdout(), "{IS_OFF}")?,
    }
    Ok(())
}

fn metered_sources() -> String {
    let metered = hansard_harnesses::all().iter().filter(|harness| harness.meter().is_some());
    metered.map(|harness| harness.name()).collect::<Vec<_>>().join(", ")
}

fn refresh(settings: &Settings, paths: &Paths) -> anyhow::Result<()> {
    let mut counted = followed_homes(settings)?;
    counted.retain(|home| home.harness.meter().is_some_and(|meter| meter.counts_activity()) && home.is_in_use());
    let mut waiter = Waiter::new(paths)?;
    // Activity is counted from the archive, which no watcher may have kept current.
    if !counted.is_empty() {
        let (roots, scope) = (counted.iter().map(root_of).collect(), Scope::LastDays(ACTIVITY_DAYS));
        if let Err(error) = waiter.run(&Job::Import(Import { roots, scope, explicit: true }), "Importing") {
            note(&format!("warning: activity may be too low: {error:#}"));
        }
    }
    waiter.run(&usage_sample(settings), "Sampling")?;
    // With no watcher, a notice would wait until it was no longer true. One that fails is no fault of the sample.
    for record in waiter.queue().unfinished()?.iter().filter(|record| matches!(record.job, Some(Job::Notify(_)))) {
        let _ = waiter.finish(record.id, "Notifying");
    }
    Ok(())
}
