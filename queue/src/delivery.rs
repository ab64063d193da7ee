//! What became of each notice at each destination.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row};
use serde::Serialize;

use crate::error::by_name;
use crate::queue::{from_milliseconds, from_seconds, rows};
use crate::{Error, Queue};

/// Since its last push, so a key is remembered for as long as its event goes on.
const KEPT_SECONDS: i64 = 90 * 24 * 60 * 60;
const DELIVERIES: &str = "SELECT * FROM deliveries JOIN notices USING (key)";

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Delivery {
    pub key: String,
    pub kind: String,
    pub destination: String,
    #[serde(rename = "result")]
    pub fate: Fate,
    pub reason: Option<String>,
    pub tries: u32,
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Sent,
    /// The only fate that leads to another try.
    Retrying,
    /// It may have arrived.
    Unconfirmed,
    Failed,
    /// The machine has no such destination.
    Unavailable,
    /// It waited too long.
    Dropped,
}

impl Fate {
    const ALL: [Self; 6] =
        [Self::Sent, Self::Retrying, Self::Unconfirmed, Self::Failed, Self::Unavailable, Self::Dropped];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sent => "sent",
            Self::Retrying => "retrying",
            Self::Unconfirmed => "unconfirmed",
            Self::Failed => "failed",
            Self::Unavailable => "unavailable",
            Self::Dropped => "dropped",
        }
    }
}

impl Queue {
    /// `None` for a key that was never pushed, or so long ago that it is pruned.
    pub fn first_pushed(&self, key: &str) -> Result<Option<Timestamp>, Error> {
        let sql = "SELECT first_pushed FROM notices WHERE key = ?";
        Ok(self.connection().query_row(sql, [key], |row| row.get(0)).optional()?.map(from_seconds))
    }

    pub fn delivery(&self, key: &str, destination: &str) -> Result<Option<Delivery>, Error> {
        let sql = format!("{DELIVERIES} WHERE key = ? AND destination = ?");
        Ok(self.connection().query_row(&sql, [key, destination], delivery).optional()?)
    }

    /// Newest first.
    pub fn recent_deliveries(&self, most: u32) -> Result<Vec<Delivery>, Error> {
        rows(&self.connection(), &format!("{DELIVERIES} ORDER BY at_ms DESC LIMIT ?"), [most], delivery)
    }

    /// Does nothing for a key that is not known.
    pub fn set_fate(
        &self,
        key: &str,
        destination: &str,
        fate: Fate,
        reason: Option<&str>,
        tries: u32,
    ) -> Result<(), Error> {
        let sql = "REPLACE INTO deliveries SELECT key, ?2, ?3, ?4, ?5, ?6 FROM notices WHERE key = ?1";
        let now = Timestamp::now().as_millisecond();
        Ok(self.connection().execute(sql, (key, destination, fate.name(), reason, tries, now)).map(drop)?)
    }

    /// Leaves no notice's title or body in the queue's files. One that still waits goes out without its text.
    pub fn erase_notice_texts(&self) -> Result<(), Error> {
        let db = self.connection();
        // Pruned jobs linger in free pages, and old pages in the log.
        db.execute_batch(
            "UPDATE job_details SET payload = json_set(payload,
                '$.notify.title', 'Something needs you',
                '$.notify.body', 'The text of this notice was erased by hansard forget.')
             WHERE kind = 'notify';
             PRAGMA temp_store = MEMORY;
             VACUUM",
        )?;
        let was_blocked = db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        if was_blocked { Err(Error::InUse) } else { Ok(()) }
    }
}

pub(crate) fn prune(db: &Connection) -> Result<(), Error> {
    Ok(db.execute("DELETE FROM notices WHERE last_pushed < unixepoch() - ?", [KEPT_SECONDS]).map(drop)?)
}

fn delivery(row: &Row<'_>) -> rusqlite::Result<Delivery> {
    Ok(Delivery {
        key: row.get("key")?,
        kind: row.get("kind")?,
        destination: row.get("destination")?,
        // One that a newer release wrote must not lead to a second sending.
        fate: by_name(&Fate::ALL, Fate::name, row.get_ref("fate")?.as_str()?).unwrap_or(Fate::Unconfirmed),
        reason: row.get("reason")?,
        tries: row.get("tries")?,
        at: from_milliseconds(row.get("at_ms")?),
    })
}
