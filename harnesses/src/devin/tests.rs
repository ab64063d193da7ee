use rusqlite::Connection;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::Devin;
use crate::Kind::*;
use crate::testing::{Read, read_file, read_stored};
use crate::{Fact, Figure, Harness, OpenStore, Relation, SessionName, TitleRank, Tokens};

const DATABASE: &str = "sessions.db";

struct Home {
    dir: TempDir,
    db: Connection,
}

impl Home {
    /// With the session `calm-heron`, whose nodes are numbered from 0 and given with their parents.
    fn new(tip: Option<i64>, nodes: &[(Option<i64>, Value)]) -> Home {
        let dir = TempDir::new().unwrap();
        let home = Home { db: Connection::open(dir.path().join(DATABASE)).unwrap(), dir };
        home.run(
            "PRAGMA synchronous = OFF;
             CREATE TABLE sessions (id TEXT PRIMARY KEY, working_directory, title, main_chain_id, hidden, cogs_json);
             CREATE TABLE message_nodes (row_id INTEGER PRIMARY KEY AUTOINCREMENT, session_id, node_id, parent_node_id,
                 chat_message, created_at, metadata, UNIQUE (session_id, node_id))",
        );
        home.db.execute("INSERT INTO sessions VALUES ('calm-heron', '/jam', NULL, ?, 0, 'hush')", [tip]).unwrap();
        for (id, (parent, message)) in nodes.iter().enumerate() {
            let sql = "INSERT INTO message_nodes VALUES (NULL, 'calm-heron', ?, ?, ?, 5, NULL)";
            home.db.execute(sql, (id, parent, message.to_string())).unwrap();
        }
        home
    }

    fn in_a_row(messages: &[Value]) -> Home {
        Home::new(None, &(-1..).map(Some).zip(messages.iter().cloned()).collect::<Vec<_>>())
    }

    fn run(&self, sql: &str) {
        self.db.execute_batch(sql).unwrap();
    }

    fn open(&self) -> OpenStore {
        OpenStore::new(Devin.store(DATABASE).unwrap(), self.dir.path().join(DATABASE))
    }

    fn rows(&self) -> String {
        String::from_utf8(self.open().export("calm-heron").unwrap()).unwrap()
    }

    fn read(&self) -> Read {
        read_stored(&Devin, self.dir.path(), DATABASE, "calm-heron")
    }
}

fn prompt(text: &str) -> Value {
    json!({"message_id": text, "role": "user", "content": text, "metadata": {"is_user_input": true}})
}

fn reply(text: &str) -> Value {
    let metrics = json!({"input_tokens": 1, "output_tokens": 2, "cache_read_tokens": 3, "cache_creation_tokens": null});
    let metadata = json!({"generation_model": "swe", "metrics": metrics, "created_at": "2026-01-01T00:00:00Z"});
    json!({"message_id": text, "role": "assistant", "content": text, "thinking": null, "metadata": metadata})
}

#[test]
fn only_the_database_and_transcripts_are_accepted() {
    let rank = |path| Devin.classify(path).map(|info| info.rank);
    assert_eq!([DATABASE, "cli_sessions.db", "transcripts/a.json"].map(rank), [Some(2), Some(2), Some(1)]);
    assert_eq!(["credentials.toml", "config.json", "sessions.db-wal"].map(rank), [None; 3]);
}

#[test]
fn the_main_chain_is_shown_and_every_request_is_counted() {
    let system = json!({"message_id": "s", "role": "system", "content": "Obey"});
    let nodes = [
        (None, system),
        (Some(0), prompt("Go")),
        (Some(1), reply("Done")),
        (Some(1), reply("Lost")),
        (None, reply("Done")),
    ];
    let home = Home::new(Some(2), &nodes);
    let read = home.read();
    assert_eq!(read.said(), [(Prompt, "Go"), (Reply, "Done")]);
    let [shown, abandoned, copy] = &read.usage[..] else { panic!() };
    assert!(shown == copy && shown.0 != abandoned.0);
    assert_eq!((&*shown.1, shown.2), ("swe", Tokens { input: 1, output: 2, cache_read: 3, ..Tokens::default() }));
    assert!(home.rows().contains("Lost") && !home.rows().contains("hush"));

    let before = home.open().list().unwrap();
    home.run("UPDATE sessions SET main_chain_id = 3, title = 'Jam'");
    assert_ne!(home.open().list().unwrap(), before);
    assert_eq!(home.read().said(), [(Title, "Jam"), (Prompt, "Go"), (Reply, "Lost")]);
    assert_eq!(home.read().facts, [Fact::started_in("/jam"), Fact::Title(TitleRank::Generated, "Jam".into())]);
}

#[test]
fn a_cycle_ends_and_a_hidden_session_is_only_kept() {
    let home = Home::new(Some(1), &[(Some(1), prompt("Go")), (Some(0), reply("Done"))]);
    assert_eq!(home.read().said(), [(Prompt, "Go"), (Reply, "Done")]);
    home.run("UPDATE sessions SET hidden = 1");
    assert!(home.read().messages.is_empty() && home.read().usage.is_empty() && home.rows().contains("Done"));
}

#[test]
fn saving_the_same_nodes_again_changes_the_stamp_but_not_the_export() {
    let home = Home::in_a_row(&[reply("Done")]);
    let (listed, rows) = (home.open().list().unwrap(), home.rows());
    home.run("UPDATE message_nodes SET row_id = 9, created_at = 9");
    assert!(home.open().list().unwrap() != listed && home.rows() == rows);
    assert_eq!(home.open().busy().unwrap(), ["calm-heron"]);
}

#[test]
fn a_summary_follows_the_history_that_it_replaced() {
    let mut carried = reply("Done");
    carried["message_id"] = "anew".into();
    let nodes = [(None, prompt("Go")), (Some(0), reply("Done")), (None, reply("So far")), (Some(2), carried)];
    let home = Home::new(Some(3), &nodes);
    home.run(
        r#"UPDATE message_nodes SET metadata = '{"summarized_from":null}';
           UPDATE message_nodes SET metadata = '{"summarized_from":1}' WHERE node_id = 2;
           UPDATE message_nodes SET metadata = '{"extensions":{"compact/prior_node_ids":[1]}}' WHERE node_id = 3"#,
    );
    assert_eq!(home.read().said(), [(Prompt, "Go"), (Reply, "Done"), (Notice, "So far")]);
}

#[test]
fn a_subagents_chain_is_a_session_of_its_own() {
    let home = Home::new(Some(0), &[(None, prompt("Go")), (None, prompt("Look"))]);
    home.run("CREATE TABLE subagent_heads (session_id, agent_id, chain_node_id)");
    home.run("INSERT INTO subagent_heads VALUES ('calm-heron', 'aide', 1)");
    let read = home.read();
    assert_eq!(read.said(), [(Prompt, "Go"), (Task, "Look")]);
    assert_eq!(read.messages[1].0, Some(SessionName::within("aide", "calm-heron")));
    assert_eq!(read.facts.last(), Some(&Fact::Parent(Relation::Subagent, "calm-heron".into())));
}

#[test]
fn a_fork_has_the_keys_and_landmarks_of_its_original() {
    let rows = Home::in_a_row(&[prompt("Go"), reply("Done")]).rows();
    let [original, fork] = ["calm-heron", "bold-wren"].map(|id| {
        let mut parser = Devin.parser(&format!("sessions.db.rows/{id}.jsonl"), None).unwrap();
        let records = rows.lines().skip(1).map(|row| parser.parse(row).unwrap());
        records.map(|it| (it.messages[0].key, it.usage.first().map(|it| it.key), it.facts)).collect::<Vec<_>>()
    });
    assert!(matches!(original[0].2[..], [Fact::Landmark(_)]));
    assert_eq!(original, fork);
}

#[test]
fn calls_come_in_two_shapes_and_only_edits_that_worked_count() {
    let input = json!({"content": "1\n2"});
    let calls = json!([
        {"id": "c1", "name": "write", "arguments": input},
        {"id": "c2", "function": {"name": "write", "arguments": input.to_string()}},
        {"id": "c3", "name": "edit", "arguments": {"unheard_of": 1}},
    ]);
    let result = |id, success| {
        let metadata = json!({"extensions": {"chisel/tool_result_meta": {"success": success}}});
        json!({"role": "tool", "tool_call_id": id, "content": "ok", "images": [{}], "metadata": metadata})
    };
    let read = Home::in_a_row(&[
        json!({"role": "user", "content": "continue", "metadata": {}}),
        json!({"role": "assistant", "thinking": {"thinking": "Hm"}, "tool_calls": calls}),
        result("c1", false),
        result("c2", true),
        result("c3", true),
    ])
    .read();
    let call = (ToolCall, "1\n2");
    assert_eq!(read.said()[..4], [(Notice, "continue"), (Thinking, "Hm"), call, call]);
    assert_eq!((read.edits(), read.messages[5].1.failed, read.messages[5].1.images), (vec![(2, 0)], true, 1));
    assert!(read.usage.is_empty() && read.facts.contains(&Fact::Unrecorded(Figure::Lines)));
}

#[test]
fn a_transcript_is_read_in_its_newer_and_older_form() {
    let steps = json!([
        {"step_id": 1, "source": "system", "message": "Obey"},
        {"step_id": 2, "source": "user", "message": [{"type": "text", "text": "Go"}]},
        {"step_id": 3, "source": "agent", "message": "On it", "extra": {"generation_model": "swe"},
         "tool_calls": [{"function_name": "exec", "arguments": {"command": "ls"}}],
         "observation": {"results": [{"content": "a"}]},
         "metrics": {"prompt_tokens": 900, "completion_tokens": 40, "cached_tokens": 800}},
        {"step_id": 4, "message": "Go", "metadata": {"is_user_input": true}},
        {"step_id": 5, "message": "Done", "metadata": {"metrics": {"input_tokens": 9, "cache_read_tokens": 8}}},
    ]);
    let document = json!({"agent": {"model_name": "adaptive"}, "steps": steps});
    let read = read_file(&Devin, "transcripts/calm-heron.json", &format!("{document:#}"));
    let expected =
        [(Prompt, "Go"), (Reply, "On it"), (ToolCall, "ls"), (ToolResult, "a"), (Prompt, "Go"), (Reply, "Done")];
    assert_eq!(read.said(), expected);
    let usage: Vec<_> =
        read.usage.iter().map(|(_, model, it)| (&**model, it.input, it.cache_read, it.output)).collect();
    assert_eq!(usage, [("swe", 100, 800, 40), ("adaptive", 9, 8, 0)]);
    assert_eq!(read.facts, [Fact::Unrecorded(Figure::Lines)]);
}
