//! One look at one home.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use nix::sys::stat::Mode;
use serde_json::Value;

use super::{Account, Gap, Meter, Reading, token};
use crate::process::{Child, Printed};
use crate::{cloud, places};

const TIME_LIMIT: Duration = Duration::from_secs(30);
/// An agent that is started this close to the end of its token's life would renew it.
const EXPIRY_MARGIN: SignedDuration = SignedDuration::from_mins(6);

pub struct Conditions<'a> {
    /// An empty folder for the agent to run in.
    pub folder: &'a Path,
    pub umask: Mode,
    /// The [`Outcome::credential`] that was last refused here.
    pub refused: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub account: Option<Account>,
    /// Changes when the credential does, and gives nothing of it away.
    pub credential: Option<String>,
    pub result: Result<Reading, Gap>,
}

pub struct Probe<'a> {
    pub(crate) home: &'a Path,
    pub(crate) deadline: Instant,
    conditions: &'a Conditions<'a>,
    account: Option<Account>,
    credential: Option<String>,
}

pub fn sample(meter: &dyn Meter, home: &Path, conditions: &Conditions) -> Outcome {
    let mut probe = Probe { home, deadline: Instant::now() + TIME_LIMIT, conditions, account: None, credential: None };
    let result = meter.read(&mut probe);
    Outcome { account: probe.account, credential: probe.credential, result }
}

impl Probe<'_> {
    pub(crate) fn belongs_to(&mut self, key: String, name: Option<String>) {
        self.account = Some(Account { key, name });
    }

    /// An agent makes its home if it is started without one.
    pub(crate) fn require_home(&self) -> Result<(), Gap> {
        if self.home.is_dir() { Ok(()) } else { Err(Gap::Absent) }
    }

    /// Fails if this credential must not be tried.
    pub(crate) fn is_about_to_use(&mut self, credential: &str, expires: Option<Timestamp>) -> Result<(), Gap> {
        self.credential = Some(token::digest(credential));
        if self.conditions.refused == self.credential.as_deref() {
            return Err(Gap::Refused);
        }
        match expires {
            Some(expires) if expires.duration_since(Timestamp::now()) < EXPIRY_MARGIN => Err(Gap::Expired),
            _ => Ok(()),
        }
    }

    /// A command for an agent whose home is `usual`, under the user's, unless `variable` names another.
    ///
    /// The variable is not set to the usual home: Claude Code would then look for its login in other places.
    pub(crate) fn command_at_home(&self, program: &str, variable: &str, usual: &str) -> Command {
        let is_home = |dir: &Path| dir.canonicalize().is_ok_and(|dir| self.home.canonicalize().ok() == Some(dir));
        let mut command = Command::new(program);
        if places::from_env(variable).as_deref() != Some(self.home) {
            match places::in_home(usual).is_some_and(|dir| is_home(&dir)) {
                true => command.env_remove(variable),
                false => command.env(variable, self.home),
            };
        }
        command
    }

    pub(crate) fn start(&self, command: &mut Command) -> Result<Child, Gap> {
        Ok(Child::start(command.current_dir(self.conditions.folder), self.conditions.umask)?)
    }

    pub(crate) fn run(&self, command: &mut Command) -> Result<Printed, Gap> {
        Ok(Child::run(command.current_dir(self.conditions.folder), self.conditions.umask, self.deadline)?)
    }

    /// A client for the service at `url`, unless the agent's own `variable` names another.
    pub(crate) fn client(
        &self,
        (variable, url): (&str, &str),
        token: &str,
        header: (&'static str, &str),
    ) -> Result<cloud::Http, Gap> {
        let chosen = std::env::var(variable).ok().filter(|url| !url.trim().is_empty());
        let headers = vec![("authorization", format!("Bearer {token}")), (header.0, header.1.to_owned())];
        Ok(cloud::Http::new(chosen.as_deref().unwrap_or(url), token, headers)?)
    }

    /// A POST if there is a body.
    pub(crate) fn ask(
        &self,
        http: &cloud::Http,
        path: &[&str],
        query: &[(&str, &str)],
        body: Option<Value>,
    ) -> Result<Value, Gap> {
        let answer = http.ask(path, query, body, self.deadline.saturating_duration_since(Instant::now()))?;
        Ok(serde_json::from_str(&answer).map_err(|_| cloud::Error::Malformed)?)
    }
}
