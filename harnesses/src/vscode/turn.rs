//! Gives keys to the messages that answer a request.

use std::borrow::Cow;

use crate::{Key, Kind, Message};

/// A running request is read from what the editor shows, and a finished one from the model's own rounds. The two share
/// no ids, so messages are numbered by kind, and each of the later reading replaces its like in the earlier.
#[derive(Default)]
pub struct Turn {
    request: Key,
    counts: [u64; Kind::ALL.len()],
}

impl Turn {
    pub fn new(request: Key) -> Turn {
        Turn { request, ..Turn::default() }
    }

    pub fn key(&self) -> Key {
        self.request
    }

    pub fn said<'a>(&mut self, kind: Kind, text: impl Into<Cow<'a, str>>) -> Option<Message<'a>> {
        Some(text.into()).filter(|text| !text.trim().is_empty()).map(|text| self.next(kind, text))
    }

    pub fn call<'a>(&mut self, tool: &str, id: &str, text: String) -> Message<'a> {
        let call = self.next(Kind::ToolCall, text.into());
        Message { tool: Some(tool.to_owned().into()), call_id: Some(id.to_owned().into()), ..call }
    }

    fn next<'a>(&mut self, kind: Kind, text: Cow<'a, str>) -> Message<'a> {
        self.counts[kind as usize] += 1;
        let key = self.request.nth(kind as u64).nth(self.counts[kind as usize]);
        Message { revises: true, ..Message::new(key, kind, text) }
    }
}

pub fn result_of<'a>(call: &Message<'a>, text: Cow<'a, str>) -> Message<'a> {
    let result = Message::new(call.key.with("result"), Kind::ToolResult, text);
    Message { call_id: call.call_id.clone(), revises: true, ..result }
}
