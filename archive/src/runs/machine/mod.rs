//! Every rule for coordinators and helpers. It does no I/O and reads no clock: it is handed the state and the time, and
//! leaves a new state and a list of effects.

mod commands;
mod decisions;
mod helpers;
mod scheduling;
#[cfg(test)]
mod tests;
mod turns;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use helpers::NewHelper;
pub use turns::{Ending, Started};

use super::{Crew, Entry, EntryKind, Halt, Id, Message, Run, Sender, Worktree};

/// Far more than fits in a model's context.
const LONGEST_MESSAGE: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub helpers_are_on: bool,
    /// For each crew, finished helpers included.
    pub budget: u32,
    pub depth: u32,
    /// Turns at once, over all crews.
    pub slots: u32,
}

/// The crews that have work, and the one that a command is about.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Machine {
    pub crews: BTreeMap<Id, Crew>,
    pub runs: BTreeMap<Id, Run>,
    /// In the order of their ids, which is the order of delivery.
    pub outbox: BTreeMap<Id, Message>,
    pub counters: Counters,
    pub now: i64,
    pub effects: Vec<Effect>,
}

/// The last id of each sort.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counters {
    run: Id,
    turn: Id,
    message: Id,
    decision: Id,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Actor {
    User,
    Run(Id),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Written with the state.
    Log(Entry),
    /// This message did not reach its run after all.
    Unlog(Id),
    /// `event` is the same for no other.
    Notify { crew: Id, event: String, title: String, body: String },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("scheduling is paused, so nothing can be sent; `hansard coordinator resume` goes on")]
    Paused,
    #[error("the {0} is empty")]
    Empty(&'static str),
    #[error("the {what} has {found} characters, and the limit is {limit}")]
    TooLong { what: &'static str, found: usize, limit: usize },
    #[error("helper agents are turned off; the user can set `helpers.enabled`")]
    HelpersOff,
    #[error(
        "the project has used its budget of {0} helpers, finished ones included; message one of those, or the user can raise `coordinator.helperBudget`"
    )]
    Budget(u32),
    #[error("helpers may nest only {0} deep, so do this task yourself")]
    Depth(u32),
    #[error("there is no thread {0}")]
    NoSuchThread(Id),
    #[error("thread {0} is not below this run, which may act only on its own helpers")]
    NotBelow(Id),
    #[error("this run's turn is over, so it can no longer act")]
    TurnIsOver,
    #[error("only the user can do that, and this command comes from a run")]
    OnlyTheUser,
    #[error("no message {0} of yours is queued")]
    NoSuchMessage(Id),
    #[error("no decision {0} is waiting")]
    NoSuchDecision(Id),
    #[error("decision {0} asks for an approval; use `approve` or `deny`")]
    IsApproval(Id),
    #[error("decision {id} has {count} question(s); give `answer` one answer for each")]
    IsQuestion { id: Id, count: usize },
}

impl Machine {
    pub fn run(&self, id: Id) -> Result<&Run, Refusal> {
        self.runs.get(&id).ok_or(Refusal::NoSuchThread(id))
    }

    pub fn crew_of(&self, run: &Run) -> &Crew {
        &self.crews[&run.crew]
    }

    /// In the order in which they were started.
    pub fn children(&self, id: Id) -> impl Iterator<Item = &Run> {
        self.runs.values().filter(move |run| run.parent == Some(id))
    }

    /// The runs below one, each followed by those below it.
    pub fn below(&self, id: Id) -> Vec<&Run> {
        self.children(id).flat_map(|child| [child].into_iter().chain(self.below(child.id))).collect()
    }

    /// The messages that wait for a run, in order.
    pub fn queued(&self, id: Id) -> impl Iterator<Item = &Message> {
        self.outbox.values().filter(move |message| message.to == id && message.sent_at.is_none())
    }

    /// To any run of a crew, in order.
    pub fn queued_by_user(&self, crew: Id) -> impl Iterator<Item = &Message> {
        let queued = self.outbox.values().filter(|message| message.from == Sender::User && message.sent_at.is_none());
        queued.filter(move |message| self.runs[&message.to].crew == crew)
    }

    /// The worktree that was made for this very run.
    pub fn own_worktree<'r>(&self, run: &'r Run) -> Option<&'r Worktree> {
        run.worktree
            .as_ref()
            .filter(|own| run.parent.is_some_and(|parent| self.runs[&parent].worktree.as_ref() != Some(own)))
    }

    /// A coordinator is a run, but no thread.
    pub fn check_thread(&self, id: Id) -> Result<(), Refusal> {
        self.run(id)?.parent.map(drop).ok_or(Refusal::NoSuchThread(id))
    }

    pub fn check_message(text: &str) -> Result<String, Refusal> {
        checked("message", text, LONGEST_MESSAGE)
    }

    /// What a turn of a run has been given.
    pub fn sent(&self, id: Id) -> impl Iterator<Item = &Message> {
        self.outbox.values().filter(move |message| message.to == id && message.sent_at.is_some())
    }

    /// Whether a helper has yet to give its parent a result.
    pub fn is_open(&self, run: &Run) -> bool {
        // The result of a helper that was asked for more starts those above it again.
        let will_wake = || run.halt == Some(Halt::Done) && self.children(run.id).any(|child| self.is_open(child));
        run.halt.is_none() || self.wants_turn(run) || will_wake()
    }

    /// A run that failed or was stopped is never run again unasked.
    pub(super) fn wants_turn(&self, run: &Run) -> bool {
        let is_held = matches!(run.halt, Some(Halt::Failed(_) | Halt::NotSent(_) | Halt::Stopped));
        self.queued(run.id).any(|message| message.wakes || !is_held)
    }

    /// The user may act on any run, and a run on those below it while its turn lasts.
    pub fn check_reach(&self, actor: Actor, id: Id) -> Result<(), Refusal> {
        let Actor::Run(own) = actor else { return self.run(id).map(drop) };
        self.check_live(own)?;
        if self.below(own).iter().any(|run| run.id == id) { Ok(()) } else { Err(Refusal::NotBelow(id)) }
    }

    fn check_live(&self, id: Id) -> Result<&Run, Refusal> {
        self.runs.get(&id).filter(|run| run.is_live()).ok_or(Refusal::TurnIsOver)
    }

    fn run_mut(&mut self, id: Id) -> &mut Run {
        self.runs.get_mut(&id).expect("a crew is loaded with all of its runs")
    }

    fn crew_mut(&mut self, id: Id) -> &mut Crew {
        self.crews.get_mut(&id).expect("a command's crew is loaded")
    }

    fn post(&mut self, to: Id, from: Sender, text: String, steers: bool) -> Id {
        let (id, wakes) = (next(&mut self.counters.message), !matches!(from, Sender::ResultOf(_)));
        self.outbox
            .insert(id, Message { id, to, from, text, wakes, steers, sent_at: None, tries: 0, is_discarded: false });
        id
    }

    fn discard_where(&mut self, is_meant: impl Fn(&Message) -> bool) {
        self.outbox.retain(|_, message| {
            message.is_discarded |= is_meant(message);
            !message.is_discarded || message.sent_at.is_some()
        });
    }

    fn log(&mut self, run: Id, kind: EntryKind, about: Option<Id>, text: &str) {
        self.effects.push(Effect::Log(Entry::new(&self.runs[&run], self.now, kind, about, text)));
    }

    fn notify(&mut self, run: Id, event: String, what: &str, body: &str) {
        let (crew, title) = (self.runs[&run].crew, format!("{} {what}", self.runs[&run].name()));
        self.effects.push(Effect::Notify { crew, event, title, body: body.to_owned() });
    }
}

fn next(counter: &mut Id) -> Id {
    *counter += 1;
    *counter
}

fn checked(what: &'static str, text: &str, limit: usize) -> Result<String, Refusal> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim().to_owned();
    match text.chars().count() {
        0 => Err(Refusal::Empty(what)),
        found if found > limit => Err(Refusal::TooLong { what, found, limit }),
        _ => Ok(text),
    }
}
