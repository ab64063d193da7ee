//! Qwen Code's transcript.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::gemini::DIFF;
use super::{Chat, NEW_TEXT, OLD_TEXT, Records, SECRET, Sample, TOKENS, Turn, json_lines, put};

pub const SAMPLES: &[Sample] = &[Sample { source: "qwen", form: "transcript", write, records: Records::ALL }];

const MODEL: &str = "qwen3-coder-plus";

fn write(home: &Path, chat: &Chat) -> PathBuf {
    let root = home.join(".qwen");
    for file in ["oauth_creds", "mcp-oauth-tokens", "mcp-oauth-tokens-v2", "extension-secrets-v1", "settings"] {
        put(root.join(format!("{file}.json")), json!({"env": {"KEY": SECRET}}).to_string());
    }
    put(root.join(".env"), format!("OPENAI_API_KEY={SECRET}\n"));
    let mut parent = Value::Null;
    let mut lines = Vec::new();
    for turn in &chat.turns {
        for (index, mut line) in records(chat, turn).into_iter().enumerate() {
            line["uuid"] = json!(format!("{:08x}-0000-4000-9000-{index:012x}", turn.number));
            line["parentUuid"] = std::mem::replace(&mut parent, line["uuid"].clone());
            (line["sessionId"], line["timestamp"]) = (json!(chat.id()), json!(turn.time.to_string()));
            (line["cwd"], line["version"]) = (json!(chat.cwd), json!("0.24.4"));
            lines.push(line);
        }
    }
    let project = chat.cwd.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    put(root.join(format!("projects/{project}/chats/{}.jsonl", chat.id())), json_lines(lines))
}

fn records(chat: &Chat, turn: &Turn) -> Vec<Value> {
    // Each of the two requests costs half, and telemetry repeats it.
    let [prompt, cached, output] =
        [TOKENS.input + TOKENS.cache_read, TOKENS.cache_read, TOKENS.output].map(|all| all / 2);
    let event = json!({"event.name": "qwen-code.api_response", "model": MODEL, "prompt_id": format!("{}########0", chat.id()),
        "input_token_count": prompt, "cached_content_token_count": cached, "output_token_count": output});
    let telemetry = json!({"type": "system", "subtype": "ui_telemetry", "systemPayload": {"uiEvent": event}});
    let reply = |parts: Value| {
        let counts = json!({"promptTokenCount": prompt, "cachedContentTokenCount": cached, "candidatesTokenCount": output,
            "thoughtsTokenCount": 5, "totalTokenCount": prompt + output});
        json!({"type": "assistant", "model": MODEL, "message": {"role": "model", "parts": parts}, "usageMetadata": counts})
    };
    let id = |name: &str| format!("call_{name}_{}", turn.number);
    let call = |name: &str, args: Value| json!({"functionCall": {"id": id(name), "name": name, "args": args}});
    let result = |name: &str, output: &str, display: Value| {
        let parts = [json!({"functionResponse": {"id": id(name), "name": name, "response": {"output": output}}})];
        json!({"type": "tool_result", "message": {"role": "user", "parts": parts},
            "toolCallResult": {"callId": id(name), "status": "success", "resultDisplay": display}})
    };
    let edit = json!({"file_path": "notes.txt", "old_string": OLD_TEXT, "new_string": NEW_TEXT});
    vec![
        json!({"type": "user", "provenance": "real_user", "message": {"role": "user", "parts": [{"text": turn.prompt}]}}),
        telemetry.clone(),
        reply(json!([call("run_shell_command", json!({"command": turn.command})), call("edit", edit)])),
        result("run_shell_command", &format!("Output: {}", turn.output), json!(turn.output)),
        result("edit", "Updated notes.txt", json!({"fileDiff": DIFF})),
        telemetry,
        reply(json!([{"text": turn.reply}])),
    ]
}
