//! Finds changes in one home that no event reports.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hansard_harnesses::{Entry, Fingerprint, Home};

use crate::Now;

const POLL: Duration = Duration::from_secs(30);
const SLOW_POLL: Duration = Duration::from_mins(5);
const EMPTY_POLLS_TO_SLOW: u32 = 4;
/// For agents that keep their files open: the recent ones are checked often, and all of them now and then.
const RECENT_CHECK: Duration = Duration::from_secs(1);
const SWEEP: Duration = Duration::from_mins(1);
const MOST_RECENT_FILES: usize = 256;
const RECENT_MS: i64 = 24 * 3_600_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// The agent is not installed, or has not run yet.
    Missing,
    Events,
    /// With the reason that there are no events.
    Polled(String),
}

pub struct Source {
    pub home: Home,
    pub coverage: Coverage,
    /// Whether a worker should compare the whole home with the catalogue.
    pub needs_pass: bool,
    /// Hashes of each file's path and fingerprint at the last look. `None` where events are enough.
    seen: Option<HashMap<u64, u64>>,
    next_sweep: Option<Duration>,
    empty_sweeps: u32,
    /// With the wall time, in milliseconds, of each one's last change.
    recent: HashMap<PathBuf, i64>,
    next_recent_check: Duration,
}

impl Source {
    pub fn new(home: Home) -> Source {
        let (coverage, recent) = (Coverage::Missing, HashMap::new());
        Source {
            home,
            coverage,
            needs_pass: false,
            seen: None,
            next_sweep: None,
            empty_sweeps: 0,
            recent,
            next_recent_check: Duration::ZERO,
        }
    }

    pub fn cover(&mut self, coverage: Coverage, may_have_missed: bool, now: Now) {
        if coverage == self.coverage && !may_have_missed {
            return;
        }
        match &coverage {
            Coverage::Missing => tracing::info!("{:?} is gone", self.home),
            Coverage::Events if self.coverage == Coverage::Events => {
                tracing::info!("{:?} has a new folder; checking it all", self.home)
            }
            Coverage::Events => tracing::info!("watching {:?}", self.home),
            Coverage::Polled(reason) => tracing::warn!("polling {:?} every 30 seconds, because {reason}", self.home),
        }
        *self = Source { coverage, needs_pass: true, ..Source::new(self.home.clone()) };
        // The pass covers everything up to now, so this sweep only sets what later ones compare with.
        if self.sweep_interval().is_some() {
            self.sweep(now);
        }
    }

    fn sweep_interval(&self) -> Option<Duration> {
        let polling = match self.coverage {
            Coverage::Missing => return None,
            Coverage::Events => None,
            Coverage::Polled(_) => Some(if self.empty_sweeps < EMPTY_POLLS_TO_SLOW { POLL } else { SLOW_POLL }),
        };
        polling.into_iter().chain(self.home.harness.keeps_files_open().then_some(SWEEP)).min()
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        self.next_sweep.into_iter().chain((!self.recent.is_empty()).then_some(self.next_recent_check)).min()
    }

    /// Runs the checks that are due, and returns the files that changed.
    pub fn check(&mut self, now: Now) -> Vec<PathBuf> {
        if self.next_sweep.is_some_and(|due| due <= now.awake) {
            return self.sweep(now);
        }
        if self.next_recent_check > now.awake {
            return Vec::new();
        }
        self.next_recent_check = now.awake + RECENT_CHECK;
        let seen = self.seen.as_mut();
        let changed = seen.map(|seen| {
            let has_changed =
                |path: &&PathBuf| matches!(self.home.entry(path), Some(Entry::File(file)) if note(seen, path, file.fingerprint));
            self.recent.keys().filter(has_changed).cloned().collect()
        });
        changed.unwrap_or_default()
    }

    fn sweep(&mut self, now: Now) -> Vec<PathBuf> {
        let before = self.seen.take();
        let mut seen = HashMap::with_capacity(before.as_ref().map_or(0, HashMap::len));
        let (mut changed, mut recent) = (Vec::new(), HashMap::new());
        let day_ago = now.wall.as_millisecond() - RECENT_MS;
        self.home.walk(&mut |entry| {
            let Entry::File(file) = entry else { return };
            let path = self.home.path(&file);
            let (name, state) = hashes(&path, file.fingerprint);
            seen.insert(name, state);
            if before.as_ref().is_some_and(|before| before.get(&name) != Some(&state)) {
                changed.push(path.clone());
            }
            let touched = file.fingerprint.modified_ms().max(self.recent.get(&path).copied().unwrap_or(i64::MIN));
            if touched >= day_ago && self.home.harness.keeps_files_open() {
                recent.insert(path, touched);
            }
        });
        self.empty_sweeps = if before.is_some() && changed.is_empty() { self.empty_sweeps + 1 } else { 0 };
        (self.seen, self.recent) = (Some(seen), recent);
        self.trim_recent();
        self.next_sweep = self.sweep_interval().map(|interval| now.awake + interval);
        self.next_recent_check = now.awake + RECENT_CHECK;
        changed
    }

    pub fn signalled(&mut self, path: &Path, now: Now) {
        if self.home.harness.keeps_files_open() {
            self.recent.insert(path.to_owned(), now.wall.as_millisecond());
            self.trim_recent();
        }
    }

    fn trim_recent(&mut self) {
        if self.recent.len() > MOST_RECENT_FILES {
            let mut newest: Vec<_> = self.recent.drain().collect();
            newest.select_nth_unstable_by_key(MOST_RECENT_FILES, |(_, touched)| std::cmp::Reverse(*touched));
            self.recent = newest.into_iter().take(MOST_RECENT_FILES).collect();
        }
    }

    /// Notes that a job is about to cover the file as it is now. Returns false if it is not here to be imported.
    pub fn note_pushed(&mut self, path: &Path) -> bool {
        match self.home.entry(path) {
            Some(Entry::File(file)) => {
                if let Some(seen) = &mut self.seen {
                    note(seen, path, file.fingerprint);
                }
                true
            }
            Some(Entry::Unreadable(..)) => true,
            Some(Entry::Other(_)) | None => false,
        }
    }
}

/// Returns whether the file differs from when it was last noted.
fn note(seen: &mut HashMap<u64, u64>, path: &Path, fingerprint: Fingerprint) -> bool {
    let (name, state) = hashes(path, fingerprint);
    seen.insert(name, state) != Some(state)
}

/// Sixteen bytes a file, as a home can hold tens of thousands and the scheduler runs all day.
fn hashes(path: &Path, fingerprint: Fingerprint) -> (u64, u64) {
    let mut hasher = DefaultHasher::new();
    path.as_os_str().hash(&mut hasher);
    let name = hasher.finish();
    fingerprint.hash(&mut hasher);
    (name, hasher.finish())
}
