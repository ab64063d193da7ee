//! Plan usage, against scripts that stand in for the agents and services on loopback.

mod programs;
mod real_agents;
mod server;
mod services;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hansard_tests::Sandbox;
use hansard_tests::samples::{Chat, TOKENS, opencode};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

/// Of no known shape, so that masking cannot be what hides it.
const SECRET: &str = "quinceandcandlewick";

fn tracking() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(&["config", "setup", "--track-usage"]).success();
    sandbox
}

fn refresh(sandbox: &Sandbox) -> Value {
    sandbox.run(&["usage", "--refresh", "--json"]).json()
}

fn history(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.run(&["usage", "history", "--json"]).json()
}

/// Each account in one line.
fn summary(report: &Value) -> Vec<String> {
    let line = |account: &Value| {
        let names = ["source", "account", "plan"].map(|field| account[field].as_str().unwrap_or("-").to_owned());
        let limits = account["limits"].as_array().unwrap().iter();
        let limits = limits.map(|limit| format!("{} {}", limit["name"].as_str().unwrap(), limit["used_percent"]));
        let stale = (account["stale"] == true).then(|| "stale".to_owned());
        names.into_iter().chain(limits).chain(stale).collect::<Vec<_>>().join(", ")
    };
    report["accounts"].as_array().unwrap().iter().map(line).collect()
}

#[track_caller]
fn assert_gap(report: &Value, words: &str) {
    let gap = report["accounts"][0]["gap"].as_str().or(report["unsampled"][0]["reason"].as_str());
    assert!(gap.is_some_and(|gap| gap.contains(words)), "{report:#}");
}

fn in_hours(hours: i64) -> Timestamp {
    Timestamp::now() + SignedDuration::from_hours(hours)
}

fn jwt(claims: Value) -> String {
    let [header, claims] = [json!({"alg": "none"}), claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string()));
    format!("{header}.{claims}.{SECRET}")
}

#[test]
fn activity_is_the_last_30_days_and_is_shown_apart_from_limits() {
    let (sandbox, mut chat, mut old) = (tracking(), Chat::new(1, 3), Chat::new(2, 1));
    for (turn, days) in chat.turns.iter_mut().chain(&mut old.turns).zip([40, 2, 1, 50]) {
        turn.time = in_hours(-24 * days);
    }
    opencode::write_1x(sandbox.home(), &chat);
    opencode::write_1x(sandbox.home(), &old);
    let activity = &refresh(&sandbox)["accounts"][0]["activity"];
    assert_eq!([&activity["sessions"], &activity["messages"]], [1, 4]);
    assert_eq!(activity["tokens"]["cache_read"], 2 * TOKENS.cache_read);
    let shown = sandbox.run(&["usage"]).success();
    assert!(shown.starts_with("Activity\n") && shown.contains("1 session and 4 messages in 30 days"), "{shown}");
}

#[test]
fn bad_options_name_their_cause() {
    let sandbox = tracking();
    assert!(sandbox.run(&["usage", "--source", "gemini"]).failure().contains("these do: claude, codex-cli"));
    assert!(sandbox.run(&["usage", "history", "--since", "soon"]).failure().contains("use a span"));
    assert!(sandbox.run(&["usage"]).success().contains("--refresh"));
}
