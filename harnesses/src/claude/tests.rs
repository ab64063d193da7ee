use serde_json::{Value, json};

use super::Claude;
use crate::Kind::*;
use crate::testing::{Read, read};
use crate::{Fact, Harness, Layout, Relation, SessionName, TitleRank};

fn session(lines: &[Value]) -> Read {
    read(&Claude, "projects/-app/s1.jsonl", lines)
}

fn user(content: Value, more: Value) -> Value {
    let mut line = json!({"type": "user", "message": {"content": content}, "cwd": "/app", "sessionId": "s1"});
    line.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    line
}

fn call(id: &str, name: &str, input: Value) -> Value {
    json!({"type": "assistant", "message": {"content": [{"type": "tool_use", "id": id, "name": name, "input": input}]}})
}

fn result(id: &str, failed: bool, outcome: Value) -> Value {
    user(
        json!([{"type": "tool_result", "tool_use_id": id, "content": "ok", "is_error": failed}]),
        json!({"toolUseResult": outcome}),
    )
}

#[test]
fn only_what_a_person_wrote_for_the_model_is_a_prompt() {
    let plain = |text: &str| user(json!(text), json!({}));
    let found = session(&[
        user(
            json!([{"type": "text", "text": "<ide_selection>x</ide_selection>"}, {"type": "text", "text": "Tidy this"}]),
            json!({}),
        ),
        user(json!("A skill's instructions"), json!({"isMeta": true})),
        user(json!("So far we tidied"), json!({"isCompactSummary": true})),
        user(json!("A hook fired"), json!({"origin": {"kind": "hook"}})),
        plain(
            "<command-message>review</command-message><command-name>/review</command-name><command-args>main</command-args>",
        ),
        plain("<bash-input>pwd</bash-input>"),
        plain("<bash-stdout>/app</bash-stdout><bash-stderr></bash-stderr>"),
        plain("[Request interrupted by user]"),
        plain("<system-reminder>nothing else</system-reminder>"),
        json!({"type": "attachment", "attachment": {"type": "queued_command", "commandMode": "prompt", "prompt": "Hurry"}}),
        json!({"type": "attachment", "attachment": {"type": "prompt_snapshot", "prompt": "You are a model"}}),
        json!({"type": "last-prompt", "message": "Hurry"}),
    ]);
    let expected = [
        (Prompt, "Tidy this"),
        (Notice, "So far we tidied"),
        (Notice, "A hook fired"),
        (UserCommand, "/review main"),
        (UserCommand, "! pwd"),
        (ToolResult, "/app"),
        (Notice, "[Request interrupted by user]"),
        (Prompt, "Hurry"),
    ];
    assert_eq!(found.said(), expected);
}

#[test]
fn edits_count_by_their_outcome_or_else_their_call_and_only_when_they_worked() {
    let replace = json!({"file_path": "a", "old_string": "keep\nold", "new_string": "keep\nnew\nnewer"});
    let found = session(&[
        call("patched", "Edit", replace.clone()),
        result("patched", false, json!({"filePath": "a", "structuredPatch": [{"lines": [" x", "-a", "--- b", "+c"]}]})),
        call("created", "Write", json!({"content": "1\n2\n3"})),
        result(
            "created",
            false,
            json!({"type": "create", "filePath": "b", "content": "1\n2\n3", "structuredPatch": []}),
        ),
        call("denied", "Edit", replace.clone()),
        call("bare", "MultiEdit", json!({"edits": [replace, replace]})),
        result("denied", true, json!("Error: no")),
        result("bare", false, Value::Null),
        call("shell", "Bash", json!({"command": "git diff"})),
        result("shell", false, json!({"stdout": "+a\n-b"})),
    ]);
    assert_eq!(found.edits(), [(1, 2), (3, 0), (4, 2)]);
}

#[test]
fn an_advisor_counts_under_its_own_model_and_an_error_under_none() {
    let iterations = json!([{"type": "message", "output_tokens": 9}, {"type": "advisor_message", "model": "wise", "output_tokens": 4}]);
    let usage = json!({"output_tokens": 9, "cache_creation_input_tokens": 5, "cache_creation": {"ephemeral_1h_input_tokens": 2}, "iterations": iterations});
    let found = session(&[
        json!({"type": "assistant", "message": {"id": "m1", "model": "quick", "usage": usage}}),
        json!({"type": "assistant", "isApiErrorMessage": true, "message": {"model": "<synthetic>", "content": "Overloaded", "usage": {}}}),
    ]);
    let counted: Vec<_> =
        found.usage.iter().map(|(_, model, tokens)| (model.as_str(), tokens.output, tokens.cache_write_1h)).collect();
    assert_eq!(counted, [("quick", 9, 2), ("wise", 4, 0)]);
    assert_eq!(found.said(), [(Notice, "Overloaded")]);
}

#[test]
fn interleaved_subagents_in_the_parents_file_are_sessions_of_their_own() {
    let side =
        |uuid: &str, parent: Value| user(json!(uuid), json!({"isSidechain": true, "uuid": uuid, "parentUuid": parent}));
    let found = session(&[
        side("a1", Value::Null),
        side("b1", Value::Null),
        side("a2", json!("a1")),
        user(json!("main"), json!({})),
    ]);
    let sessions: Vec<_> = found.messages.iter().map(|(session, _)| session).collect();
    assert!(sessions[0] == sessions[2] && sessions[0] != sessions[1] && sessions[3].is_none());
    assert_eq!(found.said(), [(Task, "a1"), (Task, "b1"), (Task, "a2"), (Prompt, "main")]);
    assert_eq!(
        found.facts.iter().filter(|fact| **fact == Fact::Parent(Relation::Subagent, "s1".to_owned())).count(),
        2
    );
}

#[test]
fn a_subagent_beside_the_sessions_finds_its_parent_in_its_records() {
    let found = read(&Claude, "projects/-app/agent-1f.jsonl", &[user(json!("Count"), json!({"isSidechain": true}))]);
    assert_eq!(found.messages[0].0, Some(SessionName::within("agent-1f", "s1")));
}

#[test]
fn titles_have_their_ranks() {
    let found = session(&[
        json!({"type": "custom-title", "customTitle": "Mine"}),
        json!({"type": "ai-title", "aiTitle": "Its"}),
    ]);
    assert_eq!(
        found.facts,
        [Fact::Title(TitleRank::Chosen, "Mine".to_owned()), Fact::Title(TitleRank::Generated, "Its".to_owned())]
    );
}

#[test]
fn files_keep_their_name_in_any_project_and_credentials_are_not_ours() {
    let layout = |relative| Claude.classify(relative).map(|info| info.layout);
    assert_eq!(Claude.classify("projects/a/s1.jsonl"), Claude.classify("projects/b/s1.jsonl"));
    assert_eq!(layout("projects/a/s1/subagents/workflows/w/agent-2.jsonl"), Some(Layout::Lines));
    assert_eq!(layout("projects/a/s1/subagents/model-calls/calls.jsonl.record"), Some(Layout::Opaque));
    assert_eq!([".credentials.json", "settings.json", "projects/a/memory/MEMORY.md"].map(layout), [None; 3]);
}
