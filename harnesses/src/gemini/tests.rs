use serde_json::{Value, json};

use super::Gemini;
use crate::Kind::*;
use crate::testing::{Read, read, read_file};
use crate::{Fact, Harness, Relation, SessionName, TitleRank, Tokens};

const LOG: &str = "tmp/app/chats/session-2026-01-02T03-04-0198c0de.jsonl";
const ID: &str = "0198c0de-0000-4000-8000-000000000001";
/// Of `/app`.
const HASH: &str = "f53b52ad6d21cceb72dfa78fb67614fe14f110c58e68412b01508d6a485501c3";
const ACCEPTED: &str = "Got it. Thanks for the additional context!";

fn header() -> Value {
    json!({"sessionId": ID, "projectHash": HASH, "startTime": "2026-01-02T03:04:05Z"})
}

fn log(lines: impl IntoIterator<Item = Value>) -> Read {
    read(&Gemini, LOG, &[header()].into_iter().chain(lines).collect::<Vec<_>>())
}

fn bare(kind: &str, id: &str, text: &str) -> Value {
    json!({"id": id, "timestamp": "2026-01-02T03:04:06Z", "type": kind, "content": [{"text": text}]})
}

fn user(id: &str, text: &str) -> Value {
    bare("user", id, text)
}

fn reply(id: &str, text: &str, calls: Value) -> Value {
    let tokens = json!({"input": 110, "cached": 100, "tool": 3, "output": 40, "thoughts": 7});
    json!({"id": id, "type": "gemini", "content": text, "model": "pro", "tokens": tokens, "toolCalls": calls})
}

fn call(name: &str, args: Value, status: &str, output: &str) -> Value {
    let result = [json!({"functionResponse": {"id": "c", "response": {"output": output}}})];
    json!({"id": "c", "name": name, "args": args, "status": status, "result": result})
}

#[test]
fn a_message_that_recurs_counts_once_and_no_update_takes_from_it() {
    let scheduled = json!([{"id": "c", "name": "run_shell_command", "args": {"command": "ls"}, "status": "scheduled"}]);
    let output = "<untrusted_context>\nOutput: none\nExit Code: 2\nProcess Group PGID: 4\n</untrusted_context>";
    let mut thoughtful = reply("r", "Looking", json!([]));
    thoughtful["thoughts"] = json!([{"subject": "Plan", "description": "List it"}]);
    let found = log([
        user("u", "What is here?"),
        thoughtful,
        reply("r", "Looking", scheduled),
        reply("r", "Looking", json!([call("run_shell_command", json!({"command": "ls"}), "success", output)])),
        json!({"id": "f", "type": "user", "content": [{"functionResponse": {"response": {"output": output}}}]}),
        json!({"$patch": {"updates": [{"id": "r", "content": [{"text": "masked"}]}], "removeIds": ["u"]}}),
        json!({"$rewindTo": "r"}),
        json!({"$set": {"summary": "A look round", "messages": [user("u", "What is here?")]}}),
    ]);
    let expected = [
        (Prompt, "What is here?"),
        (Thinking, "Plan\nList it"),
        (Reply, "Looking"),
        (ToolCall, "ls"),
        (ToolResult, "Output: none\nExit Code: 2\nProcess Group PGID: 4"),
        (Title, "A look round"),
    ];
    assert_eq!(found.said(), expected);
    assert!(found.messages[4].1.failed);
    assert!(found.messages.iter().all(|(session, _)| *session == Some(SessionName::new(ID))));
    let tokens = Tokens { input: 13, cache_read: 100, output: 47, ..Tokens::default() };
    assert_eq!(found.usage, vec![(found.usage[0].0, "pro".to_owned(), tokens); 3]);
}

#[test]
fn only_what_a_person_typed_is_a_prompt() {
    let mention = json!([{"text": "Read @a"}, {"text": "\n--- Content from referenced files ---"}, {"text": "body"},
        {"inlineData": {"mimeType": "image/png", "data": "AA=="}}]);
    let shell =
        "I ran the following shell command:\n```sh\npwd\n```\n\nThis produced the following result:\n```\n/app\n```";
    let found = log([
        user("1", "<session_context>\nToday is Friday"),
        user("2", "<hook_context>on main</hook_context>\n\nAgain"),
        user("3", "Again"),
        json!({"id": "4", "type": "user", "content": mention}),
        json!({"id": "5", "type": "user", "content": "Review every file", "displayContent": "/review"}),
        json!({"id": "6", "type": "user", "content": "Please continue.", "displayContent": "Again"}),
        user("7", shell),
        user("8", "/etc/hosts is wrong"),
        json!({"id": "9", "type": "error", "content": "Quota exceeded"}),
    ]);
    let expected = [
        (Prompt, "Again"),
        (Prompt, "Again"),
        (Prompt, "Read @a"),
        (UserCommand, "/review"),
        (UserCommand, "! pwd"),
        (ToolResult, "/app"),
        (Prompt, "/etc/hosts is wrong"),
        (Notice, "Quota exceeded"),
    ];
    assert_eq!(found.said(), expected);
    assert_eq!(found.messages[2].1.images, 1);
}

#[test]
fn compression_adds_no_prompt_and_its_copies_of_kept_turns_count_once() {
    let tagged = "<state_snapshot>So far</state_snapshot>";
    let compressed = (Notice, "The conversation was compressed");
    for (summary, notices) in [(tagged, vec![(Notice, tagged), compressed]), ("So far", vec![compressed])] {
        let found = log([
            user("u1", "Go on"),
            reply("r1", "Done", json!([])),
            user("s", summary),
            bare("gemini", "a", ACCEPTED),
            user("u1 copy", "Go on"),
            bare("gemini", "r1 copy", "Done"),
            json!({"$patch": {"removeIds": ["u1", "r1"]}}),
            user("u2", "Go on"),
        ]);
        assert_eq!(found.said(), [vec![(Prompt, "Go on"), (Reply, "Done")], notices, vec![(Prompt, "Go on")]].concat());
    }
}

#[test]
fn edits_count_when_they_succeed_from_the_diff_or_else_the_call() {
    let mut shown = call("write_file", json!({"content": "a\nb\nc\n"}), "success", "Overwrote");
    shown["resultDisplay"] =
        json!({"fileDiff": "--- a\n+++ a\n@@ -1,3 +1,3 @@\n a\n--- x\n+b\n c\n", "diffStat": {"user_added_lines": 9}});
    let replace = |status| call("replace", json!({"old_string": "a", "new_string": "b\nc"}), status, "");
    let found = log([reply("r", "", json!([shown, replace("error"), replace("scheduled"), replace("success")]))]);
    assert_eq!(found.edits(), [(1, 1), (2, 1)]);
}

#[test]
fn the_older_document_has_the_keys_of_the_log_that_carries_it_on() {
    let messages = [user("u", "Hello"), reply("r", "Hi", json!([call("glob", json!({}), "success", "a.rs")]))];
    let mut document = header();
    document["messages"] = json!(messages);
    let old = read_file(&Gemini, &format!("tmp/{HASH}/chats/session-1.json"), &format!("\u{feff}{document:#}"));
    let keys = |read: &Read| read.messages.iter().map(|(id, message)| (id.clone(), message.key)).collect::<Vec<_>>();
    assert_eq!(old.messages.len(), 4);
    assert_eq!(keys(&old), keys(&log(messages)));
    assert_eq!(old.facts, [Fact::FolderAlias(HASH.to_owned())]);
}

#[test]
fn a_subagent_has_a_task_a_parent_and_no_title() {
    let relative = format!("tmp/app/chats/parent/{ID}.jsonl");
    let found = read(&Gemini, &relative, &[header(), user("u", "List them"), json!({"$set": {"summary": "{}"}})]);
    assert_eq!(found.said(), [(Task, "List them")]);
    assert!(found.facts.contains(&Fact::Parent(Relation::Subagent, "parent".to_owned())));
    assert!(!found.facts.contains(&Fact::Title(TitleRank::Generated, "{}".to_owned())));
    assert_eq!(Gemini.resume(ID, &relative), None);
    assert_eq!(Gemini.resume(ID, LOG).unwrap().command, ["gemini", "--resume", ID]);
}

#[test]
fn the_project_root_explains_the_hash_and_the_short_name() {
    let alias = |alias: &str| Fact::AliasOf { alias: alias.to_owned(), folder: "/app".to_owned() };
    assert_eq!(read_file(&Gemini, "tmp/app/.project_root", "/app\r\n").facts, [alias(HASH), alias("app")]);
    assert_eq!(Gemini.folder_aliases("/app"), [HASH]);
}

#[test]
fn only_chats_are_kept_and_a_copied_one_keeps_its_name() {
    let others = ["oauth_creds.json", "settings.json", "tmp/app/logs.json", "antigravity/app/chats/session-1.json"];
    for other in others.into_iter().chain(["tmp/app/chats/session-1.jsonl.tmp-7", "tmp/app/chats/.env"]) {
        assert_eq!(Gemini.classify(other), None, "{other}");
    }
    let name = |relative: &str| Gemini.classify(relative).unwrap().name;
    assert_eq!(name("tmp/app/chats/session-1.json"), name(&format!("tmp/{HASH}/chats/session-1.json")));
    assert_ne!(name(&format!("{LOG}.unreadable-17")), name(LOG));
}

#[test]
fn the_last_copy_of_a_reply_wins() {
    let found = log([reply("r", "Dra", json!([])), user("u", "Wait"), reply("r", "Draft", json!([]))]);
    assert_eq!(found.said(), [(Reply, "Draft"), (Prompt, "Wait")]);
}

#[test]
fn the_list_of_projects_explains_a_chat_that_has_no_hash() {
    let header = json!({"sessionId": "s", "projectHash": "unknown"});
    let chat = crate::testing::read(&Gemini, "tmp/jam/chats/session-1.jsonl", &[header]);
    assert_eq!(chat.facts, [Fact::FolderAlias("jam".into())]);
    let list = crate::testing::read(&Gemini, "projects.json", &[json!({"projects": {"/w/jam": "jam"}})]);
    let aliases = [Gemini.folder_aliases("/w/jam").remove(0), "jam".into()];
    assert_eq!(list.facts, aliases.map(|alias| Fact::AliasOf { alias, folder: "/w/jam".into() }));
}
