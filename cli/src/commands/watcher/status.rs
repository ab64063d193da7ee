//! `hansard watcher status`

use std::io::{Write, stdout};
use std::path::PathBuf;

use hansard_archive::Archive;
use hansard_config::Paths;
use hansard_queue::{Lane, worker_pid};
use hansard_scheduler::{Report, Service, Wish, watcher_info};
use jiff::Timestamp;
use serde::Serialize;

use crate::output::{counted, local_minute, plain, print_json};

#[derive(Serialize)]
pub struct WatcherStatus {
    pub running: bool,
    pid: Option<u32>,
    pub version: Option<String>,
    pub program: Option<PathBuf>,
    started_at: Option<Timestamp>,
    /// Whether it should be running.
    pub wish: Wish,
    #[serde(flatten)]
    pub report: Report,
    /// Archived files that wait to be parsed again.
    files_to_refresh: u64,
    /// An idle worker exits, so there may be none.
    workers: Vec<Worker>,
}

#[derive(Serialize)]
struct Worker {
    name: &'static str,
    pid: u32,
}

impl WatcherStatus {
    pub fn read(paths: &Paths) -> WatcherStatus {
        let workers = Lane::ALL
            .into_iter()
            .filter_map(|lane| Some(Worker { name: lane.name(), pid: worker_pid(&paths.queue_dir(), lane)? }));
        let info = watcher_info(paths);
        WatcherStatus {
            running: info.is_some(),
            pid: info.as_ref().map(|info| info.pid),
            started_at: info.as_ref().map(|info| info.started_at),
            version: info.as_ref().map(|info| info.version.clone()),
            program: info.map(|info| info.program),
            wish: Service::new(paths).wish(),
            report: Report::read(paths),
            files_to_refresh: Archive::open(&paths.archive_dir())
                .and_then(|archive| archive.files_to_refresh())
                .unwrap_or(0),
            workers: workers.collect(),
        }
    }

    /// What is out of the ordinary, as labelled lines.
    pub fn notes(&self) -> Vec<(&'static str, String)> {
        let polled = self
            .report
            .polled
            .iter()
            .map(|polled| ("Polling", format!("{}, because {}", polled.folder.display(), polled.reason)));
        let moving = self
            .report
            .moving_to
            .iter()
            .map(|program| ("Watcher move", format!("to {}, once no job is running", program.display())));
        let refresh = (self.files_to_refresh > 0)
            .then(|| ("Archive refresh", format!("{} to go", counted(self.files_to_refresh, "file"))));
        polled.chain(moving).chain(refresh).collect()
    }

    pub fn describe(&self) -> String {
        match (self.pid, &self.version, &self.program) {
            (Some(pid), Some(version), Some(program)) => {
                format!(
                    "running since {} as process {pid}, release {version} at {}",
                    local_minute(self.started_at),
                    program.display()
                )
            }
            _ if self.wish == Wish::Stopped => "stopped; `hansard watcher start` starts it".to_owned(),
            _ => "not running; `hansard watcher start` starts it".to_owned(),
        }
    }
}

pub fn run(paths: &Paths, json: bool) -> anyhow::Result<()> {
    let status = WatcherStatus::read(paths);
    if json {
        return print_json(&status);
    }
    writeln!(stdout(), "Watcher: {}", plain(&status.describe()))?;
    status.notes().iter().try_for_each(|(name, text)| writeln!(stdout(), "{name}: {}", plain(text)))?;
    Ok(status
        .workers
        .iter()
        .try_for_each(|worker| writeln!(stdout(), "Worker {}: process {}", worker.name, worker.pid))?)
}
