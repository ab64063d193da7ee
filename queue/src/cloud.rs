//! The times that pace each cloud source. Losing them costs one early refresh.

use jiff::Timestamp;

use crate::{Error, Job, JobRecord, Queue};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CloudTime {
    /// When a job was last pushed that reads the whole list.
    Sweep,
    /// When one was last pushed that reads only what is recent.
    Glance,
    /// When a job last got to its end.
    Refreshed,
    /// The service wants no request before then.
    HeldUntil,
    /// When the key was refused, if it has not worked since.
    Refused,
}

impl CloudTime {
    fn name(self, source: &str) -> String {
        let name = match self {
            Self::Sweep => "sweep",
            Self::Glance => "glance",
            Self::Refreshed => "refreshed",
            Self::HeldUntil => "held-until",
            Self::Refused => "refused",
        };
        format!("cloud {source} {name}")
    }
}

impl Queue {
    pub fn cloud_time(&self, source: &str, which: CloudTime) -> Result<Option<Timestamp>, Error> {
        self.last_run(&which.name(source))
    }

    pub fn set_cloud_time(&self, source: &str, which: CloudTime, time: Option<Timestamp>) -> Result<(), Error> {
        match time {
            Some(time) => self.set_last_run(&which.name(source), time),
            None => {
                Ok(self.connection().execute("DELETE FROM last_runs WHERE kind = ?", [which.name(source)]).map(drop)?)
            }
        }
    }
}

impl JobRecord {
    pub fn refreshes(&self, source: &str) -> bool {
        matches!(&self.job, Some(Job::Cloud(refresh)) if refresh.source == source)
    }
}
