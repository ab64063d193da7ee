//! Reads `updates.jsonl`, the log of all that the user was shown.

use std::borrow::Cow;

use super::history::typed_text;
use super::records::{Event, Line, USER_CHUNK};
use super::runs;
use super::tools::Tools;
use super::usage::Meter;
use crate::{Fact, Key, Kind, Message, Parser, Record, Relation, SessionName};

#[derive(Default)]
pub struct Updates {
    /// Said with the first record, as the 30-day clean-up can take `summary.json` and leave this file.
    opening: Vec<Fact>,
    session: String,
    /// For lines that have no event id: stands for the prompts so far, with the number of messages since.
    turn: (Key, u64),
    has_landmark: bool,
    tools: Tools,
    meter: Meter,
}

impl Updates {
    pub fn new(session: &str, cwd: Fact) -> Updates {
        let opening = vec![cwd, Fact::Landmark(Key::of(session))];
        Updates { opening, session: session.to_owned(), ..Updates::default() }
    }

    fn key(&mut self, event: &Event) -> Key {
        self.turn.1 += 1;
        event.key().unwrap_or(self.turn.0.nth(self.turn.1).with(event.kind()))
    }

    fn prompt<'a>(&mut self, chunks: Vec<Event<'a>>, mut kind: Kind, record: &mut Record<'a>) {
        let (own_key, marks) = (chunks[0].key(), &chunks[0].update.marks);
        if marks.is_true("hostTurn") {
            kind = Kind::UserCommand;
        }
        self.meter.set_model(marks.str("modelId"));
        let (mut text, mut images) = (Cow::Borrowed(""), 0);
        for chunk in chunks {
            let block = chunk.update.content.object().unwrap_or_default();
            if [&chunk.update.marks, &block.marks].iter().any(|marks| marks.is_true("hideFromScrollback")) {
                continue;
            }
            images += u32::from(block.kind.str() == "image");
            if block.marks.get("bash_command").is_some() {
                kind = Kind::UserCommand;
                text += "! ";
            }
            text += block.text.text().unwrap_or_default();
        }
        let text = typed_text(text);
        if text.trim().is_empty() && images == 0 {
            return;
        }
        self.turn = (self.turn.0.with(&text), 0);
        if let Some(key) = own_key.filter(|_| !self.has_landmark) {
            self.has_landmark = true;
            record.facts.push(Fact::Landmark(key));
        }
        record.messages.push(Message { images, ..Message::new(own_key.unwrap_or(self.turn.0), kind, text) });
    }

    fn streamed<'a>(&mut self, kind: Kind, chunks: Vec<Event<'a>>) -> Option<Message<'a>> {
        let key = self.key(&chunks[0]);
        let pieces = chunks.into_iter().filter_map(|chunk| chunk.update.content.object()?.text.text());
        Message::said(key, kind, pieces.reduce(|text, piece| Cow::Owned(text.into_owned() + &piece))?)
    }

    /// The many other updates report progress on things that are recorded elsewhere.
    fn single<'a>(&mut self, event: Event<'a>, record: &mut Record<'a>) {
        match event.kind() {
            "tool_call" | "tool_call_update" => {
                let key = self.key(&event);
                record.messages = self.tools.read(key, event.update);
            }
            "turn_completed" => {
                let key = self.key(&event);
                let ending = match event.update.stop_reason.str() {
                    "" | "end_turn" => String::new(),
                    "error" => event.update.agent_result.str().to_owned(),
                    reason => format!("Turn ended: {reason}"),
                };
                let failed = event.update.stop_reason.str() == "error";
                record.messages.extend(Message::said(key, Kind::Notice, ending).map(|it| Message { failed, ..it }));
                self.meter.turn_completed(key, event, record);
            }
            "rewind_marker" => {
                let text = format!("Rewound to before prompt {}", event.update.target_prompt_index.count() + 1);
                record.messages.push(Message::new(self.key(&event), Kind::Notice, text));
            }
            "subagent_spawned" => {
                self.meter.spawned(&event.update);
                if let Some(child) = event.update.child_session_id.text() {
                    let parent = event.update.parent_session_id.string().unwrap_or_else(|| self.session.clone());
                    record.session = Some(SessionName::new(&child));
                    record.facts.push(Fact::Parent(Relation::Subagent, parent));
                }
            }
            "subagent_finished" => self.meter.finished(&event.update),
            _ => {}
        }
    }
}

impl Parser for Updates {
    fn split<'a>(&mut self, file: &'a str) -> Result<Vec<&'a str>, serde_json::Error> {
        Ok(runs::split(file))
    }

    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let mut lines = raw.lines().filter(|line| !line.trim().is_empty());
        let event = |line| serde_json::from_str::<Line>(line).map(Event::from);
        let mut events = vec![event(lines.next().unwrap_or(raw))?];
        let mut input = Kind::Prompt;
        for later in lines.filter_map(|line| event(line).ok()) {
            if later.kind() == events[0].kind() {
                events.push(later);
            } else if later.is_of_subagent() {
                input = Kind::Task;
            }
        }
        let mut record = Record { time: events[0].time, ..Record::default() };
        match events[0].kind() {
            USER_CHUNK => self.prompt(events, input, &mut record),
            "agent_message_chunk" => record.messages.extend(self.streamed(Kind::Reply, events)),
            "agent_thought_chunk" => record.messages.extend(self.streamed(Kind::Thinking, events)),
            _ => self.single(events.swap_remove(0), &mut record),
        }
        if record.session.is_none() {
            record.facts.append(&mut self.opening);
        }
        Ok(record)
    }
}
