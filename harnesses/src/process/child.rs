//! Talks in lines of JSON to a program that runs under a keeper.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, ChildStdin, Command, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nix::sys::stat::Mode;
use serde_json::Value;

use super::{RUN_VARIABLE, end_marked, locate};

/// How long a program gets to end by itself. It may be saving its login, which a signal could lose.
const GRACE: Duration = Duration::from_secs(5);
/// How long the pipes may be silent but open after the keeper has gone. Only a process that got away holds them.
const LAST_OUTPUT: Duration = Duration::from_secs(1);
const MOST_BYTES: usize = 64 << 20;
const LAST_WORDS: usize = 1000;

static KEEPER: OnceLock<PathBuf> = OnceLock::new();

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{0}` is not on the PATH")]
    NotFound(String),
    #[error("the folder {} does not exist", .0.display())]
    NoFolder(PathBuf),
    #[error("`{0}` cannot be started: {1}")]
    Start(String, io::Error),
    /// `last_words` is the end of its standard error.
    #[error("`{program}` ended without an answer ({how}){}{last_words}", if last_words.is_empty() { "" } else { ": " })]
    Ended { program: String, how: String, last_words: String },
    #[error("`{0}` did not answer in time")]
    Late(String),
    #[error("`{0}` printed more than {mib} MiB", mib = MOST_BYTES >> 20)]
    TooLarge(String),
}

enum Heard {
    Output(String),
    Error(String),
    /// With the keeper's exit code, unless it was killed.
    Exit(Option<i32>),
}

#[derive(Debug, Default)]
pub struct Printed {
    pub output: String,
    pub errors: String,
}

/// Names the `hansard` binary, for a process that is not one itself.
pub fn keep_with(binary: PathBuf) {
    KEEPER.get_or_init(|| binary);
}

/// Dropping it closes the program's input, and waits until the keeper has ended whatever did not end by itself.
pub struct Child {
    name: String,
    input: Option<ChildStdin>,
    heard: Option<Receiver<Heard>>,
    waiter: Option<JoinHandle<()>>,
    last_words: String,
    /// How it ended.
    end: Option<String>,
}

impl Child {
    /// Takes the program, arguments, folder and changed variables of `command`.
    pub fn start(command: &Command, mask: Mode) -> Result<Child, Error> {
        Child::start_with_grace(command, mask, GRACE)
    }

    /// `grace` is how long the program gets to end by itself once its input is closed.
    pub fn start_with_grace(command: &Command, mask: Mode, grace: Duration) -> Result<Child, Error> {
        Child::spawn(command, mask, grace, &[])
    }

    /// All that a program prints when it is given no input.
    pub fn run(command: &Command, mask: Mode, deadline: Instant) -> Result<Printed, Error> {
        let mut child = Child::spawn(command, mask, GRACE, &["--no-input"])?;
        let mut printed = Printed::default();
        loop {
            match child.hear(deadline) {
                Ok(Heard::Output(line)) => printed.output += &line,
                Ok(Heard::Error(line)) => printed.errors += &line,
                Ok(Heard::Exit(_)) => {}
                Err(Error::Ended { .. }) => return Ok(printed),
                Err(error) => return Err(error),
            }
            if printed.output.len() + printed.errors.len() > MOST_BYTES {
                return Err(Error::TooLarge(child.name.clone()));
            }
            child.require_time(deadline)?;
        }
    }

    fn spawn(command: &Command, mask: Mode, grace: Duration, options: &[&str]) -> Result<Child, Error> {
        let name = command.get_program().to_string_lossy().into_owned();
        let program = locate(command.get_program()).ok_or_else(|| Error::NotFound(name.clone()))?;
        let mut keeper = Command::new(own_binary());
        if let Some(folder) = command.get_current_dir() {
            if !folder.is_dir() {
                return Err(Error::NoFolder(folder.to_owned()));
            }
            keeper.current_dir(folder).env("PWD", folder);
        }
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => keeper.env(name, value),
                None => keeper.env_remove(name),
            };
        }
        let mark = command.get_envs().find(|(name, _)| *name == RUN_VARIABLE).and_then(|(_, value)| value);
        let mark = mark.map(|mark| mark.to_string_lossy().into_owned());
        keeper.args(["keep", &format!("--umask={}", mask.bits()), &format!("--grace-ms={}", grace.as_millis())]);
        keeper.args(options).args(mark.is_some().then_some("--owns-mark"));
        keeper.arg("--").arg(program).args(command.get_args());
        // In a group of its own, so that it survives a signal to ours.
        keeper.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut keeper = keeper.spawn().map_err(|error| Error::Start(name.clone(), error))?;

        let (sender, heard) = mpsc::sync_channel(16);
        forward(keeper.stdout.take().expect("it is piped"), Heard::Output, sender.clone());
        forward(keeper.stderr.take().expect("it is piped"), Heard::Error, sender.clone());
        let input = keeper.stdin.take();
        let waiter = Some(thread::spawn(move || wait(keeper, mark.as_deref(), &sender)));
        Ok(Child { name, input, heard: Some(heard), waiter, last_words: String::new(), end: None })
    }

    /// A program that has ended shows as that when it is next listened to, after all that it said before.
    pub fn send(&mut self, message: &Value) {
        let _ = self.input.as_mut().map(|input| input.write_all(format!("{message}\n").as_bytes()));
    }

    /// The next message that is wanted. Others, and lines that are not JSON, are passed over.
    pub fn receive(&mut self, deadline: Instant, is_wanted: impl Fn(&Value) -> bool) -> Result<Value, Error> {
        loop {
            match self.hear(deadline)? {
                Heard::Output(line) if line.len() >= MOST_BYTES => return Err(Error::TooLarge(self.name.clone())),
                Heard::Output(line) => {
                    if let Some(message) = serde_json::from_str(&line).ok().filter(&is_wanted) {
                        return Ok(message);
                    }
                }
                Heard::Error(line) => {
                    self.last_words += &line;
                    let excess = self.last_words.len().saturating_sub(LAST_WORDS);
                    self.last_words.drain(..self.last_words.floor_char_boundary(excess));
                }
                Heard::Exit(_) => {}
            }
            self.require_time(deadline)?;
        }
    }

    fn require_time(&self, deadline: Instant) -> Result<(), Error> {
        if Instant::now() < deadline { Ok(()) } else { Err(Error::Late(self.name.clone())) }
    }

    fn hear(&mut self, deadline: Instant) -> Result<Heard, Error> {
        let wait = if self.end.is_some() { LAST_OUTPUT } else { deadline.saturating_duration_since(Instant::now()) };
        let heard = self.heard.as_ref().expect("it is kept until the drop").recv_timeout(wait);
        if let Ok(Heard::Exit(code)) = heard {
            self.end = Some(match code {
                Some(code @ 129..) => format!("signal {}", code - 128),
                Some(code) => format!("exit code {code}"),
                None => "its keeper was killed".to_owned(),
            });
        }
        heard.map_err(|error| match (error, self.end.clone()) {
            (RecvTimeoutError::Timeout, None) => Error::Late(self.name.clone()),
            (_, how) => {
                let last_words = self.last_words.trim().to_owned();
                Error::Ended { program: self.name.clone(), how: how.unwrap_or_default(), last_words }
            }
        })
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        (self.input, self.heard) = (None, None);
        let _ = self.waiter.take().map(JoinHandle::join);
    }
}

/// After an upgrade has replaced the file, Linux can still start the one that is running.
fn own_binary() -> PathBuf {
    let current = || std::env::current_exe().ok().filter(|path| path.exists());
    KEEPER.get().cloned().or_else(current).unwrap_or_else(|| "/proc/self/exe".into())
}

fn wait(mut keeper: process::Child, mark: Option<&str>, heard: &SyncSender<Heard>) {
    let code = keeper.wait().ok().and_then(|status| status.code());
    if let (None, Some(mark)) = (code, mark) {
        end_marked(|found| found == mark);
    }
    let _ = heard.send(Heard::Exit(code));
}

/// Goes on reading when nobody listens, so that the program neither blocks nor meets a closed pipe.
fn forward(pipe: impl Read + Send + 'static, wrap: fn(String) -> Heard, lines: SyncSender<Heard>) {
    thread::spawn(move || {
        let (mut pipe, mut line) = (BufReader::new(pipe), Vec::new());
        while pipe.by_ref().take(MOST_BYTES as u64).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
            let _ = lines.send(wrap(String::from_utf8_lossy(&line).into_owned()));
            line.clear();
        }
    });
}
