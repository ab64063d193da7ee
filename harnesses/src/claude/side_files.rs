//! The small files that Claude Code keeps beside a transcript.

use serde::Deserialize;

use crate::json::Field;
use crate::{Fact, Key, Kind, Message, Parser, Record, TitleRank};

pub enum SideFile {
    /// Output that was too large for the transcript, with the file's name.
    ToolOutput(String),
    /// A copy of the session's title, or a subagent's description.
    Details,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Details<'a> {
    custom_title: Field<'a>,
    description: Field<'a>,
}

impl Parser for SideFile {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let mut record = Record::default();
        match self {
            SideFile::ToolOutput(name) => {
                let output = Message::new(Key::of("tool-results").with(name), Kind::ToolResult, raw);
                record.messages.push(Message { tool: Some(format!("saved as {name}").into()), ..output });
            }
            SideFile::Details => {
                let details: Details = serde_json::from_str(raw)?;
                let titles =
                    [(TitleRank::CopyOfChosen, details.custom_title), (TitleRank::Generated, details.description)];
                record
                    .facts
                    .extend(titles.into_iter().filter_map(|(rank, title)| Some(Fact::Title(rank, title.string()?))));
            }
        }
        Ok(record)
    }

    fn state(&self) -> Vec<u8> {
        Vec::new()
    }
}
