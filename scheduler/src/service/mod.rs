//! Starts and stops the watcher, at login too, and brings it back when it has died.

mod launchd;
mod login;
mod manager;
mod state;
mod systemd;

use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{io, thread};

use hansard_config::{Paths, ServiceFile, Settings, WATCHER_ARGUMENTS};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

pub use login::LoginStatus;
pub use manager::Login;
use manager::Manager;
pub(crate) use state::write_if_changed;
use state::{State, Stopped};

use crate::{Error, Result, cannot, followed_homes, sources, upgrade, watcher_pid};

const LOOK_EVERY: Duration = Duration::from_millis(2);
/// Past this, a start is waited for only while the manager says that it is under way.
const USUAL_START: Duration = Duration::from_secs(2);
const LONGEST_START: Duration = Duration::from_secs(15);
/// Longer than a worker takes to give up on a job that hangs.
const LONGEST_STOP: Duration = Duration::from_secs(90);
/// After a failure, commands leave the service alone for this long, so that each is not slowed by it.
const AFTER_FAILURE: Duration = Duration::from_mins(1);

#[derive(Debug)]
pub struct Started {
    pub pid: u32,
    /// `None` for a detached process, which only a command brings back.
    pub manager: Option<&'static str>,
    /// Why a manager that answered was not used.
    pub refusal: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Wish {
    NeverStarted,
    Running,
    Stopped,
}

pub struct Service<'a> {
    paths: &'a Paths,
}

impl Service<'_> {
    pub fn new(paths: &Paths) -> Service<'_> {
        Service { paths }
    }

    pub fn wish(&self) -> Wish {
        State::read(self.paths)
            .map_or(Wish::NeverStarted, |state| if state.is_stopped() { Wish::Stopped } else { Wish::Running })
    }

    /// Starts this copy of Hansard with this environment, and keeps it running from now on.
    pub fn start(&self) -> Result<Started> {
        followed_homes(&Settings::load(self.paths)?)?;
        let (_lock, state) = self.change(|state| *state = State { stopped: None, ..self.moved_here(state) })?;
        self.launch(&state)
    }

    /// Returns whether a watcher was running. It stays stopped until it is started, by a command or at login.
    pub fn stop(&self) -> Result<bool> {
        if State::read(self.paths).is_none() && watcher_pid(self.paths).is_none() {
            return Ok(false);
        }
        let (_, state) = self.change(|state| state.stopped = Some(Stopped::ByCommand))?;
        let running = watcher_pid(self.paths);
        if let Some(pid) = running {
            // A manager would kill it after a while, so it is told only once the watcher has finished its import.
            let end_by = |signals: &[Signal], patience| {
                signals.iter().for_each(|signal| _ = kill(Pid::from_raw(pid as i32), *signal));
                wait_for(patience, || (watcher_pid(self.paths) != Some(pid)).then_some(()))
            };
            let ended = end_by(&[Signal::SIGTERM, Signal::SIGCONT], LONGEST_STOP)
                .or_else(|| end_by(&[Signal::SIGKILL], LONGEST_START));
            ended.ok_or(Error::WillNotStop(pid))?;
        }
        self.own_manager(&state).map_or(Ok(()), |manager| manager.stop()).map_err(cannot("stop the service"))?;
        Ok(running.is_some())
    }

    /// A watcher that works is not stopped for one that could not start.
    pub fn restart(&self) -> Result<Started> {
        followed_homes(&Settings::load(self.paths)?)?;
        self.stop().and_then(|_| self.start())
    }

    /// Makes this copy the one that runs, now if a watcher should be running, and at login.
    pub fn adopt(&self) -> Result<Option<Started>> {
        if watcher_pid(self.paths).is_some() || self.wish() == Wish::Running {
            return self.restart().map(Some);
        }
        if self.wish() == Wish::Stopped {
            let (_lock, state) = self.change(|state| *state = self.moved_here(state))?;
            self.own_manager(&state).map(|manager| install(&*manager, &state)).transpose()?;
        }
        Ok(None)
    }

    /// Brings back a watcher that died and a login item that was lost. While all is well this reads one small file
    /// and tests one lock; `thorough` also asks the manager.
    pub fn keep_alive(&self, thorough: bool) -> Result<Option<Started>> {
        let Some(state) = State::read(self.paths) else { return Ok(None) };
        let is_dead = |state: &State| !state.is_stopped() && watcher_pid(self.paths).is_none();
        let may_be_lost =
            state.login == Some(true) && (thorough || state.login_file.as_ref().is_some_and(|file| !file.exists()));
        let failure = self.paths.run_dir().join("service.failed");
        let has_just_failed = || {
            failure
                .metadata()
                .and_then(|found| found.modified())
                .is_ok_and(|at| at.elapsed().is_ok_and(|age| age < AFTER_FAILURE))
        };
        if !(is_dead(&state) || may_be_lost)
            || std::env::var_os("HANSARD_KEEP_SERVICES").is_some_and(|value| value == "0")
            || !thorough && has_just_failed()
        {
            return Ok(None);
        }
        // An upgrade can remove the path that was recorded.
        let (_lock, state) = self.change(|state| {
            if !state.program.exists() {
                state.program = upgrade::own_program();
            }
        })?;
        let result = match is_dead(&state) {
            true => sources::in_force(self.paths).and_then(|_| self.launch(&state)).map(Some),
            false => self.own_manager(&state).map(|manager| install(&*manager, &state)).transpose().map(|_| None),
        };
        if result.is_err() || state.login_file.is_some_and(|file| !file.exists()) {
            let _ = fs::write(failure, "");
        }
        result
    }

    /// For a watcher that has just taken its lock. `has_moved` means that it is the successor of an older one.
    pub(crate) fn note_start(&self, program: &Path, has_moved: bool) -> Result<()> {
        let (_lock, state) = self.change(|state| {
            state.stopped = None;
            if has_moved {
                program.clone_into(&mut state.program);
            }
        })?;
        has_moved
            .then(|| self.own_manager(&state))
            .flatten()
            .map(|manager| install(&*manager, &state))
            .transpose()
            .map(drop)
    }

    pub(crate) fn note_signal(&self) -> Result<()> {
        self.change(|state| {
            state.stopped =
                Some(state.stopped.take().filter(|how| *how == Stopped::ByCommand).unwrap_or_else(Stopped::by_signal))
        })
        .map(drop)
    }

    /// Without a saved state: this copy and environment, and not started.
    fn state(&self) -> State {
        State::read(self.paths).unwrap_or_else(|| State {
            stopped: Some(Stopped::ByCommand),
            ..State::here(&upgrade::own_program(), self.paths)
        })
    }

    fn moved_here(&self, state: &State) -> State {
        let State { program, environment, .. } = State::here(&upgrade::own_program(), self.paths);
        State { program, environment, ..state.clone() }
    }

    fn change(&self, change: impl FnOnce(&mut State)) -> Result<(File, State)> {
        let lock = state::lock(self.paths).map_err(cannot("lock the watcher's state"))?;
        let mut state = self.state();
        change(&mut state);
        state.save(self.paths).map_err(cannot("save the watcher's state"))?;
        Ok((lock, state))
    }

    fn own_manager(&self, state: &State) -> Option<Box<dyn Manager>> {
        manager::find(state).filter(|manager| file(state).is_ok_and(|file| !manager.serves_another_home(&file)))
    }

    fn launch(&self, state: &State) -> Result<Started> {
        if let Some(pid) = watcher_pid(self.paths) {
            return Ok(Started { pid, manager: None, refusal: None });
        }
        let mut refusal = None;
        if let Some(manager) = self.own_manager(state) {
            match self.launch_through(&*manager, state) {
                Ok(pid) => return Ok(Started { pid, manager: Some(manager.name()), refusal }),
                Err(error) => refusal = Some(error.to_string()),
            }
        }
        let mut command = state.command();
        command
            .args(WATCHER_ARGUMENTS)
            .arg("--detached")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut child = command.spawn().map_err(cannot("start the watcher"))?;
        let outcome = wait_for(LONGEST_START, || {
            let has_ended = !matches!(child.try_wait(), Ok(None));
            watcher_pid(self.paths).map(Some).or(has_ended.then_some(None))
        });
        Ok(Started { pid: outcome.flatten().ok_or(Error::WillNotStart)?, manager: None, refusal })
    }

    fn launch_through(&self, manager: &dyn Manager, state: &State) -> Result<u32> {
        install(manager, state)?;
        if manager.login().is_ok_and(|login| login == Login::Blocked) {
            return Err(cannot("use the service manager")(io::Error::other("Hansard is turned off in it")));
        }
        manager.start().map_err(cannot("start the service"))?;
        let wait = |longest| wait_for(longest, || watcher_pid(self.paths));
        wait(USUAL_START)
            .or_else(|| manager.is_active().then(|| wait(LONGEST_START)).flatten())
            .ok_or(Error::WillNotStart)
    }
}

fn file(state: &State) -> Result<ServiceFile<'_>> {
    Ok(ServiceFile::new(&state.program, &state.environment)?)
}

fn install(manager: &dyn Manager, state: &State) -> Result<()> {
    let at_login = state.login.unwrap_or_else(|| manager.login().is_ok_and(|login| login == Login::On));
    manager.install(&file(state)?, at_login).map_err(cannot("install the service"))
}

fn wait_for<T>(longest: Duration, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match look() {
            None if start.elapsed() < longest => thread::sleep(LOOK_EVERY.max(start.elapsed() / 20)),
            found => return found,
        }
    }
}
