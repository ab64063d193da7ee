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
        events.push(json!({ "type": "response.output_item.done", "output_index": index, "item": item }));
    }
    events.push(json!({ "type": "response.completed", "response": { "id": response_id, "usage": usage } }));
    events
}

fn items(answer: &Answer, id: &str) -> impl Iterator<Item = Value> {
    let thinking = answer.thinking.as_ref().map(|text| {
        let summary = [json!({ "type": "summary_text", "text": text })];
        json!({ "type": "reasoning", "id": format!("rs_{id}"), "summary": summary, "encrypted_content": "c2VhbA==" })
    });
    let text = answer.text.as_ref().map(|text| {
        let content = [json!({ "type": "output_text", "text": text })];
        let phase = if answer.calls_a_tool() { "commentary" } else { "final_answer" };
        json!({ "type": "message", "id": format!("msg_{id}"), "role": "assistant", "content": content, "phase": phase })
    });
    // Current models reach the shell only through JavaScript.
    let command = answer.command.as_ref().map(|command| ("exec_command".to_owned(), json!({ "cmd": command })));
    let recall = answer.recall.as_ref().map(|(tool, input)| (format!("mcp__hansard__{tool}"), input.clone()));
    let command = command.or(recall).map(|(name, input)| {
        let script = format!("text(await tools.{name}({input}))");
        json!({ "type": "custom_tool_call", "call_id": format!("call_{id}"), "name": "exec", "input": script })
    });
    [thinking, text, command].into_iter().flatten()
}
