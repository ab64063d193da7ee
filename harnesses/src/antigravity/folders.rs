//! The two files that tie conversations to folders.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::json::{Field, Members};
use crate::{Fact, Key, Parser, Record, SessionName};

/// How near in time a prompt's line in the history is taken to be to its step in the transcript.
const WINDOW_MS: i64 = 10_000;
/// A step's time is cut to the second, so it can seem the earlier of the two.
const SLACK_MS: i64 = 2000;

/// The history has no id for a conversation's first prompt, so that is matched by its text and time.
pub fn alias_of_opening(prompt: &str, time: i64) -> String {
    format!("{:016x}", Key::of(prompt.trim()).nth((time / WINDOW_MS) as u64).0)
}

pub struct History;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Typed<'a> {
    display: Field<'a>,
    timestamp: Field<'a>,
    workspace: Field<'a>,
    conversation_id: Field<'a>,
}

impl Parser for History {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let typed: Typed = serde_json::from_str(raw)?;
        let session = typed.conversation_id.text().map(|id| SessionName::new(&id));
        let mut record = Record { session, time: typed.timestamp.number(), ..Record::default() };
        match (typed.workspace.string(), &record.session, record.time) {
            (Some(folder), Some(_), _) => record.facts.push(Fact::started_in(folder)),
            (Some(folder), None, Some(time)) => {
                record.facts.extend([-SLACK_MS, WINDOW_MS - SLACK_MS].map(|offset| Fact::AliasOf {
                    alias: alias_of_opening(typed.display.str(), time.saturating_add(offset)),
                    folder: folder.clone(),
                }));
            }
            _ => {}
        }
        Ok(record)
    }
}

/// An object of folders, each with the id of its latest conversation. Each id is a record.
#[derive(Default)]
pub struct LatestConversations {
    folders: HashMap<String, String>,
}

impl Parser for LatestConversations {
    fn split<'a>(&mut self, file: &'a str) -> Result<Vec<&'a str>, serde_json::Error> {
        let Members::<&RawValue>(members) = serde_json::from_str(file)?;
        self.folders = members.iter().map(|(folder, id)| (id.get().to_owned(), folder.str().to_owned())).collect();
        Ok(members.iter().map(|(_, id)| id.get()).collect())
    }

    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let session = serde_json::from_str::<Field>(raw)?.text().map(|id| SessionName::new(&id));
        let facts = self.folders.get(raw).map(Fact::started_in).into_iter().collect();
        Ok(Record { session, facts, ..Record::default() })
    }
}
