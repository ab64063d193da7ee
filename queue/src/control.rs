//! What a person can do to the queue: pause, cancel and retry.

use rusqlite::Connection;

use crate::{Error, JobId, JobRecord, Lane, Queue, State, attempt, history, worker_pid};

impl Queue {
    pub fn is_paused(&self) -> Result<bool, Error> {
        Ok(self.connection().prepare_cached("SELECT * FROM pause")?.exists([])?)
    }

    /// While paused no job starts, and running ones are asked to yield. A pause lasts over restarts.
    pub fn set_paused(&self, paused: bool) -> Result<(), Error> {
        self.connection().execute(if paused { "REPLACE INTO pause VALUES (1)" } else { "DELETE FROM pause" }, [])?;
        self.announce(&Lane::ALL);
        Ok(())
    }

    /// Returns the job's new state. That is [`State::Running`] when its handler has yet to stop.
    pub fn cancel(&self, id: JobId) -> Result<State, Error> {
        self.write(|db| {
            let record = existing(db, id)?;
            if matches!(record.state, State::Done | State::Failed) {
                return Err(Error::CannotCancel { id, state: record.state });
            }
            db.execute("UPDATE job_details SET cancelled = TRUE WHERE number = ?", [id])?;
            db.execute(
                "UPDATE Jobs SET status = 'Killed', done_at = unixepoch(), lock_by = NULL, last_result = NULL
                 WHERE id = ? AND status IN ('Pending', 'Queued', 'Failed')",
                [id.task()],
            )?;
            if record.state == State::Running
                && let Some(lane) = record.lane.filter(|&lane| worker_pid(self.dir(), lane).is_none())
            {
                attempt::reclaim(db, lane)?;
            }
            Ok(existing(db, id)?.state)
        })
    }

    /// Makes a job that failed, was cancelled or is backing off due now, with a fresh allowance of attempts.
    pub fn retry(&self, id: JobId) -> Result<(), Error> {
        self.write(|db| {
            if let state @ (State::Running | State::Done) = existing(db, id)?.state {
                return Err(Error::CannotRetry { id, state });
            }
            db.execute("UPDATE job_details SET cancelled = FALSE, failures = 0, crashes = 0 WHERE number = ?", [id])?;
            db.execute(
                "UPDATE Jobs SET status = 'Pending', run_at = unixepoch(), done_at = NULL, last_result = NULL
                 WHERE id = ? AND status IN ('Failed', 'Killed')",
                [id.task()],
            )?;
            Ok(())
        })?;
        self.announce(&Lane::ALL);
        Ok(())
    }
}

fn existing(db: &Connection, id: JobId) -> Result<JobRecord, Error> {
    history::find(db, id)?.ok_or(Error::NoSuchJob(id))
}
