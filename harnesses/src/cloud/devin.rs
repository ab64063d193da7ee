//! Devin's sessions, through version 3 of its API.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::client::bearer;
use super::paging::{Paging, every_page};
use super::{Api, Client, EVERYONE, Error, Listed, Login, Need, Pager, SIX_HOURS, Service, Snapshot, heading, time};
use crate::json::{Blocks, Field, Object};
use crate::{Fact, Figure, Key, Kind, Message, Parser, Record, Relation, Start, StateError};

pub static DEVIN: Service = Service {
    source: "devin-cloud",
    short_name: "devin",
    label: "Devin cloud sessions",
    url: "https://api.devin.ai",
    key_hint: "a Devin key that starts with cog_",
    sweep_every: SIX_HOURS,
    glance_every: None,
    organization: Need::Required,
    user: Need::Required,
    api: &Devin,
};

const PAGING: Paging = Paging { items: "items", size: ("first", 200), parameter: "after", next: Some("end_cursor") };
const ID_PREFIX: &str = "devin-";

struct Devin;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    session: Object<'a, Session<'a>>,
    message: Object<'a, Said<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Session<'a> {
    session_id: Field<'a>,
    title: Field<'a>,
    status: Field<'a>,
    created_at: Field<'a>,
    updated_at: Field<'a>,
    user_id: Field<'a>,
    parent_session_id: Field<'a>,
    pull_requests: Blocks<'a, PullRequest<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct PullRequest<'a> {
    pr_url: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Said<'a> {
    event_id: Field<'a>,
    source: Field<'a>,
    message: Field<'a>,
    created_at: Field<'a>,
}

impl Api for Devin {
    fn headers(&self, login: Login) -> Vec<(&'static str, String)> {
        vec![bearer(login)]
    }

    fn list(&self, client: &Client, pager: &mut Pager) -> Result<Vec<Box<RawValue>>, Error> {
        pager.next_page(&client.http, &["v3", "organizations", &client.organization, "sessions"], &PAGING, &[])
    }

    fn describe(&self, client: &Client, entry: &RawValue) -> Result<Option<Listed>, serde_json::Error> {
        let session: Session = serde_json::from_str(entry.get())?;
        let listed = Listed::new(entry, session.session_id.str(), time(&session.updated_at), &[session.status.str()]);
        // An organization's key lists the sessions of all its members.
        Ok((client.user == EVERYONE || session.user_id.text().is_some_and(|user| user == client.user))
            .then_some(listed))
    }

    fn fetch(&self, client: &Client, listed: &Listed) -> Result<Option<Snapshot>, Error> {
        let id = format!("{ID_PREFIX}{}", listed.id.strip_prefix(ID_PREFIX).unwrap_or(&listed.id));
        let path = ["v3", "organizations", &client.organization, "sessions", &id, "messages"];
        Ok(Snapshot::about("session", &listed.entry).with("message", &every_page(&client.http, &path, &PAGING)?))
    }

    fn parser(&self, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(Box::new(crate::load_state::<Conversation>(state)?))
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Conversation {
    /// Another session started this one, and its request is yet to come.
    awaits_task: bool,
    messages: u64,
}

impl Parser for Conversation {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let line: Line = serde_json::from_str(raw)?;
        if let Some(session) = line.session.object() {
            let mut record = heading(session.title, time(&session.created_at), &[Figure::ToolCalls, Figure::Lines]);
            let repository = |request: PullRequest| Some(request.pr_url.str().rsplit_once("/pull/")?.0.to_owned());
            let remote = session.pull_requests.objects().find_map(repository);
            record.facts.push(Fact::Start(Start { remote, ..Start::default() }));
            let parent = session.parent_session_id.string();
            self.awaits_task = parent.is_some();
            record.facts.extend(parent.map(|parent| Fact::Parent(Relation::Subagent, parent)));
            return Ok(record);
        }
        let Some(said) = line.message.object() else { return Ok(Record::default()) };
        self.messages += 1;
        let kind = match said.source.str() {
            "devin" => Kind::Reply,
            "user" if std::mem::take(&mut self.awaits_task) => Kind::Task,
            "user" => Kind::Prompt,
            _ => Kind::Notice,
        };
        let key = said.event_id.text().map_or(Key::default().nth(self.messages), |id| Key::of(&id));
        let message = Message::said(key, kind, said.message.text().unwrap_or_default());
        Ok(Record { time: time(&said.created_at), messages: message.into_iter().collect(), ..Record::default() })
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(self)
    }
}
