//! Counts the recent use of an agent that has no plan, from what is archived.

use std::path::Path;

use hansard_harnesses::{Kind, Tokens};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::catalogue::tally::{TOKEN_COLUMNS, tokens_at};
use crate::catalogue::{self, Sql};
use crate::folders::Folders;
use crate::{Error, Result};

pub const ACTIVITY_DAYS: u32 = 30;

/// Its JSON form is stored. What a fork inherited counts once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub days: u32,
    /// Those with a message in these days, subagents too.
    pub sessions: u64,
    /// Prompts and replies.
    pub messages: u64,
    pub tokens: Tokens,
}

/// `None` while nothing of the source is archived.
pub fn activity(archive: &Path, source: &str, now: Timestamp) -> Result<Option<Activity>> {
    let db = match catalogue::open_for_reading(&Folders::checked(archive)?.catalogue()) {
        Err(Error::NoCatalogue) => return Ok(None),
        opened => opened?,
    };
    let _snapshot = db.unchecked_transaction()?;
    if !db.any("SELECT 1 FROM source_totals WHERE source = ? AND sessions > 0", [source])? {
        return Ok(None);
    }
    let since = (now - SignedDuration::from_hours(24 * i64::from(ACTIVITY_DAYS))).as_millisecond();
    let recent = |table: &str| {
        format!(
            "FROM sessions s CROSS JOIN {table} ON session = s.id
             WHERE source = ?1 AND updated_at >= ?2 AND owned AND time >= ?2"
        )
    };
    let (prompt, reply, last) = (Kind::Prompt as u8, Kind::Reply as u8, Kind::Notice as u8);
    let sql = format!(
        "SELECT count(DISTINCT session), count(*) FILTER (WHERE kind IN ({prompt}, {reply})) {} AND kind <= {last}",
        recent("messages")
    );
    let (sessions, messages) = db.query_row(&sql, (source, since), |row| row.try_into())?;
    let mut tokens = Tokens::default();
    let sql = format!("SELECT {TOKEN_COLUMNS} {}", recent("requests"));
    db.all(&sql, (source, since), |row| tokens_at(row, 0).map(|request| tokens += request))?;
    Ok(Some(Activity { days: ACTIVITY_DAYS, sessions, messages, tokens }))
}
