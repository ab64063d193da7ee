//! The process that answers for all sessions, so that one index is open and warm, and the way to ask it.
//!
//! A connection carries one question. The host first sends a line to show that it is there, then reads a line of JSON
//! and writes one.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use anyhow::ensure;
use hansard_archive::Error;
use hansard_config::Paths;
use hansard_scheduler::{RELEASE, watcher_pid};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::Caller;
use super::desk::Desk;
use super::tools::Call;

const IDLE_EXIT: Duration = Duration::from_mins(10);
/// An open archive keeps files that have been deleted since, such as an index with what was forgotten.
pub(super) const IDLE_CLOSE: Duration = Duration::from_secs(5);
const TO_GREET: Duration = Duration::from_secs(1);
const TO_ANSWER: Duration = Duration::from_secs(20);
const LONGEST_QUESTION: u64 = 4 << 20;

/// The text of an answer, or of an error.
pub type Reply = Result<String, String>;

#[derive(serde::Serialize)]
pub struct Status {
    /// Whether a watcher is there to run it.
    pub shared: bool,
    /// `None` until an agent calls, and after it has been idle.
    pub pid: Option<u32>,
}

pub fn status(paths: &Paths) -> Status {
    let held = File::open(lock_file(paths)).ok().filter(|lock| lock.try_lock_shared().is_err());
    let pid = held.and_then(|lock| io::read_to_string(lock).ok()?.parse().ok());
    Status { shared: watcher_pid(paths).is_some() && paths.recall_socket().exists(), pid }
}

fn lock_file(paths: &Paths) -> PathBuf {
    paths.recall_socket().with_extension("lock")
}

pub fn serve(paths: &Paths) -> anyhow::Result<()> {
    let listener = UnixListener::from(io::stdout().as_fd().try_clone_to_owned()?);
    ensure!(listener.local_addr().is_ok(), "only the watcher can start the recall host");
    crate::logging::start(paths, false);
    let mut lock = File::create(lock_file(paths))?;
    write!(lock, "{}", std::process::id())?;
    lock.lock()?;
    let (mut desks, lifeline) = (Arc::new(Mutex::new(Vec::new())), io::stdin());
    let mut patience = IDLE_EXIT;
    loop {
        let mut ready = [listener.as_fd(), lifeline.as_fd()].map(|file| PollFd::new(file, PollFlags::POLLIN));
        match poll(&mut ready, PollTimeout::try_from(patience)?) {
            Ok(0) if patience == IDLE_CLOSE => {
                // A thread that is still answering shares the list, and will put its desk back.
                if Arc::get_mut(&mut desks).map(std::mem::take).is_some() {
                    patience = IDLE_EXIT;
                }
            }
            Ok(count) if count == 0 || ready[1].any() == Some(true) => return Ok(()),
            Ok(_) => {
                patience = IDLE_CLOSE;
                let (stream, desks, paths) = (listener.accept()?.0, Arc::clone(&desks), paths.clone());
                // A caller that gets no answer works it out alone.
                thread::spawn(move || answer(&stream, &desks, &paths));
            }
            Err(nix::Error::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

fn answer(mut stream: &UnixStream, desks: &Mutex<Vec<Desk>>, paths: &Paths) -> io::Result<()> {
    stream.set_nonblocking(false)?;
    stream.set_read_timeout(Some(TO_ANSWER))?;
    stream.write_all(format!("{RELEASE}\n").as_bytes())?;
    let (call, caller): (Call, Caller) =
        serde_json::from_str(&line(&mut BufReader::new(stream.take(LONGEST_QUESTION)))?)?;
    let idle = || desks.lock().expect("nothing panics with the list of desks");
    let mut desk = idle().pop().unwrap_or_default();
    let reply: Reply = match desk.answer(&call, &caller, paths) {
        Err(error) if error.downcast_ref().is_some_and(Error::needs_new_catalogue) => return Ok(()),
        answered => answered.map_err(|error| format!("{error:#}")),
    };
    idle().push(desk);
    send(stream, &reply)
}

pub(super) fn ask(call: &Call, caller: &Caller, paths: &Paths) -> io::Result<Reply> {
    let stream = UnixStream::connect(paths.recall_socket())?;
    let mut reader = BufReader::new(&stream);
    stream.set_read_timeout(Some(TO_GREET))?;
    stream.set_write_timeout(Some(TO_GREET))?;
    send(&stream, &(call, caller))?;
    if line(&mut reader)?.trim_end() != RELEASE {
        return Err(io::Error::other("the host is of another release"));
    }
    stream.set_read_timeout(Some(TO_ANSWER))?;
    Ok(serde_json::from_str(&line(&mut reader)?)?)
}

fn send(mut stream: &UnixStream, value: &impl serde::Serialize) -> io::Result<()> {
    stream.write_all((serde_json::to_string(value)? + "\n").as_bytes())
}

fn line(reader: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    reader.read_line(&mut line).map(|_| line)
}
