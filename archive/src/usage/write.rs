//! Records a round of looks at the homes: one sample for each account.

use std::collections::{BTreeMap, BTreeSet};

use hansard_harnesses::Home;
use hansard_harnesses::limits::{Account, Gap, Outcome};
use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde_json::json;

use super::holds::hold_on;
use super::{Activity, Usage, Warning, warnings};
use crate::Result;
use crate::catalogue::Sql;

pub struct Taken {
    pub home: Home,
    pub outcome: Outcome,
    pub activity: Option<Activity>,
}

impl Usage {
    /// Returns the windows that are nearly spent. Homes that are not in the round are no longer reported on.
    pub fn record(&self, round: &[Taken], now: Timestamp) -> Result<Vec<Warning>> {
        self.records()?.write(|db| {
            db.run("UPDATE homes SET gap = NULL", [])?;
            let (mut by_account, mut left) = (BTreeMap::<i64, &Taken>::new(), BTreeSet::new());
            for taken in round {
                let Taken { home, outcome, .. } = taken;
                let last = last_account(db, home)?;
                let (source, gap) = (home.harness.name(), outcome.result.as_ref().err());
                let failed = gap.is_some_and(|gap| !gap.is_ordinary());
                let account = match &outcome.account {
                    Some(account) if failed || gap.is_none() => Some(account_id(db, source, account)?),
                    _ => last,
                };
                match account {
                    Some(account) => {
                        let best = by_account.entry(account).or_insert(taken);
                        *best = if worth(taken) > worth(best) { taken } else { best };
                    }
                    None if failed => insert(db, None, taken, now)?,
                    None => {}
                }
                left.extend(last.filter(|last| Some(*last) != account));
                // Signing out is one gap, not one for ever after.
                save_home(db, taken, account.filter(|_| failed || gap.is_none()), now)?;
            }
            for account in left.into_iter().filter(|account| !by_account.contains_key(account)) {
                let sql = "INSERT INTO samples (time, source, account, gap) SELECT ?, source, id, ? FROM accounts WHERE id = ?";
                db.run(sql, (now.as_second(), Gap::SignedOut.to_string(), account))?;
                point_at_newest(db, Some(account), false)?;
            }
            let mut found = Vec::new();
            for (account, taken) in by_account {
                insert(db, Some(account), taken, now)?;
                found.extend(warnings::of(db, account, taken, now)?);
            }
            Ok(found)
        })
    }
}

/// Of an account's homes, a reading counts before a failure, and that before a sign-out.
fn worth(taken: &Taken) -> u8 {
    taken.outcome.result.as_ref().map_or_else(|gap| u8::from(!gap.is_ordinary()), |_| 2)
}

fn save_home(db: &Connection, Taken { home, outcome, .. }: &Taken, account: Option<i64>, now: Timestamp) -> Result<()> {
    let (hold, gap) = (hold_on(db, home)?.after(outcome, now), outcome.result.as_ref().err());
    let values = params![
        home.harness.name(),
        home.dir.to_string_lossy(),
        account,
        gap.filter(|gap| **gap != Gap::Absent).map(Gap::to_string),
        gap.is_some_and(|gap| !gap.is_ordinary()),
        hold.refused,
        hold.not_before.map(|time| time.as_second()),
        hold.throttled,
        hold.switched_off,
    ];
    db.run("INSERT OR REPLACE INTO homes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values).map(drop)
}

fn last_account(db: &Connection, home: &Home) -> Result<Option<i64>> {
    db.value(
        "SELECT account FROM homes WHERE source = ? AND dir = ?",
        (home.harness.name(), home.dir.to_string_lossy()),
    )
}

fn account_id(db: &Connection, source: &str, account: &Account) -> Result<i64> {
    let sql = "INSERT INTO accounts (source, key, name) VALUES (?1, ?2, ?3)
               ON CONFLICT DO UPDATE SET name = coalesce(?3, name) RETURNING id";
    Ok(db.query_row(sql, (source, &account.key, &account.name), |row| row.get(0))?)
}

fn insert(db: &Connection, account: Option<i64>, taken: &Taken, now: Timestamp) -> Result<()> {
    let reading = taken.outcome.result.as_ref();
    db.run(
        "INSERT INTO samples (time, source, account, plan, gap, windows, activity) VALUES (?, ?, ?, ?, ?, ?, ?)",
        params![
            now.as_second(),
            taken.home.harness.name(),
            account,
            reading.ok().and_then(|reading| reading.plan.as_ref()),
            reading.err().map(Gap::to_string),
            reading.ok().map(|reading| json!(reading.windows).to_string()),
            taken.activity.as_ref().map(|activity| json!(activity).to_string()),
        ],
    )?;
    point_at_newest(db, account, reading.is_ok())
}

fn point_at_newest(db: &Connection, account: Option<i64>, is_reading: bool) -> Result<()> {
    let sql = "UPDATE accounts SET last_sample = ?1, last_reading = iif(?2, ?1, last_reading) WHERE id = ?3";
    db.run(sql, (db.last_insert_rowid(), is_reading, account)).map(drop)
}
