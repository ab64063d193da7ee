//! Reads the rows that were exported for a session.

use std::borrow::Cow;

use serde::de::Error;
use serde::{Deserialize, Serialize};

use super::store::{CHAIN, HEADS, SESSIONS};
use crate::edits::Edits;
use crate::json::{self, Arguments, Blocks, Field, Object};
use crate::{Fact, Key, Kind, Message, Parser, Record, Relation, SessionName, StateError, TitleRank, Tokens, Usage};

pub struct Nodes {
    id: String,
    state: State,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    cwd: Option<String>,
    /// Devin lists no such session, so it has no figures.
    is_hidden: bool,
    edits: Edits,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    #[serde(rename = "$table")]
    table: Field<'a>,
    created_at: Field<'a>,
    working_directory: Field<'a>,
    title: Field<'a>,
    hidden: Field<'a>,
    agent_id: Field<'a>,
    node_id: Field<'a>,
    metadata: Arguments<'a>,
    chat_message: Object<'a, Body<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Body<'a> {
    message_id: Field<'a>,
    role: Field<'a>,
    content: Arguments<'a>,
    thinking: Arguments<'a>,
    tool_calls: Blocks<'a, Call<'a>>,
    tool_call_id: Field<'a>,
    images: Field<'a>,
    metadata: Object<'a, Metadata<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Call<'a> {
    id: Field<'a>,
    name: Field<'a>,
    arguments: Arguments<'a>,
    function: Arguments<'a>,
}

/// Of a message, or of a step in an older transcript.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Metadata<'a> {
    pub is_user_input: Field<'a>,
    pub created_at: Field<'a>,
    pub generation_model: Field<'a>,
    request_id: Field<'a>,
    metrics: Arguments<'a>,
    extensions: Arguments<'a>,
}

impl Metadata<'_> {
    pub fn tokens(&self) -> Option<Tokens> {
        let count = |name| self.metrics.count(name);
        let tokens = Tokens {
            input: count("input_tokens"),
            cache_read: count("cache_read_tokens"),
            cache_write: count("cache_creation_tokens"),
            cache_write_1h: 0,
            output: count("output_tokens"),
        };
        (tokens != Tokens::default()).then_some(tokens)
    }

    fn reports_failure(&self) -> bool {
        let at = |path: &[&str]| path.iter().try_fold(&self.extensions, |value, name| value.get(name)).map(|it| &it.0);
        matches!(at(&["chisel/tool_result_meta", "success"]), Some(Field::Flag(false)))
            || at(&["chisel/terminal_output", "exit", "exit_code"]).and_then(Field::number).is_some_and(|it| it != 0)
    }
}

/// A string, or the text in a list of parts.
pub fn text_of(content: Arguments<'_>) -> Cow<'_, str> {
    match content.0 {
        Field::List(parts) => json::join(parts.iter().map(|part| part.str("text").to_owned().into())),
        other => other.text().unwrap_or_default(),
    }
}

impl Nodes {
    pub fn new(id: &str, state: Option<&[u8]>) -> Result<Nodes, StateError> {
        Ok(Nodes { id: id.to_owned(), state: crate::load_state(state)? })
    }

    fn node<'a>(&mut self, line: Line<'a>, record: &mut Record<'a>) {
        let Some(mut body) = line.chat_message.object() else { return };
        let metadata = std::mem::take(&mut body.metadata).object().unwrap_or_default();
        record.time = metadata.created_at.time().or(record.time);
        let key = match body.message_id.str() {
            "" => Key::of(&self.id).nth(line.node_id.count() as u64),
            id => Key::of(id),
        };
        // A request off the chain was paid for too. A retry or a copy repeats its id.
        if let Some(tokens) = metadata.tokens().filter(|_| !self.state.is_hidden) {
            let request = Some(metadata.request_id.str()).filter(|id| !id.is_empty()).map_or(key, Key::of);
            let model = metadata.generation_model.str().to_owned().into();
            record.usage.push(Usage { key: request.with("usage"), model, tokens });
        }
        if line.table.str() != CHAIN {
            return;
        }
        if line.metadata.get("summarized_from").is_some_and(|tip| tip.0.is_present()) {
            record.messages.extend(Message::said(key, Kind::Notice, text_of(body.content)));
        } else {
            self.message(body, &metadata, key, record);
        }
    }

    fn message<'a>(&mut self, body: Body<'a>, metadata: &Metadata, key: Key, record: &mut Record<'a>) {
        let (text, images) = (text_of(body.content), body.images.list().len() as u32);
        match body.role.str() {
            "system" => {}
            "user" if text.trim().is_empty() && images == 0 => {}
            "user" => {
                let kind = match (&record.session, metadata.is_user_input.is_true()) {
                    (Some(_), _) => Kind::Task,
                    (None, true) => Kind::Prompt,
                    (None, false) => Kind::Notice,
                };
                // A fork copies messages with their ids.
                record.facts.push(Fact::Landmark(key.with(&text)));
                record.messages.push(Message { images, ..Message::new(key, kind, text) });
            }
            "assistant" => {
                let thought = body.thinking.get("thinking").unwrap_or(&body.thinking).0.str().to_owned();
                record.messages.extend(Message::said(key.with("thinking"), Kind::Thinking, thought));
                record.messages.extend(Message::said(key, Kind::Reply, text));
                record
                    .messages
                    .extend(body.tool_calls.objects().zip(0..).map(|(call, at)| self.call(call, key.nth(at))));
            }
            "tool" => {
                let failed = metadata.reports_failure();
                let lines = self.state.edits.note_result(body.tool_call_id.str(), failed, &mut record.facts);
                let result = Message::new(key, Kind::ToolResult, text);
                record.messages.push(Message { call_id: body.tool_call_id.text(), failed, images, lines, ..result });
            }
            other => record.unknown = Some(other.to_owned()),
        }
    }

    fn call<'a>(&mut self, call: Call<'a>, key: Key) -> Message<'a> {
        let tool = call.name.text().unwrap_or_else(|| call.function.str("name").to_owned().into());
        let written = call.function.get("arguments").unwrap_or(&call.arguments);
        let decoded = serde_json::from_str::<Arguments>(written.0.str()).ok();
        let input = decoded.as_ref().unwrap_or(written);
        self.state.edits.note_call(&tool, call.id.str(), input);
        Message { tool: Some(tool), call_id: call.id.text(), ..Message::new(key, Kind::ToolCall, input.readable()) }
            .with_files(input)
    }
}

impl Parser for Nodes {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let line: Line = serde_json::from_str(raw)?;
        if matches!(line.chat_message, Field::Text(_)) {
            return Err(serde_json::Error::custom("the message is not JSON"));
        }
        let agent = Some(line.agent_id.str()).filter(|agent| !agent.is_empty());
        let mut record = Record {
            session: agent.map(|agent| SessionName::within(agent, &self.id)),
            time: line.created_at.number().and_then(|seconds| seconds.checked_mul(1000)),
            ..Record::default()
        };
        match line.table.str() {
            SESSIONS => {
                self.state.is_hidden = line.hidden.count() > 0;
                self.state.cwd = line.working_directory.string();
                record.facts.extend(self.state.cwd.clone().map(Fact::started_in));
                record.facts.extend(line.title.string().map(|title| Fact::Title(TitleRank::Generated, title)));
            }
            HEADS if record.session.is_some() => {
                record.facts.extend(self.state.cwd.clone().map(Fact::started_in));
                record.facts.push(Fact::Parent(Relation::Subagent, self.id.clone()));
            }
            _ => self.node(line, &mut record),
        }
        Ok(record)
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(&self.state)
    }
}
