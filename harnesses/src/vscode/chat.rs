//! Reads the slices of a chat.
//!
//! A request has the tokens of only its last call of the model. So a chat in which one made several has no known sum.

use serde::Deserialize;

use super::parts;
use super::replay::Replay;
use super::rounds::{self, Metadata};
use super::turn::Turn;
use crate::json::{Blocks, Field, Object};
use crate::{Fact, Figure, Key, Kind, Message, Parser, Record, TitleRank};

pub struct Chat {
    is_log: bool,
    /// Given with the first record.
    facts: Vec<Fact>,
    requests: u64,
    turn: Turn,
    time: Option<i64>,
    model: String,
}

/// A request, or, if it has no message, a request's result.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Piece<'a> {
    request_id: Field<'a>,
    timestamp: Field<'a>,
    model_id: Field<'a>,
    message: Object<'a, Typed<'a>>,
    variable_data: Object<'a, Attachments<'a>>,
    slash_command: Field<'a>,
    /// The button that made this request.
    confirmation: Field<'a>,
    is_system_initiated: Field<'a>,
    metadata: Object<'a, Metadata<'a>>,
    error_details: Object<'a, Failure<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Typed<'a> {
    text: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Attachments<'a> {
    variables: Blocks<'a, Attachment<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Attachment<'a> {
    kind: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Failure<'a> {
    message: Field<'a>,
}

impl Chat {
    pub fn new(is_log: bool, workspace: Option<&str>) -> Chat {
        // An edit is recorded by its new text and a range, with no diff and no word of whether it was kept.
        let mut facts = vec![Fact::Unrecorded(Figure::Lines)];
        facts.extend(workspace.map(|hash| Fact::FolderAlias(hash.to_owned())));
        Chat { is_log, facts, requests: 0, turn: Turn::default(), time: None, model: String::new() }
    }

    fn request<'a>(&mut self, request: Piece<'a>, record: &mut Record<'a>) {
        let typed = request.message.object().and_then(|message| message.text.text()).unwrap_or_default();
        let id = request.request_id.text();
        let key = id.as_deref().map_or_else(|| Key::of(&typed).nth(self.requests), Key::of);
        self.requests += 1;
        self.time = request.timestamp.number().or(self.time);
        self.turn = Turn::new(key);
        self.model = request.model_id.string().unwrap_or_default();
        let kind = if request.confirmation.is_present() || request.is_system_initiated.is_true() {
            Kind::Notice
        } else if request.slash_command.is_present() && typed.starts_with('/') {
            Kind::UserCommand
        } else {
            Kind::Prompt
        };
        let attachments = request.variable_data.object().unwrap_or_default().variables.objects();
        let images = attachments.filter(|attachment| attachment.kind.str() == "image").count() as u32;
        record.facts.extend(id.and(self.time).map(|time| Fact::Landmark(key.nth(time as u64))));
        if images > 0 || !typed.trim().is_empty() {
            record.messages.push(Message { images, revises: true, ..Message::new(key, kind, typed) });
        }
    }

    fn result<'a>(&mut self, result: Piece<'a>, record: &mut Record<'a>) {
        let metadata = result.metadata.object().unwrap_or_default();
        record.usage.extend(metadata.usage(self.turn.key(), &self.model));
        record.facts.extend((metadata.rounds() > record.usage.len()).then_some(Fact::Unrecorded(Figure::Tokens)));
        match result.error_details.object() {
            Some(failure) => {
                let notice = self.turn.said(Kind::Notice, failure.message.text().unwrap_or_default());
                record.messages.extend(notice.map(|notice| Message { failed: true, ..notice }));
            }
            None => record.messages = rounds::read(metadata, &mut self.turn),
        }
    }
}

impl Parser for Chat {
    fn split<'a>(&mut self, file: &'a str) -> Result<Vec<&'a str>, serde_json::Error> {
        let replay = if self.is_log { Replay::of_log(file) } else { Replay::of_document(file)? };
        Ok(replay.slices())
    }

    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let mut record = Record::default();
        if raw.starts_with('[') {
            record.messages = parts::read(&format!("{raw}]"), &mut self.turn)?;
        } else {
            match serde_json::from_str::<Object<Piece>>(raw)? {
                Field::Object(request) if request.message.is_present() => self.request(request, &mut record),
                Field::Object(result) => self.result(result, &mut record),
                Field::Number(created) => self.time = Some(created as i64),
                title => record.facts.extend(title.string().map(|title| Fact::Title(TitleRank::Chosen, title))),
            }
        }
        record.time = self.time;
        record.facts.append(&mut self.facts);
        Ok(record)
    }
}
