//! Child processes that neither hang a test nor outlive it.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::de::DeserializeOwned;

use crate::wait::{DEADLINE, poll};

/// A command that has ended, with what it printed.
#[derive(Debug)]
pub struct Finished {
    command: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a command to its end, whatever its exit code. One that hangs is killed, and fails the test.
#[track_caller]
pub fn run(command: &mut Command) -> Finished {
    let child = spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()));
    let pid = child.id();
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait_with_output()));
    let Ok(output) = receiver.recv_timeout(DEADLINE) else {
        signal(pid, Signal::SIGKILL);
        panic!("`{}` did not end and close its output within {DEADLINE:?}", describe(command));
    };
    let output = output.expect("a child's output can be read");
    Finished {
        command: describe(command),
        status: output.status,
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

impl Finished {
    /// Asserts that the command succeeded, and gives its standard output.
    #[track_caller]
    pub fn success(self) -> String {
        assert!(self.status.success(), "{self}");
        self.stdout
    }

    /// Asserts that the command failed by itself, not by a signal, and gives its standard error.
    #[track_caller]
    pub fn failure(self) -> String {
        assert!(self.status.code().is_some_and(|code| code != 0), "expected a failure, but {self}");
        self.stderr
    }

    /// Asserts that the command succeeded, and reads its standard output as a `T`.
    #[track_caller]
    pub fn json<T: DeserializeOwned>(self) -> T {
        assert!(self.status.success(), "{self}");
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("unexpected JSON ({error}): {self}"),
        }
    }
}

impl fmt::Display for Finished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, status, stdout, stderr } = self;
        write!(f, "`{command}` ended with {status}\n--- stdout\n{stdout}\n--- stderr\n{stderr}")
    }
}

/// A process that runs beside the test, and is stopped when this is dropped. A failing test prints its output.
#[must_use = "the process stops when this is dropped"]
pub struct Background {
    command: String,
    child: Child,
    output: File,
}

impl Background {
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        // A file, because a pipe that nobody reads would fill and stall the process.
        let output = tempfile::tempfile().expect("a scratch file can be made");
        let share = || output.try_clone().expect("a file can be shared");
        let child = spawn(command.stdout(share()).stderr(share()));
        Self { command: describe(command), child, output }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Asks the process to end with SIGTERM, and tells how it did.
    pub fn stop(mut self) -> ExitStatus {
        self.end(Signal::SIGTERM).expect("the process ends on SIGTERM")
    }

    /// Ends the process as a crash would, with SIGKILL. Its own children get no signal.
    pub fn kill(mut self) {
        self.end(Signal::SIGKILL).expect("the process ends on SIGKILL");
    }

    fn end(&mut self, how: Signal) -> Option<ExitStatus> {
        // Once it has been waited for, its pid may be somebody else's.
        if self.is_running() {
            signal(self.pid(), how);
        }
        poll(|| self.child.try_wait().ok().flatten())
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if self.end(Signal::SIGTERM).is_none() {
            self.end(Signal::SIGKILL);
        }
        let mut output = Vec::new();
        if thread::panicking() && self.output.rewind().and_then(|()| self.output.read_to_end(&mut output)).is_ok() {
            eprintln!("--- output of `{}`\n{}", self.command, String::from_utf8_lossy(&output));
        }
    }
}

/// Sends a signal, and tells whether the process was there to take it.
pub(crate) fn signal(pid: u32, signal: impl Into<Option<Signal>>) -> bool {
    kill(Pid::from_raw(pid.cast_signed()), signal).is_ok()
}

#[track_caller]
fn spawn(command: &mut Command) -> Child {
    match command.spawn() {
        Ok(child) => child,
        Err(error) => panic!("cannot start `{}`: {error}", describe(command)),
    }
}

/// The command line, without the environment that `Debug` would add.
fn describe(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}
