//! pi's session file.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::gemini::DIFF;
use super::{Chat, NEW_TEXT, OLD_TEXT, Records, SECRET, Sample, TOKENS, Turn, json_lines, put};

pub const SAMPLES: &[Sample] = &[Sample { source: "pi", form: "session", write, records: Records::ALL }];

fn write(home: &Path, chat: &Chat) -> PathBuf {
    let root = home.join(".pi/agent");
    for file in ["auth", "models", "mcp-auth", "mcp"] {
        put(root.join(format!("{file}.json")), json!({"apiKey": SECRET}).to_string());
    }
    let started = chat.started();
    let mut lines = vec![
        json!({"type": "session", "version": 3, "id": chat.id(), "timestamp": started.to_string(), "cwd": chat.cwd}),
    ];
    let mut parent = None;
    for turn in &chat.turns {
        for (mut message, index) in messages(turn).into_iter().zip(0..) {
            let id = format!("{:07x}{index}", turn.number);
            message["timestamp"] = json!(turn.time.as_millisecond());
            lines.push(json!({"type": "message", "id": id, "parentId": parent, "timestamp": turn.time.to_string(), "message": message}));
            parent = Some(id);
        }
    }
    let (project, time) = (chat.cwd[1..].replace('/', "-"), started.strftime("%Y-%m-%dT%H-%M-%S-000Z"));
    put(root.join(format!("sessions/--{project}--/{time}_{}.jsonl", chat.id())), json_lines(lines))
}

fn messages(turn: &Turn) -> [Value; 5] {
    let text = |text: &str| json!([{"type": "text", "text": text}]);
    // Each of the two requests costs half.
    let usage = json!({"input": TOKENS.input / 2, "cacheRead": TOKENS.cache_read / 2, "cacheWrite": 0, "output": TOKENS.output / 2});
    let reply =
        |content: Value| json!({"role": "assistant", "content": content, "model": "claude-sonnet-4-5", "usage": usage});
    let id = |name: &str| format!("call_{name}_{}", turn.number);
    let call = |name: &str, arguments: Value| json!({"type": "toolCall", "id": id(name), "name": name, "arguments": arguments});
    let result = |name: &str, output: &str, details: Value| {
        json!({"role": "toolResult", "toolCallId": id(name), "toolName": name, "content": text(output),
            "details": details, "isError": false})
    };
    let edit = json!({"path": "notes.txt", "edits": [{"oldText": OLD_TEXT, "newText": NEW_TEXT}]});
    [
        json!({"role": "user", "content": text(&turn.prompt)}),
        reply(json!([call("bash", json!({"command": turn.command})), call("edit", edit)])),
        result("bash", &turn.output, json!({})),
        result("edit", "Replaced one block in notes.txt", json!({"patch": DIFF})),
        reply(text(&turn.reply)),
    ]
}
