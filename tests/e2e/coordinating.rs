//! What coordinators do that needs no real agent.

use std::fs;

use hansard_tests::{Sandbox, run, wait_for, wait_until};
use serde_json::Value;

use crate::projects::session_in;

fn status(sandbox: &Sandbox, project: &str) -> Value {
    sandbox.run(&["coordinator", "status", "--json", "--project", project]).json()
}

fn coordinator(sandbox: &Sandbox, project: &str, arguments: &[&str]) -> hansard_tests::Finished {
    sandbox.run(&[&["coordinator", "--project", project], arguments].concat())
}

fn with_projects(folders: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install("claude", "#!/bin/sh\necho \"no login here\" >&2\nexit 1\n");
    sandbox.run(&["config", "set", "coordinator.harness", "claude"]).success();
    for folder in folders {
        sandbox.write(format!("{folder}/file"), "");
        session_in(&sandbox, folder);
    }
    sandbox.import();
    sandbox
}

#[test]
fn a_message_waits_for_the_watcher_outlives_the_queue_and_is_kept_if_it_cannot_be_sent() {
    let sandbox = with_projects(&["app"]);
    assert!(coordinator(&sandbox, "app", &["send", "Prune"]).stderr.contains("only while the watcher does"));
    // No other command may start a turn, as it would end with that command.
    session_in(&sandbox, "app");
    sandbox.import();
    assert!(sandbox.run(&["jobs", "wait"]).failure().contains("waits for the watcher"));
    assert_eq!(status(&sandbox, "app")["queued"][0]["text"], "Prune");

    fs::remove_dir_all(sandbox.hansard_home().join("queue")).unwrap();
    let _watcher = sandbox.start_watcher();
    let not_sent = |cause: &str| {
        let failed = || {
            Some(status(&sandbox, "app"))
                .filter(|status| status["state"] == "not_sent" && status["error"].to_string().contains(cause))
        };
        assert_eq!(wait_for(cause, failed)["queued"][0]["text"], "Prune");
    };
    not_sent("no login here");
    sandbox.run(&["config", "set", "handoff.agents", "codex"]).success();
    coordinator(&sandbox, "app", &["resume"]).success();
    not_sent("turned off");
    assert!(sandbox.run(&["config", "set", "coordinator.harness", "claude"]).failure().contains("turned off"));
    assert_eq!(
        coordinator(&sandbox, "app", &["log", "--json"])
            .json::<Vec<Value>>()
            .iter()
            .filter(|entry| entry["kind"] == "user")
            .count(),
        0
    );

    coordinator(&sandbox, "app", &["discard"]).success();
    assert_eq!(status(&sandbox, "app")["state"], "ready");
    wait_until("no job is left", || sandbox.jobs().is_empty());
    assert!(!sandbox.hansard_home().join("archive/runs.busy").exists());
}

#[test]
fn it_works_in_the_last_folder_that_is_still_there() {
    let sandbox = with_projects(&["old", "newer", "newest", "lost"]);
    sandbox.run(&["projects", "combine", "old", "newer", "newest", "--name", "All"]).success();
    ["newest", "lost"].iter().for_each(|folder| fs::remove_dir_all(sandbox.home().join(folder)).unwrap());
    coordinator(&sandbox, "all", &["send", "Prune"]).success();
    assert_eq!(status(&sandbox, "all")["folder"].as_str(), sandbox.home().join("newer").to_str());
    assert!(coordinator(&sandbox, "lost", &["send", "Prune"]).failure().contains("no folder on this device"));
}

#[test]
fn combining_two_projects_with_coordinators_asks_which_to_keep() {
    let sandbox = with_projects(&["web", "api"]);
    for project in ["web", "api"] {
        coordinator(&sandbox, project, &["brief", project]).success();
        coordinator(&sandbox, project, &["send", "Prune"]).success();
    }
    assert!(
        sandbox.run(&["projects", "combine", "web", "api", "--name", "Shop"]).success().contains("coordinator keep")
    );
    assert!(coordinator(&sandbox, "shop", &["send", "More"]).failure().contains("2 is that of"));
    assert!(coordinator(&sandbox, "shop", &["keep", "7"]).failure().contains("no coordinator 7"));
    coordinator(&sandbox, "shop", &["keep", "2"]).success();
    assert_eq!(
        (
            coordinator(&sandbox, "shop", &["brief"]).success(),
            status(&sandbox, "shop")["queued"].as_array().unwrap().len()
        ),
        ("api\n".to_owned(), 1)
    );
    sandbox.run(&["projects", "undo"]).success();
    assert_eq!(
        (coordinator(&sandbox, "web", &["brief"]).success().as_str(), &status(&sandbox, "web")["state"]),
        ("web\n", &Value::from("paused"))
    );
}

#[test]
fn bad_input_is_refused_by_name_and_changes_nothing() {
    let sandbox = with_projects(&["app"]);
    sandbox.run(&["projects", "portfolio", "add", "Work", "app"]).success();
    assert!(coordinator(&sandbox, "app", &["send", " \n"]).failure().contains("empty"));
    assert!(coordinator(&sandbox, "app", &["pause"]).failure().contains("no coordinator yet"));
    assert!(coordinator(&sandbox, "work", &["send", "Hello"]).failure().contains("portfolio"));
    let file = sandbox.write("brief.md", format!("\u{feff}{}\r\n{}\r\n", "é".repeat(3999), "x".repeat(4000)));
    run(sandbox.hansard(&["coordinator", "--project", "app", "brief", "--file"]).arg(file)).success();
    for (arguments, cause) in [
        (&["brief", &"x".repeat(8001)][..], "limit is 8000"),
        (&["approve"], "nothing is waiting"),
        (&["deny", "4"], "no decision 4"),
        (&["discard", "4"], "no message 4"),
    ] {
        assert!(coordinator(&sandbox, "app", arguments).failure().contains(cause), "{arguments:?}");
    }
    assert!(coordinator(&sandbox, "app", &["brief"]).success().starts_with("éé"));
    for (arguments, cause) in [
        ("threads show 1", "no thread 1"),
        ("threads stop 9", "no thread 9"),
        ("config set coordinator.helperBudget 101", "from 1 to 100"),
        ("config set coordinator.harness gemini", "cannot be run without a terminal"),
        ("config set coordinator.speed warp", "standard, fast, ultrafast"),
        ("handoff nothing --to claude", "no session"),
    ] {
        assert!(sandbox.run(&Vec::from_iter(arguments.split(' '))).failure().contains(cause), "{arguments}");
    }
}
