//! Whether a lane has work, and why a job is not running.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::{Error, Job, JobId, Lane, Queue, State, worker_pid};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitReason {
    /// This release cannot read the job, or the running worker's cannot.
    NewerRelease,
    Paused,
    BackingOff,
    /// Also for a job marked as running, whose worker has died.
    NoWorker,
    Behind(JobId),
}

impl Queue {
    /// Whether a worker of this release would have something to do in `lane`.
    pub fn has_due(&self, lane: Lane) -> Result<bool, Error> {
        if self.is_paused()? {
            return Ok(false);
        }
        let db = self.connection();
        let mut due = db.prepare_cached(
            "SELECT payload FROM all_jobs WHERE lane = ? AND status IN ('Pending', 'Failed') AND run_at <= unixepoch()",
        )?;
        for job in due.query_map([lane.name()], |row| Ok(Job::decode(row.get_ref(0)?)))? {
            if job?.is_some() {
                return Ok(true);
            }
        }
        let mut held =
            db.prepare_cached("SELECT 1 FROM Jobs WHERE job_type = ? AND status IN ('Queued', 'Running')")?;
        Ok(held.exists([lane.name()])? && worker_pid(self.dir(), lane).is_none())
    }

    /// A reason for each unfinished job that is neither running nor about to start.
    pub fn wait_reasons(&self) -> Result<HashMap<JobId, WaitReason>, Error> {
        let (paused, now) = (self.is_paused()?, Timestamp::now());
        let staffed: Vec<_> = Lane::ALL.into_iter().filter(|&lane| worker_pid(self.dir(), lane).is_some()).collect();
        let mut last_in_line = HashMap::new();
        let mut reasons = HashMap::new();
        for record in self.unfinished()? {
            let has_worker = record.lane.is_some_and(|lane| staffed.contains(&lane));
            let mut join_line = || {
                last_in_line
                    .insert(record.lane, record.id)
                    .map(WaitReason::Behind)
                    .filter(|_| record.lane.is_none_or(|lane| lane.width() == 1))
            };
            let reason = match record.state {
                State::Running if has_worker => join_line(),
                _ if record.job.is_none() || (record.put_aside && has_worker) => Some(WaitReason::NewerRelease),
                _ if paused => Some(WaitReason::Paused),
                _ if record.run_at > now => Some(WaitReason::BackingOff),
                _ if !has_worker => Some(WaitReason::NoWorker),
                _ => join_line(),
            };
            reasons.extend(reason.map(|reason| (record.id, reason)));
        }
        Ok(reasons)
    }
}
