//! The commands that see jobs through.

use std::collections::HashSet;
use std::io::{Write, stderr, stdout};

use anyhow::{Context, ensure};
use clap::builder::PossibleValuesParser;
use hansard_config::{Paths, Settings};
use hansard_queue::{Error, JobId, Priority, Queue, State};
use hansard_scheduler::TASKS;

use super::view::{counted, print_advice};
use crate::commands::cloud;
use crate::waiting::finish;

/// A job for each service that is on.
const CLOUD: &str = "cloud";

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = PossibleValuesParser::new(TASKS.iter().map(|task| task.kind).chain([CLOUD])))]
    kind: String,
    /// Return when it has ended; without a watcher it always does
    #[arg(long)]
    wait: bool,
}

pub fn task(args: &Args, paths: &Paths, queue: &Queue) -> anyhow::Result<()> {
    let waits = args.wait || hansard_scheduler::watcher_pid(paths).is_none();
    if args.kind == CLOUD {
        return refresh_cloud(waits, paths, queue);
    }
    let task = TASKS.iter().find(|task| task.kind == args.kind).context("no such task")?;
    let id = queue.push_now(&task.job(&Settings::load(paths)?), Priority::Requested)?;
    if waits {
        return wait_for(id, paths, queue);
    }
    writeln!(stdout(), "Job {id} ({}) is queued.", task.kind)?;
    print_advice(paths, queue)
}

fn refresh_cloud(waits: bool, paths: &Paths, queue: &Queue) -> anyhow::Result<()> {
    let services = cloud::enabled(paths)?;
    if waits {
        return cloud::refresh(&services, paths);
    }
    for service in services {
        writeln!(stdout(), "Job {} ({CLOUD}, {}) is queued.", cloud::queue_refresh(service, queue)?, service.source)?;
    }
    print_advice(paths, queue)
}

pub fn wait_for(id: JobId, paths: &Paths, queue: &Queue) -> anyhow::Result<()> {
    let kind = queue.job(id)?.ok_or(Error::NoSuchJob(id))?.kind;
    finish(paths, queue, id, &kind)?;
    if queue.job(id)?.is_some_and(|record| record.state == State::Done) {
        writeln!(stdout(), "Job {id} ({kind}) is done.")?;
    }
    Ok(())
}

/// Also waits for jobs that are pushed meanwhile. One failure does not end the wait for the rest.
pub fn wait_for_all(paths: &Paths, queue: &Queue) -> anyhow::Result<()> {
    let mut seen = HashSet::new();
    let mut unsuccessful = 0;
    while let Some(record) = queue.unfinished()?.into_iter().find(|record| !seen.contains(&record.id)) {
        ensure!(!queue.is_paused()?, "jobs are paused; to go on, run: hansard jobs resume");
        seen.insert(record.id);
        if let Err(error) = finish(paths, queue, record.id, &record.kind) {
            writeln!(stderr(), "job {}: {error:#}", record.id)?;
            unsuccessful += 1;
        }
    }
    ensure!(unsuccessful == 0, "{} did not succeed", counted(unsuccessful, "job"));
    Ok(writeln!(stdout(), "No jobs are left to wait for.")?)
}
