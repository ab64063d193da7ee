//! The worker of one lane: apalis claims jobs, the runner takes them through the handler, and the alarm wakes apalis.

mod alarm;
mod context;
mod runner;
mod stop;

use std::path::Path;
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use apalis::prelude::{WorkerBuilder, WorkerBuilderExt, WorkerContext};
use apalis_sqlite::{Config, SqliteStorage};
use tokio::sync::{RwLock, mpsc};

use self::alarm::Alarm;
pub use self::context::Context;
use self::runner::Runner;
pub use self::stop::StopSignal;
use crate::doorbell::Listener;
use crate::{Error, Job, JobId, Lane, Queue, Verdict, attempt, database, lock};

/// The lane's lock is our proof of life, so apalis's heartbeat may be too rare to cost anything.
const HEARTBEAT: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Debug, Default)]
pub struct WorkerOptions {
    /// End after this long with no job due. Jobs that are backing off do not keep the worker.
    pub idle_exit: Option<Duration>,
    /// SIGTERM and SIGINT set it too.
    pub stop: StopSignal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkerEnd {
    Idle,
    Stopped,
    AlreadyRunning,
}

/// Runs the lane's jobs one at a time, on a thread where `handler` may block. A panic there is a plain failure.
///
/// `handler` is dropped before the lane is free, so the next worker finds whatever it held released.
pub fn run_worker(
    dir: &Path,
    lane: Lane,
    options: WorkerOptions,
    handler: impl FnMut(&Job, &Context) -> Verdict + Send + 'static,
) -> Result<WorkerEnd, Error> {
    let handler = Mutex::new(handler);
    run_wide_worker(dir, lane, options, move |job, context| {
        handler.lock().unwrap_or_else(PoisonError::into_inner)(job, context)
    })
}

/// As [`run_worker`], but with as many jobs at once as the lane allows, each on a thread of its own.
pub fn run_wide_worker(
    dir: &Path,
    lane: Lane,
    options: WorkerOptions,
    handler: impl Fn(&Job, &Context) -> Verdict + Send + Sync + 'static,
) -> Result<WorkerEnd, Error> {
    let queue = Queue::open(dir)?;
    let alarms_queue = Queue::open(dir)?;
    let runtime = database::runtime()?;
    // Before the lock, so that whoever finds our pid can already ask us to stop.
    let alarm = runtime.block_on(async { Alarm::new(alarms_queue, lane) })?;
    let Some(lane_lock) = lock::take_lane(dir, lane).map_err(Error::file(dir))? else {
        return Ok(WorkerEnd::AlreadyRunning);
    };

    let runner = Runner { queue: queue.clone(), stop: options.stop.clone(), handler: Box::new(handler) };
    let end = runtime.block_on(work(lane, &options, alarm, runner));
    // This waits for the handler's thread, which may hold the last reference to the handler.
    drop(runtime);
    let end = end?;
    queue.write(|db| attempt::reclaim(db, lane))?;
    drop(lane_lock);

    // Whoever pushed while we were leaving saw a live worker, and started none.
    if queue.has_due(lane)? {
        Listener::Scheduler.ring(dir);
    }
    Ok(end)
}

async fn work(lane: Lane, options: &WorkerOptions, mut alarm: Alarm, runner: Runner) -> Result<WorkerEnd, Error> {
    runner.queue.write(|db| {
        // apalis refuses a name that it has seen within the last heartbeat.
        db.execute("UPDATE Workers SET last_seen = 0 WHERE id = ?", [lane.name()])?;
        attempt::reclaim(db, lane)
    })?;
    let pool = database::pool(runner.queue.dir()).await?;
    // Batches of one, or an urgent job would wait behind those claimed before it came.
    let config = Config::default().queue(lane.name()).batch_size(1).heartbeat_interval(HEARTBEAT);
    let storage = SqliteStorage::<JobId>::new(&pool).with_config(config.lock_tasks(false).persist_results(false));

    let runner = Arc::new(runner);
    let (report, mut results) = mpsc::unbounded_channel();
    // Each running job shares it, and the worker takes it whole to leave.
    let door = Arc::new(RwLock::new(()));
    let way_in = door.clone();
    let run_job = move |id: JobId| {
        let (runner, report, way_in) = (runner.clone(), report.clone(), way_in.clone());
        async move {
            // A claim that comes too late is given back as the worker ends.
            let Ok(_inside) = way_in.try_read() else { return };
            let result = tokio::task::spawn_blocking(move || runner.run(id)).await;
            let _ = report.send(result.unwrap_or_else(|error| Err(Error::engine(error))));
        }
    };
    let control = WorkerContext::new(lane.name());
    let mut worker = pin!(WorkerBuilder::new(&control).backend(storage).concurrency(lane.width()).build(run_job).run());

    // Once told to stop, apalis leaves a claim where it stands, write lock and all, until the running jobs have ended.
    // They need that lock to end, so it is told only afterwards.
    let leaving = async { (alarm.run(options, &mut results).await, door.write().await) };
    let end = tokio::select! {
        biased;
        ended = &mut worker => {
            // Only a database error ends apalis unasked. Have a running job yield, since we must wait for it.
            options.stop.stop();
            ended.map_err(Error::engine)?;
            WorkerEnd::Stopped
        }
        (end, _shut) = leaving => {
            control.stop().map_err(Error::engine)?;
            worker.await.map_err(Error::engine)?;
            end?
        }
    };
    pool.close().await;
    while let Ok(result) = results.try_recv() {
        result?;
    }
    Ok(end)
}
