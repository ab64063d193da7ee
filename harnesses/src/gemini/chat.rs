//! Reads a chat: a log of updates, or in older releases one document. Both hold the same messages under the same ids.
//!
//! The log is not replayed. Its patches and rewinds only take from what the model sees, and an archive keeps all.

use serde::{Deserialize, Serialize};

use super::projects::HASH_LENGTH;
use super::records::Line;
use super::{parts, tools, typed};
use crate::json::{self, Field};
use crate::{Fact, Key, Kind, Message, Parser, Record, Relation, SessionName, StateError, TitleRank, Usage};

/// What the program makes the model say after a summary of compressed history.
const SUMMARY_ACCEPTED: &str = "Got it. Thanks for the additional context!";
/// How far back a prompt's copy can find its original.
const MOST_PROMPTS: usize = 256;

pub struct Chat {
    project: String,
    /// Stands in for the id when the header is lost.
    stem: String,
    parent: Option<String>,
    state: State,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    id: Option<String>,
    is_subagent: bool,
    /// The latest things that the user typed: the key of each one's text, and its own.
    prompts: Vec<(Key, Key)>,
    /// The message just before, if it was taken for a prompt or a task.
    last_prompt: Option<Key>,
    /// Compression writes the turns that it keeps again, under new ids, and then removes the old ones.
    is_copying: bool,
}

impl Chat {
    /// `name` is the file's path under `chats`.
    pub fn new(project: &str, name: &str, state: Option<&[u8]>) -> Result<Chat, StateError> {
        let mut steps = name.rsplit('/');
        let stem = steps.next().and_then(|file| file.split('.').next()).unwrap_or(name).to_owned();
        let parent = steps.next().map(str::to_owned);
        let mut state: State = crate::load_state(state)?;
        state.is_subagent |= parent.is_some();
        Ok(Chat { project: project.to_owned(), stem, parent, state })
    }

    fn header(&mut self, line: Line, record: &mut Record) {
        self.state.id = line.session_id.string();
        self.state.is_subagent |= line.session_kind.str() == "subagent";
        record.time = line.start_time.time();
        let hash = line.project_hash.string().filter(|hash| hash.len() == HASH_LENGTH);
        record.facts.push(Fact::FolderAlias(hash.unwrap_or_else(|| self.project.clone())));
        record.facts.extend(self.parent.clone().map(|parent| Fact::Parent(Relation::Subagent, parent)));
        self.title(line.summary, record);
    }

    /// A subagent's summary is its answer.
    fn title(&self, summary: Field, record: &mut Record) {
        let title = summary.string().filter(|_| self.parent.is_none());
        record.facts.extend(title.map(|title| Fact::Title(TitleRank::Generated, title)));
    }

    fn message<'a>(&mut self, line: Line<'a>, record: &mut Record<'a>) {
        let key = Key::of(if line.id.is_present() { line.id.str() } else { line.timestamp.str() });
        let last_prompt = self.state.last_prompt.take();
        record.time = record.time.max(line.timestamp.time());
        match line.kind.str() {
            "user" => self.user(line, key, record),
            "gemini" => self.reply(line, key, last_prompt, record),
            kind @ ("info" | "warning" | "error") => {
                let notice = Message::said(key, Kind::Notice, parts::text(parts::list(line.content)));
                record.messages.extend(notice.map(|notice| Message { failed: kind == "error", ..notice }));
            }
            other => record.unknown = Some(other.to_owned()),
        }
    }

    fn user<'a>(&mut self, line: Line<'a>, mut key: Key, record: &mut Record<'a>) {
        let state = &mut self.state;
        state.is_copying |= !state.prompts.is_empty() && typed::opens_history(&line.content);
        let Some(typed) = typed::sort(line.content, line.display_content) else { return };
        let words = Key::of(&typed.text);
        if let Some((_, original)) = state.prompts.iter().rfind(|(known, _)| state.is_copying && *known == words) {
            key = *original;
        } else {
            if state.prompts.len() == MOST_PROMPTS {
                state.prompts.remove(0);
            }
            state.prompts.push((words, key));
            state.last_prompt = (typed.kind == Kind::Prompt).then_some(key);
        }
        let kind = if state.is_subagent && typed.kind != Kind::Notice { Kind::Task } else { typed.kind };
        record.messages.push(Message { images: typed.images, ..Message::new(key, kind, typed.text) });
        record.messages.extend(typed.output.map(|output| Message::new(key.with("output"), Kind::ToolResult, output)));
    }

    fn reply<'a>(&mut self, line: Line<'a>, key: Key, last_prompt: Option<Key>, record: &mut Record<'a>) {
        // The program's own words and its copies of earlier replies name no model.
        let is_real = line.model.is_present() || line.tokens.is_present() || matches!(line.content, Field::Text(_));
        let text = parts::text(parts::list(line.content));
        if text == SUMMARY_ACCEPTED && !line.tokens.is_present() {
            self.state.is_copying = true;
            // A summary that lacks its tags has passed for a prompt, and only this shows that it was none.
            let notice = Message::new(last_prompt.unwrap_or(key), Kind::Notice, "The conversation was compressed");
            record.messages.push(Message { revises: last_prompt.is_some(), ..notice });
        } else if is_real {
            self.state.is_copying = false;
            record.messages.extend(line.thoughts.objects().zip(0..).filter_map(|(thought, index)| {
                let text = json::join([thought.subject, thought.description].into_iter().filter_map(Field::text));
                Message::said(key.with("thought").nth(index), Kind::Thinking, text)
            }));
            record.messages.extend(Message::said(key, Kind::Reply, text));
        }
        for (call, index) in line.tool_calls.objects().zip(0..) {
            tools::read(call, key.nth(index), record);
        }
        let model = line.model.text().unwrap_or_default();
        record.usage.extend(line.tokens.object().and_then(|counts| Usage::counted(key, model, counts.tokens())));
    }
}

impl Parser for Chat {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let line: Line = serde_json::from_str(raw)?;
        let mut record = Record::default();
        if line.kind.is_present() {
            let is_reply = line.kind.str() == "gemini";
            self.message(line, &mut record);
            // A reply is written again as it grows, and its last copy is the right one.
            record.messages.iter_mut().for_each(|message| message.revises |= is_reply);
        } else if !line.session_id.str().is_empty() {
            self.header(line, &mut record);
        } else if let Some(set) = line.set.object() {
            self.title(set.summary, &mut record);
            if set.messages.is_present() {
                set.messages.objects().for_each(|message| self.message(message, &mut record));
                self.state.is_copying = false;
            }
        } else if line.patch.is_present() || line.rewind_to.is_present() {
            self.state.is_copying = false;
        } else {
            record.unknown = Some("update".to_owned());
        }
        record.session = Some(SessionName::new(self.state.id.as_ref().unwrap_or(&self.stem)));
        Ok(record)
    }

    /// The whole document serves as its header.
    fn split<'a>(&mut self, file: &'a str) -> Result<Vec<&'a str>, serde_json::Error> {
        Ok(std::iter::once(file).chain(json::messages_of(file)?).collect())
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(&self.state)
    }
}
