//! What a tool's processes use, read from Linux's `/proc`.
//!
//! One tool runs at a time, so its processes are all of our descendants.

use std::{fs, process};

use anyhow::Result;
use hansard_tests::wait_until;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

/// The unit of the times in `/proc`, which Linux keeps the same whatever its own clock does.
const TICKS_PER_SECOND: f64 = 100.0;

/// Keeps a process among our descendants when its parent ends, as a daemon's does.
#[cfg(target_os = "linux")]
pub fn adopt_orphans() -> Result<()> {
    Ok(nix::sys::prctl::set_child_subreaper(true)?)
}

#[cfg(not(target_os = "linux"))]
pub fn adopt_orphans() -> Result<()> {
    anyhow::bail!("the benchmark runs on Linux only: it reads memory and CPU time from /proc")
}

/// Ends and collects what a tool left behind. No `Child` may be alive, or this would collect that too.
pub fn end_strays() {
    wait_until("a tool's last processes have ended", || {
        loop {
            match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
                Ok(WaitStatus::StillAlive) => break,
                Ok(_) => {}
                Err(_) => return true,
            }
        }
        for process in descendants() {
            // It may have ended since it was listed.
            kill(Pid::from_raw(process.pid.cast_signed()), Signal::SIGTERM).ok();
        }
        false
    });
}

/// Memory that no file backs. Mapped files are left out, since the system can take those pages back.
pub fn heap_bytes() -> u64 {
    total_kilobytes("status", "RssAnon:") * 1024
}

/// All resident memory, with pages that processes share counted once.
pub fn resident_bytes() -> u64 {
    total_kilobytes("smaps_rollup", "Pss:") * 1024
}

pub fn cpu_seconds() -> f64 {
    descendants().iter().map(|process| process.ticks).sum::<u64>() as f64 / TICKS_PER_SECOND
}

/// What read and write calls have moved, in us and in every process that we have collected. Mapped files are not in it.
#[derive(Clone, Copy)]
pub struct Traffic {
    pub read: u64,
    pub written: u64,
}

pub fn traffic() -> Traffic {
    let count = |key| field(process::id(), "io", key).expect("the kernel counts I/O for each process");
    Traffic { read: count("rchar:"), written: count("wchar:") }
}

struct Process {
    pid: u32,
    parent: u32,
    /// CPU time, with that of the children that it has collected.
    ticks: u64,
}

impl Process {
    fn read(pid: u32) -> Option<Self> {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        // The program's name comes first, in brackets, and may hold anything.
        let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        let ticks = fields.get(11..15)?.iter().map(|time| time.parse::<u64>().ok()).sum::<Option<u64>>()?;
        Some(Self { pid, parent: fields[1].parse().ok()?, ticks })
    }
}

fn descendants() -> Vec<Process> {
    let entries = fs::read_dir("/proc").expect("/proc is mounted").flatten();
    let mut others: Vec<Process> =
        entries.filter_map(|entry| Process::read(entry.file_name().to_str()?.parse().ok()?)).collect();
    let (mut found, mut parents) = (Vec::new(), vec![process::id()]);
    while let Some(parent) = parents.pop() {
        for child in others.extract_if(.., |process| process.parent == parent) {
            parents.push(child.pid);
            found.push(child);
        }
    }
    found
}

fn total_kilobytes(file: &str, key: &str) -> u64 {
    descendants().iter().filter_map(|process| field(process.pid, file, key)).sum()
}

/// The number after `key` in one of a process's files.
fn field(pid: u32, file: &str, key: &str) -> Option<u64> {
    let text = fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
    text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}
