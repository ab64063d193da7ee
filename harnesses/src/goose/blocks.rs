//! Reads the content of a message.
//!
//! Goose gives rows new ids whenever it saves a conversation afresh, and older ones have no message ids. So keys are
//! made from the time and the text. A reply can grow, so what it follows takes the place of its text.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::json::{self, Arguments, Field, Object};
use crate::lines::OpenEdits;
use crate::{Key, Kind, LineCount, Message};

#[derive(Default, Serialize, Deserialize)]
pub struct Blocks {
    /// The time of the latest message, and the keys that were made for that time.
    time: Option<i64>,
    keys: Vec<Key>,
    /// The key of the latest message.
    last: Key,
    edits: OpenEdits,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Block<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    id: Field<'a>,
    text: Field<'a>,
    thinking: Field<'a>,
    msg: Field<'a>,
    annotations: Arguments<'a>,
    resource: Arguments<'a>,
    tool_call: Object<'a, Outcome<'a>>,
    tool_result: Object<'a, Outcome<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Outcome<'a> {
    error: Arguments<'a>,
    /// Older releases have a result's blocks right here.
    value: Field<'a, Object<'a, Block<'a>>, Value<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Value<'a> {
    name: Field<'a>,
    arguments: Arguments<'a>,
    content: json::Blocks<'a, Block<'a>>,
    is_error: Field<'a>,
}

impl Block<'_> {
    fn is_for(&self, reader: &str) -> bool {
        let audience = self.annotations.get("audience").map_or(&[][..], Arguments::items);
        audience.is_empty() || audience.iter().any(|member| member.0.str() == reader)
    }
}

impl Blocks {
    pub fn read<'a>(&mut self, blocks: Vec<Block<'a>>, speaker: Kind, time: Option<i64>) -> Vec<Message<'a>> {
        if std::mem::replace(&mut self.time, time) != time {
            self.keys.clear();
        }
        let (mut messages, mut typed, mut images) = (Vec::new(), Vec::new(), 0);
        for block in blocks {
            match block.kind.str() {
                "text" if !block.is_for("user") => {}
                "text" if speaker != Kind::Reply => typed.extend(block.text.text()),
                "image" if speaker != Kind::Reply => images += 1,
                "text" => messages.extend(self.said(Kind::Reply, block.text)),
                "thinking" => messages.extend(self.said(Kind::Thinking, block.thinking)),
                "reasoning" => messages.extend(self.said(Kind::Thinking, block.text)),
                "toolRequest" | "frontendToolRequest" => messages.push(self.call(block)),
                "toolResponse" => messages.push(self.result(block)),
                _ => messages.extend(self.said(Kind::Notice, block.msg)),
            }
        }
        let text = json::join(typed);
        if !text.trim().is_empty() || images > 0 {
            messages.push(Message { images, ..Message::new(self.key(Kind::Prompt, &text), speaker, text) });
        }
        messages
    }

    fn key(&mut self, kind: Kind, name: &str) -> Key {
        let mut key = Key::of(name).nth(kind as u64).nth(self.time.unwrap_or(0) as u64);
        while self.keys.contains(&key) {
            key = key.nth(1);
        }
        self.keys.push(key);
        self.last = key;
        key
    }

    fn said<'a>(&mut self, kind: Kind, text: Field<'a>) -> Option<Message<'a>> {
        let text = text.text().filter(|text| !text.trim().is_empty())?;
        if kind == Kind::Notice {
            return Some(Message::new(self.key(kind, &text), kind, text));
        }
        self.last = self.last.nth(kind as u64).nth(self.time.unwrap_or(0) as u64);
        Some(Message::new(self.last, kind, text))
    }

    fn call<'a>(&mut self, block: Block<'a>) -> Message<'a> {
        let outcome = block.tool_call.object().unwrap_or_default();
        let call = outcome.value.object().unwrap_or_default();
        if let Some(lines) = lines_asked(call.name.str(), &call.arguments) {
            self.edits.open(block.id.str(), lines);
        }
        let text = json::join([call.arguments.readable().into(), outcome.error.readable().into()]);
        let message = Message::new(self.key(Kind::ToolCall, block.id.str()), Kind::ToolCall, text);
        Message { tool: call.name.text(), call_id: block.id.text(), ..message }.with_files(&call.arguments)
    }

    fn result<'a>(&mut self, block: Block<'a>) -> Message<'a> {
        let outcome = block.tool_result.object().unwrap_or_default();
        let (content, is_error) = match outcome.value {
            Field::Object(value) => (value.content.list(), value.is_error.is_true()),
            list => (list.list(), false),
        };
        // Some tools send their output twice, once for each reader.
        let content: Vec<_> = content.into_iter().filter_map(Field::object).collect();
        let reader = if content.iter().any(|part| part.is_for("assistant")) { "assistant" } else { "user" };
        let images = content.iter().filter(|part| part.kind.str() == "image").count() as u32;
        let texts = content.into_iter().filter(|part| part.is_for(reader));
        let texts = texts.map(|part| part.text.text().unwrap_or_else(|| Cow::Owned(part.resource.str("text").into())));
        let text = json::join(texts.chain([outcome.error.readable().into()]));
        let failed = is_error || outcome.error.0.is_present();
        let lines = self.edits.close(block.id.str()).filter(|_| !failed).unwrap_or_default();
        let message = Message::new(self.key(Kind::ToolResult, block.id.str()), Kind::ToolResult, text);
        Message { call_id: block.id.text(), failed, images, lines, ..message }
    }
}

/// What a call of one of the developer extension's tools would change.
fn lines_asked(tool: &str, arguments: &Arguments) -> Option<LineCount> {
    let text = |name| arguments.str(name);
    Some(match (tool.strip_prefix("developer__").unwrap_or(tool), text("command")) {
        ("edit", _) => LineCount::of_replacement(text("before"), text("after")),
        ("write", _) => LineCount::of_new_file(text("content")),
        ("text_editor", "write") => LineCount::of_new_file(text("file_text")),
        ("text_editor", "insert") => LineCount::of_new_file(text("new_str")),
        ("text_editor", "str_replace") if !text("diff").is_empty() => LineCount::of_diff(text("diff")),
        ("text_editor", "str_replace") => LineCount::of_replacement(text("old_str"), text("new_str")),
        _ => return None,
    })
}
