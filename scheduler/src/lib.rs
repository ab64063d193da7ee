//! Turns file events, 30-second ticks and cron times into jobs, and keeps workers running. With its workers, this is
//! "the watcher". It never reads a transcript or opens the archive.
//!
//! One thread runs the loop in `watcher.rs`. File events, signals and the queue's doorbell reach it as messages, and it
//! sleeps until the next one or the next deadline. What is due is decided in `agenda/`, which is handed the time.

mod absent;
mod agenda;
mod briefly;
mod cloud;
mod events;
mod host;
mod lock;
mod report;
mod service;
mod signals;
mod sources;
mod supervisor;
mod tasks;
mod ticks;
mod upgrade;
mod watcher;

pub use cloud::{cloud_runs, enabled_services};
use hansard_queue::Now;
pub use lock::{WatcherInfo, watcher_info, watcher_pid};
pub use report::{Polled, Report};
pub use service::{Login, LoginStatus, Service, Started, Wish};
pub use sources::{followed_homes, followed_sources, homes_of, obstacle, root_of};
pub use supervisor::{OTHER_RELEASE, Supervisor};
pub use tasks::{TASKS, Task, memory_backup, usage_sample};
pub use upgrade::{RELEASE, RELEASE_GREETING, own_program};
pub use watcher::{Ended, watch};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Queue(#[from] hansard_queue::Error),
    #[error(transparent)]
    Settings(#[from] hansard_config::Error),
    #[error("in the settings: {0}")]
    Source(#[from] hansard_harnesses::UnknownSource),
    #[error(transparent)]
    ServiceFile(#[from] hansard_config::NotPlainText),
    #[error("the watcher did not start; `hansard watcher start --foreground` shows why")]
    WillNotStart,
    #[error("the watcher, process {0}, has not stopped")]
    WillNotStop(u32),
    #[error("cannot {action}: {cause}")]
    Io { action: &'static str, cause: std::io::Error },
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

fn cannot(action: &'static str) -> impl FnOnce(std::io::Error) -> Error {
    move |cause| Error::Io { action, cause }
}
