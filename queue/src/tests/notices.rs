use super::*;

fn notice(key: &str, body: &str) -> Job {
    Job::Notify(Notice { kind: NoticeKind::Limit, key: key.into(), title: "title".into(), body: body.into() })
}

#[test]
fn a_queue_of_the_first_version_keeps_its_jobs_when_many_open_it_at_once() {
    let (dir, queue) = new_queue();
    let id = queue.push(&import(1), Priority::Routine).unwrap();
    execute(
        &queue,
        "DROP TRIGGER note_each_notice; DROP TABLE deliveries; DROP TABLE notices; DROP TABLE streaks;
         DROP TABLE episodes; PRAGMA user_version = 1",
    );
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| Queue::open(dir.path()).unwrap().push(&notice("a", ""), Priority::Routine).unwrap());
        }
    });
    assert!(queue.is_current() && queue.first_pushed("a").unwrap().is_some());
    assert_eq!(drain(&queue, |_, _| Verdict::Done), [id]);
}

#[test]
fn a_key_is_remembered_for_as_long_as_it_is_pushed() {
    let (_dir, queue) = new_queue();
    for key in ["over", "lasting"] {
        queue.push(&notice(key, "90%"), Priority::Routine).unwrap();
        queue.set_fate(key, "desktop", Fate::Sent, None, 1).unwrap();
    }
    execute(&queue, "UPDATE notices SET first_pushed = 0, last_pushed = 0");
    queue.push(&notice("lasting", "95%"), Priority::Routine).unwrap();
    queue.prune().unwrap();
    assert_eq!(queue.first_pushed("over").unwrap(), None);
    let kept: Vec<_> = queue.recent_deliveries(9).unwrap().into_iter().map(|it| (it.key, it.kind, it.fate)).collect();
    assert_eq!(kept, [("lasting".into(), "limit".into(), Fate::Sent)]);
}

#[test]
fn erasing_reaches_the_text_of_pruned_and_waiting_notices() {
    let (dir, queue) = new_queue();
    queue.cancel(queue.push(&notice("pruned", &"quince ".repeat(2000)), Priority::Routine).unwrap()).unwrap();
    execute(&queue, "UPDATE Jobs SET done_at = 0; PRAGMA wal_checkpoint");
    assert_eq!(queue.prune().unwrap(), 1);
    let waiting = queue.push(&notice("waiting", "quince"), Priority::Routine).unwrap();
    queue.erase_notice_texts().unwrap();
    assert!(matches!(record(&queue, waiting).job, Some(Job::Notify(notice)) if notice.key == "waiting"));
    for file in ["jobs.db", "jobs.db-wal"] {
        assert!(!String::from_utf8_lossy(&std::fs::read(dir.path().join(file)).unwrap()).contains("quince"), "{file}");
    }
}

#[test]
fn a_streak_runs_over_equal_jobs_and_only_their_success_ends_it() {
    let (_dir, queue) = new_queue();
    let run = |days, verdict: Verdict| {
        let id = queue.push_now(&import(days), Priority::Routine).unwrap();
        drain(&queue, move |_, _| verdict.clone());
        id
    };
    run(1, Verdict::Abort("first".into()));
    run(2, Verdict::Done);
    run(1, Verdict::Failed("second".into()));
    queue.cancel(run(3, Verdict::Failed("unwanted".into()))).unwrap();
    assert_eq!(queue.streaks().unwrap(), [Streak { job: import(1), failures: 2, error: "second".into() }]);
    run(1, Verdict::Done);
    assert_eq!(queue.streaks().unwrap(), []);
}
