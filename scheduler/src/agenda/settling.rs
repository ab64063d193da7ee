//! Holds each changed file back until it is worth importing.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hansard_config::Window;
use hansard_queue::{JobId, Queue, State};

use crate::{Now, Result};

/// A file waits this many times as long as its last import took, so that one slow file cannot fill the worker's time.
const SLOW_FILE_FACTOR: u32 = 3;
const LONGEST_SLOW_WAIT: Duration = Duration::from_mins(1);
/// How soon to look again at a file whose last import is still running.
const WHILE_RUNNING: Duration = Duration::from_millis(50);
const JOBS_REMEMBERED: usize = 256;

struct Waiting {
    due: Duration,
    /// The end of the longest wait.
    latest: Duration,
    /// Set when its last import, not its window, is what it waits for.
    held: bool,
}

#[derive(Default)]
pub struct Settling {
    waiting: HashMap<PathBuf, Waiting>,
    /// The last job of each recently imported file, newest last.
    jobs: VecDeque<(PathBuf, JobId)>,
}

impl Settling {
    pub fn changed(&mut self, path: &Path, window: Window, awake: Duration) {
        let new = Waiting { due: awake, latest: awake + window.longest, held: false };
        let waiting = self.waiting.entry(path.to_owned()).or_insert(new);
        if !waiting.held {
            waiting.due = waiting.latest.min(awake + window.quiet);
        }
    }

    pub fn pushed(&mut self, path: PathBuf, job: JobId) {
        self.jobs.retain(|(known, _)| *known != path);
        if self.jobs.len() == JOBS_REMEMBERED {
            self.jobs.pop_front();
        }
        self.jobs.push_back((path, job));
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        self.waiting.values().map(|waiting| waiting.due).min()
    }

    pub fn take_due(&mut self, queue: &Queue, now: Now) -> Result<Vec<PathBuf>> {
        for (path, job) in &mut self.jobs {
            if let Some(waiting) = self.waiting.get_mut(path).filter(|waiting| waiting.due <= now.awake) {
                let (rest, is_final) = rest_after(queue, *job, now)?;
                (waiting.due, waiting.held) = (now.awake + rest, true);
                if is_final {
                    path.clear();
                }
            }
        }
        self.jobs.retain(|(path, _)| !path.as_os_str().is_empty());
        Ok(self.waiting.extract_if(|_, waiting| waiting.due <= now.awake).map(|(path, _)| path).collect())
    }

    pub fn take_all(&mut self) -> Vec<PathBuf> {
        self.waiting.drain().map(|(path, _)| path).collect()
    }
}

/// How much longer a file must wait because of its last job, and whether that job has no more to say.
fn rest_after(queue: &Queue, job: JobId, now: Now) -> Result<(Duration, bool)> {
    match queue.job(job)?.map(|record| record.state) {
        Some(State::Running) => Ok((WHILE_RUNNING, false)),
        Some(State::Done) => {
            let rest = queue.attempts(job)?.last().and_then(|attempt| {
                let took = Duration::try_from(attempt.ended_at?.duration_since(attempt.started_at)).ok()?;
                let passed = Duration::try_from(now.wall.duration_since(attempt.ended_at?)).unwrap_or_default();
                LONGEST_SLOW_WAIT.min(took * SLOW_FILE_FACTOR).checked_sub(passed)
            });
            Ok((rest.unwrap_or_default(), true))
        }
        _ => Ok((Duration::ZERO, true)),
    }
}
