use std::path::{Path, PathBuf};

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::{Chat, NEW_TEXT, OLD_TEXT, Records, SECRET, Sample, TOKENS, Turn, database, put};

const SCHEMA: &str = "
    CREATE TABLE sessions (id TEXT PRIMARY KEY, name TEXT, session_type TEXT, working_dir TEXT, created_at TIMESTAMP,
        updated_at TIMESTAMP, extension_data TEXT, recipe_json TEXT, model_config_json TEXT);
    CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, message_id TEXT, session_id TEXT, role TEXT,
        content_json TEXT, created_timestamp INTEGER, metadata_json TEXT);
    CREATE TABLE usage_ledger (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, created_timestamp INTEGER,
        model TEXT, input_tokens INTEGER, output_tokens INTEGER, cache_read_tokens INTEGER);
    CREATE INDEX idx_messages_session ON messages(session_id);
    CREATE INDEX idx_usage_ledger_session ON usage_ledger(session_id);";
const MODEL: &str = "claude-sonnet-4-5";

pub const SAMPLES: &[Sample] = &[Sample { source: "goose", form: "database", write, records: Records::ALL }];

fn write(home: &Path, chat: &Chat) -> PathBuf {
    put(home.join(".config/goose/secrets.yaml"), format!("OPENAI_API_KEY: {SECRET}\n"));
    let path = home.join(".local/share/goose/sessions/sessions.db");
    save(&mut database(&path, SCHEMA), chat).expect("the rows fit the schema");
    path
}

fn save(db: &mut Connection, chat: &Chat) -> rusqlite::Result<()> {
    let (db, id) = (db.transaction()?, format!("20260921_{}", chat.number));
    let [created, updated] = [chat.started(), chat.updated()].map(|time| time.strftime("%F %T").to_string());
    let extensions = json!({"extensions": [{"envs": {"TOKEN": SECRET}}]}).to_string();
    let model = json!({"model_name": MODEL, "request_params": {"key": SECRET}}).to_string();
    let sql = "INSERT INTO sessions VALUES (?1, 'CLI Session', 'user', ?2, ?3, ?4, ?5, ?5, ?6)
               ON CONFLICT DO UPDATE SET updated_at = ?4 WHERE updated_at != ?4";
    db.execute(sql, params![id, chat.cwd, created, updated, extensions, model])?;

    // Goose changes a conversation by deleting from some message on, and adding.
    let sql = "SELECT id, content_json FROM messages WHERE session_id = ? ORDER BY id";
    let stored: Vec<(i64, String)> =
        db.prepare(sql)?.query_map([&id], |row| row.try_into())?.collect::<Result<_, _>>()?;
    let wanted: Vec<_> = chat.turns.iter().flat_map(|turn| messages(turn).map(|message| (turn, message))).collect();
    let same = stored.iter().zip(&wanted).take_while(|((_, stored), (_, (_, content)))| stored == content).count();
    if let Some((first, _)) = stored.get(same) {
        db.execute("DELETE FROM messages WHERE session_id = ? AND id >= ?", params![id, first])?;
    }
    for (place, (turn, (role, content))) in wanted.iter().enumerate().skip(same) {
        let row = params![format!("msg_{}_{place}", turn.number), id, role, content, turn.time.as_second()];
        db.execute(r#"INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, '{"userVisible":true}')"#, row)?;
    }
    for turn in &chat.turns {
        let sql = "INSERT INTO usage_ledger SELECT NULL, ?1, ?2, ?3, ?4, ?5, ?6
                   WHERE NOT EXISTS (SELECT 1 FROM usage_ledger WHERE session_id = ?1 AND created_timestamp = ?2)";
        let [input, output, cached] =
            [TOKENS.input + TOKENS.cache_read, TOKENS.output, TOKENS.cache_read].map(|count| count as i64);
        db.execute(sql, params![id, turn.time.as_second(), MODEL, input, output, cached])?;
    }
    db.commit()
}

/// The role and content of each.
fn messages(turn: &Turn) -> [(&'static str, String); 6] {
    let text = |text: &str| json!([{"type": "text", "text": text}]);
    let call = |name: &str, arguments: Value| {
        let call = json!({"status": "success", "value": {"name": name, "arguments": arguments}});
        json!([{"type": "toolRequest", "id": format!("{name}{}", turn.number), "toolCall": call}])
    };
    let result = |name: &str, output: &str| {
        let result = json!({"status": "success", "value": {"content": text(output), "isError": false}});
        json!([{"type": "toolResponse", "id": format!("{name}{}", turn.number), "toolResult": result}])
    };
    [
        ("user", text(&turn.prompt)),
        ("assistant", call("shell", json!({"command": turn.command}))),
        ("user", result("shell", &turn.output)),
        ("assistant", call("edit", json!({"path": "notes.txt", "before": OLD_TEXT, "after": NEW_TEXT}))),
        ("user", result("edit", "Edited notes.txt")),
        ("assistant", text(&turn.reply)),
    ]
    .map(|(role, content)| (role, content.to_string()))
}
