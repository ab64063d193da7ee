//! What keeps a home from being asked again.

use std::time::Duration;

use hansard_harnesses::Home;
use hansard_harnesses::limits::{Gap, Outcome};
use jiff::Timestamp;
use rusqlite::Connection;

use super::{LAYOUT, Usage, time_at};
use crate::Result;
use crate::catalogue::Sql;

/// Longer than the time between samples, so that at least one is left out.
const FIRST_WAIT: Duration = Duration::from_mins(20);
const MOST_DOUBLINGS: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_hours(24);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hold {
    /// The digest of a credential that must not be tried again.
    pub refused: Option<String>,
    pub(super) not_before: Option<Timestamp>,
    /// How many times in a row.
    pub(super) throttled: u32,
    pub(super) switched_off: bool,
}

impl Hold {
    /// The gap to record in place of asking.
    pub fn gap(&self, now: Timestamp) -> Option<Gap> {
        if self.switched_off {
            return Some(Gap::Misunderstood);
        }
        // A longer wait means that the clock was put back.
        let until = self.not_before.filter(|until| *until > now && *until <= now + LONGEST_WAIT)?;
        Some(Gap::Failed(format!("not asked again before {}, as the last request failed", until.strftime("%F %R UTC"))))
    }

    pub(super) fn after(&self, outcome: &Outcome, now: Timestamp) -> Hold {
        if self.gap(now).is_some() {
            return self.clone();
        }
        let wait = |wait: Duration| Hold {
            not_before: Some(now + wait.min(LONGEST_WAIT)),
            throttled: self.throttled + 1,
            ..self.clone()
        };
        let backoff = FIRST_WAIT * (1 << self.throttled.min(MOST_DOUBLINGS));
        match &outcome.result {
            Ok(_) => Hold::default(),
            Err(Gap::Throttled(asked)) => wait(backoff.max(asked.unwrap_or_default())),
            Err(Gap::Withheld) => wait(backoff),
            // The credential is in a keychain, where a change cannot be seen.
            Err(Gap::Refused) if outcome.credential.is_none() => wait(LONGEST_WAIT),
            Err(Gap::Refused) => Hold { refused: outcome.credential.clone(), ..Hold::default() },
            Err(Gap::Misunderstood) => Hold { switched_off: true, ..Hold::default() },
            Err(_) => self.clone(),
        }
    }
}

pub(super) fn hold_on(db: &Connection, home: &Home) -> Result<Hold> {
    let sql = "SELECT refused, not_before, throttled, switched_off FROM homes WHERE source = ? AND dir = ?";
    let hold = db.first(sql, (home.harness.name(), home.dir.to_string_lossy()), |row| {
        Ok(Hold {
            refused: row.get(0)?,
            not_before: time_at(row, 1)?,
            throttled: row.get(2)?,
            switched_off: row.get(3)?,
        })
    });
    Ok(hold?.unwrap_or_default())
}

impl Usage {
    pub fn hold_on(&self, home: &Home) -> Result<Hold> {
        self.read(|db| hold_on(db, home))
    }

    /// Gives another try to the homes that would otherwise never be asked again. Waits stay.
    pub fn start_over(&self) -> Result<()> {
        let Some(records) = LAYOUT.open(&self.archive)? else { return Ok(()) };
        records.write(|db| db.run("UPDATE homes SET refused = NULL, switched_off = 0", []).map(drop))
    }
}
