//! The states that people see.

use serde::Serialize;

use super::{Halt, Id, Machine, Pending, Run};
use crate::Standing;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CoordinatorState {
    Ready,
    Working,
    Waiting,
    Paused,
    NotSent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ThreadState {
    Queued,
    Working,
    Done,
    Failed,
    Stopped,
}

impl CoordinatorState {
    pub fn label(self) -> &'static str {
        match self {
            Self::Ready => "Ready",
            Self::Working => "Working",
            Self::Waiting => "Waiting on you",
            Self::Paused => "Paused",
            Self::NotSent => "Message not sent",
        }
    }
}

impl ThreadState {
    pub fn label(self) -> &'static str {
        match self {
            Self::Queued => "Queued",
            Self::Working => "Working",
            Self::Done => "Done",
            Self::Failed => "Failed",
            Self::Stopped => "Stopped",
        }
    }
}

impl Machine {
    /// A coordinator that only waits for its helpers is ready for the user.
    pub fn coordinator_state(&self, crew: Id) -> CoordinatorState {
        let run = &self.runs[&crew];
        match run.halt {
            _ if self.crews[&crew].is_paused => CoordinatorState::Paused,
            _ if self.open_decisions(crew).next().is_some() => CoordinatorState::Waiting,
            _ if run.turn.as_ref().is_some_and(|turn| !turn.is_cancelled) || self.wants_turn(run) => {
                CoordinatorState::Working
            }
            Some(Halt::NotSent(_)) => CoordinatorState::NotSent,
            Some(Halt::Failed(_)) => CoordinatorState::Waiting,
            _ => CoordinatorState::Ready,
        }
    }

    /// One that waits for its own helpers is working.
    pub fn thread_state(&self, run: &Run) -> ThreadState {
        let has_started = run.last_turn.is_some() || run.turn.as_ref().is_some_and(|turn| turn.started_at.is_some());
        match run.halt {
            None if has_started => ThreadState::Working,
            _ if run.halt.is_none() || self.wants_turn(run) => ThreadState::Queued,
            _ if self.is_open(run) => ThreadState::Working,
            Some(Halt::Done) => ThreadState::Done,
            Some(Halt::Stopped) => ThreadState::Stopped,
            _ => ThreadState::Failed,
        }
    }

    /// Of all runs in a crew.
    pub fn open_decisions(&self, crew: Id) -> impl Iterator<Item = (&Run, &Pending)> {
        let runs = self.runs.values().filter(move |run| run.crew == crew);
        runs.flat_map(|run| run.open_decisions().map(move |pending| (run, pending)))
    }

    /// Where a run's conversation goes in its project's overview. `None` for a coordinator that is at rest.
    pub(crate) fn standing(&self, run: &Run) -> Option<Standing> {
        let is_working = run.turn.is_some() || self.wants_turn(run) || !run.is_coordinator() && self.is_open(run);
        match run.halt {
            _ if run.open_decisions().next().is_some() => Some(Standing::Waiting),
            Some(Halt::Stopped) if !self.wants_turn(run) => Some(Standing::Resolved),
            _ if is_working => Some(Standing::Working),
            Some(Halt::Done) => Some(Standing::Resolved),
            _ => run.problem().map(|_| Standing::Waiting),
        }
    }
}
