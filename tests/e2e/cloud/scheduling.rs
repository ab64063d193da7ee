//! What the watcher does by itself.

use std::time::Duration;

use hansard_tests::wait_until;

use super::server::Response;
use super::*;

/// Runs the watcher until it has done what is due, as if the last refreshes of these kinds had been long ago.
fn tick_after(sandbox: &Sandbox, kinds: &[&str]) {
    let queue = rusqlite::Connection::open(sandbox.hansard_home().join("queue/jobs.db")).unwrap();
    queue.busy_timeout(Duration::from_secs(60)).unwrap();
    // An hour may have begun meanwhile, and with it a sweep.
    queue.execute("UPDATE last_runs SET at_ms = unixepoch() * 1000 WHERE kind LIKE 'cloud % sweep'", []).unwrap();
    for kind in kinds {
        assert_ne!(queue.execute("UPDATE last_runs SET at_ms = 0 WHERE kind LIKE 'cloud % ' || ?", [kind]).unwrap(), 0);
    }
    let passes = || sandbox.all_jobs().iter().filter(|job| job.kind == "index" && job.state == "done").count();
    let (before, _watcher) = (passes(), sandbox.start_watcher());
    // The watcher pushes that job at its start, but starts no worker until the end of its first tick.
    wait_until("the watcher is idle", || passes() > before && sandbox.jobs().iter().all(|job| job.state == "retrying"));
}

#[test]
fn each_minute_takes_cursors_first_page_and_unfinished_agents_and_a_sweep_takes_the_rest() {
    let (sandbox, server) = (Sandbox::new(), serve(Service::Cursor, 5));
    server.state().conversations[0].is_running = true;
    enable(&sandbox, &server, KEY).success();
    server.take_fetched();
    {
        let conversations = &mut server.state().conversations;
        // A run's messages need not show in the list.
        conversations[0].messages.extend(["and then".to_owned(), "finished".to_owned()]);
        conversations[0].is_running = false;
        conversations[1].add_turn();
        conversations.push(Conversation::new(5));
    }
    tick_after(&sandbox, &["glance"]);
    assert_eq!(server.take_fetched(), ["talk000", "talk005"]);
    assert_eq!((said(&sandbox, "talk000").len(), ids(&sandbox).len(), spooled(&sandbox).len()), (4, 6, 0));

    tick_after(&sandbox, &["glance"]);
    assert!(!server.state().requests.is_empty());
    assert_eq!(server.take_fetched(), [""; 0]);

    tick_after(&sandbox, &["glance", "sweep"]);
    assert_eq!(server.take_fetched(), ["talk001"]);
    assert_eq!(said(&sandbox, "talk001").len(), 4);
}

#[test]
fn the_watcher_leaves_a_service_alone_that_has_refused_or_asked_for_a_wait() {
    for status in [401, 429] {
        let (sandbox, server) = archived(Service::Cursor, 1);
        server.interfere(move |_| Some(Response::new(status, "").with("Retry-After", "3600")));
        refresh(&sandbox).failure();
        server.take_fetched();
        tick_after(&sandbox, &["glance", "sweep"]);
        assert!(server.state().requests.is_empty(), "{status}");
    }
}

#[test]
fn a_service_that_is_off_gets_no_job() {
    let (sandbox, server) = archived(Service::Cursor, 1);
    sandbox.run(&["cloud", "disable", "cursor"]).success();
    server.take_fetched();
    tick_after(&sandbox, &["glance", "sweep"]);
    assert_eq!(sandbox.all_jobs().iter().filter(|job| job.kind == "cloud").count(), 1);
    assert!(server.state().requests.is_empty());
}

#[test]
fn a_service_that_hangs_holds_up_no_other_job() {
    let (sandbox, cursor) = archived(Service::Cursor, 0);
    let jules = serve(Service::Jules, 0);
    enable(&sandbox, &jules, KEY).success();
    cursor.interfere(|_| Some(Response::new(200, "").after(Duration::from_secs(100))));
    jules.state().conversations.push(Conversation::new(1));
    let watcher = sandbox.start_watcher();
    sandbox.run(&["jobs", "run", "cloud"]).success();
    sandbox.wait_until_found("answer0talk001", "talk001");
    sandbox.run(&["jobs", "run", "prune-jobs", "--wait"]).success();
    wait_until("the spool is empty", || spooled(&sandbox).is_empty());

    let still_hangs = || sandbox.jobs().iter().any(|job| job.kind == "cloud" && job.error.is_none());
    assert!(still_hangs());
    watcher.stop();
    assert!(still_hangs());
}
