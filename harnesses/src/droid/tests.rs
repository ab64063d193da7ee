use serde_json::{Value, json};

use super::Droid;
use crate::testing::read;
use crate::{Fact, Harness, Kind, Relation, TitleRank, Tokens};

const FILE: &str = "sessions/-w/d1.jsonl";

fn message(id: &str, role: &str, content: Value) -> Value {
    json!({"type": "message", "id": id, "message": {"role": role, "content": content}})
}

#[test]
fn only_sessions_are_kept_and_their_names_survive_a_move() {
    assert_eq!(Droid.classify(FILE).unwrap(), Droid.classify("sessions/d1.jsonl").unwrap());
    for other in ["auth.json", "settings.json", "sessions/-w/d1.settings.json.bak", "sessions/-w/d1/x.jsonl"] {
        assert_eq!(Droid.classify(other), None);
    }
}

#[test]
fn injected_context_is_not_shown() {
    let visible = |id, visibility: &str, text: &str| {
        let mut line = message(id, "user", text.into());
        line["message"]["visibility"] = visibility.into();
        line
    };
    let texts = ["<system-reminder>Today</system-reminder>", "<system-reminder>Tools</system-reminder>\nFix it"];
    let lines = [
        json!({"type": "session_start", "title": "New Session", "cwd": "/w"}),
        visible("a", "llm_only", "Context"),
        message("b", "user", texts.map(|text| json!({"type": "text", "text": text})).into()),
        visible("c", "both", "The provider is slow."),
        json!({"type": "todo_state", "id": "d"}),
        json!({"type": "compaction_state", "id": "e", "summaryText": "So far."}),
    ];
    let read = read(&Droid, FILE, &lines);
    assert_eq!(
        read.said(),
        [(Kind::Prompt, "Fix it"), (Kind::Notice, "The provider is slow."), (Kind::Notice, "So far.")]
    );
    assert_eq!(read.facts, [Fact::started_in("/w")]);
}

#[test]
fn the_first_line_tells_subagents_from_forks() {
    let child = [json!({"type": "session_start", "callingSessionId": "d0"}), message("a", "user", "List them".into())];
    let child = read(&Droid, FILE, &child);
    assert_eq!(child.said(), [(Kind::Task, "List them")]);
    assert_eq!(child.facts, [Fact::Parent(Relation::Subagent, "d0".into())]);
    let fork = json!({"type": "session_start", "parent": "d0", "title": "Jam", "isSessionTitleManuallySet": true});
    let expected = [Fact::Title(TitleRank::Chosen, "Jam".into()), Fact::Parent(Relation::Fork, "d0".into())];
    assert_eq!(read(&Droid, FILE, &[fork]).facts, expected);
}

#[test]
fn only_edits_that_succeed_count() {
    let ran = |id: &str, tool: &str, input: Value, result: Value, is_error: bool| {
        let result =
            json!({"type": "tool_result", "tool_use_id": id, "content": result.to_string(), "is_error": is_error});
        [
            message(id, "assistant", json!([{"type": "tool_use", "id": id, "name": tool, "input": input}])),
            message(&format!("{id}r"), "user", json!([result])),
        ]
    };
    let edit = || json!({"old_str": "a", "new_str": "b"});
    let diff = ["unchanged", "removed", "added", "added"].map(|kind| json!({"type": kind, "content": "-x"}));
    let steps = [
        ran("a", "Edit", edit(), json!({"success": true, "diffLines": diff}), false),
        ran("b", "Edit", edit(), json!("No match"), true),
        ran("c", "Edit", edit(), json!({"success": false}), false),
        ran("d", "MultiEdit", json!({"changes": [edit(), edit(), edit()]}), json!({"success": true}), false),
        ran("e", "Create", json!({"content": "1\n2"}), json!({"success": true}), false),
    ];
    assert_eq!(read(&Droid, FILE, &steps.concat()).edits(), [(2, 1), (3, 3), (2, 0)]);
}

#[test]
fn tokens_are_the_sessions_own_sum() {
    let own = json!({
        "inputTokens": 1, "outputTokens": 20, "thinkingTokens": 5, "cacheReadTokens": 3, "cacheCreationTokens": 4,
    });
    let usage = |totals| read(&Droid, "sessions/-w/d1.settings.json", &[totals]).usage;
    let found = usage(json!({"model": "m", "tokenUsage": own, "inclusiveTokenUsage": {"inputTokens": 99}}));
    let tokens = Tokens { input: 1, cache_read: 3, cache_write: 4, cache_write_1h: 0, output: 20 };
    assert_eq!((found.len(), &*found[0].1, found[0].2), (1, "m", tokens));
    assert!(usage(json!({"model": "m"})).is_empty());
}
