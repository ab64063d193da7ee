//! Devin's database, and its transcripts.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Chat, NEW_TEXT, OLD_TEXT, Records, SECRET, Sample, TOKENS, Turn, app_data, database, put};

pub const SAMPLES: &[Sample] = &[
    Sample { source: "devin", form: "database", write: sessions, records: Records::ALL },
    Sample {
        source: "devin",
        form: "transcript",
        write: transcript,
        records: Records { cwd: false, lines: false, ..Records::ALL },
    },
];

const MODEL: &str = "swe-1-7";
const SCHEMA: &str = "
    CREATE TABLE sessions (id TEXT PRIMARY KEY, working_directory TEXT, backend_type TEXT, model TEXT, agent_mode TEXT,
        created_at INTEGER, last_activity_at INTEGER, title TEXT, main_chain_id INTEGER, hidden INTEGER);
    CREATE TABLE message_nodes (row_id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, node_id INTEGER,
        parent_node_id INTEGER, chat_message TEXT, created_at INTEGER, metadata TEXT, UNIQUE (session_id, node_id));";

/// No node is ever removed: a changed message starts a branch, and the tip moves.
fn sessions(home: &Path, chat: &Chat) -> PathBuf {
    let (path, id) = (cli_folder(home).join("sessions.db"), session_id(chat));
    let mut db = database(&path, SCHEMA);
    let db = db.transaction().expect("the database is free");
    let system = json!({"message_id": format!("{id}-system"), "role": "system", "content": "You are Devin."});
    let turns = chat.turns.iter().flat_map(|turn| messages(turn).into_iter().map(|message| (turn.time, message)));
    let mut tip: Option<i64> = None;
    for (time, message) in [(chat.started(), system)].into_iter().chain(turns) {
        let find =
            "SELECT node_id FROM message_nodes WHERE session_id = ? AND parent_node_id IS ? AND chat_message = ?";
        let add = "INSERT INTO message_nodes (session_id, node_id, parent_node_id, chat_message, created_at)
                   SELECT ?1, count(*), ?2, ?3, ?4 FROM message_nodes WHERE session_id = ?1 RETURNING node_id";
        let message = message.to_string();
        let node = db.query_row(find, (&id, tip, &message), |row| row.get(0));
        let node = node.or_else(|_| db.query_row(add, (&id, tip, &message, time.as_second()), |row| row.get(0)));
        tip = Some(node.expect("the database is writable"));
    }
    let sql = "INSERT INTO sessions VALUES (?1, ?2, 'Windsurf', 'adaptive', 'normal', ?3, ?4, NULL, ?5, 0)
               ON CONFLICT DO UPDATE SET last_activity_at = ?4, main_chain_id = ?5 WHERE main_chain_id != ?5";
    db.execute(sql, (&id, &chat.cwd, chat.started().as_second(), chat.updated().as_second(), tip))
        .expect("the database is writable");
    db.commit().expect("the database is writable");
    path
}

fn messages(turn: &Turn) -> Vec<Value> {
    let mut messages = vec![json!({"role": "user", "content": turn.prompt, "metadata": {"is_user_input": true}})];
    for (id, name, arguments, output) in calls(turn) {
        let call = json!({"id": id, "index": 0, "kind": "function", "name": name, "arguments": arguments});
        let metadata = json!({"extensions": {"chisel/tool_result_meta": {"success": true}}});
        messages.push(json!({"role": "assistant", "content": "", "tool_calls": [call], "metadata": {}}));
        messages.push(json!({"role": "tool", "tool_call_id": id, "content": output, "metadata": metadata}));
    }
    let metrics = json!({
        "input_tokens": TOKENS.input, "output_tokens": TOKENS.output, "cache_read_tokens": TOKENS.cache_read,
        "cache_creation_tokens": null,
    });
    let metadata = json!({"generation_model": MODEL, "metrics": metrics});
    messages.push(json!({"role": "assistant", "content": turn.reply, "thinking": null, "metadata": metadata}));
    for (step, message) in messages.iter_mut().enumerate() {
        message["message_id"] = format!("{:08x}-0000-4000-8000-{step:012x}", turn.number).into();
    }
    messages
}

fn transcript(home: &Path, chat: &Chat) -> PathBuf {
    let metrics = json!({
        "prompt_tokens": TOKENS.input + TOKENS.cache_read, "completion_tokens": TOKENS.output,
        "cached_tokens": TOKENS.cache_read,
    });
    let mut steps = Vec::new();
    for turn in &chat.turns {
        let mut add = |mut step: Value| {
            step["step_id"] = (steps.len() + 1).into();
            step["timestamp"] = turn.time.to_string().into();
            steps.push(step);
        };
        add(json!({"source": "user", "message": turn.prompt}));
        for (id, name, arguments, output) in calls(turn) {
            add(json!({
                "source": "agent", "message": "",
                "tool_calls": [{"tool_call_id": id, "function_name": name, "arguments": arguments}],
                "observation": {"results": [{"source_call_id": id, "content": output}]},
            }));
        }
        add(
            json!({"source": "agent", "message": turn.reply, "metrics": metrics, "extra": {"generation_model": MODEL}}),
        );
    }
    let id = session_id(chat);
    let document =
        json!({"schema_version": "ATIF-v1.7", "session_id": id, "agent": {"model_name": "adaptive"}, "steps": steps});
    put(cli_folder(home).join(format!("transcripts/{id}.json")), format!("{document:#}"))
}

/// Each with its id, tool, arguments and output.
fn calls(turn: &Turn) -> [(String, &'static str, Value, &str); 2] {
    let edit = json!({"file_path": "notes.txt", "old_string": OLD_TEXT, "new_string": NEW_TEXT});
    [
        (format!("exec_{}", turn.number), "exec", json!({"command": turn.command}), &turn.output),
        (format!("edit_{}", turn.number), "edit", edit, "The file was changed."),
    ]
}

fn session_id(chat: &Chat) -> String {
    format!("calm-heron{}", chat.number)
}

fn cli_folder(home: &Path) -> PathBuf {
    put(home.join(".local/share/devin/credentials.toml"), format!("windsurf_api_key = \"{SECRET}\"\n"));
    let desktop =
        format!("CREATE TABLE ItemTable (key, value); INSERT INTO ItemTable VALUES ('windsurfAuthStatus', '{SECRET}')");
    database(&app_data(home).join("Devin/User/globalStorage/state.vscdb"), &desktop);
    home.join(".local/share/devin/cli")
}
