//! The start and end of an attempt, and what each ending means for the job.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension};

use crate::queue::rows;
use crate::{Error, Job, JobId, Lane, Outcome, Priority, trouble};

/// About ten hours of trying.
const MOST_FAILURES: u32 = 25;
/// Fewer, because each crash also holds up the lane's other jobs.
const MOST_CRASHES: u32 = 5;
const CRASH_ERROR: &str = "the worker died while running this job";

/// A handler's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Done,
    /// There is more to do. The job waits again in its old place, with no attempt spent.
    Yield,
    /// As a yield, but to the very end of the line, so that every other job that is due gets a turn.
    GiveWay,
    /// Try again at this time, for this reason. However often that happens, the job does not fail for good.
    NotBefore(Timestamp, String),
    /// Try again after 1, 2, 4 and at most 30 minutes.
    Failed(String),
    /// Trying again would not help.
    Abort(String),
}

/// Starts a job that apalis has claimed. `None` when it was cancelled meanwhile, or has to wait for a newer worker.
pub(crate) fn begin(db: &Connection, id: JobId) -> Result<Option<Job>, Error> {
    let claimed = db
        .prepare_cached("SELECT payload FROM all_jobs WHERE task = ? AND status = 'Queued'")?
        .query_row([id.task()], |row| Ok(Job::decode(row.get_ref(0)?)))
        .optional()?;
    let Some(job) = claimed else { return Ok(None) };
    if job.is_none() {
        // Its lock holder stays, which makes apalis pass over it.
        db.execute("UPDATE Jobs SET status = 'Pending' WHERE id = ?", [id.task()])?;
        tracing::warn!("job {id} needs a newer release, and waits for one");
        return Ok(None);
    }
    db.prepare_cached("UPDATE Jobs SET status = 'Running', last_result = NULL WHERE id = ?")?.execute([id.task()])?;
    db.prepare_cached("INSERT INTO job_attempts (job, started_ms) VALUES (?, ?)")?
        .execute((id, Timestamp::now().as_millisecond()))?;
    Ok(job)
}

pub(crate) fn finish(db: &Connection, id: JobId, verdict: &Verdict) -> Result<(), Error> {
    match verdict {
        Verdict::Done => end(db, id, Outcome::Done, None),
        Verdict::Yield => end(db, id, Outcome::Yielded, None),
        Verdict::GiveWay => {
            end(db, id, Outcome::Yielded, None)?;
            let sql = "UPDATE Jobs SET priority = ?, run_at = unixepoch() WHERE id = ? AND status = 'Pending'";
            Ok(db.execute(sql, (Priority::Idle, id.task())).map(drop)?)
        }
        Verdict::NotBefore(time, error) => {
            db.execute("UPDATE job_details SET failures = 0 WHERE number = ?", [id])?;
            end(db, id, Outcome::Failed, Some(error))?;
            // Whole seconds are stored, and too early is worse than too late.
            let sql = "UPDATE Jobs SET run_at = ? + 1 WHERE id = ? AND status = 'Failed'";
            Ok(db.execute(sql, (time.as_second(), id.task())).map(drop)?)
        }
        Verdict::Failed(error) => end(db, id, Outcome::Failed, Some(error)),
        Verdict::Abort(error) => end(db, id, Outcome::Aborted, Some(error)),
    }
}

/// Frees whatever the lane's last worker held. The caller must know that no worker is active there.
pub(crate) fn reclaim(db: &Connection, lane: Lane) -> Result<(), Error> {
    let running = "SELECT number FROM all_jobs WHERE lane = ? AND status = 'Running'";
    for id in rows(db, running, [lane.name()], |row| row.get(0))? {
        tracing::warn!("job {id}: {CRASH_ERROR}");
        end(db, id, Outcome::Crashed, Some(CRASH_ERROR))?;
    }
    // These never started: they were only claimed, or put aside by a release that may be older than the next worker's.
    db.execute(
        "UPDATE Jobs SET status = 'Pending', lock_by = NULL, last_result = NULL
         WHERE job_type = ? AND status IN ('Queued', 'Pending') AND lock_by IS NOT NULL",
        [lane.name()],
    )?;
    Ok(())
}

fn end(db: &Connection, id: JobId, outcome: Outcome, error: Option<&str>) -> Result<(), Error> {
    let now = Timestamp::now();
    db.prepare_cached(
        "UPDATE job_attempts SET ended_ms = max(started_ms, ?), outcome = ?, error = ? WHERE job = ? AND ended_ms IS NULL",
    )?
    .execute((now.as_millisecond(), outcome.name(), error, id))?;
    match error {
        Some(error) => trouble::note_failure(db, id, error)?,
        None if outcome == Outcome::Done => trouble::note_success(db, id)?,
        None => {}
    }
    let (cancelled, failures, crashes) = db
        .prepare_cached(
            "UPDATE job_details SET failures = failures + ?, crashes = iif(?, crashes + 1, 0) WHERE number = ?
             RETURNING cancelled, failures, crashes",
        )?
        .query_row((outcome == Outcome::Failed, outcome == Outcome::Crashed, id), |row| row.try_into())?;

    let (status, run_at, done_at, error) = match next_step(outcome, cancelled, failures, crashes) {
        Next::Again => ("Pending", None, None, None),
        Next::BackOff { seconds } => ("Failed", Some(now.as_second() + seconds), None, error),
        Next::Done => ("Done", None, Some(now.as_second()), None),
        Next::GiveUp => ("Killed", None, Some(now.as_second()), error.filter(|_| !cancelled)),
    };
    db.prepare_cached(
        "UPDATE Jobs SET status = ?, run_at = coalesce(?, run_at), done_at = ?, last_result = ?,
            attempts = attempts + ?, lock_by = NULL
         WHERE id = ?",
    )?
    .execute((status, run_at, done_at, error, outcome != Outcome::Yielded, id.task()))?;
    Ok(())
}

#[derive(Debug, PartialEq)]
enum Next {
    Again,
    BackOff { seconds: i64 },
    Done,
    GiveUp,
}

fn next_step(outcome: Outcome, cancelled: bool, failures: u32, crashes: u32) -> Next {
    let back_off = |times: u32| Next::BackOff { seconds: 60 * 2_i64.saturating_pow(times - 1).min(30) };
    match outcome {
        Outcome::Done => Next::Done,
        _ if cancelled => Next::GiveUp,
        Outcome::Running | Outcome::Yielded => Next::Again,
        Outcome::Failed if failures < MOST_FAILURES => back_off(failures),
        // One crash is more likely a kill or a power cut than the job's fault.
        Outcome::Crashed if crashes == 1 => Next::Again,
        Outcome::Crashed if crashes < MOST_CRASHES => back_off(crashes - 1),
        Outcome::Failed | Outcome::Crashed | Outcome::Aborted => Next::GiveUp,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_back_off_from_one_to_thirty_minutes_and_then_end() {
        for (failures, minutes) in [(1, 1), (2, 2), (3, 4), (4, 8), (5, 16), (6, 30), (24, 30)] {
            assert_eq!(next_step(Outcome::Failed, false, failures, 0), Next::BackOff { seconds: minutes * 60 });
        }
        assert_eq!(next_step(Outcome::Failed, false, MOST_FAILURES, 0), Next::GiveUp);
    }
}
