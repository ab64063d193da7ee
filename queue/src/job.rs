use std::fmt;
use std::num::ParseIntError;
use std::path::PathBuf;
use std::str::FromStr;

use jiff::Timestamp;
use rusqlite::ToSql;
use rusqlite::types::{FromSql, FromSqlResult, ToSqlOutput, ValueRef};
use serde::{Deserialize, Serialize};

use crate::{Lane, Notice, stored_path};

/// A piece of work. Its JSON form is stored, so a rename needs a serde alias. Unknown fields are refused, so that an
/// older worker leaves a newer job alone instead of doing part of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Job {
    Import(Import),
    Index,
    Rebuild {
        since: Option<Timestamp>,
    },
    Compact,
    Verify,
    PruneJobs,
    Cloud(Refresh),
    /// With the homes of the followed agents.
    Memory(Vec<SourceRoot>),
    Forget(Forget),
    /// Samples plan usage, with the homes of the followed agents.
    Usage(Vec<SourceRoot>),
    /// Puts back the recall entries that have disappeared.
    Recall,
    /// Looks for what keeps failing.
    Alerts,
    Notify(Notice),
    /// One turn of a coordinator or a helper.
    Run {
        run: i64,
        turn: i64,
    },
    /// Looks for turns that have lost their job or their worker.
    WakeRuns,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Forget {
    /// Of sessions and memories.
    pub ids: Vec<String>,
    /// The folder or name of a project that is forgotten whole.
    pub project: Option<String>,
}

/// Fetches what has changed in one cloud service.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Refresh {
    pub source: String,
    /// Otherwise only what is recent on the first page, and the conversations that are unfinished.
    pub every_page: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Import {
    pub roots: Vec<SourceRoot>,
    pub scope: Scope,
    /// Asked for by a command, not by the scheduler.
    pub explicit: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourceRoot {
    pub source: String,
    #[serde(with = "stored_path")]
    pub dir: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    All,
    LastDays(u32),
    Since(Timestamp),
    Files(#[serde(with = "stored_path::list")] Vec<PathBuf>),
}

impl Job {
    pub const KINDS: [&str; 15] = [
        "import",
        "index",
        "rebuild",
        "compact",
        "verify",
        "prune-jobs",
        "cloud",
        "memory",
        "forget",
        "usage",
        "recall",
        "alerts",
        "notify",
        "run",
        "wake-runs",
    ];

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Import(_) => "import",
            Self::Index => "index",
            Self::Rebuild { .. } => "rebuild",
            Self::Compact => "compact",
            Self::Verify => "verify",
            Self::PruneJobs => "prune-jobs",
            Self::Cloud(_) => "cloud",
            Self::Memory(_) => "memory",
            Self::Forget(_) => "forget",
            Self::Usage(_) => "usage",
            Self::Recall => "recall",
            Self::Alerts => "alerts",
            Self::Run { .. } => "run",
            Self::WakeRuns => "wake-runs",
            Self::Notify(_) => "notify",
        }
    }

    pub fn lane(&self) -> Lane {
        match self {
            Self::Import(_) | Self::Index | Self::Rebuild { .. } | Self::Compact | Self::Verify => Lane::Archive,
            Self::Memory(_) | Self::Forget(_) => Lane::Archive,
            Self::Run { .. } | Self::WakeRuns => Lane::Runs,
            Self::PruneJobs | Self::Cloud(_) | Self::Usage(_) | Self::Recall | Self::Alerts | Self::Notify(_) => {
                Lane::Tasks
            }
        }
    }

    /// Equal jobs give equal text, which is how a push finds a duplicate.
    pub(crate) fn encode(&self) -> String {
        serde_json::to_string(self).expect("a job has no map keys or text that JSON could refuse")
    }

    pub(crate) fn decode(payload: ValueRef<'_>) -> Option<Self> {
        serde_json::from_slice(payload.as_bytes().ok()?).ok()
    }
}

/// The greatest runs first. The numbers are stored, and leave room between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Idle = 0,
    Routine = 10,
    Requested = 20,
    Live = 30,
}

impl Priority {
    pub fn name(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Routine => "routine",
            Self::Requested => "requested",
            Self::Live => "live",
        }
    }
}

impl ToSql for Priority {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok((*self as i64).into())
    }
}

impl FromSql for Priority {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let stored = value.as_i64()?;
        let known = [Self::Live, Self::Requested, Self::Routine].into_iter().find(|&known| stored >= known as i64);
        Ok(known.unwrap_or(Self::Idle))
    }
}

/// A job's number. It stays the same over retries and yields, and is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobId(i64);

impl JobId {
    pub(crate) fn is_multiple_of(self, step: i64) -> bool {
        self.0 % step == 0
    }

    /// The id in apalis's table. Twenty-six digits are a valid ULID, and unlike random ones they sort as pushed.
    pub(crate) fn task(self) -> String {
        format!("{:026}", self.0)
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for JobId {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

impl ToSql for JobId {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        self.0.to_sql()
    }
}

impl FromSql for JobId {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}
