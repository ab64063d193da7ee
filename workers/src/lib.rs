//! The worker process: it takes one lane's jobs from the queue, and has a module for each kind.

mod alerts;
mod cloud;
mod compact;
mod forget;
mod import;
mod index;
mod memory;
pub mod notify;
mod priority;
mod prune;
mod rebuild;
pub mod recall;
pub mod runs;
mod umask;
mod usage;
mod verify;
mod watchdog;
mod workshop;

use std::io::{self, Write};
use std::thread;
use std::time::Duration;

use hansard_config::Paths;
use hansard_queue::{Job, Lane, StopSignal, WorkerOptions, run_wide_worker, run_worker};

pub use cloud::Spool;
pub use import::selection;
use watchdog::{Pulse, Watchdog};
use workshop::Workshop;

/// Starting again takes milliseconds, and a worker that has gone holds no memory.
const IDLE_EXIT: Duration = Duration::from_secs(20);
const SIGN_OF_LIFE: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Archive(#[from] hansard_archive::Error),
    #[error(transparent)]
    Queue(#[from] hansard_queue::Error),
    #[error(transparent)]
    Source(#[from] hansard_harnesses::UnknownSource),
    #[error("{}: {}", .0.path.display(), .0.error)]
    File(hansard_archive::Failure),
    #[error("{0}: {1}")]
    Cloud(&'static str, cloud::Error),
    #[error("{0:?} is no cloud service")]
    NoService(String),
    #[error(transparent)]
    Recall(#[from] recall::Error),
    #[error(transparent)]
    Notify(#[from] notify::Error),
}

/// Who started the worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parent {
    Watcher,
    /// The worker ends with the command, too soon for long chores.
    Command,
    /// The watcher may be of the release that made the archive, so this worker must not migrate it.
    CommandBesideWatcher,
}

/// How far a handler got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reached {
    End,
    Checkpoint,
    /// There is more to do, once the other jobs have had a turn.
    EndOfTurn,
}

impl Reached {
    fn end_if(finished: bool) -> Reached {
        if finished { Reached::End } else { Reached::Checkpoint }
    }
}

/// Works on a lane until it is idle, gets SIGTERM, or its standard input closes.
pub fn run(paths: &Paths, lane: Lane, parent: Parent) -> Result<(), hansard_queue::Error> {
    // Before any thread starts, as on Linux each has a priority of its own.
    // Agents run the user's builds, and would inherit both.
    if lane != Lane::Runs {
        priority::lower();
        umask::make_private();
    }
    let stop = StopSignal::default();
    let orphaned = stop.clone();
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        orphaned.stop();
    });
    thread::spawn(|| {
        while writeln!(io::stdout()).is_ok() {
            thread::sleep(SIGN_OF_LIFE);
        }
    });
    let options = WorkerOptions { idle_exit: Some(IDLE_EXIT), stop: stop.clone() };
    if lane == Lane::Runs {
        umask::users();
        let worker = runs::Worker::new(paths.clone());
        return run_wide_worker(&paths.queue_dir(), lane, options, move |job, context| worker.handle(job, context))
            .map(drop);
    }
    let mut watchdog = Watchdog::new(paths.clone(), stop, parent);
    run_worker(&paths.queue_dir(), lane, options, move |job, context| watchdog.run(job, context)).map(drop)
}

fn handle(job: &Job, workshop: &mut Workshop, pulse: &Pulse) -> Result<Reached, Error> {
    match job {
        Job::Import(import) => {
            let reached = import::run(import, workshop, pulse)?;
            cloud::tidy_after(import, workshop).map(|()| reached)
        }
        Job::Index => index::run(workshop, pulse),
        Job::Rebuild { since } => rebuild::run(*since, workshop),
        Job::Compact => compact::run(workshop, pulse),
        Job::Verify => verify::run(workshop, pulse),
        Job::PruneJobs => prune::run(workshop),
        Job::Memory(roots) => memory::run(roots, workshop, pulse),
        Job::Forget(what) => forget::run(what, workshop, pulse),
        Job::Usage(roots) => usage::run(roots, workshop, pulse),
        Job::Run { .. } | Job::WakeRuns => unreachable!("their lane has a worker of its own"),
        Job::Recall => recall::run(workshop, pulse),
        Job::Alerts => alerts::run(workshop),
        Job::Notify(notice) => notify::run(notice, workshop, pulse),
        Job::Cloud(refresh) => cloud::run(refresh, workshop, pulse),
    }
}
