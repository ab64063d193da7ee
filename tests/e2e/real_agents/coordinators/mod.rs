//! Coordinators and helpers in the real Claude Code and Codex.

mod limits;
mod settings;
mod stops;
mod teamwork;

use hansard_tests::crew::Crew;
use hansard_tests::model::{Answer, Turn};
use hansard_tests::{Sandbox, run, wait_for};
use serde_json::{Value, json};

/// Makes a test for each agent out of each function that takes a source.
macro_rules! with_each_agent {
    ($($name:ident),*) => {$(
        mod $name {
            #[test]
            #[ignore = "needs the pinned claude on PATH, which .ci/run installs"]
            fn claude() {
                super::$name("claude");
            }

            #[test]
            #[ignore = "needs the pinned codex on PATH, which .ci/run installs"]
            fn codex() {
                super::$name("codex");
            }
        }
    )*};
}
use with_each_agent;

fn crew(source: &str) -> Crew {
    Crew::new(Sandbox::new(), source)
}

fn start(task: &str) -> Answer {
    Answer::call("start_helper", json!({ "task": task }))
}

/// The first line of the newest prompt that is not Hansard's own preamble, and how many tools have answered since.
fn position(turn: &Turn) -> (&str, usize) {
    let own = turn.prompt.lines().rfind(|line| line.starts_with("Thread ") || line.starts_with("Do: "));
    (own.unwrap_or_default().trim_start_matches("Do: "), turn.results.len())
}

/// Approves the one call that waits, and returns what it was.
fn approve(crew: &Crew) -> String {
    let decision = wait_for("a decision waits", || crew.status()["decisions"].get(0).cloned());
    crew.coordinator(&["approve", &decision["id"].to_string()]);
    decision["text"].as_str().unwrap().to_owned()
}

fn kill_runs_worker(crew: &Crew) {
    let worker = crew
        .sandbox
        .watcher_status()
        .workers
        .into_iter()
        .find(|worker| worker.name == "runs")
        .expect("a turn is running");
    run(crew.sandbox.command("kill").args(["-9", &worker.pid.to_string()])).success();
}

/// The prompts that Hansard wrote, as the agent's own transcript has them.
fn deliveries(crew: &Crew, run: &Value) -> Vec<String> {
    crew.sandbox.import();
    let shown: Value = crew.run(&["show", run["native_id"].as_str().unwrap(), "--json"]).json();
    let tasks = shown["messages"].as_array().unwrap().iter().filter(|message| message["kind"] == "task");
    let parts = tasks.flat_map(|task| task["text"].as_str().unwrap().split_inclusive(']'));
    parts.map(|part| part.trim().lines().next().unwrap().split([':', '.']).next().unwrap().to_owned()).collect()
}

fn is_alive(crew: &Crew, pid_file: &str) -> bool {
    let pid = wait_for("the command has started", || {
        std::fs::read_to_string(crew.folder.join(pid_file)).ok().filter(|pid| pid.ends_with('\n'))
    });
    let state = run(crew.sandbox.command("ps").args(["-o", "stat=", "-p", pid.trim()])).stdout;
    !state.trim().is_empty() && !state.starts_with('Z')
}
