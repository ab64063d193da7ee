use std::fs;
use std::path::Path;

use rusqlite::{Connection, ToSql};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::Cursor;
use super::text::sent_at;
use crate::Kind::*;
use crate::testing::{Read, read, read_file, read_stored};
use crate::{Fact, Figure, Harness, Key, OpenStore, Relation, TitleRank};

const EDITOR: &str = "globalStorage";
const DATABASE: &str = "state.vscdb";
const CLI: &str = "chats/ab12/c1/store.db";
const TRANSCRIPT: &str = "projects/home-ada-jam/agent-transcripts/c1/c1.jsonl";
const NO_LINES: Fact = Fact::Unrecorded(Figure::Lines);

fn database(path: &Path, schema: &str) -> Connection {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let db = Connection::open(path).unwrap();
    db.execute_batch(&format!("PRAGMA synchronous = OFF; {schema}")).unwrap();
    db
}

fn key_values(path: &Path) -> Connection {
    let table = |name| format!("CREATE TABLE {name} (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);");
    database(path, &(table("ItemTable") + &table("cursorDiskKV")))
}

struct Editor {
    user: TempDir,
    db: Connection,
}

impl Editor {
    fn new() -> Editor {
        let user = TempDir::new().unwrap();
        Editor { db: key_values(&user.path().join(EDITOR).join(DATABASE)), user }
    }

    /// With the conversation `c1`.
    fn with(bubbles: &[Value]) -> Editor {
        let (editor, ids) = (Editor::new(), 0..bubbles.len());
        let headers: Vec<_> = ids.clone().map(|id| json!({"bubbleId": id.to_string()})).collect();
        editor.set("composerData:c1", json!({"fullConversationHeadersOnly": headers}).to_string());
        ids.rev().for_each(|id| editor.set(&format!("bubbleId:c1:{id}"), bubbles[id].to_string()));
        editor
    }

    fn set(&self, key: &str, value: impl ToSql) {
        self.db.execute("INSERT INTO cursorDiskKV VALUES (?, ?)", (key, value)).unwrap();
    }

    fn workspace(&self, id: &str, details: Value) -> Connection {
        let folder = self.user.path().join("workspaceStorage").join(id);
        let db = key_values(&folder.join(DATABASE));
        fs::write(folder.join("workspace.json"), details.to_string()).unwrap();
        db
    }

    fn open(&self) -> OpenStore {
        OpenStore::new(Cursor.store(DATABASE).unwrap(), self.user.path().join(EDITOR).join(DATABASE))
    }

    fn read(&self, id: &str) -> Read {
        read_stored(&Cursor, &self.user.path().join(EDITOR), DATABASE, id)
    }
}

fn set_item(db: &Connection, key: &str, value: Value) {
    db.execute("INSERT INTO ItemTable VALUES (?, ?)", (key, value.to_string())).unwrap();
}

fn prompt(text: &str) -> Value {
    json!({"type": 1, "text": text})
}

fn tool(name: &str, status: &str, params: Value, result: Value, extras: Value) -> Value {
    let result = Some(result).filter(|result| !result.is_null()).map(|result| result.to_string());
    json!({"type": 2, "capabilityType": 15, "toolFormerData": {"name": name, "toolCallId": "t", "status": status,
        "params": params.to_string(), "result": result, "additionalData": extras}})
}

fn keys(read: &Read) -> Vec<Key> {
    read.messages.iter().map(|(_, message)| message.key).collect()
}

#[test]
fn only_conversations_are_accepted_and_the_fullest_form_ranks_highest() {
    let text = "projects/p/agent-transcripts/c1.txt";
    assert_eq!([text, TRANSCRIPT, CLI, DATABASE].map(|path| Cursor.classify(path).unwrap().rank), [1, 2, 3, 4]);
    for path in ["auth.json", "cli-config.json", "mcp.json", "state.vscdb.backup", "projects/p/mcp-auth.json"] {
        assert_eq!(Cursor.classify(path), None, "{path}");
    }
    assert!(Cursor.skips("projects/p/terminals") && !Cursor.skips("projects/p/agent-transcripts/c1"));
    let resume = |path: &str| Cursor.resume("c1", path).map(|resume| resume.command.join(" "));
    assert_eq!(resume(&format!("{CLI}.rows/c1.jsonl")).unwrap(), "cursor-agent --resume c1");
    assert_eq!([resume("state.vscdb.rows/c1.jsonl"), resume(TRANSCRIPT)], [None, None]);
    assert_eq!(Cursor.folder_aliases("/a/my.app")[1..], ["a-my-app", "a-my.app"]);
    assert_eq!(Cursor.folder_aliases("abc")[0], "900150983cd24fb0d6963f7d28e17f72");
}

#[test]
fn bubbles_follow_their_headers_and_the_rest_their_times() {
    let editor = Editor::with(&[
        json!({"type": 1, "rawText": "Go", "images": [{}]}),
        json!({"type": 2, "thinking": {"text": "Hm"}, "tokenCount": {"inputTokens": 9, "outputTokens": 9}}),
        json!({"type": 2, "text": "its row goes"}),
        json!({"type": 2, "text": "Done", "toolFormerData": {"additionalData": {"status": "error"}}}),
    ]);
    editor.set("bubbleId:c1:2", None::<String>);
    editor.set("bubbleId:c1:a", json!({"type": 2, "text": "Late", "createdAt": "2026-01-01T00:00:00Z"}).to_string());
    let early = json!({"type": 2, "capabilityType": 22, "timingInfo": {"clientRpcSendTime": 5}});
    editor.set("bubbleId:c1:b", format!("{early:#}").into_bytes());
    editor.set("bubbleId:c10:a", prompt("Another's").to_string());
    let read = editor.read("c1");
    let compacted = (Notice, "Conversation summarised");
    assert_eq!(read.said(), [(Prompt, "Go"), (Thinking, "Hm"), (Reply, "Done"), compacted, (Reply, "Late")]);
    assert_eq!((read.messages[0].1.images, read.usage.len()), (1, 0));
    assert_eq!(editor.read("c10").said(), [(Prompt, "Another's")]);
}

#[test]
fn edits_count_from_contents_or_a_recorded_diff_unless_they_failed() {
    let ids = |before: &str| json!({"beforeContentId": format!("composer.content.{before}"), "afterContentId": "composer.content.bb"});
    let edit = |status, result, extras| tool("edit_file_v2", status, json!({}), result, extras);
    let lines = json!([{"type": "added", "content": "x"}, {"type": "unchanged", "content": "-y"}]);
    let editor = Editor::with(&[
        edit("completed", ids("aa"), json!({})),
        edit("completed", ids("e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"), json!({})),
        edit("completed", ids("cc"), json!({"precomputedDiff": {"lines": lines}})),
        edit("completed", json!({"diff": {"chunks": [{"diffString": "- a\n- b\n  c"}]}}), json!({})),
        edit("completed", ids("aa"), json!({"status": "error"})),
        edit("error", json!(null), json!({})),
        edit("running", json!(null), json!({})),
    ]);
    editor.set("composer.content.aa", "{\"old\":1}");
    editor.set("composer.content.bb", b"new\nnewer\n");
    let read = editor.read("c1");
    assert_eq!(read.edits(), [(2, 1), (2, 0), (1, 0), (0, 2)]);
    assert_eq!(read.messages.iter().filter(|(_, message)| message.failed).count(), 2);
    assert_eq!((read.messages.len(), read.facts.len()), (13, 0));
    assert_eq!(Editor::with(&[edit("completed", ids("aa"), json!({}))]).read("c1").facts, [NO_LINES]);
}

#[test]
fn a_command_shows_without_the_editors_bookkeeping() {
    let params = json!({"command": "make", "cwd": "", "parsingResult": {"hasRedirects": false}});
    let ran = tool("run_terminal_command_v2", "completed", params, json!({"output": "no", "exitCode": 2}), json!({}));
    let read = Editor::with(&[ran]).read("c1");
    assert_eq!(read.said(), [(ToolCall, "make"), (ToolResult, "no")]);
    assert!(read.messages[1].1.failed);
}

#[test]
fn an_early_conversation_holds_its_own_bubbles_and_a_draft_none() {
    let editor = Editor::new();
    editor.set("composerData:old", json!({"conversation": [prompt("Hi"), prompt("Hi")]}).to_string());
    editor.set("composerData:draft", json!({"name": "Draft", "conversationMap": {}}).to_string());
    editor.set("bubbleId:task-call_1\nfc_2:a", "{}");
    editor.set("bubbleId:stray", "{}");
    assert_eq!(editor.read("old").said(), [(Prompt, "Hi"), (Prompt, "Hi")]);
    assert_eq!(editor.open().export("draft").unwrap(), b"");
    assert_eq!(editor.open().list().unwrap().iter().map(|listed| &listed.id).collect::<Vec<_>>(), ["draft", "old"]);
}

#[test]
fn a_subagent_is_given_a_task_by_its_parent() {
    let editor = Editor::with(&[prompt("Look")]);
    editor.set("composerData:c1", json!({"subagentInfo": {"parentComposerId": "c0"}}).to_string());
    let read = editor.read("c1");
    assert_eq!(read.said(), [(Task, "Look")]);
    assert_eq!(read.facts, [Fact::Parent(Relation::Subagent, "c0".into())]);
}

#[test]
fn a_subagent_that_names_no_parent_is_linked_by_its_parent() {
    let editor = Editor::with(&[prompt("Look")]);
    let table = "CREATE TABLE composerHeaders (composerId, isSubagent); INSERT INTO composerHeaders VALUES ('c1', 1)";
    editor.db.execute_batch(table).unwrap();
    assert_eq!(editor.read("c1").said(), [(Task, "Look")]);
    editor.set("composerData:c0", json!({"subagentComposerIds": ["c1"], "conversation": [prompt("Go")]}).to_string());
    let rows = String::from_utf8(editor.open().export("c0").unwrap()).unwrap();
    let link = Cursor.parser("state.vscdb.rows/c0.jsonl", None).unwrap().parse(rows.lines().last().unwrap()).unwrap();
    assert_eq!(link.session.unwrap().native_id, "c1");
    assert_eq!(link.facts, [Fact::Parent(Relation::Subagent, "c0".into())]);
}

#[test]
fn the_folder_is_found_wherever_a_release_keeps_it() {
    let editor = Editor::new();
    let uri = |path| json!({"id": "w0", "uri": {"fsPath": path}});
    editor.set("composerData:own", json!({"workspaceIdentifier": uri("/own")}).to_string());
    let table = "CREATE TABLE composerHeaders (composerId TEXT PRIMARY KEY, workspaceId, value);
                 INSERT INTO composerHeaders VALUES ('table', 'w1', NULL)";
    editor.db.execute_batch(table).unwrap();
    editor.workspace("w1", json!({"folder": "vscode-remote://ssh-remote%2Bbox/my%20table"}));
    let headers = json!({"allComposers": [{"composerId": "global", "workspaceIdentifier": uri("/global")}]});
    set_item(&editor.db, "composer.composerHeaders", headers);
    let saved = editor.workspace("w2", json!({"workspace": "file:///saved/all.code-workspace"}));
    set_item(&saved, "composer.composerData", json!({"allComposers": [{"composerId": "local"}]}));
    let expected =
        [("own", "/own"), ("table", "/my table"), ("global", "/global"), ("local", "/saved"), ("none", "/bubble")];
    for (id, folder) in expected {
        editor.set(&format!("bubbleId:{id}:a"), json!({"type": 1, "workspaceProjectDir": "/bubble"}).to_string());
        assert_eq!(editor.read(id).facts, [Fact::started_in(folder)]);
    }
}

#[test]
fn the_lists_of_conversations_are_read_once_for_each_listing() {
    let editor = Editor::with(&[prompt("Go")]);
    let list = |folder| json!({"allComposers": [{"composerId": "c1", "workspaceUri": format!("file://{folder}")}]});
    let mut store = editor.open();
    set_item(&editor.db, "composer.composerHeaders", list("/first"));
    let first = store.export("c1").unwrap();
    set_item(&editor.db, "composer.composerHeaders", list("/second"));
    assert_eq!(store.export("c1").unwrap(), first);
    assert_eq!(editor.read("c1").facts, [Fact::started_in("/second")]);
}

#[test]
fn a_write_shows_in_the_stamp_or_makes_its_conversation_busy() {
    let editor = Editor::with(&[prompt("Go")]);
    editor.set("composerData:c2", "{\"a\":1}");
    let before = editor.open().list().unwrap();
    editor.set("composerData:c2", "{\"a\":2}");
    let after = editor.open().list().unwrap();
    assert!(before[0] == after[0] && before[1] != after[1]);
    assert_eq!(editor.open().busy().unwrap(), ["c1"]);
}

#[test]
fn keys_and_the_login_stay_out_of_the_editors_export() {
    let editor = Editor::with(&[prompt("Go")]);
    set_item(&editor.db, "cursorAuth/accessToken", json!("hush"));
    editor.set("composerData:c1", r#"{"blobEncryptionKey":"hush","speculativeSummarizationEncryptionKey":"hush","#);
    let rows = String::from_utf8(editor.open().export("c1").unwrap()).unwrap();
    assert!(rows.contains("Go") && !rows.contains("hush"), "{rows}");
}

/// Blob N has an id of 32 bytes N, and the root lists `live`.
fn cli_home(blobs: &[Vec<u8>], live: &[u8], mut meta: Value) -> TempDir {
    let home = TempDir::new().unwrap();
    let schema = "CREATE TABLE meta (key TEXT PRIMARY KEY, value); CREATE TABLE blobs (id TEXT PRIMARY KEY, data)";
    let db = database(&home.path().join(CLI), schema);
    let root: Vec<u8> = live.iter().flat_map(|id| [0x0a, 32].into_iter().chain([*id; 32])).collect();
    for (id, blob) in (0..).zip(blobs).chain([(0xff, &root)]) {
        db.execute("INSERT INTO blobs VALUES (?, ?)", (hex::encode([id; 32]), blob)).unwrap();
    }
    meta["latestRootBlobId"] = hex::encode([0xff; 32]).into();
    db.execute("INSERT INTO meta VALUES ('0', ?)", [hex::encode(meta.to_string())]).unwrap();
    home
}

fn blob(role: &str, content: Value, options: Value) -> Vec<u8> {
    json!({"role": role, "content": content, "providerOptions": {"cursor": options}}).to_string().into_bytes()
}

#[test]
fn the_cli_shows_what_its_root_lists_and_keeps_every_blob() {
    let input = json!({"path": "a", "old_string": "x", "new_string": "y\nz"});
    let call = |id| json!({"type": "tool-call", "toolCallId": id, "toolName": "StrReplace", "args": input});
    let result = |id, failed| {
        let content = json!([{"type": "tool-result", "toolCallId": id, "result": id}]);
        blob("tool", content, json!({"highLevelToolCallResult": {"isError": failed}}))
    };
    let reply = br#"{"role":"assistant","content":"Done"}"#;
    let blobs = [
        blob("system", json!("Obey"), json!({})),
        blob("user", json!("<user_info>\nOS: linux\n</user_info>"), json!({})),
        blob("user", json!([{"type": "text", "text": "<user_query>\nGo\n</user_query>"}]), json!({})),
        blob("assistant", json!([{"type": "reasoning", "text": "Hm"}, call("t1"), call("t2")]), json!({})),
        result("t1", false),
        result("t2", true),
        [&[0x08, 0xff, 0x01, 0x22, reply.len() as u8], &reply[..]].concat(),
        blob("assistant", json!("Abandoned"), json!({})),
    ];
    let home = cli_home(&blobs, &[0, 1, 2, 3, 4, 5, 6, 2], json!({"name": "New Agent", "blobEncryptionKey": "hush"}));
    let details = "\u{feff}{\r\n\"cwd\": \"/jam\",\r\n\"title\": \"Jam\", \"blobEncryptionKey\": \"hush\"}\r\n";
    fs::write(home.path().join(CLI).with_file_name("meta.json"), details).unwrap();
    let read = read_stored(&Cursor, home.path(), CLI, "c1");
    let kinds: Vec<_> = read.said().into_iter().map(|(kind, _)| kind).collect();
    assert_eq!(kinds, [Title, Prompt, Thinking, ToolCall, ToolCall, ToolResult, ToolResult, Reply, Prompt]);
    assert_eq!((read.said()[7].1, read.said()[8].1, read.edits()), ("Done", "Go", vec![(2, 1)]));
    let title = Fact::Title(TitleRank::Generated, "Jam".into());
    assert_eq!(read.facts, [Fact::FolderAlias("ab12".into()), title, Fact::started_in("/jam")]);
    let rows = OpenStore::new(Cursor.store(CLI).unwrap(), home.path().join(CLI)).export("c1").unwrap();
    let rows = String::from_utf8(rows).unwrap();
    assert!(rows.contains("Abandoned") && !rows.contains("hush") && !rows.contains(&hex::encode("hush")));
}

#[test]
fn the_cli_shows_the_history_that_a_summary_replaced() {
    let function = json!({"id": "t1", "function": {"name": "Delete", "arguments": "{\"path\":\"a\"}"}});
    let blobs = [
        blob("user", json!("Look"), json!({})),
        json!({"role": "assistant", "tool_calls": [function]}).to_string().into_bytes(),
        json!({"role": "tool", "tool_call_id": "t1", "content": "Gone"}).to_string().into_bytes(),
        blob("user", json!("So far"), json!({"isSummary": true})),
    ];
    let home = cli_home(&blobs, &[3], json!({"subagentInfo": {"parentAgentId": "c0"}}));
    let read = read_stored(&Cursor, home.path(), CLI, "c1");
    assert_eq!(read.said(), [(Task, "Look"), (ToolCall, "a"), (ToolResult, "Gone"), (Notice, "So far")]);
    assert!(read.facts.contains(&NO_LINES) && read.facts.contains(&Fact::Parent(Relation::Subagent, "c0".into())));
}

#[test]
fn a_reply_of_the_cli_keeps_the_key_of_its_first_draft_after_a_summary_too() {
    let said = |role, text| blob(role, json!(text), json!({}));
    let drafts = ["Ha", "Half", "Half done", "Next"].map(|text| said("assistant", text));
    let blobs =
        [&[said("user", "Go")], &drafts[..], &[blob("user", json!("So far"), json!({"isSummary": true}))]].concat();
    let read = |count, live: &[u8]| read_stored(&Cursor, cli_home(&blobs[..count], live, json!({})).path(), CLI, "c1");
    let (begun, grown, summarised) = (read(2, &[0, 1]), read(5, &[0, 3, 4]), read(6, &[5]));
    assert_eq!(summarised.said(), [(Prompt, "Go"), (Reply, "Half done"), (Reply, "Next"), (Notice, "So far")]);
    assert!(keys(&grown).starts_with(&keys(&begun)) && keys(&summarised).starts_with(&keys(&grown)));
}

fn line(role: &str, text: &str) -> Value {
    json!({"role": role, "message": {"content": [{"type": "text", "text": text}]}})
}

#[test]
fn a_transcript_gives_what_was_typed_and_no_line_counts() {
    let call = json!({"type": "tool_use", "name": "Write", "input": {"path": "a"}});
    let lines = [
        line("user", "<attached_files>x</attached_files>\n<user_query>\nGo\n</user_query>"),
        json!({"role": "assistant", "message": {"content": [{"type": "text", "text": "[REDACTED]"}, call]}}),
        line("assistant", "Done\n\n[REDACTED]"),
        json!({"type": "turn_ended", "status": "success"}),
        line("user", "<user_query>Go</user_query>"),
        json!({"type": "error", "error": "Out of credit"}),
    ];
    let whole = read(&Cursor, TRANSCRIPT, &lines);
    let expected = [(Prompt, "Go"), (ToolCall, "a"), (Reply, "Done"), (Prompt, "Go"), (Notice, "Out of credit")];
    assert_eq!(whole.said(), expected);
    assert_eq!(whole.facts, [Fact::FolderAlias("home-ada-jam".into()), NO_LINES]);
    let rewritten = read(&Cursor, TRANSCRIPT, &[&[line("user", "Before")], &lines[..]].concat());
    assert_eq!(keys(&rewritten)[1..], keys(&whole));

    let child = read(&Cursor, "projects/p/agent-transcripts/c1/subagents/c2.jsonl", &lines[..1]);
    assert_eq!(child.said(), [(Task, "Go")]);
    assert!(child.facts.contains(&Fact::Parent(Relation::Subagent, "c1".into())));
}

#[test]
fn a_text_transcript_is_cut_at_its_markers_but_not_inside_a_prompt() {
    let text = "user:\n<user_query>\nQ: why?\n\nA: so\n</user_query>\n\nA:\n[Thinking] Hm\n[Tool call] Shell\n  \
                command: ls\n\n[Tool result] Shell\n\nassistant:\nDone\nA: inline\n";
    let expected =
        [(Prompt, "Q: why?\n\nA: so"), (Thinking, "Hm"), (ToolCall, "command: ls"), (Reply, "Done"), (Reply, "inline")];
    for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        assert_eq!(read_file(&Cursor, "projects/p/agent-transcripts/c1.txt", &text).said(), expected);
    }
}

#[test]
fn a_prompts_time_is_read_in_its_own_zone() {
    let at = |time| sent_at(&format!("<timestamp>Thursday, Jan 1, 1970, {time}</timestamp><user_query>"));
    let times = ["12:01 AM (UTC)", "5:31 AM (UTC+5:30)", "1:00 PM (UTC-3:30)", "noon"];
    assert_eq!(times.map(at), [Some(60_000), Some(60_000), Some(59_400_000), None]);
}

#[test]
fn turns_in_plain_text_need_no_blank_line_between_them() {
    let text = "user: Log in\nA: Use this:\n```\nuser: ada\n```\nuser: Thanks\nA: Done\n";
    let found = crate::testing::read_file(&Cursor, "projects/jam/agent-transcripts/c.txt", text);
    let reply = "Use this:\n```\nuser: ada\n```";
    assert_eq!(found.said(), [(Prompt, "Log in"), (Reply, reply), (Prompt, "Thanks"), (Reply, "Done")]);
}
