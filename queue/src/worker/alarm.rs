//! Decides when a worker looks for jobs, and when it ends.
//!
//! apalis tries to claim a job whenever its task is woken, and by itself wakes only for a heartbeat. The alarm runs in
//! that same task, so each of its wake-ups is a claim. After each it reads the queue afresh, which is why a ring that
//! arrives in the middle of a claim is not lost.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::doorbell::WorkerBell;
use crate::queue::from_seconds;
use crate::{Error, Lane, Queue, WorkerEnd, WorkerOptions};

/// How soon to claim again when a job is due and the last claim missed it.
const CLAIM_AGAIN: Duration = Duration::from_millis(5);
/// Timers stand still while the machine sleeps, so a delayed job is checked against the clock this often.
const CHECK_CLOCK: Duration = Duration::from_secs(30);

pub(super) struct Alarm {
    /// A connection of its own. The runner's may be waiting for a write lock that apalis, on this thread, holds.
    queue: Queue,
    lane: Lane,
    bell: WorkerBell,
    terminate: Signal,
    interrupt: Signal,
}

enum Outlook {
    Working,
    Due,
    Idle { next_job_in: Option<Duration> },
}

impl Alarm {
    pub fn new(queue: Queue, lane: Lane) -> Result<Self, Error> {
        Ok(Self {
            bell: WorkerBell::new(queue.dir(), lane).map_err(Error::file(queue.dir()))?,
            terminate: signal(SignalKind::terminate()).map_err(Error::engine)?,
            interrupt: signal(SignalKind::interrupt()).map_err(Error::engine)?,
            queue,
            lane,
        })
    }

    /// Returns when the worker should end. `results` has one message for each job that the runner is done with.
    pub async fn run(
        &mut self,
        options: &WorkerOptions,
        results: &mut UnboundedReceiver<Result<(), Error>>,
    ) -> Result<WorkerEnd, Error> {
        let mut idle_since = None;
        loop {
            let outlook = self.outlook()?;
            if !matches!(outlook, Outlook::Idle { .. }) {
                idle_since = None;
            }
            let nap = match outlook {
                Outlook::Working => None,
                Outlook::Due => Some(CLAIM_AGAIN),
                Outlook::Idle { next_job_in } => {
                    let idle_for = idle_since.get_or_insert_with(Instant::now).elapsed();
                    let exit_in = options.idle_exit.map(|limit| limit.saturating_sub(idle_for));
                    if exit_in == Some(Duration::ZERO) {
                        return Ok(WorkerEnd::Idle);
                    }
                    next_job_in.map(|delay| delay.min(CHECK_CLOCK)).into_iter().chain(exit_in).min()
                }
            };
            tokio::select! {
                biased;
                () = options.stop.stopped() => return Ok(WorkerEnd::Stopped),
                _ = self.terminate.recv() => options.stop.stop(),
                _ = self.interrupt.recv() => options.stop.stop(),
                Some(result) = results.recv() => result?,
                rung = self.bell.wait() => rung.map_err(Error::file(self.queue.dir()))?,
                () = tokio::time::sleep(nap.unwrap_or_default()), if nap.is_some() => {}
            }
        }
    }

    fn outlook(&self) -> Result<Outlook, Error> {
        let sql = "SELECT (SELECT count(*) FROM Jobs WHERE job_type = ?1 AND status IN ('Queued', 'Running')),
                       (SELECT min(run_at) FROM claimable_jobs WHERE lane = ?1)";
        let (working, next): (usize, Option<i64>) =
            self.queue.connection().prepare_cached(sql)?.query_row([self.lane.name()], |row| row.try_into())?;
        Ok(match next.map(|next| Timestamp::now().duration_until(from_seconds(next))) {
            Some(delay) if !delay.is_positive() && working < self.lane.width() => Outlook::Due,
            _ if working > 0 => Outlook::Working,
            delay => Outlook::Idle { next_job_in: delay.map(|delay| delay.unsigned_abs()) },
        })
    }
}
