use rusqlite::{Connection, OptionalExtension};

use crate::{Error, Job, JobId, Priority, Queue};

impl Queue {
    /// Adds a job, or returns an equal one that is waiting, raised to `priority` but with its backoff kept.
    ///
    /// A running job is no duplicate: it may already have passed the change that this push is about.
    pub fn push(&self, job: &Job, priority: Priority) -> Result<JobId, Error> {
        let id = self.write(|db| add(db, job, priority))?;
        self.announce(&[job.lane()]);
        Ok(id)
    }

    /// Like [`Queue::push`], but a job that was backing off becomes [`crate::State::Waiting`] and due.
    pub fn push_now(&self, job: &Job, priority: Priority) -> Result<JobId, Error> {
        let id = self.write(|db| {
            let id = add(db, job, priority)?;
            end_backoff(db, id)?;
            Ok(id)
        })?;
        self.announce(&[job.lane()]);
        Ok(id)
    }
}

fn add(db: &Connection, job: &Job, priority: Priority) -> Result<JobId, Error> {
    let (lane, payload) = (job.lane().name(), job.encode());
    let mut find_equal = db.prepare_cached(
        "SELECT number FROM all_jobs
         WHERE lane = ? AND status IN ('Pending', 'Queued', 'Failed') AND payload = ? ORDER BY run_at LIMIT 1",
    )?;
    if let Some(id) = find_equal.query_row((lane, &payload), |row| row.get::<_, JobId>(0)).optional()? {
        db.prepare_cached("UPDATE Jobs SET priority = ?2 WHERE id = ?1 AND priority < ?2")?
            .execute((id.task(), priority))?;
        return Ok(id);
    }

    let id: JobId = db
        .prepare_cached("INSERT INTO job_details (kind, payload) VALUES (?, ?) RETURNING number")?
        .query_row((job.kind(), &payload), |row| row.get(0))?;
    // We decide when a job has failed for good, so apalis gets a limit that it never reaches.
    db.prepare_cached("INSERT INTO Jobs (id, job, job_type, priority, max_attempts) VALUES (?, ?, ?, ?, ?)")?
        .execute((id.task(), id.to_string().into_bytes(), lane, priority, i32::MAX))?;
    Ok(id)
}

fn end_backoff(db: &Connection, id: JobId) -> Result<(), Error> {
    db.execute(
        "UPDATE Jobs SET status = 'Pending', run_at = min(run_at, unixepoch()), last_result = NULL
         WHERE id = ? AND status IN ('Pending', 'Failed')",
        [id.task()],
    )?;
    Ok(())
}
