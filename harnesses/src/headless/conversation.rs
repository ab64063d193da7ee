//! What every driver does alike: it starts a program, and carries messages between that and a protocol.

use std::collections::VecDeque;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Decision, End, Error, Event, Process, RUN_VARIABLE, Talk};
use crate::process::{self, Child};

const TO_OPEN: Duration = Duration::from_mins(2);
/// After this an interrupted agent is given up on.
const TO_INTERRUPT: Duration = Duration::from_secs(10);
/// Short, since an agent whose worker has died goes on with its turn for this long. Codex can take two seconds.
const GRACE: Duration = Duration::from_secs(3);

/// Set by an agent for its children. One that inherits them takes itself for a part of that session.
const OUTER_SESSION: [&str; 22] = [
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_NOTES_DIR",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
    "CLAUDE_EFFORT",
    "CLAUDE_ENV_FILE",
    "CLAUDE_JOB_DIR",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CODEX_CI",
    "CODEX_INTERNAL_ORIGINATOR_OVERRIDE",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    "CODEX_TOOL_CALL_ID",
];

/// One agent's side of a [`Talk`], with no input or output of its own.
pub trait Protocol {
    fn send(&mut self, parts: &[String], out: &mut Out);

    /// A request that is no longer open is passed over, as the decision can cross its withdrawal.
    fn decide(&mut self, request: &str, decision: &Decision, out: &mut Out) -> Result<(), Error>;

    fn interrupt(&mut self, out: &mut Out);

    fn hear(&mut self, message: Value, out: &mut Out);

    /// How it went, once all that was sent has been dealt with.
    fn take_end(&mut self) -> Option<End>;

    /// What to tell an agent that would not end at the end of its input.
    fn farewell(&self) -> Option<Value> {
        None
    }
}

#[derive(Default)]
pub struct Out {
    pub events: VecDeque<Event>,
    /// For the agent.
    pub messages: Vec<Value>,
}

impl Out {
    pub fn tell(&mut self, event: Event) {
        self.events.push_back(event);
    }

    pub fn tell_tool(&mut self, name: &str, subject: &str) {
        let subject = subject.trim();
        self.tell(Event::Tool(if subject.is_empty() { name.to_owned() } else { format!("{name}: {subject}") }));
    }
}

pub struct Conversation<P: Protocol> {
    child: Child,
    session: String,
    protocol: P,
    out: Out,
    give_up_at: Option<Instant>,
}

impl Process {
    /// With the time by which the program must be ready.
    pub(crate) fn start(&self, command: &mut Command) -> Result<(Child, Instant), Error> {
        command.current_dir(&self.folder).envs(self.token.iter().map(|token| (RUN_VARIABLE, token)));
        for name in OUTER_SESSION {
            command.env_remove(name);
        }
        Ok((Child::start_with_grace(command, self.umask, GRACE)?, Instant::now() + TO_OPEN))
    }
}

impl<P: Protocol> Conversation<P> {
    /// `early` is what the agent said while it was being opened.
    pub fn new(child: Child, session: String, protocol: P, early: Vec<Value>) -> Conversation<P> {
        let mut conversation = Conversation { child, session, protocol, out: Out::default(), give_up_at: None };
        early.into_iter().for_each(|message| conversation.step(|protocol, out| protocol.hear(message, out)));
        conversation
    }

    fn step<T>(&mut self, step: impl FnOnce(&mut P, &mut Out) -> T) -> T {
        let result = step(&mut self.protocol, &mut self.out);
        self.out.messages.drain(..).for_each(|message| self.child.send(&message));
        result
    }
}

impl<P: Protocol> Talk for Conversation<P> {
    fn session(&self) -> &str {
        &self.session
    }

    fn send(&mut self, parts: &[String]) -> Result<(), Error> {
        // The APIs refuse a blank part.
        let parts: Vec<String> = parts.iter().filter(|part| !part.trim().is_empty()).cloned().collect();
        if parts.is_empty() {
            return Err(Error::Refused("the prompt is empty".to_owned()));
        }
        if self.give_up_at.is_some() {
            return Err(Error::Refused("the turn is being interrupted".to_owned()));
        }
        self.step(|protocol, out| protocol.send(&parts, out));
        Ok(())
    }

    fn decide(&mut self, request: &str, decision: &Decision) -> Result<(), Error> {
        self.step(|protocol, out| protocol.decide(request, decision, out))
    }

    fn interrupt(&mut self) -> Result<(), Error> {
        if self.give_up_at.is_none() {
            self.give_up_at = Some(Instant::now() + TO_INTERRUPT);
            self.step(P::interrupt);
        }
        Ok(())
    }

    fn next(&mut self, wait: Duration) -> Result<Option<Event>, Error> {
        // A longer wait could overflow the clock.
        let deadline = Instant::now() + wait.min(Duration::from_secs(u32::MAX.into()));
        let deadline = self.give_up_at.map_or(deadline, |at| at.min(deadline));
        loop {
            if let Some(event) = self.out.events.pop_front() {
                return Ok(Some(event));
            }
            // Worked out only now, so that it covers a prompt that was sent while earlier events were being taken.
            let is_given_up = self.give_up_at.is_some_and(|at| Instant::now() >= at);
            if let Some(end) = self.protocol.take_end().or(is_given_up.then_some(End::Interrupted)) {
                self.give_up_at = None;
                return Ok(Some(Event::Ended(end)));
            }
            match self.child.receive(deadline, Value::is_object) {
                Ok(message) => self.step(|protocol, out| protocol.hear(message, out)),
                Err(process::Error::Late(_)) if self.give_up_at == Some(deadline) => {}
                Err(process::Error::Late(_)) => return Ok(None),
                Err(error) => return Err(error.into()),
            }
        }
    }
}

impl<P: Protocol> Drop for Conversation<P> {
    fn drop(&mut self) {
        if let Some(farewell) = self.protocol.farewell() {
            self.child.send(&farewell);
        }
    }
}

/// The user's decision on an approval: `None` to go ahead, or the reason not to.
pub fn objection(decision: &Decision) -> Result<Option<&str>, Error> {
    match decision {
        Decision::Approve => Ok(None),
        Decision::Deny(reason) => Ok(Some(reason)),
        Decision::Answers(_) => Err(Error::Refused("this needs an approval or a denial, not an answer".to_owned())),
    }
}

/// The user's answers to so many questions, or `None` if they were declined.
pub fn answers(decision: &Decision, questions: usize) -> Result<Option<&[String]>, Error> {
    match decision {
        Decision::Answers(answers) if answers.len() == questions => Ok(Some(answers)),
        Decision::Deny(_) => Ok(None),
        _ => Err(Error::Refused(format!("this needs one answer for each question, and there are {questions}"))),
    }
}
