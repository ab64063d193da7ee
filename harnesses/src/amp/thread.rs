//! Reads a thread: one record for the thread itself, then one for each message.

use serde::Deserialize;

use crate::blocks::{self, Content, Dialect, Outcome};
use crate::json::{self, Arguments, Blocks, Field, Object};
use crate::lines::OpenEdits;
use crate::{Fact, Key, Kind, LineCount, Parser, Record, Start, TitleRank, Tokens, Usage, places};

const DIALECT: Dialect = Dialect { user_text: |text| Some((Kind::Prompt, text.into())), edit, outcome };

/// Messages are numbered within their thread, and a prompt that is edited takes the number of the one it replaces. So
/// a prompt is known by its time and text, and what follows by its distance from the prompt.
pub struct Thread {
    id: Key,
    position: u64,
    prompt: Key,
    since_prompt: u64,
    /// The latest time seen, for the messages that have none.
    time: Option<i64>,
    edits: OpenEdits,
}

/// A message, or, if it has no role, the thread.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Piece<'a> {
    role: Field<'a>,
    content: Content<'a>,
    meta: Object<'a, Meta<'a>>,
    usage: Object<'a, Counts<'a>>,
    created: Field<'a>,
    title: Field<'a>,
    env: Object<'a, Environment<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Meta<'a> {
    sent_at: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Counts<'a> {
    model: Field<'a>,
    timestamp: Field<'a>,
    input_tokens: Field<'a>,
    output_tokens: Field<'a>,
    cache_read_input_tokens: Field<'a>,
    cache_creation_input_tokens: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Environment<'a> {
    initial: Object<'a, Workspace<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Workspace<'a> {
    trees: Blocks<'a, Tree<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Tree<'a> {
    uri: Field<'a>,
    repository: Arguments<'a>,
}

impl Thread {
    pub fn new(id: &str) -> Thread {
        let id = Key::of(id);
        Thread { id, position: 0, prompt: id, since_prompt: 0, time: None, edits: OpenEdits::default() }
    }

    fn message<'a>(&mut self, piece: Piece<'a>, speech: Kind) -> Record<'a> {
        let sent_at = piece.meta.object().and_then(|meta| meta.sent_at.number());
        let counts = piece.usage.object().unwrap_or_default();
        self.time = sent_at.or(counts.timestamp.time()).or(self.time);
        (self.position, self.since_prompt) = (self.position + 1, self.since_prompt + 1);
        let key = self.prompt.nth(self.since_prompt);
        let messages = DIALECT.read(piece.content, key, speech, &mut self.edits);
        let mut record = Record { time: self.time, messages, ..Record::default() };
        if let Some(prompt) = record.messages.iter_mut().find(|message| message.kind == Kind::Prompt) {
            let moment = sent_at.map_or(self.id.nth(self.position), |time| Key::default().nth(time as u64));
            prompt.key = moment.with(&prompt.text);
            (self.prompt, self.since_prompt) = (prompt.key, 0);
            record.facts.extend(sent_at.map(|_| Fact::Landmark(prompt.key)));
        }
        if counts.output_tokens.is_present() {
            let (key, tokens) = (key.with(counts.timestamp.str()), counts.tokens());
            record.usage.push(Usage { key, model: counts.model.text().unwrap_or_default(), tokens });
        }
        record
    }
}

impl Parser for Thread {
    fn split<'a>(&mut self, file: &'a str) -> Result<Vec<&'a str>, serde_json::Error> {
        Ok(std::iter::once(file).chain(json::messages_of(file)?).collect())
    }

    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        let piece: Piece = serde_json::from_str(raw)?;
        Ok(match piece.role.str() {
            "user" => self.message(piece, Kind::Prompt),
            "assistant" => self.message(piece, Kind::Reply),
            "info" => self.message(piece, Kind::Notice),
            "" => {
                self.time = piece.created.number().or(self.time);
                let title = piece.title.string().map(|title| Fact::Title(TitleRank::Generated, title));
                let facts = start(piece.env).map(Fact::Start).into_iter().chain(title).collect();
                Record { time: self.time, facts, ..Record::default() }
            }
            other => Record { unknown: Some(other.to_owned()), ..Record::default() },
        })
    }
}

impl Counts<'_> {
    fn tokens(&self) -> Tokens {
        let (mut input, mut cache_write) = (self.input_tokens.count(), self.cache_creation_input_tokens.count());
        // For OpenAI's models, Amp files all input that was not read from the cache as written to it.
        if input == 0 && self.model.str().starts_with("gpt-") {
            std::mem::swap(&mut input, &mut cache_write);
        }
        let (cache_read, output) = (self.cache_read_input_tokens.count(), self.output_tokens.count());
        Tokens { input, cache_read, cache_write, cache_write_1h: 0, output }
    }
}

fn start<'a>(environment: Object<'a, Environment<'a>>) -> Option<Start> {
    let Tree { uri, repository } = environment.object()?.initial.object()?.trees.objects().next()?;
    Some(Start {
        cwd: places::folder_of_uri(uri.str()),
        branch: repository.str("ref").strip_prefix("refs/heads/").map(str::to_owned),
        remote: Some(repository.str("url").to_owned()).filter(|url| !url.is_empty()),
    })
}

fn edit(tool: &str, input: &Arguments) -> Option<LineCount> {
    match tool {
        "edit_file" => Some(blocks::lines_of_replacement(input)),
        "create_file" => Some(LineCount::of_new_file(input.str("content"))),
        "apply_patch" => Some(blocks::lines_of_patch(input)),
        _ => None,
    }
}

fn outcome(run: Arguments) -> Outcome {
    let status = run.str("status");
    if status.is_empty() {
        return Outcome::plain(run);
    }
    let failed = matches!(status, "error" | "cancelled" | "rejected-by-user");
    // An edit that is still waiting for approval has changed nothing.
    let mut outcome = Outcome { failed, lines: (status != "done").then(LineCount::default), ..Outcome::default() };
    if let Some(result) = run.get("result") {
        outcome.failed |= result.is_false("success") || result.exited_badly();
        outcome.lines = outcome.lines.or(result.get("diff").map(|diff| LineCount::of_diff(diff.0.str())));
        match result.get("isImage") {
            Some(flag) if flag.0.is_true() => outcome.images += 1,
            _ => outcome.add(["output", "content", "diff"].iter().find_map(|name| result.get(name)).unwrap_or(result)),
        }
    }
    outcome.add_text(run.get("error").map_or("", |error| error.str("message")));
    outcome
}
