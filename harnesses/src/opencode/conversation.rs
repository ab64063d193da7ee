//! Reads one session's rows.
//!
//! A fork gives its copies new ids, and the upgrade to 2.x drops the ids of parts. Both keep each message's time and
//! the order of its parts, so keys are made of those.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::records::{Block, Data, Row};
use super::usage::Meter;
use super::{outputs, quoted, tools};
use crate::json::Field;
use crate::{Fact, Key, Kind, Message, Parser, Record, Relation, TitleRank};

const UNTITLED: [&str; 2] = ["New session - ", "Child session - "];
/// Comes before a reply that no model wrote, whose one tool call is a `!` command.
const RUN_BY_USER: &str = "The following tool was executed by the user";
const TO_SUBAGENT: &str = "You are a subagent spawned by another session.\n";

#[derive(Default, Serialize, Deserialize)]
pub struct Conversation {
    is_subagent: bool,
    /// Messages from before this are a fork's copies.
    created: Option<i64>,
    meter: Meter,
    /// The latest message of each sort, and how many before it had the same time.
    latest: Vec<(Key, Key, u64)>,
    current: Current,
    /// A prompt that has no reply yet.
    asked: Option<Key>,
    /// The key for the summary that 1.x was last asked for.
    compaction: Option<Key>,
    next_is_users_command: bool,
    /// The notice of a failure that the end of the turn would repeat.
    failure: Option<Key>,
}

/// The message whose parts are being read.
#[derive(Default, Serialize, Deserialize)]
struct Current {
    key: Key,
    /// Its time, or failing that its id.
    moment: Key,
    time: Option<i64>,
    role: Role,
    seen: Seen,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum Role {
    User,
    #[default]
    Model,
    Summary,
    UsersCommand,
}

#[derive(Default, Serialize, Deserialize)]
struct Seen {
    texts: u64,
    asides: u64,
    thoughts: u64,
    tools: u64,
    images: u64,
}

fn next(count: &mut u64) -> u64 {
    std::mem::replace(count, *count + 1)
}

impl Parser for Conversation {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let mut row: Row = serde_json::from_str(raw)?;
        let (table, mut record) = (std::mem::take(&mut row.table), Record::default());
        match table.str() {
            "project" | "todo" | "event_sequence" | "blob" | "blob_ref" => {}
            outputs::TABLE => (record.time, record.messages) = (self.current.time, vec![outputs::message(raw)?]),
            _ if matches!(row.data, Field::Text(_)) => return quoted::parse(self, table.str(), &row),
            "session" | "session_v2" => self.session(row, &mut record),
            "message" | "session_message" => self.message(row, &mut record),
            "part" | "session_part" => {
                self.part(row.data.object().unwrap_or_default(), &mut record);
                record.time = self.current.time;
                // While 2.x writes a reply, its parts are rows of their own that stand for its content.
                record.messages.iter_mut().for_each(|message| message.revises |= table.str() == "session_part");
            }
            other => record.unknown = Some(other.to_owned()),
        }
        Ok(record)
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(self)
    }
}

impl Conversation {
    fn session(&mut self, row: Row, record: &mut Record) {
        let file = row.data.object().unwrap_or_default();
        record.time = row.time_created.number().or(file.began());
        self.created = record.time;
        self.meter.begin_session(&row.version.text().or(file.version.text()).unwrap_or_default());
        record.facts.extend(row.directory.string().or(file.directory.string()).map(Fact::started_in));
        let title = row.title.string().or(file.title.string());
        let title = title.filter(|title| !UNTITLED.iter().any(|start| title.starts_with(start)));
        record.facts.extend(title.map(|title| Fact::Title(TitleRank::Generated, title)));
        let parent = row.parent_id.string().or(file.parent_id.string());
        self.is_subagent = parent.is_some();
        let forked = row.fork_session_id.string().map(|original| Fact::Parent(Relation::Fork, original));
        record.facts.extend(parent.map(|parent| Fact::Parent(Relation::Subagent, parent)).or(forked));
    }

    fn message<'a>(&mut self, row: Row<'a>, record: &mut Record<'a>) {
        let mut data = row.data.object().unwrap_or_default();
        let sort = row.kind.text().or(std::mem::take(&mut data.role).text()).unwrap_or_default();
        let time = data.began().or(row.time_created.number());
        let by_id = || Key::of(row.id.str()).with(data.id.str());
        let moment = time.map_or_else(by_id, |time| Key::default().nth(time as u64));
        let key = self.key_at(&sort, moment);
        self.current = Current { key, moment, time, role: Role::User, seen: Seen::default() };
        record.time = time;
        match &*sort {
            "user" => {
                let images = data.files.objects().filter(Block::is_image).count() as u32;
                let mut text = data.text.text().unwrap_or_default();
                if let Some(task) = text.strip_prefix(TO_SUBAGENT) {
                    text = task.to_owned().into();
                }
                if images > 0 || !text.trim().is_empty() {
                    record.messages.push(Message { images, ..self.text(text) });
                }
            }
            "assistant" => self.reply(data, record),
            "shell" => record.messages = tools::shell(key, data),
            "compaction" => {
                record.usage.extend(self.meter.running_total(key, data.tokens));
                let text = data.summary.text().or(data.error.object().map(|error| error.text().into()));
                record.messages.extend(Message::said(key.nth(0), Kind::Notice, text.unwrap_or_default()));
            }
            "idle" => {
                let key = self.failure.take().unwrap_or(key);
                let error = data.error.object();
                record.messages.extend(error.and_then(|error| Message::said(key, Kind::Notice, error.text())));
            }
            "synthetic" => self.next_is_users_command |= data.text.str() == RUN_BY_USER,
            "system" | "skill" | "model-switched" | "agent-switched" | "location-switched" => {}
            other => record.unknown = Some(format!("message {other}")),
        }
    }

    fn key_at(&mut self, sort: &str, moment: Key) -> Key {
        let sort = Key::of(sort);
        let before = self.latest.iter().position(|(other, ..)| *other == sort).map(|at| self.latest.swap_remove(at));
        let repeats = before.filter(|(_, then, _)| *then == moment).map_or(0, |(.., repeats)| repeats + 1);
        self.latest.push((sort, moment, repeats));
        sort.nth(moment.0 as u64).nth(repeats)
    }

    fn reply<'a>(&mut self, data: Data<'a>, record: &mut Record<'a>) {
        let key = self.current.key;
        self.current.role = match std::mem::take(&mut self.next_is_users_command) {
            true => Role::UsersCommand,
            false if data.summary.is_true() => Role::Summary,
            false => Role::Model,
        };
        // Sessions that a script starts can share a prompt and its times.
        let landmark = if self.current.time < self.created { Fact::Landmark } else { Fact::OwnLandmark };
        record.facts.extend(self.asked.take().map(|asked| landmark(asked.nth(key.0 as u64))));
        self.meter.begin_request(&data);
        record.usage.extend(self.meter.step(key, data.tokens));
        data.content.objects().for_each(|part| self.part(part, record));
        self.current.seen = Seen::default();
        let error = data.error.object().and_then(|error| Message::said(key.with("error"), Kind::Notice, error.text()));
        self.failure = error.as_ref().map(|error| error.key);
        record.messages.extend(error);
    }

    fn part<'a>(&mut self, part: Data<'a>, record: &mut Record<'a>) {
        self.current.time = self.current.time.max(part.began());
        let Current { key, role, ref mut seen, .. } = self.current;
        match part.kind.str() {
            "text" if part.synthetic.is_true() || part.text.str().trim().is_empty() => {
                self.next_is_users_command |= part.text.str() == RUN_BY_USER;
                seen.texts += u64::from(role != Role::User);
            }
            "text" => {
                let text = part.text.text().unwrap_or_default();
                record.messages.push(match part.ignored.is_true() && role == Role::User {
                    true => Message::new(key.with("aside").nth(next(&mut seen.asides)), Kind::Notice, text),
                    false => self.text(text),
                });
            }
            "reasoning" => {
                let key = key.with("thought").nth(next(&mut seen.thoughts));
                record.messages.extend(Message::said(key, Kind::Thinking, part.text.text().unwrap_or_default()));
            }
            "tool" => {
                let kind = if role == Role::UsersCommand { Kind::UserCommand } else { Kind::ToolCall };
                record.messages.extend(tools::messages(key.with("tool").nth(next(&mut seen.tools)), kind, part));
            }
            "step-finish" => record.usage.extend(self.meter.step(key, part.tokens)),
            "compaction" => self.compaction = Some(self.key_at("compaction", self.current.moment)),
            // A slash command that a subagent is to run. The call that follows holds its text.
            "subtask" => self.next_is_users_command = true,
            "file" if part.mime.str().starts_with("image/") => self.image(part, record),
            "step-start" | "patch" | "snapshot" | "file" | "agent" | "retry" => {}
            other => record.unknown = Some(format!("part {other}")),
        }
    }

    /// In 1.x an image is a row of its own. An empty prompt goes with it, which counts only if the prompt has no text.
    fn image<'a>(&mut self, part: Data<'a>, record: &mut Record<'a>) {
        let Current { key, role, ref mut seen, .. } = self.current;
        let own_key = key.with("image").nth(next(&mut seen.images));
        let image = Message::new(own_key, Kind::Notice, part.filename.text().unwrap_or_default());
        let kind = if self.is_subagent { Kind::Task } else { Kind::Prompt };
        if role == Role::User && kind == Kind::Prompt && seen.texts == 0 {
            self.asked = Some(key.with(""));
        }
        let prompt = Message::new(if role == Role::User { key.nth(0) } else { own_key }, kind, "");
        record.messages.extend([Message { images: 1, ..image }, prompt]);
    }

    fn text<'a>(&mut self, text: Cow<'a, str>) -> Message<'a> {
        let (key, number) = (self.current.key, next(&mut self.current.seen.texts));
        let (key, kind) = match self.current.role {
            // Programs add further texts to a prompt, which is one all the same.
            Role::User if number > 0 => (key, Kind::Notice),
            Role::User if self.is_subagent => (key, Kind::Task),
            Role::User => {
                self.asked = Some(key.with(text.lines().next().unwrap_or_default()));
                (key, Kind::Prompt)
            }
            Role::Summary => (self.compaction.unwrap_or(key), Kind::Notice),
            Role::Model | Role::UsersCommand => (key, Kind::Reply),
        };
        Message { revises: self.current.seen.images > 0, ..Message::new(key.nth(number), kind, text) }
    }
}
