//! Reads `chat_history.jsonl`, which is what the model is sent. It has no times or tokens, and compaction cuts it short.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::json::{self, Arguments, Blocks, Field, tagged};
use crate::lines::OpenEdits;
use crate::{Fact, Key, Kind, LineCount, Message, Parser, Record};

/// How text with the user's role begins when the program wrote it.
const INJECTED: [&str; 2] = ["<user_info>", "<system-reminder>"];
const RAN_A_COMMAND: &str = "I executed a terminal command: ";
const EDIT_APPLIED: [&str; 3] = ["has been updated", "has been created", "Wrote file successfully"];

pub struct History {
    state: State,
    cwd: Option<Fact>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    has_begun: bool,
    turn: Key,
    messages_in_turn: u64,
    edits: OpenEdits,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Row<'a> {
    #[serde(rename = "type", alias = "role")]
    role: Field<'a>,
    content: Blocks<'a, Part<'a>>,
    summary: Blocks<'a, Part<'a>>,
    synthetic_reason: Field<'a>,
    prompt_index: Field<'a>,
    tool_calls: Arguments<'a>,
    tool_call_id: Field<'a>,
    /// What a tool that runs on the server did.
    kind: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Part<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    text: Field<'a>,
}

impl History {
    pub fn new(state: State, cwd: Fact) -> History {
        History { state, cwd: Some(cwd) }
    }
}

impl State {
    fn next_key(&mut self) -> Key {
        self.messages_in_turn += 1;
        self.turn.nth(self.messages_in_turn)
    }

    fn said<'a>(&mut self, kind: Kind, text: Cow<'a, str>) -> Option<Message<'a>> {
        Message::said(self.next_key().with(&text), kind, text)
    }

    fn prompt<'a>(&mut self, row: Row<'a>) -> Option<Message<'a>> {
        let (text, images) = flatten(row.content);
        let text = typed_text(text);
        if !matches!(row.synthetic_reason.str(), "" | "interjection") || text.trim().is_empty() && images == 0 {
            return None;
        }
        // A numbered prompt keeps its key when the rows before it are compacted away.
        let before = row.prompt_index.number().map_or(self.turn, |index| Key::of("history").nth(index as u64));
        (self.turn, self.messages_in_turn) = (before.with(&text), 0);
        let kind = if text.starts_with(RAN_A_COMMAND) { Kind::UserCommand } else { Kind::Prompt };
        Some(Message { images, ..Message::new(self.turn, kind, text) })
    }

    fn call(&mut self, call: &Arguments) -> Message<'static> {
        let (id, function) = (call.str("id"), call.get("function").unwrap_or(call));
        let (tool, arguments) = (function.str("name"), Arguments::written(function.str("arguments")));
        let (old, new) = (arguments.str("old_string"), arguments.str("new_string"));
        match tool {
            "search_replace" => self.edits.open(id, LineCount::of_replacement(old, new)),
            "write" => self.edits.open(id, LineCount::of_new_file(arguments.str("content"))),
            _ => {}
        }
        let call = Message::new(self.next_key().with(id), Kind::ToolCall, arguments.readable());
        Message { tool: Some(tool.to_owned().into()), call_id: Some(id.to_owned().into()), ..call }
            .with_files(&arguments)
    }

    fn result<'a>(&mut self, row: Row<'a>) -> Message<'a> {
        let (text, images) = flatten(row.content);
        let asked = self.edits.close(row.tool_call_id.str());
        let lines = asked.filter(|_| EDIT_APPLIED.iter().any(|words| text.contains(words)));
        let result = Message::new(self.next_key().with(row.tool_call_id.str()), Kind::ToolResult, text);
        let failed = asked.is_some() && lines.is_none();
        Message { call_id: row.tool_call_id.text(), failed, images, lines: lines.unwrap_or_default(), ..result }
    }
}

impl Parser for History {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let row: Row = serde_json::from_str(raw)?;
        let (state, mut record) = (&mut self.state, Record::default());
        if !std::mem::replace(&mut state.has_begun, true) {
            record.facts.extend(self.cwd.take());
        }
        let messages = &mut record.messages;
        match row.role.str() {
            "user" => messages.extend(state.prompt(row)),
            "reasoning" => messages.extend(state.said(Kind::Thinking, flatten(row.summary).0)),
            "assistant" => {
                messages.extend(state.said(Kind::Reply, flatten(row.content).0));
                messages.extend(row.tool_calls.items().iter().map(|call| state.call(call)));
            }
            "tool_result" | "tool" => messages.push(state.result(row)),
            "backend_tool_call" => {
                let text = row.kind.get("action").unwrap_or(&row.kind).readable();
                let call = Message::new(state.next_key().with(row.kind.str("id")), Kind::ToolCall, text);
                messages.push(Message { tool: Some(row.kind.str("tool_type").to_owned().into()), ..call });
            }
            "system" => {}
            other => record.unknown = Some(other.to_owned()),
        }
        Ok(record)
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(&self.state)
    }
}

/// The text, and the number of images.
fn flatten<'a>(content: Blocks<'a, Part<'a>>) -> (Cow<'a, str>, u32) {
    if let Field::Text(text) = content {
        return (text, 0);
    }
    let parts: Vec<_> = content.objects().collect();
    let images = parts.iter().filter(|part| part.kind.str().starts_with("image")).count() as u32;
    (json::join(parts.into_iter().filter_map(|part| part.text.text())), images)
}

/// What the user typed, without the context that the program puts around it. Empty if there is only context.
pub fn typed_text(text: Cow<'_, str>) -> Cow<'_, str> {
    let is_injected = INJECTED.iter().any(|start| text.starts_with(start));
    let is_wrapped = is_injected || text.starts_with("<user_query>") || text.starts_with("The user sent a message");
    match tagged(&text, "user_query").filter(|_| is_wrapped) {
        Some(query) => query.trim().to_owned().into(),
        None if is_injected => Cow::Borrowed(""),
        None => text,
    }
}
