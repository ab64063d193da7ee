//! Reads content blocks in the style of Anthropic's API, which Cline, Amp and Droid store with variations.

use std::borrow::Cow;

use serde::Deserialize;

use crate::json::{self, Arguments, Blocks, Field};
use crate::lines::OpenEdits;
use crate::{Key, Kind, LineCount, Message};

pub type Content<'a> = Blocks<'a, Block<'a>>;
pub type Sorted<'a> = (Kind, Cow<'a, str>);

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Block<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    text: Field<'a>,
    thinking: Field<'a>,
    id: Field<'a>,
    name: Field<'a>,
    input: Arguments<'a>,
    #[serde(alias = "toolUseID")]
    tool_use_id: Field<'a>,
    #[serde(alias = "run")]
    content: Arguments<'a>,
    is_error: Field<'a>,
}

/// What differs between agents.
pub struct Dialect {
    /// Sorts a text block that has the user's role. Context that the program injected gives `None`.
    pub user_text: fn(&str) -> Option<Sorted<'_>>,
    /// The lines that a call of this tool asks to change, if it is an edit.
    pub edit: fn(&str, &Arguments) -> Option<LineCount>,
    pub outcome: fn(Arguments) -> Outcome,
}

/// What a tool's result says.
#[derive(Default)]
pub struct Outcome<'a> {
    pub text: Cow<'a, str>,
    pub failed: bool,
    pub images: u32,
    /// From a diff that the result holds.
    pub lines: Option<LineCount>,
}

impl Dialect {
    /// The messages in some content. Its own text is of the kind `speech`; unless that is a reply, it is one message.
    pub fn read<'a>(&self, content: Content<'a>, key: Key, speech: Kind, edits: &mut OpenEdits) -> Vec<Message<'a>> {
        let (mut messages, mut texts, mut kind, mut images) = (Vec::new(), Vec::new(), speech, 0);
        for (block, index) in blocks(content).into_iter().zip(0..) {
            let key = key.nth(index);
            match block.kind.str() {
                "text" if speech == Kind::Reply => messages.extend(said(key, speech, block.text)),
                "text" => {
                    if let Some((sorted, text)) = (self.user_text)(block.text.str()) {
                        kind = if sorted == Kind::Prompt { kind } else { sorted };
                        texts.push(Cow::Owned(text.into_owned()));
                    }
                }
                "image" => images += 1,
                "thinking" => messages.extend(said(key, Kind::Thinking, block.thinking)),
                "tool_use" => messages.push(self.call(block, key, edits)),
                "tool_result" => messages.push(self.result(block, key, edits)),
                _ => {}
            }
        }
        let text = json::join(texts);
        if !text.trim().is_empty() || images > 0 && messages.is_empty() {
            messages.push(Message { images, ..Message::new(key, kind, text) });
        }
        messages
    }

    fn call<'a>(&self, block: Block<'a>, key: Key, edits: &mut OpenEdits) -> Message<'a> {
        if let Some(lines) = (self.edit)(block.name.str(), &block.input) {
            edits.open(block.id.str(), lines);
        }
        let call = Message::new(key, Kind::ToolCall, block.input.readable());
        Message { tool: block.name.text(), call_id: block.id.text(), ..call }.with_files(&block.input)
    }

    fn result<'a>(&self, block: Block<'a>, key: Key, edits: &mut OpenEdits) -> Message<'a> {
        let Outcome { text, failed, images, lines } = (self.outcome)(block.content);
        let failed = failed || block.is_error.is_true();
        let asked = edits.close(block.tool_use_id.str()).filter(|_| !failed);
        let lines = asked.map(|asked| lines.unwrap_or(asked)).unwrap_or_default();
        let result = Message::new(key, Kind::ToolResult, text);
        Message { call_id: block.tool_use_id.text(), failed, images, lines, ..result }
    }
}

impl<'a> Outcome<'a> {
    /// Of a string, of text and image blocks, or of any other value.
    pub fn plain(content: Arguments<'a>) -> Outcome<'a> {
        let mut outcome = Outcome::default();
        match content.0 {
            Field::Text(text) => outcome.text = text,
            _ => outcome.add(&content),
        }
        outcome
    }

    pub fn add(&mut self, value: &Arguments) {
        match (&value.0, value.str("type")) {
            (Field::List(items), _) => items.iter().for_each(|item| self.add(item)),
            (_, "image") => self.images += 1,
            (_, "text") => self.add_text(value.str("text")),
            _ => self.add_text(&value.readable()),
        }
    }

    pub fn add_text(&mut self, text: &str) {
        if !(text.is_empty() || self.text.is_empty() || self.text.ends_with('\n')) {
            self.text.to_mut().push('\n');
        }
        self.text.to_mut().push_str(text);
    }
}

fn blocks(content: Content<'_>) -> Vec<Block<'_>> {
    match content {
        Field::Text(text) => {
            vec![Block { kind: Field::Text("text".into()), text: Field::Text(text), ..Block::default() }]
        }
        list => list.objects().collect(),
    }
}

fn said<'a>(key: Key, kind: Kind, text: Field<'a>) -> Option<Message<'a>> {
    Message::said(key, kind, text.text()?)
}

pub fn texts(content: Content<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    blocks(content).into_iter().filter_map(|block| block.text.text())
}

/// A result that is an object written into a string.
pub fn embedded<'t>(content: &'t Arguments) -> Option<Arguments<'t>> {
    serde_json::from_str(Some(content.0.str()).filter(|text| text.starts_with('{'))?).ok()
}

pub fn lines_of_replacement(input: &Arguments) -> LineCount {
    LineCount::of_replacement(input.str("old_str"), input.str("new_str"))
}

/// Of a patch in OpenAI's form, whichever argument holds it.
pub fn lines_of_patch(input: &Arguments) -> LineCount {
    LineCount::of_hunks(input.readable().lines().skip_while(|line| !line.contains("*** ")))
}
