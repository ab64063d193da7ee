//! Follows the turns of one Codex thread, and sees to it that each prompt gets into one.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::{Value, json};

use super::asks::{EDIT, Request, SHELL};
use super::records::{Change, Item, Notification, Started, Turn};
use crate::codex::server::{Answer, answer, request};
use crate::headless::{Ask, Decision, End, Error, Event, Out, Protocol, Question};

const START: &str = "turn/start";
const STEER: &str = "turn/steer";
const INTERRUPT: &str = "turn/interrupt";
const METHOD_NOT_FOUND: i32 = -32601;

#[derive(Default)]
pub struct Turns {
    thread: String,
    /// The model, effort and speed of each turn.
    settings: Value,
    /// Those that are not yet in the conversation, oldest first.
    prompts: Vec<Prompt>,
    /// One call is made at a time, which keeps the prompts in order.
    call: Option<&'static str>,
    phase: Phase,
    /// A turn can be over before the answer that names it arrives.
    last_turn: Option<String>,
    /// A prompt has joined the turn since the model last answered.
    is_answer_owed: bool,
    is_interrupted: bool,
    end: Option<End>,
    /// By their ids as JSON.
    requests: HashMap<String, Open>,
    /// The other threads that are in a turn.
    subagents: HashSet<String>,
    edits: HashMap<String, Vec<Change>>,
}

#[derive(Default, PartialEq)]
enum Phase {
    #[default]
    Idle,
    /// A turn has been promised, and cannot be steered or interrupted yet.
    Starting,
    Running(String),
    /// The turn has refused a prompt, or has been told to stop.
    Closing(String),
}

struct Open {
    id: Value,
    thread: String,
    request: Request,
}

struct Prompt {
    id: String,
    input: Value,
    is_handed_over: bool,
}

impl Protocol for Turns {
    fn send(&mut self, parts: &[String], out: &mut Out) {
        self.queue(parts);
        self.advance(out);
    }

    fn decide(&mut self, key: &str, decision: &Decision, out: &mut Out) -> Result<(), Error> {
        let Some(Open { id, request, .. }) = self.requests.get(key) else { return Ok(()) };
        let reply = json!({"id": id, "result": request.reply(decision)?});
        self.requests.remove(key);
        // The reply has no place for a reason.
        if let Decision::Deny(reason) = decision
            && !reason.trim().is_empty()
        {
            self.send(&[format!("I declined that request: {reason}")], out);
        }
        out.messages.push(reply);
        Ok(())
    }

    fn interrupt(&mut self, out: &mut Out) {
        self.is_interrupted = true;
        if let Phase::Closing(turn) = &self.phase {
            self.phase = Phase::Running(turn.clone());
        }
        self.advance(out);
    }

    fn hear(&mut self, mut message: Value, out: &mut Out) {
        match (message.get("method"), message.get("id")) {
            (Some(_), Some(id)) => self.asked(id, &message, out),
            (Some(_), None) => {
                if let Ok(notification) = Notification::deserialize(&message) {
                    self.notified(notification, thread_of(&message), out);
                }
            }
            (None, id) => {
                if let Some(method) = self.call.take_if(|method| id.is_some_and(|id| id == method)) {
                    self.answered(method, answer(&mut message));
                }
            }
        }
        self.advance(out);
    }

    fn take_end(&mut self) -> Option<End> {
        if self.call.is_some() || self.phase != Phase::Idle {
            None
        } else if std::mem::take(&mut self.is_interrupted) {
            self.end = None;
            Some(End::Interrupted)
        } else {
            self.end.take_if(|_| self.subagents.is_empty())
        }
    }
}

impl Turns {
    pub fn new(thread: String, settings: Value) -> Turns {
        Turns { thread, settings, ..Turns::default() }
    }

    fn queue(&mut self, parts: &[String]) {
        let input = parts.iter().map(|text| json!({"type": "text", "text": text})).collect();
        let id = format!("hansard-{:x}", fastrand::u64(..));
        self.prompts.push(Prompt { id, input, is_handed_over: false });
    }

    /// Makes the call that is due, if any.
    fn advance(&mut self, out: &mut Out) {
        if self.call.is_some() {
            return;
        }
        if self.is_interrupted {
            self.prompts.clear();
        }
        if self.phase == Phase::Idle {
            // These reached a turn as it ended, and were dropped with it.
            self.prompts.iter_mut().for_each(|prompt| prompt.is_handed_over = false);
        }
        let prompt = self.prompts.iter_mut().find(|prompt| !prompt.is_handed_over);
        let (method, mut params) = match (&self.phase, &prompt) {
            (Phase::Running(turn), _) if self.is_interrupted => (INTERRUPT, json!({"turnId": turn})),
            (Phase::Running(turn), Some(_)) => (STEER, json!({"expectedTurnId": turn})),
            (Phase::Idle, Some(_)) => (START, self.settings.clone()),
            _ => return,
        };
        params["threadId"] = json!(self.thread);
        if let Some(prompt) = prompt {
            (params["input"], params["clientUserMessageId"]) = (prompt.input.clone(), json!(prompt.id));
            prompt.is_handed_over = true;
        }
        self.call = Some(method);
        out.messages.push(request(method, method, params));
    }

    fn answered(&mut self, method: &str, answer: Answer) {
        match (method, answer) {
            (START, Ok(result)) => {
                // A hook can turn the prompt away, so it is not sent again if it never shows.
                self.prompts.retain(|prompt| !prompt.is_handed_over);
                let turn = Started::deserialize(result).ok().map(|started| started.turn.id);
                if self.phase == Phase::Idle && turn != self.last_turn {
                    self.phase = Phase::Starting;
                }
            }
            (START, Err(words)) => {
                self.prompts.clear();
                self.end = Some(End::Failed(words));
            }
            (STEER, Ok(_)) => {}
            _ => {
                if let Phase::Running(turn) = &self.phase
                    && (method == INTERRUPT || !self.is_interrupted)
                {
                    self.phase = Phase::Closing(turn.clone());
                }
            }
        }
    }

    fn asked(&mut self, id: &Value, message: &Value, out: &mut Out) {
        let request = Request::deserialize(message).ok();
        match request.and_then(|request| Some((request.ask(&self.edits)?, request))) {
            Some((ask, request)) => {
                out.tell(Event::Asked { request: Some(id.to_string()), ask });
                self.requests
                    .insert(id.to_string(), Open { id: id.clone(), thread: thread_of(message).to_owned(), request });
            }
            // Codex takes an error for a denial.
            None => {
                let error = json!({"code": METHOD_NOT_FOUND, "message": "Hansard does not support this request"});
                out.messages.push(json!({"id": id, "error": error}));
            }
        }
    }

    /// Those of other threads, which are its subagents, matter only for their requests and so that they are not cut off.
    fn notified(&mut self, notification: Notification, thread: &str, out: &mut Out) {
        let is_own = thread == self.thread;
        if let Notification::TurnCompleted { .. } = notification {
            self.subagents.remove(thread);
            // Codex itself says so only later.
            out.events.extend(
                self.requests.extract_if(|_, open| open.thread == thread).map(|(key, _)| Event::Withdrawn(key)),
            );
        }
        match notification {
            Notification::Resolved { request_id } => {
                let key = request_id.to_string();
                out.events.extend(self.requests.remove(&key).map(|_| Event::Withdrawn(key)));
            }
            Notification::ItemStarted { item: Item::FileChange { id, changes } } => {
                if is_own {
                    let paths: Vec<_> = changes.iter().map(|change| change.path.as_str()).collect();
                    out.tell_tool(EDIT, &paths.join(", "));
                }
                self.edits.insert(id, changes);
            }
            Notification::ItemCompleted { item: Item::FileChange { id, .. } } => drop(self.edits.remove(&id)),
            Notification::TurnStarted { .. } if !is_own => drop(self.subagents.insert(thread.to_owned())),
            _ if !is_own => {}
            Notification::TurnStarted { turn } => self.phase = Phase::Running(turn.id),
            Notification::TurnCompleted { turn } => self.completed(turn),
            Notification::Delta { delta } => out.tell(Event::Writing(delta)),
            Notification::Usage {} => self.is_answer_owed = false,
            Notification::ItemStarted { item } => self.started(item, out),
            Notification::ItemCompleted { item } => finished(item, out),
        }
    }

    fn started(&mut self, item: Item, out: &mut Out) {
        self.is_answer_owed = matches!(item, Item::UserMessage { .. });
        match item {
            Item::UserMessage { client_id } => self.prompts.retain(|prompt| Some(&prompt.id) != client_id.as_ref()),
            Item::CommandExecution { command } => out.tell_tool(SHELL, &command),
            Item::McpToolCall { server, tool } => out.tell_tool(&format!("mcp__{server}__{tool}"), ""),
            Item::CollabAgentToolCall { tool } => out.tell_tool("Agent", &tool),
            Item::SubAgentActivity { kind, agent_path } if kind == "started" => out.tell_tool("Agent", &agent_path),
            Item::WebSearch { query } => out.tell_tool("WebSearch", &query),
            Item::ImageView { path } => out.tell_tool("View", &path),
            _ => {}
        }
    }

    fn completed(&mut self, turn: Turn) {
        let end = match (turn.status.as_str(), turn.error) {
            ("completed", _) => End::Completed,
            ("interrupted", _) => End::Interrupted,
            (_, Some(error)) if error.codex_error_info == "usageLimitExceeded" => End::Limit(error.message),
            (status, error) => End::Failed(error.map_or_else(|| format!("the turn {status}"), |error| error.message)),
        };
        // Codex can record a prompt that came at the last moment, and end without showing it to the model.
        if std::mem::take(&mut self.is_answer_owed) && end == End::Completed && self.prompts.is_empty() {
            self.queue(&[]);
        }
        (self.phase, self.last_turn, self.end) = (Phase::Idle, Some(turn.id), Some(end));
    }
}

fn thread_of(message: &Value) -> &str {
    message["params"]["threadId"].as_str().unwrap_or_default()
}

fn finished(item: Item, out: &mut Out) {
    match item {
        Item::AgentMessage { questions: Some(questions), .. } if !questions.is_empty() => {
            let questions = questions
                .into_iter()
                .map(|asked| Question { text: asked.title, options: asked.options.unwrap_or_default() });
            out.tell(Event::Asked { request: None, ask: Ask::Questions(questions.collect()) });
        }
        Item::AgentMessage { text, .. } | Item::Plan { text } if !text.trim().is_empty() => {
            out.tell(Event::Reply(text))
        }
        _ => {}
    }
}
