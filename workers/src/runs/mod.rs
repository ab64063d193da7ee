//! Coordinators and helper runs: the [`Dispatcher`] through which every interface commands them, and the worker that
//! carries out their turns.

mod agents;
mod dispatcher;
mod handoff;
mod identity;
mod prompts;
mod recovery;
mod turn;
mod worker;
mod worktree;

pub use agents::{Agent, check_change};
pub use dispatcher::{Dispatcher, HelperRequest};
pub use handoff::hand_off;
pub use identity::Identity;
pub(crate) use worker::Worker;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Archive(#[from] hansard_archive::Error),
    #[error(transparent)]
    Queue(#[from] hansard_queue::Error),
    #[error(transparent)]
    Settings(#[from] hansard_config::Error),
    #[error(transparent)]
    Source(#[from] hansard_harnesses::UnknownSource),
    #[error(transparent)]
    Agent(#[from] hansard_harnesses::headless::Error),
    #[error(transparent)]
    Recall(#[from] crate::recall::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("{0} cannot be run without a terminal; the agents that can are {all}", all = Agent::names())]
    NoDriver(&'static str),
    #[error("{0} is not available: `{1}` is not on the PATH")]
    NotInstalled(&'static str, &'static str),
    #[error("{0} is not available: it is turned off in `handoff.agents`")]
    TurnedOff(&'static str),
    #[error("no agent is available: install one of {all}, and have it on in `handoff.agents`", all = Agent::names())]
    NoAgent,
    #[error("{model} has no {what} {found:?}; it offers {}", if offered.is_empty() { "none".to_owned() } else { offered.join(", ") })]
    NotOffered { model: String, what: &'static str, found: String, offered: Vec<String> },
    #[error("{0} has no coordinator yet; `hansard coordinator send TEXT` makes one")]
    NoCoordinator(String),
    #[error("this project has no coordinator {0}")]
    NoSuchCoordinator(i64),
    #[error("a run can act only on its own project, {0}")]
    OtherProject(String),
    #[error("its folder {0} is gone")]
    FolderGone(String),
    #[error("git could not make a worktree: {0}")]
    Worktree(String),
    #[error(
        "the conversation so far could not be archived, so the new agent could not read it; `hansard jobs` says why"
    )]
    NotArchived,
    #[error("{0}")]
    TurnFailed(String),
}

impl From<hansard_archive::runs::Refusal> for Error {
    fn from(refusal: hansard_archive::runs::Refusal) -> Error {
        Error::Archive(refusal.into())
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
