use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Chat, NEW_TEXT, OLD_TEXT, Records, SECRET, Sample, TOKENS, Turn, app_data, put};

const OF_TASK: Records = Records { lines: false, ..Records::ALL };

pub const SAMPLES: &[Sample] = &[
    Sample { source: "cline", form: "session of the CLI", write: session, records: Records::ALL },
    Sample {
        source: "cline",
        form: "task",
        write: |home, chat| task(home, chat, "saoudrizwan.claude-dev", true),
        records: OF_TASK,
    },
    Sample {
        source: "roo",
        form: "task",
        write: |home, chat| task(home, chat, "rooveterinaryinc.roo-cline", false),
        records: OF_TASK,
    },
    Sample {
        source: "kilo-extension",
        form: "task",
        write: |home, chat| task(home, chat, "kilocode.kilo-code", false),
        records: OF_TASK,
    },
];

fn session(home: &Path, chat: &Chat) -> PathBuf {
    let data = home.join(".cline/data");
    let secrets = [
        "secrets.json",
        "settings/providers.json",
        "settings/cline_mcp_settings.json",
        "locks/hub/1.json",
        "db/connectors.db",
    ];
    for file in secrets {
        put(data.join(file), json!({"apiKey": SECRET}).to_string());
    }
    let id = format!("{}_{:05}", chat.started().as_millisecond(), chat.number);
    let manifest = json!({
        "version": 1, "session_id": id, "source": "cli", "started_at": chat.started(), "status": "completed",
        "model": "sample", "cwd": chat.cwd, "metadata": {"title": "A sample", "git": {"branch": "main"}},
    });
    put(data.join(format!("sessions/{id}/{id}.json")), format!("{manifest:#}\n"));
    let messages: Vec<_> = chat.turns.iter().flat_map(messages).collect();
    let document =
        json!({"version": 1, "updated_at": chat.updated(), "agent": "lead", "sessionId": id, "messages": messages});
    put(data.join(format!("sessions/{id}/{id}.messages.json")), format!("{document:#}\n"))
}

fn messages(turn: &Turn) -> Vec<Value> {
    let [run, edit] = ["run", "edit"].map(|name| format!("call_{name}{}", turn.number));
    let diff = "Edited a.txt\n```diff\n-2: old\n+2: new\n+3: newer\n```";
    let edited = json!({"query": "edit:a.txt", "result": diff, "success": true}).to_string();
    let ran = json!([{"query": turn.command, "result": turn.output, "success": true}]);
    let replacement = json!({"path": "a.txt", "old_text": OLD_TEXT, "new_text": NEW_TEXT});
    let blocks = [
        json!({"type": "text", "text": format!("<user_input mode=\"act\">{}</user_input>", turn.prompt)}),
        json!({"type": "tool_use", "id": run, "name": "run_commands", "input": {"commands": [turn.command]}}),
        json!({"type": "tool_result", "tool_use_id": run, "name": "run_commands", "content": ran}),
        json!({"type": "tool_use", "id": edit, "name": "editor", "input": replacement}),
        json!({"type": "tool_result", "tool_use_id": edit, "name": "editor", "content": edited}),
        json!({"type": "text", "text": turn.reply}),
    ];
    let message = |(block, step): (Value, i64)| {
        let (id, role) = (format!("msg_{}_{step}", turn.number), if step % 2 == 0 { "user" } else { "assistant" });
        json!({"id": id, "role": role, "content": [block], "ts": turn.time.as_millisecond() + step})
    };
    let mut messages: Vec<_> = blocks.into_iter().zip(0..).map(message).collect();
    messages[5]["modelInfo"] = json!({"id": "sample", "provider": "openai-compatible"});
    messages[5]["metrics"] = json!({
        "inputTokens": TOKENS.input + TOKENS.cache_read, "outputTokens": TOKENS.output,
        "cacheReadTokens": TOKENS.cache_read, "cacheWriteTokens": 0,
    });
    messages
}

fn task(home: &Path, chat: &Chat, extension: &str, is_cline: bool) -> PathBuf {
    let storage = app_data(home).join("Code/User/globalStorage");
    let folder = storage.join(extension).join("tasks").join(chat.id());
    for file in [
        storage.join("state.vscdb"),
        storage.join(extension).join("settings/mcp_settings.json"),
        folder.join("settings.json"),
    ] {
        put(file, json!({"apiKey": SECRET}).to_string());
    }
    let heading = if is_cline { "Working" } else { "Workspace" };
    let details = format!(
        "<environment_details>\n# Current {heading} Directory ({}) Files\na.txt\n</environment_details>",
        chat.cwd
    );
    let requests = chat.turns.iter().flat_map(|turn| {
        let texts = [format!("<task>\n{}\n</task>", turn.prompt), details.clone()];
        [
            json!({"role": "user", "content": texts.map(|text| json!({"type": "text", "text": text}))}),
            json!({"role": "assistant", "content": [{"type": "text", "text": turn.reply}]}),
        ]
    });
    put(folder.join("api_conversation_history.json"), Value::from_iter(requests).to_string());
    if extension.contains("roo") {
        put(folder.join("history_item.json"), json!({"id": chat.id(), "workspace": chat.cwd}).to_string());
    }
    let entries = chat.turns.iter().enumerate().flat_map(|(index, turn)| {
        let input = TOKENS.input + if is_cline { 0 } else { TOKENS.cache_read };
        let counts =
            json!({"tokensIn": input, "tokensOut": TOKENS.output, "cacheReads": TOKENS.cache_read, "cacheWrites": 0});
        let diff = format!("<<<<<<< SEARCH\n{OLD_TEXT}=======\n{NEW_TEXT}>>>>>>> REPLACE");
        let edit =
            json!({"tool": if is_cline { "editedExistingFile" } else { "appliedDiff" }, "path": "a.txt", "diff": diff});
        let steps = [
            ("say", if index == 0 { "text" } else { "user_feedback" }, turn.prompt.clone()),
            ("say", "api_req_started", counts.to_string()),
            ("ask", "command", turn.command.clone()),
            ("say", "command_output", turn.output.clone()),
            ("ask", "tool", edit.to_string()),
            ("say", "completion_result", turn.reply.clone()),
            ("ask", "completion_result", String::new()),
        ];
        let start = turn.time.as_millisecond();
        steps
            .into_iter()
            .zip(start..)
            .map(|((way, kind, text), time)| json!({"ts": time, "type": way, way: kind, "text": text}))
    });
    put(folder.join("ui_messages.json"), Value::from_iter(entries).to_string())
}
