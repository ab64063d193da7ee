//! Follows Claude Code's turns, which are not one to one with its prompts.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::asks::Request;
use super::records::{Block, Line, Message, Outcome, System};
use super::{control_request, new_uuid};
use crate::headless::{Decision, End, Error, Event, Out, Protocol};

const INTERRUPT: &str = "interrupt";
/// The argument that says most about a call is the first of these that it has.
const SUBJECTS: [&str; 8] =
    ["command", "file_path", "notebook_path", "pattern", "query", "url", "skill", "description"];

#[derive(Default)]
pub struct Turns {
    /// The prompts whose lifecycle is not over.
    prompts: HashSet<String>,
    /// By its own account. That holds while a background subagent runs, and not for a background shell.
    is_busy: bool,
    is_in_turn: bool,
    /// An interrupt has been acknowledged.
    is_interrupted: bool,
    /// Of the last turn.
    end: Option<End>,
    limit_resets: Option<Timestamp>,
    requests: HashMap<String, Request>,
}

impl Protocol for Turns {
    fn send(&mut self, parts: &[String], out: &mut Out) {
        let content: Vec<_> = parts.iter().map(|text| json!({"type": "text", "text": text})).collect();
        let (id, message) = (new_uuid(), json!({"role": "user", "content": content}));
        // As `client_composed`, a leading `/` is no command and an `@` attaches no file.
        out.messages.push(json!({"type": "user", "uuid": id, "message": message, "client_composed": true}));
        self.prompts.insert(id);
    }

    fn decide(&mut self, id: &str, decision: &Decision, out: &mut Out) -> Result<(), Error> {
        if let Some(request) = self.requests.get(id) {
            out.messages.push(response(id, Some(request.reply(decision)?)));
            self.requests.remove(id);
        }
        Ok(())
    }

    fn interrupt(&mut self, out: &mut Out) {
        out.messages.push(control_request(INTERRUPT, json!({"subtype": "interrupt", "cancel_queued": true})));
    }

    fn hear(&mut self, message: Value, out: &mut Out) {
        let Ok(line) = serde_json::from_value(message) else { return };
        match line {
            Line::System(System::Init) => self.is_in_turn = true,
            Line::System(System::SessionStateChanged { state }) => self.is_busy = state != "idle",
            Line::Assistant { message, parent_tool_use_id: None } => tell(message, out),
            Line::StreamEvent { event, parent_tool_use_id: None } => out.tell(Event::Writing(event.delta.text)),
            Line::Assistant { .. } | Line::StreamEvent { .. } => {}
            Line::Result(outcome) => (self.is_in_turn, self.end) = (false, Some(self.end_of(outcome))),
            Line::CommandLifecycle { command_uuid, state } => {
                let is_over = !matches!(state.as_str(), "queued" | "started");
                if is_over && self.prompts.remove(&command_uuid) && state != "completed" && !self.is_in_turn {
                    self.end.get_or_insert(End::Failed(format!("Claude Code did not run the prompt: {state}")));
                }
            }
            Line::RateLimitEvent { rate_limit_info: limit } => {
                let resets = limit.resets_at.filter(|_| limit.status == "rejected");
                self.limit_resets = resets.and_then(|seconds| Timestamp::from_second(seconds).ok());
            }
            Line::ControlRequest { request_id, request } => match Request::read(&request) {
                Ok(request) => {
                    out.tell(Event::Asked { request: Some(request_id.clone()), ask: request.ask() });
                    self.requests.insert(request_id, request);
                }
                Err(reply) => out.messages.push(response(&request_id, reply)),
            },
            Line::ControlCancelRequest { request_id } => {
                out.events.extend(self.requests.remove(&request_id).map(|_| Event::Withdrawn(request_id)));
            }
            Line::ControlResponse { response } => self.is_interrupted |= response.request_id == INTERRUPT,
        }
    }

    fn take_end(&mut self) -> Option<End> {
        let is_settled = self.prompts.is_empty() && !self.is_busy;
        if self.is_in_turn {
            None
        } else if std::mem::take(&mut self.is_interrupted) {
            self.prompts.clear();
            self.end = None;
            Some(End::Interrupted)
        } else {
            self.end.take_if(|_| is_settled)
        }
    }

    /// It would wait for its background shells.
    fn farewell(&self) -> Option<Value> {
        Some(control_request("end", json!({"subtype": "end_session"})))
    }
}

impl Turns {
    fn end_of(&self, outcome: Outcome) -> End {
        let words = [outcome.result.unwrap_or_default(), outcome.errors.join("; "), outcome.subtype];
        let words = words.into_iter().find(|words| !words.is_empty()).unwrap_or_default();
        match (outcome.api_error_status, self.limit_resets) {
            _ if outcome.terminal_reason.is_some_and(|reason| reason.starts_with("aborted")) => End::Interrupted,
            _ if !outcome.is_error => End::Completed,
            (Some(429), Some(resets)) => End::Limit(format!("{words} (resets at {resets})")),
            (Some(429), None) => End::Limit(words),
            _ => End::Failed(words),
        }
    }
}

fn tell(message: Message, out: &mut Out) {
    // The program words its errors as replies, and repeats them in the result.
    if message.model.as_deref() == Some("<synthetic>") {
        return;
    }
    for block in message.content {
        match block {
            Block::Text { text } if !text.trim().is_empty() => out.tell(Event::Reply(text)),
            Block::ToolUse { name, input } => {
                out.tell_tool(&name, SUBJECTS.iter().find_map(|key| input[key].as_str()).unwrap_or_default());
            }
            _ => {}
        }
    }
}

/// With no reply, it says that the request is not supported.
fn response(id: &str, reply: Option<Value>) -> Value {
    let response = match reply {
        Some(reply) => json!({"subtype": "success", "request_id": id, "response": reply}),
        None => json!({"subtype": "error", "request_id": id, "error": "Hansard does not support this request"}),
    };
    json!({"type": "control_response", "response": response})
}
