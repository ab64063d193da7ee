use std::os::unix::fs::PermissionsExt;

use hansard_tests::{Format, wait_for, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::receiver::{SECRET, SILENCE};
use super::*;

#[test]
fn a_notice_goes_once_to_each_destination_through_repeats_and_retries() {
    let (sandbox, receiver) = with_both();
    receiver.answer(&[503, 429]);
    push(&sandbox, "a", "first");
    assert!(work(&sandbox).failure().contains("webhook: it answered HTTP 503"));
    assert_eq!(results(&sandbox), ["sent", "retrying"]);
    retry(&sandbox).failure();
    retry(&sandbox).success();
    push(&sandbox, "a", "reworded");
    work(&sandbox).success();
    assert_eq!((shown(&sandbox), receiver.posts().len()), (vec!["Blocked|first".into()], 3));
    assert_eq!(results(&sandbox), ["sent", "sent"]);
}

#[test]
fn a_worker_that_is_killed_while_it_sends_leads_to_no_second_notice() {
    let (sandbox, receiver) = with_both();
    receiver.answer(&[SILENCE]);
    push(&sandbox, "a", "once");
    let _watcher = sandbox.start_watcher();
    wait_until("the webhook has it", || receiver.posts().len() == 1);
    let worker = wait_for("the worker is listed", || {
        sandbox.watcher_status().workers.into_iter().find(|worker| worker.name == "tasks")
    });
    kill(Pid::from_raw(worker.pid as i32), Signal::SIGKILL).unwrap();
    wait_until("the job is over", || sandbox.jobs().iter().all(|job| job.kind != "notify"));
    assert_eq!((shown(&sandbox).len(), receiver.posts().len()), (1, 1));
    assert_eq!(results(&sandbox), ["sent", "unconfirmed"]);
}

#[test]
#[cfg(target_os = "linux")]
fn no_desktop_and_a_refusal_end_at_once_and_a_desktop_that_fails_after_three_tries() {
    let (sandbox, receiver) = with_both();
    install_desktop(&sandbox, "exit 1");
    receiver.answer(&[404]);
    push(&sandbox, "a", "");
    work(&sandbox).success();
    assert_eq!(results(&sandbox), ["unavailable", "failed"]);

    sandbox.write("bus", "");
    push(&sandbox, "b", "");
    for is_last in [false, false, true] {
        sandbox.run(&["jobs", "retry", "--failed"]).success();
        let output = sandbox.hansard(&["jobs", "wait"]).env("XDG_RUNTIME_DIR", sandbox.home()).output().unwrap();
        assert_eq!(output.status.success(), is_last);
    }
    assert_eq!((results(&sandbox), receiver.posts().len()), (["failed".into(), "sent".into()], 2));
}

#[test]
fn old_notices_and_those_that_are_turned_off_are_not_sent() {
    let (sandbox, receiver) = with_both();
    push(&sandbox, "old", "");
    queue(&sandbox).execute("UPDATE notices SET first_pushed = first_pushed - 25 * 3600", []).unwrap();
    work(&sandbox).success();
    assert_eq!(results(&sandbox), ["dropped", "dropped"]);
    for setting in ["notify.desktop", "notify.sessions"] {
        sandbox.run(&["config", "set", setting, "false"]).success();
        push(&sandbox, setting, "");
        work(&sandbox).success();
        assert_eq!((shown(&sandbox).len(), receiver.posts().len()), (0, 1));
    }
}

#[test]
fn text_mentions_nobody_and_fits_in_a_chat_message() {
    let (sandbox, receiver) = with_both();
    push(&sandbox, "a", "@everyone <!here> [a](b)\0");
    push(&sandbox, "b", &"@*".repeat(5000));
    work(&sandbox).success();
    let posts = receiver.posts();
    assert_eq!(posts[0]["body"], "@everyone <!here> [a](b) ");
    assert_eq!(posts[0]["text"], "Blocked\n@\u{200b}everyone &lt;!here&gt; [a](b) ");
    assert_eq!(posts[0]["content"], "Blocked\n@\u{200b}everyone \\<!here\\> \\[a\\](b) ");
    assert_eq!(posts[0]["allowed_mentions"], json!({"parse": []}));
    assert!(posts[1]["content"].as_str().unwrap().chars().count() <= 2000);
}

#[test]
fn the_test_reports_each_destination_and_the_address_stays_in_its_one_private_file() {
    let (sandbox, receiver) = with_both();
    let report = sandbox.run(&["notify", "test"]).success();
    assert!(report.lines().skip(1).all(|line| line.ends_with("sent")) && report.contains("webhook"), "{report}");
    receiver.answer(&[500]);
    let printed = [
        sandbox.run(&["notify", "test"]).failure(),
        sandbox.run(&["notify"]).success(),
        sandbox.run(&["notify", "webhook", "set", &receiver.url()]).failure(),
        set_webhook(&sandbox, &format!("ftp://localhost/{SECRET}")).failure(),
    ];
    assert!(printed[1].contains("HTTP 500") && !printed.concat().contains(SECRET), "{printed:?}");
    assert!(sandbox.jobs().is_empty());
    let file = sandbox.hansard_home().join("keys/webhook.toml");
    assert_eq!(sandbox.places_that_hold(SECRET), [file.as_path()]);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    fs::write(&file, receiver.url()).unwrap();
    sandbox.run(&["notify", "test"]).failure();
    let status = sandbox.run(&["notify"]).success();
    assert!(status.contains("is damaged") && !status.contains(SECRET), "{status}");
    sandbox.run(&["notify", "webhook", "remove"]).success();
    sandbox.run(&["notify", "test"]).success();
    assert_eq!((shown(&sandbox).len(), receiver.posts().len()), (4, 2));
}

#[test]
fn forgetting_leaves_no_text_of_a_notice_while_the_watcher_runs() {
    let (sandbox, receiver) = with_both();
    let mut session = sandbox.transcript(Format::Claude);
    session.prompt("hello").save();
    sandbox.import();
    receiver.answer(&[200, 503]);
    push(&sandbox, "sent", "bergamot");
    push(&sandbox, "waiting", "bergamot");
    let _watcher = sandbox.start_watcher();
    wait_until("one waits for a retry", || sandbox.jobs().iter().any(|job| job.state == "retrying"));
    assert!(!sandbox.places_that_hold("bergamot").is_empty());
    sandbox.run(&["forget", "--yes", session.id()]).success();
    assert_eq!(sandbox.places_that_hold("bergamot"), [""; 0].map(std::path::PathBuf::from));
    retry(&sandbox).success();
    assert_eq!(receiver.posts()[2]["title"], "Something needs you");
}
