//! Message parts as the Gemini API has them, and the edit tools. Qwen Code began as a fork and has kept both.

use std::borrow::Cow;

use serde::Deserialize;

use crate::LineCount;
use crate::json::{self, Arguments, Blocks, Field, Object};

/// What follows this in a prompt is the text of the files that it mentions.
const MENTIONED_FILES: &str = "--- Content from referenced files ---";

/// A string, one part, or a list of parts.
pub type Content<'a> = Field<'a, Object<'a, Part<'a>>, Box<Part<'a>>>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Part<'a> {
    pub text: Field<'a>,
    pub thought: Field<'a>,
    pub inline_data: Object<'a, Media<'a>>,
    pub function_call: Object<'a, Function<'a>>,
    pub function_response: Object<'a, Function<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Media<'a> {
    mime_type: Field<'a>,
}

/// A call, or the response to one.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Function<'a> {
    pub id: Field<'a>,
    pub name: Field<'a>,
    pub args: Arguments<'a>,
    response: Arguments<'a>,
    parts: Blocks<'a, Part<'a>>,
}

/// What the user was shown of a tool's result.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Display<'a> {
    file_diff: Field<'a>,
}

pub fn list(content: Content<'_>) -> Vec<Part<'_>> {
    match content {
        Field::Text(text) => vec![Part { text: Field::Text(text), ..Part::default() }],
        Field::Object(part) => vec![*part],
        other => other.list().into_iter().filter_map(Field::object).collect(),
    }
}

pub fn images(parts: &[Part]) -> u32 {
    let count = |part: &Part| match (&part.inline_data, &part.function_response) {
        (Field::Object(media), _) => u32::from(media.mime_type.str().starts_with("image/")),
        (_, Field::Object(Function { parts: Field::List(inner), .. })) => inner.len() as u32,
        _ => 0,
    };
    parts.iter().map(count).sum()
}

/// The text of the parts, without thoughts and without the files that a prompt mentions.
pub fn text<'a>(parts: impl IntoIterator<Item = Part<'a>>) -> Cow<'a, str> {
    let texts = parts.into_iter().filter(|part| !part.thought.is_true()).filter_map(|part| part.text.text());
    let mut text = json::join(texts.take_while(|text| text.trim() != MENTIONED_FILES));
    if let Some((typed, _)) = text.split_once(&format!("\n{MENTIONED_FILES}\n")) {
        text = typed.to_owned().into();
    }
    text
}

impl<'a> Function<'a> {
    pub fn has_failed(&self) -> bool {
        self.response.get("error").is_some_and(|error| error.0.is_present())
    }

    pub fn take_output(&mut self) -> Cow<'a, str> {
        let Field::Object(members) = &mut self.response.0 else { return self.response.readable().into() };
        match members.0.as_mut_slice() {
            [(_, Arguments(Field::Text(text)))] => std::mem::take(text),
            _ => self.response.readable().into(),
        }
    }
}

/// What an edit changed, if its diff was recorded.
pub fn shown_lines(display: &Object<Display>) -> Option<LineCount> {
    let Field::Object(Display { file_diff: Field::Text(diff) }) = display else { return None };
    Some(LineCount::of_diff(diff))
}

/// What a call would change, if it is an edit.
pub fn asked_lines(tool: &str, args: &Arguments) -> Option<LineCount> {
    match tool {
        "replace" | "edit" => Some(LineCount::of_replacement(args.str("old_string"), args.str("new_string"))),
        "write_file" => Some(LineCount::of_new_file(args.str("content"))),
        _ => None,
    }
}
