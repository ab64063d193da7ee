//! The members of the rows that are read, in every generation.

use serde::Deserialize;

use crate::json::{Arguments, Blocks, Field, Object};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Row<'a> {
    #[serde(rename = "$table")]
    pub table: Field<'a>,
    #[serde(rename = "$base64")]
    pub encoded: Field<'a>,
    pub id: Field<'a>,
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub time_created: Field<'a>,
    pub data: Object<'a, Data<'a>>,
    // A session's columns.
    pub parent_id: Field<'a>,
    pub fork_session_id: Field<'a>,
    pub directory: Field<'a>,
    pub title: Field<'a>,
    pub version: Field<'a>,
}

/// A message, a part of one, or a session's file in the tree.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Data<'a> {
    pub id: Field<'a>,
    pub time: Object<'a, Times<'a>>,
    pub text: Field<'a>,
    pub tokens: Object<'a, Counts<'a>>,
    // Sessions.
    #[serde(rename = "parentID")]
    pub parent_id: Field<'a>,
    pub directory: Field<'a>,
    pub title: Field<'a>,
    pub version: Field<'a>,
    // Messages.
    pub role: Field<'a>,
    #[serde(rename = "modelID")]
    pub model_id: Field<'a>,
    pub model: Arguments<'a>,
    /// True on the reply that compacts a history in 1.x, and the text itself in 2.x.
    pub summary: Field<'a>,
    pub error: Object<'a, Failure<'a>>,
    pub content: Blocks<'a, Data<'a>>,
    pub files: Blocks<'a, Block<'a>>,
    pub command: Field<'a>,
    pub exit: Field<'a>,
    pub output: Object<'a, Output<'a>>,
    // Parts.
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub mime: Field<'a>,
    pub filename: Field<'a>,
    pub synthetic: Field<'a>,
    /// Shown to the person, and kept from the model.
    pub ignored: Field<'a>,
    pub tool: Field<'a>,
    pub name: Field<'a>,
    #[serde(rename = "callID")]
    pub call_id: Field<'a>,
    pub state: Object<'a, ToolState<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Times<'a> {
    pub created: Field<'a>,
    pub updated: Field<'a>,
    pub start: Field<'a>,
    /// Only on requests that 2.x made itself.
    pub streamed: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Counts<'a> {
    pub total: Field<'a>,
    pub input: Field<'a>,
    pub output: Field<'a>,
    pub reasoning: Field<'a>,
    pub cache: Object<'a, Cache<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Cache<'a> {
    pub read: Field<'a>,
    pub write: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Failure<'a> {
    pub name: Field<'a>,
    pub message: Field<'a>,
    pub data: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Output<'a> {
    pub output: Field<'a>,
}

/// A piece of a tool's result, or an attached file.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Block<'a> {
    pub text: Field<'a>,
    pub mime: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct ToolState<'a> {
    pub status: Field<'a>,
    pub input: Arguments<'a>,
    pub output: Field<'a>,
    pub content: Blocks<'a, Block<'a>>,
    pub attachments: Blocks<'a, Block<'a>>,
    /// Text in 1.x.
    pub error: Object<'a, Failure<'a>>,
    pub metadata: Object<'a, Outcome<'a>>,
    pub time: Object<'a, Times<'a>>,
}

/// What a tool reports of its work.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Outcome<'a> {
    pub exit: Field<'a>,
    pub diff: Field<'a>,
    pub filediff: Object<'a, Change<'a>>,
    pub files: Blocks<'a, Change<'a>>,
    /// One for each edit of a `multiedit`.
    pub results: Blocks<'a, Outcome<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Change<'a> {
    pub additions: Field<'a>,
    pub deletions: Field<'a>,
}

impl Block<'_> {
    pub fn is_image(&self) -> bool {
        self.mime.str().starts_with("image/")
    }
}

impl Failure<'_> {
    pub fn text(&self) -> String {
        let texts = [self.message.str(), self.data.str("message"), self.name.str()];
        texts.into_iter().find(|text| !text.is_empty()).unwrap_or_default().to_owned()
    }
}

impl Data<'_> {
    /// When a session, a message or a part began.
    pub fn began(&self) -> Option<i64> {
        let times = match (&self.time, &self.state) {
            (Field::Object(times), _) | (_, Field::Object(ToolState { time: Field::Object(times), .. })) => times,
            _ => return None,
        };
        times.created.number().or(times.start.number())
    }
}
