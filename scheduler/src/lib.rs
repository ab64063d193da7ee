//! Turns file events, 30-second ticks and cron times into jobs, and keeps workers running. With its workers, this is
//! "the watcher". It never reads a transcript or opens the archive.
//!
//! One thread runs the loop in `watcher.rs`. File events, signals and the queue's doorbell reach it as messages, and it
//! sleeps until the next one or the next deadline. What is due is decided in `agenda/`, which is handed the time.

mod agenda;
mod events;
mod lock;
mod sources;
mod supervisor;
mod tasks;
mod ticks;
mod watcher;

use hansard_queue::Now;
pub use lock::{WatcherInfo, watcher_info, watcher_pid};
pub use sources::{followed_homes, homes_of, root_of};
pub use supervisor::Supervisor;
pub use tasks::{TASKS, Task};
pub use watcher::{Ended, watch};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Queue(#[from] hansard_queue::Error),
    #[error(transparent)]
    Settings(#[from] hansard_config::Error),
    #[error("in the settings: {0}")]
    Source(#[from] hansard_harnesses::UnknownSource),
    #[error("cannot {action}: {cause}")]
    Io { action: &'static str, cause: std::io::Error },
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

fn cannot(action: &'static str) -> impl FnOnce(std::io::Error) -> Error {
    move |cause| Error::Io { action, cause }
}
