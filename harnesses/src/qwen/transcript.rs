//! Reads the transcript of a session or a subagent. A fork's copies keep their ids, and so their keys.

use std::mem::take;

use serde::{Deserialize, Serialize};

use super::records::{Line, Payload};
use crate::gemini::parts::{self, Function, Part};
use crate::lines::OpenEdits;
use crate::{Fact, Key, Kind, Message, Parser, Record, Relation, Start, StateError, TitleRank, Usage};

const HOOK_CONTEXT: &str = "<qwen:user-prompt-submit-context>";

pub struct Transcript {
    /// Of a subagent.
    parent: Option<String>,
    state: State,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    started: bool,
    /// A subagent's results have no diff, so there the call has to tell what changed.
    edits: OpenEdits,
}

impl Transcript {
    pub fn new(parent: Option<String>, state: Option<&[u8]>) -> Result<Transcript, StateError> {
        Ok(Transcript { parent, state: crate::load_state(state)? })
    }

    fn start(&mut self, line: &mut Line, record: &mut Record) {
        let (cwd, branch) = (take(&mut line.cwd).string(), take(&mut line.git_branch).string());
        self.state.started = cwd.is_some();
        record.facts.push(Fact::Start(Start { cwd, branch, remote: None }));
        let forked_from = take(&mut line.forked_from).object().and_then(|origin| origin.session_id.string());
        record.facts.extend(match &self.parent {
            Some(parent) => Some(Fact::Parent(Relation::Subagent, parent.clone())),
            None => forked_from.map(|parent| Fact::Parent(Relation::Fork, parent)),
        });
    }

    fn user<'a>(&self, line: Line<'a>, mut sent: Vec<Part<'a>>, key: Key, record: &mut Record<'a>) {
        let kind = match line.provenance.str() {
            "real_user" | "" if self.parent.is_some() => Kind::Task,
            "real_user" => Kind::Prompt,
            "" if matches!(line.subtype.str(), "" | "mid_turn_user_message") => Kind::Prompt,
            _ => Kind::Notice,
        };
        let images = parts::images(&sent);
        sent.retain(|part| !part.text.str().starts_with(HOOK_CONTEXT));
        let shown = line.system_payload.object().and_then(|payload| payload.display_text.text());
        let text = shown.unwrap_or_else(|| parts::text(sent));
        if !text.trim().is_empty() || images > 0 {
            record.facts.push(Fact::Landmark(key));
            record.messages.push(Message { images, ..Message::new(key, kind, text) });
        }
    }

    fn assistant<'a>(&mut self, line: Line<'a>, said: Vec<Part<'a>>, key: Key, record: &mut Record<'a>) {
        for (part, index) in said.into_iter().zip(0..) {
            let kind = if part.thought.is_true() { Kind::Thinking } else { Kind::Reply };
            match part.function_call.object() {
                Some(call) => self.call(call, key.nth(index), record),
                None => {
                    record.messages.extend(part.text.text().and_then(|text| Message::said(key.nth(index), kind, text)))
                }
            }
        }
        let model = line.model.text().unwrap_or_default();
        record
            .usage
            .extend(line.usage_metadata.object().and_then(|counts| Usage::counted(key, model, counts.tokens())));
    }

    fn call<'a>(&mut self, call: Function<'a>, key: Key, record: &mut Record<'a>) {
        if let Some(lines) = parts::asked_lines(call.name.str(), &call.args) {
            self.state.edits.open(call.id.str(), lines);
        }
        if call.name.str() == "agent" {
            let subagent = format!("{}-{}", call.args.str("subagent_type"), call.id.str());
            record.facts.push(Fact::Assigns { call: key, subagent });
        }
        // A tool that is not declared up front is called through this one.
        let (tool, arguments) = match (call.name.str(), call.args.str("name"), call.args.get("arguments")) {
            ("tool_call", name, Some(arguments)) if !name.is_empty() => (Some(name.to_owned().into()), arguments),
            _ => (call.name.text(), &call.args),
        };
        let asked = Message::new(key, Kind::ToolCall, arguments.readable());
        record.messages.push(Message { tool, call_id: call.id.text(), ..asked }.with_files(arguments));
    }

    fn results<'a>(&mut self, line: Line<'a>, returned: Vec<Part<'a>>, key: Key, record: &mut Record<'a>) {
        let outcome = line.tool_call_result.object().unwrap_or_default();
        let (mut shown, mut images) = (parts::shown_lines(&outcome.result_display), parts::images(&returned));
        for (part, index) in returned.into_iter().zip(0..) {
            let key = key.nth(index);
            let Some(mut response) = part.function_response.object() else {
                record.messages.extend(part.text.text().and_then(|text| Message::said(key, Kind::ToolResult, text)));
                continue;
            };
            let failed = response.has_failed() || matches!(outcome.status.str(), "error" | "cancelled");
            let asked = self.state.edits.close(response.id.str());
            let lines = shown.take().or(asked).filter(|_| !failed).unwrap_or_default();
            let result = Message::new(key, Kind::ToolResult, response.take_output());
            let (call_id, images) = (response.id.text(), take(&mut images));
            record.messages.push(Message { call_id, failed, images, lines, ..result });
        }
    }
}

/// The many other subtypes hold the program's working state, or repeat the usage of replies.
fn system<'a>(subtype: &str, payload: Payload<'a>, key: Key, record: &mut Record<'a>) {
    let event = payload.ui_event.object().unwrap_or_default();
    match (subtype, event.name.str()) {
        ("custom_title", _) => {
            let rank = if payload.title_source.str() == "auto" { TitleRank::Generated } else { TitleRank::Chosen };
            record.facts.extend(payload.custom_title.string().map(|title| Fact::Title(rank, title)));
        }
        ("slash_command", _) if payload.phase.str() == "invocation" && !payload.hidden_invocation.is_true() => {
            record.messages.extend(payload.raw_command.text().map(|text| Message::new(key, Kind::UserCommand, text)));
        }
        ("chat_compression", _) => {
            let summary = payload.compressed_history.objects().next().unwrap_or_default();
            record.messages.extend(Message::said(key, Kind::Notice, parts::text(parts::list(summary.parts))));
        }
        ("rewind", _) => record.messages.push(Message::new(key, Kind::Notice, "The conversation was rewound")),
        (_, "qwen-code.api_error") => {
            let error = event.error_message.text().map(|text| Message::new(key, Kind::Notice, text));
            record.messages.extend(error.map(|error| Message { failed: true, ..error }));
        }
        _ => {}
    }
}

impl Parser for Transcript {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let mut line: Line = serde_json::from_str(raw)?;
        let mut record = Record { time: line.timestamp.time(), ..Record::default() };
        if !self.state.started {
            self.start(&mut line, &mut record);
        }
        let key = Key::of(if line.uuid.is_present() { line.uuid.str() } else { raw.trim() });
        let content = parts::list(take(&mut line.message).object().unwrap_or_default().parts);
        match line.kind.str() {
            "user" => self.user(line, content, key, &mut record),
            "assistant" => self.assistant(line, content, key, &mut record),
            "tool_result" => self.results(line, content, key, &mut record),
            "system" => system(line.subtype.str(), *line.system_payload.object().unwrap_or_default(), key, &mut record),
            other => record.unknown = Some(other.to_owned()),
        }
        Ok(record)
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(&self.state)
    }
}
