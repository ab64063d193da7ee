//! What each service answers.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::server::{Request, Response};

/// A service may give fewer than it is asked for.
const PAGE: usize = 2;
pub const ORGANIZATION: &str = "org-7";
pub const USER: &str = "user-ada";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Cursor,
    Devin,
    Jules,
    Copilot,
    Codex,
}

#[derive(Clone)]
pub struct Conversation {
    pub id: String,
    pub user: &'static str,
    /// Seconds since 1970.
    pub updated: i64,
    pub is_running: bool,
    /// Prompts and replies by turns.
    pub messages: Vec<String>,
}

impl Conversation {
    pub fn new(number: usize) -> Conversation {
        let (id, updated) = (format!("talk{number:03}"), Timestamp::now().as_second() - 600);
        let mut conversation = Conversation { id, user: USER, updated, is_running: false, messages: Vec::new() };
        conversation.add_turn();
        conversation
    }

    pub fn add_turn(&mut self) {
        let turn = self.messages.len() / 2;
        self.messages.extend(["ask", "answer"].map(|what| format!("{what}{turn}{}", self.id)));
        self.updated += 1;
    }

    fn time(&self) -> String {
        Timestamp::from_second(self.updated).unwrap().to_string()
    }

    /// `make` gets each message's number, whether the user wrote it, and its text.
    fn each(&self, make: impl Fn(usize, bool, &str) -> Value) -> Vec<Value> {
        self.messages.iter().enumerate().map(|(number, text)| make(number, number % 2 == 0, text)).collect()
    }
}

impl Service {
    pub const ALL: [Service; 5] = [Self::Cursor, Self::Devin, Self::Jules, Self::Copilot, Self::Codex];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn source(self) -> String {
        if self == Self::Jules { self.name() } else { format!("{}-cloud", self.name()) }
    }

    pub fn options(self) -> &'static [&'static str] {
        match self {
            Self::Devin => &["--organization", ORGANIZATION, "--user", USER],
            Self::Codex => &["--account", ORGANIZATION],
            _ => &[],
        }
    }

    pub fn accepts(self, request: &Request, key: &str) -> bool {
        let has = |name, value: &str| request.header(name) == Some(value);
        let has_bearer = has("authorization", &format!("Bearer {key}"));
        match self {
            Self::Cursor => has("authorization", &format!("Basic {}", BASE64_STANDARD.encode(format!("{key}:")))),
            Self::Devin => has_bearer,
            Self::Jules => has("x-goog-api-key", key),
            Self::Copilot => {
                has_bearer
                    && has("copilot-integration-id", "copilot-4-cli")
                    && has("x-github-api-version", "2026-01-09")
            }
            Self::Codex => has_bearer && has("chatgpt-account-id", ORGANIZATION),
        }
    }

    pub fn answer(self, request: &Request, all: &[Conversation]) -> Response {
        self.route(request, all).unwrap_or_else(|| Response::new(404, r#"{"error":"not found"}"#))
    }

    fn route(self, request: &Request, all: &[Conversation]) -> Option<Response> {
        let find = |id: &str| all.iter().find(|conversation| conversation.id == id);
        let entries = || all.iter().rev().map(|conversation| self.entry(conversation)).collect::<Vec<_>>();
        let path: Vec<_> = request.path.split('/').collect();
        Some(Response::json(match (self, path.as_slice()) {
            (Self::Cursor, ["v1", "agents"])
            | (Self::Devin, ["v3", "organizations", ORGANIZATION, "sessions"])
            | (Self::Jules, ["sessions"])
            | (Self::Codex, ["wham", "tasks", "list"]) => self.page(request, "sessions", entries()),
            (Self::Cursor, ["v1", "agents", id]) => {
                let mut agent = self.entry(find(id)?);
                agent["repos"] = json!([{"url": "https://github.com/example/app"}]);
                agent
            }
            (Self::Cursor, ["v1", "agents", id, "runs"]) => {
                let (status, time) = (if find(id)?.is_running { "RUNNING" } else { "FINISHED" }, find(id)?.time());
                self.page(
                    request,
                    "",
                    vec![json!({"id": "run-1", "status": status, "createdAt": time, "updatedAt": time})],
                )
            }
            (Self::Cursor, ["v0", "agents", id, "conversation"]) => {
                json!({"id": id, "messages": self.messages(find(id)?)})
            }
            (Self::Devin, ["v3", "organizations", ORGANIZATION, "sessions", id, "messages"]) => {
                self.page(request, "", self.messages(find(id.strip_prefix("devin-")?)?))
            }
            (Self::Jules, ["sessions", id, "activities"]) => self.page(request, "activities", self.messages(find(id)?)),
            (Self::Copilot, ["agents", "sessions"]) => {
                let [size, number] = ["page_size", "page_number"].map(|name| request.parameter(name)?.parse().ok());
                json!({"sessions": entries().chunks(size?).nth(number? - 1).unwrap_or_default()})
            }
            (Self::Copilot, ["agents", "sessions", id, "logs"]) => {
                let events = self.messages(find(id)?).into_iter().map(|chunk| format!("data: {chunk}\n\n"));
                return Some(Response::new(200, events.collect::<String>()));
            }
            (Self::Codex, ["wham", "tasks", id]) => {
                let mut turns = self.messages(find(id)?);
                json!({"task": {"id": id}, "current_assistant_turn": turns.pop(), "current_user_turn": turns.pop()})
            }
            _ => return None,
        }))
    }

    /// `name` is what Jules calls the list.
    fn page(self, request: &Request, name: &str, all: Vec<Value>) -> Value {
        let parameter = match self {
            Self::Devin => "after",
            Self::Jules => "pageToken",
            _ => "cursor",
        };
        let start = request.parameter(parameter).map_or(0, |cursor| cursor.parse().unwrap());
        let (items, end) = (&all[start..all.len().min(start + PAGE)], start + PAGE);
        let next = (end < all.len()).then(|| end.to_string());
        match self {
            Self::Cursor => json!({"items": items, "nextCursor": next}),
            Self::Devin => json!({"items": items, "end_cursor": end.to_string(), "has_next_page": next.is_some()}),
            Self::Jules if items.is_empty() => json!({}),
            Self::Jules => json!({name: items, "nextPageToken": next.unwrap_or_default()}),
            _ => json!({"items": items, "cursor": next}),
        }
    }

    pub fn entry(self, conversation: &Conversation) -> Value {
        let Conversation { id, user, updated, .. } = conversation;
        let (title, time) = (format!("About {id}"), conversation.time());
        match self {
            Self::Cursor => json!({"id": id, "name": title, "status": "ACTIVE", "createdAt": time, "updatedAt": time}),
            Self::Devin => json!({"session_id": id, "title": title, "status": "exit", "created_at": updated,
                "updated_at": updated, "user_id": user, "parent_session_id": null}),
            Self::Jules => {
                json!({"name": format!("sessions/{id}"), "title": title, "prompt": conversation.messages.first(),
                "state": "COMPLETED", "createTime": time, "updateTime": time})
            }
            Self::Copilot => {
                json!({"id": id, "name": title, "state": "completed", "created_at": time, "last_updated_at": time})
            }
            Self::Codex => {
                json!({"id": id, "title": title, "created_at": updated, "updated_at": *updated as f64 + 0.5})
            }
        }
    }

    fn messages(self, conversation: &Conversation) -> Vec<Value> {
        let mut messages = conversation.each(|number, is_user, text| {
            let (id, by) = (format!("m{number}"), |user, agent| if is_user { user } else { agent });
            match self {
                Self::Cursor => json!({"id": id, "type": by("user_message", "assistant_message"), "text": text}),
                Self::Devin => json!({"event_id": id, "source": by("user", "devin"), "message": text,
                    "created_at": conversation.updated}),
                Self::Jules => json!({"name": format!("sessions/{}/activities/{id}", conversation.id),
                    "createTime": conversation.time(),
                    by("userMessaged", "agentMessaged"): {by("userMessage", "agentMessage"): text}}),
                Self::Copilot => json!({"object": "chat.completion.chunk",
                    "choices": [{"delta": {"role": by("user", "assistant"), "content": text}}]}),
                Self::Codex => json!({"id": id, by("input_items", "output_items"):
                    [{"type": "message", "content": [{"content_type": "text", "text": text}]}]}),
            }
        });
        // Jules has the first prompt in the session.
        messages.split_off(usize::from(self == Self::Jules).min(messages.len()))
    }
}
