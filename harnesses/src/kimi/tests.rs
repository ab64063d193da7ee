use serde_json::{Value, json};

use super::Kimi;
use crate::testing::{Read, read};
use crate::{Fact, Figure, Harness, Key, Kind, Relation, SessionName, TitleRank, Tokens};

const CLI: &str = "sessions/0f/s1/wire.jsonl";
const CODE: &str = "sessions/wd_jam_0f/ses_s1/agents/main/wire.jsonl";
const TOKENS: Tokens = Tokens { input: 1, cache_read: 2, cache_write: 3, cache_write_1h: 0, output: 4 };

fn event(kind: &str, payload: Value) -> Value {
    json!({"timestamp": 1.5, "message": {"type": kind, "payload": payload}})
}

fn text(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

fn appended(message: Value) -> Value {
    json!({"type": "context.append_message", "message": message})
}

fn looped(event: Value) -> Value {
    json!({"type": "context.append_loop_event", "event": event, "time": 9})
}

fn keys(read: &Read) -> Vec<Key> {
    read.messages.iter().map(|(_, message)| message.key).collect()
}

fn function() -> Value {
    json!({"name": "WriteFile", "arguments": r#"{"path": "a"}"#})
}

fn cli_turn(prompt: &str) -> Vec<Value> {
    let diff = json!({"type": "diff", "old_text": "a\nb", "new_text": "a\nc\nd"});
    vec![
        event("TurnBegin", json!({"user_input": prompt})),
        event("ContentPart", json!({"type": "think", "think": "hm"})),
        event("ToolCall", json!({"id": "WriteFile:0", "function": function()})),
        event(
            "ToolResult",
            json!({"tool_call_id": "WriteFile:0", "return_value": {"output": "", "message": "ok", "display": [diff]}}),
        ),
        event("ContentPart", json!({"type": "text", "text": "done"})),
    ]
}

#[test]
fn the_cli_log_counts_a_repeated_turn_twice_and_a_subagent_not_at_all() {
    let counts = json!({"input_other": 1, "input_cache_read": 2, "input_cache_creation": 3, "output": 4});
    let status = event("StatusUpdate", json!({"token_usage": counts, "message_id": "r1"}));
    let rest = [
        event("SubagentEvent", json!({"event": status["message"]})),
        event("StatusUpdate", json!({"token_usage": null})),
        status,
        event("SteerInput", json!({"user_input": text("/src/a.rs too")})),
        event("TurnBegin", json!({"user_input": "/compact"})),
    ];
    let read = read(&Kimi, CLI, &[cli_turn("go"), cli_turn("go"), rest.to_vec()].concat());
    let turn = [
        (Kind::Prompt, "go"),
        (Kind::Thinking, "hm"),
        (Kind::ToolCall, "a"),
        (Kind::ToolResult, "ok"),
        (Kind::Reply, "done"),
    ];
    assert_eq!(
        read.said(),
        [&turn[..], &turn, &[(Kind::Prompt, "/src/a.rs too"), (Kind::UserCommand, "/compact")]].concat()
    );
    assert_eq!(read.edits(), [(2, 1), (2, 1)]);
    assert_eq!(read.usage, [(Key::of("r1"), String::new(), TOKENS)]);
    assert_eq!(read.facts, [Fact::FolderAlias("0f".into())]);
}

#[test]
fn a_diff_that_was_only_summarised_leaves_the_lines_unknown() {
    let diff = json!({"type": "diff", "old_text": "(9 lines)", "new_text": "(8 lines)", "is_summary": true});
    let read = read(&Kimi, CLI, &[event("ToolResult", json!({"return_value": {"display": [diff]}}))]);
    assert_eq!((read.edits(), &read.facts[1]), (vec![], &Fact::Unrecorded(Figure::Lines)));
}

#[test]
fn a_copy_is_the_same_session_with_the_same_keys_even_after_compaction() {
    assert_eq!(Kimi.classify(CLI).unwrap().session, Kimi.classify(CODE).unwrap().session);
    assert_ne!(Kimi.classify(CLI).unwrap().name, Kimi.classify(CODE).unwrap().name);
    assert_eq!(Kimi.resume("s1", CODE).unwrap().command, ["kimi", "--session", "ses_s1"]);
    let copy = read(
        &Kimi,
        CODE,
        &[
            appended(json!({"role": "user", "content": text("<system>Compacted</system>")})),
            json!({"type": "turn.prompt", "input": text("go"), "origin": {"kind": "user"}, "time": 5}),
            appended(json!({"role": "user", "content": text("go")})),
            appended(json!({"role": "assistant", "content": [{"type": "think", "think": "hm"}],
                "toolCalls": [{"id": "WriteFile:0", "function": function()}],
                "toolCallDisplays": {"WriteFile:0": {"kind": "diff", "before": "a\nb", "after": "a\nc\nd"}}})),
            appended(json!({"role": "tool", "toolCallId": "WriteFile:0", "content": text("<system>ok</system>")})),
            appended(json!({"role": "assistant", "content": text("done")})),
        ],
    );
    let original = read(&Kimi, CLI, &[cli_turn("first"), cli_turn("go")].concat());
    assert_eq!(keys(&copy), keys(&original)[5..]);
    assert_eq!(copy.edits(), [(2, 1)]);
}

#[test]
fn kimi_code_shows_each_input_once_and_no_injected_context() {
    let user =
        |id, words, origin| appended(json!({"role": "user", "id": id, "content": text(words), "origin": origin}));
    let edit = |id| looped(json!({"type": "tool.call", "toolCallId": id, "name": "Edit", "args": {"old_string": "a"}}));
    let result = |id, result| looped(json!({"type": "tool.result", "toolCallId": id, "result": result}));
    let read = read(
        &Kimi,
        CODE,
        &[
            json!({"type": "turn.prompt", "promptId": "p1", "input": text("go"), "origin": {"kind": "user"}}),
            user("p1", "go", json!({"kind": "user"})),
            user("", "the date", json!({"kind": "injection"})),
            edit("e1"),
            result("e1", json!({"output": "Replaced 3 occurrences"})),
            edit("e2"),
            result("e2", json!({"output": "not found", "isError": true})),
            user("p2", "go", json!({"kind": "user"})),
            looped(json!({"type": "content.part", "part": {"type": "text", "text": "done"}})),
            user("", "<bash-input>\nls\n</bash-input>", json!({"kind": "shell_command", "phase": "input"})),
            user("", "<bash-stdout>a</bash-stdout>", json!({"kind": "shell_command", "phase": "output"})),
            user("", "a skill", json!({"kind": "skill_activation", "trigger": "user-slash", "skillName": "tidy"})),
            json!({"type": "context.apply_compaction", "summary": "so far"}),
            json!({"type": "turn.ended", "error": {"message": "refused"}}),
        ],
    );
    let said = [
        (Kind::Prompt, "go"),
        (Kind::ToolCall, "old_string: a"),
        (Kind::ToolResult, "Replaced 3 occurrences"),
        (Kind::ToolCall, "old_string: a"),
        (Kind::ToolResult, "not found"),
        (Kind::Prompt, "go"),
        (Kind::Reply, "done"),
        (Kind::UserCommand, "! ls"),
        (Kind::ToolResult, "a"),
        (Kind::UserCommand, "/tidy"),
        (Kind::Notice, "so far"),
        (Kind::Notice, "refused"),
    ];
    assert_eq!(read.said(), said);
    assert_eq!(read.edits(), [(0, 3)]);
}

#[test]
fn tokens_go_to_the_real_model_wherever_it_is_named() {
    let counts = json!({"inputOther": 1, "inputCacheRead": 2, "inputCacheCreation": 3, "output": 4});
    let usage = || json!({"type": "usage.record", "model": "alias", "usage": counts, "time": 9});
    let begin = || looped(json!({"type": "step.begin"}));
    let end = looped(json!({"type": "step.end", "model": "new", "usage": counts}));
    let request = json!({"type": "llm.request", "model": "old"});
    let lines = [begin(), usage(), end, begin(), request, usage(), begin(), usage(), json!({"type": "turn.ended"})];
    let read = read(&Kimi, CODE, &lines);
    let usage: Vec<_> = read.usage.iter().map(|(_, model, tokens)| (&**model, *tokens)).collect();
    assert_eq!(usage, [("new", TOKENS), ("old", TOKENS), ("alias", TOKENS)]);
    assert_ne!(read.usage[0].0, read.usage[1].0);
}

#[test]
fn a_subagent_is_one_session_in_both_generations() {
    let (old, new) = ("sessions/0f/s1/subagents/a1/wire.jsonl", "sessions/wd_jam_0f/ses_s1/agents/a1/wire.jsonl");
    for path in [old, new] {
        assert_eq!(Kimi.classify(path).unwrap().session, Some(SessionName::within("a1", "s1")));
        assert_eq!(Kimi.resume("a1", path), None);
    }
    let read = read(&Kimi, old, &cli_turn("count"));
    assert_eq!(read.said()[0], (Kind::Task, "count"));
    assert_eq!(read.facts[0], Fact::Parent(Relation::Subagent, "s1".into()));
}

#[test]
fn side_files_give_folders_titles_and_forks() {
    let state = json!({"workDir": "/jam", "title": "Mine", "isCustomTitle": true, "forkedFrom": "ses_s0"});
    let facts = [
        Fact::started_in("/jam"),
        Fact::Title(TitleRank::Chosen, "Mine".into()),
        Fact::Parent(Relation::Fork, "s0".into()),
    ];
    assert_eq!(read(&Kimi, "sessions/wd_jam_0f/session_s2/state.json", &[state]).facts, facts);
    let explained = Fact::AliasOf { alias: "6666cd76f96956469e7be39d750cc7d9".into(), folder: "/".into() };
    assert_eq!(read(&Kimi, "kimi.json", &[json!({"work_dirs": [{"path": "/"}]})]).facts, [explained]);
    for other in ["config.toml", "credentials/kimi-code.json", "sessions/wd_jam_0f/session_s2/logs/kimi-code.log"] {
        assert_eq!(Kimi.classify(other), None);
    }
}
