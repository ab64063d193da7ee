//! Work that is due at set times.

use std::str::FromStr;

use hansard_config::{Paths, Settings};
use hansard_queue::{Import, Job, Queue, Scope, SourceRoot};
use jiff::Timestamp;

use crate::{followed_homes, root_of};

pub struct Task {
    pub kind: &'static str,
    /// Seconds first, in UTC.
    cron: &'static str,
    is_on: fn(&Settings, &Paths) -> bool,
    job: fn(&Settings) -> Job,
}

pub static TASKS: &[Task] = &[
    Task { kind: "import", cron: "0 */15 * * * *", is_on: always, job: full_check },
    Task { kind: "memory", cron: "30 */15 * * * *", is_on: always, job: memory_backup },
    Task {
        kind: "usage",
        cron: "0 1/15 * * * *",
        is_on: |settings, _| settings.track_usage == Some(true),
        job: usage_sample,
    },
    Task {
        kind: "recall",
        cron: "30 1/15 * * * *",
        is_on: |_, paths| paths.recall_file().exists(),
        job: |_| Job::Recall,
    },
    Task { kind: "alerts", cron: "0 2/15 * * * *", is_on: always, job: |_| Job::Alerts },
    Task { kind: "compact", cron: "0 20 3 * * *", is_on: always, job: |_| Job::Compact },
    Task { kind: "verify", cron: "0 50 3 * * Sun", is_on: always, job: |_| Job::Verify },
    Task { kind: "prune-jobs", cron: "0 40 * * * *", is_on: always, job: |_| Job::PruneJobs },
];

fn always(_: &Settings, _: &Paths) -> bool {
    true
}

/// Compares every followed home with the catalogue, in case an event or a job was lost.
fn full_check(settings: &Settings) -> Job {
    Job::Import(Import { roots: roots(settings), scope: Scope::LastDays(settings.look_back_days), explicit: false })
}

pub fn memory_backup(settings: &Settings) -> Job {
    Job::Memory(roots(settings))
}

pub fn usage_sample(settings: &Settings) -> Job {
    Job::Usage(roots(settings))
}

fn roots(settings: &Settings) -> Vec<SourceRoot> {
    followed_homes(settings).unwrap_or_default().iter().map(root_of).collect()
}

impl Task {
    pub fn is_on(&self, settings: &Settings, paths: &Paths) -> bool {
        (self.is_on)(settings, paths)
    }

    pub fn job(&self, settings: &Settings) -> Job {
        (self.job)(settings)
    }

    pub fn next_run(&self, queue: &Queue) -> Result<Timestamp, hansard_queue::Error> {
        let now = Timestamp::now();
        Ok(self.next_after(queue.last_run(self.kind)?.map_or(now, |last| last.min(now))))
    }

    /// Notes a run if one is due. However many times were missed, in sleep or with no watcher, that is one run.
    pub(crate) fn take_if_due(&self, queue: &Queue, now: Timestamp) -> Result<bool, hansard_queue::Error> {
        // A last run in the future means that the clock was put back, and must not hold the task up until then.
        let last = queue.last_run(self.kind)?.filter(|last| *last <= now);
        let is_due = last.is_some_and(|last| self.next_after(last) <= now);
        if is_due || last.is_none() {
            queue.set_last_run(self.kind, now)?;
        }
        Ok(is_due)
    }

    fn next_after(&self, time: Timestamp) -> Timestamp {
        let schedule = cron::Schedule::from_str(self.cron).expect("the schedules above are valid");
        let next = chrono::DateTime::from_timestamp(time.as_second(), 0).and_then(|time| schedule.after(&time).next());
        next.and_then(|next| Timestamp::from_second(next.timestamp()).ok()).unwrap_or(Timestamp::MAX)
    }
}
