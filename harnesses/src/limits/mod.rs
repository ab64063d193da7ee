//! Reads the limits of an account's plan, without sending a prompt.

mod probe;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod token;
mod window;

use std::time::Duration;

pub use probe::{Conditions, Outcome, Probe, sample};
pub use window::Window;
pub(crate) use window::{DAY, WEEK, number, text, time};

use crate::{cloud, process};

pub trait Meter: Sync {
    /// Tells the probe whose login it has found as soon as it knows, so that a failure is put down to that account.
    fn read(&self, probe: &mut Probe) -> Result<Reading, Gap>;

    /// Whether the agent has no plan of its own, so that its use is counted from its conversations.
    fn counts_activity(&self) -> bool {
        false
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    /// Tells a source's accounts apart. It is no secret.
    pub key: String,
    /// For people; mostly an email address.
    pub name: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    pub plan: Option<String>,
    pub windows: Vec<Window>,
}

impl Reading {
    pub(crate) fn new(plan: Option<String>, windows: impl IntoIterator<Item = Window>) -> Result<Reading, Gap> {
        let mut distinct: Vec<Window> = Vec::new();
        for window in windows {
            if distinct.iter().all(|earlier| earlier.name != window.name) {
                distinct.push(window);
            }
        }
        if distinct.is_empty() { Err(Gap::NoFigures) } else { Ok(Reading { plan, windows: distinct }) }
    }
}

/// Why there is no reading. None of these quotes an agent or a service, which could repeat a token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Gap {
    #[error("no login is kept here")]
    Absent,
    #[error("`{0}` is not on the PATH")]
    NotInstalled(String),
    #[error("not signed in")]
    SignedOut,
    #[error("this login has no plan limits, as with an API key")]
    NoPlan,
    #[error("none of its conversations is archived yet")]
    NothingArchived,
    #[error("the login has expired; the agent renews it when you next use it")]
    Expired,
    #[error("the login was refused; sampling goes on once the agent has a new one")]
    Refused,
    /// With the wait that the service asks for.
    #[error("the service asks for fewer requests")]
    Throttled(Option<Duration>),
    /// It may have been throttled or refused, and does not say which.
    #[error("the agent could not fetch its limits")]
    Withheld,
    #[error(
        "the agent may have taken the request for a prompt, so it is not asked again until you run \
         `hansard config setup --track-usage`"
    )]
    Misunderstood,
    #[error("the answer has no figures")]
    NoFigures,
    #[error("{0}")]
    Failed(String),
}

impl Gap {
    /// Whether there is simply nothing to sample.
    pub fn is_ordinary(&self) -> bool {
        matches!(self, Gap::Absent | Gap::NotInstalled(_) | Gap::SignedOut | Gap::NoPlan | Gap::NothingArchived)
    }
}

impl From<cloud::Error> for Gap {
    fn from(error: cloud::Error) -> Gap {
        match error {
            cloud::Error::Unauthorized(_) | cloud::Error::Forbidden(_) => Gap::Refused,
            cloud::Error::RateLimited(wait) => Gap::Throttled(wait),
            cloud::Error::Silent => Gap::Failed("the service did not answer in time".to_owned()),
            other => Gap::Failed(other.to_string()),
        }
    }
}

impl From<process::Error> for Gap {
    fn from(error: process::Error) -> Gap {
        match error {
            process::Error::NotFound(program) => Gap::NotInstalled(program),
            process::Error::Ended { program, .. } => Gap::Failed(format!("`{program}` ended without an answer")),
            other => Gap::Failed(other.to_string()),
        }
    }
}
