use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::{Error, Job, JobId, Priority, Queue, StopSignal};

const LOOK_EVERY: Duration = Duration::from_millis(25);
const REPORT_EVERY: Duration = Duration::from_millis(100);

/// A handler's line to the queue during one attempt. Any number of threads may share it.
#[derive(Debug)]
pub struct Context {
    id: JobId,
    queue: Queue,
    stop: StopSignal,
    yielding: AtomicBool,
    looks: Throttle,
    reports: Throttle,
}

impl Context {
    pub(super) fn new(id: JobId, queue: Queue, stop: StopSignal) -> Self {
        let (looks, reports) = (Throttle::new(LOOK_EVERY), Throttle::new(REPORT_EVERY));
        Self { id, queue, stop, yielding: AtomicBool::new(false), looks, reports }
    }

    pub fn id(&self) -> JobId {
        self.id
    }

    /// True when a more urgent job is due, or after a stop, pause or cancel. It then stays true for this attempt, so
    /// that all of a handler's threads agree.
    pub fn should_yield(&self) -> bool {
        if self.stop.is_stopped() || (self.looks.allows() && self.is_asked_to_yield()) {
            self.yielding.store(true, Relaxed);
        }
        self.yielding.load(Relaxed)
    }

    /// Whether the worker is to end, for a job that gives way to nothing else.
    pub fn is_stopping(&self) -> bool {
        self.stop.is_stopped()
    }

    /// Stores about ten reports a second, and always the one that reaches the total.
    pub fn progress(&self, done: u64, total: u64) {
        if !self.reports.allows() && (done != total || total == 0) {
            return;
        }
        let stored = |count| i64::try_from(count).unwrap_or(i64::MAX);
        let sql = "UPDATE job_details SET progress_done = ?, progress_total = ? WHERE number = ?";
        if let Err(error) = self.queue.connection().execute(sql, (stored(done), stored(total), self.id)) {
            tracing::warn!("cannot store the progress of job {}: {error}", self.id);
        }
    }

    pub fn push(&self, job: &Job, priority: Priority) -> Result<JobId, Error> {
        self.queue.push(job, priority)
    }

    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// A queue that cannot be read is no reason to interrupt the job. The worker meets the error afterwards.
    fn is_asked_to_yield(&self) -> bool {
        let sql = "
            SELECT 1 FROM all_jobs this WHERE task = ? AND (cancelled OR EXISTS (SELECT * FROM pause) OR EXISTS (
                SELECT * FROM claimable_jobs other
                WHERE other.lane = this.lane AND other.priority > this.priority AND other.run_at <= unixepoch()))";
        let db = self.queue.connection();
        db.prepare_cached(sql).and_then(|mut asked| asked.exists([self.id.task()])).unwrap_or(false)
    }
}

/// Lets one caller through in each period, without a lock.
#[derive(Debug)]
struct Throttle {
    since: Instant,
    period: Duration,
    next_ms: AtomicU64,
}

impl Throttle {
    fn new(period: Duration) -> Self {
        Self { since: Instant::now(), period, next_ms: AtomicU64::new(0) }
    }

    fn allows(&self) -> bool {
        let now = self.since.elapsed();
        let (now_ms, then_ms) = (now.as_millis() as u64, (now + self.period).as_millis() as u64);
        self.next_ms.fetch_update(Relaxed, Relaxed, |next_ms| (next_ms <= now_ms).then_some(then_ms)).is_ok()
    }
}
