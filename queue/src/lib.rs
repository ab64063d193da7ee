//! Hansard's durable job queue: what can be asked for, and what became of it. It does not know what a job does.
//!
//! Any process may open the [`Queue`] and push. Each [`Lane`] has at most one worker, which [`run_worker`] runs.
//! apalis owns the `Jobs` table, and its worker orders, claims and hands out the jobs. We record each result ourselves
//! (`attempt.rs`), because apalis has no yield, no stored backoff and no history, and those must change in the same
//! transaction as the job's state.
//!
//! The whole API blocks, and must not be called from async code.

mod attempt;
mod clock;
mod cloud;
mod control;
mod database;
mod delivery;
mod doorbell;
mod error;
mod history;
mod job;
mod lane;
mod lock;
mod notice;
mod prune;
mod push;
mod queue;
mod record;
mod stored_path;
mod trouble;
mod waiting;
mod worker;

pub use attempt::Verdict;
pub use clock::Now;
pub use cloud::CloudTime;
pub use delivery::{Delivery, Fate};
pub use doorbell::Doorbell;
pub use error::Error;
pub use job::{Forget, Import, Job, JobId, Priority, Refresh, Scope, SourceRoot};
pub use lane::Lane;
pub use lock::worker_pid;
pub use notice::{Notice, NoticeKind};
pub use queue::Queue;
pub use record::{Attempt, JobRecord, KindStats, Outcome, Progress, State};
pub use trouble::{Episode, Streak};
pub use waiting::WaitReason;
pub use worker::{Context, StopSignal, WorkerEnd, WorkerOptions, run_wide_worker, run_worker};

#[cfg(test)]
mod tests;
