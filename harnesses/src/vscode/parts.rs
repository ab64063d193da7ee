//! Reads an answer from the parts that the editor shows of it.

use std::mem::take;

use serde::Deserialize;

use super::turn::{Turn, result_of};
use crate::json::{Arguments, Blocks, Field};
use crate::{EditedFile, Kind, Message};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Part<'a> {
    kind: Field<'a>,
    value: Arguments<'a>,
    content: Arguments<'a>,
    name: Field<'a>,
    inline_reference: Arguments<'a>,
    uri: Arguments<'a>,
    tool_id: Field<'a>,
    tool_call_id: Field<'a>,
    invocation_message: Arguments<'a>,
    tool_specific_data: Arguments<'a>,
    result_details: Arguments<'a>,
    sub_agent_invocation_id: Field<'a>,
    from_sub_agent: Field<'a>,
}

impl Part<'_> {
    /// Not every release names it.
    fn kind(&self) -> &str {
        match self.kind.str() {
            "" if self.tool_id.is_present() => "toolInvocationSerialized",
            "" if self.inline_reference.0.is_present() => "inlineReference",
            kind => kind,
        }
    }
}

pub fn read(list: &str, turn: &mut Turn) -> Result<Vec<Message<'static>>, serde_json::Error> {
    let (mut messages, mut reply) = (Vec::new(), String::new());
    for part in serde_json::from_str::<Blocks<Part>>(list)?.objects() {
        let is_own = !part.sub_agent_invocation_id.is_present() && !part.from_sub_agent.is_true();
        let others = match part.kind() {
            "toolInvocationSerialized" if is_own => tool(&part, turn),
            // This follows the call that made the edit.
            "textEditGroup" if !part.uri.str("path").is_empty() => {
                let call = messages.iter_mut().rfind(|message: &&mut Message| message.kind == Kind::ToolCall);
                call.into_iter().for_each(|call| call.files.push(EditedFile::new(part.uri.str("path"))));
                Vec::new()
            }
            "thinking" => Vec::from_iter(turn.said(Kind::Thinking, part.value.readable())),
            kind => {
                // A reply is cut wherever it links to a file or a symbol.
                match kind {
                    "" => reply.push_str(part.value.0.str()),
                    "markdownContent" | "markdownVuln" => reply.push_str(markdown(&part.content)),
                    "inlineReference" => reply.extend(["`", reference(&part), "`"]),
                    _ => {}
                }
                Vec::new()
            }
        };
        if !others.is_empty() {
            messages.extend(finish(take(&mut reply), turn).into_iter().chain(others));
        }
    }
    messages.extend(finish(reply, turn));
    Ok(messages)
}

/// The editor draws each edit inside an empty block of code, which is nothing that the model said.
fn finish(reply: String, turn: &mut Turn) -> Option<Message<'static>> {
    let is_empty = reply.chars().all(|character| character == '`' || character.is_whitespace());
    turn.said(Kind::Reply, Some(reply).filter(|_| !is_empty)?)
}

fn tool(part: &Part, turn: &mut Turn) -> Vec<Message<'static>> {
    let (terminal, details) = (&part.tool_specific_data, &part.result_details);
    let inner = |name, member| terminal.get(name).and_then(|value| value.get(member));
    let command = inner("commandLine", "original").or(terminal.get("command")).or(details.get("input"));
    let text = command.map_or_else(|| markdown(&part.invocation_message).to_owned(), Arguments::readable);
    let call = turn.call(part.tool_id.str(), part.tool_call_id.str(), text);
    let output = inner("terminalCommandOutput", "text").or(details.get("output")).map(|output| match &output.0 {
        Field::List(items) => {
            let texts = items.iter().filter(|item| item.is_true("isText"));
            texts.map(|item| item.str("value")).collect::<Vec<_>>().join("\n")
        }
        text => text.str().to_owned(),
    });
    let failed =
        terminal.get("terminalCommandState").is_some_and(Arguments::exited_badly) || details.is_true("isError");
    let result = output.map(|output| Message { failed, ..result_of(&call, output.into()) });
    std::iter::once(call).chain(result).collect()
}

/// Markdown is a string, or an object with one.
fn markdown<'t>(text: &'t Arguments) -> &'t str {
    text.get("value").unwrap_or(text).0.str()
}

fn reference<'t>(part: &'t Part) -> &'t str {
    let target = &part.inline_reference;
    let path = target.get("uri").unwrap_or(target).str("path");
    [part.name.str(), target.str("name"), path].into_iter().find(|name| !name.is_empty()).unwrap_or_default()
}
