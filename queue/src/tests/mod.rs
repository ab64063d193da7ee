mod notices;
mod storage;
mod workers;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tempfile::TempDir;

use crate::*;

fn new_queue() -> (TempDir, Queue) {
    let dir = TempDir::new().unwrap();
    let queue = Queue::open(dir.path()).unwrap();
    (dir, queue)
}

/// Jobs that differ by `days`.
fn import(days: u32) -> Job {
    Job::Import(Import { roots: Vec::new(), scope: Scope::LastDays(days), explicit: false })
}

fn record(queue: &Queue, id: JobId) -> JobRecord {
    queue.job(id).unwrap().unwrap()
}

fn outcomes(queue: &Queue, id: JobId) -> Vec<Outcome> {
    queue.attempts(id).unwrap().iter().map(|attempt| attempt.outcome).collect()
}

fn execute(queue: &Queue, sql: &str) {
    queue.connection().execute_batch(sql).unwrap();
}

/// Runs the archive lane until nothing is due, and returns the jobs that the handler saw.
fn drain(queue: &Queue, mut handler: impl FnMut(&Job, &Context) -> Verdict + Send + 'static) -> Vec<JobId> {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let options = WorkerOptions { idle_exit: Some(Duration::ZERO), ..WorkerOptions::default() };
    let end = run_worker(queue.dir(), Lane::Archive, options, move |job, context| {
        log.lock().unwrap().push(context.id());
        handler(job, context)
    });
    assert_eq!(end.unwrap(), WorkerEnd::Idle);
    Arc::into_inner(seen).expect("the handler has been dropped").into_inner().unwrap()
}

/// Leaves a job as a killed worker would.
fn abandon(queue: &Queue, id: JobId) {
    execute(queue, &format!("UPDATE Jobs SET status = 'Queued' WHERE id = '{}'", id.task()));
    queue.write(|db| attempt::begin(db, id)).unwrap().unwrap();
}
