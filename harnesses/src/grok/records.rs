//! The parts of a line of `updates.jsonl` that are read.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::Key;
use crate::json::{Arguments, Field, Members, Object};

pub const USER_CHUNK: &str = "user_message_chunk";

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Line<'a> {
    timestamp: Field<'a>,
    /// An old line is a bare `params`.
    params: Object<'a, Box<Line<'a>>>,
    update: Object<'a, Update<'a>>,
    #[serde(rename = "_meta")]
    meta: Object<'a, Meta<'a>>,
}

pub struct Event<'a> {
    pub update: Update<'a>,
    pub meta: Meta<'a>,
    pub time: Option<i64>,
}

impl<'a> From<Line<'a>> for Event<'a> {
    fn from(mut line: Line<'a>) -> Event<'a> {
        let written = line.timestamp.number().map(|seconds| seconds.saturating_mul(1000));
        let line = std::mem::take(&mut line.params).object().map_or(line, |params| *params);
        let meta = line.meta.object().unwrap_or_default();
        // A fork writes its copies with a new `timestamp`, but leaves the other time.
        let time = meta.agent_timestamp_ms.number().or(written);
        Event { update: line.update.object().unwrap_or_default(), meta, time }
    }
}

impl Event<'_> {
    pub fn kind(&self) -> &str {
        self.update.session_update.str()
    }

    /// Event ids start again whenever a session is resumed, so they are unique only with their time.
    pub fn key(&self) -> Option<Key> {
        let id = Some(self.meta.event_id.str()).filter(|id| !id.is_empty())?;
        Some(Key::of(id).nth(self.time.unwrap_or(0) as u64))
    }

    pub fn prompt_id(&self) -> &str {
        if self.update.prompt_id.is_present() { self.update.prompt_id.str() } else { self.meta.prompt_id.str() }
    }

    /// The log's only sign of a subagent: the program gives the prompts that it sends to one a version 7 UUID, and
    /// those of a person version 4.
    pub fn is_of_subagent(&self) -> bool {
        self.prompt_id().rsplit('-').nth(2).is_some_and(|group| group.len() == 4 && group.starts_with('7'))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Meta<'a> {
    pub event_id: Field<'a>,
    pub agent_timestamp_ms: Field<'a>,
    pub stream_start_ms: Field<'a>,
    pub prompt_id: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Update<'a> {
    #[serde(rename = "sessionUpdate")]
    pub session_update: Field<'a>,
    /// One block in a chunk, and a list for a tool.
    pub content: Field<'a, Object<'a, Block<'a>>, Block<'a>>,
    #[serde(rename = "_meta")]
    pub marks: Arguments<'a>,
    #[serde(rename = "toolCallId")]
    pub tool_call_id: Field<'a>,
    pub title: Field<'a>,
    pub status: Field<'a>,
    #[serde(rename = "rawInput")]
    pub raw_input: Arguments<'a>,
    #[serde(rename = "rawOutput")]
    pub raw_output: Option<&'a RawValue>,
    pub prompt_id: Field<'a>,
    pub stop_reason: Field<'a>,
    pub agent_result: Field<'a>,
    pub usage: Object<'a, Counts<'a>>,
    pub parent_prompt_id: Field<'a>,
    pub parent_session_id: Field<'a>,
    pub child_session_id: Field<'a>,
    pub target_prompt_index: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Block<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub text: Field<'a>,
    pub content: Object<'a, Box<Block<'a>>>,
    pub old_text: Field<'a>,
    pub new_text: Field<'a>,
    #[serde(rename = "_meta")]
    pub marks: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Counts<'a> {
    pub input_tokens: Field<'a>,
    pub output_tokens: Field<'a>,
    pub cached_read_tokens: Field<'a>,
    pub cache_creation_tokens: Field<'a>,
    pub usage_is_incomplete: Field<'a>,
    pub model_usage: Object<'a, Members<'a, Object<'a, Counts<'a>>>>,
}
