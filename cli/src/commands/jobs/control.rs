//! The commands that change the queue without waiting for it.

use std::io::{Write, stdout};

use hansard_config::Paths;
use hansard_queue::{Error, Job, JobId, Queue, State};
use hansard_workers::runs::Dispatcher;

use super::view::{counted, print_advice};

/// With no `id`, every job that failed or is backing off.
pub fn retry(id: Option<JobId>, paths: &Paths, queue: &Queue) -> anyhow::Result<()> {
    if let Some(id) = id {
        queue.retry(id)?;
        writeln!(stdout(), "Job {id} is due now.")?;
    } else {
        writeln!(stdout(), "Retrying {}.", counted(retry_failed(queue)?, "job"))?;
    }
    print_advice(paths, queue)
}

fn retry_failed(queue: &Queue) -> Result<usize, Error> {
    let mut retried = 0;
    for record in queue.all()?.iter().rev().filter(|record| matches!(record.state, State::Failed | State::Retrying)) {
        match queue.retry(record.id) {
            Ok(()) => retried += 1,
            // A worker or a pruning got to it since we listed it.
            Err(Error::CannotRetry { .. } | Error::NoSuchJob(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(retried)
}

pub fn cancel(id: JobId, paths: &Paths, queue: &Queue) -> anyhow::Result<()> {
    // A run would go on, or get another job.
    if let Some(Job::Run { run, turn }) = queue.job(id)?.and_then(|record| record.job) {
        Dispatcher::open(paths)?.change(&[run], |machine| machine.cancel_turn(run, turn))?;
    }
    match queue.cancel(id)? {
        State::Running => writeln!(stdout(), "Job {id} will stop at its next checkpoint.")?,
        _ => writeln!(stdout(), "Job {id} is cancelled.")?,
    }
    Ok(())
}

pub fn pause(queue: &Queue) -> anyhow::Result<()> {
    queue.set_paused(true)?;
    Ok(writeln!(stdout(), "Jobs are paused, and nothing is archived until you run: hansard jobs resume")?)
}

pub fn resume(paths: &Paths, queue: &Queue) -> anyhow::Result<()> {
    queue.set_paused(false)?;
    writeln!(stdout(), "Jobs are resumed.")?;
    print_advice(paths, queue)
}

pub fn prune(dry_run: bool, queue: &Queue) -> anyhow::Result<()> {
    let (verb, count) = if dry_run { ("Would remove", queue.prunable()?) } else { ("Removed", queue.prune()?) };
    Ok(writeln!(stdout(), "{verb} {}.", counted(count, "finished job"))?)
}
