//! An answer as the OpenAI Responses API streams it to Codex.

use serde_json::{Value, json};

use super::Answer;

pub fn events(answer: &Answer, id: &str) -> Vec<Value> {
    // This API counts cached tokens inside the input.
    let tokens = answer.usage;
    let input = tokens.input + tokens.cache_read + tokens.cache_write;
    let usage = json!({
        "input_tokens": input,
        "input_tokens_details": { "cached_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write },
        "output_tokens": tokens.output,
        "output_tokens_details": { "reasoning_tokens": tokens.output / 4 },
        "total_tokens": input + tokens.output,
    });

    let response_id = format!("resp_{id}");
    let mut events = vec![json!({ "type": "response.created", "response": { "id": response_id } })];
    for (index, item) in items(answer, id).enumerate() {
        if answer.in_deltas && item["type"] == "message" {
            let mut empty = item.clone();
            empty["content"] = json!([]);
            events.push(json!({ "type": "response.output_item.added", "output_index": index, "item": empty }));
            events.extend(answer.pieces().map(|text| json!({ "type": "response.output_text.delta", "delta": text })));
        }
        events.push(json!({ "type": "response.output_item.done", "output_index": index, "item": item }));
    }
    events.push(json!({ "type": "response.completed", "response": { "id": response_id, "usage": usage } }));
    events
}

fn items(answer: &Answer, id: &str) -> impl Iterator<Item = Value> {
    let call = call(answer, id);
    let thinking = answer.thinking.as_ref().map(|text| {
        let summary = [json!({ "type": "summary_text", "text": text })];
        json!({ "type": "reasoning", "id": format!("rs_{id}"), "summary": summary, "encrypted_content": "c2VhbA==" })
    });
    let text = answer.text.as_ref().map(|text| {
        let content = [json!({ "type": "output_text", "text": text })];
        let phase = if call.is_some() { "commentary" } else { "final_answer" };
        json!({ "type": "message", "id": format!("msg_{id}"), "role": "assistant", "content": content, "phase": phase })
    });
    [thinking, text, call].into_iter().flatten()
}

fn call(answer: &Answer, id: &str) -> Option<Value> {
    let command = answer.command.as_ref().map(|command| ("exec_command".to_owned(), json!({ "cmd": command })));
    let recall = answer.recall.as_ref().map(|(tool, input)| (format!("mcp__hansard__{tool}"), input.clone()));
    let file = answer.file.as_ref().map(|(path, text)| {
        let lines: String = text.lines().map(|line| format!("+{line}\n")).collect();
        ("apply_patch".to_owned(), json!(format!("*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch")))
    });
    // Current models reach these tools only through JavaScript. The pragma keeps it waiting for an approval.
    let script = command.or(recall).or(file).map(|(name, input)| {
        ("exec", json!(format!("// @exec: {{\"yield_time_ms\": 600000}}\ntext(await tools.{name}({input}))")))
    });
    let question = answer.question.as_ref().map(|(title, options)| {
        ("request_user_input_async", json!({ "questions": [{ "title": title, "options": options }] }))
    });
    let (name, input) = script.or(question).or(answer.tool.clone())?;
    let (namespace, name) = name.split_once('.').map_or((None, name), |(namespace, name)| (Some(namespace), name));
    let mut call = match input {
        Value::String(script) => json!({ "type": "custom_tool_call", "input": script }),
        arguments => json!({ "type": "function_call", "namespace": namespace, "arguments": arguments.to_string() }),
    };
    (call["call_id"], call["name"]) = (json!(format!("call_{id}")), json!(name));
    Some(call)
}
