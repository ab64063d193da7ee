//! What the queue tells about its jobs.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use serde::Serialize;

use crate::error::{Error, by_name};
use crate::{Job, JobId, Lane, Priority};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobRecord {
    pub id: JobId,
    pub kind: String,
    /// `None` when a newer release pushed it.
    pub job: Option<Job>,
    pub lane: Option<Lane>,
    pub priority: Priority,
    pub state: State,
    /// With the one that is running, and without those that yielded.
    pub attempts: u32,
    /// When it is or was due.
    pub run_at: Timestamp,
    /// Why it is [`State::Retrying`] or [`State::Failed`].
    pub error: Option<String>,
    pub progress: Option<Progress>,
    /// The length of the last attempt that ended.
    pub took: Option<Duration>,
    /// A worker could not read it.
    pub(crate) put_aside: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Waiting,
    Running,
    Retrying,
    Done,
    Failed,
    Cancelled,
}

impl State {
    pub const ALL: [Self; 6] =
        [Self::Waiting, Self::Running, Self::Retrying, Self::Done, Self::Failed, Self::Cancelled];

    pub fn name(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Running => "running",
            Self::Retrying => "retrying",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }

    pub fn is_finished(self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::Cancelled)
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for State {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        by_name(&Self::ALL, Self::name, name)
    }
}

impl FromSql for State {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_str()?.parse().map_err(FromSqlError::other)
    }
}

/// One turn of a job in a worker.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Attempt {
    pub started_at: Timestamp,
    /// After a crash, when that was noticed.
    pub ended_at: Option<Timestamp>,
    pub outcome: Outcome,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Running,
    Done,
    Yielded,
    Failed,
    Aborted,
    Crashed,
}

impl Outcome {
    const ALL: [Self; 6] = [Self::Running, Self::Done, Self::Yielded, Self::Failed, Self::Aborted, Self::Crashed];

    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Done => "done",
            Self::Yielded => "yielded",
            Self::Failed => "failed",
            Self::Aborted => "aborted",
            Self::Crashed => "crashed",
        }
    }
}

impl FromSql for Outcome {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        by_name(&Self::ALL, Self::name, value.as_str()?).map_err(FromSqlError::other)
    }
}

/// Figures for one kind of job, over the history that has not been pruned.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct KindStats {
    pub kind: String,
    pub waiting: u32,
    pub running: u32,
    pub retrying: u32,
    pub done: u32,
    pub failed: u32,
    pub cancelled: u32,
    /// Working time of a job that succeeded, over all of its attempts.
    pub mean_ms: Option<i64>,
    pub longest_ms: Option<i64>,
}
