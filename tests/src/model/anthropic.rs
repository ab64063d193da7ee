//! An answer as the Anthropic Messages API streams it to Claude Code and OpenCode.

use serde_json::{Value, json};

use super::Answer;

/// The name under which a request offers the shell.
pub fn shell_tool(request: &str) -> &'static str {
    if request.contains(r#""name":"bash""#) { "bash" } else { "Bash" }
}

pub fn events(answer: &Answer, id: &str, shell_tool: &str) -> Vec<Value> {
    // As in the real API, the count of output is only a placeholder until the end.
    let usage = json!({
        "input_tokens": answer.usage.input,
        "cache_read_input_tokens": answer.usage.cache_read,
        "cache_creation_input_tokens": answer.usage.cache_write,
        "output_tokens": 1,
    });
    let message = json!({
        "id": format!("msg_{id}"),
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-4-5",
        "content": [],
        "usage": usage,
    });

    let mut events = vec![json!({ "type": "message_start", "message": message })];
    for (index, (empty, deltas)) in blocks(answer, id, shell_tool).enumerate() {
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": empty }));
        events.extend(
            deltas.iter().map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta })),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let stop_reason = if call(answer, shell_tool).is_some() { "tool_use" } else { "end_turn" };
    let usage = json!({ "output_tokens": answer.usage.output });
    events.push(json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }));
    events.push(json!({ "type": "message_stop" }));
    events
}

/// Each block as it opens, and the deltas that fill it.
fn blocks(answer: &Answer, id: &str, shell_tool: &str) -> impl Iterator<Item = (Value, Vec<Value>)> {
    let thinking = answer.thinking.as_ref().map(|text| {
        let empty = json!({ "type": "thinking", "thinking": "", "signature": "bWFkZSB1cA==" });
        (empty, vec![json!({ "type": "thinking_delta", "thinking": text })])
    });
    let text = answer.text.as_ref().map(|_| {
        let empty = json!({ "type": "text", "text": "" });
        (empty, answer.pieces().map(|text| json!({ "type": "text_delta", "text": text })).collect())
    });
    let call = call(answer, shell_tool).map(|(name, input)| {
        let empty = json!({ "type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {} });
        (empty, vec![json!({ "type": "input_json_delta", "partial_json": input.to_string() })])
    });
    [thinking, text, call].into_iter().flatten()
}

fn call(answer: &Answer, shell_tool: &str) -> Option<(String, Value)> {
    let command = answer.command.as_ref().map(|command| (shell_tool, json!({ "command": command })));
    let file = answer.file.as_ref().map(|(path, text)| ("Write", json!({ "file_path": path, "content": text })));
    let question = answer.question.as_ref().map(|(question, options)| {
        let options: Vec<_> = options.iter().map(|label| json!({ "label": label, "description": label })).collect();
        let question = json!({ "question": question, "header": "Question", "multiSelect": false, "options": options });
        ("AskUserQuestion", json!({ "questions": [question] }))
    });
    let own = command.or(file).or(question).or(answer.tool.clone()).map(|(name, input)| (name.to_owned(), input));
    own.or_else(|| answer.recall.as_ref().map(|(tool, input)| (format!("mcp__hansard__{tool}"), input.clone())))
}
