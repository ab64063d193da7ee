use serde_json::{Value, json};

use super::Pi;
use crate::Kind::*;
use crate::testing::{Read, read};
use crate::{Fact, Figure, Harness, Relation, SessionName, Tokens};

const ID: &str = "0198c0de-0000-7000-8000-000000000001";
const FILE: &str = "sessions/--app--/2026-01-02T03-04-05-000Z_0198c0de-0000-7000-8000-000000000001.jsonl";

/// Writes every entry in the same millisecond.
fn session(mut entries: Vec<Value>) -> Read {
    entries.iter_mut().for_each(|entry| entry["timestamp"] = json!("2026-01-02T03:04:05.000Z"));
    read(&Pi, FILE, &entries)
}

fn message(body: Value) -> Value {
    json!({"type": "message", "message": body})
}

fn prompt(text: &str) -> Value {
    message(json!({"role": "user", "content": text}))
}

#[test]
fn every_kind_of_entry_is_read_and_hidden_context_is_not() {
    let found = session(vec![
        message(json!({"role": "system", "content": "You are an assistant"})),
        message(
            json!({"role": "user", "content": [{"type": "text", "text": "Again"}, {"type": "image", "data": "AA=="}]}),
        ),
        prompt("Again"),
        message(
            json!({"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Yes"}]}),
        ),
        message(json!({"role": "assistant", "content": [], "errorMessage": "400 no", "usage": {"input": 0}})),
        message(json!({"role": "bashExecution", "command": "false", "output": "", "exitCode": 1})),
        json!({"type": "custom_message", "content": "Hidden", "display": false}),
        json!({"type": "custom_message", "content": "Shown", "display": true}),
        json!({"type": "branch_summary", "summary": "Tried another way"}),
        json!({"type": "session_info", "name": "Mine"}),
    ]);
    let expected = [
        (Prompt, "Again"),
        (Prompt, "Again"),
        (Thinking, "Hm"),
        (Reply, "Yes"),
        (Notice, "400 no"),
        (UserCommand, "! false"),
        (ToolResult, ""),
        (Notice, "Shown"),
        (Notice, "Tried another way"),
        (Title, "Mine"),
    ];
    assert_eq!(found.said(), expected);
    assert_eq!((found.messages[0].1.images, found.messages[6].1.failed), (1, true));
    assert_eq!(found.usage, []);
}

#[test]
fn usage_counts_wherever_it_is_recorded() {
    let usage = json!({"input": 1, "cacheRead": 2, "cacheWrite": 4, "cacheWrite1h": 3, "output": 9, "reasoning": 5});
    let found = session(vec![
        message(json!({"role": "assistant", "model": "big", "usage": usage})),
        message(json!({"role": "toolResult", "usage": usage})),
        json!({"type": "usage", "model": "warm", "usage": usage}),
        json!({"type": "model_change", "modelId": "small"}),
        json!({"type": "compaction", "summary": "So far", "usage": usage}),
    ]);
    let tokens = Tokens { input: 1, cache_read: 2, cache_write: 4, cache_write_1h: 3, output: 9 };
    let counted: Vec<_> = found.usage.iter().map(|(_, model, tokens)| (model.as_str(), *tokens)).collect();
    assert_eq!(counted, ["big", "big", "warm", "small"].map(|model| (model, tokens)));
    assert_eq!(found.usage.iter().map(|(key, ..)| key).collect::<std::collections::HashSet<_>>().len(), 4);
}

#[test]
fn edits_count_from_the_patch_the_numbered_diff_or_the_call() {
    let step = |name: &str, arguments: &Value, mut result: Value| {
        let call = json!({"type": "toolCall", "id": "c", "name": name, "arguments": arguments});
        (result["role"], result["toolCallId"]) = (json!("toolResult"), json!("c"));
        [message(json!({"role": "assistant", "content": [call]})), message(result)]
    };
    let (edit, write) = (json!({"edits": [{"oldText": "a", "newText": "b"}]}), json!({"content": "a\nb\nc\n"}));
    let nested = json!([{"name": "edit", "arguments": edit, "status": "ok"}, {"name": "write", "status": "ok"},
        {"name": "write", "arguments": write, "status": "error"}]);
    let steps = [
        step("edit", &edit, json!({"details": {"patch": "--- a\n+++ a\n@@ -1 +1,2 @@\n-a\n+b\n+c\n", "diff": "+1 b"}})),
        step("edit", &edit, json!({"details": {"diff": " 1 keep\n-2 a\n-3 b"}})),
        step("write", &write, json!({})),
        step("write", &write, json!({"isError": true})),
        step("compare", &json!({}), json!({"details": {"diff": "+1 b"}})),
        step("codemode", &json!({}), json!({"nestedCalls": {"calls": nested}})),
    ];
    let found = session(steps.concat());
    assert_eq!(found.edits(), [(2, 1), (0, 2), (3, 0), (1, 1)]);
    assert_eq!(found.facts, [Fact::Unrecorded(Figure::Lines)]);
}

#[test]
fn keys_outlast_a_migration_and_a_fork() {
    let mut numbered = prompt("Hello");
    numbered["id"] = json!("1a2b3c4d");
    let header = json!({"type": "session", "cwd": "/app", "parentSession": format!("/home/ada/.pi/agent/{FILE}")});
    let fork = session(vec![header, numbered]);
    assert_eq!(fork.messages[0].1.key, session(vec![prompt("Hello")]).messages[0].1.key);
    assert_eq!(fork.facts, [Fact::started_in("/app"), Fact::Parent(Relation::Fork, ID.to_owned())]);
}

#[test]
fn only_sessions_are_kept_and_a_chosen_id_may_recur() {
    for other in ["auth.json", "models.json", "run_log.jsonl", "extensions/2026-01-02T03-04-05-000Z_a.jsonl"] {
        assert_eq!(Pi.classify(other), None, "{other}");
    }
    let session = |relative| Pi.classify(relative).unwrap().session.unwrap();
    assert_eq!(session(FILE), SessionName::new(ID));
    assert_eq!(Pi.classify(FILE.rsplit('/').next().unwrap()), Pi.classify(FILE));
    let [one, other] =
        ["sessions/--a--/2026-01-02Z_my_task.jsonl", "sessions/--b--/2026-01-03Z_my_task.jsonl"].map(session);
    assert_eq!(one.native_id, "my_task");
    assert_ne!(one, other);
}
