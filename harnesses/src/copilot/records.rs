//! The fields of an event that are read. Serde skips the rest.

use serde::Deserialize;

use crate::json::{Arguments, Blocks, Field, Members, Object};
use crate::{Start, Tokens};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Event<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub id: Field<'a>,
    pub timestamp: Field<'a>,
    pub agent_id: Field<'a>,
    pub data: Object<'a, Box<Data<'a>>>,
}

/// The data of every type of event in one, so that a line is read in a single pass.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Data<'a> {
    pub context: Object<'a, Context<'a>>,
    pub info_type: Field<'a>,
    pub message: Field<'a>,
    pub reason: Field<'a>,
    pub summary_content: Field<'a>,
    pub agent_description: Field<'a>,

    pub content: Field<'a>,
    pub source: Field<'a>,
    pub is_autopilot_continuation: Field<'a>,
    pub attachments: Blocks<'a, Media<'a>>,
    pub reasoning_text: Field<'a>,
    pub tool_requests: Blocks<'a, Request<'a>>,

    pub tool_call_id: Field<'a>,
    pub arguments: Arguments<'a>,
    pub success: Field<'a>,
    pub result: Object<'a, Output<'a>>,
    pub error: Arguments<'a>,
    pub shell_execution: Arguments<'a>,
    pub file_edits: Field<'a>,
    pub tool_telemetry: Object<'a, Telemetry<'a>>,

    pub output_tokens: Field<'a>,
    pub usage: Object<'a, Counts<'a>>,
    pub compaction_tokens_used: Object<'a, Counts<'a>>,
    pub model_metrics: Object<'a, Members<'a, Object<'a, Metrics<'a>>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Context<'a> {
    cwd: Field<'a>,
    branch: Field<'a>,
    repository: Field<'a>,
    repository_host: Field<'a>,
    host_type: Field<'a>,
}

impl Context<'_> {
    pub fn start(self) -> Start {
        let host = self.repository_host.text().unwrap_or("github.com".into());
        // Other hosts lay out their addresses differently, so there git is asked.
        let repository = self.repository.text().filter(|_| matches!(self.host_type.str(), "github" | ""));
        let remote = repository.map(|repository| format!("https://{host}/{repository}"));
        Start { cwd: self.cwd.string(), branch: self.branch.string(), remote }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Media<'a> {
    mime_type: Field<'a>,
}

pub fn images<'a>(media: Blocks<'a, Media<'a>>) -> u32 {
    media.objects().filter(|media| media.mime_type.str().starts_with("image/")).count() as u32
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Request<'a> {
    pub tool_call_id: Field<'a>,
    pub name: Field<'a>,
    pub arguments: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Output<'a> {
    pub content: Field<'a>,
    pub detailed_content: Field<'a>,
    pub binary_results_for_llm: Blocks<'a, Media<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Telemetry<'a> {
    pub metrics: Object<'a, Changes<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Changes<'a> {
    pub lines_added: Field<'a>,
    pub lines_removed: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Metrics<'a> {
    pub usage: Object<'a, Counts<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Counts<'a> {
    pub model: Field<'a>,
    input_tokens: Field<'a>,
    cache_read_tokens: Field<'a>,
    cache_write_tokens: Field<'a>,
    output_tokens: Field<'a>,
}

impl Counts<'_> {
    pub fn tokens(&self) -> Tokens {
        let (cache_read, cache_write) = (self.cache_read_tokens.count(), self.cache_write_tokens.count());
        Tokens::of_whole_prompt(self.input_tokens.count(), cache_read, cache_write, self.output_tokens.count())
    }
}
