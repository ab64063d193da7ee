//! What the samples say now, and what they said.

use hansard_harnesses::limits::Window;
use jiff::{SignedDuration, Timestamp};
use rusqlite::Connection;
use serde::Serialize;

use super::{Activity, SAMPLES, Sample, Usage, sample_at};
use crate::Result;
use crate::catalogue::Sql;

pub const TREND_STEPS: usize = 24;
pub const TREND_STEP_HOURS: usize = 2;
/// Two samples have been missed by then.
const STALE_AFTER: SignedDuration = SignedDuration::from_mins(35);

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    pub accounts: Vec<AccountUsage>,
    pub unsampled: Vec<Unsampled>,
}

/// An account's last reading.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AccountUsage {
    pub id: i64,
    pub source: String,
    pub account: Option<String>,
    pub plan: Option<String>,
    pub homes: Vec<String>,
    pub read_at: Option<Timestamp>,
    /// Whether the reading is old, or a sample has failed since.
    pub stale: bool,
    /// Why the last sample failed, if it did.
    pub gap: Option<String>,
    pub limits: Vec<Limit>,
    pub activity: Option<Activity>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Limit {
    pub name: String,
    pub minutes: Option<u32>,
    /// `None` once the reset time has passed.
    pub used_percent: Option<f64>,
    pub resets_at: Option<Timestamp>,
    /// The highest figure in each step, oldest first, and `None` where there was no reading.
    pub trend: Vec<Option<f64>>,
}

/// A home that gives no account to report on.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Unsampled {
    pub source: String,
    pub home: String,
    pub reason: String,
    /// False when there is simply nothing to sample.
    pub failed: bool,
}

impl Usage {
    /// For the given sources or, with none, for all.
    pub fn report(&self, sources: &[String], now: Timestamp) -> Result<Report> {
        self.read(|db| {
            let span = SignedDuration::from_hours((TREND_STEPS * TREND_STEP_HOURS) as i64);
            let recent = samples(db, sources, Some(now - span))?;
            let sample = |id: Option<i64>| db.first(&format!("{SAMPLES} WHERE s.id = ?"), [id], sample_at);
            let mut report = Report::default();
            let sql = "SELECT id, last_sample, last_reading FROM accounts ORDER BY source, name, id";
            for (id, last, reading) in db.all(sql, [], |row| row.try_into())? {
                let Some(last) = sample(last)?.filter(|last| is_among(sources, &last.source)) else { continue };
                let reading = sample(reading)?;
                let read_at = reading.as_ref().map(|reading| reading.time);
                let Sample { plan, windows, activity, .. } = reading.unwrap_or(last.clone());
                let own: Vec<_> = recent.iter().filter(|sample| sample.account_id == Some(id)).collect();
                report.accounts.push(AccountUsage {
                    id,
                    source: last.source,
                    account: last.account,
                    plan,
                    homes: db.column("SELECT dir FROM homes WHERE account = ? ORDER BY dir", [id])?,
                    read_at,
                    stale: last.gap.is_some() || now.duration_since(last.time) > STALE_AFTER,
                    gap: last.gap,
                    limits: windows.into_iter().map(|window| limit(window, &own, now)).collect(),
                    activity,
                });
            }
            let sql = "SELECT source, dir, gap, failed FROM homes WHERE account IS NULL AND gap IS NOT NULL";
            report.unsampled = db.all(sql, [], |row| {
                Ok(Unsampled { source: row.get(0)?, home: row.get(1)?, reason: row.get(2)?, failed: row.get(3)? })
            })?;
            report.unsampled.retain(|home| is_among(sources, &home.source));
            Ok(report)
        })
    }

    /// Oldest first.
    pub fn history(&self, sources: &[String], since: Option<Timestamp>) -> Result<Vec<Sample>> {
        self.read(|db| samples(db, sources, since))
    }
}

fn is_among(sources: &[String], source: &String) -> bool {
    sources.is_empty() || sources.contains(source)
}

fn samples(db: &Connection, sources: &[String], since: Option<Timestamp>) -> Result<Vec<Sample>> {
    let sql = format!(
        "{SAMPLES} WHERE s.time >= ?1 AND (?2 = '[]' OR s.source IN (SELECT value FROM json_each(?2)))
         ORDER BY s.time, s.id"
    );
    let since = since.map_or(i64::MIN, |since| since.as_second());
    db.all(&sql, (since, serde_json::json!(sources).to_string()), sample_at)
}

fn limit(window: Window, samples: &[&Sample], now: Timestamp) -> Limit {
    let mut trend = vec![None; TREND_STEPS];
    for sample in samples {
        let steps_ago = now.duration_since(sample.time).as_hours().max(0) as usize / TREND_STEP_HOURS;
        let used = sample.windows.iter().find(|then| then.name == window.name).map(|then| then.used_percent);
        if let Some(step) = trend.iter_mut().nth_back(steps_ago).filter(|step| used > **step) {
            *step = used;
        }
    }
    let used_percent = (!window.has_reset(now)).then_some(window.used_percent);
    Limit { name: window.name, minutes: window.minutes, used_percent, resets_at: window.resets_at, trend }
}
