use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{CWD, Chat, NEW_TEXT, OLD_TEXT, Records, SECRET, Sample, TOKENS, Turn, json_lines, put};

pub const SAMPLES: &[Sample] = &[
    Sample { source: "kimi", form: "code", write: code, records: Records::ALL },
    Sample { source: "kimi", form: "cli", write: cli, records: Records::ALL },
];

fn plant(root: PathBuf) -> PathBuf {
    put(root.join("config.toml"), format!("[providers.kimi]\napi_key = \"{SECRET}\"\n"));
    put(root.join("credentials/kimi-code.json"), json!({"access_token": SECRET}).to_string());
    root
}

fn code(home: &Path, chat: &Chat) -> PathBuf {
    let (id, started) = (format!("session_{}", chat.id()), chat.started().as_millisecond());
    let folder = plant(home.join(".kimi-code")).join("sessions/wd_app_0123456789ab").join(&id);
    let state = json!({"id": id, "version": 2, "cwd": chat.cwd, "createdAt": started,
        "updatedAt": chat.updated().as_millisecond()});
    put(folder.join("state.json"), state.to_string());
    let header = json!({"type": "metadata", "protocol_version": "1.5", "created_at": started});
    let lines = [header].into_iter().chain(chat.turns.iter().flat_map(code_turn));
    put(folder.join("agents/main/wire.jsonl"), json_lines(lines))
}

fn code_turn(turn: &Turn) -> Vec<Value> {
    let event = |event: Value| json!({"type": "context.append_loop_event", "event": event});
    let call = |name: &str, args: Value, output: &str| {
        let id = format!("{name}_{}", turn.number);
        [
            event(json!({"type": "tool.call", "toolCallId": id, "name": name, "args": args})),
            event(json!({"type": "tool.result", "toolCallId": id, "result": {"output": output}})),
        ]
    };
    let (id, input) = (format!("msg_{}", turn.number), json!([{"type": "text", "text": turn.prompt}]));
    let usage = json!({"inputOther": TOKENS.input, "inputCacheRead": TOKENS.cache_read, "output": TOKENS.output});
    let mut lines = vec![
        json!({"type": "turn.prompt", "promptId": id, "input": input, "origin": {"kind": "user"}}),
        json!({"type": "context.append_message", "message": {"role": "user", "id": id, "content": input}}),
        event(json!({"type": "step.begin"})),
        json!({"type": "usage.record", "model": "default", "usage": usage, "usageScope": "turn"}),
    ];
    lines.extend(call("Bash", json!({"command": turn.command}), &turn.output));
    let edit = json!({"path": "notes.txt", "old_string": OLD_TEXT, "new_string": NEW_TEXT});
    lines.extend(call("Edit", edit, "Replaced 1 occurrence in notes.txt"));
    lines.push(event(json!({"type": "content.part", "part": {"type": "text", "text": turn.reply}})));
    lines.push(event(json!({"type": "step.end", "usage": usage, "model": "kimi-k2.5"})));
    lines.push(json!({"type": "turn.ended", "reason": "completed"}));
    lines.iter_mut().for_each(|line| line["time"] = turn.time.as_millisecond().into());
    lines
}

fn cli(home: &Path, chat: &Chat) -> PathBuf {
    let root = plant(home.join(".kimi"));
    put(
        root.join("kimi.json"),
        json!({"work_dirs": [{"path": CWD, "kaos": "local"}, {"path": chat.cwd, "kaos": "local"}]}).to_string(),
    );
    let header = json!({"type": "metadata", "protocol_version": "1.10"});
    let lines = [header].into_iter().chain(chat.turns.iter().flat_map(cli_turn));
    put(root.join("sessions").join(chat.hashed_cwd()).join(chat.id()).join("wire.jsonl"), json_lines(lines))
}

fn cli_turn(turn: &Turn) -> Vec<Value> {
    let call = |name: &str, arguments: Value, returned: Value| {
        let id = format!("{name}_{}", turn.number);
        [
            ("ToolCall", json!({"id": id, "function": {"name": name, "arguments": arguments.to_string()}})),
            ("ToolResult", json!({"tool_call_id": id, "return_value": returned})),
        ]
    };
    let mut events = vec![("TurnBegin", json!({"user_input": turn.prompt}))];
    events.extend(call("Shell", json!({"command": turn.command}), json!({"is_error": false, "output": turn.output})));
    let edit = json!({"path": "notes.txt", "edit": {"old": OLD_TEXT, "new": NEW_TEXT}});
    let diff = json!({"type": "diff", "path": "notes.txt", "old_text": OLD_TEXT, "new_text": NEW_TEXT});
    events.extend(call("StrReplaceFile", edit, json!({"is_error": false, "message": "Edited.", "display": [diff]})));
    events.push(("ContentPart", json!({"type": "text", "text": turn.reply})));
    let usage = json!({"input_other": TOKENS.input, "input_cache_read": TOKENS.cache_read, "output": TOKENS.output});
    events.push(("StatusUpdate", json!({"token_usage": usage, "message_id": format!("request{}", turn.number)})));
    events.push(("TurnEnd", json!({})));
    let line =
        |(kind, payload)| json!({"timestamp": turn.time.as_second(), "message": {"type": kind, "payload": payload}});
    events.into_iter().map(line).collect()
}
