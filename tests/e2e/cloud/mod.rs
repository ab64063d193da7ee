//! Cloud agents, against services on loopback.

mod commands;
mod fetching;
mod scheduling;
mod server;
mod services;
mod trouble;

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hansard_tests::files_under;
use hansard_tests::{Finished, Sandbox, run};
use serde_json::Value;

use server::Server;
use services::{Conversation, Service};

/// Of no known shape, so that masking cannot be what hides it.
const KEY: &str = "walnutteapotmarmalade";

fn serve(service: Service, conversations: usize) -> Server {
    Server::start(service, KEY, (0..conversations).map(Conversation::new).collect())
}

/// A service that is turned on, with its conversations archived.
fn archived(service: Service, conversations: usize) -> (Sandbox, Server) {
    let (sandbox, server) = (Sandbox::new(), serve(service, conversations));
    enable(&sandbox, &server, KEY).success();
    (sandbox, server)
}

fn enable(sandbox: &Sandbox, server: &Server, key: &str) -> Finished {
    let (name, url) = (server.service.name(), server.url());
    with_input(sandbox, &[&["cloud", "enable", &name, "--url", &url], server.service.options()].concat(), key)
}

fn with_input(sandbox: &Sandbox, arguments: &[&str], line: &str) -> Finished {
    run(sandbox.hansard(arguments).stdin(File::open(sandbox.write("input", format!("{line}\n"))).unwrap()))
}

fn refresh(sandbox: &Sandbox) -> Finished {
    sandbox.run(&["cloud", "refresh"])
}

fn listed(sandbox: &Sandbox, service: Service) -> Value {
    let rows: Vec<Value> = sandbox.run(&["cloud", "list", "--json"]).json();
    rows.into_iter().find(|row| row["service"] == service.name()).unwrap()
}

fn sessions(sandbox: &Sandbox) -> Vec<Value> {
    let mut sessions: Vec<Value> = sandbox.run(&["sessions", "list", "--all", "--json"]).json();
    sessions.sort_by_key(|session| session["native_id"].to_string());
    sessions
}

fn ids(sandbox: &Sandbox) -> Vec<String> {
    sessions(sandbox).iter().map(|session| session["native_id"].as_str().unwrap().to_owned()).collect()
}

/// Without the notice that a Codex task starts with.
fn said(sandbox: &Sandbox, id: &str) -> Vec<String> {
    let shown: Value = sandbox.run(&["show", id, "--json", "--reveal"]).json();
    let texts = shown["messages"].as_array().unwrap().iter().map(|message| message["text"].as_str().unwrap());
    texts.filter(|text| *text != "Task created.").map(str::to_owned).collect()
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

fn spooled(sandbox: &Sandbox) -> Vec<PathBuf> {
    files_under(&sandbox.hansard_home().join("cloud")).into_keys().collect()
}
