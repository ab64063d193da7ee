//! Reads an agent transcript, as JSON lines or in the older plain text.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::TranscriptPath;
use super::cli::{Block, blocks};
use super::text::{sent_at, typed, unredacted};
use crate::edits::is_edit;
use crate::json::{self, Blocks, Field, Object};
use crate::{EditedFile, Fact, Figure, Key, Kind, Message, Parser, Record, Relation, StateError};

const ROLES: [(&str, Kind); 3] = [("user:", Kind::Prompt), ("assistant:", Kind::Reply), ("A:", Kind::Reply)];
const STEPS: [(&str, Kind); 3] =
    [("[Thinking]", Kind::Thinking), ("[Tool call]", Kind::ToolCall), ("[Tool result]", Kind::ToolResult)];

pub struct Transcript {
    slug: String,
    parent: Option<String>,
    is_text: bool,
    state: State,
}

/// Nothing has an id. A turn is known by its prompt and how often that was typed before, which a rewrite leaves alone.
#[derive(Default, Serialize, Deserialize)]
struct State {
    started: bool,
    prompts: Vec<Key>,
    turn: Key,
    steps: u64,
    /// The prompt's time, or the latest call. It sets apart the texts of another attempt at the turn.
    after: Key,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    role: Field<'a>,
    message: Object<'a, Body<'a>>,
    #[serde(rename = "type")]
    kind: Field<'a>,
    error: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Body<'a> {
    content: Blocks<'a, Block<'a>>,
}

impl Transcript {
    pub(super) fn new(file: &TranscriptPath, state: Option<&[u8]>) -> Result<Transcript, StateError> {
        let (slug, parent) = (file.slug.to_owned(), file.parent.map(str::to_owned));
        Ok(Transcript { slug, parent, is_text: file.is_text, state: crate::load_state(state)? })
    }

    fn prompt(&mut self, sent: &str, images: u32, record: &mut Record) {
        let text = typed(sent);
        if text.is_empty() && images == 0 {
            return;
        }
        let State { prompts, turn, steps, after, .. } = &mut self.state;
        let prompt = Key::of(text);
        (*turn, *steps) = (prompt.nth(prompts.iter().filter(|earlier| **earlier == prompt).count() as u64), 0);
        prompts.push(prompt);
        let kind = if self.parent.is_some() { Kind::Task } else { Kind::Prompt };
        record.time = sent_at(sent);
        *after = turn.nth(record.time.unwrap_or(0) as u64);
        record.messages.push(Message { images, ..Message::new(*turn, kind, text.to_owned()) });
    }

    fn step<'a>(&mut self, kind: Kind, text: impl Into<Cow<'a, str>>) -> Message<'a> {
        let text = text.into();
        let State { turn, steps, after, .. } = &mut self.state;
        *steps += 1;
        if matches!(kind, Kind::ToolCall | Kind::Notice) {
            *after = turn.nth(*steps).with(&text);
            return Message::new(*after, kind, text);
        }
        // Any other text can be longer in the file's next version.
        Message::new(after.nth(*steps).nth(kind as u64), kind, text)
    }

    fn said<'a>(&mut self, kind: Kind, text: &str) -> Option<Message<'a>> {
        let text = unredacted(text);
        (!text.is_empty()).then(|| self.step(kind, text.to_owned()))
    }

    fn line<'a>(&mut self, line: Line<'a>, record: &mut Record<'a>) {
        let content = blocks(line.message.object().unwrap_or_default().content);
        match (line.role.str(), line.kind.str()) {
            ("user", _) => {
                let images = content.iter().filter(|block| block.kind.str() == "image").count() as u32;
                self.prompt(&json::join(content.into_iter().filter_map(|block| block.text.text())), images, record);
            }
            ("assistant", _) => record.messages.extend(content.into_iter().filter_map(|block| {
                match block.kind.str() {
                    "tool_use" => Some(
                        Message { tool: block.name.text(), ..self.step(Kind::ToolCall, block.input.readable()) }
                            .with_files(&block.input),
                    ),
                    "thinking" => self.said(Kind::Thinking, block.thinking.str()),
                    _ => self.said(Kind::Reply, block.text.str()),
                }
            })),
            ("", "error" | "turn_ended") => {
                let notice = self.said(Kind::Notice, line.error.str());
                record.messages.extend(notice.map(|notice| Message { failed: true, ..notice }));
            }
            ("", other) | (other, _) => record.unknown = Some(other.to_owned()),
        }
    }

    fn passage<'a>(&mut self, raw: &'a str, record: &mut Record<'a>) {
        let (kind, text) = marked(raw, &ROLES).or_else(|| marked(raw, &STEPS)).unwrap_or((Kind::Reply, raw));
        match kind {
            Kind::Prompt => self.prompt(&text.replace("\r\n", "\n"), 0, record),
            Kind::ToolCall | Kind::ToolResult => {
                let (tool, rest) = text.split_once('\n').unwrap_or((text, ""));
                let lines: Vec<_> =
                    rest.trim_end().lines().map(|line| line.strip_prefix("  ").unwrap_or(line)).collect();
                let tool = Some(Cow::Borrowed(tool.trim())).filter(|tool| !tool.is_empty());
                if kind == Kind::ToolCall || !lines.is_empty() {
                    let edits = kind == Kind::ToolCall && tool.as_deref().is_some_and(is_edit);
                    let path = lines.iter().find_map(|line| line.strip_prefix("path: ")).filter(|_| edits);
                    let files = Vec::from_iter(path.map(EditedFile::new));
                    record.messages.push(Message { tool, files, ..self.step(kind, lines.join("\n")) });
                }
            }
            _ => record.messages.extend(self.said(kind, &text.replace("\r\n", "\n"))),
        }
    }
}

impl Parser for Transcript {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let mut record = Record::default();
        if self.is_text {
            self.passage(raw, &mut record);
        } else {
            self.line(serde_json::from_str(raw)?, &mut record);
        }
        if !std::mem::replace(&mut self.state.started, true) {
            // An edit that failed looks like one that worked.
            record.facts.extend([Fact::FolderAlias(self.slug.clone()), Fact::Unrecorded(Figure::Lines)]);
            record.facts.extend(self.parent.clone().map(|parent| Fact::Parent(Relation::Subagent, parent)));
        }
        Ok(record)
    }

    fn split<'a>(&mut self, file: &'a str) -> Result<Vec<&'a str>, serde_json::Error> {
        let (mut passages, mut start, mut at) = (Vec::new(), 0, 0);
        let (mut after_blank, mut in_fence, mut in_query, mut is_users) = (true, false, false, false);
        for line in file.split_inclusive('\n') {
            // A block of code can have a line that starts as a turn does.
            let role = marked(line, &ROLES).filter(|(_, rest)| !in_fence || after_blank || rest.trim().is_empty());
            if !in_query && (role.is_some() || !is_users && marked(line, &STEPS).is_some()) {
                passages.push(&file[start..at]);
                (start, in_fence, is_users) = (at, false, matches!(role, Some((Kind::Prompt, _))));
            }
            in_query = is_users && (in_query || line.contains("<user_query>")) && !line.contains("</user_query>");
            in_fence ^= line.starts_with("```");
            after_blank = line.trim().is_empty();
            at += line.len();
        }
        passages.push(&file[start..]);
        passages.retain(|passage| !passage.trim().is_empty());
        Ok(passages)
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(&self.state)
    }
}

fn marked<'t>(text: &'t str, markers: &[(&str, Kind)]) -> Option<(Kind, &'t str)> {
    markers.iter().find_map(|(marker, kind)| Some((*kind, text.strip_prefix(marker)?)))
}
