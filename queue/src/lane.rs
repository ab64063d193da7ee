use std::fmt;
use std::str::FromStr;

use crate::error::{Error, by_name};

/// A line of jobs with a worker process of its own, so that no lane waits for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lane {
    Archive,
    Tasks,
    Runs,
}

impl Lane {
    pub const ALL: [Self; 3] = [Self::Archive, Self::Tasks, Self::Runs];

    pub fn name(self) -> &'static str {
        match self {
            Self::Archive => "archive",
            Self::Tasks => "tasks",
            Self::Runs => "runs",
        }
    }

    /// How many of its jobs may run at once. Runs are limited before they become jobs, to fewer than this.
    pub(crate) fn width(self) -> usize {
        if self == Self::Runs { 64 } else { 1 }
    }
}

impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Lane {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        by_name(&Self::ALL, Self::name, name)
    }
}
