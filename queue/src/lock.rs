//! One worker to a lane. The proof of life is a file lock, which the system releases however its holder dies.
//!
//! Testing a lock means taking it for a moment, and a new holder needs a moment to write its pid. So both happen
//! behind a second lock, the gate: a probe never turns a starting worker away, and never reads the last worker's pid.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::Lane;

/// A lock, released on drop.
pub(crate) struct Held(File);

impl Held {
    pub fn wait(file: File, lock: fn(&File) -> io::Result<()>) -> io::Result<Self> {
        lock(&file).map(|()| Self(file))
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread has just forked shares the file until it execs.
        let _ = self.0.unlock();
    }
}

pub(crate) fn open(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(path)
}

/// `None` when another worker has the lane.
pub(crate) fn take_lane(dir: &Path, lane: Lane) -> io::Result<Option<Held>> {
    let _gate = Held::wait(open(&gate_file(dir, lane))?, File::lock)?;
    let file = open(&lock_file(dir, lane))?;
    let mut held = match file.try_lock() {
        Ok(()) => Held(file),
        Err(TryLockError::WouldBlock) => return Ok(None),
        Err(TryLockError::Error(error)) => return Err(error),
    };
    held.0.set_len(0)?;
    write!(held.0, "{}", std::process::id())?;
    Ok(Some(held))
}

/// The process that is working on `lane` now.
pub fn worker_pid(dir: &Path, lane: Lane) -> Option<u32> {
    let _gate = Held::wait(File::open(gate_file(dir, lane)).ok()?, File::lock_shared).ok()?;
    let file = File::open(lock_file(dir, lane)).ok()?;
    if file.try_lock_shared().is_ok() {
        drop(Held(file));
        return None;
    }
    io::read_to_string(file).ok()?.parse().ok()
}

fn gate_file(dir: &Path, lane: Lane) -> PathBuf {
    dir.join(format!("{lane}.gate"))
}

fn lock_file(dir: &Path, lane: Lane) -> PathBuf {
    dir.join(format!("{lane}.lock"))
}
