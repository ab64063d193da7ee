//! Cursor's cloud agents. Version 1 of the API lists them, and only version 0 gives a conversation.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::paging::{Answer, Paging, every_page};
use super::{Api, Client, Error, Listed, Login, Need, Pager, Service, Snapshot, heading, or_if_gone};
use crate::json::{Blocks, Field, Object};
use crate::{Fact, Figure, Key, Kind, Message, Parser, Record, Start, StateError};

pub static CURSOR: Service = Service {
    source: "cursor-cloud",
    short_name: "cursor",
    label: "Cursor cloud agents",
    url: "https://api.cursor.com",
    key_hint: "an API key from Cursor's dashboard",
    sweep_every: Duration::from_hours(1),
    glance_every: Some(Duration::from_mins(1)),
    organization: Need::Unused,
    user: Need::Unused,
    api: &Cursor,
};

const PAGING: Paging = Paging { items: "items", size: ("limit", 100), parameter: "cursor", next: Some("nextCursor") };

struct Cursor;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    agent: Object<'a, Agent<'a>>,
    run: Object<'a, Agent<'a>>,
    message: Object<'a, Said<'a>>,
}

/// An agent, or one of its runs.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Agent<'a> {
    id: Field<'a>,
    name: Field<'a>,
    status: Field<'a>,
    created_at: Field<'a>,
    updated_at: Field<'a>,
    latest_run_id: Field<'a>,
    branch_name: Field<'a>,
    repos: Blocks<'a, Repository<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Repository<'a> {
    url: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Said<'a> {
    id: Field<'a>,
    #[serde(rename = "type")]
    kind: Field<'a>,
    text: Field<'a>,
}

impl Api for Cursor {
    fn headers(&self, login: Login) -> Vec<(&'static str, String)> {
        vec![("authorization", format!("Basic {}", BASE64_STANDARD.encode(format!("{}:", login.key))))]
    }

    fn list(&self, client: &Client, pager: &mut Pager) -> Result<Vec<Box<RawValue>>, Error> {
        pager.next_page(&client.http, &["v1", "agents"], &PAGING, &[])
    }

    fn describe(&self, _: &Client, entry: &RawValue) -> Result<Option<Listed>, serde_json::Error> {
        let agent: Agent = serde_json::from_str(entry.get())?;
        let status = [agent.status.str(), agent.latest_run_id.str()];
        Ok(Some(Listed::new(entry, agent.id.str(), agent.updated_at.time(), &status)))
    }

    fn look_up(&self, client: &Client, id: &str) -> Result<Box<RawValue>, Error> {
        let body = client.http.get(&["v1", "agents", id], &[])?;
        Answer::parse(&body)?.member("id").ok_or(Error::NotFound)?;
        RawValue::from_string(body).map_err(|_| Error::Malformed)
    }

    fn fetch(&self, client: &Client, listed: &Listed) -> Result<Option<Snapshot>, Error> {
        // Only the agent's own page names its repository.
        let agent = or_if_gone(self.look_up(client, &listed.id).map(Some), None)?;
        // Before the messages, so that none is missing from a run that is seen to be over.
        let runs = or_if_gone(every_page(&client.http, &["v1", "agents", &listed.id, "runs"], &PAGING), Vec::new())?;

        let mut snapshot = Snapshot::about("agent", agent.as_ref().unwrap_or(&listed.entry));
        for run in &runs {
            snapshot.add("run", run);
            snapshot.is_unfinished |= serde_json::from_str(run.get())
                .is_ok_and(|run: Agent| matches!(run.status.str(), "CREATING" | "RUNNING"));
        }
        let conversation = match client.http.get(&["v0", "agents", &listed.id, "conversation"], &[]) {
            // It is neither deleted nor too new, so version 0 has ended or does not know this agent.
            Err(Error::NotFound) if agent.is_some() && !snapshot.is_unfinished => return Err(Error::Withheld),
            body => Answer::parse(&body?)?,
        };
        Ok(snapshot.with("message", &conversation.list("messages")?))
    }

    fn parser(&self, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(Box::new(crate::load_state::<Conversation>(state)?))
    }
}

/// When something was created and last updated.
type Span = (Option<i64>, Option<i64>);

/// Messages have no times. Each prompt starts a run, so it takes that run's start, and its replies the run's end.
#[derive(Default, Serialize, Deserialize)]
struct Conversation {
    agent: Span,
    /// Oldest first.
    runs: Vec<Span>,
    prompts: usize,
    messages: u64,
}

impl Parser for Conversation {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let line: Line = serde_json::from_str(raw)?;
        if let Some(agent) = line.agent.object() {
            self.agent = (agent.created_at.time(), agent.updated_at.time());
            let mut record = heading(agent.name, self.agent.0, &[Figure::ToolCalls, Figure::Lines]);
            let remote = agent.repos.objects().find_map(|repository| repository.url.string());
            let remote = remote.map(|url| if url.contains(':') { url } else { format!("https://{url}") });
            record.facts.push(Fact::Start(Start { cwd: None, branch: agent.branch_name.string(), remote }));
            return Ok(record);
        }
        if let Some(run) = line.run.object() {
            self.runs.push((run.created_at.time(), run.updated_at.time()));
            self.runs.sort();
        }
        Ok(line.message.object().map(|said| self.message(said)).unwrap_or_default())
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(self)
    }
}

impl Conversation {
    fn message<'a>(&mut self, said: Said<'a>) -> Record<'a> {
        self.messages += 1;
        let kind = match said.kind.str() {
            "user_message" => Kind::Prompt,
            "assistant_message" => Kind::Reply,
            other => return Record { unknown: Some(other.to_owned()), ..Record::default() },
        };
        self.prompts += usize::from(kind == Kind::Prompt);
        let (start, end) = self.runs.get(self.prompts.saturating_sub(1)).copied().unwrap_or_default();
        let time = match kind {
            Kind::Prompt => start.or(self.agent.0.filter(|_| self.prompts == 1)),
            _ => end,
        };
        let key = said.id.text().map_or(Key::default().nth(self.messages), |id| Key::of(&id)).nth(kind as u64);
        let message = Message::said(key, kind, said.text.text().unwrap_or_default());
        Record { time: time.or(self.agent.1), messages: message.into_iter().collect(), ..Record::default() }
    }
}
