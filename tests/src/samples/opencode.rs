//! OpenCode's three generations, and Kilo's database.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::types::Value as Sql;
use rusqlite::{Connection, params, params_from_iter};
use serde_json::{Value, json};

use super::{Chat, NEW_TEXT, OLD_TEXT, Records, SECRET, Sample, TOKENS, Turn, database, put};

pub const SAMPLES: &[Sample] = &[
    Sample { source: "opencode", form: "1.x", write: write_1x, records: Records::ALL },
    Sample { source: "opencode", form: "2.x", write: write_2x, records: Records::ALL },
    Sample { source: "opencode", form: "tree", write: write_tree, records: Records::ALL },
    Sample { source: "kilo", form: "database", write: |home, chat| in_1x(home, "kilo", chat), records: Records::ALL },
];

const PROJECT: &str = "5a3b1e";
const MODEL: &str = "claude-sonnet-4-5";
const REASONING: i64 = 10;

const SHARED_TABLES: &str = "
    CREATE TABLE project (id text PRIMARY KEY, worktree text NOT NULL, vcs text, name text,
        time_created integer NOT NULL, time_updated integer NOT NULL, sandboxes text NOT NULL);
    CREATE TABLE event_sequence (aggregate_id text PRIMARY KEY, seq integer NOT NULL, owner_id text);
    CREATE TABLE session_message (id text PRIMARY KEY, session_id text NOT NULL, type text NOT NULL,
        seq integer NOT NULL, time_created integer NOT NULL, time_updated integer NOT NULL, data text NOT NULL);
    CREATE UNIQUE INDEX session_message_session_seq_idx ON session_message (session_id, seq);
    CREATE TABLE credential (id text PRIMARY KEY, value text);
    CREATE TABLE account (id text PRIMARY KEY, access_token text);
    CREATE TABLE control_account (id text PRIMARY KEY, access_token text);
    CREATE TABLE session_share (session_id text PRIMARY KEY, secret text);";
const SESSION_COLUMNS: &str = "id text PRIMARY KEY, project_id text NOT NULL REFERENCES project, parent_id text,
    slug text NOT NULL, directory text NOT NULL, title text, version text NOT NULL, share_url text,
    time_created integer NOT NULL, time_updated integer NOT NULL, time_archived integer";
const TABLES_OF_1X: &str = "
    CREATE TABLE IF NOT EXISTS message (id text PRIMARY KEY, session_id text NOT NULL,
        time_created integer NOT NULL, time_updated integer NOT NULL, data text NOT NULL);
    CREATE INDEX IF NOT EXISTS message_session_time_created_id_idx ON message (session_id, time_created, id);
    CREATE TABLE IF NOT EXISTS part (id text PRIMARY KEY, message_id text NOT NULL, session_id text NOT NULL,
        time_created integer NOT NULL, time_updated integer NOT NULL, data text NOT NULL);
    CREATE INDEX IF NOT EXISTS part_message_id_id_idx ON part (message_id, id);
    CREATE INDEX IF NOT EXISTS part_session_idx ON part (session_id);";

/// A message as 1.x and the tree have it.
struct Message {
    id: String,
    time: i64,
    data: Value,
    parts: Vec<Value>,
}

impl Message {
    fn parts(&self) -> impl Iterator<Item = (String, &Value)> {
        self.parts.iter().enumerate().map(|(index, part)| (format!("{}{index}", self.id.replace("msg", "prt")), part))
    }
}

fn session_id(chat: &Chat) -> String {
    format!("ses_{:026x}", chat.number)
}

/// The id and the time of a turn's `step`th message.
fn step(turn: &Turn, step: i64) -> (String, i64) {
    (format!("msg_{:024x}{step}", turn.number), turn.time.as_millisecond() + step)
}

/// The file that a turn's command names for the whole of its output. It is not written, as if it had expired.
pub fn saved_output(home: &Path, program: &str, turn: &Turn) -> PathBuf {
    home.join(format!(".local/share/{program}/tool-output/tool_{}", turn.number))
}

fn shell_metadata(turn: &Turn) -> Value {
    json!({"exit": 0, "truncated": true, "outputPath": saved_output(Path::new("/home/old"), "opencode", turn)})
}

/// Each turn makes two requests, of half the tokens each.
fn tokens(reasoning_is_apart: bool) -> Value {
    let [input, read, write, output] =
        [TOKENS.input, TOKENS.cache_read, TOKENS.cache_write, TOKENS.output].map(|count| count as i64 / 2);
    json!({
        "total": input + read + write + output, "input": input, "reasoning": REASONING,
        "output": if reasoning_is_apart { output - REASONING } else { output }, "cache": {"read": read, "write": write},
    })
}

fn messages(chat: &Chat, reasoning_is_apart: bool) -> Vec<Message> {
    let (tokens, file) = (tokens(reasoning_is_apart), format!("{}/app.txt", chat.cwd));
    let mut messages = Vec::new();
    for turn in &chat.turns {
        let mut add = |number, mut data: Value, parts| {
            let (id, time) = step(turn, number);
            data["time"] = json!({"created": time, "completed": time});
            messages.push(Message { id, time, data, parts });
        };
        let reply = |finish| {
            json!({
                "role": "assistant", "parentID": step(turn, 0).0, "agent": "build", "modelID": MODEL,
                "providerID": "anthropic", "cost": 0, "tokens": tokens, "finish": finish,
            })
        };
        let tool = |name, input, output: &str, metadata| {
            let state = json!({"status": "completed", "input": input, "output": output, "metadata": metadata});
            json!({"type": "tool", "tool": name, "callID": format!("{name}_{}", turn.number), "state": state})
        };
        let (start, finish) = (json!({"type": "step-start"}), json!({"type": "step-finish", "tokens": tokens}));
        add(0, json!({"role": "user", "agent": "build"}), vec![json!({"type": "text", "text": turn.prompt})]);
        let shell = tool("bash", json!({"command": turn.command}), &turn.output, shell_metadata(turn));
        let input = json!({"filePath": file, "oldString": OLD_TEXT, "newString": NEW_TEXT});
        let edit = tool("edit", input, "Edited.", json!({"filediff": {"file": file, "additions": 2, "deletions": 1}}));
        add(1, reply("tool-calls"), vec![start.clone(), shell, edit, finish.clone()]);
        let mut last = reply("stop");
        // Stands for a failed request's headers. It has no message, so it adds nothing to the conversation.
        last["error"] = json!({"data": {"responseHeaders": {"set-cookie": SECRET}}});
        add(2, last, vec![start, json!({"type": "text", "text": turn.reply}), finish]);
    }
    messages
}

/// Plants the credential files, and returns the data folder.
fn data_folder(home: &Path, program: &str) -> PathBuf {
    let data = home.join(".local/share").join(program);
    let config = home.join(".config").join(program);
    let settings = [config.join(format!("{program}.json")), config.join("service.json")];
    for path in [data.join("auth.json"), data.join("mcp-auth.json")].into_iter().chain(settings) {
        put(path, json!({"key": SECRET}).to_string());
    }
    data
}

/// Writes a session's row in `table`, and has `fill` write its messages.
fn in_database(home: &Path, program: &str, table: &str, chat: &Chat, fill: impl Fn(&Connection)) -> PathBuf {
    let path = data_folder(home, program).join(format!("{program}.db"));
    let (db, id) = (database(&path, SHARED_TABLES), session_id(chat));
    let run = |sql: &str, values: &[&dyn rusqlite::ToSql]| db.execute(sql, values).expect("the database is writable");
    run("BEGIN", &[]);
    run(&format!("CREATE TABLE IF NOT EXISTS {table} ({SESSION_COLUMNS})"), &[]);
    for table in ["credential", "account", "control_account", "session_share"] {
        run(&format!("INSERT OR IGNORE INTO {table} VALUES ('one', ?)"), &[&SECRET]);
    }
    run("INSERT OR IGNORE INTO project VALUES (?, ?, 'git', NULL, 0, 0, '[]')", params![PROJECT, chat.cwd]);
    let (started, updated) = (chat.started().as_millisecond(), chat.updated().as_millisecond());
    let (title, version) =
        (format!("New session - {}", chat.started()), if table == "session" { "1.19.5" } else { "2.2.5" });
    let before = db.total_changes();
    run(
        &format!(
            "INSERT INTO {table} VALUES (?, ?, NULL, 'calm-otter', ?, ?, ?, ?, ?, ?, NULL) ON CONFLICT DO UPDATE
             SET time_updated = excluded.time_updated WHERE time_updated != excluded.time_updated"
        ),
        params![id, PROJECT, chat.cwd, title, version, SECRET, started, updated],
    );
    fill(&db);
    if db.total_changes() > before {
        run("INSERT INTO event_sequence VALUES (?, 0, NULL) ON CONFLICT DO UPDATE SET seq = seq + 1", &[&id]);
    }
    run("COMMIT", &[]);
    path
}

/// Makes a session's rows of `table` be these, touching only those that differ. A row's first value is its id.
fn set_rows(db: &Connection, table: &str, chat: &Chat, rows: Vec<Vec<Sql>>) {
    let ids = rows.iter().filter_map(|row| if let Sql::Text(id) = &row[0] { Some(id.as_str()) } else { None });
    let sql = format!("DELETE FROM {table} WHERE session_id = ? AND id NOT IN (SELECT value FROM json_each(?))");
    db.execute(&sql, [session_id(chat), Value::from_iter(ids).to_string()]).expect("the database is writable");
    for row in rows {
        let sql = format!(
            "INSERT INTO {table} VALUES ({}) ON CONFLICT (id) DO UPDATE
             SET data = excluded.data, time_updated = time_updated + 1 WHERE data != excluded.data",
            vec!["?"; row.len()].join(", ")
        );
        db.prepare_cached(&sql).and_then(|mut sql| sql.execute(params_from_iter(row))).expect("the row fits");
    }
}

pub fn write_1x(home: &Path, chat: &Chat) -> PathBuf {
    in_1x(home, "opencode", chat)
}

fn in_1x(home: &Path, program: &str, chat: &Chat) -> PathBuf {
    in_database(home, program, "session", chat, |db| {
        db.execute_batch(TABLES_OF_1X).expect("the schema is valid");
        let (mut message_rows, mut part_rows) = (Vec::new(), Vec::new());
        for message in messages(chat, true) {
            let row = |ids: &[&String], data: &Value| {
                let rest = [session_id(chat).into(), message.time.into(), message.time.into(), data.to_string().into()];
                ids.iter().map(|id| Sql::from((*id).clone())).chain(rest).collect()
            };
            message_rows.push(row(&[&message.id], &message.data));
            part_rows.extend(message.parts().map(|(id, part)| row(&[&id, &message.id], part)));
        }
        set_rows(db, "message", chat, message_rows);
        set_rows(db, "part", chat, part_rows);
    })
}

fn write_2x(home: &Path, chat: &Chat) -> PathBuf {
    let mut tokens = tokens(true);
    tokens.as_object_mut().expect("it is an object").remove("total");
    let reply =
        |content| json!({"model": {"id": MODEL, "providerID": "anthropic"}, "content": content, "tokens": tokens});
    let text = |text: &str| json!({"type": "text", "text": text});
    let mut rows = Vec::new();
    for turn in &chat.turns {
        let tool = |name, input, output, metadata| {
            let state = json!({"status": "completed", "input": input, "content": [text(output)], "metadata": metadata});
            json!({"type": "tool", "id": format!("{name}_{}", turn.number), "name": name, "state": state})
        };
        let shell = tool("shell", json!({"command": turn.command}), &turn.output, shell_metadata(turn));
        let input = json!({"path": "app.txt", "oldString": OLD_TEXT, "newString": NEW_TEXT});
        let edit = tool("edit", input, "Edited.", json!({"files": [{"additions": 2, "deletions": 1}]}));
        let steps = [
            ("user", json!({"text": turn.prompt, "files": []})),
            ("assistant", reply(json!([shell, edit]))),
            ("assistant", reply(json!([text(&turn.reply)]))),
            ("idle", json!({"outcome": "succeeded"})),
        ];
        for (number, (sort, mut data)) in (0..).zip(steps) {
            let (id, time) = step(turn, number);
            data["time"] = json!({"created": time});
            let names = [id, session_id(chat), sort.to_owned()].map(Sql::from);
            let rest = [(rows.len() as i64).into(), time.into(), time.into(), data.to_string().into()];
            rows.push(names.into_iter().chain(rest).collect());
        }
    }
    in_database(home, "opencode", "session_v2", chat, |db| set_rows(db, "session_message", chat, rows.clone()))
}

fn write_tree(home: &Path, chat: &Chat) -> PathBuf {
    let (storage, session) = (data_folder(home, "opencode").join("storage"), session_id(chat));
    let file = |folder: &str, id: &str, data: &Value| {
        let mut data = data.clone();
        data["id"] = id.into();
        put(storage.join(folder).join(format!("{id}.json")), format!("{data:#}"))
    };
    file("session_share", &session, &json!({"secret": SECRET}));
    let mut kept = Vec::new();
    for message in messages(chat, false) {
        message.parts().for_each(|(id, part)| drop(file(&format!("part/{}", message.id), &id, part)));
        kept.push(file(&format!("message/{session}"), &message.id, &message.data));
    }
    let written = fs::read_dir(storage.join("message").join(&session)).into_iter().flatten().flatten();
    for reverted in written.map(|entry| entry.path()).filter(|path| !kept.contains(path)) {
        let parts = storage.join("part").join(reverted.file_stem().expect("it has a name"));
        fs::remove_file(reverted).and_then(|()| fs::remove_dir_all(parts)).expect("the home folder is writable");
    }
    let time = json!({"created": chat.started().as_millisecond(), "updated": chat.updated().as_millisecond()});
    let data = json!({
        "version": "1.1.65", "projectID": PROJECT, "directory": chat.cwd, "time": time, "share": {"url": SECRET},
        "title": format!("New session - {}", chat.started()),
    });
    file(&format!("session/{PROJECT}"), &session, &data)
}
