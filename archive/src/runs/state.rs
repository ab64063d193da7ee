//! What is known of crews, runs and the messages between them. It is stored as JSON, so a new field needs a default.

use hansard_harnesses::headless::{Ask, Choice, Decision};
use serde::{Deserialize, Serialize};

use crate::projects::board::Place;

/// Runs, turns, messages and decisions are each counted from 1.
pub type Id = i64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Crew {
    pub id: Id,
    /// Gives its project, however projects are regrouped.
    pub place: Place,
    pub brief: String,
    /// Rises with each change of the brief.
    pub brief_version: u32,
    pub is_paused: bool,
    /// The crew that the user kept when this one's project was combined with that one's.
    pub gave_way_to: Option<Id>,
    /// The helpers of the crews that gave way to this one, which count towards its budget.
    pub inherited_helpers: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: Id,
    pub crew: Id,
    /// `None` for a coordinator.
    pub parent: Option<Id>,
    pub depth: u32,
    /// In milliseconds, as all times here are.
    pub created_at: i64,
    /// These two are masked.
    pub task: String,
    pub result: Option<String>,
    /// A coordinator has none before its first message.
    pub folder: Option<String>,
    /// The one that it works in, which may have been made for a run above it.
    pub worktree: Option<Worktree>,
    /// A helper's source and settings. A coordinator follows the user's.
    pub agent: Option<(String, Choice)>,
    /// The last is the present one. There are several after a change of agent.
    pub conversations: Vec<Conversation>,
    /// The version of the brief that its conversation has been given.
    pub brief_seen: u32,
    pub turn: Option<Turn>,
    pub last_turn: Option<Id>,
    pub halt: Option<Halt>,
    pub decisions: Vec<Pending>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    pub path: String,
    pub branch: String,
    /// The checkout whose last commit it starts from.
    pub origin: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub source: String,
    pub native_id: String,
    /// What its last turn was started with.
    pub choice: Choice,
    /// False until a message has reached it. An agent cannot resume it before then.
    pub has_begun: bool,
}

/// Holds one of the slots, from its admission until its process has ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub id: Id,
    /// `None` until a worker takes it.
    pub started_at: Option<i64>,
    pub is_cancelled: bool,
    /// Of the token that its processes carry.
    pub token_hash: String,
    /// The version of the brief that it brings.
    pub brief: u32,
}

/// Why a run is at rest. The next turn clears it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    Done,
    Stopped,
    Failed(String),
    /// A coordinator's turn failed before the message reached the agent.
    NotSent(String),
    /// A coordinator's turn was cut off with the watcher. Unlike a failure, that holds back no later message.
    Interrupted(String),
}

/// Something that waits for the user.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub id: Id,
    /// The agent's own id. With none the agent does not wait, and the answer goes to it as a message.
    pub request: Option<String>,
    /// Masked.
    pub ask: Ask,
    /// An approval's detail as the agent gave it, if masking hides any of it. What looks like a secret can be code.
    #[serde(default)]
    pub unmasked: Option<String>,
    /// Set until the worker has passed it on.
    pub decision: Option<Decision>,
}

/// A row of the outbox. It stays until it is known to be in its run's transcript.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub id: Id,
    pub to: Id,
    pub from: Sender,
    pub text: String,
    /// Whether it starts a run that has failed or was stopped.
    pub wakes: bool,
    /// Whether it joins a turn that is running, instead of waiting for the next.
    pub steers: bool,
    /// Set while a turn has it.
    pub sent_at: Option<i64>,
    pub tries: u32,
    /// Its run was stopped while a turn had it. It stays only to tell whether it arrived, and is never sent again.
    #[serde(default)]
    pub is_discarded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sender {
    User,
    /// A task or a message from a run above.
    Run(Id),
    /// How this helper ended.
    ResultOf(Id),
}

impl Run {
    pub fn is_coordinator(&self) -> bool {
        self.parent.is_none()
    }

    /// Whether it has a turn whose processes are meant to go on.
    pub fn is_live(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.started_at.is_some() && !turn.is_cancelled)
    }

    /// Those that the user has yet to make.
    pub fn open_decisions(&self) -> impl Iterator<Item = &Pending> {
        self.decisions.iter().filter(|pending| pending.decision.is_none())
    }

    pub fn problem(&self) -> Option<&str> {
        match &self.halt {
            Some(Halt::Failed(reason) | Halt::NotSent(reason) | Halt::Interrupted(reason)) => Some(reason),
            _ => None,
        }
    }

    /// For people: "The coordinator" or "Thread 7".
    pub fn name(&self) -> String {
        if self.is_coordinator() { "The coordinator".to_owned() } else { format!("Thread {}", self.id) }
    }
}
