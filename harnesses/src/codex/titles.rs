//! The one file in which Codex keeps the titles of all its threads.

use serde::Deserialize;

use crate::json::Field;
use crate::{Fact, Parser, Record, SessionName, TitleRank};

pub struct Titles;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    id: Field<'a>,
    thread_name: Field<'a>,
}

impl Parser for Titles {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let line: Line = serde_json::from_str(raw)?;
        Ok(Record {
            session: line.id.text().map(|id| SessionName::new(&id)),
            facts: line.thread_name.string().map(|title| Fact::Title(TitleRank::Chosen, title)).into_iter().collect(),
            ..Record::default()
        })
    }

    fn state(&self) -> Vec<u8> {
        Vec::new()
    }
}
