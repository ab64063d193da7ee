use std::io::{Write, stdout};

use hansard_config::{Paths, Settings};
use hansard_queue::{KindStats, Queue};
use hansard_scheduler::{TASKS, cloud_runs, enabled_services};
use jiff::Timestamp;
use serde::Serialize;

use super::view::duration;
use crate::output::{local_time, plain, print_json, table};

#[derive(Serialize)]
struct Stats {
    paused: bool,
    kinds: Vec<KindStats>,
    schedules: Vec<Schedule>,
}

#[derive(Serialize)]
struct Schedule {
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'static str>,
    last_run: Option<Timestamp>,
    /// `None` while it is off.
    next_run: Option<Timestamp>,
}

pub fn run(json: bool, paths: &Paths, queue: &Queue) -> anyhow::Result<()> {
    // As the watcher does, so that a slip in the file hides no figures.
    let settings = Settings::load(paths).ok().or_else(|| Settings::last_good(paths)).unwrap_or_default();
    let schedules = TASKS.iter().map(|task| {
        Ok(Schedule {
            kind: task.kind,
            source: None,
            last_run: queue.last_run(task.kind)?,
            next_run: task.is_on(&settings, paths).then(|| task.next_run(queue)).transpose()?,
        })
    });
    let refreshes = enabled_services(paths).map(|service| {
        let (last_run, next_run) = cloud_runs(service, queue)?;
        Ok(Schedule { kind: "cloud", source: Some(service.source), last_run, next_run: Some(next_run) })
    });
    let schedules = schedules.chain(refreshes).collect::<anyhow::Result<_>>()?;
    let stats = Stats { paused: queue.is_paused()?, kinds: queue.stats()?, schedules };
    if json {
        return print_json(&stats);
    }

    if !stats.kinds.is_empty() {
        let header = ["KIND", "WAITING", "RUNNING", "RETRYING", "DONE", "FAILED", "CANCELLED", "MEAN", "LONGEST"];
        table(&header, stats.kinds.iter().map(kind_row).collect())?;
        writeln!(stdout())?;
    }
    table(&["TASK", "LAST RUN", "NEXT RUN"], stats.schedules.iter().map(schedule_row).collect())?;
    if stats.paused {
        writeln!(stdout(), "Jobs are paused. To go on, run: hansard jobs resume")?;
    } else if hansard_scheduler::watcher_pid(paths).is_none() {
        writeln!(stdout(), "Scheduled tasks need the watcher. To start it, run: hansard watcher start")?;
    }
    Ok(())
}

fn kind_row(stats: &KindStats) -> Vec<String> {
    let counts = [stats.waiting, stats.running, stats.retrying, stats.done, stats.failed, stats.cancelled];
    let mut row = vec![plain(&stats.kind).into_owned()];
    row.extend(counts.map(|count| count.to_string()));
    row.extend([stats.mean_ms, stats.longest_ms].map(|ms| ms.map(duration).unwrap_or_default()));
    row
}

fn schedule_row(schedule: &Schedule) -> Vec<String> {
    let last = schedule.last_run.map_or_else(|| "never".into(), local_time);
    let next = match schedule.next_run {
        None => "off".into(),
        Some(time) if time <= Timestamp::now() => "due now".into(),
        Some(time) => local_time(time),
    };
    let name = schedule.source.map_or(schedule.kind.into(), |source| format!("{} ({source})", schedule.kind));
    vec![name, last, next]
}
