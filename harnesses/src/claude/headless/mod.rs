//! Drives `claude --print` in lines of JSON.

mod asks;
mod protocol;
mod records;
#[cfg(test)]
mod tests;

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::protocol::Turns;
use self::records::{Initialized, Response, ServerStatus, Settings};
use crate::headless::{
    Choice, Conversation, Driver, Error, FAST, Model, Offer, Opening, Process, RUN_VARIABLE, STANDARD, Talk, decode,
};
use crate::mcp::NAME;
use crate::process::{self, Child};

pub const PROGRAM: &str = "claude";
pub const IN_JSON: [&str; 6] =
    ["--print", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"];
/// It leaves no session, and safe mode starts no hook, plugin or MCP server.
pub const ONLY_ASKING: [&str; 2] = ["--no-session-persistence", "--safe-mode"];
/// Without the last, a resumed conversation keeps the instructions that it began with.
const TALKING: [&str; 3] =
    ["--permission-prompt-tool=stdio", "--include-partial-messages", "--system-prompt-snapshot=off"];
const NO_SUCH_SESSION: [&str; 2] = ["No conversation found", "does not match any session"];
const LOOK_EVERY: Duration = Duration::from_millis(10);

pub struct Headless;

impl Driver for Headless {
    fn program(&self) -> &'static str {
        PROGRAM
    }

    fn offer(&self, process: &Process) -> Result<Offer, Error> {
        let mut claude = Starting::new(process, Command::new(PROGRAM).args(IN_JSON).args(ONLY_ASKING))?;
        let initialized = claude.ask(json!({"subtype": "initialize"}))?;
        claude.offer(initialized)
    }

    fn open(&self, process: &Process, opening: &Opening) -> Result<Box<dyn Talk>, Error> {
        let session = opening.resume.clone().unwrap_or_else(new_uuid);
        let mut claude = Starting::new(process, &mut command(process, opening, &session))?;
        let initialized = match claude.ask(json!({"subtype": "initialize", "appendSystemPrompt": opening.instructions}))
        {
            Err(Error::Process(process::Error::Ended { last_words, .. }))
                if NO_SUCH_SESSION.iter().any(|sign| last_words.contains(sign)) =>
            {
                return Err(Error::NoSuchSession(session));
            }
            other => other?,
        };
        if opening.choice.effort.is_some() || opening.choice.speed.is_some() {
            check(&opening.choice, &claude.offer(initialized)?)?;
        }
        claude.wait_for_recall()?;
        Ok(Box::new(Conversation::new(claude.child, session, Turns::default(), claude.early)))
    }
}

fn command(process: &Process, opening: &Opening, session: &str) -> Command {
    // Claude Code fills in the variable, which keeps the token off the command line.
    let mut server = opening.recall.entry(process.token.as_ref().map(|_| format!("${{{RUN_VARIABLE}}}")));
    server["alwaysLoad"] = true.into();
    let Choice { model, effort, speed } = &opening.choice;
    let options = [
        (if opening.resume.is_some() { "resume" } else { "session-id" }, Some(session.to_owned())),
        ("mcp-config", Some(json!({"mcpServers": {NAME: server}}).to_string())),
        ("allowedTools", Some(format!("mcp__{NAME}"))),
        ("model", model.clone()),
        ("effort", effort.clone()),
        ("settings", speed.as_ref().map(|speed| json!({"fastMode": speed == FAST}).to_string())),
    ];
    let mut command = Command::new(PROGRAM);
    command.args(IN_JSON).args(TALKING);
    // It then says when it is idle, and writes its transcript before each result.
    command.envs(["CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "CLAUDE_CODE_EAGER_FLUSH"].map(|name| (name, "1")));
    command.args(options.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?))));
    if effort.is_some() {
        // It would win over the option.
        command.env_remove("CLAUDE_CODE_EFFORT_LEVEL");
    }
    command
}

/// Refuses what Claude Code would pass over in silence. The defaults of `offer` are what the choice has come to.
fn check(choice: &Choice, offer: &Offer) -> Result<(), Error> {
    if let Some(effort) = &choice.effort
        && !offer.models.iter().any(|model| model.efforts.contains(effort))
    {
        return Err(Error::Refused(format!("Claude Code has no effort {effort:?}")));
    }
    let name = offer.defaults.model.as_deref().unwrap_or_default();
    let is_used = |model: &&Model| model.id == name || model.resolves_to.as_deref() == Some(name);
    // Not every model that can be named is listed.
    let is_offered = |speed| match offer.models.iter().find(is_used) {
        Some(model) => model.speeds.contains(speed),
        None => speed == STANDARD || speed == FAST,
    };
    match &choice.speed {
        Some(speed) if !is_offered(speed) => Err(Error::no_speed(name, speed)),
        _ => Ok(()),
    }
}

/// The program before its first prompt.
struct Starting {
    child: Child,
    deadline: Instant,
    early: Vec<Value>,
}

impl Starting {
    fn new(process: &Process, command: &mut Command) -> Result<Starting, Error> {
        process.start(command).map(|(child, deadline)| Starting { child, deadline, early: Vec::new() })
    }

    fn ask<T: DeserializeOwned>(&mut self, request: Value) -> Result<T, Error> {
        let id = new_uuid();
        self.child.send(&control_request(&id, request));
        loop {
            let mut message = self.child.receive(self.deadline, Value::is_object)?;
            if message["response"]["request_id"] == id {
                let Response { response, error, .. } = decode(PROGRAM, message["response"].take())?;
                return error.map_or_else(|| decode(PROGRAM, response), |error| Err(Error::Refused(error)));
            }
            self.early.push(message);
        }
    }

    fn offer(&mut self, initialized: Initialized) -> Result<Offer, Error> {
        let Settings { applied, effective } = self.ask(json!({"subtype": "get_settings"}))?;
        let models = initialized.models.into_iter().map(|model| Model {
            speeds: [STANDARD].into_iter().chain(model.supports_fast_mode.then_some(FAST)).map(str::to_owned).collect(),
            // It tells this only of the model in use.
            default_effort: applied.effort.clone().filter(|_| model.resolved_model == applied.model),
            resolves_to: model.resolved_model.filter(|resolved| *resolved != model.value),
            id: model.value,
            name: model.display_name,
            efforts: model.supported_effort_levels,
        });
        let models = models.collect();
        let speed = Some(if effective.fast_mode { FAST } else { STANDARD }.to_owned());
        Ok(Offer { models, defaults: Choice { model: applied.model, effort: applied.effort, speed } })
    }

    /// A first prompt would not wait for it.
    fn wait_for_recall(&mut self) -> Result<(), Error> {
        loop {
            let ServerStatus { mcp_servers } = self.ask(json!({"subtype": "mcp_status"}))?;
            let why = match mcp_servers.into_iter().find(|server| server.name == NAME) {
                Some(server) if server.status == "connected" => return Ok(()),
                Some(server) if server.status == "pending" && Instant::now() < self.deadline => {
                    thread::sleep(LOOK_EVERY);
                    continue;
                }
                Some(server) => server.error.unwrap_or(format!("it is {}", server.status)),
                None => "its settings do not allow it".to_owned(),
            };
            return Err(Error::Refused(format!("Claude Code did not start the MCP server {NAME}: {why}")));
        }
    }
}

pub fn control_request(id: &str, request: Value) -> Value {
    json!({"type": "control_request", "request_id": id, "request": request})
}

fn new_uuid() -> String {
    let digits = format!("{:032x}", fastrand::u128(..));
    format!("{}-{}-4{}-8{}-{}", &digits[..8], &digits[8..12], &digits[13..16], &digits[17..20], &digits[20..])
}
