//! Codex's cloud tasks. The service gives only a task's current turn, so turns add up from one snapshot to the next.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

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

struct Codex;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    listed: Object<'a, Task<'a>>,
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
        let status = task.task_status_display.get("latest_turn_status_display").map(|turn| turn.str("turn_status"));
        Ok(Some(Listed::new(entry, task.id.str(), time(&task.updated_at), status.as_slice())))
    }

    fn fetch(&self, client: &Client, listed: &Listed) -> Result<Option<Snapshot>, Error> {
        let details = Answer::parse(&client.http.get(&["wham", "tasks", &listed.id], &[])?)?;
        let mut snapshot = Snapshot::about("listed", &listed.entry);
        for name in ["task"].into_iter().chain(TURNS) {
            details.member(name).into_iter().for_each(|value| snapshot.add(name, value));
        }
        let has_messages = |line| Turns::default().parse(line).is_ok_and(|record| !record.messages.is_empty());
        Ok(snapshot.text.lines().any(has_messages).then_some(snapshot))
    }

    fn parser(&self, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(Box::new(crate::load_state::<Turns>(state)?))
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Turns {
    /// The task's, for turns that have no time.
    updated: Option<i64>,
    /// Stands in for the id of a turn that has none.
    prompt: Key,
}

impl Parser for Turns {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let line: Line = serde_json::from_str(raw)?;
        if let Some(task) = line.listed.object() {
            self.updated = time(&task.updated_at);
            // A diff holds all changes so far, and the turns between two snapshots are never seen.
            return Ok(heading(task.title, time(&task.created_at), &[Figure::ToolCalls, Figure::Lines]));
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
        let key = turn.id.text().map_or(self.prompt, |id| Key::of(&id));
        let said = |kind, text: Cow<'static, str>| Message::said(key.nth(kind as u64).with(&text), kind, text);

        let mut messages = Vec::from_iter(said(Kind::Prompt, prompt));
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
        let error = ["message", "code"].map(|name| turn.error.str(name)).into_iter().find(|text| !text.is_empty());
        messages.extend(error.and_then(|error| said(Kind::Notice, error.to_owned().into())));
        Record { time: time(&turn.created_at).or(self.updated), messages, ..Record::default() }
    }
}

/// Each part is a string, or an object that may have text.
fn text_of(parts: &Arguments) -> Cow<'static, str> {
    json::join(parts.items().iter().map(|part| part.get("text").unwrap_or(part).0.str().to_owned().into()))
}
