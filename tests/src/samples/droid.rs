use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Chat, NEW_TEXT, OLD_TEXT, Records, SECRET, Sample, TOKENS, Turn, json_lines, put};

pub const SAMPLES: &[Sample] = &[Sample { source: "droid", form: "transcript", write, records: Records::ALL }];

fn write(home: &Path, chat: &Chat) -> PathBuf {
    let (data, id, turns) = (home.join(".factory"), chat.id(), chat.turns.len() as u64);
    for file in ["auth.json", "settings.json", "mcp.json"] {
        put(data.join(file), json!({"apiKey": SECRET}).to_string());
    }
    let folder = data.join("sessions").join(chat.cwd.replace('/', "-"));
    let totals = json!({"model": "sample", "providerLockTimestamp": chat.started(), "tokenUsage": {
        "inputTokens": TOKENS.input * turns, "outputTokens": TOKENS.output * turns, "thinkingTokens": 7 * turns,
        "cacheReadTokens": TOKENS.cache_read * turns, "cacheCreationTokens": 0,
    }});
    put(folder.join(format!("{id}.settings.json")), format!("{totals:#}"));
    let start = json!({"type": "session_start", "id": id, "title": "A sample", "version": 2, "cwd": chat.cwd});
    put(folder.join(format!("{id}.jsonl")), json_lines([start].into_iter().chain(chat.turns.iter().flat_map(lines))))
}

fn lines(turn: &Turn) -> Vec<Value> {
    let [run, edit] = ["run", "edit"].map(|name| format!("toolu_{name}{}", turn.number));
    let diff = [("unchanged", "keep"), ("removed", "old"), ("added", "new"), ("added", "newer")];
    let edited = json!({"success": true, "diffLines": diff.map(|(kind, line)| json!({"type": kind, "content": line}))});
    let replacement = json!({"file_path": "a.txt", "old_str": OLD_TEXT, "new_str": NEW_TEXT});
    let contents = [
        json!([
            {"type": "text", "text": "<system-reminder>Today</system-reminder>"},
            {"type": "text", "text": turn.prompt},
        ]),
        json!([
            {"type": "tool_use", "id": run, "name": "Execute", "input": {"command": turn.command}},
            {"type": "tool_use", "id": edit, "name": "Edit", "input": replacement},
        ]),
        json!([
            {"type": "tool_result", "tool_use_id": run, "content": turn.output},
            {"type": "tool_result", "tool_use_id": edit, "content": edited.to_string()},
        ]),
        json!([{"type": "text", "text": turn.reply}]),
    ];
    let line = |(step, content)| {
        let message = json!({"role": if step % 2 == 0 { "user" } else { "assistant" }, "content": content});
        json!({"type": "message", "id": format!("m{}-{step}", turn.number), "timestamp": turn.time, "message": message})
    };
    contents.into_iter().enumerate().map(line).collect()
}
