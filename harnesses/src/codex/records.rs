//! The fields of a rollout line that are read. Serde skips the rest.

use std::borrow::Cow;

use serde::Deserialize;

use crate::json::{self, Arguments, Blocks, Field, Members, Object};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Line<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub timestamp: Field<'a>,
    pub ordinal: Field<'a>,
    pub payload: Object<'a, Box<Payload<'a>>>,
}

/// Every type of payload in one, so that a line is read in a single pass whatever the order of its fields.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Payload<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub id: Field<'a>,
    pub turn_id: Field<'a>,
    pub model: Field<'a>,

    pub cwd: Field<'a>,
    pub git: Object<'a, Git<'a>>,
    pub source: Arguments<'a>,
    pub forked_from_id: Field<'a>,
    pub agent_path: Field<'a>,
    pub agent_thread_id: Field<'a>,
    pub parent_thread_id: Field<'a>,
    pub history_base: Arguments<'a>,
    pub subagent_history_start_ordinal: Field<'a>,

    pub role: Field<'a>,
    pub content: Blocks<'a, Part<'a>>,
    pub summary: Blocks<'a, Part<'a>>,
    pub summary_text: Field<'a, Field<'a>>,
    pub message: Field<'a>,
    pub text: Field<'a>,
    pub images: Field<'a>,
    pub local_images: Field<'a>,
    pub item: Object<'a, Box<Payload<'a>>>,
    pub error: Arguments<'a>,
    pub reason: Field<'a>,
    pub num_turns: Field<'a>,

    pub call_id: Field<'a>,
    pub name: Field<'a>,
    pub arguments: Arguments<'a>,
    pub action: Arguments<'a>,
    pub input: Field<'a>,
    pub output: Field<'a, Object<'a, Part<'a>>, Wrapped<'a>>,
    pub status: Field<'a>,
    pub success: Field<'a>,
    pub changes: Object<'a, Members<'a, Object<'a, Change<'a>>>>,
    pub command: Arguments<'a>,
    pub aggregated_output: Field<'a>,
    pub server: Field<'a>,
    pub tool: Field<'a>,
    pub result: Object<'a, Wrapped<'a>>,

    pub response_id: Field<'a>,
    pub usage: Object<'a, Counts<'a>>,
    pub info: Object<'a, Info<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Git<'a> {
    pub repository_url: Field<'a>,
    pub branch: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Part<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub text: Field<'a>,
    pub encrypted_content: Field<'a>,
}

/// A tool's output inside an object.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Wrapped<'a> {
    pub content: Blocks<'a, Part<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Change<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub unified_diff: Field<'a>,
    pub content: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Info<'a> {
    pub total_token_usage: Object<'a, Counts<'a>>,
    pub last_token_usage: Object<'a, Counts<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Counts<'a> {
    pub input_tokens: Field<'a>,
    pub cached_input_tokens: Field<'a>,
    pub cache_write_input_tokens: Field<'a>,
    pub output_tokens: Field<'a>,
}

/// The text of some content, and how many images it has.
pub fn flatten<'a>(content: Blocks<'a, Part<'a>>) -> (Cow<'a, str>, u32) {
    if let Field::Text(text) = content {
        return (text, 0);
    }
    let mut images = 0;
    let text = json::join(content.objects().filter_map(|part| {
        images += u32::from(part.kind.str().ends_with("image"));
        part.text.text().or(part.encrypted_content.text().filter(|text| is_readable(text)))
    }));
    (text, images)
}

/// Some providers do not encrypt what agents tell each other. Ciphertext is one unbroken word.
pub fn is_readable(text: &str) -> bool {
    text.contains(char::is_whitespace)
}
