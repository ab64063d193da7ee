//! Antigravity's two transcripts, and the database that has its token counts.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Chat, NEW_TEXT, OLD_TEXT, Records, SECRET, Sample, TOKENS, Turn, database, json_lines, put};

pub const SAMPLES: &[Sample] = &[
    Sample { source: "antigravity", form: "cli", write: cli, records: Records::ALL },
    Sample {
        source: "antigravity",
        form: "app",
        write: app,
        records: Records { cwd: false, tokens: false, ..Records::ALL },
    },
];

const STEPS_IN_TURN: usize = 6;
const SCHEMA: &str = "
    CREATE TABLE steps (idx integer, step_type integer, status integer, metadata blob, step_payload blob,
        PRIMARY KEY (idx));
    CREATE TABLE gen_metadata (idx integer, data blob, size integer, PRIMARY KEY (idx));";

/// Writes both transcripts, the database and the history.
fn cli(home: &Path, chat: &Chat) -> PathBuf {
    let root = home.join(".gemini/antigravity-cli");
    plant_logins(home, &root);
    let mut history = fs::read_to_string(root.join("history.jsonl")).unwrap_or_default();
    for (index, turn) in chat.turns.iter().enumerate() {
        let mut line = json!({"display": turn.prompt, "timestamp": turn.time.as_millisecond(), "workspace": chat.cwd});
        if index > 0 {
            line["conversationId"] = chat.id().into();
        }
        if !history.contains(&line.to_string()) {
            history += &json_lines([line]);
        }
    }
    put(root.join("history.jsonl"), history);
    write_usage(&root.join(format!("conversations/{}.db", chat.id())), chat);
    transcript(&root, chat, false);
    transcript(&root, chat, true)
}

/// Writes only the lesser transcript, beside an encrypted conversation.
fn app(home: &Path, chat: &Chat) -> PathBuf {
    let root = home.join(".gemini/antigravity");
    plant_logins(home, &root);
    put(root.join(format!("conversations/{}.pb", chat.id())), [0xff, 0, chat.turns.len() as u8]);
    // This names only a folder's latest conversation, so the folder of an earlier one can be unknown.
    put(root.join("cache/last_conversations.json"), json!({&chat.cwd: chat.id()}).to_string());
    transcript(&root, chat, false)
}

fn transcript(root: &Path, chat: &Chat, is_full: bool) -> PathBuf {
    let steps = chat.turns.iter().enumerate().flat_map(|(index, turn)| {
        steps(turn, is_full).into_iter().enumerate().map(move |(place, mut step)| {
            step["step_index"] = (index * STEPS_IN_TURN + place).into();
            step["created_at"] = (turn.time + jiff::SignedDuration::from_secs(place as i64)).to_string().into();
            step["status"] = "DONE".into();
            step
        })
    });
    let name = if is_full { "transcript_full.jsonl" } else { "transcript.jsonl" };
    put(root.join("brain").join(chat.id()).join(".system_generated/logs").join(name), json_lines(steps))
}

fn steps(turn: &Turn, is_full: bool) -> [Value; STEPS_IN_TURN] {
    let call = |name: &str, args: &[(&str, &str)]| {
        let encode = |value: &str| if is_full { json!(value) } else { json!(json!(value).to_string()) };
        let args: Value = args.iter().map(|(name, value)| (*name, encode(value))).collect();
        json!({"source": "MODEL", "type": "PLANNER_RESPONSE", "tool_calls": [{"name": name, "args": args}]})
    };
    let result = |kind: &str, text: &str| json!({"source": "MODEL", "type": kind, "content": format!("Created At: {0}\nCompleted At: {0}\n{text}", turn.time)});
    let request =
        format!("<USER_REQUEST>\n{}\n</USER_REQUEST>\n<ADDITIONAL_METADATA>\n</ADDITIONAL_METADATA>", turn.prompt);
    let edit = [("TargetFile", "notes.txt"), ("TargetContent", OLD_TEXT), ("ReplacementContent", NEW_TEXT)];
    [
        json!({"source": "USER_EXPLICIT", "type": "USER_INPUT", "content": request}),
        call("run_command", &[("CommandLine", &turn.command)]),
        result("RUN_COMMAND", &format!("The command completed successfully.\nOutput:\n{}", turn.output)),
        call("replace_file_content", &edit),
        result("CODE_ACTION", "[diff_block_start]\n@@ -1,2 +1,3 @@\n keep\n-old\n+new\n+newer\n[diff_block_end]"),
        json!({"source": "MODEL", "type": "PLANNER_RESPONSE", "content": turn.reply}),
    ]
}

fn write_usage(path: &Path, chat: &Chat) {
    let db = database(path, SCHEMA);
    let counts = [(2, TOKENS.input), (3, TOKENS.output), (5, TOKENS.cache_read)];
    let usage = counts.map(|(field, count)| number(field, count)).concat();
    let request = [nested(4, &usage), nested(19, b"gemini-flash"), nested(21, b"Gemini Flash")].concat();
    for (index, turn) in chat.turns.iter().enumerate() {
        let reply = (index + 1) * STEPS_IN_TURN - 1;
        let generation = [nested(1, &request), nested(2, &varint(reply as u64))].concat();
        let created = nested(1, &number(1, turn.time.as_second() as u64));
        db.execute("INSERT OR IGNORE INTO steps VALUES (?, 15, 3, ?, NULL)", (reply, created))
            .and_then(|_| db.execute("INSERT OR IGNORE INTO gen_metadata VALUES (?, ?, 0)", (index, generation)))
            .expect("the database is writable");
    }
    db.execute("DELETE FROM gen_metadata WHERE idx >= ?", [chat.turns.len()])
        .and_then(|_| db.execute("DELETE FROM steps WHERE idx >= ?", [chat.turns.len() * STEPS_IN_TURN]))
        .expect("the database is writable");
}

fn plant_logins(home: &Path, root: &Path) {
    put(root.join("antigravity-oauth-token"), SECRET);
    put(root.join("mcp_config.json"), json!({"mcpServers": {"a": {"env": {"KEY": SECRET}}}}).to_string());
    put(home.join(".gemini/jetski-standalone-oauth-token"), SECRET);
    put(home.join(".gemini/oauth_creds.json"), json!({"access_token": SECRET}).to_string());
}

fn number(field: u64, value: u64) -> Vec<u8> {
    [varint(field << 3), varint(value)].concat()
}

fn nested(field: u64, bytes: &[u8]) -> Vec<u8> {
    [&varint(field << 3 | 2), &varint(bytes.len() as u64), bytes].concat()
}

fn varint(value: u64) -> Vec<u8> {
    if value < 0x80 { vec![value as u8] } else { [vec![value as u8 | 0x80], varint(value >> 7)].concat() }
}
