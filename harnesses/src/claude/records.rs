//! The fields of a transcript line that are read. Serde skips the rest.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::Tokens;
use crate::json::{Arguments, Blocks, Field, Object};

/// Types that hold state or second copies of the conversation.
pub const NOT_CONVERSATION: &[&str] = &[
    "agent-color",
    "agent-name",
    "agent-setting",
    "api-request",
    "api-request-blob",
    "api-request-route",
    "api-request-shape",
    "atis-latch",
    "call-started",
    "cost-state",
    "file-history-snapshot",
    "last-prompt",
    "mode",
    "permission-mode",
    "pr-link",
    "progress",
    "queue-operation",
    "relocated",
    "tag",
    "tools-used",
    "worktree-state",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Line<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub subtype: Field<'a>,
    pub uuid: Field<'a>,
    pub parent_uuid: Field<'a>,
    pub timestamp: Field<'a>,
    pub session_id: Field<'a>,
    pub cwd: Field<'a>,
    pub git_branch: Field<'a>,
    pub is_sidechain: Field<'a>,
    pub is_meta: Field<'a>,
    pub is_compact_summary: Field<'a>,
    pub is_api_error_message: Field<'a>,
    pub origin: Object<'a, Origin<'a>>,
    pub forked_from: Object<'a, ForkedFrom<'a>>,
    pub request_session_id: Field<'a>,
    pub message: Object<'a, Body<'a>>,
    pub tool_use_result: Object<'a, Outcome<'a>>,
    pub attachment: Object<'a, Attachment<'a>>,
    pub content: Field<'a>,
    pub custom_title: Field<'a>,
    pub ai_title: Field<'a>,
    pub summary: Field<'a>,
    pub leaf_uuid: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Origin<'a> {
    pub kind: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct ForkedFrom<'a> {
    pub session_id: Field<'a>,
    pub message_uuid: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Body<'a> {
    pub id: Field<'a>,
    pub model: Field<'a>,
    pub content: Blocks<'a, Block<'a>>,
    pub usage: Object<'a, Counts<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Block<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub text: Field<'a>,
    pub thinking: Field<'a>,
    pub id: Field<'a>,
    pub name: Field<'a>,
    pub input: Arguments<'a>,
    pub tool_use_id: Field<'a>,
    pub content: Blocks<'a, Block<'a>>,
    pub is_error: Field<'a>,
    pub title: Field<'a>,
    pub url: Field<'a>,
    pub source: Object<'a, Document<'a>>,
}

/// Only plain text is decoded, as the data of an image or a PDF is large and of no use here.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Document<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub data: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Counts<'a> {
    input_tokens: Field<'a>,
    cache_read_input_tokens: Field<'a>,
    cache_creation_input_tokens: Field<'a>,
    output_tokens: Field<'a>,
    cache_creation: Object<'a, CacheCreation<'a>>,
    pub iterations: Blocks<'a, Counts<'a>>,
    /// Only an iteration has a type and a model of its own.
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub model: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct CacheCreation<'a> {
    ephemeral_1h_input_tokens: Field<'a>,
}

impl Counts<'_> {
    pub fn tokens(&self) -> Tokens {
        Tokens {
            input: self.input_tokens.count(),
            cache_read: self.cache_read_input_tokens.count(),
            cache_write: self.cache_creation_input_tokens.count(),
            cache_write_1h: match &self.cache_creation {
                Field::Object(split) => split.ephemeral_1h_input_tokens.count(),
                _ => 0,
            },
            output: self.output_tokens.count(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Outcome<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub file_path: Field<'a>,
    pub content: Field<'a>,
    pub structured_patch: Blocks<'a, Hunk<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Hunk<'a> {
    pub lines: Field<'a, Field<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Attachment<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub command_mode: Field<'a>,
    pub prompt: Blocks<'a, Block<'a>>,
    pub origin: Object<'a, Origin<'a>>,
    pub is_meta: Field<'a>,
}
