//! The parts of a thread's exported rows that are read.

use serde::Deserialize;

use crate::json::{Arguments, Blocks, Field, Members, Object};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Row<'a> {
    #[serde(rename = "$table")]
    pub table: Field<'a>,
    pub id: Field<'a>,
    pub summary: Field<'a>,
    pub created_at: Field<'a>,
    pub updated_at: Field<'a>,
    pub parent_id: Field<'a>,
    pub folder_paths: Field<'a>,
    pub data: Object<'a, Data<'a>>,
}

/// A thread without its messages, or one of them.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Data<'a> {
    pub model: Arguments<'a>,
    pub cumulative_token_usage: Arguments<'a>,
    pub initial_project_snapshot: Arguments<'a>,
    #[serde(rename = "User")]
    pub user: Object<'a, Body<'a>>,
    #[serde(rename = "Agent")]
    pub agent: Object<'a, Body<'a>>,
    #[serde(rename = "Compaction")]
    pub compaction: Arguments<'a>,
    /// These are of a message before version 0.3.0.
    pub role: Field<'a>,
    pub is_hidden: Field<'a>,
    pub text: Field<'a>,
    pub segments: Blocks<'a, Segment<'a>>,
    pub tool_uses: Blocks<'a, ToolUse<'a>>,
    pub tool_results: Blocks<'a, ToolResult<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Body<'a> {
    pub content: Blocks<'a, Content<'a>>,
    pub tool_results: Object<'a, Members<'a, Object<'a, ToolResult<'a>>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase", bound(deserialize = "'de: 'a"))]
pub struct Content<'a> {
    pub text: Field<'a>,
    pub thinking: Object<'a, Segment<'a>>,
    pub tool_use: Object<'a, ToolUse<'a>>,
    pub mention: Object<'a, Mention<'a>>,
    pub image: Field<'a>,
}

/// Its `content` is the attached text, which is not shown.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Mention<'a> {
    pub uri: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Segment<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub text: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct ToolUse<'a> {
    pub id: Field<'a>,
    pub name: Field<'a>,
    pub input: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct ToolResult<'a> {
    pub tool_use_id: Field<'a>,
    pub is_error: Field<'a>,
    /// A string, one part or a list of parts, by release.
    pub content: Field<'a, Object<'a, Content<'a>>, Content<'a>>,
    pub output: Object<'a, Edit<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Edit<'a> {
    pub old_text: Field<'a>,
    pub new_text: Field<'a>,
    pub diff: Field<'a>,
}

impl<'a> Data<'a> {
    /// The content and results of a message in the older form.
    pub fn upgraded(self) -> (Vec<Content<'a>>, Vec<ToolResult<'a>>) {
        let text = |text| Content { text, ..Content::default() };
        let segments = self.segments.objects().map(|segment| match segment.kind.str() {
            "thinking" => Content { thinking: Field::Object(segment), ..Content::default() },
            _ => text(segment.text),
        });
        let calls =
            self.tool_uses.objects().map(|call| Content { tool_use: Field::Object(call), ..Content::default() });
        ([text(self.text)].into_iter().chain(segments).chain(calls).collect(), self.tool_results.objects().collect())
    }
}
