//! The parts of a line of Kimi Code's `wire.jsonl` that are read.

use serde::Deserialize;

use crate::json::{Arguments, Blocks, Field, Object};
use crate::kimi::content::{Counts, Part};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Line<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    #[serde(alias = "created_at")]
    pub time: Field<'a>,
    pub input: Blocks<'a, Part<'a>>,
    pub origin: Arguments<'a>,
    pub prompt_id: Field<'a>,
    pub message: Object<'a, Chat<'a>>,
    pub event: Object<'a, Event<'a>>,
    pub model: Field<'a>,
    pub usage: Object<'a, Counts<'a>>,
    pub summary: Field<'a>,
    pub error: Arguments<'a>,
    pub environment_disclosure: Arguments<'a>,
}

/// A whole message. Those of the model and the tools come this way only in a session copied from the CLI.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Chat<'a> {
    pub id: Field<'a>,
    pub role: Field<'a>,
    pub content: Blocks<'a, Part<'a>>,
    pub origin: Arguments<'a>,
    pub tool_calls: Blocks<'a, Call<'a>>,
    pub tool_call_displays: Arguments<'a>,
    pub tool_call_id: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Call<'a> {
    pub id: Field<'a>,
    pub function: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Event<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub part: Object<'a, Part<'a>>,
    pub tool_call_id: Field<'a>,
    pub name: Field<'a>,
    pub args: Arguments<'a>,
    pub result: Object<'a, Outcome<'a>>,
    pub model: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Outcome<'a> {
    pub output: Blocks<'a, Part<'a>>,
    pub is_error: Field<'a>,
}
