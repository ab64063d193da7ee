use std::path::{Path, PathBuf};

use rusqlite::params;
use serde_json::{Value, json};

use super::{Chat, NEW_TEXT, OLD_TEXT, Records, SECRET, Sample, TOKENS, Turn, app_data, database, put};

const SCHEMA: &str = "CREATE TABLE threads (id TEXT PRIMARY KEY, summary TEXT NOT NULL, updated_at TEXT NOT NULL,
    data_type TEXT NOT NULL, data BLOB NOT NULL, parent_id TEXT, folder_paths TEXT, folder_paths_order TEXT,
    created_at TEXT)";

pub const SAMPLES: &[Sample] = &[Sample { source: "zed", form: "threads", write, records: Records::ALL }];

fn write(home: &Path, chat: &Chat) -> PathBuf {
    put(
        home.join(".config/zed/settings.json"),
        json!({"context_servers": {"a": {"env": {"KEY": SECRET}}}}).to_string(),
    );
    let root = if cfg!(target_os = "macos") { app_data(home).join("Zed") } else { home.join(".local/share/zed") };
    let turns = chat.turns.len() as u64;
    let thread = json!({"version": "0.3.0", "title": "", "updated_at": chat.updated(),
        "messages": Vec::from_iter(chat.turns.iter().flat_map(messages)),
        "model": {"provider": "anthropic", "model": "claude-sonnet-4-5"},
        "cumulative_token_usage": {"input_tokens": TOKENS.input * turns, "output_tokens": TOKENS.output * turns,
            "cache_read_input_tokens": TOKENS.cache_read * turns}});
    let data = zstd::encode_all(thread.to_string().as_bytes(), 3).expect("memory can be compressed");
    let sql = "INSERT INTO threads VALUES (?1, '', ?2, 'zstd', ?3, NULL, ?4, '0', ?5)
               ON CONFLICT DO UPDATE SET updated_at = ?2, data = ?3 WHERE data != ?3";
    let path = root.join("threads/threads.db");
    let row = params![chat.id(), chat.updated().to_string(), data, chat.cwd, chat.started().to_string()];
    database(&path, SCHEMA).execute(sql, row).expect("the row fits the schema");
    path
}

fn messages(turn: &Turn) -> [Value; 4] {
    let step = |name: &str, input: Value, text: &str, output: Value| {
        let id = format!("{name}{}", turn.number);
        let call = json!({"id": id, "name": name, "raw_input": input.to_string(), "input": input});
        let result = json!({"tool_use_id": id, "tool_name": name, "is_error": false, "content": [{"Text": text}], "output": output});
        json!({"Agent": {"content": [{"ToolUse": call}], "tool_results": {id: result}}})
    };
    let edit = json!({"input_path": "notes.txt", "old_text": OLD_TEXT, "new_text": NEW_TEXT});
    [
        json!({"User": {"id": format!("user{}", turn.number), "content": [{"Text": turn.prompt}]}}),
        step("terminal", json!({"command": turn.command}), &turn.output, json!(turn.output)),
        step("edit_file", json!({"path": "notes.txt"}), "Edited notes.txt", edit),
        json!({"Agent": {"content": [{"Text": turn.reply}], "tool_results": {}}}),
    ]
}
