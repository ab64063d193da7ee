//! Sees a job through for a command, with workers of its own when no watcher runs.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use hansard_config::Paths;
use hansard_queue::{Job, JobId, JobRecord, Lane, Now, Priority, Queue, State, WaitReason};
use hansard_scheduler::{Supervisor, watcher_pid};
use indicatif::{ProgressBar, ProgressStyle};

/// Looks are frequent at first, as most jobs take milliseconds.
const FIRST_LOOK: Duration = Duration::from_millis(2);
const LATER_LOOKS: Duration = Duration::from_millis(20);
/// How long a running watcher gets to start a worker before the command starts one itself.
const WATCHER_GRACE: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
#[error("jobs are paused, so job {0} waits in the queue; `hansard jobs resume` lets it run")]
pub struct Paused(JobId);

/// Any workers that it started end when it is dropped.
pub struct Waiter<'a> {
    paths: &'a Paths,
    queue: Queue,
    supervisor: Supervisor,
}

/// Waits for one job.
pub fn finish(paths: &Paths, queue: &Queue, job: JobId, label: &str) -> anyhow::Result<()> {
    Waiter::on(paths, queue.clone())?.finish(job, label)
}

impl Waiter<'_> {
    pub fn new(paths: &Paths) -> anyhow::Result<Waiter<'_>> {
        paths.create()?;
        Waiter::on(paths, Queue::open_checked(&paths.queue_dir())?)
    }

    fn on(paths: &Paths, queue: Queue) -> anyhow::Result<Waiter<'_>> {
        Ok(Waiter { paths, queue, supervisor: Supervisor::new(std::env::current_exe()?).without_runs() })
    }

    /// Pushes a job for the user and waits for it.
    pub fn run(&mut self, job: &Job, label: &str) -> anyhow::Result<()> {
        loop {
            let result =
                self.queue.push_now(job, Priority::Requested).map_err(Into::into).and_then(|id| self.finish(id, label));
            if result.is_ok() || self.queue.is_current() {
                return result;
            }
            *self = Waiter::new(self.paths)?;
        }
    }

    pub fn has_job(&self, job: &Job) -> anyhow::Result<bool> {
        Ok(self.queue.unfinished()?.iter().any(|record| record.job.as_ref() == Some(job)))
    }

    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    pub fn finish(&mut self, id: JobId, label: &str) -> anyhow::Result<()> {
        let bar =
            ProgressBar::no_length().with_message(label.to_owned()).with_finish(indicatif::ProgressFinish::AndClear);
        bar.set_style(
            ProgressStyle::with_template("{msg} [{bar:30}] {decimal_bytes} of {decimal_total_bytes}")?
                .progress_chars("=> "),
        );
        let (start, mut pause) = (Instant::now(), FIRST_LOOK);
        loop {
            ensure!(self.queue.is_current(), "the queue was deleted or damaged");
            let job = self.queue.job(id)?.with_context(|| format!("job {id} is no longer in the queue"))?;
            if self.has_ended(&job)? {
                return Ok(());
            }
            if let Some(progress) = job.progress.filter(|progress| progress.total > 0) {
                bar.set_length(progress.total);
                bar.set_position(progress.done);
            }
            if start.elapsed() > WATCHER_GRACE || watcher_pid(self.paths).is_none() {
                self.supervisor.tend(&self.queue, Now::system())?;
            }
            ensure!(!self.supervisor.take_mismatch(), "Hansard was upgraded meanwhile; run the command again");
            if let Some(status) = self.supervisor.keeps_dying() {
                bail!("the worker keeps dying ({status}); `hansard watcher logs` may say why");
            }
            thread::sleep(pause);
            pause = LATER_LOOKS.min(FIRST_LOOK.max(start.elapsed() / 20));
        }
    }

    /// An error when waiting longer would not help.
    fn has_ended(&self, job: &JobRecord) -> anyhow::Result<bool> {
        let (id, kind, error) = (job.id, &job.kind, job.error.as_deref().unwrap_or("no reason was recorded"));
        match job.state {
            State::Done => Ok(true),
            State::Running => Ok(false),
            State::Cancelled => bail!("{kind} job {id} was cancelled"),
            State::Failed => bail!("{kind} job {id} failed: {error}"),
            State::Retrying if job.run_at > jiff::Timestamp::now() => {
                bail!("{kind} job {id} failed and will be tried again: {error}")
            }
            State::Waiting | State::Retrying => match self.queue.wait_reasons()?.get(&id) {
                Some(WaitReason::Paused) => Err(Paused(id).into()),
                Some(WaitReason::NewerRelease) => bail!("{kind} job {id} needs a newer release of Hansard"),
                Some(WaitReason::NoWorker) if job.lane == Some(Lane::Runs) && watcher_pid(self.paths).is_none() => {
                    bail!("{kind} job {id} waits for the watcher; `hansard watcher start` starts it")
                }
                _ => Ok(false),
            },
        }
    }
}
