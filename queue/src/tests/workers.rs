use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use super::*;

const DEADLINE: Duration = Duration::from_secs(60);

fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < DEADLINE);
        thread::sleep(Duration::from_millis(1));
    }
}

/// Runs `test` beside a worker that stays up, then stops that.
fn beside_worker(queue: &Queue, handler: impl FnMut(&Job, &Context) -> Verdict + Send + 'static, test: impl FnOnce()) {
    let (dir, options) = (queue.dir().to_owned(), WorkerOptions::default());
    let stop = options.stop.clone();
    let worker = thread::spawn(move || run_worker(&dir, Lane::Archive, options, handler));
    wait_until(|| worker_pid(queue.dir(), Lane::Archive) == Some(std::process::id()));
    test();
    stop.stop();
    assert_eq!(worker.join().unwrap().unwrap(), WorkerEnd::Stopped);
    assert_eq!(worker_pid(queue.dir(), Lane::Archive), None);
}

fn work_until_asked_to_yield(_: &Job, context: &Context) -> Verdict {
    wait_until(|| context.should_yield());
    Verdict::Yield
}

#[test]
fn jobs_run_by_priority_then_as_pushed_and_only_in_their_lane() {
    let (_dir, queue) = new_queue();
    let idle = queue.push(&Job::Compact, Priority::Idle).unwrap();
    let [first, second] = [1, 2].map(|days| queue.push(&import(days), Priority::Routine).unwrap());
    let live = queue.push(&import(3), Priority::Live).unwrap();
    let task = queue.push(&Job::PruneJobs, Priority::Live).unwrap();
    assert_eq!(drain(&queue, |_, _| Verdict::Done), [live, first, second, idle]);
    assert_eq!(queue.wait_reasons().unwrap()[&task], WaitReason::NoWorker);
}

#[test]
fn a_long_job_yields_to_an_urgent_one_at_no_cost() {
    let (_dir, queue) = new_queue();
    let long = queue.push(&Job::Compact, Priority::Routine).unwrap();
    let mut first = true;
    let seen = drain(&queue, move |job, context| {
        if !std::mem::take(&mut first) {
            return Verdict::Done;
        }
        assert!(!context.should_yield());
        context.progress(1, 2);
        context.push(&Job::Index, Priority::Live).unwrap();
        work_until_asked_to_yield(job, context)
    });
    assert_eq!((seen.len(), seen[0], seen[2]), (3, long, long));
    assert_eq!(outcomes(&queue, long), [Outcome::Yielded, Outcome::Done]);
    let job = record(&queue, long);
    assert_eq!((job.state, job.attempts, job.progress), (State::Done, 1, Some(Progress { done: 1, total: 2 })));
    assert!(job.took.is_some());
}

#[test]
fn pushes_while_an_equal_job_runs_make_one_new_job() {
    let (_dir, queue) = new_queue();
    let id = queue.push(&Job::Index, Priority::Routine).unwrap();
    let seen = drain(&queue, move |job, context| {
        for _ in 0..3 * u8::from(context.id() == id) {
            context.push(job, Priority::Routine).unwrap();
        }
        Verdict::Done
    });
    assert!(matches!(seen[..], [first, second] if first == id && second != id));
}

#[test]
fn a_panic_is_a_plain_failure_and_an_abort_is_final() {
    let (_dir, queue) = new_queue();
    let [panics, aborts] = [1, 2].map(|days| queue.push(&import(days), Priority::Routine).unwrap());
    drain(&queue, |job, _| if *job == import(1) { panic!("oh no") } else { Verdict::Abort("hopeless".into()) });
    assert_eq!((record(&queue, panics).state, record(&queue, aborts).state), (State::Retrying, State::Failed));
    let attempt = queue.attempts(panics).unwrap().remove(0);
    assert_eq!(attempt.error.as_deref(), Some("panicked: oh no"));
    assert_eq!(record(&queue, panics).run_at.as_second(), attempt.ended_at.unwrap().as_second() + 60);
}

#[test]
fn the_job_of_a_dead_worker_goes_on_at_once() {
    let (_dir, queue) = new_queue();
    let id = queue.push(&Job::Index, Priority::Routine).unwrap();
    abandon(&queue, id);
    assert!(queue.has_due(Lane::Archive).unwrap());
    assert_eq!(drain(&queue, |_, _| Verdict::Done), [id]);
    assert_eq!(outcomes(&queue, id), [Outcome::Crashed, Outcome::Done]);
}

#[test]
fn a_job_that_keeps_killing_its_worker_backs_off_and_then_fails() {
    let (_dir, queue) = new_queue();
    let id = queue.push(&Job::Index, Priority::Routine).unwrap();
    for expected in [State::Waiting, State::Retrying, State::Retrying, State::Retrying, State::Failed] {
        abandon(&queue, id);
        queue.write(|db| attempt::reclaim(db, Lane::Archive)).unwrap();
        assert_eq!(record(&queue, id).state, expected);
    }
}

#[test]
fn a_job_from_a_newer_release_waits_without_blocking_others() {
    let (_dir, queue) = new_queue();
    let newer = queue.push(&Job::Index, Priority::Live).unwrap();
    for payload in [r#""teleport""#, r#"{"rebuild":{"since":null,"until":null}}"#, "{torn"] {
        execute(&queue, &format!("UPDATE job_details SET payload = '{payload}' WHERE number = {newer}"));
        assert!(!queue.has_due(Lane::Archive).unwrap());
        let known = queue.push(&Job::Compact, Priority::Idle).unwrap();
        assert_eq!(drain(&queue, |_, context| if context.should_yield() { panic!() } else { Verdict::Done }), [known]);
        assert_eq!(outcomes(&queue, known), [Outcome::Done]);
        assert_eq!(queue.wait_reasons().unwrap()[&newer], WaitReason::NewerRelease);
    }
    execute(&queue, r#"UPDATE job_details SET payload = '"index"'"#);
    assert_eq!(drain(&queue, |_, _| Verdict::Done), [newer]);
}

#[test]
fn a_waiting_worker_hears_every_push() {
    let (_dir, queue) = new_queue();
    let (report, started) = mpsc::channel();
    let handler = move |_: &Job, context: &Context| {
        report.send(context.id()).unwrap();
        Verdict::Done
    };
    beside_worker(&queue, handler, || {
        for round in 0..200 {
            // Varied pauses land the ring in each phase of the worker's last, empty claim.
            thread::sleep(Duration::from_micros(round * 10));
            let id = queue.push(&Job::Index, Priority::Live).unwrap();
            assert_eq!(started.recv_timeout(DEADLINE), Ok(id));
        }
    });
}

#[test]
fn a_delayed_job_starts_without_a_ring() {
    let (_dir, queue) = new_queue();
    let id = queue.push(&Job::Index, Priority::Routine).unwrap();
    execute(&queue, "UPDATE Jobs SET status = 'Failed', run_at = unixepoch() + 1");
    beside_worker(&queue, |_, _| Verdict::Done, || wait_until(|| record(&queue, id).state == State::Done));
}

#[test]
fn pause_cancel_and_stop_each_interrupt_a_running_job() {
    let (_dir, queue) = new_queue();
    let [first, second] = [1, 2].map(|days| queue.push(&import(days), Priority::Routine).unwrap());
    let reaches = |id, state| wait_until(|| record(&queue, id).state == state);
    beside_worker(&queue, work_until_asked_to_yield, || {
        reaches(first, State::Running);
        assert_eq!(queue.wait_reasons().unwrap(), [(second, WaitReason::Behind(first))].into());

        queue.set_paused(true).unwrap();
        reaches(first, State::Waiting);
        assert!(!queue.has_due(Lane::Archive).unwrap());
        assert_eq!(queue.wait_reasons().unwrap()[&first], WaitReason::Paused);
        queue.set_paused(false).unwrap();
        reaches(first, State::Running);

        assert_eq!(queue.cancel(first).unwrap(), State::Running);
        reaches(first, State::Cancelled);
        reaches(second, State::Running);
    });
    assert_eq!(outcomes(&queue, first), [Outcome::Yielded, Outcome::Yielded]);
    assert_eq!((record(&queue, second).state, record(&queue, second).attempts), (State::Waiting, 0));
}

#[test]
fn a_lane_has_one_worker() {
    let (dir, queue) = new_queue();
    let second = || run_worker(dir.path(), Lane::Archive, WorkerOptions::default(), |_, _| Verdict::Done).unwrap();
    beside_worker(&queue, |_, _| Verdict::Done, || assert_eq!(second(), WorkerEnd::AlreadyRunning));
}

#[test]
fn probing_never_turns_a_starting_worker_away() {
    let dir = TempDir::new().unwrap();
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                worker_pid(dir.path(), Lane::Tasks);
            }
        });
        let always = (0..500).all(|_| matches!(lock::take_lane(dir.path(), Lane::Tasks), Ok(Some(_))));
        done.store(true, Ordering::Relaxed);
        assert!(always);
    });
}

#[test]
fn a_wide_worker_that_is_stopped_in_the_middle_of_a_claim_lets_its_jobs_finish() {
    let (_dir, queue) = new_queue();
    for turn in 0..150 {
        let (dir, options) = (queue.dir().to_owned(), WorkerOptions::default());
        let (stop, (began, has_begun)) = (options.stop.clone(), mpsc::channel());
        let id = queue.push(&Job::Run { run: 1, turn }, Priority::Requested).unwrap();
        let handler = move |_: &Job, context: &Context| {
            began.send(()).unwrap();
            wait_until(|| context.is_stopping());
            Verdict::Done
        };
        let worker = thread::spawn(move || crate::run_wide_worker(&dir, Lane::Runs, options, handler));
        has_begun.recv().unwrap();
        // A ring starts a claim, and each round stops at another point of it.
        queue.ring(Lane::Runs);
        thread::sleep(Duration::from_micros(turn.cast_unsigned() % 30 * 10));
        stop.stop();
        assert_eq!(worker.join().unwrap().unwrap(), WorkerEnd::Stopped);
        assert_eq!(outcomes(&queue, id), [Outcome::Done]);
    }
}
