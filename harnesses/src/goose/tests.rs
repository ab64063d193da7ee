use rusqlite::{Connection, params};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{DATABASE, Goose};
use crate::testing::{Read, read_stored};
use crate::{Fact, Harness, Key, Kind, OpenStore, Relation, TitleRank, Tokens};

const OLD_SCHEMA: &str = "
    CREATE TABLE sessions (id TEXT PRIMARY KEY, description, working_dir, created_at, updated_at, extension_data,
        accumulated_input_tokens, accumulated_output_tokens);
    CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id, role, content_json, created_timestamp,
        metadata_json);
    INSERT INTO sessions VALUES ('s', 'Jam', '/jam', '2026-01-01 10:00:00', '2026-01-01 10:00:01', 'hushhush', 90, 7);";

struct Home(TempDir, Connection);

impl Home {
    fn new() -> Home {
        let dir = TempDir::new().unwrap();
        let db = Connection::open(dir.path().join(DATABASE)).unwrap();
        db.execute_batch(OLD_SCHEMA).unwrap();
        Home(dir, db)
    }

    fn add(&self, time: i64, role: &str, content: Value, metadata: Value) {
        let row = params![role, content.to_string(), time, metadata.to_string()];
        self.1.execute("INSERT INTO messages VALUES (NULL, 's', ?, ?, ?, ?)", row).unwrap();
    }

    fn read(&self) -> Read {
        read_stored(&Goose, self.0.path(), DATABASE, "s")
    }

    fn store(&self) -> OpenStore {
        OpenStore::new(Goose.store(DATABASE).unwrap(), self.0.path().join(DATABASE))
    }
}

fn text(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

#[test]
fn messages_come_in_time_order_without_the_hidden_ones() {
    let home = Home::new();
    home.add(2, "assistant", json!([{"type": "thinking", "thinking": "hm"}, text("done")[0]]), json!(null));
    home.add(1, "user", text("go"), json!({"userVisible": true, "agentVisible": false}));
    home.add(1, "user", text("go"), json!({}));
    home.add(3, "user", text("/compact"), json!({"agentVisible": false}));
    home.add(3, "user", text("a summary"), json!({"userVisible": false}));
    home.add(3, "assistant", json!([{"type": "systemNotification", "msg": "Compacted"}]), json!({}));
    let said = [
        (Kind::Title, "Jam"),
        (Kind::Prompt, "go"),
        (Kind::Prompt, "go"),
        (Kind::Thinking, "hm"),
        (Kind::Reply, "done"),
        (Kind::UserCommand, "/compact"),
        (Kind::Notice, "Compacted"),
    ];
    assert_eq!(home.read().said(), said);
    assert_eq!(home.read().facts, [Fact::started_in("/jam"), Fact::Title(TitleRank::Generated, "Jam".into())]);
}

#[test]
fn rows_that_are_saved_afresh_change_the_stamp_but_not_the_keys() {
    let home = Home::new();
    let state = || {
        home.1.execute("DELETE FROM messages", []).unwrap();
        home.add(1, "user", text("go"), json!({}));
        (home.store().list().unwrap().remove(0), home.read().messages[1].1.key)
    };
    let (before, after) = (state(), state());
    assert_ne!(before.0.stamp, after.0.stamp);
    assert_eq!((before.1, after.0.time), (after.1, Some(1_767_261_601_000)));
    assert_eq!(home.store().busy().unwrap(), ["s"]);
}

#[test]
fn only_edits_that_succeed_count_in_either_form_of_result() {
    let home = Home::new();
    let step = |name, arguments: Value, result: Value| {
        let call = json!({"status": "success", "value": {"name": name, "arguments": arguments}});
        home.add(1, "assistant", json!([{"type": "toolRequest", "id": "c", "toolCall": call}]), json!({}));
        home.add(1, "user", json!([{"type": "toolResponse", "id": "c", "toolResult": result}]), json!({}));
    };
    let copy = |reader| json!({"type": "text", "text": "twice", "annotations": {"audience": [reader]}});
    let edit = json!({"before": "a", "after": "b\nc"});
    step("edit", edit.clone(), json!({"status": "success", "value": {"content": text("edited")}}));
    step("edit", edit.clone(), json!({"status": "success", "value": {"content": text("no match"), "isError": true}}));
    step("edit", edit, json!({"status": "error", "error": "denied"}));
    let write = json!({"command": "write", "file_text": "a\nb\nc\n"});
    step("developer__text_editor", write, json!({"status": "success", "value": [copy("assistant"), copy("user")]}));
    let read = home.read();
    let results = read.messages.iter().map(|(_, message)| message).filter(|message| message.kind == Kind::ToolResult);
    let results: Vec<_> = results.map(|result| (&*result.text, result.failed)).collect();
    assert_eq!(results, [("edited", false), ("no match", true), ("denied", true), ("twice", false)]);
    assert_eq!(read.edits(), [(2, 1), (3, 0)]);
}

#[test]
fn totals_that_are_carried_into_the_ledger_keep_their_key() {
    let home = Home::new();
    let totals = home.read().usage;
    assert_eq!(totals[0].2, Tokens { input: 90, output: 7, ..Tokens::default() });
    let ledger = "CREATE TABLE usage_ledger (id INTEGER PRIMARY KEY, session_id, model, input_tokens, output_tokens,
            cache_read_tokens, cache_write_tokens, cost_source);
        INSERT INTO usage_ledger VALUES (1, 's', NULL, 90, 7, 0, 0, 'carried_forward'), (2, 's', 'm', 60, 4, 30, 20, NULL);
        UPDATE sessions SET accumulated_input_tokens = 150, accumulated_output_tokens = 11";
    home.1.execute_batch(ledger).unwrap();
    let tokens = Tokens { input: 10, cache_read: 30, cache_write: 20, cache_write_1h: 0, output: 4 };
    assert_eq!(home.read().usage, [totals[0].clone(), (Key::of("s").nth(2), "m".to_owned(), tokens)]);
}

#[test]
fn a_subagent_has_a_task_and_settings_are_not_exported() {
    let home = Home::new();
    let newer = r#"ALTER TABLE sessions ADD session_type DEFAULT 'sub_agent';
        ALTER TABLE sessions ADD parent_session_id DEFAULT 'p';
        ALTER TABLE sessions ADD model_config_json DEFAULT '{"model_name": "m", "request_params": "hushhush"}'"#;
    home.1.execute_batch(newer).unwrap();
    home.add(1, "user", text("count"), json!({}));
    let read = home.read();
    assert_eq!(read.said()[1..], [(Kind::Task, "count")]);
    assert_eq!((&read.facts[2], &*read.usage[0].1), (&Fact::Parent(Relation::Subagent, "p".into()), "m"));
    assert!(!String::from_utf8(home.store().export("s").unwrap()).unwrap().contains("hushhush"));
}
