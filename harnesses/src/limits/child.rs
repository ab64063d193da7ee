//! Talks to a program in lines of JSON, and sees to it that all of its processes end.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{self, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::sys::stat::{Mode, umask};
use nix::unistd::Pid;
use serde_json::Value;

/// How long a program gets to end by itself. It may be saving its login, which a signal could lose.
const GRACE: Duration = Duration::from_secs(5);
const AFTER_SIGTERM: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_millis(5);
const MOST_BYTES: usize = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{0}` is not on the PATH")]
    NotFound(String),
    #[error("`{0}` cannot be started: {1}")]
    Start(String, io::Error),
    #[error("`{0}` ended without an answer")]
    Ended(String),
    #[error("`{0}` did not answer in time")]
    Late(String),
    #[error("`{0}` printed more than {mib} MiB", mib = MOST_BYTES >> 20)]
    TooLarge(String),
}

enum Line {
    Output(String),
    Error(String),
}

#[derive(Debug, Default)]
pub struct Printed {
    pub output: String,
    pub errors: String,
}

/// Dropping it closes the program's input, waits for it, and then ends whatever is left of its process group.
pub struct Child {
    name: String,
    program: process::Child,
    /// Leads the process group, so that the group's number stays ours, and kills it if this process dies.
    guard: process::Child,
    lines: Option<Receiver<Line>>,
}

impl Child {
    pub fn start(command: &mut Command, mask: Mode) -> Result<Child, Error> {
        let name = command.get_program().to_string_lossy().into_owned();
        let mut guard = Command::new("/bin/sh")
            .args(["-c", &format!("trap '' TERM; read -r _; sleep {}; kill -s KILL 0", GRACE.as_secs())])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|error| Error::Start(name.clone(), error))?;
        command.process_group(guard.id() as i32).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut program = match with_umask(command, mask).spawn() {
            Ok(program) => program,
            Err(error) => {
                let _ = guard.kill().and_then(|()| guard.wait());
                let is_missing = error.kind() == io::ErrorKind::NotFound;
                return Err(if is_missing { Error::NotFound(name) } else { Error::Start(name, error) });
            }
        };
        let (sender, lines) = mpsc::sync_channel(16);
        forward(program.stdout.take().expect("it is piped"), Line::Output, sender.clone());
        forward(program.stderr.take().expect("it is piped"), Line::Error, sender);
        Ok(Child { name, program, guard, lines: Some(lines) })
    }

    pub fn send(&mut self, message: &Value) -> Result<(), Error> {
        let sent = self.program.stdin.as_mut().map(|input| input.write_all(format!("{message}\n").as_bytes()));
        sent.and_then(Result::ok).ok_or_else(|| Error::Ended(self.name.clone()))
    }

    /// The next message that is wanted. Others, and lines that are not JSON, are passed over.
    pub fn receive(&mut self, deadline: Instant, is_wanted: impl Fn(&Value) -> bool) -> Result<Value, Error> {
        while let Some(line) = self.next_line(deadline)? {
            if let Line::Output(line) = line
                && let Some(message) = serde_json::from_str(&line).ok().filter(&is_wanted)
            {
                return Ok(message);
            }
        }
        Err(Error::Ended(self.name.clone()))
    }

    /// All that it prints once its input is closed.
    pub fn printed(mut self, deadline: Instant) -> Result<Printed, Error> {
        self.program.stdin = None;
        let mut printed = Printed::default();
        while let Some(line) = self.next_line(deadline)? {
            match line {
                Line::Output(line) => printed.output += &line,
                Line::Error(line) => printed.errors += &line,
            }
            if printed.output.len() + printed.errors.len() > MOST_BYTES {
                return Err(Error::TooLarge(self.name.clone()));
            }
        }
        Ok(printed)
    }

    fn next_line(&mut self, deadline: Instant) -> Result<Option<Line>, Error> {
        while Instant::now() < deadline {
            match self.lines.as_ref().expect("it is kept until the drop").recv_timeout(LOOK_EVERY) {
                Ok(line) => return Ok(Some(line)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                // What it left running would keep the pipes open.
                Err(RecvTimeoutError::Timeout) if self.ends_within(Duration::ZERO) => self.signal(Signal::SIGKILL),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        Err(Error::Late(self.name.clone()))
    }

    fn ends_within(&mut self, wait: Duration) -> bool {
        let start = Instant::now();
        while matches!(self.program.try_wait(), Ok(None)) {
            if start.elapsed() >= wait {
                return false;
            }
            thread::sleep(LOOK_EVERY);
        }
        true
    }

    fn signal(&self, signal: Signal) {
        let _ = killpg(Pid::from_raw(self.guard.id() as i32), signal);
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        (self.program.stdin, self.lines) = (None, None);
        if !self.ends_within(GRACE) {
            self.signal(Signal::SIGTERM);
            self.ends_within(AFTER_SIGTERM);
        }
        self.signal(Signal::SIGKILL);
        // It may have left the group.
        let _ = self.program.kill();
        let _ = (self.program.wait(), self.guard.wait());
    }
}

#[expect(unsafe_code, reason = "a command has no setting for the umask")]
fn with_umask(command: &mut Command, mask: Mode) -> &mut Command {
    // SAFETY: umask is safe to call between fork and exec, and the closure allocates nothing.
    unsafe {
        command.pre_exec(move || {
            umask(mask);
            Ok(())
        })
    }
}

/// Goes on reading when nobody listens, so that the program neither blocks nor meets a closed pipe.
fn forward(pipe: impl Read + Send + 'static, wrap: fn(String) -> Line, lines: SyncSender<Line>) {
    thread::spawn(move || {
        let (mut pipe, mut line) = (BufReader::new(pipe), Vec::new());
        while pipe.by_ref().take(MOST_BYTES as u64).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
            let _ = lines.send(wrap(String::from_utf8_lossy(&line).into_owned()));
            line.clear();
        }
    });
}
