//! Reads what an editor extension showed of a task. Only this file of a task has times, prompts and tokens throughout.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::json::{Arguments, Field, Object};
use crate::{Fact, Figure, Key, Kind, Message, Parser, Record, Tokens, Usage};

/// Since 31 October 2025 Roo Code counts the cache in `tokensIn` for every model, not only for OpenAI's API.
const CACHE_COUNTED_SINCE: i64 = 1_761_868_800_000;
/// The text of the entry with which a subtask hands back to its parent, which is its only mark in this file.
const END_OF_SUBTASK: &str = r#""{\"tool\":\"finishTask\"}""#;

pub struct Task {
    may_count_cache_as_input: bool,
    /// The kind of the first message.
    opening: Kind,
    /// How often each time and kind of entry has been seen, as entries have no id and can share a millisecond.
    seen: HashMap<Key, u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Entry<'a> {
    ts: Field<'a>,
    say: Field<'a>,
    ask: Field<'a>,
    text: Field<'a>,
    images: Field<'a>,
    partial: Field<'a>,
    model_info: Object<'a, ModelInfo<'a>>,
    context_condense: Object<'a, Condensed<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct ModelInfo<'a> {
    model_id: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Condensed<'a> {
    summary: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Counts<'a> {
    api_protocol: Field<'a>,
    tokens_in: Field<'a>,
    tokens_out: Field<'a>,
    cache_reads: Field<'a>,
    cache_writes: Field<'a>,
}

impl Task {
    pub fn new(may_count_cache_as_input: bool) -> Task {
        Task { may_count_cache_as_input, opening: Kind::Prompt, seen: HashMap::new() }
    }

    /// `None` while the request is still running.
    fn tokens(&self, text: &str, time: i64) -> Option<Tokens> {
        let counts = serde_json::from_str::<Counts>(text).ok().filter(|counts| counts.tokens_in.is_present())?;
        let (cache_read, cache_write) = (counts.cache_reads.count(), counts.cache_writes.count());
        let (mut input, cached) = (counts.tokens_in.count(), cache_read + cache_write);
        let is_of_that_kind = time >= CACHE_COUNTED_SINCE || counts.api_protocol.str() == "openai";
        if self.may_count_cache_as_input && is_of_that_kind && input >= cached {
            input -= cached;
        }
        Some(Tokens { input, cache_read, cache_write, cache_write_1h: 0, output: counts.tokens_out.count() })
    }
}

impl Parser for Task {
    fn split<'a>(&mut self, file: &'a str) -> Result<Vec<&'a str>, serde_json::Error> {
        if file.contains(END_OF_SUBTASK) {
            self.opening = Kind::Task;
        }
        Ok(serde_json::from_str::<Vec<&RawValue>>(file)?.into_iter().map(RawValue::get).collect())
    }

    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let entry: Entry = serde_json::from_str(raw)?;
        let mut record = Record { time: entry.ts.number(), ..Record::default() };
        let (time, is_first) = (record.time.unwrap_or_default(), self.seen.is_empty());
        if is_first {
            // An edit is shown whether or not it is then made.
            record.facts.push(Fact::Unrecorded(Figure::Lines));
        }
        let name = entry.say.text().or(entry.ask.text()).unwrap_or_default();
        let moment = Key::of(&name).nth(time as u64);
        let key = moment.nth(*self.seen.entry(moment).and_modify(|count| *count += 1).or_default());
        let (text, images) = (entry.text.text().unwrap_or_default(), entry.images.list().len() as u32);
        let message = |kind, text| Message { images, ..Message::new(key, kind, text) };
        let message = match &*name {
            "task" | "user_feedback" => message(Kind::Prompt, text),
            "text" => message(if is_first { self.opening } else { Kind::Reply }, text),
            "reasoning" => message(Kind::Thinking, text),
            "completion_result" => message(Kind::Reply, without_flag(text, "HAS_CHANGES")),
            "followup" => message(Kind::Reply, member(text, "question")),
            "plan_mode_respond" | "plan_mode_response" | "act_mode_respond" => {
                message(Kind::Reply, member(text, "response"))
            }
            "tool"
            | "command"
            | "use_mcp_server"
            | "browser_action_launch"
            | "browser_action"
            | "use_subagents"
            | "new_task" => {
                // A call that is still streaming may be withdrawn and shown again under another time.
                record.messages.extend((!entry.partial.is_true()).then(|| call(key, &name, text)));
                return Ok(record);
            }
            "command_output" | "mcp_server_response" | "subtask_result" | "codebase_search_result" => {
                message(Kind::ToolResult, text)
            }
            "browser_action_result" => message(Kind::ToolResult, member(text, "logs")),
            "error"
            | "api_req_failed"
            | "diff_error"
            | "mistake_limit_reached"
            | "clineignore_error"
            | "rooignore_error"
            | "condense_context_error" => Message { failed: true, ..message(Kind::Notice, text) },
            "condense" | "condense_context" | "summarize_task" => {
                let summary = entry.context_condense.object().and_then(|condensed| condensed.summary.text());
                message(Kind::Notice, summary.unwrap_or(text))
            }
            "api_req_started" | "api_req_finished" | "subagent_usage" => {
                let model = entry.model_info.object().and_then(|model| model.model_id.text()).unwrap_or_default();
                record.usage.extend(self.tokens(&text, time).map(|tokens| Usage { key, model, tokens }));
                return Ok(record);
            }
            // There are dozens of others, for checkpoints, progress and questions of the program's own.
            _ => return Ok(record),
        };
        record.messages.extend((images > 0 || !message.text.trim().is_empty()).then_some(message));
        Ok(record)
    }
}

fn call<'a>(key: Key, name: &str, text: Cow<'a, str>) -> Message<'a> {
    let named =
        |tool: &str, text| Message { tool: Some(tool.to_owned().into()), ..Message::new(key, Kind::ToolCall, text) };
    if let Some(mut arguments) = serde_json::from_str::<Arguments>(&text).ok().filter(|_| name != "command") {
        let tool = [arguments.str("tool"), arguments.str("toolName")].concat();
        if let Field::Object(members) = &mut arguments.0 {
            members.0.retain(|(name, value)| name.str() != "tool" && !matches!(value.0, Field::Flag(_)));
        }
        return named(if tool.is_empty() { name } else { &tool }, arguments.readable().into()).with_files(&arguments);
    }
    named(name, without_flag(text, "REQ_APP"))
}

/// Later releases wrap some texts in JSON.
fn member<'a>(text: Cow<'a, str>, name: &str) -> Cow<'a, str> {
    let object = serde_json::from_str::<Arguments>(&text).ok().filter(|value| matches!(value.0, Field::Object(_)));
    object.map(|object| object.str(name).to_owned()).map_or(text, Cow::Owned)
}

/// Cline passes flags to its own display at the end of a text.
fn without_flag<'a>(text: Cow<'a, str>, flag: &str) -> Cow<'a, str> {
    text.strip_suffix(flag).map(str::to_owned).map_or(text, Cow::Owned)
}
