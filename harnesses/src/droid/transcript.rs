//! Reads the transcript of a session or a subagent.

use serde::{Deserialize, Serialize};

use crate::blocks::{self, Content, Dialect, Outcome, Sorted};
use crate::json::{Arguments, Field, Object};
use crate::lines::OpenEdits;
use crate::{Fact, Key, Kind, LineCount, Message, Parser, Record, Relation, TitleRank};

const DIALECT: Dialect = Dialect { user_text, edit, outcome };
const INJECTED: [(&str, &str); 2] =
    [("<system-reminder>", "</system-reminder>"), ("<system-notification>", "</system-notification>")];
const UNTITLED: [&str; 2] = ["New Session", "Start new session"];

#[derive(Default, Serialize, Deserialize)]
pub struct Transcript {
    is_subagent: bool,
    edits: OpenEdits,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    id: Field<'a>,
    timestamp: Field<'a>,
    message: Object<'a, Body<'a>>,
    summary_text: Field<'a>,
    cwd: Field<'a>,
    title: Field<'a>,
    session_title: Field<'a>,
    is_session_title_manually_set: Field<'a>,
    parent: Field<'a>,
    calling_session_id: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Body<'a> {
    role: Field<'a>,
    content: Content<'a>,
    /// Only what the program wrote has one.
    visibility: Field<'a>,
}

impl Transcript {
    fn start(&mut self, line: Line) -> Vec<Fact> {
        let rank = if line.is_session_title_manually_set.is_true() { TitleRank::Chosen } else { TitleRank::Generated };
        let mut titles = [line.session_title, line.title].into_iter().filter_map(Field::string);
        let caller = line.calling_session_id.string().map(|id| Fact::Parent(Relation::Subagent, id));
        self.is_subagent = caller.is_some();
        let facts = [
            line.cwd.string().map(Fact::started_in),
            titles.find(|title| !UNTITLED.contains(&title.as_str())).map(|title| Fact::Title(rank, title)),
            caller.or(line.parent.string().map(|id| Fact::Parent(Relation::Fork, id))),
        ];
        facts.into_iter().flatten().collect()
    }

    fn message<'a>(&mut self, body: Body<'a>, key: Key, record: &mut Record<'a>) {
        let speech = match (body.role.str(), body.visibility.str()) {
            ("assistant", "" | "both") => Kind::Reply,
            ("user", "") if self.is_subagent => Kind::Task,
            ("user", "") => Kind::Prompt,
            _ => Kind::Notice,
        };
        record.messages = DIALECT.read(body.content, key, speech, &mut self.edits);
        if body.visibility.str() == "llm_only" {
            record.messages.retain(|message| message.kind != Kind::Notice);
        }
        let is_asking = record.messages.iter().any(|message| matches!(message.kind, Kind::Prompt | Kind::Task));
        record.facts.extend(record.time.filter(|_| is_asking).map(|time| Fact::Landmark(key.nth(time as u64))));
    }
}

impl Parser for Transcript {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let line: Line = serde_json::from_str(raw)?;
        let mut record = Record { time: line.timestamp.time(), ..Record::default() };
        let key = Key::of(if line.id.is_present() { line.id.str() } else { raw.trim() });
        match line.kind.str() {
            "session_start" => record.facts = self.start(line),
            "message" => self.message(line.message.object().unwrap_or_default(), key, &mut record),
            "compaction_state" => {
                record.messages.extend(line.summary_text.text().map(|text| Message::new(key, Kind::Notice, text)));
            }
            "agent_turn_outcome" | "session_end" | "todo_state" => {}
            other => record.unknown = Some(other.to_owned()),
        }
        Ok(record)
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(self)
    }
}

fn user_text(mut text: &str) -> Option<Sorted<'_>> {
    while let Some((_, rest)) =
        INJECTED.iter().find_map(|(open, close)| text.trim_start().strip_prefix(open)?.split_once(close))
    {
        text = rest.trim_start();
    }
    let is_stop = matches!(text, "Request interrupted by user" | "Request cancelled by user");
    (!text.is_empty()).then_some((if is_stop { Kind::Notice } else { Kind::Prompt }, text.into()))
}

fn edit(tool: &str, input: &Arguments) -> Option<LineCount> {
    match tool {
        "Edit" => Some(blocks::lines_of_replacement(input)),
        "MultiEdit" => {
            let mut lines = LineCount::default();
            let changes = input.get("changes").into_iter().flat_map(Arguments::items);
            changes.for_each(|change| lines += blocks::lines_of_replacement(change));
            Some(lines)
        }
        "Create" => Some(LineCount::of_new_file(input.str("content"))),
        "ApplyPatch" => Some(blocks::lines_of_patch(input)),
        _ => None,
    }
}

/// The tools that change files answer with JSON in a string, which for an edit lists the lines of its diff.
fn outcome(content: Arguments) -> Outcome {
    let result = blocks::embedded(&content).unwrap_or_default();
    let failed = result.is_false("success");
    let diff = result.get("diffLines").map(|lines| {
        let sign = |line: &Arguments| match line.str("type") {
            "added" => '+',
            "removed" => '-',
            _ => ' ',
        };
        lines.items().iter().map(|line| format!("{}{}", sign(line), line.str("content"))).collect::<Vec<_>>()
    });
    drop(result);
    match diff {
        Some(diff) => {
            let lines = Some(LineCount::of_hunks(diff.iter().map(String::as_str)));
            Outcome { text: diff.join("\n").into(), failed, images: 0, lines }
        }
        None => Outcome { failed, ..Outcome::plain(content) },
    }
}
