//! Reads the Kimi CLI's `wire.jsonl`. The program joins streamed parts before it writes them.

use serde::{Deserialize, Serialize};

use super::content::{Counts, Keys, Opening, Part, flatten, typed};
use crate::json::{self, Arguments, Blocks, Field, Object};
use crate::{Fact, Figure, Key, Kind, LineCount, Message, Parser, Record, Usage};

pub struct Wire {
    pub opening: Opening,
    pub state: State,
}

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    has_begun: bool,
    has_landmark: bool,
    keys: Keys,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    timestamp: Field<'a>,
    message: Object<'a, Event<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Event<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    payload: Object<'a, Payload<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Payload<'a> {
    user_input: Blocks<'a, Part<'a>>,
    text: Field<'a>,
    think: Field<'a>,
    id: Field<'a>,
    function: Arguments<'a>,
    tool_call_id: Field<'a>,
    return_value: Object<'a, Returned<'a>>,
    token_usage: Object<'a, Counts<'a>>,
    message_id: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Returned<'a> {
    is_error: Field<'a>,
    output: Blocks<'a, Part<'a>>,
    message: Field<'a>,
    display: Arguments<'a>,
}

impl Wire {
    fn prompt<'a>(&mut self, payload: Payload<'a>, record: &mut Record<'a>) {
        let Some((text, images)) = typed(payload.user_input) else { return };
        let key = self.state.keys.prompt(&text);
        // A fork copies the log with its times, and names no parent.
        if let Some(time) = record.time.filter(|_| !self.state.has_landmark) {
            self.state.has_landmark = true;
            record.facts.push(Fact::Landmark(key.nth(time as u64)));
        }
        record.messages.push(Message { images, ..Message::new(key, self.opening.kind_of_input(&text), text) });
    }

    fn result<'a>(&mut self, payload: Payload<'a>, record: &mut Record<'a>) {
        let returned = payload.return_value.object().unwrap_or_default();
        let (failed, mut lines) = (returned.is_error.is_true(), LineCount::default());
        for diff in returned.display.items().iter().filter(|block| block.str("type") == "diff" && !failed) {
            if diff.is_true("is_summary") {
                record.facts.push(Fact::Unrecorded(Figure::Lines));
            } else {
                lines += LineCount::of_replacement(diff.str("old_text"), diff.str("new_text"));
            }
        }
        let (output, images) = flatten(returned.output);
        let note = returned.message.text().filter(|_| failed || output.is_empty());
        let key = self.state.keys.next(Kind::ToolResult, payload.tool_call_id.str());
        let result = Message::new(key, Kind::ToolResult, json::join([output].into_iter().chain(note)));
        record.messages.push(Message { call_id: payload.tool_call_id.text(), failed, images, lines, ..result });
    }
}

impl Parser for Wire {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let line: Line = serde_json::from_str(raw)?;
        let time = if let Field::Number(seconds) = line.timestamp { Some((seconds * 1000.0) as i64) } else { None };
        let mut record = self.opening.record(time, &mut self.state.has_begun);
        let event = line.message.object().unwrap_or_default();
        let (payload, keys) = (event.payload.object().unwrap_or_default(), &mut self.state.keys);
        // The many other events report progress. A `SubagentEvent` repeats a line of the subagent's own log.
        match event.kind.str() {
            "TurnBegin" | "SteerInput" => self.prompt(payload, &mut record),
            "ContentPart" => {
                let part = Part { text: payload.text, think: payload.think, ..Part::default() };
                record.messages.extend(part.said().and_then(|(kind, text)| keys.said(kind, text)));
            }
            "ToolCall" => record.messages.push(keys.call(payload.id, &payload.function)),
            "ToolResult" => self.result(payload, &mut record),
            "StatusUpdate" => record.usage.extend(payload.token_usage.object().map(|counts| {
                let key = payload.message_id.text().map_or_else(|| Key::of(raw.trim()), |id| Key::of(&id));
                Usage { key, model: "".into(), tokens: counts.tokens() }
            })),
            "StepInterrupted" => record.messages.extend(keys.said(Kind::Notice, "Interrupted".into())),
            _ => {}
        }
        Ok(record)
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(&self.state)
    }
}
