//! Gemini CLI's log of updates, and the document that release 0.27 rewrites.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{CWD, Chat, NEW_TEXT, OLD_TEXT, Records, SECRET, Sample, TOKENS, Turn, json_lines, put};

pub const SAMPLES: &[Sample] = &[
    Sample { source: "gemini", form: "log", write: log, records: Records::ALL },
    // Only a hash names the folder, until some other session has run there.
    Sample { source: "gemini", form: "document", write: document, records: Records { cwd: false, ..Records::ALL } },
];

/// The turn's edit as a unified diff.
pub const DIFF: &str = "--- notes.txt\n+++ notes.txt\n@@ -1,2 +1,3 @@\n keep\n-old\n+new\n+newer\n";

fn log(home: &Path, chat: &Chat) -> PathBuf {
    let project = project(home, &short_name(chat));
    put(project.join(".project_root"), &chat.cwd);
    let context = json!({"id": "context", "timestamp": chat.started().to_string(), "type": "user",
        "content": [{"text": "<session_context>\nSetting up.\n</session_context>"}]});
    let mut lines = vec![header(chat, chat.started().to_string()), context];
    for turn in &chat.turns {
        let touched = json!({"$set": {"lastUpdated": turn.time.to_string()}});
        let [prompt, work, reply] = messages(turn, json!([{"text": turn.prompt}]));
        let mut unstarted = work.clone();
        unstarted["toolCalls"] = json!([]);
        let responses: Vec<_> = (0..2).map(|call| &work["toolCalls"][call]["result"][0]).collect();
        let responses = json!({"id": format!("responses-{}", turn.number), "timestamp": turn.time.to_string(),
            "type": "user", "content": responses});
        lines.extend([prompt, touched.clone(), unstarted, work, responses, reply, touched]);
    }
    put(project.join(file(chat, "jsonl")), json_lines(lines))
}

fn document(home: &Path, chat: &Chat) -> PathBuf {
    let mut document = header(chat, chat.updated().to_string());
    document["messages"] = chat.turns.iter().flat_map(|turn| messages(turn, json!(turn.prompt))).collect();
    put(project(home, hash(chat).unwrap_or(&short_name(chat))).join(file(chat, "json")), format!("{document:#}"))
}

fn project(home: &Path, name: &str) -> PathBuf {
    let root = home.join(".gemini");
    for file in
        ["oauth_creds", "gemini-credentials", "google_accounts", "mcp-oauth-tokens", "a2a-oauth-tokens", "settings"]
    {
        put(root.join(format!("{file}.json")), json!({"token": SECRET}).to_string());
    }
    put(root.join(".env"), format!("GEMINI_API_KEY={SECRET}\n"));
    root.join("tmp").join(name)
}

/// The SHA-256 of the usual folder. Chats in any other do without, and go by their project's short name.
fn hash(chat: &Chat) -> Option<&'static str> {
    (chat.cwd == CWD).then_some("8ece8af6987061e8abddcb8c5d10fb710b06efd0c32931eff5a3a5cdc3ecfdf5")
}

fn short_name(chat: &Chat) -> String {
    chat.cwd.trim_start_matches('/').replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}

fn file(chat: &Chat, ending: &str) -> String {
    format!("chats/session-{}-{}.{ending}", chat.started().strftime("%Y-%m-%dT%H-%M"), &chat.id()[..8])
}

fn header(chat: &Chat, updated: String) -> Value {
    json!({"sessionId": chat.id(), "projectHash": hash(chat), "startTime": chat.started().to_string(), "lastUpdated": updated})
}

fn messages(turn: &Turn, prompt: Value) -> [Value; 3] {
    let (number, time) = (turn.number, turn.time.to_string());
    let call = |name: &str, args: Value, output: &str, display: Value| {
        let id = format!("{name}-{number}");
        let result = [json!({"functionResponse": {"id": id, "name": name, "response": {"output": output}}})];
        json!({"id": id, "name": name, "args": args, "status": "success", "result": result, "resultDisplay": display})
    };
    let edit = json!({"file_path": "notes.txt", "old_string": OLD_TEXT, "new_string": NEW_TEXT});
    let calls = [
        call(
            "run_shell_command",
            json!({"command": turn.command}),
            &format!("Output: {}", turn.output),
            json!(turn.output),
        ),
        call("replace", edit, "Modified notes.txt", json!({"fileDiff": DIFF})),
    ];
    // Each of the two requests costs half.
    let tokens = json!({"input": (TOKENS.input + TOKENS.cache_read) / 2, "cached": TOKENS.cache_read / 2,
        "output": TOKENS.output / 2 - 5, "thoughts": 5, "tool": 0});
    [
        json!({"id": format!("prompt-{number}"), "timestamp": time, "type": "user", "content": prompt}),
        json!({"id": format!("work-{number}"), "timestamp": time, "type": "gemini", "content": "", "tokens": tokens,
            "model": "gemini-2.5-pro", "toolCalls": calls}),
        json!({"id": format!("reply-{number}"), "timestamp": time, "type": "gemini", "content": turn.reply,
            "tokens": tokens, "model": "gemini-2.5-pro"}),
    ]
}
