use serde_json::{Value, json};

use super::Grok;
use crate::testing::{Read, read, read_file};
use crate::{Fact, Figure, Harness, Key, Kind, Relation, Start, TitleRank, Tokens};

const UPDATES: &str = "sessions/%2Fsrc%2Fjam%20jar/s1/updates.jsonl";
const HISTORY: &str = "sessions/%2Fsrc%2Fjam%20jar/s1/chat_history.jsonl";
const BY_PERSON: &str = "aaaaaaaa-0000-4000-8000-000000000001";
const BY_PARENT: &str = "aaaaaaaa-0000-7000-8000-000000000002";

/// Numbers the updates as the session `session` would, in answer to one prompt.
fn log(session: &str, prompt_id: &str, updates: &[Value]) -> Vec<Value> {
    let line = |(number, update): (usize, &Value)| {
        let mut meta = json!({"eventId": format!("{session}-{number}"), "agentTimestampMs": 1000 + number});
        if update["sessionUpdate"] != "user_message_chunk" {
            meta["promptId"] = prompt_id.into();
        }
        json!({"timestamp": 1, "method": "session/update", "params": {"update": update, "_meta": meta}})
    };
    updates.iter().enumerate().map(line).collect()
}

fn read_updates(updates: &[Value]) -> Read {
    read(&Grok, UPDATES, &log("s1", BY_PERSON, updates))
}

fn user(index: u32, text: &str) -> Value {
    json!({"sessionUpdate": "user_message_chunk", "content": {"type": "text", "text": text},
        "_meta": {"modelId": "grok-a", "promptIndex": index}})
}

fn agent(text: &str) -> Value {
    json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}})
}

fn turn_end(input: i64) -> Value {
    json!({"sessionUpdate": "turn_completed", "stop_reason": "end_turn",
        "usage": {"inputTokens": input, "cachedReadTokens": 70, "cacheCreationTokens": 20, "outputTokens": 9}})
}

fn keys(read: &Read) -> Vec<Key> {
    read.messages.iter().map(|(_, message)| message.key).collect()
}

#[test]
fn chunks_are_joined_into_messages() {
    let mut image = user(0, "");
    image["content"] = json!({"type": "image", "data": "AAAA"});
    let thought = json!({"sessionUpdate": "agent_thought_chunk", "content": {"type": "text", "text": "hm"}});
    let progress = json!({"sessionUpdate": "background_tasks"});
    let all =
        [user(0, "marma"), user(0, "lade"), image, user(1, "again"), thought, agent("quin"), progress, agent("ce")];
    let read = read_updates(&all);
    let said = [(Kind::Prompt, "marmalade"), (Kind::Prompt, "again"), (Kind::Thinking, "hm"), (Kind::Reply, "quince")];
    assert_eq!(read.said(), said);
    assert_eq!(read.messages[0].1.images, 1);
    assert_eq!(read.facts, [Fact::started_in("/src/jam jar")]);
    assert_eq!(keys(&read), keys(&read_updates(&all[..6])), "a message keeps its key as it grows");
}

#[test]
fn bare_lines_and_files_in_mid_write_are_read() {
    let rewind = json!({"sessionUpdate": "rewind_marker", "target_prompt_index": 0});
    let lines =
        [user(0, "go"), agent("no"), rewind, user(0, "go"), agent("no")].map(|update| json!({"update": update}));
    let file = lines.map(|line| format!("{line}\r\n\r\n")).concat() + r#"{"update":{"sessionUp"#;
    let turn = [(Kind::Prompt, "go"), (Kind::Reply, "no")];
    let said = [&turn[..], &[(Kind::Notice, "Rewound to before prompt 1")], &turn].concat();
    assert_eq!(read_file(&Grok, UPDATES, &file).said(), said);
}

#[test]
fn only_what_a_person_wrote_for_the_model_is_a_prompt() {
    let (mut hidden, mut host, mut shell) = (user(0, "a task ended"), user(1, "/compact"), user(2, "ls"));
    hidden["_meta"]["hideFromScrollback"] = true.into();
    host["_meta"]["hostTurn"] = true.into();
    shell["content"]["_meta"] = json!({"bash_command": "ls"});
    let read = read_updates(&[
        hidden,
        host,
        shell,
        json!({"sessionUpdate": "tool_call", "toolCallId": "b", "rawInput": {}, "_meta": {"bash_mode": true}}),
        json!({"sessionUpdate": "tool_call_update", "toolCallId": "b", "status": "completed",
            "rawOutput": {"output": [110, 111], "output_for_prompt": "no", "exit_code": 2}}),
    ]);
    assert_eq!(read.said(), [(Kind::UserCommand, "/compact"), (Kind::UserCommand, "! ls"), (Kind::ToolResult, "no")]);
    assert!(read.messages[2].1.failed);
}

#[test]
fn updates_merge_into_their_call_and_an_edit_counts_once() {
    let diff = json!([{"type": "diff", "oldText": "x", "newText": "y\nz"}]);
    let place = |line| json!({"old_string": "x", "new_string": "y", "old_line": line, "line_prefix": "a "});
    let everywhere = json!([{"type": "diff", "oldText": "x", "newText": "y",
        "_meta": {"details": [place(1), place(1), place(3)]}}]);
    let call = |id, input| json!({"sessionUpdate": "tool_call", "toolCallId": id, "title": "edit", "rawInput": input});
    let update = |id, status, content| {
        json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": status, "content": content,
            "rawOutput": {"type": "SearchReplace", "Outcome": {"message": status}}})
    };
    let input = |id, input| json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "title": "Edit a file", "rawInput": input});
    let read = read_updates(&[
        call("late", json!(null)),
        call("bad", json!({"path": "b"})),
        input("late", json!({"path": "a"})),
        input("bad", json!({"variant": "SearchReplace", "path": "b"})),
        update("late", "in_progress", &diff),
        update("bad", "in_progress", &diff),
        update("late", "completed", &diff),
        update("bad", "failed", &json!([])),
        call("late", json!({"path": "c"})),
        update("late", "completed", &everywhere),
    ]);
    let texts: Vec<_> = read.said().into_iter().map(|(_, text)| text).collect();
    assert_eq!(texts, ["a", "b", "completed", "failed", "c", "completed"]);
    assert_eq!(read.messages[0].1.tool.as_deref(), Some("edit"));
    assert_eq!(read.edits(), [(2, 1), (2, 2)]);
}

#[test]
fn tokens_come_from_the_models_or_the_totals_but_not_both() {
    let mut by_model = turn_end(300);
    by_model["usage"]["modelUsage"] = json!({"m1": turn_end(100)["usage"], "m2": turn_end(200)["usage"]});
    let read = read_updates(&[user(0, "go"), turn_end(95), by_model]);
    let usage: Vec<_> = read.usage.iter().map(|(_, model, tokens)| (&**model, *tokens)).collect();
    let tokens = |input| Tokens { input, cache_read: 70, cache_write: 20, cache_write_1h: 0, output: 9 };
    assert_eq!(usage, [("grok-a", tokens(5)), ("m1", tokens(10)), ("m2", tokens(110))]);
}

#[test]
fn a_turn_whose_usage_is_incomplete_makes_the_tokens_unknown() {
    for is_incomplete in [false, true] {
        let mut end = turn_end(95);
        end["usage"]["usageIsIncomplete"] = is_incomplete.into();
        let read = read_updates(&[user(0, "go"), end]);
        assert_eq!(read.facts.contains(&Fact::Unrecorded(Figure::Tokens)), is_incomplete);
    }
}

#[test]
fn a_subagent_has_a_task_and_its_parent_claims_the_tokens_that_it_includes() {
    let child = read(&Grok, UPDATES, &log("c1", BY_PARENT, &[user(0, "count"), agent("two"), turn_end(100)]));
    assert_eq!(child.said(), [(Kind::Task, "count"), (Kind::Reply, "two")]);

    let spawned = json!({"sessionUpdate": "subagent_spawned", "child_session_id": "c1", "parent_prompt_id": BY_PERSON});
    let finished = json!({"sessionUpdate": "subagent_finished", "child_session_id": "c1"});
    let waited = read_updates(&[user(0, "go"), spawned.clone(), finished.clone(), turn_end(300)]);
    assert_eq!(waited.facts[1], Fact::Parent(Relation::Subagent, "s1".into()));
    assert_eq!(waited.usage[1], (child.usage[0].0, "grok-a".to_owned(), Tokens::default()));
    assert_eq!(read_updates(&[user(0, "go"), spawned, turn_end(200), finished]).usage.len(), 1);
}

#[test]
fn an_event_id_that_returns_after_a_resume_is_another_message() {
    let mut lines = log("s1", BY_PERSON, &[user(0, "go"), agent("no")]);
    lines.extend(lines.clone().into_iter().map(|mut line| {
        line["params"]["_meta"]["agentTimestampMs"] = 5000.into();
        line
    }));
    let original = read(&Grok, UPDATES, &lines);
    assert_eq!(original.messages.len(), 4);
    lines.iter_mut().for_each(|line| line["timestamp"] = 9.into());
    assert_eq!(keys(&read(&Grok, "sessions/x/fork/updates.jsonl", &lines)), keys(&original));
}

#[test]
fn the_summary_gives_the_folder_title_and_parent() {
    let summary = |kind| {
        let summary = json!({"info": {"cwd": "/src"}, "session_summary": "Old", "generated_title": "Mine",
            "title_is_manual": true, "parent_session_id": "p", "session_kind": kind, "head_branch": "main",
            "git_remotes": ["git@example.com:a/b"]});
        read(&Grok, "sessions/x/s1/summary.json", &[summary]).facts
    };
    let start =
        Start { cwd: Some("/src".into()), branch: Some("main".into()), remote: Some("git@example.com:a/b".into()) };
    let title = Fact::Title(TitleRank::Chosen, "Mine".into());
    assert_eq!(summary("headless"), [Fact::Start(start), title, Fact::Parent(Relation::Fork, "p".into())]);
    assert_eq!(summary("subagent_fork")[2], Fact::Parent(Relation::Subagent, "p".into()));

    let meta = "sessions/x/s1/subagents/c1/meta.json";
    assert_eq!(Grok.classify(meta).unwrap().session.unwrap().native_id, "c1");
    assert_eq!(read(&Grok, meta, &[json!({})]).facts, [Fact::Parent(Relation::Subagent, "s1".into())]);
}

#[test]
fn the_chat_history_is_read_without_its_context() {
    let text = |text| json!([{"type": "text", "text": text}]);
    let edit = json!({"old_string": "a", "new_string": "b\nc"}).to_string();
    let read = read(
        &Grok,
        HISTORY,
        &[
            json!({"type": "system", "content": "rules"}),
            json!({"type": "user", "content": text("<user_info>linux</user_info>")}),
            json!({"type": "user", "content": text("policy"), "synthetic_reason": "project_instructions"}),
            json!({"type": "user", "content": text("<user_query>\nfix\n</user_query>\nfiles"), "prompt_index": 0}),
            json!({"type": "reasoning", "summary": text("hm")}),
            json!({"type": "assistant", "content": "", "tool_calls": [{"id": "1", "name": "search_replace", "arguments": edit}]}),
            json!({"type": "tool_result", "tool_call_id": "1", "content": "It has been updated."}),
            json!({"type": "user", "content": text("wait"), "synthetic_reason": "interjection"}),
            json!({"type": "backend_tool_call", "kind": {"tool_type": "web_search", "action": {"query": "jam"}}}),
            json!({"role": "assistant", "content": "done"}),
        ],
    );
    let said = [
        (Kind::Prompt, "fix"),
        (Kind::Thinking, "hm"),
        (Kind::ToolCall, "new_string: b\nc\nold_string: a"),
        (Kind::ToolResult, "It has been updated."),
        (Kind::Prompt, "wait"),
        (Kind::ToolCall, "query: jam"),
        (Kind::Reply, "done"),
    ];
    assert_eq!(read.said(), said);
    assert_eq!(read.edits(), [(2, 1)]);
}

#[test]
fn only_the_files_of_sessions_are_kept_and_a_move_keeps_their_names() {
    for other in ["auth.json", "config.toml", "sessions/session_search.sqlite", "sessions/x/s1/updates.jsonl.lock"] {
        assert_eq!(Grok.classify(other), None);
    }
    assert_eq!(Grok.classify(UPDATES), Grok.classify("sessions/elsewhere/s1/updates.jsonl"));
    assert!(Grok.classify(UPDATES).unwrap().rank > Grok.classify(HISTORY).unwrap().rank);
}

#[test]
fn a_path_that_was_cut_short_is_in_a_file_beside_its_sessions() {
    let facts = |path, text| crate::testing::read_file(&Grok, path, text).facts;
    assert_eq!(facts("sessions/jam-1f/s/updates.jsonl", "{}\n"), [Fact::FolderAlias("jam-1f".into())]);
    let explained = Fact::AliasOf { alias: "jam-1f".into(), folder: "/long/jam".into() };
    assert_eq!(facts("sessions/jam-1f/.cwd", "/long/jam\n"), [explained]);
}
