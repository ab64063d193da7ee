//! Something to tell the user.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Notice {
    pub kind: NoticeKind,
    /// Names the event. However often a notice with this key is pushed, it is sent once.
    /// It holds none of the user's text, since it outlasts `forget`.
    pub key: String,
    /// These two are already masked.
    pub title: String,
    pub body: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoticeKind {
    /// A run waits for a decision, or has failed.
    Run,
    /// A session has reported that it is blocked or needs review.
    Session,
    /// A plan's limit is nearly spent.
    Limit,
    /// Background work keeps failing.
    Failure,
    Test,
}

impl NoticeKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Session => "session",
            Self::Limit => "limit",
            Self::Failure => "failure",
            Self::Test => "test",
        }
    }
}
