//! Reads the transcript of a session or a subagent.

use std::mem::take;

use serde::{Deserialize, Serialize};

use super::records::{Block, Body, Line, NOT_CONVERSATION, Origin};
use super::text::{changed_lines, describe_call, flatten, sort_user_text};
use crate::json::{Blocks, Field, Object};
use crate::lines::OpenEdits;
use crate::{Fact, Key, Kind, Message, Parser, Record, Relation, SessionName, Start, StateError, TitleRank, Usage};

/// The model name of replies that the program made up itself.
const NO_MODEL: &str = "<synthetic>";
/// How far back a record of an inline subagent can find its parent record.
const MOST_SIDECHAIN_RECORDS: usize = 256;

pub struct Transcript {
    id: String,
    is_subagent: bool,
    state: State,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    started: bool,
    /// A subagent's parent session, or the session that a fork was last seen to copy.
    parent: Option<String>,
    /// Whether the first request since the last prompt has been made a landmark.
    request_marked: bool,
    edits: OpenEdits,
    /// Release 1.0 writes subagents into the parent's file: recent records of theirs, each with its chain's first.
    sidechains: Vec<(Key, Key)>,
}

impl Transcript {
    pub fn of_session(id: &str, state: Option<&[u8]>) -> Result<Transcript, StateError> {
        let state = crate::load_state(state)?;
        Ok(Transcript { id: id.to_owned(), is_subagent: false, state })
    }

    pub fn of_subagent(id: &str, parent: Option<&str>, state: Option<&[u8]>) -> Result<Transcript, StateError> {
        let mut transcript = Transcript { is_subagent: true, ..Transcript::of_session(id, state)? };
        transcript.state.parent = transcript.state.parent.or(parent.map(str::to_owned));
        Ok(transcript)
    }

    /// Works out which session a conversation record belongs to, and where that session came from.
    fn place(&mut self, line: &mut Line, key: Key, record: &mut Record) {
        let mut subagent_of = None;
        let mut is_first = !self.state.started;
        if self.is_subagent {
            let parent = self.state.parent.get_or_insert_with(|| line.session_id.str().to_owned());
            record.session = Some(SessionName::within(&self.id, parent));
            subagent_of = Some(parent.as_str());
        } else if line.is_sidechain.is_true() {
            let chain = self.sidechain(Key::of(line.parent_uuid.str()), key);
            record.session = Some(SessionName::within(&self.id, &format!("sidechain-{:x}", chain.0)));
            (subagent_of, is_first) = (Some(self.id.as_str()), chain == key);
        } else {
            self.note_copy(line, record);
        }
        if is_first {
            let (cwd, branch) = (take(&mut line.cwd).string(), take(&mut line.git_branch).string());
            self.state.started |= cwd.is_some() && (self.is_subagent || subagent_of.is_none());
            record.facts.push(Fact::Start(Start { cwd, branch, remote: None }));
            let parent = subagent_of.filter(|parent| !parent.is_empty());
            record.facts.extend(parent.map(|parent| Fact::Parent(Relation::Subagent, parent.to_owned())));
        }
    }

    fn sidechain(&mut self, parent: Key, key: Key) -> Key {
        let chains = &mut self.state.sidechains;
        let chain = chains.iter().rev().find(|(record, _)| *record == parent).map_or(key, |(_, chain)| *chain);
        if chains.len() == MOST_SIDECHAIN_RECORDS {
            chains.remove(0);
        }
        chains.push((key, chain));
        chain
    }

    /// A fork of a fork names its grandparent first, so the last session named is the parent.
    fn note_copy(&mut self, line: &Line, record: &mut Record) {
        let branched = match &line.forked_from {
            Field::Object(origin) => origin.session_id.str(),
            _ => "",
        };
        let mut named = [branched, line.request_session_id.str(), line.session_id.str()].into_iter();
        if let Some(parent) = named.find(|id| !id.is_empty() && *id != self.id)
            && self.state.parent.as_deref() != Some(parent)
        {
            self.state.parent = Some(parent.to_owned());
            record.facts.push(Fact::Parent(Relation::Fork, parent.to_owned()));
        }
    }

    fn user<'a>(&mut self, line: Line<'a>, key: Key, record: &mut Record<'a>) {
        let (results, content) = match line.message.object().unwrap_or_default().content {
            Field::List(blocks) => {
                let is_result =
                    |block: &_| matches!(block, Field::Object(Block { kind, .. }) if kind.str() == "tool_result");
                let (results, rest): (Vec<_>, _) = blocks.into_iter().partition(is_result);
                (results, Field::List(rest))
            }
            other => (Vec::new(), other),
        };
        let by_program = line.is_compact_summary.is_true() || !results.is_empty() || is_not_human(&line.origin);
        let mut outcome = line.tool_use_result.object().filter(|_| results.len() == 1);
        for (index, block) in results.into_iter().filter_map(Field::object).enumerate() {
            let failed = block.is_error.is_true();
            let asked = self.state.edits.close(block.tool_use_id.str());
            // A subagent's file has no outcomes, so there the call has to tell what changed.
            let lines = outcome.take().and_then(changed_lines).or(asked).filter(|_| !failed).unwrap_or_default();
            let (text, images) = flatten(block.content);
            let result = Message::new(part_key(key, index), Kind::ToolResult, text);
            record.messages.push(Message { call_id: block.tool_use_id.text(), failed, images, lines, ..result });
        }
        if !line.is_meta.is_true() {
            self.user_text(content, by_program, key, record);
        }
    }

    fn user_text<'a>(&mut self, content: Blocks<'a, Block<'a>>, by_program: bool, key: Key, record: &mut Record<'a>) {
        let otherwise = match (by_program, &record.session) {
            (true, _) => Kind::Notice,
            (false, Some(_)) => Kind::Task,
            (false, None) => Kind::Prompt,
        };
        let (text, images) = flatten(content);
        let (kind, text) = sort_user_text(text, otherwise);
        if !text.trim().is_empty() || images > 0 {
            let key = part_key(key, record.messages.len());
            // Copies begin at a session's start or at a compaction, and both open with text like this.
            record.facts.push(Fact::Landmark(key.with(&text)));
            record.messages.push(Message { images, ..Message::new(key, kind, text) });
            self.state.request_marked = false;
        }
    }

    fn assistant<'a>(&mut self, line: Line<'a>, key: Key, record: &mut Record<'a>) {
        let Body { id, model, content, usage } = line.message.object().unwrap_or_default();
        let failed = line.is_api_error_message.is_true();
        let is_real = model.str() != NO_MODEL;
        let speech = if is_real && !failed { Kind::Reply } else { Kind::Notice };
        let blocks = match content {
            Field::Text(text) => {
                vec![Block { kind: Field::Text("text".into()), text: Field::Text(text), ..Block::default() }]
            }
            list => list.objects().collect(),
        };
        for (index, block) in blocks.into_iter().enumerate() {
            let key = part_key(key, index);
            record.messages.extend(match block.kind.str() {
                "text" => block.text.text().map(|text| Message { failed, ..Message::new(key, speech, text) }),
                "thinking" => block.thinking.text().map(|text| Message::new(key, Kind::Thinking, text)),
                "tool_use" | "server_tool_use" | "mcp_tool_use" => Some(self.call(block, key)),
                kind if kind.ends_with("_tool_result") => {
                    let result = Message::new(key, Kind::ToolResult, flatten(block.content).0);
                    Some(Message { call_id: block.tool_use_id.text(), ..result })
                }
                _ => None,
            });
        }
        let Some(mut counts) = usage.object().filter(|_| is_real) else { return };
        let request = id.text().map_or(key, |id| Key::of(&id)).with("usage");
        record.usage.push(Usage { key: request, model: model.text().unwrap_or_default(), tokens: counts.tokens() });
        // An advisor's tokens are billed on top of the reply's; other iterations are already in its figures.
        let advisors = take(&mut counts.iterations).objects().filter(|turn| turn.kind.str() == "advisor_message");
        record.usage.extend(advisors.zip(0..).map(|(turn, index)| Usage {
            key: request.nth(index),
            tokens: turn.tokens(),
            model: turn.model.text().unwrap_or_default(),
        }));
        if !std::mem::replace(&mut self.state.request_marked, true) {
            record.facts.push(Fact::Landmark(request.nth(counts.tokens().cache_read as u64)));
        }
    }

    fn call<'a>(&mut self, block: Block<'a>, key: Key) -> Message<'a> {
        let (text, edit) = describe_call(block.name.str(), &block.input);
        if let Some(lines) = edit {
            self.state.edits.open(block.id.str(), lines);
        }
        Message { tool: block.name.text(), call_id: block.id.text(), ..Message::new(key, Kind::ToolCall, text) }
            .with_files(&block.input)
    }

    /// A prompt that was sent during a turn is recorded only as an attachment.
    fn attachment<'a>(&mut self, line: Line<'a>, key: Key, record: &mut Record<'a>) {
        if let Some(queued) = line.attachment.object().filter(|attachment| attachment.kind.str() == "queued_command") {
            let is_prompt = matches!(queued.command_mode.str(), "prompt" | "");
            let by_program = !is_prompt || queued.is_meta.is_true() || is_not_human(&queued.origin);
            self.user_text(queued.prompt, by_program, key, record);
        }
    }

    fn system<'a>(&mut self, line: Line<'a>, key: Key, record: &mut Record<'a>) {
        if matches!(line.subtype.str(), "local_command" | "compact_boundary")
            && let Some(text) = line.content.text()
        {
            self.user_text(Field::Text(text), true, key, record);
        }
    }
}

impl Parser for Transcript {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let mut line: Line = serde_json::from_str(raw)?;
        let mut record = Record { time: line.timestamp.time(), ..Record::default() };
        let title = |rank, title: Field| title.string().map(|title| Fact::Title(rank, title));
        let read = match line.kind.str() {
            "user" => Self::user,
            "assistant" => Self::assistant,
            "attachment" => Self::attachment,
            "system" => Self::system,
            other => {
                record.facts.extend(match other {
                    "custom-title" => title(TitleRank::Chosen, line.custom_title),
                    "ai-title" => title(TitleRank::Generated, line.ai_title),
                    "summary" => line.summary.string().map(|text| Fact::TitleAt(Key::of(line.leaf_uuid.str()), text)),
                    _ => {
                        record.unknown = (!NOT_CONVERSATION.contains(&other)).then(|| other.to_owned());
                        None
                    }
                });
                return Ok(record);
            }
        };
        let original = match &line.forked_from {
            Field::Object(origin) => origin.message_uuid.str(),
            _ => "",
        };
        let key = Key::of([original, line.uuid.str()].into_iter().find(|id| !id.is_empty()).unwrap_or(raw.trim()));
        self.place(&mut line, key, &mut record);
        read(self, line, key, &mut record);
        Ok(record)
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(&self.state)
    }
}

fn is_not_human(origin: &Object<Origin>) -> bool {
    matches!(origin, Field::Object(origin) if !matches!(origin.kind.str(), "human" | ""))
}

/// A record's first message has the record's own key, so that a summary can name it.
fn part_key(record: Key, index: usize) -> Key {
    if index == 0 { record } else { record.nth(index as u64) }
}
