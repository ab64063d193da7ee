//! Finds processes in the system's table, and ends them.

use std::collections::HashSet;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{self, getuid};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::RUN_VARIABLE;

const AFTER_SIGTERM: Duration = Duration::from_secs(1);
/// A process can be stuck in the kernel.
const GIVE_UP_AFTER: Duration = Duration::from_secs(10);
const LOOK_EVERY: Duration = Duration::from_millis(10);

/// Ends this user's processes whose [`RUN_VARIABLE`] is meant, with their descendants, and waits for them.
///
/// This process and its ancestors are spared.
pub fn end_marked(is_meant: impl Fn(&str) -> bool) {
    end_trees(|process| has_mark(process, &is_meant));
}

/// The values of [`RUN_VARIABLE`] in this process and its ancestors, nearest first.
pub fn marks() -> Vec<String> {
    let mut marks: Vec<String> = std::env::var(RUN_VARIABLE).into_iter().chain(marks_above()).collect();
    let mut seen = HashSet::new();
    marks.retain(|mark| !mark.is_empty() && seen.insert(mark.clone()));
    marks
}

/// The same, of its ancestors alone.
pub fn marks_above() -> Vec<String> {
    let system = own_line();
    system.iter().flat_map(|system| lineage(system, own_pid()).skip(1)).filter_map(mark).map(str::to_owned).collect()
}

/// Whether a live process has its working folder in or under `folder`. Those of other users are seen only by root.
pub fn is_in_use(folder: &Path) -> bool {
    let Ok(folder) = folder.canonicalize() else { return false };
    // In doubt a folder is left alone.
    let Some(system) = look(ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always)) else { return true };
    system.processes().values().filter_map(Process::cwd).any(|cwd| cwd.starts_with(&folder))
}

/// Ends the descendants of this process, and whatever else has this mark.
pub(super) fn end_descendants(mark: Option<&str>) {
    end_trees(|process| process.parent() == Some(own_pid()) || has_mark(process, |found| Some(found) == mark));
}

fn end_trees(is_root: impl Fn(&Process) -> bool) {
    let identity = |process: &Process| (process.pid(), process.start_time());
    // One that was found stays meant when its parent has gone.
    let mut found = HashSet::new();
    let start = Instant::now();
    while start.elapsed() < GIVE_UP_AFTER {
        let is_late = start.elapsed() > AFTER_SIGTERM;
        let Some(system) = look(with_marks().with_user(UpdateKind::Always)) else { return };
        let spared: Vec<Pid> = lineage(&system, own_pid()).map(Process::pid).collect();
        let is_meant = |process: &&Process| {
            let mut line = lineage(&system, process.pid()).take_while(|above| !spared.contains(&above.pid()));
            line.any(|above| found.contains(&identity(above)) || is_root(above))
        };
        let meant: Vec<&Process> = system.processes().values().filter(is_meant).collect();
        let mut is_any_left = false;
        for process in meant {
            let pid = unistd::Pid::from_raw(process.pid().as_u32() as i32);
            let is_new = found.insert(identity(process));
            // A zombie's other threads can still run, and nobody may be about to collect it.
            let is_zombie = process.status() == ProcessStatus::Zombie;
            let sent = match (is_late || is_zombie, is_new) {
                (true, _) => kill(pid, Signal::SIGKILL),
                (false, true) => kill(pid, Signal::SIGTERM).and_then(|()| kill(pid, Signal::SIGCONT)),
                (false, false) => kill(pid, None),
            };
            // One that ended since the look may have left a child that the look missed.
            is_any_left |= is_new || (sent.is_ok() && !is_zombie);
        }
        if !is_any_left {
            return;
        }
        thread::sleep(LOOK_EVERY);
    }
}

fn has_mark(process: &Process, is_meant: impl Fn(&str) -> bool) -> bool {
    process.user_id().is_some_and(|user| **user == getuid().as_raw()) && mark(process).is_some_and(is_meant)
}

fn mark(process: &Process) -> Option<&str> {
    let mut values =
        process.environ().iter().filter_map(|entry| entry.to_str()?.strip_prefix(RUN_VARIABLE)?.strip_prefix('='));
    values.next().filter(|value| !value.is_empty())
}

/// A process, and then its ancestors. The table is not read in one instant, so a reused number could make a ring.
fn lineage(system: &System, pid: Pid) -> impl Iterator<Item = &Process> {
    let line = std::iter::successors(system.process(pid), |process| system.process(process.parent()?));
    line.take(system.processes().len())
}

/// A table of only this process and its ancestors, which is much quicker to read than all of it.
fn own_line() -> Option<System> {
    let (mut system, mut next) = (System::new().ok()?, Some(own_pid()));
    while let Some(pid) = next.filter(|pid| system.process(*pid).is_none()) {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, with_marks().without_tasks());
        next = system.process(pid).and_then(Process::parent);
    }
    Some(system)
}

fn look(details: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details.without_tasks());
    Some(system)
}

fn with_marks() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().with_environ(UpdateKind::Always)
}

fn own_pid() -> Pid {
    Pid::from_u32(std::process::id())
}
