//! What the running watcher tells `status` and `doctor`.

use std::path::PathBuf;

use hansard_config::Paths;
use serde::{Deserialize, Serialize};

use crate::service::write_if_changed;
use crate::watcher_pid;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub polled: Vec<Polled>,
    /// How many ticks the pass that is running now has outlasted.
    pub skipped_ticks: u32,
    /// Of the last pass that finished.
    pub slowest_steps: Option<String>,
    /// Why workers cannot be kept running.
    pub worker_trouble: Option<String>,
    pub moving_to: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Polled {
    pub folder: PathBuf,
    pub reason: String,
}

impl Report {
    /// Empty when no watcher runs.
    pub fn read(paths: &Paths) -> Report {
        let text = watcher_pid(paths).and_then(|_| std::fs::read(file(paths)).ok());
        text.and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default()
    }

    pub(crate) fn save(&self, paths: &Paths) -> std::io::Result<()> {
        write_if_changed(&file(paths), &serde_json::to_string(self)?).map(drop)
    }
}

fn file(paths: &Paths) -> PathBuf {
    paths.run_dir().join("report.json")
}
