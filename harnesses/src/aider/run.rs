//! Reads a run's exported rows. Aider does not say what an edit changed, and rounds its tokens.

use serde::{Deserialize, Serialize};

use crate::json::Field;
use crate::{EditedFile, Fact, Figure, Key, Kind, Message, Parser, Record};

/// The tag around a model's reasoning ends in a hash.
const THINKING: (&str, &str) = ("<thinking-content-", "</thinking-content-");
/// Aider has no tools, and its edits stand for their calls.
const APPLIED_EDIT: &str = "Applied edit to ";
const REPORTS: [&str; 2] = ["Tokens: ", "Cost: "];

#[derive(Default, Serialize, Deserialize)]
pub struct Run {
    /// The run's start is the only time that it has.
    time: Option<i64>,
    /// Stands for the prompts so far.
    turn: Key,
    blocks_in_turn: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Row<'a> {
    folder: Field<'a>,
    started: Field<'a>,
    author: Field<'a>,
    text: Field<'a>,
}

/// Aider does not record the time zone, so this machine's is assumed.
pub fn local_time(written: &str) -> Option<i64> {
    Some(jiff::tz::TimeZone::system().to_timestamp(written.parse().ok()?).ok()?.as_millisecond())
}

impl Parser for Run {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let (row, mut record): (Row, _) = (serde_json::from_str(raw)?, Record::default());
        let text = row.text.str();
        self.blocks_in_turn += 1;
        let key = self.turn.nth(self.blocks_in_turn);
        match row.author.str() {
            "user" => {
                let typed = unmarked(text, "####").collect::<Vec<_>>().join("\n");
                let key = self.turn.with(&typed);
                (self.turn, self.blocks_in_turn) = (key, 0);
                // The text of `/ask` and the like is written again, as a prompt.
                let kind = if typed.starts_with(['/', '!']) { Kind::UserCommand } else { Kind::Prompt };
                record.messages.extend(Message::said(key, kind, typed).filter(|message| message.text != "<blank>"));
            }
            "model" => {
                let (thinking, reply) = without_thinking(text).unwrap_or(("", text));
                let said =
                    |(kind, text): (Kind, &str)| Message::said(key.nth(kind as u64), kind, text.trim().to_owned());
                record.messages.extend([(Kind::Thinking, thinking), (Kind::Reply, reply)].into_iter().filter_map(said));
            }
            "aider" => {
                let lines = unmarked(text, ">").filter(|line| !REPORTS.iter().any(|start| line.starts_with(start)));
                let (edits, others): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with(APPLIED_EDIT));
                record.messages.extend(edits.into_iter().zip(0..).map(|(line, index)| {
                    let call = Message::new(
                        key.with("edit").nth(index),
                        Kind::ToolCall,
                        line[APPLIED_EDIT.len()..].to_owned(),
                    );
                    Message { tool: Some("edit".into()), files: vec![EditedFile::new(call.text.trim())], ..call }
                }));
                record.messages.extend(Message::said(key, Kind::Notice, others.join("\n")));
            }
            // What Aider prints as it starts is much the same in every run.
            "banner" => {}
            _ => {
                self.time = local_time(row.started.str());
                record.facts.extend(row.folder.text().map(Fact::started_in));
                record.facts.push(Fact::Unrecorded(Figure::Lines));
            }
        }
        Ok(Record { time: self.time, ..record })
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(self)
    }
}

fn unmarked<'t>(text: &'t str, mark: &'t str) -> impl Iterator<Item = &'t str> {
    let unmark = move |line: &'t str| line.strip_prefix(mark).map(|rest| rest.strip_prefix(' ').unwrap_or(rest));
    text.lines().map(move |line| unmark(line).unwrap_or(line).trim_end())
}

/// The reasoning and the rest.
fn without_thinking(reply: &str) -> Option<(&str, &str)> {
    let (_, inside) = reply.strip_prefix(THINKING.0)?.split_once('>')?;
    let (thinking, after) = inside.split_once(THINKING.1)?;
    Some((thinking, after.split_once('>')?.1))
}
