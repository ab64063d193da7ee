//! Reads a transcript, which is one document in the Agent Trajectory Interchange Format.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::nodes::{Metadata, text_of};
use crate::json::{Arguments, Blocks, Field, Object};
use crate::{Fact, Figure, Key, Kind, Message, Parser, Record, Tokens, Usage};

#[derive(Default)]
pub struct Trajectory {
    /// For steps that name none.
    model: String,
    started: bool,
    /// The key of the latest step that was not the agent's.
    asked: Key,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Document<'a> {
    agent: Arguments<'a>,
    steps: Field<'a, &'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Step<'a> {
    step_id: Field<'a>,
    source: Field<'a>,
    timestamp: Field<'a>,
    model_name: Field<'a>,
    message: Arguments<'a>,
    reasoning_content: Field<'a>,
    tool_calls: Blocks<'a, Call<'a>>,
    observation: Object<'a, Observation<'a>>,
    metrics: Arguments<'a>,
    extra: Arguments<'a>,
    metadata: Object<'a, Metadata<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Call<'a> {
    tool_call_id: Field<'a>,
    function_name: Field<'a>,
    arguments: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Observation<'a> {
    results: Blocks<'a, Outcome<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Outcome<'a> {
    source_call_id: Field<'a>,
    content: Arguments<'a>,
}

impl Parser for Trajectory {
    fn split<'a>(&mut self, file: &'a str) -> Result<Vec<&'a str>, serde_json::Error> {
        let document: Document = serde_json::from_str(file)?;
        self.model = document.agent.str("model_name").to_owned();
        Ok(document.steps.list().into_iter().map(RawValue::get).collect())
    }

    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let step: Step = serde_json::from_str(raw)?;
        let metadata = step.metadata.object().unwrap_or_default();
        let mut record = Record { time: step.timestamp.time().or(metadata.created_at.time()), ..Record::default() };
        // Nothing tells whether an edit worked.
        record.facts.extend((!std::mem::replace(&mut self.started, true)).then_some(Fact::Unrecorded(Figure::Lines)));
        // Steps are numbered by their place, which another step takes after a revert.
        let (text, place) = (text_of(step.message), Key::of(step.step_id.str()).nth(step.step_id.count() as u64));
        let is_agents = step.source.str() == "agent" && !metadata.is_user_input.is_true();
        let key = match record.time {
            Some(time) => place.nth(time as u64),
            None if is_agents => place.nth(self.asked.0 as u64),
            None => place.with(&text),
        };
        if !is_agents {
            self.asked = key;
        }
        if let Some(tokens) = tokens(&step.metrics).or(metadata.tokens()) {
            let models = [step.extra.str("generation_model"), metadata.generation_model.str(), step.model_name.str()];
            let model = models.into_iter().find(|model| !model.is_empty()).unwrap_or(&self.model);
            record.usage.push(Usage { key: key.with("usage"), model: model.to_owned().into(), tokens });
        }
        let kind = match (step.source.str(), metadata.is_user_input) {
            ("system", _) => return Ok(record),
            ("user", Field::Flag(false)) => Kind::Notice,
            ("user", _) | (_, Field::Flag(true)) => Kind::Prompt,
            _ => Kind::Reply,
        };
        let thought = step.reasoning_content.text().unwrap_or_default();
        record.messages.extend(Message::said(key.with("thinking"), Kind::Thinking, thought));
        record.messages.extend(Message::said(key, kind, text));
        for (call, index) in step.tool_calls.objects().zip(0..) {
            let asked = Message::new(key.with("call").nth(index), Kind::ToolCall, call.arguments.readable());
            record.messages.push(
                Message { tool: call.function_name.text(), call_id: call.tool_call_id.text(), ..asked }
                    .with_files(&call.arguments),
            );
        }
        for (outcome, index) in step.observation.object().unwrap_or_default().results.objects().zip(0..) {
            let result = Message::new(key.with("result").nth(index), Kind::ToolResult, text_of(outcome.content));
            record.messages.push(Message { call_id: outcome.source_call_id.text(), ..result });
        }
        Ok(record)
    }
}

/// In this format the prompt's count includes what was cached.
fn tokens(metrics: &Arguments) -> Option<Tokens> {
    let cache_write = metrics.get("extra").map_or(0, |extra| extra.count("cache_creation_input_tokens"));
    let [prompt, cache_read, output] =
        ["prompt_tokens", "cached_tokens", "completion_tokens"].map(|name| metrics.count(name));
    let tokens = Tokens::of_whole_prompt(prompt, cache_read, cache_write, output);
    (tokens != Tokens::default()).then_some(tokens)
}
