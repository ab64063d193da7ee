//! A tool call, which holds its own result once it has one.

use std::borrow::Cow;

use super::parts;
use super::records::ToolCall;
use crate::json;
use crate::{Fact, Key, Kind, Message, Record};

pub fn read<'a>(call: ToolCall<'a>, key: Key, record: &mut Record<'a>) {
    let (tool, call_id) = (call.name.text(), call.id.text());
    let asked = Message::new(key, Kind::ToolCall, call.args.readable());
    record.messages.push(Message { tool: tool.clone(), call_id: call_id.clone(), ..asked }.with_files(&call.args));
    record.facts.extend(call.agent_id.string().map(|subagent| Fact::Assigns { call: key, subagent }));
    if !matches!(call.status.str(), "success" | "error" | "cancelled") {
        return;
    }
    let mut result = parts::list(call.result);
    // A patch gives each of several parallel calls the responses to all.
    result.retain(|part| match &part.function_response {
        json::Field::Object(response) if response.id.is_present() => Some(response.id.str()) == call_id.as_deref(),
        _ => true,
    });
    let images = parts::images(&result);
    let text = json::join(result.into_iter().filter_map(|part| match part.function_response.object() {
        Some(mut response) => Some(unwrapped(response.take_output())),
        None => part.text.text(),
    }));
    let name = tool.as_deref().unwrap_or_default();
    let failed = call.status.str() != "success" || name == "run_shell_command" && has_exit_code(&text);
    let changed = || parts::shown_lines(&call.result_display).or_else(|| parts::asked_lines(name, &call.args));
    let lines = (!failed).then(changed).flatten().unwrap_or_default();
    let result = Message::new(key.with("result"), Kind::ToolResult, text);
    record.messages.push(Message { tool, call_id, failed, images, lines, ..result });
}

fn unwrapped(output: Cow<'_, str>) -> Cow<'_, str> {
    let inner =
        output.strip_prefix("<untrusted_context>\n").and_then(|rest| rest.strip_suffix("\n</untrusted_context>"));
    inner.map(|inner| inner.to_owned().into()).unwrap_or(output)
}

/// A command that fails is still a success to the tool, which names its code in one of the last lines.
fn has_exit_code(output: &str) -> bool {
    let code = output.lines().rev().take(4).find_map(|line| line.strip_prefix("Exit Code: "));
    code.and_then(|code| code.parse::<i64>().ok()).is_some_and(|code| code != 0)
}
