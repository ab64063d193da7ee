//! Work that keeps failing, and whether the user knows.

use rusqlite::Connection;

use crate::queue::rows;
use crate::{Error, Job, JobId, Queue};

/// How long a job that has failed for good still counts, which gives the next equal one time to come.
const AFTER_GIVING_UP_SECONDS: i64 = 24 * 60 * 60;

/// Attempts of equal jobs that failed with no success between them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Streak {
    pub job: Job,
    pub failures: u32,
    /// The last one.
    pub error: String,
}

/// A time during which something was wrong at every look.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Episode {
    /// It is never used again.
    pub number: i64,
    pub looks: u32,
    pub is_told: bool,
}

impl Queue {
    /// The longest first, without work that was cancelled or given up long ago.
    pub fn streaks(&self) -> Result<Vec<Streak>, Error> {
        let sql = "
            SELECT * FROM streaks WHERE payload IN (
                SELECT payload FROM all_jobs
                WHERE state IN ('waiting', 'running', 'retrying') OR (state = 'failed' AND done_at > unixepoch() - ?))
            ORDER BY failures DESC";
        let streaks = rows(&self.connection(), sql, [AFTER_GIVING_UP_SECONDS], |row| {
            let (failures, error) = (row.get("failures")?, row.get("error")?);
            Ok(Job::decode(row.get_ref("payload")?).map(|job| Streak { job, failures, error }))
        })?;
        Ok(streaks.into_iter().flatten().collect())
    }

    /// Notes one look, which found these distinct subjects wrong and so ends all other episodes. Returns one for each.
    pub fn note_episodes(&self, subjects: &[&str]) -> Result<Vec<Episode>, Error> {
        self.write(|db| {
            let list = serde_json::Value::from(subjects).to_string();
            db.execute("DELETE FROM episodes WHERE subject NOT IN (SELECT value FROM json_each(?))", [list])?;
            let sql = "INSERT INTO episodes (subject) VALUES (?) ON CONFLICT DO UPDATE SET looks = looks + 1
                       RETURNING number, looks, told";
            let note = |subject| {
                let (number, looks, is_told) = db.query_row(sql, [subject], |row| row.try_into())?;
                Ok(Episode { number, looks, is_told })
            };
            subjects.iter().map(note).collect()
        })
    }

    pub fn set_told(&self, episode: &Episode) -> Result<(), Error> {
        Ok(self.connection().execute("UPDATE episodes SET told = TRUE WHERE number = ?", [episode.number]).map(drop)?)
    }
}

/// Notices are left out: their text may be in one place only.
pub(crate) fn note_failure(db: &Connection, id: JobId, error: &str) -> Result<(), Error> {
    let sql = "INSERT INTO streaks SELECT payload, 1, ?2 FROM job_details WHERE number = ?1 AND kind != 'notify'
               ON CONFLICT DO UPDATE SET failures = failures + 1, error = ?2";
    Ok(db.execute(sql, (id, error)).map(drop)?)
}

pub(crate) fn note_success(db: &Connection, id: JobId) -> Result<(), Error> {
    let sql = "DELETE FROM streaks WHERE payload = (SELECT payload FROM job_details WHERE number = ?)";
    Ok(db.prepare_cached(sql)?.execute([id]).map(drop)?)
}

pub(crate) fn prune(db: &Connection) -> Result<(), Error> {
    Ok(db.execute("DELETE FROM streaks WHERE payload NOT IN (SELECT payload FROM job_details)", []).map(drop)?)
}
