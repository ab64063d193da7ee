//! The fields of a chat's records that are read. Serde skips the rest.

use serde::Deserialize;

use super::parts::{Content, Display};
use crate::Tokens;
use crate::json::{Arguments, Blocks, Field, Object};

/// A header, a message or an update, in one so that a line is read in a single pass.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Line<'a> {
    pub session_id: Field<'a>,
    pub project_hash: Field<'a>,
    pub start_time: Field<'a>,
    #[serde(rename = "kind")]
    pub session_kind: Field<'a>,
    pub summary: Field<'a>,

    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub id: Field<'a>,
    pub timestamp: Field<'a>,
    pub content: Content<'a>,
    pub display_content: Content<'a>,
    pub model: Field<'a>,
    pub thoughts: Blocks<'a, Thought<'a>>,
    pub tokens: Object<'a, Counts<'a>>,
    pub tool_calls: Blocks<'a, ToolCall<'a>>,

    #[serde(rename = "$set")]
    pub set: Object<'a, Set<'a>>,
    #[serde(rename = "$patch")]
    pub patch: Field<'a>,
    #[serde(rename = "$rewindTo")]
    pub rewind_to: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Set<'a> {
    pub summary: Field<'a>,
    pub messages: Blocks<'a, Line<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Thought<'a> {
    pub subject: Field<'a>,
    pub description: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct ToolCall<'a> {
    pub id: Field<'a>,
    pub name: Field<'a>,
    pub args: Arguments<'a>,
    pub status: Field<'a>,
    pub result: Content<'a>,
    pub result_display: Object<'a, Display<'a>>,
    pub agent_id: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Counts<'a> {
    input: Field<'a>,
    cached: Field<'a>,
    /// What the provider's own tools fed back to the model, which `input` leaves out.
    tool: Field<'a>,
    output: Field<'a>,
    thoughts: Field<'a>,
}

impl Counts<'_> {
    pub fn tokens(&self) -> Tokens {
        Tokens {
            input: (self.input.count() - self.cached.count()).max(0) + self.tool.count(),
            cache_read: self.cached.count(),
            output: self.output.count() + self.thoughts.count(),
            ..Tokens::default()
        }
    }
}
