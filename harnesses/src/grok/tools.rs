//! Tool calls, which arrive as a first sighting and then as updates to it.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Deserialize;

use super::records::{Block, Update};
use crate::json::{self, Arguments, Field, Object};
use crate::{Key, Kind, LineCount, Message};

/// Where the tools that send no content have their text, in an object named after the outcome.
const OUTCOME_TEXTS: [&str; 4] = ["tool_output_for_prompt", "summary_for_prompt", "content", "message"];

#[derive(Default)]
pub struct Tools(HashMap<Key, Call>);

struct Call {
    key: Key,
    name: Option<String>,
    has_input: bool,
    /// From the last diff that was sent. The one at the start is only what was asked for.
    lines: LineCount,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Output<'a> {
    exit_code: Field<'a>,
    /// A search has its matches only here, as bytes.
    stdout: Field<'a, Field<'a>>,
    output_for_prompt: Field<'a>,
}

impl Tools {
    pub fn read<'a>(&mut self, key: Key, update: Update<'a>) -> Vec<Message<'a>> {
        let (id, is_first) = (Key::of(update.tool_call_id.str()), update.session_update.str() == "tool_call");
        if is_first {
            self.0.remove(&id);
        }
        let call = self.0.entry(id).or_insert(Call { key, name: None, has_input: false, lines: LineCount::default() });
        let name = update.marks.get("x.ai/tool").map(|tool| tool.str("name")).filter(|name| !name.is_empty());
        call.name = name.map(str::to_owned).or(call.name.take()).or(update.title.string());
        let (call_id, mut messages) = (update.tool_call_id.text(), Vec::new());

        // A `!` command is written as a call too, but the model did not make it.
        let is_typed = update.marks.is_true("bash_mode");
        let has_input = update.raw_input.0.is_present();
        if (is_first || has_input) && !is_typed {
            // An update that names a variant repeats the model's arguments with the tool's defaults.
            let revises = !is_first && (!call.has_input || update.raw_input.get("variant").is_none());
            let (tool, call_id) = (call.name.clone().map(Cow::Owned), call_id.clone());
            let text = update.raw_input.readable();
            messages.push(
                Message { tool, call_id, revises, ..Message::new(call.key, Kind::ToolCall, text) }
                    .with_files(&update.raw_input),
            );
            call.has_input |= has_input;
        }

        let blocks: Vec<_> = update.content.list().into_iter().filter_map(Field::object).collect();
        if blocks.iter().any(|block| block.kind.str() == "diff") {
            call.lines = LineCount::default();
            blocks.iter().filter(|block| block.kind.str() == "diff").for_each(|diff| call.lines += lines_of(diff));
        }
        if let status @ ("completed" | "failed") = update.status.str() {
            let mut result = result(call.key.with("result"), blocks, update.raw_output.map_or("{}", |raw| raw.get()));
            result.failed |= status == "failed";
            let lines = if result.failed { LineCount::default() } else { call.lines };
            messages.push(Message { call_id, lines, revises: true, ..result });
        }
        messages
    }
}

fn result<'a>(key: Key, blocks: Vec<Block<'a>>, raw_output: &'a str) -> Message<'a> {
    let output = serde_json::from_str::<Object<Output>>(raw_output).ok().and_then(Field::object).unwrap_or_default();
    let contents: Vec<_> = blocks.into_iter().filter_map(|block| block.content.object()).collect();
    let images = contents.iter().filter(|content| content.kind.str() == "image").count() as u32;
    // A search that finds nothing exits with 1 and has not failed.
    let failed = output.output_for_prompt.is_present() && output.exit_code.number().is_some_and(|code| code != 0);
    let matches: Vec<u8> = output.stdout.list().iter().map(|byte| byte.count() as u8).collect();
    let matches = String::from_utf8_lossy(&matches).into_owned();
    let mut text = json::join(contents.into_iter().filter_map(|content| content.text.text()).chain([matches.into()]));
    if text.is_empty() && images == 0 {
        text = output.output_for_prompt.text().unwrap_or_else(|| outcome(raw_output).into());
    }
    Message { failed, images, ..Message::new(key, Kind::ToolResult, text) }
}

fn outcome(raw_output: &str) -> String {
    let output: Arguments = serde_json::from_str(raw_output).unwrap_or_default();
    let Field::Object(members) = &output.0 else { return output.readable() };
    let mut texts = members.0.iter().flat_map(|(_, outcome)| OUTCOME_TEXTS.map(|name| outcome.str(name)));
    texts.find(|text| !text.is_empty()).map_or_else(|| output.readable(), str::to_owned)
}

/// The details list each place where the text was replaced.
fn lines_of(diff: &Block) -> LineCount {
    let details = diff.marks.get("details").map_or(&[][..], Arguments::items);
    if details.is_empty() {
        return LineCount::of_replacement(diff.old_text.str(), diff.new_text.str());
    }
    let line = |detail: &Arguments| detail.get("old_line").and_then(|line| line.0.number());
    let mut lines = LineCount::default();
    for on_one_line in details.chunk_by(|one, next| line(one).is_some() && line(one) == line(next)) {
        let side = |name| format!("{}{}", on_one_line[0].str("line_prefix"), on_one_line[0].str(name));
        lines += LineCount::of_replacement(&side("old_string"), &side("new_string"));
    }
    lines
}
