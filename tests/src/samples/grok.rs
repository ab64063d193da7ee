use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Chat, NEW_TEXT, OLD_TEXT, Records, SECRET, Sample, TOKENS, Turn, json_lines, put};

pub const SAMPLES: &[Sample] = &[
    Sample { source: "grok", form: "updates", write: with_updates, records: Records::ALL },
    Sample { source: "grok", form: "history", write: history_only, records: Records { tokens: false, ..Records::ALL } },
];

fn with_updates(home: &Path, chat: &Chat) -> PathBuf {
    let lines = chat.turns.iter().enumerate().flat_map(|(index, turn)| updates(chat, index, turn));
    put(history_only(home, chat).with_file_name("updates.jsonl"), json_lines(lines))
}

fn history_only(home: &Path, chat: &Chat) -> PathBuf {
    let root = home.join(".grok");
    for file in ["auth.json", "mcp_credentials.json"] {
        put(root.join(file), json!({"token": SECRET}).to_string());
    }
    put(root.join("config.toml"), format!("[model.own]\napi_key = \"{SECRET}\"\n"));
    let folder = root.join("sessions").join(chat.cwd.replace('/', "%2F").replace(' ', "%20")).join(chat.id());
    let summary = json!({"info": {"id": chat.id(), "cwd": chat.cwd}, "session_summary": "",
        "created_at": chat.started(), "updated_at": chat.updated(), "chat_format_version": 1});
    put(folder.join("summary.json"), format!("{summary:#}"));
    let rows = chat.turns.iter().enumerate().flat_map(|(index, turn)| history(index, turn));
    let system = json!({"type": "system", "content": "You help with software."});
    put(folder.join("chat_history.jsonl"), json_lines([system].into_iter().chain(rows)))
}

/// The id, tool and arguments of each call.
fn calls(turn: &Turn) -> [(String, &'static str, Value); 2] {
    let edit = json!({"file_path": "notes.txt", "old_string": OLD_TEXT, "new_string": NEW_TEXT});
    [
        (format!("call_run{}", turn.number), "run_terminal_command", json!({"command": turn.command})),
        (format!("call_edit{}", turn.number), "search_replace", edit),
    ]
}

fn history(index: usize, turn: &Turn) -> Vec<Value> {
    let query = format!("<user_query>\n{}\n</user_query>", turn.prompt);
    let mut rows = vec![json!({"type": "user", "content": [{"type": "text", "text": query}], "prompt_index": index})];
    for ((id, name, input), output) in calls(turn).into_iter().zip([&turn.output, "The file has been updated."]) {
        let call = json!({"id": id, "name": name, "arguments": input.to_string()});
        rows.push(json!({"type": "assistant", "content": "", "tool_calls": [call]}));
        rows.push(json!({"type": "tool_result", "tool_call_id": id, "content": output}));
    }
    rows.push(json!({"type": "assistant", "content": turn.reply}));
    rows
}

fn updates(chat: &Chat, index: usize, turn: &Turn) -> Vec<Value> {
    let text = |text: &str| json!({"type": "text", "text": text});
    let mut updates = vec![
        json!({"sessionUpdate": "user_message_chunk", "content": text(&turn.prompt), "_meta": {"promptIndex": index}}),
    ];
    let contents = [
        json!({"type": "content", "content": text(&turn.output)}),
        json!({"type": "diff", "path": "notes.txt", "oldText": OLD_TEXT, "newText": NEW_TEXT}),
    ];
    for ((id, name, input), content) in calls(turn).into_iter().zip(contents) {
        updates.push(json!({"sessionUpdate": "tool_call", "toolCallId": id, "title": name, "rawInput": input}));
        updates.push(
            json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": "completed", "content": [content]}),
        );
    }
    // The cut falls inside the last word.
    let cut = turn.reply.char_indices().nth_back(3).map_or(0, |(at, _)| at);
    let pieces = [&turn.reply[..cut], &turn.reply[cut..]];
    updates.extend(pieces.map(|piece| json!({"sessionUpdate": "agent_message_chunk", "content": text(piece)})));
    let mut usage = json!({"inputTokens": TOKENS.input + TOKENS.cache_read, "cachedReadTokens": TOKENS.cache_read,
        "outputTokens": TOKENS.output});
    usage["modelUsage"] = json!({"grok-4.5": usage});
    updates.push(json!({"sessionUpdate": "turn_completed", "stop_reason": "end_turn", "usage": usage}));

    let line = |(step, update): (usize, Value)| {
        let meta = json!({"eventId": format!("{}-{}{step}", chat.id(), turn.number),
            "agentTimestampMs": turn.time.as_millisecond(), "promptId": format!("prompt{}", turn.number)});
        let params = json!({"sessionId": chat.id(), "update": update, "_meta": meta});
        json!({"timestamp": turn.time.as_second(), "method": "session/update", "params": params})
    };
    updates.into_iter().enumerate().map(line).collect()
}
