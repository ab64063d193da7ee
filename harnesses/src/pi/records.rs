//! The fields of a session's entries that are read. Serde skips the rest.

use std::borrow::Cow;

use serde::Deserialize;

use crate::json::{self, Arguments, Blocks, Field, Object};
use crate::{LineCount, Tokens};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Entry<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub timestamp: Field<'a>,
    pub cwd: Field<'a>,
    #[serde(alias = "branchedFrom")]
    pub parent_session: Field<'a>,
    pub name: Field<'a>,
    pub summary: Field<'a>,
    #[serde(alias = "modelId")]
    pub model: Field<'a>,
    pub usage: Object<'a, Counts<'a>>,
    pub content: Blocks<'a, Block<'a>>,
    pub display: Field<'a>,
    pub message: Object<'a, Box<Body<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Body<'a> {
    pub role: Field<'a>,
    pub content: Blocks<'a, Block<'a>>,
    pub display: Field<'a>,

    pub model: Field<'a>,
    pub usage: Object<'a, Counts<'a>>,
    pub error_message: Field<'a>,

    pub tool_call_id: Field<'a>,
    pub tool_name: Field<'a>,
    pub is_error: Field<'a>,
    pub details: Object<'a, Details<'a>>,
    pub nested_calls: Object<'a, NestedCalls<'a>>,

    pub command: Field<'a>,
    pub output: Field<'a>,
    pub exit_code: Field<'a>,
}

/// A part of a message, or a call that a script made.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Block<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub text: Field<'a>,
    pub thinking: Field<'a>,
    pub id: Field<'a>,
    pub name: Field<'a>,
    pub arguments: Arguments<'a>,
    pub status: Field<'a>,
}

impl Block<'_> {
    /// What the call would change, if it is an edit.
    pub fn asked_lines(&self) -> Option<LineCount> {
        let replaced = |edit: &Arguments| LineCount::of_replacement(edit.str("oldText"), edit.str("newText"));
        match self.name.str() {
            "write" => Some(LineCount::of_new_file(self.arguments.str("content"))),
            "edit" => {
                let mut lines = replaced(&self.arguments);
                self.arguments
                    .get("edits")
                    .iter()
                    .flat_map(|edits| edits.items())
                    .for_each(|edit| lines += replaced(edit));
                Some(lines)
            }
            _ => None,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct NestedCalls<'a> {
    pub calls: Blocks<'a, Block<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Details<'a> {
    patch: Field<'a>,
    /// Numbered lines with no headers. Older releases have only this.
    diff: Field<'a>,
}

impl Details<'_> {
    pub fn lines(self) -> Option<LineCount> {
        let unified = self.patch.text().map(|patch| LineCount::of_diff(&patch));
        unified.or_else(|| self.diff.text().map(|diff| LineCount::of_hunks(diff.lines())))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Counts<'a> {
    input: Field<'a>,
    cache_read: Field<'a>,
    cache_write: Field<'a>,
    cache_write1h: Field<'a>,
    output: Field<'a>,
}

impl Counts<'_> {
    pub fn tokens(&self) -> Tokens {
        Tokens {
            input: self.input.count(),
            cache_read: self.cache_read.count(),
            cache_write: self.cache_write.count(),
            cache_write_1h: self.cache_write1h.count(),
            output: self.output.count(),
        }
    }
}

/// The text of some content, and how many images it has.
pub fn flatten<'a>(content: Blocks<'a, Block<'a>>) -> (Cow<'a, str>, u32) {
    if let Field::Text(text) = content {
        return (text, 0);
    }
    let mut images = 0;
    let text = json::join(content.objects().filter_map(|block| {
        images += u32::from(block.kind.str() == "image");
        block.text.text()
    }));
    (text, images)
}
