//! Starts a worker for each lane that has work, and again when one dies.
//!
//! A worker's standard input is a pipe from its supervisor. It stops when that closes, so it cannot be orphaned.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use hansard_queue::{Lane, Queue, worker_pid};

use crate::{Now, Result, cannot};

/// The wait before a restart doubles from the first to the last while a worker keeps dying.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LAST_PAUSE: Duration = Duration::from_secs(30);
/// A worker that lived this long was not dying at its start.
const STEADY: Duration = Duration::from_secs(1);

struct Slot {
    lane: Lane,
    /// With the awake time of its start.
    worker: Option<(Child, Duration)>,
    early_deaths: u32,
    not_before: Duration,
    last_exit: Option<ExitStatus>,
}

pub struct Supervisor {
    program: PathBuf,
    slots: Vec<Slot>,
}

impl Supervisor {
    /// `program` is a `hansard` binary, which is run with this process's environment.
    pub fn new(program: PathBuf) -> Supervisor {
        let slot = |lane| Slot { lane, worker: None, early_deaths: 0, not_before: Duration::ZERO, last_exit: None };
        Supervisor { program, slots: Lane::ALL.into_iter().map(slot).collect() }
    }

    /// Starts the workers that are needed. Returns the awake time at which a held-back start is due.
    pub fn tend(&mut self, queue: &Queue, now: Now) -> Result<Option<Duration>> {
        let mut next = None;
        for slot in &mut self.slots {
            slot.reap(now);
            if slot.worker.is_some() || !queue.has_due(slot.lane)? {
                continue;
            }
            if now.awake < slot.not_before {
                next = next.into_iter().chain([slot.not_before]).min();
            } else if worker_pid(queue.dir(), slot.lane).is_none() {
                let mut command = Command::new(&self.program);
                // Its own group, so that Ctrl-C reaches only us and the worker can finish its slice.
                command.args(["worker", slot.lane.name()]).stdin(Stdio::piped()).stdout(Stdio::null()).process_group(0);
                slot.worker = Some((command.spawn().map_err(cannot("start a worker"))?, now.awake));
            }
        }
        Ok(next)
    }

    /// How a worker ended, if it has died at its start several times in a row.
    pub fn keeps_dying(&self) -> Option<ExitStatus> {
        self.slots.iter().find(|slot| slot.early_deaths >= 4)?.last_exit
    }
}

impl Slot {
    fn reap(&mut self, now: Now) {
        let Some((child, started)) = &mut self.worker else { return };
        let Ok(Some(status)) = child.try_wait() else { return };
        self.early_deaths = if !status.success() && now.awake - *started < STEADY { self.early_deaths + 1 } else { 0 };
        if !status.success() {
            tracing::warn!("the {} worker died ({status})", self.lane);
            self.not_before = now.awake + LAST_PAUSE.min(FIRST_PAUSE * ((1 << self.early_deaths.min(10)) - 1));
        }
        (self.worker, self.last_exit) = (None, Some(status));
    }
}

/// Lets each worker commit what it is doing, and waits for it.
impl Drop for Supervisor {
    fn drop(&mut self) {
        let mut workers: Vec<_> = self.slots.iter_mut().filter_map(|slot| slot.worker.take()).collect();
        workers.iter_mut().for_each(|(child, _)| drop(child.stdin.take()));
        workers.iter_mut().for_each(|(child, _)| drop(child.wait()));
    }
}
