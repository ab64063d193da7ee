//! Runs each job on a thread of its own and watches it, because a thread that hangs cannot report that itself.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use hansard_archive::Control;
use hansard_config::{Access, Paths};
use hansard_queue::{Context, Job, JobId, Now, Priority, StopSignal, Verdict};

use crate::{Error, Parent, Reached, Workshop, handle, import};

const STALL_LIMIT: Duration = Duration::from_mins(1);
const LOOK_EVERY: Duration = Duration::from_millis(25);

/// What a job and its watchdog tell each other.
pub struct Pulse {
    pub job: JobId,
    pub priority: Priority,
    access: Access,
    beats: Arc<AtomicU64>,
    done: AtomicU64,
    total: AtomicU64,
    should_yield: AtomicBool,
}

impl Control for Pulse {
    fn should_yield(&self) -> bool {
        self.should_yield.load(Relaxed)
    }

    fn progress(&self, done: u64, total: u64) {
        self.done.store(done, Relaxed);
        self.total.store(total, Relaxed);
        self.beats.fetch_add(1, Relaxed);
    }

    fn may_enter(&self, folder: &Path) -> bool {
        self.access.obstacle(folder).is_none()
    }
}

#[derive(Debug, PartialEq, Eq)]
enum Health {
    Working,
    OutOfTime,
    Stalled,
}

/// All in awake time, so that a sleeping machine does not look like a stall.
struct Limits {
    ends: Option<Duration>,
    beats: u64,
    last_beat: Duration,
}

impl Limits {
    fn new(time_limit: Option<Duration>, now: Now) -> Limits {
        Limits { ends: time_limit.map(|limit| now.awake + limit), beats: 0, last_beat: now.awake }
    }

    fn judge(&mut self, beats: u64, now: Now) -> Health {
        if beats != self.beats {
            (self.beats, self.last_beat) = (beats, now.awake);
        }
        if now.awake - self.last_beat >= STALL_LIMIT {
            Health::Stalled
        } else if self.ends.is_some_and(|ends| now.awake >= ends) {
            Health::OutOfTime
        } else {
            Health::Working
        }
    }
}

pub struct Watchdog {
    paths: Paths,
    stop: StopSignal,
    parent: Parent,
    /// Lent to each job's thread, and lost with it if that panics or hangs.
    workshop: Option<Workshop>,
}

impl Watchdog {
    pub fn new(paths: Paths, stop: StopSignal, parent: Parent) -> Watchdog {
        Watchdog { paths, stop, parent, workshop: None }
    }

    pub fn run(&mut self, job: &Job, context: &Context) -> Verdict {
        let verdict = self.watch(job, context);
        if let Verdict::Failed(error) | Verdict::Abort(error) | Verdict::NotBefore(_, error) = &verdict {
            tracing::warn!("{} job {} failed: {error}", job.kind(), context.id());
        }
        verdict
    }

    fn watch(&mut self, job: &Job, context: &Context) -> Verdict {
        let priority =
            context.queue().job(context.id()).ok().flatten().map_or(Priority::Routine, |record| record.priority);
        let new_workshop = || Workshop::new(self.paths.clone(), context.queue().clone(), self.parent);
        let mut workshop = self.workshop.take().unwrap_or_else(new_workshop);
        workshop.load_settings();
        let (access, beats, (done, total, should_yield)) =
            (workshop.access(), Arc::clone(&workshop.beats), Default::default());
        let pulse = Arc::new(Pulse { job: context.id(), priority, access, beats, done, total, should_yield });
        let (sender, result) = mpsc::channel();
        let (own_job, own_pulse) = (job.clone(), Arc::clone(&pulse));
        let thread = thread::spawn(move || {
            let result = attempt(&own_job, &mut workshop, &own_pulse);
            let _ = sender.send((result, workshop));
        });

        let mut limits =
            Limits::new(if let Job::Import(import) = job { import::time_limit(import) } else { None }, Now::system());
        let mut health = Health::Working;
        let result = loop {
            match result.recv_timeout(LOOK_EVERY) {
                Ok((result, workshop)) => {
                    self.workshop = Some(workshop);
                    break result;
                }
                Err(RecvTimeoutError::Disconnected) => {
                    std::panic::resume_unwind(thread.join().expect_err("it sent nothing"))
                }
                Err(RecvTimeoutError::Timeout) => health = limits.judge(pulse.beats.load(Relaxed), Now::system()),
            }
            if health == Health::Stalled {
                // Only the end of the process frees what the thread holds.
                self.stop.stop();
                let error = format!("no progress for {} seconds", STALL_LIMIT.as_secs());
                // Apart, only the source that hangs has to back off.
                let parts = import::by_source(job);
                return if parts.len() > 1 && push_all(&parts, priority, context) {
                    Verdict::Abort(error)
                } else {
                    Verdict::Failed(error)
                };
            }
            context.progress(pulse.done.load(Relaxed), pulse.total.load(Relaxed));
            pulse.should_yield.store(context.should_yield() || health == Health::OutOfTime, Relaxed);
        };
        match result {
            Ok(Reached::End) => Verdict::Done,
            // A job that yields keeps its place in line, so the rest has to be a new one.
            Ok(Reached::Checkpoint)
                if health == Health::OutOfTime && push_all(&import::by_source(job), priority, context) =>
            {
                Verdict::Done
            }
            Ok(Reached::Checkpoint) => Verdict::Yield,
            Ok(Reached::EndOfTurn) => Verdict::GiveWay,
            Err(Error::Cloud(source, error)) => error.verdict(source),
            Err(error @ (Error::Source(_) | Error::NoService(_))) => Verdict::Abort(error.to_string()),
            Err(error) => Verdict::Failed(error.to_string()),
        }
    }
}

fn push_all(jobs: &[Job], priority: Priority, context: &Context) -> bool {
    jobs.iter().all(|job| context.push(job, priority).is_ok())
}

/// Runs a job, and once more on a new catalogue if the old one turns out to be damaged.
fn attempt(job: &Job, workshop: &mut Workshop, pulse: &Pulse) -> Result<Reached, Error> {
    let mut result = handle(job, workshop, pulse);
    if let Err(Error::Archive(error)) = &result
        && error.needs_new_catalogue()
    {
        tracing::warn!("remaking the catalogue from the originals: {error}");
        result = workshop.start_afresh().and_then(|()| handle(job, workshop, pulse));
    }
    if matches!(result, Err(Error::Archive(_))) {
        workshop.close_writer();
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(awake: u64, wall: i64) -> Now {
        Now { awake: Duration::from_secs(awake), wall: jiff::Timestamp::from_second(wall).unwrap() }
    }

    #[test]
    fn a_minute_awake_without_progress_is_a_stall_and_a_night_asleep_is_not() {
        let mut limits = Limits::new(None, at(0, 0));
        assert_eq!(limits.judge(0, at(59, 8 * 3600)), Health::Working);
        assert_eq!(limits.judge(1, at(60, 8 * 3600)), Health::Working);
        assert_eq!(limits.judge(1, at(119, 9 * 3600)), Health::Working);
        assert_eq!(limits.judge(1, at(120, 0)), Health::Stalled);
    }

    #[test]
    fn work_that_advances_runs_until_its_limit_in_awake_time() {
        for minutes in [10, 30] {
            let mut limits = Limits::new(Some(Duration::from_mins(minutes)), at(5, 0));
            assert_eq!(limits.judge(1, at(minutes * 60 + 4, 86_400)), Health::Working);
            assert_eq!(limits.judge(2, at(minutes * 60 + 5, 86_400)), Health::OutOfTime);
        }
    }
}
