use std::io::{self, Read as _};

use rusqlite::{Connection, params};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::store::LARGEST_THREAD;
use super::{DATABASE, Zed};
use crate::testing::{Read, read_stored};
use crate::{Fact, Harness, Key, Kind, OpenStore, Relation, Tokens};

fn home(data_type: &str, data: &[u8], parent: Option<&str>) -> TempDir {
    let dir = TempDir::new().unwrap();
    let db = Connection::open(dir.path().join(DATABASE)).unwrap();
    db.execute_batch("CREATE TABLE threads (id, summary, updated_at, data_type, data, parent_id, folder_paths)")
        .unwrap();
    let sql = "INSERT INTO threads VALUES ('t', '', '2026-01-01T10:00:00+00:00', ?, ?, ?, '/jam\n/jar')";
    db.execute(sql, params![data_type, data, parent]).unwrap();
    dir
}

fn compressed(thread: &Value) -> TempDir {
    home("zstd", &zstd::encode_all(thread.to_string().as_bytes(), 0).unwrap(), None)
}

fn read(home: &TempDir) -> Read {
    read_stored(&Zed, home.path(), DATABASE, "t")
}

fn export(home: &TempDir) -> String {
    let mut store = OpenStore::new(Zed.store(DATABASE).unwrap(), home.path().join(DATABASE));
    String::from_utf8(store.export("t").unwrap()).unwrap()
}

fn turn() -> [Value; 2] {
    let call = json!({"id": "c", "name": "edit_file", "input": {"type": "json", "value": {"path": "a"}}});
    let result = json!({"tool_use_id": "c", "content": [{"Text": "edited"}],
        "output": {"old_text": "a\nb\n", "new_text": "a\nc\nd\n"}});
    let content = json!([{"Thinking": {"text": "hm"}}, {"Text": "done"}, {"ToolUse": call}]);
    [
        json!({"User": {"id": "u", "content": [{"Text": "go"}]}}),
        json!({"Agent": {"content": content, "tool_results": {"c": result}}}),
    ]
}

#[test]
fn a_thread_is_read_with_its_total_tokens() {
    let mention = json!({"Mention": {"uri": {"File": {"abs_path": "/jam/a"}}, "content": "attached"}});
    let refused = json!({"tool_use_id": "d", "is_error": true, "content": {"Text": "no"}, "output": {"new_text": "x"}});
    let rest = [
        json!("Resume"),
        json!({"Agent": {"content": [], "tool_results": {"d": refused}}}),
        json!({"Compaction": {"Summary": "so far"}}),
        json!({"User": {"content": [{"Text": "see "}, mention, {"Image": {"source": "AAAA"}}]}}),
    ];
    let messages = [&turn()[..], &turn(), &rest].concat();
    let read = read(&compressed(&json!({"messages": messages, "model": {"model": "m"},
        "request_token_usage": {"u": {"input_tokens": 1}},
        "cumulative_token_usage": {"input_tokens": 5, "cache_read_input_tokens": 6, "output_tokens": 7}})));
    let turn = [
        (Kind::Prompt, "go"),
        (Kind::Thinking, "hm"),
        (Kind::Reply, "done"),
        (Kind::ToolCall, "a"),
        (Kind::ToolResult, "edited"),
    ];
    let rest = [(Kind::ToolResult, "no"), (Kind::Notice, "so far"), (Kind::Prompt, "see @/jam/a")];
    assert_eq!(read.said(), [&turn[..], &turn, &rest].concat());
    assert_eq!(read.edits(), [(2, 1), (2, 1)]);
    assert_eq!(read.messages[12].1.images, 1);
    assert_eq!(read.facts, [Fact::started_in("/jam")]);
    let tokens = Tokens { input: 5, cache_read: 6, output: 7, ..Tokens::default() };
    assert_eq!(read.usage, [(Key::of("t"), "m".to_owned(), tokens)]);
}

#[test]
fn an_old_thread_has_the_keys_of_its_upgrade() {
    let segment = |kind, text| json!({"type": kind, "text": text});
    let old = json!({"cumulative_token_usage": {}, "messages": [
        {"id": 0, "role": "user", "segments": [segment("text", "go")], "context": "attached"},
        {"id": 1, "role": "assistant", "segments": [segment("thinking", "hm"), segment("text", "done")],
            "tool_uses": [{"id": "c", "name": "edit_file", "input": {"path": "a"}}],
            "tool_results": [{"tool_use_id": "c", "content": "edited"}]},
    ]});
    let old = read(&home("json", format!("{old:#}").as_bytes(), Some("p")));
    let new = read(&compressed(&json!({"messages": turn()})));
    let told = |read: &Read| Vec::from_iter(read.messages.iter().map(|(_, it)| (it.key, it.text.to_string())));
    assert_eq!(told(&old), told(&new));
    assert_eq!((old.said()[0].0, &old.facts[1]), (Kind::Task, &Fact::Parent(Relation::Subagent, "p".into())));
    assert!(old.usage.is_empty());
}

#[test]
fn a_longer_thread_repeats_the_rows_of_the_shorter() {
    let shorter = export(&compressed(&json!({"messages": turn()[..1]})));
    assert_eq!(shorter.lines().count(), 2);
    assert!(export(&compressed(&json!({"messages": turn()}))).starts_with(&shorter));
}

#[test]
fn a_thread_that_is_broken_or_too_large_is_kept_as_it_was_stored() {
    assert!(export(&home("zstd", b"\xff\xfe", None)).contains(r#""data":"//4=""#));
    let huge = (&b"{\"messages\": []}"[..]).chain(io::repeat(b' ').take(LARGEST_THREAD));
    let rows = export(&home("zstd", &zstd::encode_all(huge, 1).unwrap(), None));
    assert!(rows.ends_with("\"$base64\":[\"data\"]}\n"));
}

#[test]
fn a_reply_keeps_its_key_as_it_grows_and_has_another_after_other_calls() {
    let key = |call, reply| {
        let step = |content| json!({"Agent": {"content": [content]}});
        let messages = [turn()[0].clone(), step(json!({"ToolUse": {"id": call}})), step(json!({"Text": reply}))];
        read(&compressed(&json!({"messages": messages}))).messages[2].1.key
    };
    assert_eq!(key("c", "Ha"), key("c", "Half done"));
    assert_ne!(key("c", "Half done"), key("d", "Half done"));
}
