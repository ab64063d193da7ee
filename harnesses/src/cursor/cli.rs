//! Reads the rows that were exported from a store of the CLI.

use rusqlite::types::Value;
use serde::de::Error;
use serde::{Deserialize, Serialize};

use super::cli_store::message_in;
use super::table_of;
use super::text::{Asker, sent_at, typed, unredacted};
use crate::edits::Edits;
use crate::json::{self, Arguments, Blocks, Field, Object, tagged};
use crate::store::Row;
use crate::{Fact, Key, Kind, Message, Parser, Record, Relation, StateError, TitleRank};

/// The name of a conversation that has none.
const UNTITLED: &str = "New Agent";

pub struct CliRows {
    folder_hash: Option<String>,
    state: State,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    started: bool,
    asker: Asker,
    edits: Edits,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    id: Field<'a>,
    repeat: Field<'a>,
    first: Field<'a>,
    data: Object<'a, Body<'a>>,
    value: Object<'a, Meta<'a>>,
}

/// The database's own details, or those in `meta.json`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Meta<'a> {
    name: Field<'a>,
    title: Field<'a>,
    cwd: Field<'a>,
    created_at: Field<'a>,
    created_at_ms: Field<'a>,
    subagent_info: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Body<'a> {
    role: Field<'a>,
    content: Blocks<'a, Block<'a>>,
    provider_options: Arguments<'a>,
    #[serde(rename = "tool_calls")]
    function_calls: Arguments<'a>,
    #[serde(rename = "tool_call_id")]
    function_call_id: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Block<'a> {
    #[serde(rename = "type")]
    pub kind: Field<'a>,
    pub text: Field<'a>,
    pub thinking: Field<'a>,
    #[serde(alias = "toolName")]
    pub name: Field<'a>,
    #[serde(alias = "args")]
    pub input: Arguments<'a>,
    tool_call_id: Field<'a>,
    result: Arguments<'a>,
}

pub fn blocks<'a>(content: Blocks<'a, Block<'a>>) -> Vec<Block<'a>> {
    match content {
        Field::Text(text) => vec![Block { text: Field::Text(text), ..Block::default() }],
        list => list.objects().collect(),
    }
}

impl CliRows {
    pub fn new(folder_hash: Option<&str>, state: Option<&[u8]>) -> Result<CliRows, StateError> {
        Ok(CliRows { folder_hash: folder_hash.map(str::to_owned), state: crate::load_state(state)? })
    }

    fn meta<'a>(&mut self, meta: Meta) -> Record<'a> {
        let mut record = Record { time: meta.created_at.number().or(meta.created_at_ms.number()), ..Record::default() };
        let title = meta.title.string().or(meta.name.string()).filter(|title| title != UNTITLED);
        record.facts.extend(title.map(|title| Fact::Title(TitleRank::Generated, title)));
        record.facts.extend(meta.cwd.string().map(Fact::started_in));
        let parent = meta.subagent_info.str("parentAgentId");
        if !parent.is_empty() {
            self.state.asker = Asker::ParentAgent;
            record.facts.push(Fact::Parent(Relation::Subagent, parent.to_owned()));
        }
        record
    }

    fn message<'a>(&mut self, body: Body<'a>, key: Key) -> Record<'a> {
        let mut record = Record::default();
        let option = |path: &[&str]| {
            let found = path.iter().try_fold(&body.provider_options, |options, name| options.get(name));
            found.is_some_and(|option| option.0.is_true())
        };
        let is_summary = option(&["cursor", "isSummary"]);
        let failed = option(&["cursor", "highLevelToolCallResult", "isError"]);
        let content = blocks(body.content);
        match body.role.str() {
            "system" => {}
            "user" => self.user(content, key, is_summary, &mut record),
            "assistant" => {
                let speech = if is_summary { Kind::Notice } else { Kind::Reply };
                self.assistant(content, &body.function_calls, speech, key, &mut record);
            }
            "tool" => {
                for (block, index) in content.into_iter().zip(0..) {
                    let call_id = block.tool_call_id.string().unwrap_or_else(|| body.function_call_id.str().to_owned());
                    let text = block.text.text().unwrap_or_else(|| block.result.readable().into());
                    let lines = self.state.edits.note_result(&call_id, failed, &mut record.facts);
                    let (tool, call_id) = (block.name.text(), Some(call_id.into()));
                    let result = Message::new(key.nth(index), Kind::ToolResult, text);
                    record.messages.push(Message { tool, call_id, failed, lines, ..result });
                }
            }
            other => record.unknown = Some(other.to_owned()),
        }
        record
    }

    fn user(&self, content: Vec<Block>, key: Key, is_summary: bool, record: &mut Record) {
        let images = content.iter().filter(|block| block.kind.str() == "image").count() as u32;
        let sent = json::join(content.into_iter().filter_map(|block| block.text.text()));
        let (kind, text) =
            if is_summary { (Kind::Notice, sent.trim()) } else { (self.state.asker.kind(), typed(&sent)) };
        if !text.is_empty() || images > 0 {
            record.time = sent_at(&sent).filter(|_| !is_summary);
            record.messages.push(Message { images, ..Message::new(key, kind, text.to_owned()) });
        } else if let Some(context) = tagged(&sent, "user_info") {
            let folder = context.lines().find_map(|line| line.strip_prefix("Workspace Path: "));
            record.facts.extend(folder.filter(|folder| folder.starts_with('/')).map(Fact::started_in));
        }
    }

    fn assistant(&mut self, content: Vec<Block>, functions: &Arguments, speech: Kind, key: Key, record: &mut Record) {
        for (block, index) in content.into_iter().zip(0..) {
            let key = key.nth(index);
            record.messages.extend(match block.kind.str() {
                "tool-call" => Some(self.call(key, block.name.str(), block.tool_call_id.str(), &block.input)),
                "reasoning" => Message::said(key, Kind::Thinking, block.text.str().to_owned()),
                _ => Message::said(key, speech, unredacted(block.text.str()).to_owned()),
            });
        }
        for (call, index) in functions.items().iter().zip(0..) {
            let Some(function) = call.get("function") else { continue };
            let input = Arguments::written(function.str("arguments"));
            record.messages.push(self.call(key.with("call").nth(index), function.str("name"), call.str("id"), &input));
        }
    }

    fn call(&mut self, key: Key, tool: &str, id: &str, input: &Arguments) -> Message<'static> {
        self.state.edits.note_call(tool, id, input);
        let (tool, call_id) = (Some(tool.to_owned().into()), Some(id.to_owned().into()));
        Message { tool, call_id, ..Message::new(key, Kind::ToolCall, input.readable()) }.with_files(input)
    }

    /// Reads a message that is wrapped in protobuf, or spread over several lines.
    fn wrapped_message(&mut self, raw: &str, key: Key) -> Result<Record<'static>, serde_json::Error> {
        let row = Row::all(raw.as_bytes()).next().and_then(Result::ok);
        let json = match row.as_ref().and_then(|row| row.get("data")) {
            Some(Value::Blob(blob)) => message_in(blob),
            Some(Value::Text(text)) => message_in(text.as_bytes()),
            _ => None,
        };
        let json = json.ok_or_else(|| serde_json::Error::custom("not a message"))?;
        Ok(super::owned(self.message(serde_json::from_slice(json)?, key)))
    }
}

impl Parser for CliRows {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        if table_of(raw) == "blobs" {
            return Ok(Record::default());
        }
        let line: Line = serde_json::from_str(raw)?;
        let key = Key::of(&line.first.text().or(line.id.text()).unwrap_or_default()).nth(line.repeat.count() as u64);
        let mut record = match (table_of(raw), line.data) {
            ("messages", Field::Object(body)) => self.message(body, key),
            ("messages", _) => self.wrapped_message(raw, key)?,
            _ => self.meta(line.value.object().unwrap_or_default()),
        };
        if !std::mem::replace(&mut self.state.started, true) {
            record.facts.extend(self.folder_hash.clone().map(Fact::FolderAlias));
        }
        Ok(record)
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(&self.state)
    }
}
