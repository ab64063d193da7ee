//! Reads Kimi Code's `wire.jsonl`. A part is written once it has been streamed in full.

mod records;
mod usage;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::content::{Keys, Opening, Part, flatten, typed};
use crate::json::{self, Arguments, Blocks, Field, tagged};
use crate::lines::OpenEdits;
use crate::{Fact, Key, Kind, LineCount, Message, Parser, Record};
use records::{Chat, Event, Line};
use usage::Meter;

pub struct Wire {
    pub opening: Opening,
    pub state: State,
}

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    has_begun: bool,
    has_landmark: bool,
    /// Copied messages have no time of their own.
    time: Option<i64>,
    keys: Keys,
    /// A prompt that began a turn, and is about to be written again as it enters the context.
    announced: Option<Key>,
    edits: OpenEdits,
    meter: Meter,
}

impl Wire {
    /// What a message with the user's role shows, if anything.
    fn input<'a>(&self, content: Blocks<'a, Part<'a>>, origin: &Arguments) -> Option<Message<'a>> {
        let (text, images) = typed(content)?;
        let slash = |name, arguments| format!("/{} {}", origin.str(name), origin.str(arguments)).trim_end().to_owned();
        let inside = |tag| Cow::Owned(tagged(&text, tag).unwrap_or_default().trim().to_owned());
        let is_typed = origin.str("trigger") == "user-slash";
        let (kind, text) = match origin.str("kind") {
            "" | "user" => (self.opening.kind_of_input(&text), text),
            "system_trigger" if origin.str("name") == "subagent" => (Kind::Task, text),
            "skill_activation" if is_typed => (Kind::UserCommand, slash("skillName", "skillArgs").into()),
            "plugin_command" if is_typed => (Kind::UserCommand, slash("commandName", "commandArgs").into()),
            "shell_command" if origin.str("phase") == "input" => {
                (Kind::UserCommand, format!("! {}", inside("bash-input")).into())
            }
            "shell_command" => (Kind::ToolResult, json::join(["bash-stdout", "bash-stderr"].map(inside))),
            "task" | "background_task" | "cron_job" => (Kind::Notice, text),
            _ => return None,
        };
        Some(Message { images, ..Message::new(Key::default(), kind, text) })
    }

    fn add_input<'a>(&mut self, input: Message<'a>, id: &str, known: Option<Key>, record: &mut Record<'a>) -> Key {
        let State { keys, has_landmark, .. } = &mut self.state;
        let key = match known {
            Some(key) => key,
            None if id.is_empty() => keys.prompt(&input.text),
            None => keys.enter_turn(Key::of(id)),
        };
        if !id.is_empty() && !std::mem::replace(has_landmark, true) {
            record.facts.push(Fact::Landmark(key));
        }
        record.messages.push(Message { key, ..input });
        key
    }

    fn chat<'a>(&mut self, chat: Chat<'a>, record: &mut Record<'a>) {
        let State { keys, edits, .. } = &mut self.state;
        match chat.role.str() {
            "user" => {
                let Some(input) = self.input(chat.content, &chat.origin) else { return };
                let id = chat.id.str();
                let announced = self.state.announced.take().filter(|key| id.is_empty() || *key == Key::of(id));
                self.add_input(input, id, announced, record);
            }
            "assistant" => {
                let parts = chat.content.objects().filter_map(Part::said);
                record.messages.extend(parts.filter_map(|(kind, text)| keys.said(kind, text)));
                for call in chat.tool_calls.objects() {
                    let shown = chat.tool_call_displays.get(call.id.str());
                    if let Some(diff) = shown.filter(|shown| shown.str("kind") == "diff") {
                        edits.open(call.id.str(), LineCount::of_replacement(diff.str("before"), diff.str("after")));
                    }
                    record.messages.push(keys.call(call.id, &call.function));
                }
            }
            "tool" => {
                let content = flatten(chat.content);
                let failed = content.0.starts_with("<system>ERROR");
                record.messages.push(self.result(chat.tool_call_id, content, failed));
            }
            _ => {}
        }
    }

    fn event<'a>(&mut self, event: Event<'a>, record: &mut Record<'a>) {
        let State { keys, edits, meter, .. } = &mut self.state;
        let (id, args) = (event.tool_call_id, event.args);
        match event.kind.str() {
            "step.begin" => record.usage.extend(meter.boundary(true, None)),
            "step.end" => record.usage.extend(meter.boundary(false, event.model.string())),
            "content.part" => {
                let said = event.part.object().and_then(Part::said);
                record.messages.extend(said.and_then(|(kind, text)| keys.said(kind, text)));
            }
            "tool.call" => {
                match event.name.str() {
                    "Edit" => {
                        edits.open(id.str(), LineCount::of_replacement(args.str("old_string"), args.str("new_string")))
                    }
                    "Write" => edits.open(id.str(), LineCount::of_new_file(args.str("content"))),
                    _ => {}
                }
                let call = Message::new(keys.next(Kind::ToolCall, id.str()), Kind::ToolCall, args.readable());
                record.messages.push(Message { tool: event.name.text(), call_id: id.text(), ..call }.with_files(&args));
            }
            "tool.result" => {
                let outcome = event.result.object().unwrap_or_default();
                record.messages.push(self.result(id, flatten(outcome.output), outcome.is_error.is_true()));
            }
            _ => {}
        }
    }

    fn result<'a>(&mut self, id: Field<'a>, (text, images): (Cow<'a, str>, u32), failed: bool) -> Message<'a> {
        let once = self.state.edits.close(id.str()).filter(|_| !failed).unwrap_or_default();
        let count = text.strip_prefix("Replaced ").and_then(|rest| rest.split(' ').next()?.parse().ok()).unwrap_or(1);
        let lines = LineCount { added: once.added.saturating_mul(count), removed: once.removed.saturating_mul(count) };
        let result = Message::new(self.state.keys.next(Kind::ToolResult, id.str()), Kind::ToolResult, text);
        Message { call_id: id.text(), failed, images, lines, ..result }
    }
}

impl Parser for Wire {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let line: Line = serde_json::from_str(raw)?;
        self.state.time = line.time.number().or(self.state.time);
        let mut record = self.opening.record(self.state.time, &mut self.state.has_begun);
        let State { keys, meter, .. } = &mut self.state;
        // The many other records hold the program's own state.
        match line.kind.str() {
            "turn.prompt" => {
                let input = self.input(line.input, &line.origin);
                self.state.announced =
                    input.map(|input| self.add_input(input, line.prompt_id.str(), None, &mut record));
            }
            "context.append_message" => self.chat(line.message.object().unwrap_or_default(), &mut record),
            "context.append_loop_event" => self.event(line.event.object().unwrap_or_default(), &mut record),
            "context.apply_compaction" => {
                record.messages.extend(line.summary.text().and_then(|summary| keys.said(Kind::Notice, summary)));
            }
            "llm.request" => meter.request(line.model.string()),
            "usage.record" => {
                if let Some(counts) = line.usage.object() {
                    let key = keys.next(Kind::Notice, "usage").nth(record.time.unwrap_or(0) as u64);
                    record.usage = meter.record(key, line.model.str(), counts.tokens());
                }
            }
            "turn.ended" => {
                record.usage.extend(meter.boundary(false, None));
                let error = keys.said(Kind::Notice, line.error.str("message").to_owned().into());
                record.messages.extend(error.map(|error| Message { failed: true, ..error }));
                self.state.announced = None;
            }
            "profile.bind" => {
                let cwd = line.environment_disclosure.str("cwd");
                record.facts.extend((!cwd.is_empty()).then(|| Fact::started_in(cwd)));
            }
            _ => {}
        }
        Ok(record)
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(&self.state)
    }
}
