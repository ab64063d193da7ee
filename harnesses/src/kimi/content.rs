//! What the two generations' logs have in common.

use std::borrow::Cow;
use std::collections::HashMap;
use std::mem::{replace, take};

use serde::{Deserialize, Serialize};

use crate::json::{self, Arguments, Blocks, Field};
use crate::{Fact, Key, Kind, Message, Record, Tokens};

/// How a part with the user's role begins when the program wrote it.
const INJECTED: [&str; 2] = ["<system>", "<system-reminder>"];

/// What a log's path tells.
pub struct Opening {
    pub facts: Vec<Fact>,
    pub is_subagent: bool,
}

impl Opening {
    pub fn record<'a>(&mut self, time: Option<i64>, has_begun: &mut bool) -> Record<'a> {
        let facts = if replace(has_begun, true) { Vec::new() } else { take(&mut self.facts) };
        Record { time, facts, ..Record::default() }
    }

    pub fn kind_of_input(&self, text: &str) -> Kind {
        let name = text.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
        match name {
            _ if self.is_subagent => Kind::Task,
            Some(name) if !name.is_empty() && !name.contains(['/', '.']) => Kind::UserCommand,
            _ => Kind::Prompt,
        }
    }
}

/// Keys for messages that have no id. A copy has no times and may lack the earlier turns, so only the turn counts.
#[derive(Default, Serialize, Deserialize)]
pub struct Keys {
    turn: Key,
    prompts: HashMap<Key, u64>,
    in_turn: HashMap<Key, u64>,
}

impl Keys {
    pub fn prompt(&mut self, text: &str) -> Key {
        let key = numbered(&mut self.prompts, Key::of(text.trim()));
        self.enter_turn(key)
    }

    pub fn enter_turn(&mut self, key: Key) -> Key {
        self.in_turn.clear();
        self.turn = key;
        key
    }

    /// `name` is the message's text, or its call's id.
    pub fn next(&mut self, kind: Kind, name: &str) -> Key {
        numbered(&mut self.in_turn, self.turn.nth(kind as u64).with(name.trim()))
    }

    pub fn said<'a>(&mut self, kind: Kind, text: Cow<'a, str>) -> Option<Message<'a>> {
        Message::said(self.next(kind, &text), kind, text)
    }

    /// A call in the form of a chat completion's.
    pub fn call<'a>(&mut self, id: Field<'a>, function: &Arguments) -> Message<'a> {
        let input = Arguments::written(function.str("arguments"));
        let call = Message::new(self.next(Kind::ToolCall, id.str()), Kind::ToolCall, input.readable());
        Message { tool: Some(function.str("name").to_owned().into()), call_id: id.text(), ..call }.with_files(&input)
    }
}

fn numbered(seen: &mut HashMap<Key, u64>, key: Key) -> Key {
    let count = seen.entry(key).or_default();
    *count += 1;
    key.nth(*count)
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Part<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub text: Field<'a>,
    pub think: Field<'a>,
}

impl<'a> Part<'a> {
    pub fn said(self) -> Option<(Kind, Cow<'a, str>)> {
        self.think.text().map(|text| (Kind::Thinking, text)).or(self.text.text().map(|text| (Kind::Reply, text)))
    }
}

/// The text, and the number of images.
pub fn flatten<'a>(content: Blocks<'a, Part<'a>>) -> (Cow<'a, str>, u32) {
    flatten_with(content, |_| true)
}

/// As [`flatten`], without injected context. `None` if that leaves nothing.
pub fn typed<'a>(content: Blocks<'a, Part<'a>>) -> Option<(Cow<'a, str>, u32)> {
    let typed = flatten_with(content, |text| !INJECTED.iter().any(|start| text.starts_with(start)));
    Some(typed).filter(|(text, images)| !text.trim().is_empty() || *images > 0)
}

fn flatten_with<'a>(content: Blocks<'a, Part<'a>>, is_wanted: fn(&str) -> bool) -> (Cow<'a, str>, u32) {
    let parts: Vec<_> = match content {
        Field::Text(_) => vec![Part { text: content.text().map_or(Field::Absent, Field::Text), ..Part::default() }],
        list => list.objects().collect(),
    };
    let images = parts.iter().filter(|part| part.kind.str() == "image_url").count() as u32;
    (json::join(parts.into_iter().filter_map(|part| part.text.text()).filter(|text| is_wanted(text))), images)
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Counts<'a> {
    #[serde(alias = "inputOther")]
    input_other: Field<'a>,
    #[serde(alias = "inputCacheRead")]
    input_cache_read: Field<'a>,
    #[serde(alias = "inputCacheCreation")]
    input_cache_creation: Field<'a>,
    output: Field<'a>,
}

impl Counts<'_> {
    pub fn tokens(self) -> Tokens {
        Tokens {
            input: self.input_other.count(),
            cache_read: self.input_cache_read.count(),
            cache_write: self.input_cache_creation.count(),
            cache_write_1h: 0,
            output: self.output.count(),
        }
    }
}
