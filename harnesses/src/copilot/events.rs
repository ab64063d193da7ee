//! Reads a session's events, which include its subagents'. A fork's copies keep their ids, and so their keys.

use serde::{Deserialize, Serialize};

use super::records::{Data, Event, images};
use super::usage::{self, Meter};
use crate::json::{self, Field};
use crate::{Fact, Key, Kind, LineCount, Message, Parser, Record, Relation, SessionName, Start, StateError, TitleRank};

/// More subagents than this never wait to start at once; the oldest were refused.
const MOST_OPEN_TASKS: usize = 64;

pub struct Events {
    id: String,
    state: State,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    /// Events from before this are a fork's copies.
    started_at: Option<i64>,
    /// The folder, branch and remote, for subagents.
    start: [Option<String>; 3],
    /// The event that began the current request.
    turn: Key,
    /// Calls of the `task` tool whose subagent has not ended: the key of each one's call id, and of its message.
    tasks: Vec<(Key, Key)>,
    meter: Meter,
}

impl Events {
    pub fn new(id: String, state: Option<&[u8]>) -> Result<Events, StateError> {
        Ok(Events { id, state: crate::load_state(state)? })
    }

    fn start(&self) -> Fact {
        let [cwd, branch, remote] = self.state.start.clone();
        Fact::Start(Start { cwd, branch, remote })
    }

    fn user<'a>(&mut self, data: Data<'a>, key: Key, record: &mut Record<'a>) {
        let sender = data.source.str().strip_prefix("agent-");
        if let Some(parent) = sender.filter(|_| record.session.is_some() && record.time < self.state.started_at) {
            // The subagent was started by the session that this one is a fork of.
            record.facts.push(Fact::Parent(Relation::Subagent, parent.to_owned()));
        }
        let kind = match data.source.str() {
            source if source.starts_with("skill-") || data.is_autopilot_continuation.is_true() => return,
            _ if sender.is_some() || record.session.is_some() => Kind::Task,
            "" | "user" => Kind::Prompt,
            _ => Kind::Notice,
        };
        self.state.turn = key;
        record.facts.extend(record.session.is_none().then_some(Fact::Landmark(key)));
        let message = Message::new(key, kind, data.content.text().unwrap_or_default());
        record.messages.push(Message { images: images(data.attachments), ..message });
    }

    /// The same reasoning can be both an event and a part of the reply.
    fn thinking<'a>(&self, text: Field<'a>) -> Option<Message<'a>> {
        text.text().and_then(|text| Message::said(self.state.turn.with(text.trim()), Kind::Thinking, text))
    }

    fn assistant<'a>(&mut self, data: Data<'a>, key: Key, record: &mut Record<'a>) {
        self.state.meter.note_reply(data.output_tokens.count());
        record.messages.extend(self.thinking(data.reasoning_text));
        record.messages.extend(data.content.text().and_then(|text| Message::said(key, Kind::Reply, text)));
        for (request, index) in data.tool_requests.objects().zip(0..) {
            let call = Message::new(key.nth(index), Kind::ToolCall, request.arguments.readable());
            if request.name.str() == "task" && record.session.is_none() {
                if self.state.tasks.len() == MOST_OPEN_TASKS {
                    self.state.tasks.remove(0);
                }
                self.state.tasks.push((Key::of(request.tool_call_id.str()), call.key));
            }
            record.messages.push(
                Message { tool: request.name.text(), call_id: request.tool_call_id.text(), ..call }
                    .with_files(&request.arguments),
            );
        }
    }

    /// Turns the record into one of the parent's, to tie its call to the subagent.
    fn subagent_ended(&mut self, call_id: &str, record: &mut Record) {
        if let Some(index) = self.state.tasks.iter().position(|(id, _)| *id == Key::of(call_id))
            && let Some(subagent) = record.session.take()
        {
            record.facts.push(Fact::Assigns { call: self.state.tasks.remove(index).1, subagent: subagent.native_id });
        }
    }

    /// There are dozens of other types, which tell of the program's state or repeat the conversation for the model.
    fn event<'a>(&mut self, kind: &str, data: Data<'a>, key: Key, record: &mut Record<'a>) {
        let notice = |text: Field<'a>| text.text().and_then(|text| Message::said(key, Kind::Notice, text));
        match kind {
            "session.start" if record.session.is_none() => {
                let Start { cwd, branch, remote } = data.context.object().unwrap_or_default().start();
                (self.state.start, self.state.started_at) = ([cwd, branch, remote], record.time);
                record.facts.push(self.start());
            }
            "session.info" if data.info_type.str() == "fork" => {
                record
                    .facts
                    .extend(forked_from(data.message.str()).map(|id| Fact::Parent(Relation::Fork, id.to_owned())));
            }
            "subagent.started" if record.session.is_some() => {
                record.facts.extend([self.start(), Fact::Parent(Relation::Subagent, self.id.clone())]);
                record
                    .facts
                    .extend(data.agent_description.string().map(|text| Fact::Title(TitleRank::Generated, text)));
            }
            "subagent.completed" | "subagent.failed" => self.subagent_ended(data.tool_call_id.str(), record),
            "user.message" => self.user(data, key, record),
            "assistant.turn_start" => self.state.turn = key,
            "assistant.reasoning" => record.messages.extend(self.thinking(data.content)),
            "assistant.message" => self.assistant(data, key, record),
            "tool.user_requested" => {
                record.messages.push(Message::new(
                    key,
                    Kind::UserCommand,
                    format!("! {}", data.arguments.str("command")),
                ));
            }
            "tool.execution_complete" => record.messages.push(result(data, key)),
            "session.usage_record" => record.usage.extend(self.state.meter.record(key, data)),
            "session.shutdown" => self.state.meter.shutdown(key, data, record),
            "session.compaction_complete" => {
                record.messages.extend(notice(data.summary_content));
                record.usage.extend(usage::of_request(key, data.compaction_tokens_used));
            }
            "session.error" => {
                record.messages.extend(notice(data.message).map(|error| Message { failed: true, ..error }))
            }
            "abort" => {
                record.messages.push(Message::new(key, Kind::Notice, format!("Turn aborted: {}", data.reason.str())))
            }
            _ => {}
        }
    }
}

fn result(data: Data<'_>, key: Key) -> Message<'_> {
    let output = data.result.object().unwrap_or_default();
    let changes = data.tool_telemetry.object().and_then(|telemetry| telemetry.metrics.object()).unwrap_or_default();
    // Viewing a file gives a diff too, so that alone shows no edit. Older releases have only the counts.
    let lines = match output.detailed_content.str() {
        _ if !data.success.is_true() => LineCount::default(),
        diff if data.file_edits.is_present() && diff.contains("\n@@ ") => LineCount::of_diff(diff),
        _ => LineCount { added: changes.lines_added.count() as u32, removed: changes.lines_removed.count() as u32 },
    };

    let text = json::join(output.content.text().into_iter().chain([data.error.str("message").to_owned().into()]));
    Message {
        call_id: data.tool_call_id.text(),
        failed: !data.success.is_true() || data.shell_execution.exited_badly(),
        images: images(output.binary_results_for_llm),
        lines,
        ..Message::new(key, Kind::ToolResult, text)
    }
}

/// The parent in `Forked from "<title>" (<parent>) as "<title>" (<fork>).`, which is all that names it.
fn forked_from(message: &str) -> Option<&str> {
    let is_uuid = |text: &&str| text.len() == 36 && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit());
    message.strip_prefix("Forked from ")?.split([' ', '(', ')', '.']).find(is_uuid)
}

impl Parser for Events {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let event: Event = serde_json::from_str(raw)?;
        let session = event.agent_id.text().map(|id| SessionName::new(&id));
        let mut record = Record { session, time: event.timestamp.time(), ..Record::default() };
        let key = Key::of(if event.id.is_present() { event.id.str() } else { raw.trim() });
        self.event(event.kind.str(), *event.data.object().unwrap_or_default(), key, &mut record);
        Ok(record)
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(&self.state)
    }
}
