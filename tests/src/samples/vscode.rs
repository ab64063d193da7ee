use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Chat, NEW_TEXT, OLD_TEXT, Records, SECRET, Sample, Turn, app_data, json_lines, put};

const RECORDS: Records = Records { lines: false, tokens: false, ..Records::ALL };

pub const SAMPLES: &[Sample] = &[
    Sample { source: "vscode", form: "document", write: document, records: RECORDS },
    Sample { source: "vscode", form: "log", write: log, records: RECORDS },
];

/// Its results have no rounds, so it is read from what was shown.
fn document(home: &Path, chat: &Chat) -> PathBuf {
    let requests = chat.turns.iter().map(|turn| {
        let mut request = request(turn);
        (request["response"], request["result"]) = (parts(turn), json!({"timings": {"totalElapsed": 900}}));
        request
    });
    put(workspace(home, chat).join(format!("{}.json", chat.id())), format!("{:#}", state(chat, requests.collect())))
}

fn log(home: &Path, chat: &Chat) -> PathBuf {
    let mutations = chat.turns.iter().enumerate().flat_map(|(index, turn)| {
        [
            json!({"kind": 2, "k": ["requests"], "v": [request(turn)]}),
            json!({"kind": 2, "k": ["requests", index, "response"], "v": [{"value": "Working"}]}),
            json!({"kind": 2, "k": ["requests", index, "response"], "i": 0, "v": parts(turn)}),
            json!({"kind": 1, "k": ["requests", index, "result"], "v": result(turn)}),
        ]
    });
    let lines = [json!({"kind": 0, "v": state(chat, Vec::new())})].into_iter().chain(mutations);
    put(workspace(home, chat).join(format!("{}.jsonl", chat.id())), json_lines(lines))
}

/// Returns the folder for its chats.
fn workspace(home: &Path, chat: &Chat) -> PathBuf {
    let user = app_data(home).join("Code/User");
    let storage = user.join("workspaceStorage").join(chat.hashed_cwd());
    let secrets = [
        user.join("settings.json"),
        user.join("globalStorage/state.vscdb"),
        storage.join("state.vscdb"),
        storage.join("some.extension/login.json"),
    ];
    for file in secrets {
        put(file, json!({"apiKey": SECRET}).to_string());
    }
    put(
        storage.join("workspace.json"),
        json!({"folder": format!("file://{}", chat.cwd.replace(' ', "%20"))}).to_string(),
    );
    storage.join("chatSessions")
}

fn state(chat: &Chat, requests: Vec<Value>) -> Value {
    json!({"version": 3, "sessionId": chat.id(), "creationDate": chat.started().as_millisecond(), "requests": requests})
}

fn request(turn: &Turn) -> Value {
    json!({
        "requestId": format!("request_{}", turn.number), "timestamp": turn.time.as_millisecond(),
        "modelId": "copilot/sample", "message": {"text": turn.prompt}, "response": [],
    })
}

fn parts(turn: &Turn) -> Value {
    let terminal = json!({
        "kind": "terminal", "commandLine": {"original": turn.command}, "terminalCommandOutput": {"text": turn.output},
    });
    let kind = "toolInvocationSerialized";
    json!([
        {"kind": kind, "toolId": "run_in_terminal", "toolCallId": "run", "toolSpecificData": terminal},
        {"kind": kind, "toolId": "copilot_replaceString", "toolCallId": "edit", "invocationMessage": "Editing a.txt"},
        {"kind": "textEditGroup", "uri": {"path": "a.txt"}, "edits": [[{"text": NEW_TEXT}]], "done": true},
        {"value": turn.reply},
    ])
}

fn result(turn: &Turn) -> Value {
    let replacement = json!({"filePath": "a.txt", "oldString": OLD_TEXT, "newString": NEW_TEXT});
    let calls = json!([
        {"id": "run__vscode-1", "name": "run_in_terminal", "arguments": json!({"command": turn.command}).to_string()},
        {"id": "edit__vscode-2", "name": "replace_string_in_file", "arguments": replacement.to_string()},
    ]);
    json!({"metadata": {
        "promptTokens": 1100, "outputTokens": 20, "resolvedModel": "sample",
        "toolCallRounds": [{"response": "", "toolCalls": calls}, {"response": turn.reply, "toolCalls": []}],
        "toolCallResults": {
            "run__vscode-1": {"content": [{"value": turn.output}]},
            "edit__vscode-2": {"content": [{"value": {"node": {"children": [{"text": "Edited a.txt"}]}}}]},
        },
    }})
}
