//! Starts a worker for each lane that has work, and again when one dies or hangs.
//!
//! A worker's standard input is a pipe from its supervisor. It stops when that closes, so it cannot be orphaned. It
//! writes to its standard output every few seconds, which shows that it is not frozen.

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::Duration;

use hansard_queue::{Lane, Queue, worker_pid};
use nix::fcntl::{FcntlArg, OFlag, fcntl};

use crate::{Now, RELEASE, Result};

/// A worker's exit code when it is not of its supervisor's release, as after an upgrade. It has then touched nothing.
pub const OTHER_RELEASE: u8 = 75;

/// The wait before a restart doubles from the first to the last while a worker keeps dying.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LAST_PAUSE: Duration = Duration::from_secs(30);
/// A worker that lived this long was not dying at its start.
const STEADY: Duration = Duration::from_secs(1);
const LONGEST_SILENCE: Duration = Duration::from_mins(1);
const LISTEN_EVERY: Duration = Duration::from_secs(5);
/// How often to look at a lane whose worker is another process's, since no signal tells of its death.
const BESIDE_ANOTHER: Duration = Duration::from_secs(1);

/// Its times are awake times.
struct Worker {
    child: Child,
    started: Duration,
    heard: Duration,
}

struct Slot {
    lane: Lane,
    worker: Option<Worker>,
    early_deaths: u32,
    not_before: Duration,
    last_end: String,
}

pub struct Supervisor {
    program: PathBuf,
    slots: Vec<Slot>,
    has_mismatch: bool,
}

impl Supervisor {
    /// `program` is a `hansard` binary, which is run with this process's environment.
    pub fn new(program: PathBuf) -> Supervisor {
        let slot =
            |lane| Slot { lane, worker: None, early_deaths: 0, not_before: Duration::ZERO, last_end: String::new() };
        Supervisor { program, slots: Lane::ALL.into_iter().map(slot).collect(), has_mismatch: false }
    }

    /// For a command, whose end would cut off any turn that its workers had started.
    pub fn without_runs(mut self) -> Supervisor {
        self.slots.retain(|slot| slot.lane != Lane::Runs);
        self
    }

    /// Starts the workers that are needed. Returns the awake time by which to call again, whatever else happens.
    pub fn tend(&mut self, queue: &Queue, now: Now) -> Result<Option<Duration>> {
        let mut next = Vec::new();
        for slot in &mut self.slots {
            self.has_mismatch |= slot.reap(now).is_some_and(|status| status.code() == Some(OTHER_RELEASE.into()));
            if slot.worker.is_none() && queue.has_due(slot.lane)? {
                if now.awake < slot.not_before {
                    next.push(slot.not_before);
                } else if worker_pid(queue.dir(), slot.lane).is_some() {
                    next.push(now.awake + BESIDE_ANOTHER);
                } else {
                    // An upgrade can remove the program. Linux can still run the copy that this process was loaded from.
                    let is_gone = !self.program.exists();
                    self.has_mismatch |= is_gone;
                    let program = if is_gone { Path::new("/proc/self/exe") } else { &self.program };
                    match Worker::start(Command::new(program), slot.lane, now) {
                        Ok(worker) => slot.worker = Some(worker),
                        Err(error) => {
                            slot.note_death(format!("it cannot be started: {error}"), true, now);
                            next.push(slot.not_before);
                        }
                    }
                }
            }
            next.extend(slot.worker.as_ref().map(|_| now.awake + LISTEN_EVERY));
        }
        Ok(next.into_iter().min())
    }

    /// How a worker ended, if it has died at its start several times in a row.
    pub fn keeps_dying(&self) -> Option<&str> {
        self.slots.iter().find(|slot| slot.early_deaths >= 4).map(|slot| slot.last_end.as_str())
    }

    /// Whether the program has turned out to be another release, or gone, since the last call.
    pub fn take_mismatch(&mut self) -> bool {
        std::mem::take(&mut self.has_mismatch)
    }
}

impl Worker {
    fn start(mut command: Command, lane: Lane, now: Now) -> std::io::Result<Worker> {
        // Its own group, so that Ctrl-C reaches only us and the worker can finish its slice.
        command.args(["worker", lane.name(), "--release", RELEASE]).process_group(0);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        fcntl(child.stdout.as_ref().expect("it is piped"), FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok(Worker { child, started: now.awake, heard: now.awake })
    }

    /// How it ended, if it has. One that has been silent for too long is ended here.
    fn poll(&mut self, now: Now) -> Option<ExitStatus> {
        if self.child.stdout.as_mut().is_some_and(|pipe| pipe.read(&mut [0; 4096]).is_ok_and(|read| read > 0)) {
            self.heard = now.awake;
        }
        if now.awake.saturating_sub(self.heard) >= LONGEST_SILENCE
            && self.child.try_wait().is_ok_and(|status| status.is_none())
        {
            tracing::warn!(
                "worker {} has not answered for {} seconds; ending it",
                self.child.id(),
                LONGEST_SILENCE.as_secs()
            );
            self.heard = now.awake;
            let _ = self.child.kill();
        }
        self.child.try_wait().ok().flatten()
    }
}

impl Slot {
    fn reap(&mut self, now: Now) -> Option<ExitStatus> {
        let worker = self.worker.as_mut()?;
        let Some(status) = worker.poll(now) else {
            self.early_deaths *= u32::from(now.awake.saturating_sub(worker.started) < STEADY);
            return None;
        };
        let is_early = now.awake.saturating_sub(worker.started) < STEADY;
        self.worker = None;
        match status.success() {
            true => self.early_deaths = 0,
            false => self.note_death(status.to_string(), is_early, now),
        }
        Some(status)
    }

    fn note_death(&mut self, how: String, is_early: bool, now: Now) {
        tracing::warn!("the {} worker died ({how})", self.lane);
        self.early_deaths = if is_early { self.early_deaths + 1 } else { 0 };
        self.not_before = now.awake + LAST_PAUSE.min(FIRST_PAUSE * ((1 << self.early_deaths.min(10)) - 1));
        self.last_end = how;
    }
}

/// Lets each worker commit what it is doing, and waits for it.
impl Drop for Supervisor {
    fn drop(&mut self) {
        let mut workers: Vec<_> = self.slots.iter_mut().filter_map(|slot| slot.worker.take()).collect();
        workers.iter_mut().for_each(|worker| drop(worker.child.stdin.take()));
        for mut worker in workers {
            while worker.poll(Now::system()).is_none() {
                thread::sleep(Duration::from_millis(1));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use hansard_queue::{Job, Priority};

    use super::*;

    fn after(seconds: u64) -> Now {
        Now { awake: Duration::from_secs(seconds), ..Now::system() }
    }

    #[test]
    fn a_worker_that_is_silent_for_an_awake_minute_is_ended() {
        let mut command = Command::new("sh");
        command.args(["-c", "exec sleep 1000"]);
        let mut worker = Worker::start(command, Lane::Archive, after(0)).unwrap();
        assert_eq!(worker.poll(after(59)), None);
        worker.poll(after(60));
        assert_eq!(std::os::unix::process::ExitStatusExt::signal(&worker.child.wait().unwrap()), Some(9));
    }

    #[test]
    fn a_worker_that_cannot_be_started_is_tried_again_later_and_not_at_once() {
        let scratch = tempfile::TempDir::new().unwrap();
        let (queue, mut supervisor) =
            (Queue::open(scratch.path()).unwrap(), Supervisor::new(scratch.path().to_owned()));
        queue.push(&Job::Index, Priority::Routine).unwrap();
        for _ in 0..5 {
            assert_eq!(supervisor.tend(&queue, after(0)).unwrap(), Some(FIRST_PAUSE));
        }
    }

    #[test]
    fn a_worker_that_keeps_dying_is_restarted_ever_more_slowly() {
        let scratch = tempfile::TempDir::new().unwrap();
        let queue = Queue::open(scratch.path()).unwrap();
        queue.push(&Job::Index, Priority::Routine).unwrap();
        let (mut supervisor, mut now, mut pauses) = (Supervisor::new("/usr/bin/false".into()), after(0), Vec::new());
        for _ in 0..4 {
            supervisor.tend(&queue, now).unwrap();
            supervisor.slots[0].worker.as_mut().unwrap().child.wait().unwrap();
            let next = supervisor.tend(&queue, now).unwrap().unwrap();
            pauses.push((next - std::mem::replace(&mut now.awake, next)).as_millis());
        }
        assert_eq!((pauses, supervisor.keeps_dying().is_some()), (vec![100, 300, 700, 1500], true));
    }
}
