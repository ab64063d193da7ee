//! Samples of plan usage, which cannot be taken again.

mod activity;
mod holds;
mod report;
#[cfg(test)]
mod tests;
mod warnings;
mod write;

use std::path::{Path, PathBuf};

use hansard_harnesses::limits::Window;
use jiff::Timestamp;
use rusqlite::Row;
use rusqlite::types::Type;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use activity::{ACTIVITY_DAYS, Activity, activity};
pub use holds::Hold;
pub use report::{AccountUsage, Limit, Report, TREND_STEP_HOURS, TREND_STEPS, Unsampled};
pub use warnings::Warning;
pub use write::Taken;

use crate::Result;
use crate::records::{Layout, Records};

pub(crate) const LAYOUT: Layout = Layout { file: "usage.db", migrations: &[include_str!("schema.sql")] };
/// What [`sample_at`] reads.
const SAMPLES: &str = "SELECT s.time, s.source, a.id, a.name, s.plan, s.gap, s.windows, s.activity
    FROM samples s LEFT JOIN accounts a ON a.id = s.account";

/// A reading, or a gap.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sample {
    pub time: Timestamp,
    pub source: String,
    /// `None` for a gap in a home whose account was never learnt.
    pub account_id: Option<i64>,
    pub account: Option<String>,
    pub plan: Option<String>,
    /// Why there are no figures.
    pub gap: Option<String>,
    pub windows: Vec<Window>,
    pub activity: Option<Activity>,
}

pub struct Usage {
    archive: PathBuf,
}

impl Usage {
    pub fn at(archive: &Path) -> Usage {
        Usage { archive: archive.to_owned() }
    }

    fn read<T: Default>(&self, work: impl FnOnce(&rusqlite::Connection) -> Result<T>) -> Result<T> {
        LAYOUT.open(&self.archive)?.map_or(Ok(T::default()), |records| records.read(work))
    }

    fn records(&self) -> Result<Records> {
        LAYOUT.create(&self.archive)
    }
}

fn sample_at(row: &Row) -> rusqlite::Result<Sample> {
    Ok(Sample {
        time: time_at(row, 0)?.unwrap_or_default(),
        source: row.get(1)?,
        account_id: row.get(2)?,
        account: row.get(3)?,
        plan: row.get(4)?,
        gap: row.get(5)?,
        windows: json_at(row, 6)?.unwrap_or_default(),
        activity: json_at(row, 7)?,
    })
}

fn time_at(row: &Row, column: usize) -> rusqlite::Result<Option<Timestamp>> {
    Ok(row.get::<_, Option<i64>>(column)?.and_then(|seconds| Timestamp::from_second(seconds).ok()))
}

fn json_at<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<Option<T>> {
    let parsed = row.get_ref(column)?.as_str_or_null()?.map(serde_json::from_str).transpose();
    parsed.map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}
