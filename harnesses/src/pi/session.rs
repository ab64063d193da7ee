//! Reads a session's entries in the order written, abandoned branches included.
//!
//! The first format has no ids, and pi makes up random ones when it migrates such a file. So an entry's key is made from
//! its time, which migrations and forks both keep.

use serde::{Deserialize, Serialize};

use super::records::{Block, Body, Counts, Entry, flatten};
use crate::json::{Blocks, Field, Object};
use crate::lines::OpenEdits;
use crate::{Fact, Figure, Key, Kind, LineCount, Message, Parser, Record, Relation, TitleRank, Usage};

#[derive(Default, Serialize, Deserialize)]
pub struct Session {
    /// The time of the last entry that took a key, and how many before it had that time too.
    last: (Key, u64),
    /// For a compaction, whose usage names no model.
    model: String,
    edits: OpenEdits,
}

impl Session {
    fn next_key(&mut self, timestamp: &str) -> Key {
        let time = Key::of(timestamp);
        self.last = (time, if time == self.last.0 { self.last.1 + 1 } else { 0 });
        time.nth(self.last.1)
    }

    fn message<'a>(&mut self, mut body: Body<'a>, key: Key, record: &mut Record<'a>) {
        if body.model.is_present() {
            body.model.str().clone_into(&mut self.model);
        }
        self.usage(key, Field::Absent, std::mem::take(&mut body.usage), record);
        match body.role.str() {
            "user" => {
                let (text, images) = flatten(body.content);
                record.facts.push(Fact::Landmark(key.with(&text)));
                record.messages.push(Message { images, ..Message::new(key, Kind::Prompt, text) });
            }
            "assistant" => self.assistant(body, key, record),
            "toolResult" => self.result(body, key, record),
            "bashExecution" => {
                let output = Message::new(key.with("output"), Kind::ToolResult, body.output.text().unwrap_or_default());
                record.messages.push(Message::new(key, Kind::UserCommand, format!("! {}", body.command.str())));
                record.messages.push(Message { failed: body.exit_code.number() != Some(0), ..output });
            }
            "custom" | "hookMessage" => record.messages.extend(from_extension(key, &body.display, body.content)),
            "system" => {}
            other => record.unknown = Some(format!("message {other}")),
        }
    }

    fn assistant<'a>(&mut self, body: Body<'a>, key: Key, record: &mut Record<'a>) {
        for (block, index) in body.content.objects().zip(0..) {
            let key = key.nth(index);
            record.messages.extend(match block.kind.str() {
                "text" => block.text.text().and_then(|text| Message::said(key, Kind::Reply, text)),
                "thinking" => block.thinking.text().and_then(|text| Message::said(key, Kind::Thinking, text)),
                "toolCall" => {
                    if let Some(lines) = block.asked_lines() {
                        self.edits.open(block.id.str(), lines);
                    }
                    let call = Message::new(key, Kind::ToolCall, block.arguments.readable());
                    Some(
                        Message { tool: block.name.text(), call_id: block.id.text(), ..call }
                            .with_files(&block.arguments),
                    )
                }
                _ => None,
            });
        }
        let error = body.error_message.text().map(|text| Message::new(key, Kind::Notice, text));
        record.messages.extend(error.map(|error| Message { failed: true, ..error }));
    }

    fn result<'a>(&mut self, body: Body<'a>, key: Key, record: &mut Record<'a>) {
        let failed = body.is_error.is_true();
        let asked = self.edits.close(body.tool_call_id.str()).filter(|_| !failed);
        let shown = |asked| body.details.object().and_then(|details| details.lines()).unwrap_or(asked);
        let mut lines = asked.map_or(LineCount::default(), shown);
        // A script's edits stand even if it fails later.
        for call in body.nested_calls.object().unwrap_or_default().calls.objects() {
            match call.asked_lines().filter(|_| call.status.str() == "ok") {
                Some(_) if !call.arguments.0.is_present() => record.facts.push(Fact::Unrecorded(Figure::Lines)),
                edit => lines += edit.unwrap_or_default(),
            }
        }
        let (text, images) = flatten(body.content);
        let (tool, call_id) = (body.tool_name.text(), body.tool_call_id.text());
        record.messages.push(Message {
            tool,
            call_id,
            failed,
            images,
            lines,
            ..Message::new(key, Kind::ToolResult, text)
        });
    }

    fn usage<'a>(&self, key: Key, model: Field<'a>, counts: Object<Counts>, record: &mut Record<'a>) {
        let model = || model.text().unwrap_or_else(|| self.model.clone().into());
        record.usage.extend(counts.object().and_then(|counts| Usage::counted(key, model(), counts.tokens())));
    }
}

/// Text that an extension hides from the user is injected context.
fn from_extension<'a>(key: Key, display: &Field, content: Blocks<'a, Block<'a>>) -> Option<Message<'a>> {
    Message::said(key, Kind::Notice, flatten(content).0).filter(|_| display.is_true())
}

impl Parser for Session {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let entry: Entry = serde_json::from_str(raw)?;
        let mut record = Record { time: entry.timestamp.time(), ..Record::default() };
        match entry.kind.str() {
            "session" => {
                record.facts.extend(entry.cwd.string().map(Fact::started_in));
                let parent = entry.parent_session.str().rsplit(['/', '\\']).next().and_then(super::session_in);
                record.facts.extend(parent.map(|parent| Fact::Parent(Relation::Fork, parent.native_id)));
            }
            "message" => {
                let key = self.next_key(entry.timestamp.str());
                self.message(*entry.message.object().unwrap_or_default(), key, &mut record);
            }
            "compaction" | "branch_summary" | "usage" | "custom_message" => {
                let key = self.next_key(entry.timestamp.str());
                let summary = entry.summary.text().and_then(|text| Message::said(key, Kind::Notice, text));
                record.messages.extend(summary.or_else(|| from_extension(key, &entry.display, entry.content)));
                self.usage(key, entry.model, entry.usage, &mut record);
            }
            "session_info" => record.facts.extend(entry.name.string().map(|name| Fact::Title(TitleRank::Chosen, name))),
            "model_change" => self.model = entry.model.string().unwrap_or_default(),
            "thinking_level_change" | "custom" | "context_edit" | "label" => {}
            other => record.unknown = Some(other.to_owned()),
        }
        Ok(record)
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(self)
    }
}
