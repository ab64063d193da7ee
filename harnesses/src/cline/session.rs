//! Reads the messages of a session or a subagent of the CLI.

use serde::Deserialize;

use super::tools;
use crate::blocks::{Content, Dialect, Sorted};
use crate::json::{self, Field, Object};
use crate::lines::OpenEdits;
use crate::{Fact, Key, Kind, Parser, Record, Relation, Tokens, Usage};

const DIALECT: Dialect = Dialect { user_text, edit: tools::edit, outcome: tools::outcome };
/// How the texts begin that the program sends as if the user had typed them.
const INJECTED: [&str; 2] = ["[TASK RESUMPTION]", "The user approved switching to act mode."];
const NOTICES: [&str; 9] = [
    "auto_compaction",
    "compaction",
    "compaction_budget_emergency",
    "compaction_summary",
    "completion_reminder",
    "loop_detection_notice",
    "manual_compaction",
    "mistake_stop_notice",
    "recovery_notice",
];

#[derive(Default)]
pub struct Session {
    parent: Option<String>,
    started: bool,
    edits: OpenEdits,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Entry<'a> {
    id: Field<'a>,
    role: Field<'a>,
    ts: Field<'a>,
    content: Content<'a>,
    metadata: Object<'a, Metadata<'a>>,
    model_info: Object<'a, ModelInfo<'a>>,
    metrics: Object<'a, Metrics<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Metadata<'a> {
    kind: Field<'a>,
    display_role: Field<'a>,
    /// How many of the user's turns the message stands for.
    user_run_span: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ModelInfo<'a> {
    id: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Metrics<'a> {
    /// With both cache figures.
    input_tokens: Field<'a>,
    output_tokens: Field<'a>,
    cache_read_tokens: Field<'a>,
    cache_write_tokens: Field<'a>,
}

impl Session {
    pub fn of_subagent(parent: &str) -> Session {
        Session { parent: Some(parent.to_owned()), ..Session::default() }
    }
}

impl Parser for Session {
    fn split<'a>(&mut self, file: &'a str) -> Result<Vec<&'a str>, serde_json::Error> {
        Ok(json::messages_of(file)?.collect())
    }

    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let entry: Entry = serde_json::from_str(raw)?;
        let mut record = Record { time: entry.ts.number(), ..Record::default() };
        if let Some(parent) = self.parent.as_ref().filter(|_| !std::mem::replace(&mut self.started, true)) {
            // Only the parent's manifest names the folder.
            record.facts = vec![Fact::Parent(Relation::Subagent, parent.clone()), Fact::FolderAlias(parent.clone())];
        }
        let metadata = entry.metadata.object().unwrap_or_default();
        let by_program = matches!(metadata.display_role.str(), "system" | "status" | "error")
            || metadata.user_run_span.number() == Some(0)
            || NOTICES.contains(&metadata.kind.str());
        let speech = match entry.role.str() {
            _ if by_program => Kind::Notice,
            "assistant" => Kind::Reply,
            "user" if self.parent.is_some() => Kind::Task,
            "user" => Kind::Prompt,
            other => return Ok(Record { unknown: Some(other.to_owned()), ..record }),
        };
        let id = entry.id.text();
        let key = Key::of(id.as_deref().unwrap_or(raw));
        record.messages = DIALECT.read(entry.content, key, speech, &mut self.edits);
        for message in &mut record.messages {
            message.failed |= metadata.display_role.str() == "error";
            if id.is_some() && matches!(message.kind, Kind::Prompt | Kind::Task | Kind::UserCommand) {
                record.facts.push(Fact::Landmark(key.with(&message.text)));
            }
        }
        if let Some(metrics) = entry.metrics.object() {
            let (cache_read, cache_write) = (metrics.cache_read_tokens.count(), metrics.cache_write_tokens.count());
            let tokens = Tokens::of_whole_prompt(
                metrics.input_tokens.count(),
                cache_read,
                cache_write,
                metrics.output_tokens.count(),
            );
            let model = entry.model_info.object().and_then(|model| model.id.text()).unwrap_or_default();
            record.usage.push(Usage { key: key.with("usage"), model, tokens });
        }
        Ok(record)
    }
}

fn user_text(text: &str) -> Option<Sorted<'_>> {
    if text.starts_with("[SYSTEM]") {
        return None;
    }
    let own = element(text, "user_input").map_or(text, |(_, inside)| inside);
    let after_notice = own.strip_prefix("<mode_notice>").and_then(|rest| rest.split_once("</mode_notice>"));
    let own = after_notice.map_or(own, |(_, rest)| rest.trim_start());
    if let Some((attributes, arguments)) = element(own, "user_command") {
        let command = attributes.split('"').nth(1).unwrap_or_default();
        return Some((Kind::UserCommand, format!("/{command} {arguments}").into()));
    }
    let is_injected = INJECTED.iter().any(|start| own.starts_with(start));
    (!is_injected).then_some((Kind::Prompt, own.into()))
}

/// The attributes and the content of an element that makes up all of `text`.
fn element<'t>(text: &'t str, tag: &str) -> Option<(&'t str, &'t str)> {
    let opened = text.trim().strip_prefix('<')?.strip_prefix(tag)?;
    opened.strip_suffix('>')?.strip_suffix(tag)?.strip_suffix("</")?.split_once('>')
}
