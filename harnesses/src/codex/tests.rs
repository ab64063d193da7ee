use serde_json::{Value, json};

use super::Codex;
use crate::Kind::*;
use crate::testing::{Read, read};
use crate::{Fact, Harness, Relation, Start};

const THREAD: &str = "0198c0de-0000-7000-8000-000000000001";

fn rollout(lines: &[Value]) -> Read {
    read(&Codex, &format!("sessions/2026/01/02/rollout-2026-01-02T03-04-05-{THREAD}.jsonl"), lines)
}

fn line(kind: &str, payload: Value) -> Value {
    json!({"timestamp": "2026-01-02T03:04:05Z", "type": kind, "payload": payload})
}

fn message(role: &str, text: &str) -> Value {
    json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]})
}

fn completed(item: Value) -> Value {
    line("event_msg", json!({"type": "item_completed", "item": item}))
}

fn count(total: u64, last: u64) -> Value {
    let usage = |output| json!({"input_tokens": 10, "cached_input_tokens": 6, "output_tokens": output, "reasoning_output_tokens": 1});
    line(
        "event_msg",
        json!({"type": "token_count", "info": {"total_token_usage": usage(total), "last_token_usage": usage(last)}}),
    )
}

#[test]
fn the_layout_without_envelopes_has_prompts_a_folder_and_edits() {
    let patch =
        json!({"command": ["apply_patch", "*** Begin Patch\n*** Update File: a\n@@\n-x\n+y\n+z\n*** End Patch"]})
            .to_string();
    let call = |id| json!({"type": "function_call", "name": "shell", "arguments": patch, "call_id": id});
    let output = |id, text: &str| json!({"type": "function_call_output", "call_id": id, "output": text});
    let found = rollout(&[
        json!({"id": THREAD, "timestamp": "2025-08-01T00:00:00Z"}),
        json!({"record_type": "state"}),
        message("user", "<environment_context><cwd>/app</cwd></environment_context>"),
        message("user", "Patch it"),
        call("c1"),
        output("c1", "error: no such lines"),
        call("c2"),
        output("c2", r#"{"output":"Success. Updated the following files:\nM a","metadata":{"exit_code":0}}"#),
    ]);
    assert_eq!(
        found.said().iter().map(|(kind, _)| *kind).collect::<Vec<_>>(),
        [Prompt, ToolCall, ToolResult, ToolCall, ToolResult]
    );
    assert_eq!(found.edits(), [(2, 1)]);
    assert!(found.facts.contains(&Fact::Start(Start { cwd: Some("/app".to_owned()), ..Start::default() })));
}

#[test]
fn a_migrated_file_has_the_keys_of_the_file_it_replaces() {
    let keys = |found: Read| found.messages.iter().map(|(_, message)| message.key).collect::<Vec<_>>();
    let legacy = rollout(&[
        line("response_item", message("user", "Hello")),
        line("event_msg", json!({"type": "user_message", "message": "Hello"})),
        line("event_msg", json!({"type": "agent_message", "message": "Hi"})),
        line("response_item", message("assistant", "Hi")),
    ]);
    assert_eq!(legacy.said(), [(Prompt, "Hello"), (Reply, "Hi")]);
    let migrated = rollout(&[
        line("event_msg", json!({"type": "task_started", "turn_id": "rollout-4"})),
        completed(json!({"type": "UserMessage", "content": [{"type": "text", "text": "Hello"}]})),
        completed(json!({"type": "AgentMessage", "content": [{"type": "Text", "text": "Hi"}]})),
    ]);
    assert_eq!(keys(migrated), keys(legacy));
}

#[test]
fn each_request_counts_once_also_when_a_newer_release_resumes_the_file() {
    let found = rollout(&[
        line("turn_context", json!({"model": "old"})),
        line("event_msg", json!({"type": "token_count", "info": null})),
        count(5, 5),
        count(5, 5),
        line(
            "token_usage_record",
            json!({"response_id": "r", "model": "new", "usage": {"input_tokens": 9, "cache_write_input_tokens": 2, "output_tokens": 7}}),
        ),
        count(12, 7),
    ]);
    let counted: Vec<_> =
        found.usage.iter().map(|(_, model, tokens)| (model.as_str(), tokens.input, tokens.output)).collect();
    assert_eq!(counted, [("old", 4, 5), ("new", 7, 7)]);
}

#[test]
fn an_edit_with_an_event_counts_once_and_a_declined_one_never() {
    let change = |id, status| {
        let changes = json!({"/a": {"type": "update", "unified_diff": "@@ -1 +1 @@\n--- x\n+y"}, "/b": {"type": "delete", "content": "1\n2\n"}});
        completed(json!({"type": "FileChange", "id": id, "status": status, "changes": changes}))
    };
    let found = rollout(&[
        line(
            "response_item",
            json!({"type": "custom_tool_call", "name": "apply_patch", "call_id": "c", "input": "*** Begin Patch\n+y"}),
        ),
        change("c", "completed"),
        line(
            "response_item",
            json!({"type": "custom_tool_call_output", "call_id": "c", "output": "Success. Updated the following files:"}),
        ),
        change("d", "declined"),
    ]);
    assert_eq!(found.edits(), [(1, 3)]);
}

#[test]
fn a_subagent_leaves_out_what_it_inherited_and_what_is_encrypted() {
    let at = |ordinal: u64, mut line: Value| {
        line["ordinal"] = ordinal.into();
        line
    };
    let task = json!([{"type": "input_text", "text": "New task"}, {"type": "encrypted_content", "encrypted_content": "gAAAAABx9"}]);
    let found = rollout(&[
        at(
            0,
            line(
                "session_meta",
                json!({"id": THREAD, "parent_thread_id": "p", "forked_from_id": "p", "subagent_history_start_ordinal": 2}),
            ),
        ),
        at(1, line("response_item", message("assistant", "The parent's words"))),
        at(2, line("response_item", json!({"type": "agent_message", "content": task}))),
    ]);
    assert_eq!(found.said(), [(Notice, "New task")]);
    assert_eq!(found.facts[0], Fact::Parent(Relation::Subagent, "p".to_owned()));
}

#[test]
fn a_reverts_second_file_belongs_to_the_same_thread_and_credentials_are_not_ours() {
    let info = Codex.classify(&format!("archived_sessions/rollout-2026-01-02T03-04-05-{THREAD}_0198c0de-ffff.jsonl"));
    assert_eq!(info.unwrap().session.unwrap().native_id, THREAD);
    assert_eq!(
        ["auth.json", "state_5.sqlite", "config.toml"].map(|relative| Codex.classify(relative)),
        [None, None, None]
    );
}
