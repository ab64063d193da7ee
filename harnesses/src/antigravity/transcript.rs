//! Reads the steps of a transcript.

use serde::Deserialize;

use super::folders::alias_of_opening;
use super::text;
use crate::json::{Arguments, Blocks, Field, Members};
use crate::{Fact, Figure, Key, Kind, LineCount, Message, Parser, Record, Relation, SessionName, is_complete};

/// Steps of the system that hold only context for the model.
const NOT_CONVERSATION: [&str; 5] =
    ["CONVERSATION_HISTORY", "DIRECTORY_RULES", "EPHEMERAL_MESSAGE", "KNOWLEDGE_ARTIFACTS", "KNOWLEDGE_GENERATION"];
/// Arguments that only caption a call on the screen.
const CAPTIONS: [&str; 2] = ["toolAction", "toolSummary"];

pub struct Transcript {
    id: String,
    /// The other transcript clips long fields, and encodes each argument as JSON once more.
    is_full: bool,
    state: State,
}

#[derive(Default)]
struct State {
    /// The subagents that were started so far.
    subagents: Vec<String>,
    has_opened: bool,
    parent: Option<String>,
    /// Those of the latest response. They have no ids, and are answered in order.
    calls: Vec<Call>,
}

#[derive(Clone)]
struct Call {
    key: Key,
    purpose: Purpose,
    answered_by: Option<Key>,
}

#[derive(Clone, Copy)]
enum Purpose {
    /// With the lines that it asks to change, where it tells.
    Edit(Option<LineCount>),
    StartSubagents,
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Step<'a> {
    step_index: Field<'a>,
    source: Field<'a>,
    #[serde(rename = "type")]
    kind: Field<'a>,
    status: Field<'a>,
    created_at: Field<'a>,
    content: Field<'a>,
    thinking: Field<'a>,
    error: Field<'a>,
    tool_calls: Blocks<'a, ToolCall<'a>>,
    truncated_fields: Field<'a, Field<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ToolCall<'a> {
    name: Field<'a>,
    args: Arguments<'a>,
}

impl Step<'_> {
    fn is_clipped(&self, field: &str) -> bool {
        matches!(&self.truncated_fields, Field::List(names) if names.iter().any(|name| name.str().starts_with(field)))
    }
}

impl Transcript {
    pub fn new(id: &str, is_full: bool) -> Transcript {
        Transcript { id: id.to_owned(), is_full, state: State::default() }
    }

    fn prompt(&mut self, step: Step, key: Key, record: &mut Record) {
        let typed = text::request(step.content.str());
        self.state.calls.clear();
        if !std::mem::replace(&mut self.state.has_opened, true) {
            record.facts.extend(record.time.map(|time| Fact::FolderAlias(alias_of_opening(typed, time))));
        }
        let kind = if matches!(step.source.str(), "SYSTEM" | "MODEL") { Kind::Task } else { Kind::Prompt };
        record.messages.extend(Message::said(key, kind, typed.to_owned()));
    }

    /// A subagent's conversation opens with a message from its parent.
    fn letter(&mut self, step: Step, key: Key, record: &mut Record) {
        let Some((sender, text)) = text::letter(step.content.str()) else { return };
        let is_from_agent = text::is_conversation_id(sender);
        if is_from_agent && !std::mem::replace(&mut self.state.has_opened, true) {
            self.state.parent = Some(sender.to_owned());
            record.facts.push(Fact::Parent(Relation::Subagent, sender.to_owned()));
        }
        let kind = if self.state.parent.as_deref() == Some(sender) { Kind::Task } else { Kind::Notice };
        record.messages.extend(Message::said(key, kind, text.to_owned()));
    }

    fn response<'a>(&mut self, step: Step<'a>, key: Key, record: &mut Record<'a>) {
        let is_clipped = step.is_clipped("tool_calls");
        record.messages.extend(step.thinking.text().and_then(|it| Message::said(key.nth(0), Kind::Thinking, it)));
        record.messages.extend(step.content.text().and_then(|it| Message::said(key, Kind::Reply, it)));
        self.state.calls.clear();
        for (call, index) in step.tool_calls.objects().zip(1..) {
            let (key, input) = (key.nth(index), self.arguments(&call.args));
            let lines = |name| Some(input.get(name)?.0.str()).filter(|_| !is_clipped);
            let purpose = match call.name.str() {
                "write_to_file" | "write_file" => Purpose::Edit(lines("CodeContent").map(LineCount::of_new_file)),
                "replace_file_content" | "multi_replace_file_content" => {
                    let both = lines("TargetContent").zip(lines("ReplacementContent"));
                    Purpose::Edit(both.map(|(old, new)| LineCount::of_replacement(old, new)))
                }
                "invoke_subagent" => Purpose::StartSubagents,
                _ => Purpose::Other,
            };
            self.state.calls.push(Call { key, purpose, answered_by: None });
            let text = input.readable();
            record.messages.push(
                Message { tool: call.name.text(), call_id: id_of(key), ..Message::new(key, Kind::ToolCall, text) }
                    .with_files(&input),
            );
        }
    }

    fn arguments<'t>(&self, written: &'t Arguments) -> Arguments<'t> {
        let plain = |value: &Arguments| Arguments(Field::Text(value.readable().into()));
        let Field::Object(members) = &written.0 else { return plain(written) };
        let shown = members.0.iter().filter(|(name, _)| !CAPTIONS.contains(&name.str())).map(|(name, value)| {
            let decoded = (!self.is_full).then(|| serde_json::from_str(value.0.str()).ok()).flatten();
            (Field::Text(name.str().into()), decoded.unwrap_or_else(|| plain(value)))
        });
        Arguments(Field::Object(Members(shown.collect())))
    }

    /// A step that is written again, once it has finished, answers the same call.
    fn answer(&mut self, step: Key) -> Option<Call> {
        let call = self.state.calls.iter_mut().find(|call| call.answered_by.is_none_or(|earlier| earlier == step))?;
        call.answered_by = Some(step);
        Some(call.clone())
    }

    fn result(&mut self, step: Step, key: Key, record: &mut Record) {
        let output = text::output(if step.content.is_present() { step.content.str() } else { step.error.str() });
        let failed = step.status.str() == "ERROR" || text::reports_failure(&output);
        let is_done = !failed && step.status.str() == "DONE";
        let mut lines = LineCount::default();
        let call = self.answer(key);
        let call_id = call.as_ref().and_then(|call| id_of(call.key));
        match call.filter(|_| is_done) {
            Some(Call { purpose: Purpose::Edit(asked), .. }) => {
                match text::diff_lines(&output).filter(|_| !step.is_clipped("content")).or(asked) {
                    Some(changed) => lines = changed,
                    None => record.facts.push(Fact::Unrecorded(Figure::Lines)),
                }
            }
            Some(Call { purpose: Purpose::StartSubagents, key: call, .. }) => {
                self.state.subagents.extend(text::subagents(&output).map(str::to_owned));
                record.facts.extend(text::subagents(&output).map(|id| Fact::Assigns { call, subagent: id.to_owned() }));
            }
            _ => {}
        }
        record.messages.push(Message { call_id, failed, lines, ..Message::new(key, Kind::ToolResult, output) });
    }

    /// This is also how a call is rejected.
    fn error(&mut self, step: Step, key: Key, record: &mut Record) {
        let kind = if self.answer(key).is_some() { Kind::ToolResult } else { Kind::Notice };
        let text = step.error.string().unwrap_or_else(|| text::output(step.content.str()));
        record.messages.push(Message { failed: true, ..Message::new(key, kind, text) });
    }
}

impl Parser for Transcript {
    /// A record is of one session, so each subagent's id follows its line as a record of its own.
    fn split<'a>(&mut self, file: &'a str) -> Result<Vec<&'a str>, serde_json::Error> {
        let is_written = |line: &&str| line.ends_with('\n') || is_complete(line.as_bytes());
        let lines = file.split_inclusive('\n').filter(is_written).map(str::trim).filter(|line| !line.is_empty());
        Ok(lines.flat_map(|line| std::iter::once(line).chain(text::subagents(line))).collect())
    }

    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        if text::is_conversation_id(raw) {
            let session = self.state.subagents.iter().find(|id| *id == raw).map(|id| SessionName::new(id));
            let facts = session.iter().map(|_| Fact::Parent(Relation::Subagent, self.id.clone())).collect();
            return Ok(Record { session, facts, ..Record::default() });
        }
        let step: Step = serde_json::from_str(raw)?;
        let mut record = Record { time: step.created_at.time(), ..Record::default() };
        // After a rewind the indexes are used again, at later times.
        let key = match (step.step_index.number(), record.time) {
            (Some(index), Some(time)) => Key::of(step.kind.str()).nth(index as u64).nth(time as u64),
            _ => Key::of(raw.trim()),
        };
        match (step.source.str(), step.kind.str()) {
            (_, "USER_INPUT") => self.prompt(step, key, &mut record),
            (_, "PLANNER_RESPONSE") => self.response(step, key, &mut record),
            (_, "ERROR_MESSAGE") => self.error(step, key, &mut record),
            (_, "SYSTEM_MESSAGE") => self.letter(step, key, &mut record),
            (_, "CHECKPOINT") => {
                record.messages.extend(Message::said(key, Kind::Notice, text::output(step.content.str())))
            }
            ("MODEL", _) => self.result(step, key, &mut record),
            (_, kind) => record.unknown = (!NOT_CONVERSATION.contains(&kind)).then(|| kind.to_owned()),
        }
        record.messages.iter_mut().for_each(|message| message.revises = true);
        Ok(record)
    }
}

/// Calls have no id of their own, and are answered in order.
fn id_of(call: Key) -> Option<std::borrow::Cow<'static, str>> {
    Some(format!("{:x}", call.0).into())
}
