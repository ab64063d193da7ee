//! Where an agent's conversation stands, read from its request.

use serde_json::Value;

/// What the agents put in the user's role by themselves.
const INJECTED: [&str; 5] =
    ["<system-reminder>", "<environment_context>", "<user_instructions>", "<skill>", "# AGENTS.md instructions"];
const INTERRUPTED: [&str; 2] = ["<turn_aborted>", "[Request interrupted by user"];
/// Claude Code wraps a prompt that joins a running turn in these.
const STEERING: (&str, &str) = ("The user sent a new message while you were working:\n", "\n\nThis is how Claude Code");

#[derive(Clone, Debug, Default)]
pub struct Turn {
    /// The newest prompt, with a line break between its parts. Prompts with neither an answer nor an interruption
    /// between them count as one.
    pub prompt: String,
    /// The results of the tool calls since then, oldest first.
    pub results: Vec<String>,
    pub model: String,
    /// The whole request, which has the instructions and the history too.
    pub body: String,
}

enum Entry {
    Prompt(String),
    Result(String),
    Answer,
}

impl Turn {
    pub(super) fn read(body: &str) -> Turn {
        let request: Value = serde_json::from_str(body).unwrap_or_default();
        let model = request["model"].as_str().unwrap_or_default().to_owned();
        let mut turn = Turn { model, body: body.to_owned(), ..Turn::default() };
        let mut is_answered = true;
        for entry in list(&request["messages"]).chain(list(&request["input"])).flat_map(entries) {
            match entry {
                Entry::Prompt(text) if is_answered => {
                    (turn.prompt, turn.results, is_answered) = (text, Vec::new(), false)
                }
                Entry::Prompt(text) => turn.prompt.extend(["\n", &text]),
                Entry::Result(text) => turn.results.push(text),
                Entry::Answer => is_answered = true,
            }
        }
        turn
    }

    /// The answer to a request that the agent makes for itself, such as for a title.
    pub(super) fn aside(&self) -> Option<&'static str> {
        let request: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let formats = [&request["output_config"]["format"], &request["text"]["format"]];
        if formats.iter().any(|format| format["schema"]["properties"]["title"].is_object()) {
            Some(r#"{"title": "Scripted title"}"#)
        } else if request["messages"].is_array() && list(&request["tools"]).next().is_none() {
            Some("Scripted.")
        } else {
            None
        }
    }
}

fn entries(message: &Value) -> Vec<Entry> {
    let kind = message["type"].as_str().unwrap_or_default();
    if kind.ends_with("_output") {
        return vec![Entry::Result(texts(&message["output"]).join("\n"))];
    }
    if message["role"] == "assistant" || kind.ends_with("_call") {
        return vec![Entry::Answer];
    }
    let results = list(&message["content"]).filter(|block| block["type"] == "tool_result");
    let results: Vec<String> = results.map(|block| texts(&block["content"]).join("\n")).collect();
    let said = texts(&message["content"]);
    let steers = results
        .iter()
        .map(String::as_str)
        .chain(said.iter().copied())
        .flat_map(|text| text.split(STEERING.0).skip(1).map(|rest| rest.split(STEERING.1).next().unwrap_or(rest)));
    let is_from_user = message["role"] == "user" || kind == "agent_message";
    let is_prompt = |text: &&str| is_from_user && !INJECTED.iter().any(|start| text.trim_start().starts_with(start));
    let prompts = steers.chain(said.iter().copied().filter(is_prompt)).map(|text| {
        match INTERRUPTED.iter().any(|start| text.starts_with(start)) {
            true => Entry::Answer,
            false => Entry::Prompt(text.to_owned()),
        }
    });
    results.iter().cloned().map(Entry::Result).chain(prompts).collect()
}

/// Content is a text, or a list of blocks.
fn texts(content: &Value) -> Vec<&str> {
    let blocks = list(content).filter_map(|block| block["text"].as_str().or(block["encrypted_content"].as_str()));
    content.as_str().into_iter().chain(blocks).collect()
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
