use serde_json::{Value, json};

use super::{CLINE, Cline, KILO_EXTENSION, ROO};
use crate::testing::{Read, read};
use crate::{Fact, Figure, Harness, Kind, Relation, Start, TitleRank, Tokens};

const MESSAGES: &str = "sessions/1_a/1_a.messages.json";
const TASK: &str = "tasks/7/ui_messages.json";

fn session(file: &str, messages: &[Value]) -> Read {
    read(&CLINE, file, &[json!({"messages": messages, "system_prompt": "Be good."})])
}

fn user(id: &str, text: &str) -> Value {
    json!({"id": id, "role": "user", "ts": 1, "content": [{"type": "text", "text": text}]})
}

fn ran(id: &str, tool: &str, input: Value, content: Value) -> [Value; 2] {
    let call = json!({"type": "tool_use", "id": id, "name": tool, "input": input});
    let result = json!({"type": "tool_result", "tool_use_id": id, "content": content});
    [
        json!({"id": id, "role": "assistant", "content": [call]}),
        json!({"id": format!("{id}r"), "role": "user", "content": [result]}),
    ]
}

fn say(time: i64, kind: &str, text: impl ToString) -> Value {
    json!({"ts": time, "type": "say", "say": kind, "text": text.to_string()})
}

#[test]
fn only_conversations_are_kept() {
    for secret in ["secrets.json", "settings/providers.json", "db/sessions.db", "tasks/7/settings.json"] {
        assert_eq!(CLINE.classify(secret), None);
    }
    assert_eq!(ROO.classify(MESSAGES), None);
    assert!(ROO.skips("tasks/7/checkpoints") && !ROO.skips("tasks/7"));
    let id = |file| CLINE.classify(file).unwrap().session.unwrap().native_id;
    assert_eq!(id(MESSAGES), "1_a");
    assert_eq!(id("sessions/1_a/agent_9.messages.json"), "1_a__agent_9");
    assert_eq!(id("sessions/1_a/tester__x1.messages.json"), "1_a__teamtask__tester__x1");
}

#[test]
fn only_a_session_of_the_cli_resumes() {
    assert_eq!(CLINE.resume("1_a", MESSAGES).unwrap().command, ["cline", "--id", "1_a"]);
    assert_eq!(CLINE.resume("1_a__agent_9", "sessions/1_a/agent_9.messages.json"), None);
    assert_eq!(CLINE.resume("7", TASK), None);
}

#[test]
fn prompts_are_told_from_what_the_program_wrote() {
    let mut attached = user("a", "<user_input mode=\"act\">Is </user_input> a tag?</user_input>");
    attached["content"]
        .as_array_mut()
        .unwrap()
        .extend([json!({"type": "file", "content": "x"}), json!({"type": "image"})]);
    let read = session(
        MESSAGES,
        &[
            attached,
            user("b", "[SYSTEM] This run is not complete"),
            user("c", "<user_input mode=\"plan\"><mode_notice>Switched.</mode_notice>\nAgain</user_input>"),
            user("d", "<user_input mode=\"plan\">Again</user_input>"),
            user("e", "<user_input mode=\"act\"><user_command slash=\"team\">Go</user_command></user_input>"),
            json!({"id": "f", "role": "user", "content": "Stuck.", "metadata": {"kind": "loop_detection_notice"}}),
            json!({"id": "g", "role": "assistant", "content": "Refused.", "metadata": {"displayRole": "error"}}),
        ],
    );
    let expected = [
        (Kind::Prompt, "Is </user_input> a tag?"),
        (Kind::Prompt, "Again"),
        (Kind::Prompt, "Again"),
        (Kind::UserCommand, "/team Go"),
        (Kind::Notice, "Stuck."),
        (Kind::Notice, "Refused."),
    ];
    assert_eq!(read.said(), expected);
    assert_eq!((read.messages[0].1.images, read.messages[5].1.failed), (1, true));
}

#[test]
fn input_tokens_lose_the_cache() {
    let metrics = json!({"inputTokens": 130, "outputTokens": 5, "cacheReadTokens": 100, "cacheWriteTokens": 20});
    let content = json!([{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Yes."}]);
    let reply =
        json!({"id": "a", "role": "assistant", "content": content, "modelInfo": {"id": "m"}, "metrics": metrics});
    let read = session(MESSAGES, &[reply]);
    assert_eq!(read.said(), [(Kind::Thinking, "Hm."), (Kind::Reply, "Yes.")]);
    let tokens = Tokens { input: 10, cache_read: 100, cache_write: 20, cache_write_1h: 0, output: 5 };
    assert_eq!((&*read.usage[0].1, read.usage[0].2), ("m", tokens));
}

#[test]
fn results_are_unwrapped_and_fail_by_their_own_flag() {
    let results = json!([
        {"query": "ls", "result": "a\n", "success": true},
        {"query": "no", "result": "", "error": "Not found", "success": false},
    ]);
    let from_server = json!({"content": [{"type": "text", "text": "A lemur."}]}).to_string();
    let steps = [
        ran("a", "run_commands", json!({"commands": ["ls", "no"]}), results),
        ran("b", "recall__search", json!({"query": "x"}), from_server.into()),
        ran("c", "spawn_agent", json!({}), json!({"text": "Listed.", "finishReason": "completed"}).to_string().into()),
    ];
    let read = session(MESSAGES, &steps.concat());
    let results = read.messages.iter().map(|(_, message)| message).filter(|message| message.kind == Kind::ToolResult);
    let results: Vec<_> = results.map(|result| (&*result.text, result.failed)).collect();
    assert_eq!(results, [("a\nNot found", true), ("A lemur.", false), ("Listed.", false)]);
}

#[test]
fn only_edits_that_succeed_count() {
    let result =
        |text: &str, success: bool| json!({"query": "edit", "result": text, "success": success}).to_string().into();
    let replace = || json!({"old_text": "a\nb", "new_text": "a\nc\nd"});
    let cut = "Edited f\n```diff\n-1: a\n+1: b\n... diff truncated (3 more removed, 40 more added lines) ...\n```";
    let patch = json!({"input": "*** Begin Patch\n*** Update File: f\n@@\n a\n-b\n-c\n+d\n*** End Patch"});
    let steps = [
        ran("a", "editor", replace(), result("Edited f\n```diff\n-2: b\n+2: c\n+3: d\n```", true)),
        ran("b", "editor", replace(), result("", false)),
        ran("c", "editor", json!({"new_text": "1\n2\n3\n"}), result("File created successfully at: f", true)),
        ran("d", "editor", json!({"new_text": "1\n", "insert_line": 2}), result("Inserted content", true)),
        ran("e", "editor", replace(), result(cut, true)),
        ran("f", "apply_patch", patch, result("Successfully applied patch", true)),
        ran("g", "run_commands", json!({}), result("Edited f\n```diff\n+1: a\n```", true)),
    ];
    assert_eq!(session(MESSAGES, &steps.concat()).edits(), [(2, 1), (3, 0), (2, 0), (41, 4), (1, 2)]);
}

#[test]
fn a_subagent_has_a_task_and_its_parents_folder() {
    let read = session("sessions/1_a/agent_9.messages.json", &[user("a", "List them.")]);
    assert_eq!(read.said(), [(Kind::Task, "List them.")]);
    assert_eq!(read.facts, [Fact::Parent(Relation::Subagent, "1_a".into()), Fact::FolderAlias("1_a".into())]);
}

#[test]
fn a_manifest_gives_the_place_the_title_and_a_forks_parent() {
    let metadata = json!({"title": "Jam", "git": {"url": "u", "branch": "b"}, "fork": {"forkedFromSessionId": "0_z"}});
    let read =
        read(&CLINE, "sessions/1_a/1_a.json", &[json!({"session_id": "1_a", "cwd": "/w", "metadata": metadata})]);
    let expected = [
        Fact::AliasOf { alias: "1_a".into(), folder: "/w".into() },
        Fact::Start(Start { cwd: Some("/w".into()), branch: Some("b".into()), remote: Some("u".into()) }),
        Fact::Title(TitleRank::Generated, "Jam".into()),
        Fact::Parent(Relation::Fork, "0_z".into()),
    ];
    assert_eq!(read.facts, expected);
}

#[test]
fn a_compaction_gives_its_summary_and_not_its_copies() {
    let summary =
        json!({"role": "user", "metadata": {"kind": "compaction_summary", "summary": "So far.", "generatedAt": 9}});
    let read = session("sessions/1_a/1_a.compaction.json", &[summary, user("a", "Copied")]);
    assert_eq!(read.said(), [(Kind::Notice, "So far.")]);
}

#[test]
fn a_task_reads_as_it_was_shown() {
    let entries = json!([
        say(1, "text", "Fix it"),
        say(2, "text", "Looking."),
        say(2, "text", "Still looking."),
        {"ts": 3, "type": "ask", "ask": "command", "text": "makeREQ_APP"},
        say(4, "command_output", "built"),
        say(5, "tool", json!({"tool": "readFile", "path": "a.c", "operationIsLocatedInWorkspace": true})),
        {"ts": 6, "type": "ask", "ask": "followup", "text": json!({"question": "Which?"}).to_string()},
        say(7, "user_feedback", "Both"),
        say(8, "checkpoint_saved", "abc"),
        say(9, "completion_result", "Done.HAS_CHANGES"),
        {"ts": 10, "type": "ask", "ask": "completion_result", "text": ""},
        {"ts": 11, "type": "say", "say": "condense_context", "contextCondense": {"summary": "So far."}},
        {"ts": 12, "type": "ask", "ask": "command", "text": "ma", "partial": true},
    ]);
    let read = read(&ROO, TASK, &[entries]);
    let expected = [
        (Kind::Prompt, "Fix it"),
        (Kind::Reply, "Looking."),
        (Kind::Reply, "Still looking."),
        (Kind::ToolCall, "make"),
        (Kind::ToolResult, "built"),
        (Kind::ToolCall, "a.c"),
        (Kind::Reply, "Which?"),
        (Kind::Prompt, "Both"),
        (Kind::Reply, "Done."),
        (Kind::Notice, "So far."),
    ];
    assert_eq!(read.said(), expected);
    assert_eq!(read.messages[5].1.tool.as_deref(), Some("readFile"));
    assert_eq!(read.facts, [Fact::Unrecorded(Figure::Lines)]);
}

#[test]
fn a_finished_subtask_opens_with_no_prompt() {
    let entries = json!([say(1, "text", "List them"), say(2, "tool", json!({"tool": "finishTask"}))]);
    assert_eq!(read(&ROO, TASK, &[entries]).said()[0], (Kind::Task, "List them"));
}

#[test]
fn the_cache_is_in_a_tasks_input_only_for_later_descendants() {
    let inputs = |source: &Cline, time| {
        let counts = json!({"tokensIn": 900, "tokensOut": 4, "cacheReads": 600, "cacheWrites": 100});
        let entries = json!([say(time, "api_req_started", counts), say(time + 1, "api_req_started", json!({}))]);
        read(source, TASK, &[entries]).usage.iter().map(|(_, _, tokens)| tokens.input).collect::<Vec<_>>()
    };
    assert_eq!(inputs(&CLINE, 1_790_000_000_000), [900]);
    assert_eq!(inputs(&KILO_EXTENSION, 1_790_000_000_000), [200]);
    assert_eq!(inputs(&ROO, 1_750_000_000_000), [900]);
}

#[test]
fn a_tasks_side_files_give_facts_and_no_messages() {
    let details = "<environment_details>\n# Current Working Directory (/w (old)) Files\na.c\n</environment_details>";
    let requests = read(&CLINE, "tasks/7/api_conversation_history.json", &[json!([user("", details)])]);
    assert_eq!((requests.messages.len(), requests.facts), (0, vec![Fact::started_in("/w (old)")]));
    let item =
        read(&ROO, "tasks/7/history_item.json", &[json!({"workspace": "/w", "parentTaskId": "6", "tokensIn": 9})]);
    assert_eq!(item.facts, [Fact::started_in("/w"), Fact::Parent(Relation::Subagent, "6".into())]);
    assert!(item.usage.is_empty());
}
