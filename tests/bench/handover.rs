//! The time from a helper's last answer to its parent's next request, and how much of that is Hansard's.

use std::fs;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use hansard_tests::crew::Crew;
use hansard_tests::model::Answer;
use hansard_tests::{run, wait_until};
use jiff::Timestamp;
use serde_json::json;

use crate::Bench;
use crate::figures::{ratio, time};
use crate::subject::{RUNS, median};
use crate::table::Table;

pub fn run_all(bench: &Bench) -> Result<()> {
    let (programs, mut columns) = (["claude", "codex"], Vec::new());
    for program in programs {
        columns.push(measure(bench, program)?);
    }
    let mut table = Table::new("From a helper's last answer to its parent's next request", &programs);
    for (part, label) in ["The helper's agent ends", "Hansard, until it starts the parent's agent", "That agent starts"]
        .into_iter()
        .enumerate()
    {
        table.row(label, columns.iter().map(|times| time(times[part])));
    }
    table.row("Hansard ÷ the agent's start", columns.iter().map(|times| ratio(times[1], times[2]))).print();
    Ok(())
}

fn measure(bench: &Bench, program: &str) -> Result<[f64; 3]> {
    let sandbox = bench.sandbox();
    let real = run(sandbox.command("sh").args(["-c", "command -v \"$0\"", program])).stdout;
    ensure!(!real.is_empty(), "{program} is not on the PATH");
    let marks = sandbox.home().join("marks");
    let mark = format!("date +%s.%N >> '{}'", marks.display());
    sandbox.install(program, &format!("#!/bin/sh\n{mark}\n'{}' \"$@\"\n{mark}\n", real.trim()));
    let (crew, asked) = (Crew::new(sandbox, program), Arc::new(Mutex::new(Vec::new())));
    let (seen, marks_seen) = (Arc::clone(&asked), marks.clone());
    crew.model.respond(move |turn| {
        let is_helper = turn.prompt.starts_with("Help");
        if is_helper {
            // The parent must be at rest, or its own turn would be timed.
            wait_until("the parent's agent has ended", || {
                fs::read_to_string(&marks_seen).is_ok_and(|marks| marks.lines().count() % 6 == 3)
            });
            std::thread::sleep(std::time::Duration::from_millis(300));
        }
        if is_helper || turn.prompt.starts_with("Thread") {
            seen.lock().expect("no thread panics with it").push(Timestamp::now().as_duration().as_secs_f64());
        }
        if turn.prompt == "Go" && turn.results.is_empty() {
            Answer::call("start_helper", json!({ "task": "Help" }))
        } else {
            Answer::say("Done.")
        }
    });
    let _watcher = crew.start_watcher();
    (0..RUNS).for_each(|_| drop(crew.coordinator(&["send", "--wait", "Go"])));

    // A round has three processes. The helper's end is its fourth mark, and the parent's second start the fifth.
    let marks = fs::read_to_string(marks)?.lines().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    let asked = asked.lock().ok().context("the model failed")?;
    ensure!((marks.len(), asked.len()) == (6 * RUNS, 2 * RUNS), "the agents did not run as planned");
    let rounds = Vec::from_iter(
        marks.chunks(6).zip(asked.chunks(2)).map(|(marks, asked)| [asked[0], marks[3], marks[4], asked[1]]),
    );
    Ok([0, 1, 2].map(|part| median(rounds.iter().map(|round| round[part + 1] - round[part]).collect())))
}
