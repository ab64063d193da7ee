//! An answer as the Gemini API streams it to Gemini CLI.

use serde_json::{Value, json};

use super::Answer;

pub fn events(answer: &Answer, id: &str) -> Vec<Value> {
    // This API counts cached tokens inside the prompt, and thoughts outside the output.
    let tokens = answer.usage;
    let (prompt, thoughts) = (tokens.input + tokens.cache_read, tokens.output / 4);
    let usage = json!({
        "promptTokenCount": prompt,
        "cachedContentTokenCount": tokens.cache_read,
        "candidatesTokenCount": tokens.output - thoughts,
        "thoughtsTokenCount": thoughts,
        "totalTokenCount": prompt + tokens.output,
    });

    let chunk = |parts: &[Value]| json!({ "responseId": id, "candidates": [{ "content": { "role": "model", "parts": parts } }] });
    let mut events: Vec<_> = parts(answer).map(|part| chunk(&[part])).collect();
    if let Some(last) = events.last_mut() {
        last["candidates"][0]["finishReason"] = json!("STOP");
        last["usageMetadata"] = usage;
    }
    events
}

fn parts(answer: &Answer) -> impl Iterator<Item = Value> {
    let thinking = answer.thinking.as_ref().map(|text| json!({ "text": text, "thought": true }));
    let text = answer.text.as_ref().map(|text| json!({ "text": text }));
    let command = answer
        .command
        .as_ref()
        .map(|command| json!({ "functionCall": { "name": "run_shell_command", "args": { "command": command } } }));
    [thinking, text, command].into_iter().flatten()
}
