//! What a run may not do, and what happens when something gives out under it.

use std::fs;
use std::path::Path;

use hansard_tests::model::Answer;
use hansard_tests::wait_until;
use serde_json::{Value, json};

use super::{approve, crew, position, start, with_each_agent};

with_each_agent!(
    a_run_cannot_approve_or_reach_beyond_its_own,
    a_plan_s_limit_fails_a_run_until_it_is_asked_again,
    a_worktree_stays_while_it_holds_work
);

fn a_run_cannot_approve_or_reach_beyond_its_own(source: &str) {
    let crew = crew(source);
    crate::projects::session_in(&crew.sandbox, "elsewhere");
    crew.run(&["config", "set", "coordinator.helperBudget", "2"]).success();
    let hansard = crew.sandbox.binary().display().to_string();
    let tries = [
        "coordinator approve 1",
        "config set coordinator.helperBudget 9",
        "threads stop 2",
        "coordinator status --project elsewhere",
        "threads",
        "keep -- true",
    ];
    let script =
        tries.map(|arguments| format!("env -u HANSARD_RUN {hansard} {arguments} >> tried.txt 2>&1")).join("; ");
    let gates = crew.gates.clone();
    crew.model.respond(move |turn| match position(turn) {
        ("Harvest", 0) => start("Do: Wait"),
        ("Harvest", 1) => start("Do: Pry"),
        ("Harvest", 2) => start("Do: One too many"),
        ("Wait", 0) => Answer::run("touch approved.txt"),
        ("Pry", 0) => {
            gates.pass("pry");
            Answer::run(&script)
        }
        ("Pry", 1) => Answer::call("stop_helper", json!({ "thread": 2 })),
        ("Pry", 2) => Answer::call("post_to_board", json!({ "text": "Hello", "project": "elsewhere" })),
        _ => Answer::say(turn.results.join("\n")),
    });
    let _watcher = crew.start_watcher();
    crew.coordinator(&["send", "Do: Harvest"]);
    crew.wait_for_reply("budget of 2");
    crew.wait_for_state("waiting");
    crew.gates.open("pry");
    wait_until("both helpers wait", || crew.status()["decisions"].get(1).is_some());
    assert!(crew.run(&["coordinator", "approve"]).failure().contains("2 decisions wait"));
    crew.coordinator(&["approve", "2"]);

    let result = crew.wait_for_thread("Do: Pry", "done")["result"].to_string();
    assert!(result.contains("not below this run") && result.contains("only on its own project"), "{result}");
    let tried = fs::read_to_string(crew.folder.join("tried.txt")).unwrap();
    let refusals = [
        "only the user",
        "only the user",
        "not below this run",
        "only on its own project",
        "has no threads",
        "only the user",
    ];
    assert!(
        tried.lines().count() == 6 && tried.lines().zip(refusals).all(|(line, refusal)| line.contains(refusal)),
        "{tried}"
    );
    assert!(crew.status()["decisions"][0]["id"] == 1 && !crew.folder.join("approved.txt").exists());

    crew.run(&["threads", "stop", "2"]).success();
    wait_until("the coordinator is told", || {
        crew.said("result").iter().any(|result| result.contains("Thread 2 was stopped by the user"))
    });
    assert_eq!(crew.status()["decisions"], json!([]));

    // Its helpers count for another coordinator only while the two projects are one.
    let elsewhere = |words: &[&str]| crew.run(&[&["coordinator", "--project", "elsewhere"], words].concat());
    let used = || elsewhere(&["status", "--json"]).json::<Value>()["helpers_used"].clone();
    crew.sandbox.write("elsewhere/file", "");
    elsewhere(&["brief", "Tend the hedge"]).success();
    let asked = crew.run(&["projects", "combine", "elsewhere", crew.folder.to_str().unwrap(), "--name", "elsewhere"]);
    let asked = asked.success();
    let kept = asked.lines().find(|line| line.ends_with("/elsewhere")).and_then(|line| line.split_whitespace().next());
    elsewhere(&["keep", kept.expect(&asked)]).success();
    assert_eq!(used(), 2);
    crew.run(&["projects", "undo"]).success();
    assert_eq!(used(), 0);
}

fn a_plan_s_limit_fails_a_run_until_it_is_asked_again(source: &str) {
    let crew = crew(source);
    crew.model.respond(|turn| match position(turn) {
        ("Harvest", 0) => start("Do: Spend"),
        ("Spend" | "Spend too", _) => Answer::fail(429),
        ("Again", _) => Answer::say(format!("Remembered: {}", turn.body.contains("Do: Spend"))),
        _ => Answer::say(format!("Heard: {}", turn.prompt)),
    });
    let _watcher = crew.start_watcher();
    assert!(
        crew.coordinator(&["send", "--wait", "Do: Harvest"])
            .contains("Heard: Thread 2 failed: its plan's limit is reached")
    );
    assert!(crew.run(&["coordinator", "send", "--wait", "Do: Spend too"]).failure().contains("limit"));
    crew.run(&["threads", "send", "2", "Do: Again"]).success();
    assert_eq!(crew.wait_for_thread("Do: Spend", "done")["result"], "Remembered: true");
    assert_eq!((&crew.status()["state"], &crew.status()["queued"][0]["from_thread"]), (&json!("waiting"), &json!(2)));
    crew.coordinator(&["resume"]);
    crew.wait_for_reply("Remembered: true");
}

fn a_worktree_stays_while_it_holds_work(source: &str) {
    let crew = crew(source);
    let gates = crew.gates.clone();
    let apart = |task: &str| Answer::call("start_helper", json!({ "task": task, "worktree": true }));
    crew.model.respond(move |turn| match position(turn) {
        ("Harvest", 0) => apart("Do: Look"),
        ("Harvest", 1) => apart("Do: Write"),
        ("Look", _) => {
            gates.pass("look");
            Answer::say("Nothing to change.")
        }
        ("Write", 0) => Answer::run("touch work.txt"),
        _ => Answer::say("Done."),
    });
    let _watcher = crew.start_watcher();
    crew.coordinator(&["send", "Do: Harvest"]);
    approve(&crew);
    crew.gates.wait_until_reached("look");
    wait_until("the helper is archived", || crew.wait_for_thread("Do: Look", "working")["session"].is_string());
    crew.gates.open("look");
    let [unused, used] =
        ["Do: Look", "Do: Write"].map(|task| crew.wait_for_thread(task, "done")["folder"].as_str().unwrap().to_owned());
    let (unused, used) = (Path::new(&unused), Path::new(&used));
    let take_a_turn = || crew.coordinator(&["send", "--wait", "Do: Nothing"]);
    wait_until("the worktree with no work is removed", || !unused.exists());
    assert!(
        used.join("work.txt").exists() && used.join("src/lib.rs").exists() && !crew.folder.join("work.txt").exists()
    );
    wait_until("all three conversations are in the project", || {
        crew.sandbox.sessions().iter().filter(|session| session.project.as_deref() == crew.folder.to_str()).count() == 3
    });

    [&["add", "."][..], &["commit", "-qm", "Work"]].iter().for_each(|arguments| crew.sandbox.git(used, arguments));
    take_a_turn();
    take_a_turn();
    assert!(used.join("work.txt").exists());
    crew.sandbox.git(
        &crew.folder,
        &["merge", "-q", crew.wait_for_thread("Do: Write", "done")["worktree"]["branch"].as_str().unwrap()],
    );
    take_a_turn();
    wait_until("the worktree whose work is merged is removed", || !used.exists());

    // A helper that is asked for more gets its worktree again. One whose folder someone else has deleted fails.
    crew.run(&["threads", "send", "3", "Do: Write"]).success();
    crew.wait_for_state("waiting");
    fs::write(used.join("more.txt"), "").unwrap();
    approve(&crew);
    crew.wait_for_thread("Do: Write", "done");
    fs::remove_dir_all(used).unwrap();
    crew.run(&["threads", "send", "3", "Do: More"]).success();
    assert!(crew.wait_for_thread("Do: Write", "failed")["error"].as_str().unwrap().contains("is gone"));
}
