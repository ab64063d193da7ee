//! Cursor's editor database, CLI store and transcripts.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde_json::{Value, json};

use super::{Chat, NEW_TEXT, OLD_TEXT, Records, SECRET, Sample, Turn, app_data, database, json_lines, put};

const NO_TOKENS: Records = Records { tokens: false, ..Records::ALL };
const CALLS_ONLY: Records = Records { cwd: false, tool_output: false, lines: false, ..NO_TOKENS };

pub const SAMPLES: &[Sample] = &[
    Sample { source: "cursor", form: "editor", write: editor, records: NO_TOKENS },
    Sample { source: "cursor", form: "cli", write: cli, records: NO_TOKENS },
    Sample { source: "cursor", form: "transcript", write: transcript, records: CALLS_ONLY },
    Sample { source: "cursor", form: "text transcript", write: text_transcript, records: CALLS_ONLY },
];

const EDITOR_SCHEMA: &str = "
    CREATE TABLE ItemTable (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
    CREATE TABLE cursorDiskKV (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
    CREATE TABLE composerHeaders (composerId TEXT PRIMARY KEY, workspaceId TEXT, createdAt INTEGER,
        lastUpdatedAt INTEGER, isArchived INTEGER, isSubagent INTEGER, recency INTEGER, checkpointAt INTEGER, value TEXT);";
const CLI_SCHEMA: &str =
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT); CREATE TABLE blobs (id TEXT PRIMARY KEY, data BLOB);";

fn editor(home: &Path, chat: &Chat) -> PathBuf {
    let (user, id, workspace) = (app_data(home).join("Cursor/User"), chat.id(), &hex(&digest(&chat.cwd))[..32]);
    let folder = json!({"folder": format!("file://{}", chat.cwd.replace('%', "%25").replace(' ', "%20"))});
    put(user.join("workspaceStorage").join(workspace).join("workspace.json"), format!("{folder:#}"));
    let path = user.join("globalStorage/state.vscdb");
    let mut db = database(&path, EDITOR_SCHEMA);
    let db = db.transaction().expect("the database is free");
    for key in ["cursorAuth/accessToken", "cursorAuth/refreshToken", "secret://cursorAuth/openAIKey"] {
        set(&db, "ItemTable", key, SECRET);
    }
    for text in [OLD_TEXT, NEW_TEXT] {
        set(&db, "cursorDiskKV", &content_key(text), text);
    }
    let (mut headers, mut keys) = (Vec::new(), Vec::new());
    for bubble in chat.turns.iter().flat_map(bubbles) {
        let key = format!("bubbleId:{id}:{}", bubble["bubbleId"].as_str().expect("a bubble has an id"));
        set(&db, "cursorDiskKV", &key, &bubble.to_string());
        headers.push(json!({"bubbleId": bubble["bubbleId"], "type": bubble["type"]}));
        keys.push(key);
    }
    let reverted = "DELETE FROM cursorDiskKV WHERE key > 'bubbleId:' || ?1 || ':' AND key < 'bubbleId:' || ?1 || ';'
                    AND key NOT IN (SELECT value FROM json_each(?2))";
    db.execute(reverted, [&id, &json!(keys).to_string()]).expect("the database is writable");
    let (created, updated) = (chat.started().as_millisecond(), chat.updated().as_millisecond());
    let composer = json!({
        "_v": 16, "composerId": id, "createdAt": created, "lastUpdatedAt": updated, "unifiedMode": "agent",
        "modelConfig": {"modelName": "default"}, "fullConversationHeadersOnly": headers, "conversationMap": {},
        "subagentComposerIds": [], "blobEncryptionKey": SECRET, "speculativeSummarizationEncryptionKey": SECRET,
    });
    set(&db, "cursorDiskKV", &format!("composerData:{id}"), &composer.to_string());
    let header = json!({"type": "head", "composerId": id, "createdAt": created}).to_string();
    let sql = "INSERT INTO composerHeaders VALUES (?1, ?2, ?3, ?4, 0, 0, ?4, NULL, ?5)
               ON CONFLICT DO UPDATE SET lastUpdatedAt = ?4, recency = ?4 WHERE lastUpdatedAt != ?4";
    db.execute(sql, (&id, workspace, created, updated, header)).expect("the database is writable");
    db.commit().expect("the database is writable");
    path
}

fn bubbles(turn: &Turn) -> impl Iterator<Item = Value> {
    let tool = |name: &str, params: Value, result: Value| {
        json!({"type": 2, "text": "", "capabilityType": 15, "toolFormerData": {
            "name": name, "toolCallId": format!("tool_{name}_{}", turn.number), "status": "completed",
            "params": params.to_string(), "result": result.to_string(),
        }})
    };
    let contents = json!({"beforeContentId": content_key(OLD_TEXT), "afterContentId": content_key(NEW_TEXT)});
    let bubbles = [
        json!({"type": 1, "text": turn.prompt}),
        tool(
            "run_terminal_command_v2",
            json!({"command": turn.command}),
            json!({"output": turn.output, "exitCode": 0}),
        ),
        tool("edit_file_v2", json!({"relativeWorkspacePath": "notes.txt", "noCodeblock": true}), contents),
        json!({"type": 2, "text": turn.reply}),
    ];
    bubbles.into_iter().zip(0..).map(|(mut bubble, step)| {
        bubble["_v"] = 3.into();
        bubble["bubbleId"] = format!("{:08x}-0000-4000-8000-{step:012x}", turn.number).into();
        bubble["createdAt"] = (turn.time + jiff::SignedDuration::from_secs(step)).to_string().into();
        bubble["tokenCount"] = json!({"inputTokens": 0, "outputTokens": 0});
        bubble
    })
}

fn cli(home: &Path, chat: &Chat) -> PathBuf {
    plant_logins(home);
    let folder = home.join(".cursor/chats").join(&hex(&digest(&chat.cwd))[..32]).join(chat.id());
    let (created, updated) = (chat.started().as_millisecond(), chat.updated().as_millisecond());
    let details = json!({"cwd": chat.cwd, "createdAtMs": created, "updatedAtMs": updated, "hasConversation": true});
    put(folder.join("meta.json"), details.to_string());
    let path = folder.join("store.db");
    let mut db = database(&path, CLI_SCHEMA);
    let db = db.transaction().expect("the database is free");
    let add = |blob: &[u8]| {
        let id = digest(blob);
        db.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (hex(&id), blob)).expect("the database is writable");
        id
    };
    let opening = [
        json!({"role": "system", "content": "You are a coding assistant."}),
        json!({"role": "user", "content": "<user_info>\nShell: bash\n</user_info>"}),
    ];
    let messages = opening.into_iter().chain(chat.turns.iter().flat_map(cli_messages));
    let root: Vec<u8> =
        messages.flat_map(|message| [vec![0x0a, 32], add(message.to_string().as_bytes())].concat()).collect();
    let meta = json!({
        "agentId": chat.id(), "latestRootBlobId": hex(&add(&root)), "name": "New Agent", "mode": "default",
        "createdAt": created, "blobEncryptionKey": SECRET,
    });
    set(&db, "meta", "0", &hex(meta.to_string().as_bytes()));
    db.commit().expect("the database is writable");
    path
}

fn cli_messages(turn: &Turn) -> Vec<Value> {
    let mut messages = vec![json!({"role": "user", "content": [{"type": "text", "text": query(turn)}]})];
    for ((name, args), result) in calls(turn).into_iter().zip([&turn.output, "The file has been updated."]) {
        let id = format!("tool_{name}_{}", turn.number);
        let call = json!({"type": "tool-call", "toolCallId": id, "toolName": name, "args": args});
        let result = json!({"type": "tool-result", "toolCallId": id, "toolName": name, "result": result});
        messages
            .extend([json!({"role": "assistant", "content": [call]}), json!({"role": "tool", "content": [result]})]);
    }
    messages.push(json!({"role": "assistant", "content": [{"type": "text", "text": turn.reply}]}));
    messages
}

fn transcript(home: &Path, chat: &Chat) -> PathBuf {
    let line = |role: &str, content: Value| json!({"role": role, "message": {"content": content}});
    let text = |text: &str| json!({"type": "text", "text": text});
    let lines = chat.turns.iter().flat_map(|turn| {
        let [shell, edit] = calls(turn).map(|(name, input)| json!({"type": "tool_use", "name": name, "input": input}));
        [
            line("user", json!([text(&query(turn))])),
            line("assistant", json!([text("[REDACTED]"), shell, edit])),
            line("assistant", json!([text(&turn.reply)])),
            json!({"type": "turn_ended", "status": "success"}),
        ]
    });
    put(transcripts(home, chat).join(format!("{0}/{0}.jsonl", chat.id())), json_lines(lines))
}

fn text_transcript(home: &Path, chat: &Chat) -> PathBuf {
    let turns = chat.turns.iter().map(|turn| {
        let shell = format!("[Tool call] Shell\n  command: {}\n\n[Tool result] Shell", turn.command);
        let edit = "[Tool call] StrReplace\n  path: notes.txt\n\n[Tool result] StrReplace";
        format!("user:\n{}\n\nassistant:\n{shell}\n\nassistant:\n{edit}\n\nassistant:\n{}\n\n", query(turn), turn.reply)
    });
    put(transcripts(home, chat).join(format!("{}.txt", chat.id())), turns.collect::<String>())
}

fn transcripts(home: &Path, chat: &Chat) -> PathBuf {
    plant_logins(home);
    let slug = chat.cwd.trim_start_matches('/').replace(['/', ' '], "-");
    home.join(".cursor/projects").join(slug).join("agent-transcripts")
}

fn query(turn: &Turn) -> String {
    let time = turn.time.strftime("%A, %b %-d, %Y, %-I:%M %p (UTC)");
    format!("<timestamp>{time}</timestamp>\n<user_query>\n{}\n</user_query>", turn.prompt)
}

fn calls(turn: &Turn) -> [(&'static str, Value); 2] {
    let edit = json!({"path": "notes.txt", "old_string": OLD_TEXT, "new_string": NEW_TEXT});
    [("Shell", json!({"command": turn.command})), ("StrReplace", edit)]
}

fn plant_logins(home: &Path) {
    put(home.join(".config/cursor/auth.json"), json!({"accessToken": SECRET}).to_string());
    put(home.join(".cursor/cli-config.json"), json!({"authInfo": {"authId": SECRET}}).to_string());
    put(home.join(".cursor/mcp.json"), json!({"mcpServers": {"a": {"env": {"KEY": SECRET}}}}).to_string());
}

/// Leaves a row alone that has this value already.
fn set(db: &Connection, table: &str, key: &str, value: &str) {
    let sql = format!(
        "REPLACE INTO {table} SELECT ?1, ?2 WHERE NOT EXISTS (SELECT 1 FROM {table} WHERE key = ?1 AND value = ?2)"
    );
    db.prepare_cached(&sql).and_then(|mut statement| statement.execute([key, value])).expect("it is writable");
}

fn content_key(text: &str) -> String {
    format!("composer.content.{}", hex(&digest(text)))
}

/// Stands in for Cursor's hashes, which are only looked up.
fn digest(content: impl Hash) -> Vec<u8> {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    hasher.finish().to_le_bytes().repeat(4)
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
