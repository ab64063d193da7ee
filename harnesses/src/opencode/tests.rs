use serde_json::{Value, json};

use super::{KILO, OPENCODE};
use crate::testing::{self, Read};
use crate::{Fact, Harness, Key, Kind, Relation, TitleRank, Tokens};

mod stores;

const ROWS: &str = "opencode.db.rows/ses_1.jsonl";

fn read(rows: &[Value]) -> Read {
    testing::read(&OPENCODE, ROWS, rows)
}

fn session(version: &str) -> Value {
    json!({"$table": "session", "directory": "/app", "title": "New session - 2026", "version": version})
}

fn timed(time: i64, mut data: Value) -> Value {
    data["time"]["created"] = time.into();
    data
}

fn message(role: &str, time: i64, mut data: Value) -> Value {
    data["role"] = role.into();
    json!({"$table": "message", "data": timed(time, data)})
}

fn message_2(sort: &str, time: i64, data: Value) -> Value {
    json!({"$table": "session_message", "type": sort, "data": timed(time, data)})
}

fn part(data: Value) -> Value {
    json!({"$table": "part", "data": data})
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn tool(name: &str, state: Value) -> Value {
    part(json!({"type": "tool", "tool": name, "callID": "call", "state": state}))
}

fn counts(input: i64, output: i64, reasoning: i64) -> Value {
    json!({"input": input, "output": output, "reasoning": reasoning, "cache": {"read": 100, "write": 5}})
}

fn keys(read: &Read) -> Vec<(Key, Kind)> {
    read.messages.iter().map(|(_, message)| (message.key, message.kind)).collect()
}

fn outputs(read: &Read) -> Vec<i64> {
    read.usage.iter().map(|(.., tokens)| tokens.output).collect()
}

#[test]
fn only_databases_and_session_files_are_accepted() {
    for path in ["opencode.db", "opencode-local.db", "storage/session/global/ses_1.json"] {
        assert!(OPENCODE.classify(path).is_some(), "{path}");
    }
    for path in ["auth.json", "opencode.db-wal", "kilo.db", "storage/session_share/ses_1.json", "opencode-x/a.db"] {
        assert_eq!(OPENCODE.classify(path), None, "{path}");
    }
    assert!(KILO.classify("kilo.db").is_some());
    let [before, after] = ["global", "abc"].map(|project| format!("storage/session/{project}/ses_1.json"));
    assert_eq!(OPENCODE.classify(&before), OPENCODE.classify(&after));
    assert_eq!(OPENCODE.describe("mine.sqlite.rows/ses_1.jsonl").unwrap().session.unwrap().native_id, "ses_1");
}

#[test]
fn a_session_has_the_same_keys_before_and_after_the_upgrade() {
    let ran = "The following tool was executed by the user";
    let call = |command| json!({"status": "completed", "input": {"command": command}, "output": "out"});
    let before = read(&[
        session("1.19.5"),
        message("user", 1, json!({"summary": {"diffs": []}})),
        part(json!({"type": "text", "text": "contents of a file", "synthetic": true})),
        part(text("hello")),
        message("assistant", 2, json!({"modelID": "m", "tokens": counts(10, 20, 3)})),
        part(json!({"type": "step-start"})),
        part(json!({"type": "reasoning", "text": "hm"})),
        part(text("")),
        part(text("looking")),
        tool("bash", call("ls")),
        message("user", 3, json!({})),
        part(json!({"type": "text", "text": ran, "synthetic": true})),
        message("assistant", 4, json!({"tokens": {"input": 0, "output": 0}})),
        tool("bash", call("pwd")),
        message("user", 5, json!({})),
        part(json!({"type": "compaction"})),
        message("assistant", 6, json!({"summary": true})),
        part(text("so far")),
        message("assistant", 7, json!({"error": {"name": "APIError", "data": {"message": "refused"}}})),
    ]);
    let call = |command| {
        let state = json!({"status": "completed", "input": {"command": command}, "content": [text("out")]});
        json!({"type": "tool", "name": "bash", "id": "call", "state": state})
    };
    let content = json!([{"type": "reasoning", "text": "hm"}, text(""), text("looking"), call("ls")]);
    let after = read(&[
        session("1.19.5"),
        message_2("user", 1, json!({"text": "hello"})),
        message_2("synthetic", 1, json!({"text": "contents of a file"})),
        message_2("assistant", 2, json!({"model": {"id": "m"}, "tokens": counts(10, 20, 3), "content": content})),
        message_2("synthetic", 3, json!({"text": ran})),
        message_2("assistant", 4, json!({"content": [call("pwd")]})),
        message_2("compaction", 5, json!({"summary": "so far"})),
        message_2("assistant", 7, json!({"error": {"message": "refused"}})),
        message_2("idle", 8, json!({"error": {"message": "refused"}})),
        message_2("system", 8, json!({"text": "The tools have changed"})),
    ]);
    let said = [
        (Kind::Prompt, "hello"),
        (Kind::Thinking, "hm"),
        (Kind::Reply, "looking"),
        (Kind::ToolCall, "ls"),
        (Kind::ToolResult, "out"),
        (Kind::UserCommand, "pwd"),
        (Kind::ToolResult, "out"),
        (Kind::Notice, "so far"),
        (Kind::Notice, "refused"),
    ];
    assert_eq!((before.said(), after.said()), (said.to_vec(), said.to_vec()));
    assert_eq!((keys(&before), &before.usage), (keys(&after), &after.usage));
    let tokens = Tokens { input: 10, cache_read: 100, cache_write: 5, cache_write_1h: 0, output: 23 };
    assert_eq!(before.usage, [(before.usage[0].0, "m".to_owned(), tokens)]);
    assert_eq!(before.facts, [Fact::started_in("/app")]);
}

#[test]
fn a_prompt_counts_once_however_many_texts_it_has_and_twice_if_sent_twice() {
    let aside = part(json!({"type": "text", "text": "from a plugin", "ignored": true}));
    let user = || message("user", 1, json!({}));
    let read = read(&[user(), aside, part(text("go")), part(text("more")), user(), part(text("go"))]);
    let said = [(Kind::Notice, "from a plugin"), (Kind::Prompt, "go"), (Kind::Notice, "more"), (Kind::Prompt, "go")];
    assert_eq!(read.said(), said);
}

#[test]
fn reasoning_is_counted_once_in_every_release() {
    let with_total = |total: i64| {
        let mut counts = counts(10, 20, 3);
        counts["total"] = total.into();
        json!({"tokens": counts})
    };
    let rows = |version| {
        read(&[
            session(version),
            message("assistant", 1, with_total(135)),
            message("assistant", 2, with_total(138)),
            message_2("assistant", 3, json!({"tokens": counts(10, 20, 3)})),
            message_2("assistant", 4, json!({"tokens": counts(10, 20, 3), "time": {"streamed": 5}})),
            message_2("compaction", 6, json!({"tokens": counts(10, 20, 3)})),
        ])
    };
    assert_eq!(outputs(&rows("1.1.65")), [20, 23, 20, 23, 23]);
    assert_eq!(outputs(&rows("1.19.5")), [20, 23, 23, 23, 23]);
}

#[test]
fn each_step_of_a_reply_is_one_request() {
    let step = |input| part(json!({"type": "step-finish", "tokens": counts(input, 20, 0)}));
    let read = read(&[message("assistant", 1, json!({"tokens": counts(30, 20, 0)})), step(10), step(30)]);
    let [reply, first, last] = &read.usage[..] else { panic!("three records") };
    assert!(reply == last && first.0 != last.0 && first.2.input == 10);
}

#[test]
fn only_edits_that_succeeded_count_lines() {
    let done = |input, metadata| json!({"status": "completed", "input": input, "output": "ok", "metadata": metadata});
    let change = |added, removed| json!({"additions": added, "deletions": removed});
    let replace = json!({"oldString": "a\nb", "newString": "a\nc\nd"});
    let read = read(&[
        message("assistant", 1, json!({})),
        tool("edit", done(replace.clone(), json!({"filediff": change(4, 2)}))),
        tool("edit", done(replace.clone(), json!({"diff": "--- a\n+++ a\n@@ -1,1 +1,1 @@\n--- x\n+y\n"}))),
        tool("edit", done(replace.clone(), json!({}))),
        tool("write", done(json!({"content": "1\n2\n3\n"}), json!({"exists": false}))),
        tool("apply_patch", done(json!({}), json!({"files": [change(1, 0), change(5, 7)]}))),
        tool(
            "multiedit",
            done(json!({}), json!({"results": [{"filediff": change(1, 1)}, {"filediff": change(8, 0)}]})),
        ),
        tool("review", done(json!({}), json!({"files": [change(9, 9)]}))),
        tool("edit", json!({"status": "running", "input": replace})),
        tool("edit", json!({"status": "error", "input": replace, "error": "not found"})),
        tool("bash", done(json!({"command": "false"}), json!({"exit": 1}))),
    ]);
    assert_eq!(read.edits(), [(4, 2), (1, 1), (2, 1), (3, 0), (6, 7), (9, 1)]);
    let failed = read.messages.iter().filter(|(_, message)| message.failed).map(|(_, message)| &*message.text);
    assert_eq!(failed.collect::<Vec<_>>(), ["not found", "ok"]);
    assert_eq!(read.said().iter().filter(|(kind, _)| *kind == Kind::ToolResult).count(), 9);
}

#[test]
fn a_result_that_the_upgrade_cleared_does_not_replace_the_real_one() {
    let state =
        json!({"status": "completed", "input": {"path": "a"}, "content": [text("[Old tool result content cleared]")]});
    let content = json!([{"type": "tool", "name": "read", "state": state}]);
    assert_eq!(read(&[message_2("assistant", 1, json!({"content": content}))]).said(), [(Kind::ToolCall, "a")]);
}

#[test]
fn the_parts_of_an_unfinished_reply_have_the_keys_of_the_finished_one() {
    let running = read(&[
        message_2("assistant", 1, json!({"content": [text("Ha")]})),
        json!({"$table": "session_part", "type": "text", "data": text("Half")}),
    ]);
    assert_eq!(running.said(), [(Kind::Reply, "Half")]);
    assert_eq!(keys(&running), keys(&read(&[message_2("assistant", 1, json!({"content": [text("Half done")]}))])));
}

#[test]
fn subagents_forks_commands_and_images_of_2x() {
    let child = read(&[
        json!({"$table": "session_v2", "parent_id": "ses_0", "title": "Look"}),
        message_2("user", 1, json!({"text": "You are a subagent spawned by another session.\nFind it"})),
    ]);
    assert_eq!(child.said(), [(Kind::Title, "Look"), (Kind::Task, "Find it")]);
    let title = Fact::Title(TitleRank::Generated, "Look".into());
    assert_eq!(child.facts, [title, Fact::Parent(Relation::Subagent, "ses_0".into())]);

    let fork = read(&[
        json!({"$table": "session_v2", "fork_session_id": "ses_0", "title": null}),
        message_2("user", 1, json!({"text": "", "files": [{"mime": "image/png"}, {"mime": "text/plain"}]})),
        message_2("shell", 2, json!({"command": "make", "exit": 2, "output": {"output": "no rule"}})),
    ]);
    assert_eq!(fork.facts, [Fact::Parent(Relation::Fork, "ses_0".into())]);
    assert_eq!(fork.said(), [(Kind::Prompt, ""), (Kind::UserCommand, "! make"), (Kind::ToolResult, "no rule")]);
    assert!(fork.messages[0].1.images == 1 && fork.messages[2].1.failed);
}

#[test]
fn a_prompt_with_images_counts_once_whether_or_not_it_has_text() {
    let image = || part(json!({"type": "file", "mime": "image/png", "filename": "a.png"}));
    let user = |time| message("user", time, json!({}));
    let found =
        read(&[user(1), image(), user(2), image(), part(text("after")), user(3), part(text("before")), image()]);
    let (shown, prompt) = ((Kind::Notice, "a.png"), |text| (Kind::Prompt, text));
    assert_eq!(found.said(), [shown, prompt(""), shown, prompt("after"), prompt("before"), shown]);
    assert_eq!(found.messages.iter().map(|(_, message)| message.images).sum::<u32>(), 3);
}
