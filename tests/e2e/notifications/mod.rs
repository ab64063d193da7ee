//! Notifications, to a stand-in for the desktop's program and to a webhook on loopback.

mod alerts;
mod delivery;
mod receiver;

use std::fs::{self, File};

use hansard_tests::{Finished, Sandbox, run};
use rusqlite::Connection;
use serde_json::{Value, json};

use receiver::Receiver;

/// Writes the last two arguments on one line of `~/shown`.
const RECORD: &str = r#"shift $(($# - 2)); printf '%s|%s\n' "$1" "$(printf %s "$2" | tr '\n' ' ')" >> "$HOME/shown""#;

fn install_desktop(sandbox: &Sandbox, script: &str) {
    for program in ["notify-send", "osascript"] {
        sandbox.install(program, &format!("#!/bin/sh\n{script}\n"));
    }
}

fn with_desktop() -> Sandbox {
    let sandbox = Sandbox::new();
    install_desktop(&sandbox, RECORD);
    sandbox
}

fn shown(sandbox: &Sandbox) -> Vec<String> {
    fs::read_to_string(sandbox.home().join("shown")).unwrap_or_default().lines().map(str::to_owned).collect()
}

fn set_webhook(sandbox: &Sandbox, input: &str) -> Finished {
    run(sandbox.hansard(&["notify", "webhook", "set"]).stdin(File::open(sandbox.write("input", input)).unwrap()))
}

fn with_both() -> (Sandbox, Receiver) {
    let (sandbox, receiver) = (with_desktop(), Receiver::start());
    set_webhook(&sandbox, &format!("\u{feff}{}\r\n", receiver.url())).success();
    (sandbox, receiver)
}

fn queue(sandbox: &Sandbox) -> Connection {
    sandbox.jobs();
    Connection::open(sandbox.hansard_home().join("queue/jobs.db")).unwrap()
}

/// Queues a session's notice as any part of Hansard would.
fn push(sandbox: &Sandbox, key: &str, body: &str) {
    let job = json!({"notify": {"kind": "session", "key": key, "title": "Blocked", "body": body}});
    let db = queue(sandbox);
    db.execute("INSERT INTO job_details (kind, payload) VALUES ('notify', ?)", [job.to_string()]).unwrap();
    let sql = "INSERT INTO Jobs (id, job, job_type, max_attempts) VALUES (format('%026d', ?1), ?2, 'tasks', 99)";
    db.execute(sql, (db.last_insert_rowid(), db.last_insert_rowid().to_string().into_bytes())).unwrap();
}

fn work(sandbox: &Sandbox) -> Finished {
    sandbox.run(&["jobs", "wait"])
}

fn retry(sandbox: &Sandbox) -> Finished {
    sandbox.run(&["jobs", "retry", "--failed"]).success();
    work(sandbox)
}

/// The last result at the desktop, and at the webhook.
fn results(sandbox: &Sandbox) -> [String; 2] {
    let status: Value = sandbox.run(&["notify", "status", "--json"]).json();
    ["desktop", "webhook"].map(|destination| {
        let last = status["deliveries"].as_array().unwrap().iter().find(|it| it["destination"] == destination);
        last.map_or("", |delivery| delivery["result"].as_str().unwrap()).to_owned()
    })
}
