//! Reads one of the editor's bubbles: a prompt, a reply, a thought, or a tool call with its result.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::text::Asker;
use crate::edits::{asked_lines, is_edit};
use crate::json::{self, Arguments, Field, Object};
use crate::{Fact, Figure, Key, Kind, LineCount, Message, Record};

const USER: i64 = 1;
const COMPACTION: i64 = 22;
/// What a new file was before. It has the hash of no bytes, and may have no row.
const EMPTY_CONTENT: &str = "composer.content.e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
/// What the editor adds to a tool's arguments and results for its own use.
const BOOKKEEPING: [&str; 7] = [
    "afterContentId",
    "beforeContentId",
    "cloudAgentEdit",
    "noCodeblock",
    "options",
    "parsingResult",
    "requestedSandboxPolicy",
];

/// Files, by the key of their row.
pub type Contents = BTreeMap<String, String>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Bubble<'a> {
    pub bubble_id: Field<'a>,
    pub workspace_project_dir: Field<'a>,
    #[serde(rename = "type")]
    kind: Field<'a>,
    capability_type: Field<'a>,
    created_at: Field<'a>,
    timestamp: Field<'a>,
    timing_info: Arguments<'a>,
    text: Field<'a>,
    raw_text: Field<'a>,
    images: Field<'a>,
    thinking: Arguments<'a>,
    all_thinking_blocks: Arguments<'a>,
    error_details: Arguments<'a>,
    tool_former_data: Object<'a, Tool<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Tool<'a> {
    name: Field<'a>,
    tool_call_id: Field<'a>,
    status: Field<'a>,
    params: Arguments<'a>,
    raw_args: Arguments<'a>,
    result: Arguments<'a>,
    error: Arguments<'a>,
    additional_data: Arguments<'a>,
}

impl<'a> Bubble<'a> {
    pub fn time(&self) -> Option<i64> {
        let sent = || self.timing_info.get("clientRpcSendTime")?.0.number();
        self.created_at.time().or(self.created_at.number()).or_else(sent).or(self.timestamp.number())
    }

    pub fn read(self, id: &str, asker: Asker, contents: &Contents, record: &mut Record<'a>) {
        let (key, time) = (Key::of(id), self.time());
        let text = self.text.text().or(self.raw_text.text()).unwrap_or_default();
        if self.kind.number() == Some(USER) {
            let images = self.images.list().len() as u32;
            if !text.trim().is_empty() || images > 0 {
                // A duplicated conversation keeps the ids and times of its bubbles.
                record.facts.push(Fact::Landmark(key.with(&text).nth(time.unwrap_or(0) as u64)));
                record.messages.push(Message { images, ..Message::new(key, asker.kind(), text) });
            }
            return;
        }
        let thoughts = [&self.thinking].into_iter().chain(self.all_thinking_blocks.items());
        let mut thoughts: Vec<_> =
            thoughts.flat_map(|thought| [thought.0.str(), thought.str("text"), thought.str("thinking")]).collect();
        thoughts.retain(|thought| !thought.is_empty());
        thoughts.dedup();
        record.messages.extend(Message::said(key.with("thinking"), Kind::Thinking, thoughts.join("\n")));
        record.messages.extend(match self.capability_type.number() {
            Some(COMPACTION) if text.is_empty() => Message::said(key, Kind::Notice, "Conversation summarised"),
            Some(COMPACTION) => Message::said(key, Kind::Notice, text),
            _ => Message::said(key, Kind::Reply, text),
        });
        // Plain bubbles can have a stub of this, with a status and no name.
        if let Some(tool) = self.tool_former_data.object().filter(|tool| !tool.name.str().is_empty()) {
            tool.read(key, contents, record);
        }
        let error = Message::said(key.with("error"), Kind::Notice, self.error_details.str("message").to_owned());
        record.messages.extend(error.map(|error| Message { failed: true, ..error }));
    }
}

impl<'a> Tool<'a> {
    fn read(self, key: Key, contents: &Contents, record: &mut Record<'a>) {
        let [asked, params, result, error] = [&self.raw_args, &self.params, &self.result, &self.error].map(decoded);
        let [asked, params, result, error] = [
            asked.as_ref().unwrap_or(&self.raw_args),
            params.as_ref().unwrap_or(&self.params),
            result.as_ref().unwrap_or(&self.result),
            error.as_ref().unwrap_or(&self.error),
        ];
        let named = |kind, part, text: String| Message {
            tool: Some(self.name.str().to_owned().into()),
            call_id: Some(self.tool_call_id.str().to_owned().into()).filter(|_| self.tool_call_id.is_present()),
            ..Message::new(key.with(part), kind, text)
        };
        let input = Some(readable(asked)).filter(|text| !text.is_empty()).unwrap_or_else(|| readable(params));
        record.messages.push(named(Kind::ToolCall, "call", input).with_files(params).with_files(asked));

        let is_failure = |status| matches!(status, "error" | "cancelled");
        let failed = is_failure(self.status.str())
            || is_failure(self.additional_data.str("status"))
            || result.is_true("rejected")
            || result.exited_badly();
        if !failed && !result.0.is_present() && self.status.str() != "completed" {
            return;
        }
        let diff = recorded_diff(&self.additional_data, result);
        let mut lines = LineCount::default();
        let content = |name| match result.str(name) {
            EMPTY_CONTENT => Some(""),
            key => contents.get(key).map(String::as_str),
        };
        if !failed && (is_edit(self.name.str()) || diff.is_some()) {
            let both = content("beforeContentId").zip(content("afterContentId"));
            let changed = both
                .map(|(before, after)| LineCount::of_replacement(before, after))
                .or_else(|| diff.as_ref().map(|diff| LineCount::of_hunks(diff.lines())))
                .or_else(|| asked_lines(asked));
            record.facts.extend(changed.is_none().then_some(Fact::Unrecorded(Figure::Lines)));
            lines = changed.unwrap_or_default();
        }
        let plain = ["output", "contents"].into_iter().find_map(|name| result.get(name));
        let output = diff.unwrap_or_else(|| readable(plain.unwrap_or(result)));
        let error = error.get("clientVisibleErrorMessage").unwrap_or(error).readable();
        let text = json::join([output.into(), error.into()]).into_owned();
        record.messages.push(Message { failed, lines, ..named(Kind::ToolResult, "result", text) });
    }
}

/// The JSON inside a string.
fn decoded<'t>(value: &'t Arguments) -> Option<Arguments<'t>> {
    serde_json::from_str(value.0.str()).ok()
}

fn readable(value: &Arguments) -> String {
    let Field::Object(members) = &value.0 else { return value.readable() };
    let shown = members.0.iter().filter(|(name, _)| !BOOKKEEPING.contains(&name.str()));
    let lines = shown.map(|(name, value)| (name.str(), value.readable())).filter(|(_, text)| !text.is_empty());
    let members = lines.map(|(name, text)| (Field::Text(name.into()), Arguments(Field::Text(text.into()))));
    Arguments(Field::Object(json::Members(members.collect()))).readable()
}

/// An edit's lines, each after its sign.
fn recorded_diff(extras: &Arguments, result: &Arguments) -> Option<String> {
    let precomputed =
        extras.get("precomputedDiff").and_then(|diff| diff.get("lines")).map_or(&[][..], Arguments::items);
    let chunks = result.get("diff").and_then(|diff| diff.get("chunks")).map_or(&[][..], Arguments::items);
    let signed = |line: &Arguments| match line.str("type") {
        "added" => format!("+{}", line.str("content")),
        "removed" | "deleted" => format!("-{}", line.str("content")),
        _ => format!(" {}", line.str("content")),
    };
    let lines: Vec<_> = match precomputed {
        [] => chunks.iter().map(|chunk| chunk.str("diffString").to_owned()).collect(),
        lines => lines.iter().map(signed).collect(),
    };
    (!lines.is_empty()).then(|| lines.join("\n"))
}
