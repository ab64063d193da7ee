//! Removes old history. A job that had a failed attempt is worth more than one that simply worked, so it goes last.

use jiff::Timestamp;
use rusqlite::{Connection, named_params};

use crate::queue::rows;
use crate::{Error, JobId, Queue, delivery, trouble};

const DAY: i64 = 24 * 60 * 60;
const SUCCESS_SECONDS: i64 = DAY;
const FAILURE_SECONDS: i64 = 30 * DAY;
/// However many there are, a command that waits for a job gets time to read its result.
const GRACE_SECONDS: i64 = 60;
const MOST_FINISHED: u32 = 1000;
/// Each append is a job, and with no watcher there is no scheduled pruning, so workers prune as they go.
pub(crate) const PRUNE_EVERY: i64 = 200;

impl Queue {
    /// Returns how many jobs it removed.
    pub fn prune(&self) -> Result<usize, Error> {
        self.write(|db| {
            let expired = expired(db, Timestamp::now(), MOST_FINISHED)?;
            for id in &expired {
                db.prepare_cached("DELETE FROM Jobs WHERE id = ?")?.execute([id.task()])?;
                db.prepare_cached("DELETE FROM job_details WHERE number = ?")?.execute([id])?;
            }
            delivery::prune(db)?;
            trouble::prune(db)?;
            Ok(expired.len())
        })
    }

    /// How many jobs [`Queue::prune`] would remove.
    pub fn prunable(&self) -> Result<usize, Error> {
        Ok(expired(&self.connection(), Timestamp::now(), MOST_FINISHED)?.len())
    }
}

pub(crate) fn expired(db: &Connection, now: Timestamp, most: u32) -> Result<Vec<JobId>, Error> {
    let sql = "
        WITH finished AS (
            SELECT number, :now - done_at AS age,
                EXISTS (SELECT * FROM job_attempts a WHERE a.job = number AND a.error IS NOT NULL) AS failure
            FROM all_jobs WHERE status IN ('Done', 'Killed')
        ), aged AS (
            SELECT *, age > iif(failure, :failure_age, :success_age) AS too_old FROM finished
        ), ranked AS (
            SELECT *, row_number() OVER (ORDER BY too_old, failure DESC, age, number DESC) AS place FROM aged
        )
        SELECT number FROM ranked WHERE too_old OR (place > :most AND age > :grace) ORDER BY number";
    let params = named_params! {
        ":now": now.as_second(),
        ":failure_age": FAILURE_SECONDS,
        ":success_age": SUCCESS_SECONDS,
        ":most": most,
        ":grace": GRACE_SECONDS,
    };
    rows(db, sql, params, |row| row.get(0))
}
