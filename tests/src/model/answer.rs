//! What the model says to one request, whichever agent made it.

use serde_json::Value;

use crate::records::Tokens;

/// It calls at most one tool. The agent then asks again, with the result.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub thinking: Option<String>,
    pub text: Option<String>,
    /// Whether the text comes a word at a time.
    pub in_deltas: bool,
    /// A shell command to run.
    pub command: Option<String>,
    /// A tool of Hansard's to call, with its arguments.
    pub recall: Option<(&'static str, Value)>,
    /// A path and a text, for Claude Code or Codex to create with its own edit tool.
    pub file: Option<(String, String)>,
    /// A question and its options. Claude Code waits for the answer, and Codex goes on.
    pub question: Option<(String, Vec<String>)>,
    /// A tool by the name that one agent has for it. For Codex that is `namespace.name`, or `exec` with a script.
    pub tool: Option<(&'static str, Value)>,
    /// An HTTP status to fail with instead. 429 is a plan's limit.
    pub failure: Option<u16>,
    pub usage: Tokens,
}

impl Answer {
    pub fn say(text: impl Into<String>) -> Answer {
        Answer { text: Some(text.into()), ..Answer::default() }
    }

    pub fn stream(text: impl Into<String>) -> Answer {
        Answer { in_deltas: true, ..Answer::say(text) }
    }

    pub fn run(command: impl Into<String>) -> Answer {
        Answer { command: Some(command.into()), ..Answer::default() }
    }

    pub fn call(tool: &'static str, arguments: Value) -> Answer {
        Answer { recall: Some((tool, arguments)), ..Answer::default() }
    }

    pub fn create(path: &str, text: &str) -> Answer {
        Answer { file: Some((path.to_owned(), text.to_owned())), ..Answer::default() }
    }

    /// Claude Code wants two to four options.
    pub fn ask(question: &str, options: &[&str]) -> Answer {
        let options = options.iter().map(|&option| option.to_owned()).collect();
        Answer { question: Some((question.to_owned(), options)), ..Answer::default() }
    }

    pub fn fail(status: u16) -> Answer {
        Answer { failure: Some(status), ..Answer::default() }
    }

    /// The text, in the pieces in which it is sent.
    pub(super) fn pieces(&self) -> impl Iterator<Item = &str> {
        self.text.iter().flat_map(|text| text.split_inclusive(|c| self.in_deltas && c == ' '))
    }
}
