//! A job as the commands present it.

use std::collections::{BTreeSet, HashMap};
use std::io::{Write, stdout};

use hansard_config::Paths;
use hansard_queue::{Job, JobId, JobRecord, Lane, Progress, Queue, Scope, SourceRoot, State, WaitReason};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::output::{local_time, shortened};

const LONGEST_TITLE: usize = 60;

#[derive(Serialize)]
pub struct JobView {
    pub id: JobId,
    pub kind: String,
    pub state: State,
    pub attempts: u32,
    pub run_at: Timestamp,
    pub error: Option<String>,
    /// Why it is not running.
    pub waiting: Option<String>,
    pub priority: &'static str,
    pub lane: Option<&'static str>,
    pub summary: String,
    pub progress: Option<Progress>,
    pub took_ms: Option<i64>,
}

/// What holds jobs up at one moment.
pub struct Situation {
    reasons: HashMap<JobId, WaitReason>,
    watcher_runs: bool,
}

impl Situation {
    pub fn now(paths: &Paths, queue: &Queue) -> anyhow::Result<Self> {
        Ok(Self { reasons: queue.wait_reasons()?, watcher_runs: hansard_scheduler::watcher_pid(paths).is_some() })
    }

    pub fn view(&self, record: JobRecord) -> JobView {
        JobView {
            waiting: self.reasons.get(&record.id).map(|&reason| self.explain(reason, &record)),
            summary: record.job.as_ref().map(summary).unwrap_or_default(),
            id: record.id,
            kind: record.kind,
            state: record.state,
            attempts: record.attempts,
            run_at: record.run_at,
            error: record.error,
            priority: record.priority.name(),
            lane: record.lane.map(Lane::name),
            progress: record.progress,
            took_ms: record.took.and_then(|took| took.as_millis().try_into().ok()),
        }
    }

    fn explain(&self, reason: WaitReason, record: &JobRecord) -> String {
        match reason {
            WaitReason::NewerRelease => "needs a newer release".into(),
            WaitReason::Paused => "paused".into(),
            WaitReason::BackingOff => {
                let delay = SignedDuration::from_secs(record.run_at.as_second() - Timestamp::now().as_second());
                format!("backing off, next try in {delay:#}")
            }
            WaitReason::NoWorker if !self.watcher_runs => "no watcher".into(),
            WaitReason::NoWorker => "its worker is starting".into(),
            WaitReason::Behind(other) => format!("behind job {other}"),
        }
    }
}

/// Says what to type when jobs will not move by themselves.
pub fn print_advice(paths: &Paths, queue: &Queue) -> anyhow::Result<()> {
    if queue.is_paused()? {
        writeln!(stdout(), "Jobs are paused. To go on, run: hansard jobs resume")?;
    } else if hansard_scheduler::watcher_pid(paths).is_none()
        && queue.wait_reasons()?.values().any(|reason| matches!(reason, WaitReason::NoWorker | WaitReason::BackingOff))
    {
        writeln!(stdout(), "No watcher is running. Run `hansard watcher start`, or `hansard jobs wait` for one pass.")?;
    }
    Ok(())
}

pub fn duration(ms: i64) -> String {
    // Milliseconds are noise beside minutes.
    let ms = if ms < 10_000 { ms } else { ms - ms % 1000 };
    if ms == 0 { "0ms".into() } else { format!("{:#}", SignedDuration::from_millis(ms)) }
}

pub fn counted(count: usize, noun: &str) -> String {
    crate::output::counted(count as u64, noun)
}

fn summary(job: &Job) -> String {
    match job {
        Job::Import(import) => {
            let mut sources = sources(&import.roots);
            let scope = match &import.scope {
                Scope::All => "everything".into(),
                Scope::LastDays(days) => format!("last {}", counted(*days as usize, "day")),
                Scope::Since(since) => format!("since {}", local_time(*since)),
                Scope::Files(files) => counted(files.len(), "file"),
            };
            sources.push(&scope);
            sources.join(", ")
        }
        Job::Cloud(refresh) => {
            format!("{}, {}", refresh.source, if refresh.every_page { "every page" } else { "recent" })
        }
        Job::Run { run, turn } => format!("run {run}, turn {turn}"),
        Job::Rebuild { since: Some(since) } => format!("since {}", local_time(*since)),
        Job::Usage(roots) => sources(roots).join(", "),
        Job::Recall => "entries that have disappeared".into(),
        Job::Alerts => "work that keeps failing".into(),
        Job::Notify(notice) => format!("{}: {}", notice.kind.name(), shortened(&notice.title, LONGEST_TITLE)),
        _ => String::new(),
    }
}

fn sources(roots: &[SourceRoot]) -> Vec<&str> {
    BTreeSet::from_iter(roots.iter().map(|root| root.source.as_str())).into_iter().collect()
}
