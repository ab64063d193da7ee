//! Codex's cloud tasks. The service gives only a task's current turn, so turns add up from one snapshot to the next.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::client::bearer;
use super::paging::{Answer, Paging};
use super::{Api, Client, Error, Listed, Login, Need, Pager, SIX_HOURS, Service, Snapshot, heading, time};
use crate::json::{self, Arguments, Blocks, Field, Object};
use crate::{Figure, Key, Kind, Message, Parser, Record, StateError};

pub static CODEX: Service = Service {
    source: "codex-cloud",
    short_name: "codex",
    label: "Codex cloud tasks",
    url: "https://chatgpt.com/backend-api",
    key_hint: "a ChatGPT access token",
    sweep_every: SIX_HOURS,
    glance_every: None,
    organization: Need::Optional,
    user: Need::Unused,
    api: &Codex,
};

const PAGING: Paging = Paging { items: "items", size: ("limit", 20), parameter: "cursor", next: Some("cursor") };
const TURNS: [&str; 3] = ["current_user_turn", "current_assistant_turn", "current_diff_task_turn"];
/// The outcome of a turn that has none yet.
const RUNNING: &str = "running";

struct Codex;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    listed: Object<'a, Task<'a>>,
    /// Our own line. It comes before the turns, as a prompt's key can depend on its reply.
    outcome: Field<'a>,
    current_user_turn: Object<'a, Turn<'a>>,
    current_assistant_turn: Object<'a, Turn<'a>>,
    current_diff_task_turn: Object<'a, Turn<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Task<'a> {
    id: Field<'a>,
    title: Field<'a>,
    created_at: Field<'a>,
    updated_at: Field<'a>,
    task_status_display: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Turn<'a> {
    id: Field<'a>,
    created_at: Field<'a>,
    turn_status: Field<'a>,
    input_items: Blocks<'a, Item<'a>>,
    output_items: Blocks<'a, Item<'a>>,
    worklog: Arguments<'a>,
    error: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Item<'a> {
    role: Field<'a>,
    content: Arguments<'a>,
    diff: Field<'a>,
    output_diff: Arguments<'a>,
}

impl Task<'_> {
    fn status(&self) -> Option<&str> {
        self.task_status_display.get("latest_turn_status_display").map(|turn| turn.str("turn_status"))
    }
}

impl Api for Codex {
    fn headers(&self, login: Login) -> Vec<(&'static str, String)> {
        let account = login.organization.map(|account| ("chatgpt-account-id", account.to_owned()));
        [bearer(login)].into_iter().chain(account).collect()
    }

    fn list(&self, client: &Client, pager: &mut Pager) -> Result<Vec<Box<RawValue>>, Error> {
        pager.next_page(&client.http, &["wham", "tasks", "list"], &PAGING, &[])
    }

    fn describe(&self, _: &Client, entry: &RawValue) -> Result<Option<Listed>, serde_json::Error> {
        let task: Task = serde_json::from_str(entry.get())?;
        Ok(Some(Listed::new(entry, task.id.str(), time(&task.updated_at), task.status().as_slice())))
    }

    fn fetch(&self, client: &Client, listed: &Listed) -> Result<Option<Snapshot>, Error> {
        let details = Answer::parse(&client.http.get(&["wham", "tasks", &listed.id], &[])?)?;
        let mut snapshot = Snapshot::about("listed", &listed.entry);
        let outcome = outcome(&listed.entry, details.member("current_assistant_turn"));
        snapshot.add("outcome", &to_raw_value(&outcome).map_err(|_| Error::Malformed)?);
        for name in ["task"].into_iter().chain(TURNS) {
            details.member(name).into_iter().for_each(|value| snapshot.add(name, value));
        }
        let has_messages = |line| Turns::default().parse(line).is_ok_and(|record| !record.messages.is_empty());
        Ok(snapshot.text.lines().skip(1).any(has_messages).then_some(snapshot))
    }

    fn parser(&self, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(Box::new(crate::load_state::<Turns>(state)?))
    }
}

/// [`RUNNING`], or a digest of the words that the turn ended with.
fn outcome(task: &RawValue, turn: Option<&RawValue>) -> String {
    let task: Task = serde_json::from_str(task.get()).unwrap_or_default();
    let turn: Turn = turn.and_then(|turn| serde_json::from_str(turn.get()).ok()).unwrap_or_default();
    let outputs: Vec<_> = turn.output_items.objects().map(|item| text_of(&item.content)).collect();
    let error = error_of(&turn.error);
    let has_ended = match [turn.turn_status.str(), task.status().unwrap_or_default()] {
        ["pending" | "in_progress", _] | ["", "pending" | "in_progress"] => false,
        ["completed" | "failed" | "cancelled", _] | [_, "completed" | "failed" | "cancelled"] => true,
        _ => !outputs.is_empty() || error.is_some(),
    };
    let digest = Key::of(&json::join(outputs)).with(error.unwrap_or_default());
    if has_ended { format!("{:016x}", digest.0) } else { RUNNING.to_owned() }
}

#[derive(Default, Serialize, Deserialize)]
struct Turns {
    /// The task's, for turns that have no time.
    updated: Option<i64>,
    /// Stands in for the id of a turn that has none.
    prompt: Key,
    /// Tells apart such turns when their prompts are alike.
    outcome: Option<String>,
}

impl Parser for Turns {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let line: Line = serde_json::from_str(raw)?;
        if let Some(task) = line.listed.object() {
            self.updated = time(&task.updated_at);
            // A diff holds all changes so far, and the turns between two snapshots are never seen.
            let mut record = heading(task.title, time(&task.created_at), &[Figure::ToolCalls, Figure::Lines]);
            // A session starts with its first message, and the first turn may have no time or never be seen.
            record
                .messages
                .extend(record.time.map(|_| Message::new(Key::of("created"), Kind::Notice, "Task created.")));
            return Ok(record);
        }
        if let Some(outcome) = line.outcome.string() {
            self.outcome = Some(outcome);
        }
        let turns = [line.current_user_turn, line.current_assistant_turn, line.current_diff_task_turn];
        Ok(turns.into_iter().find_map(Field::object).map(|turn| self.turn(turn)).unwrap_or_default())
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(self)
    }
}

impl Turns {
    fn turn(&mut self, turn: Turn) -> Record<'static> {
        let asked = turn.input_items.objects().filter(|item| matches!(item.role.str(), "user" | ""));
        let prompt = json::join(asked.map(|item| text_of(&item.content)));
        if !prompt.is_empty() {
            self.prompt = Key::of(&prompt);
        }
        let id = turn.id.text().map(|id| Key::of(&id));
        let key = id.unwrap_or(self.prompt);
        let said = |kind, text: Cow<'static, str>| Message::said(key.nth(kind as u64).with(&text), kind, text);

        let mut messages = Vec::from_iter(match self.outcome.as_deref().filter(|_| id.is_none()) {
            // It cannot have its key yet, and as a prompt it would count again when it does.
            Some(RUNNING) => said(Kind::Notice, prompt),
            Some(outcome) => Message::said(key.with(outcome), Kind::Prompt, prompt),
            None => said(Kind::Prompt, prompt),
        });
        for entry in turn.worklog.get("messages").map_or(&[][..], Arguments::items) {
            let is_reply = entry.get("author").is_some_and(|author| author.str("role") == "assistant");
            let parts = entry.get("content").and_then(|content| content.get("parts")).filter(|_| is_reply);
            messages.extend(parts.and_then(|parts| said(Kind::Reply, text_of(parts))));
        }
        for item in turn.output_items.objects() {
            messages.extend(said(Kind::Reply, text_of(&item.content)));
            // Later turns bring the same diff again until one changes it.
            let diff = item.diff.string().unwrap_or_else(|| item.output_diff.str("diff").to_owned());
            let result = Message::said(Key::of(&diff), Kind::ToolResult, diff);
            messages.extend(result.map(|result| Message { tool: Some("patch".into()), ..result }));
        }
        messages.extend(error_of(&turn.error).and_then(|error| said(Kind::Notice, error.to_owned().into())));
        Record { time: time(&turn.created_at).or(self.updated), messages, ..Record::default() }
    }
}

fn error_of<'a>(error: &'a Arguments) -> Option<&'a str> {
    ["message", "code"].map(|name| error.str(name)).into_iter().find(|text| !text.is_empty())
}

/// Each part is a string, or an object that may have text.
fn text_of(parts: &Arguments) -> Cow<'static, str> {
    json::join(parts.items().iter().map(|part| part.get("text").unwrap_or(part).0.str().to_owned().into()))
}
