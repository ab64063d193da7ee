//! A conversation's documents, and the logs of its commands.

use crate::{Fact, Figure, Key, Kind, Message, Parser, Record};

/// Each with the file's name.
pub enum Attachment {
    /// A plan or a walkthrough. Of an encrypted conversation, these are all that can be read.
    Document(String),
    /// The output of a command that ran on in the background.
    TaskLog(String),
}

impl Parser for Attachment {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let (name, facts) = match self {
            Attachment::Document(name) => (name, [Figure::ToolCalls, Figure::Lines].map(Fact::Unrecorded).into()),
            Attachment::TaskLog(name) => (name, Vec::new()),
        };
        let tool = Some(format!("saved as {name}").into());
        let message = Message { tool, ..Message::new(Key::of("attachment").with(name), Kind::ToolResult, raw) };
        Ok(Record { messages: vec![message], facts, ..Record::default() })
    }
}
