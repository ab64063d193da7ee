use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};

use super::*;

#[test]
fn many_can_open_a_new_queue_at_once_and_their_pushes_merge() {
    let dir = TempDir::new().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..10 {
            scope.spawn(|| Queue::open(dir.path()).unwrap().push(&Job::Index, Priority::Routine).unwrap());
        }
    });
    assert_eq!(Queue::open(dir.path()).unwrap().unfinished().unwrap().len(), 1);
}

#[test]
fn jobs_pauses_and_last_runs_survive_a_restart() {
    let (dir, queue) = new_queue();
    let odd = PathBuf::from(OsStr::from_bytes(b"/not\xffutf8"));
    let roots = vec![SourceRoot { source: "a".into(), dir: odd.clone() }];
    let job = Job::Import(Import { roots, scope: Scope::Files(vec![odd, "/plain".into()]), explicit: true });
    let id = queue.push(&job, Priority::Live).unwrap();
    queue.set_paused(true).unwrap();
    queue.set_last_run("compact", Timestamp::UNIX_EPOCH).unwrap();
    drop(queue);

    let queue = Queue::open(dir.path()).unwrap();
    assert_eq!(record(&queue, id).job, Some(job));
    assert!(queue.is_paused().unwrap());
    assert_eq!(queue.last_run("compact").unwrap(), Some(Timestamp::UNIX_EPOCH));
    assert_eq!(queue.last_run("index").unwrap(), None);
}

#[test]
fn a_duplicate_promotes_but_only_an_explicit_one_ends_the_backoff() {
    let (_dir, queue) = new_queue();
    let id = queue.push(&Job::Index, Priority::Routine).unwrap();
    drain(&queue, |_, _| Verdict::Failed("no luck".into()));

    assert_eq!(queue.push(&Job::Index, Priority::Live).unwrap(), id);
    let job = record(&queue, id);
    assert_eq!((job.state, job.priority, job.attempts), (State::Retrying, Priority::Live, 1));
    assert_eq!(job.error.as_deref(), Some("no luck"));
    assert_eq!(queue.wait_reasons().unwrap()[&id], WaitReason::BackingOff);
    assert!(!queue.has_due(Lane::Archive).unwrap());

    assert_eq!(queue.push_now(&Job::Index, Priority::Idle).unwrap(), id);
    let job = record(&queue, id);
    assert_eq!((job.state, job.priority, job.error), (State::Waiting, Priority::Live, None));
    assert!(queue.has_due(Lane::Archive).unwrap());
    assert!(!queue.has_due(Lane::Tasks).unwrap());
}

#[test]
fn a_cancelled_job_runs_only_after_a_retry() {
    let (_dir, queue) = new_queue();
    let id = queue.push(&Job::Index, Priority::Routine).unwrap();
    assert_eq!(queue.cancel(id).unwrap(), State::Cancelled);
    assert_eq!(drain(&queue, |_, _| Verdict::Done), []);
    queue.retry(id).unwrap();
    assert_eq!(drain(&queue, |_, _| Verdict::Done), [id]);
    assert!(matches!(queue.cancel(id), Err(Error::CannotCancel { .. })));
    assert!(matches!(queue.retry(id), Err(Error::CannotRetry { .. })));
    assert!(matches!(queue.retry("99".parse().unwrap()), Err(Error::NoSuchJob(_))));
}

#[test]
fn cancelling_does_not_wait_for_a_dead_worker() {
    let (_dir, queue) = new_queue();
    let id = queue.push(&Job::Index, Priority::Routine).unwrap();
    abandon(&queue, id);
    assert_eq!(queue.cancel(id).unwrap(), State::Cancelled);
}

#[test]
fn pruning_takes_successes_first_and_failures_last() {
    let (_dir, queue) = new_queue();
    let [failed, older, newer] = [1, 2, 3].map(|days| queue.push(&import(days), Priority::Routine).unwrap());
    drain(&queue, |job, _| if *job == import(1) { Verdict::Abort("broken".into()) } else { Verdict::Done });
    let waiting = queue.push(&Job::Index, Priority::Routine).unwrap();
    let stats = queue.stats().unwrap();
    assert_eq!((stats[0].done, stats[0].failed, stats[1].waiting), (2, 1, 1));

    let expired = |hours, most| {
        prune::expired(&queue.connection(), Timestamp::now() + SignedDuration::from_hours(hours), most).unwrap()
    };
    assert_eq!(expired(0, 0), []);
    assert_eq!(expired(1, 3), []);
    assert_eq!(expired(1, 2), [older]);
    assert_eq!(expired(1, 1), [older, newer]);
    assert_eq!(expired(25, 3), [older, newer]);
    assert_eq!(expired(31 * 24, 3), [failed, older, newer]);

    execute(&queue, "UPDATE Jobs SET done_at = 0 WHERE done_at IS NOT NULL");
    assert_eq!((queue.prunable().unwrap(), queue.prune().unwrap()), (3, 3));
    assert_eq!(queue.all().unwrap(), [record(&queue, waiting)]);
    assert_eq!(queue.attempts(failed).unwrap(), []);
}

#[test]
fn a_worker_prunes_old_history_as_it_goes() {
    let (_dir, queue) = new_queue();
    let old = queue.push(&Job::Index, Priority::Routine).unwrap();
    drain(&queue, |_, _| Verdict::Done);
    execute(&queue, "UPDATE Jobs SET done_at = 0");
    (0..prune::PRUNE_EVERY as u32).for_each(|days| _ = queue.push(&import(days), Priority::Routine).unwrap());
    drain(&queue, |_, _| Verdict::Done);
    assert_eq!((queue.job(old).unwrap(), queue.all().unwrap().len()), (None, prune::PRUNE_EVERY as usize));
}

#[test]
fn a_damaged_queue_is_replaced_and_those_who_had_it_open_can_tell() {
    let dir = TempDir::new().unwrap();
    let (old, file) = (Queue::open(dir.path()).unwrap(), dir.path().join("jobs.db"));
    old.push(&Job::Index, Priority::Routine).unwrap();
    execute(&old, "PRAGMA wal_checkpoint(TRUNCATE)");
    let mut bytes = std::fs::read(&file).unwrap();
    bytes[4096..].fill(7);
    std::fs::write(&file, bytes).unwrap();
    let new = Queue::open_checked(dir.path()).unwrap();
    assert_eq!((new.all().unwrap().len(), new.is_current(), old.is_current()), (0, true, false));
}

#[test]
fn a_long_and_odd_folder_name_works() {
    let root = TempDir::new().unwrap();
    let dir = root.path().join("long ?#%20é".repeat(15));
    let doorbell = Doorbell::for_scheduler(&dir).unwrap();
    let queue = Queue::open(&dir).unwrap();
    let id = queue.push(&Job::Index, Priority::Routine).unwrap();
    doorbell.wait().unwrap();
    assert!(dir.join("jobs.db").exists());
    assert_eq!(drain(&queue, |_, _| Verdict::Done), [id]);
}
