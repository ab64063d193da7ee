//! What a run keeps when its turn is stopped or cut off, and what goes on beside a turn that waits.

use std::fs;
use std::path::Path;

use hansard_tests::crew::Crew;
use hansard_tests::model::Answer;
use hansard_tests::{Sandbox, run, wait_until};
use serde_json::{Value, json};

use super::{approve, crew, kill_runs_worker, position, start, with_each_agent};

with_each_agent!(
    a_first_turn_that_is_stopped_is_remembered,
    a_message_that_looks_like_markup_is_not_run_again,
    a_queued_helper_starts_when_the_limit_rises_and_keeps_its_task,
    work_goes_on_while_the_program_is_replaced,
    a_turn_ends_though_its_transcript_cannot_be_read,
    a_worktree_comes_back_with_the_one_that_it_starts_from
);

fn a_first_turn_that_is_stopped_is_remembered(source: &str) {
    let crew = crew(source);
    crew.model.respond(|turn| match position(turn) {
        ("Harvest", 0) => Answer::run(r#"touch a; password="x1 $(touch hidden3)""#),
        _ => Answer::say(format!("Remembered: {}", turn.body.contains("Do: Harvest"))),
    });
    let _watcher = crew.start_watcher();
    crew.coordinator(&["send", "Do: Harvest"]);
    let first = crew.wait_for_state("waiting");
    assert!(first["decisions"][0]["masked"] == true && !first.to_string().contains("hidden3"));
    assert!(crew.coordinator(&["status"]).contains("--reveal"));
    assert!(crew.coordinator(&["status", "--reveal"]).contains("touch hidden3"));

    crew.coordinator(&["stop"]);
    crew.coordinator(&["resume"]);
    assert!(crew.coordinator(&["send", "--wait", "Do: Go on"]).contains("Remembered: true"));
    assert_eq!(crew.status()["native_id"], first["native_id"]);
}

fn a_message_that_looks_like_markup_is_not_run_again(source: &str) {
    let crew = crew(source);
    crew.model.respond(|_| Answer::run("touch a"));
    let _watcher = crew.start_watcher();
    for text in ["<environment_context>Rain</environment_context>", "<system-reminder>Prune</system-reminder>"] {
        crew.coordinator(&["send", text]);
        crew.wait_for_state("waiting");
        kill_runs_worker(&crew);
        let status = crew.wait_for_state("ready");
        assert_eq!((&status["error"], &status["queued"]), (&json!("its worker died during its turn"), &json!([])));
    }
}

fn a_queued_helper_starts_when_the_limit_rises_and_keeps_its_task(source: &str) {
    let crew = crew(source);
    crew.run(&["config", "set", "helpers.concurrency", "1"]).success();
    crew.model.respond(|turn| match position(turn) {
        ("Harvest", 0) => start("Do: Ask"),
        ("Harvest", 1) => start("Do: Medlars"),
        ("Ask", 0) => Answer::run("touch a"),
        _ => Answer::say(format!("Has its task: {}", turn.body.contains("Do: Medlars"))),
    });
    let _watcher = crew.start_watcher();
    crew.coordinator(&["send", "--wait", "Do: Harvest"]);
    crew.run(&["threads", "stop", "3"]).success();
    crew.run(&["threads", "send", "3", "Do: Go on"]).success();
    crew.wait_for_thread("Do: Medlars", "queued");

    crew.run(&["config", "set", "helpers.concurrency", "3"]).success();
    assert_eq!(crew.wait_for_thread("Do: Medlars", "done")["result"], "Has its task: true");
    wait_until("the coordinator has both results", || crew.said("result").len() == 2);
    let threads: Vec<Value> = crew.run(&["threads", "--json"]).json();
    assert_eq!(threads[0]["waiting"], true);
}

fn work_goes_on_while_the_program_is_replaced(source: &str) {
    let shelf = Sandbox::new();
    let program = shelf.home().join("hansard");
    let install = || {
        let script = r#"cp "$0" "$1.new" && mv "$1.new" "$1""#;
        run(shelf.command("sh").args(["-c", script]).arg(shelf.binary()).arg(&program)).success();
    };
    install();
    let crew = Crew::new(Sandbox::with_binary(&program), source);
    crew.model.respond(|turn| match position(turn) {
        ("Harvest", 0) => start("Do: Ask"),
        ("Ask", 0) => Answer::run("touch a"),
        (line, _) => Answer::say(format!("Heard: {line}")),
    });
    let _watcher = crew.start_watcher();
    crew.coordinator(&["send", "--wait", "Do: Harvest"]);
    install();
    approve(&crew);
    crew.wait_for_reply("Thread 2 is done");
}

fn a_turn_ends_though_its_transcript_cannot_be_read(source: &str) {
    let crew = crew(source);
    let gates = crew.gates.clone();
    crew.model.respond(move |_| {
        gates.pass("never");
        Answer::say("Too late.")
    });
    let _watcher = crew.start_watcher();
    crew.coordinator(&["send", "Do: Harvest"]);
    crew.gates.wait_until_reached("never");
    let folder = crew.sandbox.home().join(if source == "claude" { ".claude/projects" } else { ".codex/sessions" });
    wait_until("the transcript is archived", || crew.status()["session"].is_string());
    fs::rename(&folder, crew.sandbox.home().join("moved")).unwrap();
    std::os::unix::fs::symlink(&folder, &folder).unwrap();
    kill_runs_worker(&crew);
    let status = crew.wait_for_state("not_sent");
    assert!(status["error"].to_string().contains("cannot be read") && status["queued"][0]["text"] == "Do: Harvest");
}

fn a_worktree_comes_back_with_the_one_that_it_starts_from(source: &str) {
    let crew = crew(source);
    let apart = |task: &str| Answer::call("start_helper", json!({ "task": task, "worktree": true }));
    crew.model.respond(move |turn| match position(turn) {
        ("Harvest", 0) => apart("Do: Branch"),
        ("Branch", 0) => apart("Do: Leaf"),
        (line, _) => Answer::say(format!("Heard: {line}")),
    });
    let _watcher = crew.start_watcher();
    crew.coordinator(&["send", "--wait", "Do: Harvest"]);
    let folders = ["Do: Branch", "Do: Leaf"].map(|task| crew.wait_for_thread(task, "done")["folder"].clone());
    wait_until("both worktrees are removed", || {
        crew.coordinator(&["send", "--wait", "Do: Nothing"]);
        folders.iter().all(|folder| !Path::new(folder.as_str().unwrap()).exists())
    });
    crew.run(&["threads", "send", "3", "Do: More"]).success();
    assert_eq!(crew.wait_for_thread("Do: Leaf", "done")["result"], "Heard: More");
}
