//! Reads a thread's transcript, which Codex calls a rollout.
//!
//! Prompts, replies and reasoning have no ids in older layouts, so their keys are made from their turn and text.
//! That gives the same key to a message's event and its response item, to a fork's copy, and to the message in
//! a file that Codex has migrated to a newer layout.

use std::borrow::Cow;
use std::mem::take;

use serde::{Deserialize, Serialize};

use super::records::{Line, Part, Payload, flatten, is_readable};
use super::tools::Tools;
use super::usage::Meter;
use crate::json::{Field, Object, tagged};
use crate::{Fact, Key, Kind, Message, Parser, Record, Relation, SessionName, Start, TitleRank};

/// How text with the user's role begins when the program wrote it.
const INJECTED: [&str; 5] = [
    "# AGENTS.md instructions for",
    "<environment_context>",
    "<user_instructions>",
    "<user_shell_command>",
    "<turn_aborted>",
];
/// Migration gives turns that had no id one that starts like this.
const MADE_UP_TURN: &str = "rollout-";

#[derive(Default, Serialize, Deserialize)]
pub struct Rollout {
    /// From the first `session_meta`. Later ones are copies of the parents'.
    thread: Option<String>,
    /// A subagent's records before this ordinal are context from its parent.
    own_from: i64,
    /// The oldest layout has a time only on its first line.
    time: Option<i64>,
    turn_id: Key,
    /// Stands for the turn and the prompts in it so far, or for all prompts so far where turns have no ids.
    turn: Key,
    calls_in_turn: u64,
    meter: Meter,
    tools: Tools,
}

impl Rollout {
    fn header(&mut self, payload: Payload, record: &mut Record) {
        let (id, forked_from) = (payload.id.str(), payload.forked_from_id.str());
        if self.thread.is_some() {
            if self.own_from == 0 {
                record.facts.push(Fact::Landmark(Key::of(id)));
            }
            return;
        }
        self.thread = Some(id.to_owned());
        self.own_from = payload.subagent_history_start_ordinal.count();
        record.facts.extend((!id.is_empty()).then(|| Fact::Landmark(Key::of(id))));
        if let Some(offset) = payload.history_base.get("end_byte_offset") {
            // The history is in another file, so no message here is a copy, even one that repeats its words.
            self.turn = Key::of(id).nth(offset.0.count() as u64);
            self.meter.skip_next_total();
            record.facts.push(Fact::PointsInto(payload.history_base.str("thread_id").to_owned()));
        } else if !forked_from.is_empty() && self.own_from == 0 {
            record.facts.push(Fact::Landmark(Key::of(forked_from)));
        }
        let spawn = payload.source.get("subagent").and_then(|subagent| subagent.get("thread_spawn"));
        let parents = [
            (Relation::Subagent, payload.parent_thread_id.str()),
            (Relation::Subagent, spawn.map_or("", |spawn| spawn.str("parent_thread_id"))),
            (Relation::Fork, forked_from),
        ];
        let parent = parents.into_iter().find(|(_, parent)| !parent.is_empty());
        record.facts.extend(parent.map(|(relation, parent)| Fact::Parent(relation, parent.to_owned())));
        let task_name = payload.agent_path.str().rsplit('/').next().filter(|name| !name.is_empty() && parent.is_some());
        record.facts.extend(task_name.map(|name| Fact::Title(TitleRank::Generated, name.to_owned())));
        let git = payload.git.object().unwrap_or_default();
        let (cwd, branch, remote) = (payload.cwd.string(), git.branch.string(), git.repository_url.string());
        record.facts.push(Fact::Start(Start { cwd, branch, remote }));
    }

    fn enter_turn(&mut self, id: &str) {
        if !id.is_empty() && !id.starts_with(MADE_UP_TURN) && Key::of(id) != self.turn_id {
            self.turn_id = Key::of(id);
            (self.turn, self.calls_in_turn) = (self.turn_id, 0);
        }
    }

    fn prompt<'a>(&mut self, (text, images): (Cow<'a, str>, u32)) -> Option<Message<'a>> {
        if INJECTED.iter().any(|start| text.starts_with(start)) {
            return None;
        }
        (self.turn, self.calls_in_turn) = (self.turn.with(&text), 0);
        Some(Message { images, ..Message::new(self.turn, Kind::Prompt, text) })
    }

    fn said<'a>(&self, kind: Kind, text: Cow<'a, str>) -> Option<Message<'a>> {
        let key = self.turn.nth(self.calls_in_turn).nth(kind as u64).with(text.trim());
        (!text.trim().is_empty()).then(|| Message::new(key, kind, text))
    }

    /// What the model saw or said. Prompts are taken from here only in the layout that has no events.
    fn response_item<'a>(&mut self, item: Payload<'a>, has_events: bool, record: &mut Record<'a>) {
        let messages = &mut record.messages;
        match (item.kind.str(), item.role.str()) {
            ("message", "assistant") => messages.extend(self.said(Kind::Reply, flatten(item.content).0)),
            ("message", "user") if !has_events => {
                let content = flatten(item.content);
                let cwd = tagged(&content.0, "environment_context").and_then(|context| tagged(context, "cwd"));
                record
                    .facts
                    .extend(cwd.map(|cwd| Fact::Start(Start { cwd: Some(cwd.to_owned()), ..Start::default() })));
                messages.extend(self.prompt(content));
            }
            ("reasoning", _) => {
                let texts = item.summary.objects().chain(item.content.objects()).filter_map(|part| part.text.text());
                messages.extend(texts.filter_map(|text| self.said(Kind::Thinking, text)));
            }
            ("agent_message", _) => {
                let is_sealed = |part: &Object<Part>| matches!(part, Field::Object(Part { encrypted_content: Field::Text(text), .. }) if !is_readable(text));
                // Only its heading can be read, which is no task.
                let is_heading = matches!(&item.content, Field::List(parts) if parts.iter().any(is_sealed));
                messages.extend(self.said(if is_heading { Kind::Notice } else { Kind::Task }, flatten(item.content).0));
            }
            (kind, _) if kind.ends_with("_call") => {
                self.calls_in_turn += 1;
                messages.push(self.tools.call(item, self.turn.nth(self.calls_in_turn)));
            }
            (kind, _) if kind.ends_with("_output") => messages.extend(self.tools.output(item)),
            ("message" | "additional_tools" | "ghost_snapshot" | "compaction" | "compaction_summary", _) => {}
            (kind, _) => record.unknown = Some(format!("response_item {kind}")),
        }
    }

    /// What the user saw. The many other events report progress on things that are recorded elsewhere.
    fn event<'a>(&mut self, mut event: Payload<'a>, record: &mut Record<'a>) {
        let text = |field: Field<'a>| field.text().unwrap_or_default();
        let message = match event.kind.str() {
            "task_started" => return self.enter_turn(event.turn_id.str()),
            "token_count" => return record.usage.extend(self.meter.token_count(event, self.turn)),
            "item_completed" => return self.item(*event.item.object().unwrap_or_default(), record),
            "user_message" => {
                let images = event.images.list().len() + event.local_images.list().len();
                self.prompt((text(event.message), images as u32))
            }
            "agent_message" => self.said(Kind::Reply, text(event.message)),
            "agent_reasoning" => self.said(Kind::Thinking, text(event.text)),
            "patch_apply_end" => Some(self.tools.file_change(take(&mut event.call_id), event)),
            "task_complete" | "error" => {
                let error = event.message.text().unwrap_or_else(|| event.error.str("message").to_owned().into());
                self.said(Kind::Notice, error).map(|notice| Message { failed: true, ..notice })
            }
            "turn_aborted" => self.said(Kind::Notice, format!("Turn aborted: {}", event.reason.str()).into()),
            "thread_rolled_back" => {
                self.said(Kind::Notice, format!("Turns rolled back: {}", event.num_turns.count()).into())
            }
            _ => None,
        };
        record.messages.extend(message);
    }

    fn item<'a>(&mut self, mut item: Payload<'a>, record: &mut Record<'a>) {
        let messages = &mut record.messages;
        match item.kind.str() {
            "UserMessage" => messages.extend(self.prompt(flatten(item.content))),
            "AgentMessage" => messages.extend(self.said(Kind::Reply, flatten(item.content).0)),
            "Reasoning" => {
                let texts = item.summary_text.list().into_iter().filter_map(Field::text);
                messages.extend(texts.filter_map(|text| self.said(Kind::Thinking, text)));
            }
            "CommandExecution" => messages.extend(self.tools.command(item)),
            "FileChange" => messages.push(self.tools.file_change(take(&mut item.id), item)),
            "SubAgentActivity" => record.facts.extend(self.tools.assignment(&item)),
            "McpToolCall" => messages.push(self.tools.mcp_result(item)),
            _ => {}
        }
    }

    fn enveloped<'a>(&mut self, kind: &str, payload: Payload<'a>, raw: &str, record: &mut Record<'a>) {
        match kind {
            "session_meta" => self.header(payload, record),
            "turn_context" => {
                self.enter_turn(payload.turn_id.str());
                self.meter.set_model(payload.model.str());
            }
            "response_item" => self.response_item(payload, true, record),
            "event_msg" => self.event(payload, record),
            "token_usage_record" => record.usage.extend(self.meter.usage_record(payload, raw)),
            "compacted" => record.messages.extend(self.said(Kind::Notice, payload.message.text().unwrap_or_default())),
            "world_state" | "inter_agent_communication_metadata" => {}
            _ => record.unknown = Some(kind.to_owned()),
        }
    }
}

impl Parser for Rollout {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let line: Line = serde_json::from_str(raw)?;
        let mut record = Record::default();
        match line.payload.object() {
            Some(_) if line.ordinal.number().is_some_and(|ordinal| ordinal < self.own_from) => {}
            Some(payload) => self.enveloped(line.kind.str(), *payload, raw, &mut record),
            None => match serde_json::from_str::<Payload>(raw)? {
                item if item.kind.is_present() => self.response_item(item, false, &mut record),
                header if header.id.is_present() => self.header(header, &mut record),
                _state => {}
            },
        }
        self.time = line.timestamp.time().or(self.time);
        record.time = self.time;
        record.session = self.thread.as_deref().filter(|id| !id.is_empty()).map(SessionName::new);
        Ok(record)
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(self)
    }
}
