//! Runs a program, and ends all that it started.
//!
//! The keeper's input is its lifeline: it closes when whoever started the keeper is done, or dies in any way.
//!
//! On Linux every orphan comes back to the keeper. macOS has nothing of the kind, so there an orphan is found by the
//! program's process group or the run's mark, and one that has left the first and shows no mark is not found.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::{SigSet, Signal, killpg};
use nix::sys::stat::{Mode, umask};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{Pid, getpgid, getppid, setpgid};

use super::{RUN_VARIABLE, table};

const ADOPTS_ORPHANS: bool = cfg!(target_os = "linux");
const TO_COLLECT: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Keeping {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub umask: Option<u16>,
    /// How long the program gets to end by itself once the keeper's input has closed.
    pub grace: Duration,
    /// Whether the program is given the keeper's input, or none.
    pub passes_input: bool,
    /// Whether the keeper's [`RUN_VARIABLE`] was made for this program, and not inherited.
    pub owns_mark: bool,
}

enum News {
    InputClosed,
    Signalled,
    /// With the code that a shell would give.
    Exited(i32),
    Childless,
}

/// Returns the program's exit code once nothing of it is left. The process must have no other threads or children.
pub fn keep(keeping: &Keeping) -> io::Result<i32> {
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    let signals = SigSet::from_iter([Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP, Signal::SIGQUIT]);
    signals.thread_block()?;
    let (program, input) = start(keeping, signals)?;

    let (sender, news) = mpsc::channel();
    let [on_input, on_signal] = [sender.clone(), sender.clone()];
    thread::spawn(move || pass_input(input, &on_input));
    thread::spawn(move || signals.wait().map(|_| on_signal.send(News::Signalled)));
    thread::spawn(move || collect(program, &sender));

    let mut code = wait_for_program(&news, keeping.grace);
    let mark = std::env::var(RUN_VARIABLE).ok().filter(|_| keeping.owns_mark && !ADOPTS_ORPHANS);
    table::end_descendants(mark.as_deref());
    if !ADOPTS_ORPHANS {
        let _ = killpg(program, Signal::SIGKILL);
    }
    loop {
        match news.recv_timeout(TO_COLLECT) {
            Ok(News::Exited(given)) => code = Some(given),
            Ok(News::InputClosed | News::Signalled) => {}
            Ok(News::Childless) | Err(_) => return Ok(code.unwrap_or(1)),
        }
    }
}

/// Leaves the process group that this process was started in, if it can.
pub fn join_parents_group() {
    let _ = getpgid(Some(getppid())).and_then(|group| setpgid(Pid::this(), group));
}

/// The program's exit code, unless it is time to end it.
fn wait_for_program(news: &Receiver<News>, grace: Duration) -> Option<i32> {
    let mut closed: Option<Instant> = None;
    loop {
        let wait = closed.map_or(Duration::MAX, |closed| grace.saturating_sub(closed.elapsed()));
        match news.recv_timeout(wait).ok()? {
            News::InputClosed => closed = Some(Instant::now()),
            News::Exited(code) => return Some(code),
            News::Signalled | News::Childless => return None,
        }
    }
}

#[expect(unsafe_code, reason = "a command has no setting for the umask or the blocked signals")]
fn start(keeping: &Keeping, blocked: SigSet) -> io::Result<(Pid, Option<ChildStdin>)> {
    let mask = keeping.umask.map(|mask| Mode::from_bits_truncate(mask as _));
    let mut command = Command::new(&keeping.program);
    // In a group of its own, so that a signal to that misses the keeper.
    command.args(&keeping.arguments).process_group(0);
    command.stdin(if keeping.passes_input { Stdio::piped() } else { Stdio::null() });
    // SAFETY: both calls are safe between fork and exec, and the closure allocates nothing.
    unsafe {
        command.pre_exec(move || {
            if let Some(mask) = mask {
                umask(mask);
            }
            Ok(blocked.thread_unblock()?)
        });
    }
    command.spawn().map(|child| (Pid::from_raw(child.id() as i32), child.stdin))
}

/// Another thread writes, so that a program that has stopped reading cannot hide the end of the input.
fn pass_input(to: Option<ChildStdin>, news: &Sender<News>) {
    let (sender, pieces) = mpsc::channel::<Vec<u8>>();
    thread::spawn(move || to.map(|mut to| pieces.iter().try_for_each(|piece| to.write_all(&piece))));
    let mut buffer = [0; 1 << 14];
    while let Ok(length @ 1..) = io::stdin().read(&mut buffer) {
        let _ = sender.send(buffer[..length].to_vec());
    }
    let _ = news.send(News::InputClosed);
}

fn collect(program: Pid, news: &Sender<News>) {
    loop {
        let code = match waitpid(None, None) {
            Ok(WaitStatus::Exited(pid, code)) if pid == program => code,
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid == program => 128 + signal as i32,
            Err(Errno::ECHILD) => break,
            _ => continue,
        };
        let _ = news.send(News::Exited(code));
    }
    let _ = news.send(News::Childless);
}
