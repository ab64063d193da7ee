//! The fields of a transcript line that are read. Serde skips the rest.

use serde::Deserialize;

use crate::Tokens;
use crate::gemini::parts::{Content, Display};
use crate::json::{Blocks, Field, Object};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Line<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub subtype: Field<'a>,
    pub uuid: Field<'a>,
    pub timestamp: Field<'a>,
    pub provenance: Field<'a>,
    pub cwd: Field<'a>,
    pub git_branch: Field<'a>,
    pub forked_from: Object<'a, Origin<'a>>,
    pub model: Field<'a>,
    pub message: Object<'a, Body<'a>>,
    pub usage_metadata: Object<'a, Counts<'a>>,
    pub tool_call_result: Object<'a, Outcome<'a>>,
    pub system_payload: Object<'a, Box<Payload<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Origin<'a> {
    pub session_id: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Body<'a> {
    pub parts: Content<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Outcome<'a> {
    pub status: Field<'a>,
    pub result_display: Object<'a, Display<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Payload<'a> {
    pub display_text: Field<'a>,
    pub custom_title: Field<'a>,
    pub title_source: Field<'a>,
    pub phase: Field<'a>,
    pub raw_command: Field<'a>,
    pub hidden_invocation: Field<'a>,
    pub compressed_history: Blocks<'a, Body<'a>>,
    pub ui_event: Object<'a, Event<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Event<'a> {
    #[serde(rename = "event.name")]
    pub name: Field<'a>,
    pub error_message: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Counts<'a> {
    #[serde(rename = "promptTokenCount")]
    prompt: Field<'a>,
    #[serde(rename = "cachedContentTokenCount")]
    cached: Field<'a>,
    #[serde(rename = "candidatesTokenCount")]
    candidates: Field<'a>,
    #[serde(rename = "totalTokenCount")]
    total: Field<'a>,
}

impl Counts<'_> {
    /// Providers differ on whether the candidates include thoughts, but the total always does.
    pub fn tokens(&self) -> Tokens {
        let [prompt, cached, output, total] =
            [&self.prompt, &self.cached, &self.candidates, &self.total].map(Field::count);
        Tokens::of_whole_prompt(prompt, cached, 0, output.max(total - prompt))
    }
}
