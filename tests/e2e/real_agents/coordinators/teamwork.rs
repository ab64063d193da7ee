//! Work that is handed down and results that come back, through crashes and stops.

use hansard_tests::model::Answer;
use hansard_tests::wait_until;
use serde_json::{Value, json};

use super::{approve, crew, deliveries, is_alive, kill_runs_worker, position, start, with_each_agent};

with_each_agent!(
    a_tree_of_helpers_survives_a_restart_and_stops_whole,
    a_result_is_not_sent_again_after_a_crash,
    the_user_queues_steers_and_answers
);

/// It leaves the agent's session and environment, and so is found only as a descendant.
const STRAY: &str = "env -i setsid sh -c 'echo $$ > stray.pid; exec sleep 900' > /dev/null 2>&1 & sleep 900";

fn a_tree_of_helpers_survives_a_restart_and_stops_whole(source: &str) {
    let crew = crew(source);
    let (gates, file) = (crew.gates.clone(), crew.folder.join("apples.txt").to_str().unwrap().to_owned());
    crew.model.respond(move |turn| match position(turn) {
        ("Harvest", 0) => start("Do: Apples"),
        ("Harvest", 1) => start("Do: Pears"),
        ("Apples", 0) => Answer::create(&file, "cox\nrusset\n"),
        ("Apples", _) => Answer::say("Apples are in."),
        ("Pears", 0) => start("Do: Ladder"),
        ("Ladder", _) => {
            gates.pass("never");
            Answer::say("Too late.")
        }
        (line, 0) if line.starts_with("Thread 4 failed") => {
            Answer::call("message_helper", json!({ "thread": 4, "text": "Do: Again" }))
        }
        ("Again", _) => Answer::say("The ladder is here."),
        (line, _) if line.starts_with("Thread 4 is done") => Answer::say("Pears are in."),
        (line, _) if line.contains("is done") => Answer::say(format!("Heard: {}", turn.prompt)),
        ("Mow", 0) => start("Do: Mower"),
        ("Mower", 0) => Answer::run(STRAY),
        _ => Answer::say("Waiting."),
    });
    let watcher = crew.start_watcher();
    crew.coordinator(&["send", "Do: Harvest"]);
    assert!(crew.wait_for_state("waiting")["decisions"][0]["thread"] == 2 && !crew.folder.join("apples.txt").exists());
    assert!(approve(&crew).contains("russet"));
    crew.wait_for_reply("Apples are in.");
    wait_until("the edit is counted", || crew.wait_for_thread("Do: Apples", "done")["lines_added"] == 2);
    crew.gates.wait_until_reached("never");
    wait_until("only the ladder's turn runs", || {
        crew.sandbox.jobs().iter().filter(|job| job.kind == "run").count() == 1
    });
    assert_eq!(
        crew.wait_for_thread("Do: Ladder", "working")["parent"],
        crew.wait_for_thread("Do: Pears", "working")["id"]
    );

    assert!(watcher.stop().success());
    assert!(crew.wait_for_thread("Do: Ladder", "failed")["error"].as_str().unwrap().contains("watcher was stopped"));
    let _watcher = crew.start_watcher();
    crew.wait_for_reply("Pears are in.");
    let (coordinator, pears) = (crew.wait_for_state("ready"), crew.wait_for_thread("Do: Pears", "done"));
    assert_eq!(deliveries(&crew, &coordinator), ["Thread 2 is done", "Thread 3 is done"]);
    assert_eq!(deliveries(&crew, &pears), ["Do", "Thread 4 failed", "Thread 4 is done"]);
    assert_eq!((crew.sandbox.stats().sessions, crew.sandbox.stats().user_messages), (4, 1));
    let overview: Value = crew.run(&["projects", "show", "--json"]).json();
    assert_eq!(
        Vec::from_iter(overview["sections"].as_array().unwrap().iter().map(|section| section["count"].clone())),
        [0, 0, 0, 3, 1]
    );

    crew.coordinator(&["send", "Do: Mow"]);
    approve(&crew);
    assert!(is_alive(&crew, "stray.pid"));
    crew.coordinator(&["stop"]);
    assert!(!is_alive(&crew, "stray.pid") && crew.run(&["coordinator", "send", "More"]).failure().contains("paused"));
    crew.wait_for_thread("Do: Mower", "stopped");
    crew.coordinator(&["resume"]);
    assert_eq!((&crew.status()["state"], &crew.status()["queued"]), (&json!("ready"), &json!([])));
}

fn a_result_is_not_sent_again_after_a_crash(source: &str) {
    let crew = crew(source);
    let gates = crew.gates.clone();
    crew.model.respond(move |turn| match position(turn) {
        ("Harvest", 0) => start("Do: Quick"),
        ("Harvest", 1) => start("Do: Slow"),
        ("Harvest", _) => {
            gates.pass("mid-turn");
            Answer::say("Started.")
        }
        ("Slow", 0) => Answer::run(STRAY),
        (line, _) if line.starts_with("Thread 2 is done") => {
            gates.pass("never");
            Answer::say("Too late.")
        }
        (line, _) => Answer::say(format!("Heard: {line}")),
    });
    let _watcher = crew.start_watcher();
    crew.coordinator(&["send", "Do: Harvest"]);
    approve(&crew);
    crew.wait_for_thread("Do: Quick", "done");
    assert!(is_alive(&crew, "stray.pid") && crew.status()["queued"][0]["from_thread"] == 2);
    crew.gates.open("mid-turn");
    crew.gates.wait_until_reached("never");
    // The agent writes its transcript a moment after it has asked the model.
    wait_until("the result is in the transcript", || !deliveries(&crew, &crew.status()).is_empty());
    kill_runs_worker(&crew);

    crew.wait_for_reply("Thread 3 failed: its worker died");
    assert!(!is_alive(&crew, "stray.pid"));
    assert_eq!(deliveries(&crew, &crew.wait_for_state("ready")), ["Thread 2 is done", "Thread 3 failed"]);
    let job = crew
        .sandbox
        .all_jobs()
        .into_iter()
        .find(|job| job.kind == "run" && job.state == "failed")
        .expect("the turn's job failed");
    crew.run(&["jobs", "retry", &job.id.to_string()]).success();
    wait_until("the job has ended again", || crew.sandbox.jobs().iter().all(|other| other.id != job.id));
    assert_eq!(deliveries(&crew, &crew.wait_for_thread("Do: Slow", "failed")), ["Do"]);
}

fn the_user_queues_steers_and_answers(source: &str) {
    let crew = crew(source);
    let gates = crew.gates.clone();
    crew.model.respond(move |turn| match position(turn) {
        ("First", 0) => {
            gates.pass("first");
            Answer::call("read_board", json!({}))
        }
        ("Ask", 0) => Answer::ask("Which pot?", &["Red", "Blue"]),
        ("Touch", 0) => Answer::run("touch denied.txt"),
        _ => Answer::say(format!("Heard: {} {}", turn.prompt, turn.results.join(" "))),
    });
    let _watcher = crew.start_watcher();
    crew.coordinator(&["send", "Do: First"]);
    crew.gates.wait_until_reached("first");
    ["Do: Second", "Do: Never", "Do: Third"].iter().for_each(|text| drop(crew.coordinator(&["send", text])));
    crew.coordinator(&["discard", "3"]);
    crew.coordinator(&["send", "--steer", "Do: Left"]);
    wait_until("the agent has been steered", || crew.said("user").len() == 2);
    crew.coordinator(&["pause"]);
    crew.gates.open("first");
    crew.wait_for_reply("Do: Left");
    wait_until("the turn has ended", || crew.sandbox.jobs().iter().all(|job| job.kind != "run"));
    assert_eq!(crew.status()["queued"].as_array().unwrap().len(), 2);
    crew.coordinator(&["resume"]);
    crew.wait_for_reply("Do: Third");
    assert_eq!(crew.said("user"), ["Do: First", "Do: Left", "Do: Second", "Do: Third"]);

    assert!(crew.coordinator(&["send", "--wait", "Do: Ask"]).contains("Which pot? [Red | Blue]"));
    assert!(crew.run(&["coordinator", "approve"]).failure().contains("answer"));
    crew.coordinator(&["answer", "Terracotta"]);
    crew.wait_for_reply("Terracotta");
    crew.coordinator(&["send", "--wait", "Do: Touch"]);
    crew.coordinator(&["deny", "--reason", "Not now"]);
    crew.wait_for_state("ready");
    assert!(!crew.folder.join("denied.txt").exists());
    assert_eq!(crew.sandbox.all_jobs().iter().filter(|job| job.kind == "notify").count(), 2);
}
