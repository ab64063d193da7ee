//! Reads an answer from a request's result, where Copilot keeps what the model said and called in each round.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::turn::{Turn, result_of};
use crate::json::{self, Arguments, Blocks, Field, Members, Object};
use crate::{Key, Kind, Message, Tokens, Usage};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Metadata<'a> {
    tool_call_rounds: Blocks<'a, Round<'a>>,
    /// Each is parsed alone, as one can be nested more deeply than the parser allows.
    tool_call_results: Object<'a, Members<'a, &'a RawValue>>,
    prompt_tokens: Field<'a>,
    output_tokens: Field<'a>,
    resolved_model: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Round<'a> {
    response: Field<'a>,
    thinking: Object<'a, Thinking<'a>>,
    tool_calls: Blocks<'a, Call<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Thinking<'a> {
    /// One string or a list of them.
    text: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Call<'a> {
    id: Field<'a>,
    name: Field<'a>,
    arguments: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Output<'a> {
    content: Blocks<'a, Node<'a>>,
}

/// A tool's output is plain text, or a tree of the pieces that it was rendered from.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Node<'a> {
    value: Object<'a, Box<Node<'a>>>,
    node: Object<'a, Box<Node<'a>>>,
    children: Blocks<'a, Node<'a>>,
    text: Field<'a>,
    line_break_before: Field<'a>,
    mime_type: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Outline<'a> {
    metadata: Object<'a, RoundsOutline<'a>>,
    error_details: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct RoundsOutline<'a> {
    tool_call_rounds: Blocks<'a, RoundOutline<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct RoundOutline<'a> {
    response: Field<'a>,
}

/// Whether a result's rounds have the replies, and are complete. A request that failed or was cancelled lacks its last.
pub fn tell_the_answer(result: &str) -> bool {
    let Outline { metadata, error_details } = serde_json::from_str(result).unwrap_or_default();
    let mut rounds = metadata.object().unwrap_or_default().tool_call_rounds.objects();
    rounds.any(|round| round.response.is_present()) && error_details.object().is_none()
}

impl Metadata<'_> {
    pub fn rounds(&self) -> usize {
        if let Field::List(rounds) = &self.tool_call_rounds { rounds.len() } else { 0 }
    }

    /// Of the last round. The cache is not told apart from other input.
    pub fn usage(&self, key: Key, asked_model: &str) -> Option<Usage<'static>> {
        let model = Some(self.resolved_model.str()).filter(|model| !model.is_empty()).unwrap_or(asked_model);
        Usage::counted(
            key,
            model.to_owned(),
            Tokens::of_whole_prompt(self.prompt_tokens.count(), 0, 0, self.output_tokens.count()),
        )
    }
}

pub fn read<'a>(metadata: Metadata<'a>, turn: &mut Turn) -> Vec<Message<'a>> {
    let outputs = metadata.tool_call_results.object().map_or(Vec::new(), |outputs| outputs.0);
    let (rounds, mut messages): (Vec<_>, _) = (metadata.tool_call_rounds.objects().collect(), Vec::new());
    if !rounds.iter().any(|round| round.response.is_present()) {
        return messages;
    }
    for round in rounds {
        messages.extend(turn.said(Kind::Thinking, round.thinking.object().unwrap_or_default().text.readable()));
        messages.extend(turn.said(Kind::Reply, round.response.text().unwrap_or_default()));
        for Call { id, name, arguments } in round.tool_calls.objects() {
            let input = Arguments::written(arguments.str());
            let call = turn.call(name.str(), id.str(), input.readable()).with_files(&input);
            let output = outputs.iter().find(|(other, _)| other.str() == id.str());
            let result = output.map(|(_, output)| result(&call, output));
            messages.extend(std::iter::once(call).chain(result));
        }
    }
    messages
}

fn result<'a>(call: &Message<'a>, output: &RawValue) -> Message<'a> {
    let mut images = 0;
    let items = serde_json::from_str::<Output>(output.get()).unwrap_or_default().content.objects();
    let text = json::join(items.map(|item| {
        images += u32::from(item.mime_type.str().starts_with("image/"));
        let mut text = String::new();
        item.write(&mut text);
        text.into()
    }));
    Message { images, ..result_of(call, text) }
}

impl Node<'_> {
    fn write(self, out: &mut String) {
        if self.line_break_before.is_true() && !out.is_empty() && !out.ends_with('\n') {
            out.push('\n');
        }
        out.extend([self.text.str(), self.value.str()]);
        let inner = [self.value, self.node].into_iter().filter_map(Field::object).map(|node| *node);
        inner.chain(self.children.objects()).for_each(|node| node.write(out));
    }
}
