//! `hansard watcher status`

use std::io::{Write, stdout};
use std::path::PathBuf;

use hansard_config::Paths;
use hansard_queue::{Lane, worker_pid};
use hansard_scheduler::watcher_info;
use jiff::Timestamp;
use serde::Serialize;

use crate::output::{local_minute, plain, print_json};

#[derive(Serialize)]
pub struct WatcherStatus {
    running: bool,
    pid: Option<u32>,
    version: Option<String>,
    program: Option<PathBuf>,
    started_at: Option<Timestamp>,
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
            workers: workers.collect(),
        }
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
    Ok(status
        .workers
        .iter()
        .try_for_each(|worker| writeln!(stdout(), "Worker {}: process {}", worker.name, worker.pid))?)
}
