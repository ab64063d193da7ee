//! Holds each changed file back until it is worth importing.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hansard_config::Window;
use hansard_queue::{JobId, Queue, State};
use jiff::Timestamp;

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
            let last = queue.attempts(job)?.pop().and_then(|attempt| Some((attempt.started_at, attempt.ended_at?)));
            Ok((last.map_or(Duration::ZERO, |(start, end)| slow_file_wait(start, end, now.wall)), true))
        }
        _ => Ok((Duration::ZERO, true)),
    }
}

/// What is left of a file's wait after an import that ran from `start` to `end`.
fn slow_file_wait(start: Timestamp, end: Timestamp, now: Timestamp) -> Duration {
    let between = |earlier, later: Timestamp| Duration::try_from(later.duration_since(earlier)).unwrap_or_default();
    LONGEST_SLOW_WAIT.min(between(start, end) * SLOW_FILE_FACTOR).saturating_sub(between(end, now))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_database_waits_for_5_quiet_seconds_and_30_at_most() {
        let (mut settling, window) = (Settling::default(), hansard_config::Settings::default().database);
        let due = [0, 4, 8, 26].map(|second| {
            settling.changed(Path::new("chats.db"), window, Duration::from_secs(second));
            settling.next_deadline().unwrap().as_secs()
        });
        assert_eq!(due, [5, 9, 13, 30]);
    }

    #[test]
    fn a_slow_file_waits_three_times_its_import_and_a_minute_at_most() {
        let wait = |times: [i64; 3]| {
            let [start, end, now] = times.map(|second| Timestamp::from_second(second).unwrap());
            slow_file_wait(start, end, now).as_secs()
        };
        assert_eq!([[0, 4, 4], [0, 4, 10], [0, 4, 99], [0, 300, 300]].map(wait), [12, 6, 0, 60]);
        assert_eq!([[9000, 9004, 0], [9000, 4, 4]].map(wait), [12, 0], "with the clock put back");
    }
}
