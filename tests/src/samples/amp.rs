use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Chat, NEW_TEXT, OLD_TEXT, Records, SECRET, Sample, TOKENS, Turn, put};

pub const SAMPLES: &[Sample] = &[Sample { source: "amp", form: "thread", write, records: Records::ALL }];

fn write(home: &Path, chat: &Chat) -> PathBuf {
    let (data, id) = (home.join(".local/share/amp"), format!("T-{}", chat.id()));
    put(data.join("secrets.json"), json!({"apiKey": SECRET}).to_string());
    let mut messages: Vec<_> = chat.turns.iter().flat_map(messages).collect();
    messages.iter_mut().enumerate().for_each(|(number, message)| message["messageId"] = number.into());
    let tree = json!({"displayName": "app", "uri": format!("file://{}", chat.cwd.replace(' ', "%20"))});
    let thread = json!({
        "id": id, "created": chat.started().as_millisecond(), "title": "A sample", "messages": messages,
        "env": {"initial": {"trees": [tree]}},
    });
    put(data.join(format!("threads/{id}.json")), format!("{thread:#}"))
}

fn messages(turn: &Turn) -> [Value; 4] {
    let [run, edit] = ["run", "edit"].map(|name| format!("toolu_{name}{}", turn.number));
    let done =
        |id, result| json!({"type": "tool_result", "toolUseID": id, "run": {"status": "done", "result": result}});
    let diff = "```diff\nIndex: a.txt\n--- a.txt\n+++ a.txt\n@@ -1,2 +1,3 @@\n keep\n-old\n+new\n+newer\n```";
    let usage = json!({
        "model": "sample", "timestamp": turn.time, "inputTokens": TOKENS.input, "outputTokens": TOKENS.output,
        "cacheReadInputTokens": TOKENS.cache_read, "cacheCreationInputTokens": 0,
    });
    let replacement = json!({"path": "a.txt", "old_str": OLD_TEXT, "new_str": NEW_TEXT});
    let results = [done(&run, json!({"output": turn.output, "exitCode": 0})), done(&edit, json!({"diff": diff}))];
    let meta = json!({"sentAt": turn.time.as_millisecond()});
    [
        json!({"role": "user", "content": [{"type": "text", "text": turn.prompt}], "meta": meta}),
        json!({"role": "assistant", "content": [
            {"type": "tool_use", "id": run, "name": "Bash", "input": {"cmd": turn.command}},
            {"type": "tool_use", "id": edit, "name": "edit_file", "input": replacement},
        ]}),
        json!({"role": "user", "content": results}),
        json!({"role": "assistant", "content": [{"type": "text", "text": turn.reply}], "usage": usage}),
    ]
}
