//! Jules's sessions and their activities.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::paging::{Answer, Paging, every_page};
use super::{Api, Client, Error, Listed, Login, Need, Pager, SIX_HOURS, Service, Snapshot, heading, or_if_gone};
use crate::json::{self, Arguments, Blocks, Field, Object};
use crate::{Fact, Figure, Key, Kind, Message, Parser, Record, Start, StateError};

pub static JULES: Service = Service {
    source: "jules",
    short_name: "jules",
    label: "Jules",
    url: "https://jules.googleapis.com/v1alpha",
    key_hint: "an API key from Jules's settings",
    sweep_every: SIX_HOURS,
    glance_every: None,
    organization: Need::Unused,
    user: Need::Unused,
    api: &Jules,
};

const SESSIONS: Paging =
    Paging { items: "sessions", size: ("pageSize", 100), parameter: "pageToken", next: Some("nextPageToken") };
const ACTIVITIES: Paging = Paging { items: "activities", ..SESSIONS };

struct Jules;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    session: Object<'a, Session<'a>>,
    activity: Object<'a, Activity<'a>>,
    output: Object<'a, Artifact<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Session<'a> {
    name: Field<'a>,
    title: Field<'a>,
    prompt: Field<'a>,
    state: Field<'a>,
    create_time: Field<'a>,
    update_time: Field<'a>,
    source_context: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Activity<'a> {
    name: Field<'a>,
    create_time: Field<'a>,
    description: Field<'a>,
    user_messaged: Object<'a, Event<'a>>,
    agent_messaged: Object<'a, Event<'a>>,
    plan_generated: Object<'a, Event<'a>>,
    progress_updated: Object<'a, Event<'a>>,
    session_failed: Object<'a, Event<'a>>,
    artifacts: Blocks<'a, Artifact<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Event<'a> {
    user_message: Field<'a>,
    agent_message: Field<'a>,
    title: Field<'a>,
    description: Field<'a>,
    reason: Field<'a>,
    plan: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Artifact<'a> {
    change_set: Arguments<'a>,
    bash_output: Arguments<'a>,
    media: Arguments<'a>,
}

impl Api for Jules {
    fn headers(&self, login: Login) -> Vec<(&'static str, String)> {
        vec![("x-goog-api-key", login.key.to_owned())]
    }

    fn list(&self, client: &Client, pager: &mut Pager) -> Result<Vec<Box<RawValue>>, Error> {
        pager.next_page(&client.http, &["sessions"], &SESSIONS, &[])
    }

    fn describe(&self, _: &Client, entry: &RawValue) -> Result<Option<Listed>, serde_json::Error> {
        let session: Session = serde_json::from_str(entry.get())?;
        let id = session.name.str().trim_start_matches("sessions/");
        Ok(Some(Listed::new(entry, id, session.update_time.time(), &[session.state.str()])))
    }

    fn fetch(&self, client: &Client, listed: &Listed) -> Result<Option<Snapshot>, Error> {
        let activities = every_page(&client.http, &["sessions", &listed.id, "activities"], &ACTIVITIES);
        // A new session's activities are not found for a while.
        let activities = or_if_gone(activities, Vec::new())?;
        let outputs = Answer::parse(listed.entry.get()).and_then(|session| session.list("outputs")).unwrap_or_default();
        let has_prompt = serde_json::from_str(listed.entry.get())
            .is_ok_and(|session: Session| !session.prompt.str().trim().is_empty());

        let mut snapshot = Snapshot::about("session", &listed.entry);
        activities.iter().for_each(|activity| snapshot.add("activity", activity));
        // The session's line has them too, but they belong at the end of the conversation.
        outputs.iter().for_each(|output| snapshot.add("output", output));
        snapshot.is_unfinished = activities.is_empty();
        Ok((has_prompt || !activities.is_empty() || !outputs.is_empty()).then_some(snapshot))
    }

    fn parser(&self, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(Box::new(crate::load_state::<Conversation>(state)?))
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Conversation {
    /// The key of the session's prompt, until there has been an activity. The first may repeat it.
    prompt: Option<Key>,
    activities: u64,
    /// The latest time so far, for the outputs, which have none.
    latest: Option<i64>,
}

impl Parser for Conversation {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let line: Line = serde_json::from_str(raw)?;
        Ok(match (line.session.object(), line.activity.object(), line.output.object()) {
            (Some(session), ..) => self.session(session),
            (_, Some(activity), _) => self.activity(activity),
            (.., Some(output)) => {
                let messages = Vec::from_iter(result(&output, Key::of(raw)));
                Record { time: self.latest, messages, ..Record::default() }
            }
            _ => Record::default(),
        })
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(self)
    }
}

impl Conversation {
    fn session<'a>(&mut self, session: Session<'a>) -> Record<'a> {
        // Each patch holds all changes so far, so no patch tells what one edit did.
        let mut record = heading(session.title, session.create_time.time(), &[Figure::ToolCalls, Figure::Lines]);
        self.latest = session.update_time.time().or(record.time);
        let context = session.source_context;
        let remote = context.str("source").strip_prefix("sources/github/").map(|at| format!("https://github.com/{at}"));
        let branch = context.get("githubRepoContext").map(|repository| repository.str("startingBranch").to_owned());
        record.facts.push(Fact::Start(Start { cwd: None, branch: branch.filter(|name| !name.is_empty()), remote }));
        let key = *self.prompt.insert(Key::of(session.prompt.str()));
        record.messages.extend(Message::said(key, Kind::Prompt, session.prompt.text().unwrap_or_default()));
        record
    }

    fn activity<'a>(&mut self, activity: Activity<'a>) -> Record<'a> {
        self.activities += 1;
        self.latest = self.latest.max(activity.create_time.time());
        let own_key = activity.name.text().map_or(Key::default().nth(self.activities), |name| Key::of(&name));
        let (kind, text) = if let Some(event) = activity.user_messaged.object() {
            (Kind::Prompt, event.user_message.text())
        } else if let Some(event) = activity.agent_messaged.object() {
            (Kind::Reply, event.agent_message.text())
        } else if let Some(event) = activity.plan_generated.object() {
            (Kind::Reply, Some(plan(&event.plan)))
        } else if let Some(event) = activity.progress_updated.object() {
            (Kind::Reply, Some(json::join([event.title.text(), event.description.text()].into_iter().flatten())))
        } else if let Some(event) = activity.session_failed.object() {
            (Kind::Notice, event.reason.text().or(Some("The session failed.".into())))
        } else {
            (Kind::Notice, activity.description.text())
        };
        let text = text.unwrap_or_default();
        let repeated = self.prompt.take().filter(|prompt| kind == Kind::Prompt && *prompt == Key::of(&text));
        let mut messages = Vec::from_iter(Message::said(repeated.unwrap_or(own_key), kind, text));
        messages
            .extend((0..).zip(activity.artifacts.objects()).filter_map(|(at, made)| result(&made, own_key.nth(at))));
        Record { time: activity.create_time.time(), messages, ..Record::default() }
    }
}

fn plan(plan: &Arguments) -> Cow<'static, str> {
    let steps = plan.get("steps").map_or(&[][..], Arguments::items);
    let lines = (1..).zip(steps).flat_map(|(number, step): (u32, _)| {
        [format!("{number}. {}", step.str("title")), step.str("description").to_owned()].map(Cow::Owned)
    });
    json::join(lines)
}

fn result(artifact: &Artifact, key: Key) -> Option<Message<'static>> {
    let of = |tool: &'static str, key, text: String| Message {
        tool: Some(tool.into()),
        ..Message::new(key, Kind::ToolResult, text)
    };
    let command = &artifact.bash_output;
    if let Some(patch) = artifact.change_set.get("gitPatch").map(|patch| patch.str("unidiffPatch")) {
        // Every later activity brings the same patch again.
        (!patch.is_empty()).then(|| of("patch", Key::of(patch), patch.to_owned()))
    } else if command.0.is_present() {
        let failed = command.get("exitCode").and_then(|code| code.0.number()).is_some_and(|code| code != 0);
        Some(Message { failed, ..of("bash", key, format!("$ {}\n{}", command.str("command"), command.str("output"))) })
    } else {
        let is_image = artifact.media.str("mimeType").starts_with("image/");
        is_image.then(|| Message { images: 1, ..of("media", key, String::new()) })
    }
}
