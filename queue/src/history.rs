//! Reads jobs and their attempts.

use std::time::Duration;

use rusqlite::{Connection, Params, Row};

use crate::queue::{from_milliseconds, from_seconds, rows};
use crate::{Attempt, Error, Job, JobId, JobRecord, KindStats, Progress, Queue, State};

impl Queue {
    /// `None` once the job has been pruned.
    pub fn job(&self, id: JobId) -> Result<Option<JobRecord>, Error> {
        find(&self.connection(), id)
    }

    /// The running jobs, then the others in the order that workers take those which are due.
    pub fn unfinished(&self) -> Result<Vec<JobRecord>, Error> {
        let filter = "status IN ('Pending', 'Queued', 'Running', 'Failed')
                      ORDER BY status IN ('Queued', 'Running') DESC, priority DESC, run_at, number";
        records(&self.connection(), filter, [])
    }

    /// Every job that has not been pruned, newest first.
    pub fn all(&self) -> Result<Vec<JobRecord>, Error> {
        records(&self.connection(), "TRUE ORDER BY number DESC", [])
    }

    /// Oldest first.
    pub fn attempts(&self, id: JobId) -> Result<Vec<Attempt>, Error> {
        let sql = "SELECT * FROM job_attempts WHERE job = ? ORDER BY id";
        rows(&self.connection(), sql, [id], |row| {
            Ok(Attempt {
                started_at: from_milliseconds(row.get("started_ms")?),
                ended_at: row.get::<_, Option<i64>>("ended_ms")?.map(from_milliseconds),
                outcome: row.get("outcome")?,
                error: row.get("error")?,
            })
        })
    }

    pub fn stats(&self) -> Result<Vec<KindStats>, Error> {
        let sql = "
            SELECT kind, sum(state = 'waiting') AS waiting, sum(state = 'running') AS running,
                sum(state = 'retrying') AS retrying, sum(state = 'done') AS done, sum(state = 'failed') AS failed,
                sum(state = 'cancelled') AS cancelled, CAST(avg(ms) AS INTEGER) AS mean_ms, max(ms) AS longest_ms
            FROM all_jobs
            LEFT JOIN (SELECT job, sum(ended_ms - started_ms) AS ms FROM job_attempts WHERE outcome != 'crashed'
                       GROUP BY job) ON job = number AND state = 'done'
            GROUP BY kind ORDER BY kind";
        rows(&self.connection(), sql, [], |row| {
            Ok(KindStats {
                kind: row.get("kind")?,
                waiting: row.get("waiting")?,
                running: row.get("running")?,
                retrying: row.get("retrying")?,
                done: row.get("done")?,
                failed: row.get("failed")?,
                cancelled: row.get("cancelled")?,
                mean_ms: row.get("mean_ms")?,
                longest_ms: row.get("longest_ms")?,
            })
        })
    }
}

pub(crate) fn find(db: &Connection, id: JobId) -> Result<Option<JobRecord>, Error> {
    Ok(records(db, "task = ?", [id.task()])?.pop())
}

fn records(db: &Connection, filter: &str, params: impl Params) -> Result<Vec<JobRecord>, Error> {
    let sql = format!(
        "SELECT *, status = 'Pending' AND lock_by IS NOT NULL AS put_aside,
            (SELECT ended_ms - started_ms FROM job_attempts WHERE job = number AND ended_ms IS NOT NULL
             ORDER BY id DESC LIMIT 1) AS took_ms
         FROM all_jobs WHERE {filter}"
    );
    rows(db, &sql, params, record)
}

fn record(row: &Row<'_>) -> rusqlite::Result<JobRecord> {
    let unsigned = |column| Ok::<_, rusqlite::Error>(row.get::<_, Option<i64>>(column)?.map(i64::unsigned_abs));
    let state = row.get("state")?;
    Ok(JobRecord {
        id: row.get("number")?,
        kind: row.get("kind")?,
        job: Job::decode(row.get_ref("payload")?),
        lane: row.get_ref("lane")?.as_str()?.parse().ok(),
        priority: row.get("priority")?,
        state,
        attempts: row.get::<_, u32>("attempts")? + u32::from(state == State::Running),
        run_at: from_seconds(row.get("run_at")?),
        error: row.get("error")?,
        progress: unsigned("progress_done")?
            .zip(unsigned("progress_total")?)
            .map(|(done, total)| Progress { done, total }),
        took: unsigned("took_ms")?.map(Duration::from_millis),
        put_aside: row.get("put_aside")?,
    })
}
