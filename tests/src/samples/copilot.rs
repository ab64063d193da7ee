//! GitHub Copilot CLI's folder of events, and the single file of older releases.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::gemini::DIFF;
use super::{Chat, NEW_TEXT, OLD_TEXT, Records, SECRET, Sample, TOKENS, Turn, json_lines, put};

pub const SAMPLES: &[Sample] = &[
    Sample { source: "copilot", form: "folder", write: folder, records: Records::ALL },
    Sample { source: "copilot", form: "flat", write: flat, records: Records::ALL },
];

const MODEL: &str = "claude-sonnet-4.5";

fn folder(home: &Path, chat: &Chat) -> PathBuf {
    let folder = sessions(home).join(chat.id());
    let workspace =
        format!("id: {}\ncwd: {}\nuser_named: false\nupdated_at: {}\n", chat.id(), chat.cwd, chat.updated());
    put(folder.join("workspace.yaml"), workspace);
    put(folder.join("events.jsonl"), events(chat, true))
}

fn flat(home: &Path, chat: &Chat) -> PathBuf {
    put(sessions(home).join(format!("{}.jsonl", chat.id())), events(chat, false))
}

fn sessions(home: &Path) -> PathBuf {
    let root = home.join(".copilot");
    for file in ["config.json", "mcp-config.json", "mcp-oauth-config/server.json", "mcp-secrets/server.json"] {
        put(root.join(file), json!({"token": SECRET}).to_string());
    }
    root.join("session-state")
}

/// Each turn is a run of its own. Older releases record no requests, only the totals so far.
fn events(chat: &Chat, records_requests: bool) -> String {
    let event = |id: String, time: Timestamp, (kind, data): (&str, Value)| json!({"type": kind, "data": data, "id": id, "timestamp": time.to_string()});
    let counts = |turns: u64| {
        json!({"model": MODEL, "inputTokens": (TOKENS.input + TOKENS.cache_read) * turns,
            "cacheReadTokens": TOKENS.cache_read * turns, "outputTokens": TOKENS.output * turns})
    };
    let start = json!({"sessionId": chat.id(), "version": 1, "context": {"cwd": chat.cwd}});
    let mut lines = vec![event(chat.id(), chat.started(), ("session.start", start))];
    for (turn, so_far) in chat.turns.iter().zip(1..) {
        let record = records_requests.then(|| ("session.usage_record", json!({"usage": counts(1)})));
        let shutdown = ("session.shutdown", json!({"modelMetrics": {MODEL: {"usage": counts(so_far)}}}));
        let all = steps(turn).into_iter().chain(record).chain([shutdown]).zip(0..);
        lines.extend(
            all.map(|(step, index)| event(format!("{:08x}-0000-4000-9000-{index:012x}", turn.number), turn.time, step)),
        );
    }
    json_lines(lines)
}

fn steps(turn: &Turn) -> [(&'static str, Value); 6] {
    let [run, edit] = ["bash", "edit"].map(|name| format!("call_{name}_{}", turn.number));
    let command = json!({"command": turn.command});
    let requests = json!([
        {"toolCallId": run, "name": "bash", "arguments": command},
        {"toolCallId": edit, "name": "edit", "arguments": {"path": "notes.txt", "old_str": OLD_TEXT, "new_str": NEW_TEXT}},
    ]);
    let edited = json!({"toolCallId": edit, "success": true, "fileEdits": [{"path": "notes.txt", "kind": "edit"}],
        "result": {"content": "Updated notes.txt", "detailedContent": DIFF}});
    [
        (
            "user.message",
            json!({"content": turn.prompt, "transformedContent": format!("<current_datetime/>\n{}", turn.prompt)}),
        ),
        ("assistant.message", json!({"content": "", "model": MODEL, "toolRequests": requests})),
        ("tool.execution_start", json!({"toolCallId": run, "toolName": "bash", "arguments": command})),
        ("tool.execution_complete", json!({"toolCallId": run, "success": true, "result": {"content": turn.output}})),
        ("tool.execution_complete", edited),
        ("assistant.message", json!({"content": turn.reply, "model": MODEL, "toolRequests": []})),
    ]
}
