//! Holds a conversation with an agent that has no terminal.
//!
//! A [`Talk`] is one process of the agent, and lasts until everything that was sent to it has been dealt with. The agent
//! keeps its own permission checks: whatever it asks about comes out as an [`Event::Asked`].

mod conversation;
mod form;
mod received;
#[cfg(test)]
pub(crate) mod tests;

use std::path::PathBuf;
use std::time::Duration;

use nix::sys::stat::Mode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use self::conversation::{Conversation, Out, Protocol, answers, objection};
pub(crate) use self::form::Form;
pub use self::received::received;
use crate::mcp::Launch;
use crate::process;
pub use crate::process::RUN_VARIABLE;

pub(crate) const STANDARD: &str = "standard";
pub(crate) const FAST: &str = "fast";

pub trait Driver: Sync {
    fn program(&self) -> &'static str;

    /// Asks the agent what it offers. This sends no prompt, and leaves no session behind.
    fn offer(&self, process: &Process) -> Result<Offer, Error>;

    /// Starts or resumes a conversation. Nothing has been sent when this returns.
    fn open(&self, process: &Process, opening: &Opening) -> Result<Box<dyn Talk>, Error>;
}

/// Whether its program is on the `PATH`.
pub fn is_installed(driver: &dyn Driver) -> bool {
    process::locate(driver.program()).is_some()
}

/// Dropping it ends the agent, once that has saved its transcript, and every process that it started.
pub trait Talk {
    /// The agent's own id for the conversation.
    fn session(&self) -> &str;

    /// One prompt, in parts. While a turn runs this steers it or, if it is too late for that, starts another.
    fn send(&mut self, parts: &[String]) -> Result<(), Error>;

    fn decide(&mut self, request: &str, decision: &Decision) -> Result<(), Error>;

    /// [`Event::Ended`] follows.
    fn interrupt(&mut self) -> Result<(), Error>;

    /// `None` if nothing has happened within `wait`.
    fn next(&mut self, wait: Duration) -> Result<Option<Event>, Error>;
}

/// How the agent's program is started.
#[derive(Clone, Debug)]
pub struct Process {
    pub folder: PathBuf,
    pub umask: Mode,
    /// The value of [`RUN_VARIABLE`], for the agent, all that it starts, and its recall server.
    pub token: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Opening {
    /// The agent's id of the conversation to go on with.
    pub resume: Option<String>,
    pub choice: Choice,
    /// Added to the agent's own. Some agents take them only when a conversation starts.
    pub instructions: String,
    /// Its tools need no approval.
    pub recall: Launch,
}

/// In the agent's own names. What is `None` is left to the agent, which in a resumed conversation may keep the last.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub model: Option<String>,
    pub effort: Option<String>,
    /// `standard`, `fast` or `ultrafast`.
    pub speed: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Offer {
    pub models: Vec<Model>,
    /// What the agent's own settings come to, as far as it tells.
    pub defaults: Choice,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Model {
    pub id: String,
    pub name: String,
    /// What the id stands for, if it is an alias.
    pub resolves_to: Option<String>,
    pub efforts: Vec<String>,
    pub default_effort: Option<String>,
    /// As in a [`Choice`].
    pub speeds: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// The next piece of a reply that is still being written.
    Writing(String),
    /// A whole reply. Those of the agent's own subagents are left out.
    Reply(String),
    /// A tool call and what it acts on, whole, so that it can be masked: `Bash: cargo test`.
    Tool(String),
    /// With no request, the agent does not wait, and the answer has to be sent as a prompt.
    Asked { request: Option<String>, ask: Ask },
    /// The agent no longer waits for this request.
    Withdrawn(String),
    /// The last event. A process that ends before it is an [`Error`].
    Ended(End),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    /// `detail` is all that the user would be approving: the whole command, or the diff.
    Approval {
        tool: String,
        detail: String,
    },
    Questions(Vec<Question>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    /// Any other answer is allowed too.
    pub options: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// This once.
    Approve,
    /// With a reason, which may be empty. It also declines questions. The turn goes on.
    Deny(String),
    /// One for each question.
    Answers(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    Completed,
    Interrupted,
    /// A plan's limit is spent. With the agent's own words, and the time of the reset if it gave one.
    Limit(String),
    Failed(String),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Process(#[from] process::Error),
    #[error("the agent no longer has the conversation {0}")]
    NoSuchSession(String),
    /// In the agent's own words.
    #[error("{0}")]
    Refused(String),
}

impl Error {
    pub(crate) fn no_speed(model: &str, speed: &str) -> Error {
        Error::Refused(format!("the speed {speed:?} is not offered for {model}"))
    }
}

impl Launch {
    /// The server as both agents list one, with `mark` as its [`RUN_VARIABLE`].
    pub(crate) fn entry(&self, mark: Option<String>) -> Value {
        // An empty value stands for none, and hides one that the user's own entry or environment has.
        let variables = self.environment.iter().map(|(name, value)| (name.as_str(), value.clone().unwrap_or_default()));
        let variables: Value = variables.chain(mark.map(|mark| (RUN_VARIABLE, mark))).collect();
        json!({"command": self.program, "args": ["mcp"], "env": variables})
    }
}

pub(crate) fn decode<T: DeserializeOwned>(program: &str, answer: Value) -> Result<T, Error> {
    serde_json::from_value(answer)
        .map_err(|error| Error::Refused(format!("the answer of this version of `{program}` cannot be read: {error}")))
}

/// A file's whole text as the lines of a diff.
pub(crate) fn signed_lines(sign: char, text: &str) -> String {
    text.lines().map(|line| format!("{sign}{line}")).collect::<Vec<_>>().join("\n")
}
