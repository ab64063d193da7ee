//! Starts and stops the watcher.

use std::io::{Write, stdout};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use hansard_config::{Paths, Settings};
use hansard_scheduler::{Ended, followed_homes, watch, watcher_pid};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

const LOOK_EVERY: Duration = Duration::from_millis(5);
const LONGEST_START: Duration = Duration::from_secs(30);
/// Longer than a worker takes to give up on a job that hangs.
const LONGEST_STOP: Duration = Duration::from_secs(90);

pub fn run_here(paths: &Paths) -> anyhow::Result<()> {
    crate::logging::start(paths, true);
    let ended = watch(paths, std::env::current_exe()?)
        .inspect_err(|error| tracing::error!("the watcher cannot run: {error}"))?;
    if ended == Ended::AlreadyRunning {
        writeln!(stdout(), "The watcher is already running.")?;
    }
    Ok(())
}

pub fn start(paths: &Paths) -> anyhow::Result<()> {
    if let Some(pid) = watcher_pid(paths) {
        return Ok(writeln!(stdout(), "The watcher is already running as process {pid}")?);
    }
    followed_homes(&Settings::load(paths)?)?;
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["watcher", "start", "--foreground"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.process_group(0).spawn().context("cannot start the watcher")?;
    let start = Instant::now();
    loop {
        let ended = child.try_wait()?;
        if let Some(pid) = watcher_pid(paths) {
            return Ok(writeln!(stdout(), "The watcher is running as process {pid}")?);
        }
        if ended.is_some() || start.elapsed() > LONGEST_START {
            bail!("the watcher did not start; `hansard watcher start --foreground` shows why");
        }
        thread::sleep(LOOK_EVERY);
    }
}

pub fn stop(paths: &Paths) -> anyhow::Result<()> {
    let Some(pid) = watcher_pid(paths) else { return Ok(writeln!(stdout(), "The watcher is not running.")?) };
    kill(Pid::from_raw(pid as i32), Signal::SIGTERM).with_context(|| format!("cannot signal process {pid}"))?;
    let start = Instant::now();
    while watcher_pid(paths) == Some(pid) {
        if start.elapsed() > LONGEST_STOP {
            bail!("the watcher, process {pid}, has not stopped after {} seconds", LONGEST_STOP.as_secs());
        }
        thread::sleep(LOOK_EVERY);
    }
    Ok(writeln!(stdout(), "The watcher has stopped.")?)
}
