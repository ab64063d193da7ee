//! Copilot's coding agent, through the calls that `gh agent-task` makes. That command itself lists only the newest
//! session of each pull request, and prints a log only as text for a terminal.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::client::bearer;
use super::paging::Paging;
use super::{Api, Client, Error, Listed, Login, Need, Pager, SIX_HOURS, Service, Snapshot, heading, time};
use crate::json::{Arguments, Blocks, Field, Object};
use crate::{Figure, Key, Kind, Message, Parser, Record, StateError};

pub static COPILOT: Service = Service {
    source: "copilot-cloud",
    short_name: "copilot",
    label: "Copilot coding agent",
    url: "https://api.githubcopilot.com",
    key_hint: "a GitHub token, such as `gh auth token` prints",
    sweep_every: SIX_HOURS,
    glance_every: None,
    organization: Need::Unused,
    user: Need::Unused,
    api: &Copilot,
};

const PAGING: Paging = Paging { items: "sessions", size: ("page_size", 50), parameter: "page_number", next: None };
/// The steps that prepare the machine are logged as calls of this tool, but no model makes them.
const SET_UP: &str = "run_setup";

struct Copilot;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    session: Object<'a, Session<'a>>,
    log: Object<'a, Chunk<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Session<'a> {
    id: Field<'a>,
    name: Field<'a>,
    state: Field<'a>,
    created_at: Field<'a>,
    last_updated_at: Field<'a>,
    error: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Chunk<'a> {
    id: Field<'a>,
    created: Field<'a>,
    choices: Blocks<'a, Choice<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Choice<'a> {
    delta: Object<'a, Delta<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Delta<'a> {
    role: Field<'a>,
    content: Field<'a>,
    reasoning_text: Field<'a>,
    tool_calls: Blocks<'a, Call<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Call<'a> {
    id: Field<'a>,
    function: Object<'a, Function<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Function<'a> {
    name: Field<'a>,
    arguments: Field<'a>,
}

impl Api for Copilot {
    fn headers(&self, login: Login) -> Vec<(&'static str, String)> {
        let (integration, version) = ("copilot-4-cli".to_owned(), "2026-01-09".to_owned());
        vec![bearer(login), ("copilot-integration-id", integration), ("x-github-api-version", version)]
    }

    fn list(&self, client: &Client, pager: &mut Pager) -> Result<Vec<Box<RawValue>>, Error> {
        pager.next_page(&client.http, &["agents", "sessions"], &PAGING, &[("sort", "last_updated_at,desc")])
    }

    fn describe(&self, _: &Client, entry: &RawValue) -> Result<Option<Listed>, serde_json::Error> {
        let session: Session = serde_json::from_str(entry.get())?;
        Ok(Some(Listed::new(entry, session.id.str(), time(&session.last_updated_at), &[session.state.str()])))
    }

    fn fetch(&self, client: &Client, listed: &Listed) -> Result<Option<Snapshot>, Error> {
        let log = client.http.get(&["agents", "sessions", &listed.id, "logs"], &[])?;
        let events = log.lines().filter_map(|line| line.strip_prefix("data:")).map(str::trim);
        // An event that is not JSON is kept as a string.
        let keep = |event: &str| serde_json::from_str(event).or_else(|_| serde_json::value::to_raw_value(event)).ok();
        let events: Vec<Box<RawValue>> = events.filter_map(keep).collect();
        if events.is_empty() && log.trim_start().starts_with('<') {
            return Err(Error::Malformed);
        }
        let has_chunks = events.iter().any(|event| event.get().starts_with('{'));
        Ok(Snapshot::about("session", &listed.entry).with("log", &events).filter(|_| has_chunks))
    }

    fn parser(&self, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(Box::new(crate::load_state::<Log>(state)?))
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Log {
    /// The session's, for chunks that have no time.
    updated: Option<i64>,
    chunks: u64,
    /// Calls without an id that have begun and not ended: what each does, its response's key and its own.
    open: Vec<(Key, Key, Key)>,
}

impl Log {
    /// With no id, a call's end is known only by repeating its tool and arguments. Returns the keys of its start.
    fn pair(&mut self, what: Key, response: Key, has_output: bool) -> (Key, Key) {
        if let Some(place) = self.open.iter().position(|(open, ..)| *open == what) {
            let (_, response, call) = self.open.remove(place);
            return (response, call);
        }
        let call = what.nth(self.chunks);
        self.open.extend((!has_output).then_some((what, response, call)));
        (response, call)
    }
}

impl Parser for Log {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let line: Line = serde_json::from_str(raw)?;
        if let Some(session) = line.session.object() {
            self.updated = time(&session.last_updated_at);
            // The log does not say whether an edit succeeded.
            let mut record = heading(session.name, time(&session.created_at), &[Figure::Lines]);
            record.messages.extend(Message::said(
                Key::of("error"),
                Kind::Notice,
                session.error.str("message").to_owned(),
            ));
            return Ok(record);
        }
        let Some(chunk) = line.log.object() else { return Ok(Record::default()) };
        self.chunks += 1;
        let key = chunk.id.text().map_or(Key::default().nth(self.chunks), |id| Key::of(&id));
        let deltas = chunk.choices.objects().filter_map(|choice| choice.delta.object());
        let messages = deltas.flat_map(|delta| messages(self, delta, key)).collect();
        Ok(Record { time: time(&chunk.created).or(self.updated), messages, ..Record::default() })
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(self)
    }
}

/// The chunks of one response share `key`. A call is logged again when it ends, with its output as the content.
fn messages<'a>(log: &mut Log, delta: Delta<'a>, mut key: Key) -> Vec<Message<'a>> {
    let said = |key: Key, kind, text: Field<'_>| {
        text.string().and_then(|text| Message::said(key.nth(kind as u64).with(&text), kind, text))
    };
    let (calls, mut messages) = (delta.tool_calls.objects().collect::<Vec<_>>(), Vec::new());
    let mut output = None;
    match delta.role.str() {
        _ if !calls.is_empty() => output = delta.content.text(),
        "system" | "developer" => {}
        "user" => messages.extend(said(key, Kind::Prompt, delta.content)),
        "tool" => messages.extend(said(key, Kind::ToolResult, delta.content)),
        _ => messages.extend(said(key, Kind::Reply, delta.content)),
    }
    for call in calls {
        let Function { name, arguments } = call.function.object().unwrap_or_default();
        let (tool, call_id) = (name.text(), call.id.text());
        if tool.as_deref() == Some(SET_UP) {
            output = None;
            continue;
        }
        let own;
        (key, own) = match &call_id {
            Some(id) => (key, Key::of(id)),
            None => log.pair(Key::of(tool.as_deref().unwrap_or_default()).with(arguments.str()), key, output.is_some()),
        };
        let part = |kind, text| Message {
            tool: tool.clone(),
            call_id: call_id.clone(),
            ..Message::new(own.nth(kind as u64), kind, text)
        };
        let input = Arguments::written(arguments.str());
        messages.push(part(Kind::ToolCall, input.readable().into()).with_files(&input));
        messages.extend(output.take().map(|output| part(Kind::ToolResult, output)));
    }
    said(key, Kind::Thinking, delta.reasoning_text).into_iter().chain(messages).collect()
}
