//! Starts and stops the watcher.

use std::fs;
use std::io::{Write, stdout};
use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Context;
use hansard_config::{Paths, WATCHER_ARGUMENTS};
use hansard_scheduler::{Ended, Service, Started, own_program, watch, watcher_pid};

use crate::output::{note, plain};

pub fn run_here(paths: &Paths, detached: bool, successor: Option<PathBuf>) -> anyhow::Result<()> {
    if detached {
        nix::unistd::setsid().context("cannot leave the terminal's session")?;
        // A pipe or a lock that the starting script had open would otherwise stay open for as long as we run.
        let inherited: Vec<RawFd> =
            fs::read_dir("/dev/fd")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect();
        inherited
            .into_iter()
            .filter(|descriptor| *descriptor > 2)
            .for_each(|descriptor| _ = nix::unistd::close(descriptor));
    }
    crate::logging::start(paths, true);
    let ended = watch(paths, &successor.clone().unwrap_or_else(own_program), successor.is_some());
    match ended.inspect_err(|error| tracing::error!("the watcher cannot run: {error}"))? {
        Ended::Stopped => Ok(()),
        Ended::AlreadyRunning => Ok(writeln!(stdout(), "The watcher is already running.")?),
        // In place, as a service manager would end a successor together with this process.
        Ended::Moved(program) => {
            Err(Command::new(&program).args(WATCHER_ARGUMENTS).arg("--successor").arg(&program).exec())
                .with_context(|| format!("cannot move to {}", program.display()))
        }
    }
}

pub fn start(paths: &Paths) -> anyhow::Result<()> {
    match watcher_pid(paths) {
        Some(pid) => Ok(writeln!(stdout(), "The watcher is already running as process {pid}")?),
        None => announce(Service::new(paths).start()?),
    }
}

pub fn stop(paths: &Paths) -> anyhow::Result<()> {
    let was_running = Service::new(paths).stop()?;
    Ok(writeln!(stdout(), "{}", if was_running { "The watcher has stopped." } else { "The watcher is not running." })?)
}

pub fn restart(paths: &Paths) -> anyhow::Result<()> {
    announce(Service::new(paths).restart()?)
}

pub fn adopt(paths: &Paths) -> anyhow::Result<()> {
    let started = Service::new(paths).adopt()?;
    let state = if started.is_some() { "now runs" } else { "is stopped, and when started will run" };
    writeln!(stdout(), "The watcher {state} from {}", plain(&own_program().to_string_lossy()))?;
    started.map_or(Ok(()), announce)
}

fn announce(started: Started) -> anyhow::Result<()> {
    let Started { pid, manager, refusal } = started;
    if let Some(refusal) = refusal {
        note(&format!("The service manager did not start it: {refusal}"));
    }
    match manager {
        Some(manager) => writeln!(stdout(), "The watcher is running under {manager} as process {pid}")?,
        None => writeln!(
            stdout(),
            "The watcher is running, detached, as process {pid}. If it dies, the next hansard command starts it again."
        )?,
    }
    Ok(())
}
