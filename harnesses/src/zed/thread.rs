//! Reads a thread's exported rows.
//!
//! Zed gives an old thread's messages new ids when it upgrades it, so keys are made from the prompts so far. It saves a
//! reply while it grows, so that is known by its place and never by its text.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::records::{Content, Data, Row, ToolResult, ToolUse};
use crate::json::{self, Arguments, Field};
use crate::{Fact, Key, Kind, LineCount, Message, Parser, Record, Relation, Start, TitleRank, Tokens, Usage};

#[derive(Default, Serialize, Deserialize)]
pub struct Thread {
    is_subagent: bool,
    /// Messages have no times. The first is given the thread's start, and the others the time when it was saved.
    created: Option<i64>,
    saved: Option<i64>,
    turn: Key,
    /// The number of the model's messages in the turn.
    step: u64,
    /// The turn's latest call, which sets a second attempt apart, and the number of texts since.
    last_call: (Key, u64),
}

impl Thread {
    fn header<'a>(&mut self, row: Row<'a>, record: &mut Record<'a>) {
        record.unknown = (!matches!(row.data, Field::Object(_))).then(|| "unreadable thread".to_owned());
        let data = row.data.object().unwrap_or_default();
        let snapshot = &data.initial_project_snapshot;
        self.saved = row.updated_at.time();
        self.created = row.created_at.time().or(snapshot.get("timestamp").and_then(|time| time.0.time()));
        self.is_subagent = !row.parent_id.str().is_empty();
        record.time = self.created.or(self.saved);

        let owned = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
        let tree = snapshot.get("worktree_snapshots").and_then(|trees| trees.items().first());
        let git = |name| owned(tree?.get("git_state")?.str(name));
        let cwd = tree.and_then(|tree| owned(tree.str("worktree_path")));
        let cwd = cwd.or_else(|| owned(row.folder_paths.str().lines().next()?));
        record.facts.push(Fact::Start(Start { cwd, branch: git("current_branch"), remote: git("remote_url") }));
        let title = row.summary.string().filter(|title| title != "New Thread");
        record.facts.extend(title.map(|title| Fact::Title(TitleRank::Generated, title)));
        record.facts.extend(row.parent_id.string().map(|parent| Fact::Parent(Relation::Subagent, parent)));

        // `request_token_usage` holds only the last request of each turn. Some releases leave the total empty.
        let count = |name| data.cumulative_token_usage.count(name);
        let tokens = Tokens {
            input: count("input_tokens"),
            cache_read: count("cache_read_input_tokens"),
            cache_write: count("cache_creation_input_tokens"),
            cache_write_1h: 0,
            output: count("output_tokens"),
        };
        record.usage.extend(Usage::counted(Key::of(row.id.str()), data.model.str("model").to_owned(), tokens));
    }

    fn message<'a>(&mut self, mut data: Data<'a>, messages: &mut Vec<Message<'a>>) {
        let is_users = data.user.is_present() || data.role.str() == "user";
        let summary = data.compaction.str("Summary").to_owned();
        messages.extend(Message::said(self.turn.nth(self.step).with(&summary), Kind::Notice, summary));
        let body = std::mem::take(&mut data.user).object().or(std::mem::take(&mut data.agent).object());
        let (content, results) = match body {
            Some(body) => {
                let results = body.tool_results.object().map_or(Vec::new(), |results| results.0);
                (body.content.objects().collect(), results.into_iter().filter_map(|(_, it)| it.object()).collect())
            }
            None if data.is_hidden.is_true() || !matches!(data.role.str(), "user" | "assistant") => return,
            None => data.upgraded(),
        };
        if is_users {
            messages.extend(self.prompt(content));
        } else {
            self.step += 1;
            messages.extend(content.into_iter().filter_map(|part| self.part(part)));
        }
        messages.extend(results.into_iter().map(|result| self.result(result)));
    }

    fn prompt<'a>(&mut self, content: Vec<Content<'a>>) -> Option<Message<'a>> {
        let images = images_in(&content);
        let mut text = Cow::Borrowed("");
        for part in content {
            text += part.text.text().unwrap_or_default();
            text += Cow::Owned(part.mention.object().map_or(String::new(), |mention| mentioned(&mention.uri)));
        }
        if text.trim().is_empty() && images == 0 {
            return None;
        }
        (self.turn, self.step, self.last_call) = (self.turn.with(&text), 0, Default::default());
        let kind = if self.is_subagent { Kind::Task } else { Kind::Prompt };
        Some(Message { images, ..Message::new(self.turn, kind, text) })
    }

    fn key(&self, kind: Kind, name: &str) -> Key {
        self.turn.nth(self.step).nth(kind as u64).with(name)
    }

    fn part<'a>(&mut self, part: Content<'a>) -> Option<Message<'a>> {
        let (kind, text) = match (part.tool_use.object(), part.thinking.object()) {
            (Some(call), _) => return Some(self.call(call)),
            (_, Some(thinking)) => (Kind::Thinking, thinking.text.text()?),
            _ => (Kind::Reply, part.text.text()?),
        };
        let (call, texts) = self.last_call;
        let message = Message::said(self.key(kind, "").nth(call.0 as u64).nth(texts), kind, text)?;
        self.last_call.1 += 1;
        Some(message)
    }

    fn call<'a>(&mut self, call: ToolUse<'a>) -> Message<'a> {
        let wrapped = call.input.get("value").filter(|_| matches!(call.input.str("type"), "json" | "text"));
        let input = wrapped.unwrap_or(&call.input);
        let message = Message::new(self.key(Kind::ToolCall, call.id.str()), Kind::ToolCall, input.readable());
        self.last_call = (message.key, 0);
        Message { tool: call.name.text(), call_id: call.id.text(), ..message }.with_files(input)
    }

    fn result<'a>(&self, result: ToolResult<'a>) -> Message<'a> {
        let parts = match result.content {
            Field::Text(text) => vec![Content { text: Field::Text(text), ..Content::default() }],
            Field::Object(part) => vec![part],
            list => list.list().into_iter().filter_map(Field::object).collect(),
        };
        let (failed, images) = (result.is_error.is_true(), images_in(&parts));
        let lines = match result.output.object().filter(|edit| edit.new_text.is_present() && !failed) {
            Some(edit) if edit.diff.str().contains("@@ ") => LineCount::of_diff(edit.diff.str()),
            Some(edit) => LineCount::of_replacement(edit.old_text.str(), edit.new_text.str()),
            None => LineCount::default(),
        };
        let text = json::join(parts.into_iter().filter_map(|part| part.text.text()));
        let message = Message::new(self.key(Kind::ToolResult, result.tool_use_id.str()), Kind::ToolResult, text);
        Message { call_id: result.tool_use_id.text(), failed, images, lines, ..message }
    }
}

impl Parser for Thread {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let (row, mut record): (Row, _) = (serde_json::from_str(raw)?, Record::default());
        if row.table.str() == "threads" {
            self.header(row, &mut record);
        } else {
            record.time = self.created.take().or(self.saved);
            self.message(row.data.object().unwrap_or_default(), &mut record.messages);
        }
        Ok(record)
    }

    fn state(&self) -> Vec<u8> {
        crate::save_state(self)
    }
}

fn images_in(content: &[Content]) -> u32 {
    content.iter().filter(|part| part.image.is_present()).count() as u32
}

/// A mention is tagged with its kind, as in `{"File": {"abs_path": "/a"}}`.
fn mentioned(uri: &Arguments) -> String {
    let Field::Object(tagged) = &uri.0 else { return format!("@{}", uri.0.str()) };
    let mut names = tagged.0.iter().flat_map(|(_, target)| ["name", "abs_path", "url"].map(|name| target.str(name)));
    format!("@{}", names.find(|name| !name.is_empty()).unwrap_or_default())
}
