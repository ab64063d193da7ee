//! Finds the windows that are nearly spent, and names each one's period.

use hansard_harnesses::Harness;
use hansard_harnesses::limits::Window;
use jiff::Timestamp;
use rusqlite::Connection;

use super::Taken;
use crate::Result;
use crate::catalogue::Sql;

const NEARLY_SPENT: f64 = 90.0;
/// Reset times that are closer than this are one. Rounding them would split those on either side of a step.
const JITTER_SECONDS: i64 = 600;

pub struct Warning {
    /// The same for one account, window and period.
    pub key: String,
    pub harness: &'static dyn Harness,
    pub account: Option<String>,
    pub window: Window,
}

pub(super) fn of(db: &Connection, account: i64, taken: &Taken, now: Timestamp) -> Result<Vec<Warning>> {
    let mut found = Vec::new();
    for window in taken.outcome.result.iter().flat_map(|reading| &reading.windows) {
        let which = (account, &window.name);
        if window.used_percent < NEARLY_SPENT {
            // Without a reset time, only a fall shows that a period is over.
            db.run("DELETE FROM warnings WHERE account = ? AND name = ? AND resets_at IS NULL", which)?;
        } else if !window.has_reset(now) {
            let sql = "INSERT INTO warnings VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET
                           since = iif(coalesce(abs(resets_at - ?3) > ?5, resets_at < ?4), max(?4, since + 1), since),
                           resets_at = coalesce(?3, iif(resets_at >= ?4, resets_at, NULL))
                       RETURNING since";
            let reset = window.resets_at.map(|time| time.as_second());
            let values = (account, &window.name, reset, now.as_second(), JITTER_SECONDS);
            let since: i64 = db.query_row(sql, values, |row| row.get(0))?;
            found.push(Warning {
                key: format!("limit/{account}/{}/{since}", window.name),
                harness: taken.home.harness,
                account: db.value("SELECT name FROM accounts WHERE id = ?", [account])?,
                window: window.clone(),
            });
        }
    }
    Ok(found)
}
