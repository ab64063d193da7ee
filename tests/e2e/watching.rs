//! The watcher, from a write to a search that finds it.

use std::fs;

use hansard_tests::{Format, Sandbox, Stats, wait_for, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

#[test]
fn sessions_are_found_as_they_are_written_also_in_a_home_that_appears_later() {
    let sandbox = Sandbox::new();
    let watcher = sandbox.start_watcher();
    let sessions = Format::ALL.map(|format| {
        let mut session = sandbox.transcript(format);
        for word in ["cherry", "apricot"] {
            session.prompt(word).command("ls", "stones").reply("Picked.").save();
            sandbox.wait_until_found(word, session.id());
        }
        session
    });
    assert_eq!(sandbox.stats(), sessions.iter().map(|session| session.totals()).sum::<Stats>());
    assert!(watcher.stop().success());
    assert_eq!(sandbox.watcher_status().workers, []);
}

#[test]
fn a_worker_is_a_separate_low_priority_process_and_is_started_again_when_it_dies() {
    let sandbox = Sandbox::new();
    let mut session = sandbox.transcript(Format::Claude);
    session.prompt("cherry").save();
    let watcher = sandbox.start_watcher();
    let worker = wait_for("a worker runs", || sandbox.watcher_status().workers.pop());
    let niceness = |pid: u32| {
        let printed = hansard_tests::run(sandbox.command("ps").args(["-o", "nice=", "-p", &pid.to_string()])).success();
        printed.trim().parse::<i32>().unwrap()
    };
    assert!(niceness(worker.pid) >= 10.max(niceness(watcher.pid())));
    assert_eq!(niceness(watcher.pid()), niceness(std::process::id()));

    kill(Pid::from_raw(worker.pid as i32), Signal::SIGKILL).unwrap();
    session.prompt("apricot").save();
    sandbox.wait_until_found("cherry apricot", session.id());
}

#[test]
fn a_folder_that_is_replaced_is_watched_again() {
    let sandbox = Sandbox::new();
    let mut first = sandbox.transcript(Format::Claude);
    first.prompt("cherry").save();
    let _watcher = sandbox.start_watcher();
    sandbox.wait_until_found("cherry", first.id());
    fs::remove_dir_all(sandbox.home().join(".claude")).unwrap();
    let mut second = sandbox.transcript(Format::Claude);
    for word in ["apricot", "peach"] {
        second.prompt(word).save();
        sandbox.wait_until_found(word, second.id());
    }
    assert_eq!(sandbox.sessions().len(), 2);
}

#[test]
fn a_file_that_fails_backs_off_alone_and_jobs_says_why() {
    let sandbox = Sandbox::new();
    sandbox.write(".codex/sessions/rollout-bad.jsonl.zst", "not compressed");
    let _watcher = sandbox.start_watcher();
    let job = wait_for("the job backs off", || sandbox.jobs().into_iter().find(|job| job.state == "retrying"));
    assert!(job.error.unwrap().contains("rollout-bad.jsonl.zst: cannot be read"));
    assert!(sandbox.run(&["jobs", "show", &job.id.to_string()]).success().contains("backing off"));
    let mut session = sandbox.transcript(Format::Codex);
    session.prompt("cherry").save();
    sandbox.wait_until_found("cherry", session.id());
}

#[test]
fn init_archives_and_starts_one_watcher_which_restart_replaces_and_stop_ends() {
    let sandbox = Sandbox::new();
    sandbox.transcript(Format::Claude).prompt("cherry").save();
    sandbox.run(&["init"]).success();
    assert_eq!(sandbox.search("cherry").hits.len(), 1);
    let first = sandbox.watcher_status().pid.unwrap();
    for arguments in [&["watcher", "start"][..], &["watcher", "start", "--foreground"]] {
        assert!(sandbox.run(arguments).success().contains("already running"));
    }
    sandbox.run(&["watcher", "restart"]).success();
    assert_ne!(sandbox.watcher_status().pid.unwrap(), first);
    wait_until("the log has both starts", || {
        sandbox.run(&["watcher", "logs"]).success().matches("started as process").count() == 2
    });
    sandbox.run(&["watcher", "stop"]).success();
    assert!(!sandbox.watcher_status().running);
}
