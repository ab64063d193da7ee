//! One watcher at a time. A file lock is the proof of life, as a process id can outlive its process or be reused.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use hansard_config::Paths;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WatcherInfo {
    pub pid: u32,
    pub version: String,
    pub program: PathBuf,
    pub started_at: Timestamp,
}

pub struct WatcherLock(File);

impl WatcherLock {
    /// False once its file has been deleted, when it no longer keeps a second watcher out.
    pub fn is_current(&self) -> bool {
        self.0.metadata().is_ok_and(|file| file.nlink() > 0)
    }
}

impl Drop for WatcherLock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// Both taking and testing the lock happen behind this one, so a test never turns a starting watcher away.
fn gate(paths: &Paths) -> io::Result<File> {
    let gate = File::options().append(true).create(true).open(paths.run_dir().join("watcher.gate"))?;
    gate.lock().map(|()| gate)
}

fn lock_file(paths: &Paths) -> PathBuf {
    paths.run_dir().join("watcher.lock")
}

/// `None` when another watcher has it.
pub fn take(paths: &Paths, info: &WatcherInfo) -> io::Result<Option<WatcherLock>> {
    let _gate = WatcherLock(gate(paths)?);
    let mut file = File::options().append(true).create(true).open(lock_file(paths))?;
    if file.try_lock().is_err() {
        return Ok(None);
    }
    file.set_len(0)?;
    file.write_all(&serde_json::to_vec(info)?)?;
    Ok(Some(WatcherLock(file)))
}

/// The watcher that is running now.
pub fn watcher_info(paths: &Paths) -> Option<WatcherInfo> {
    let file = File::open(lock_file(paths)).ok()?;
    let _gate = WatcherLock(gate(paths).ok()?);
    if file.try_lock_shared().is_ok() {
        drop(WatcherLock(file));
        return None;
    }
    serde_json::from_str(&io::read_to_string(file).ok()?).ok()
}

pub fn watcher_pid(paths: &Paths) -> Option<u32> {
    watcher_info(paths).map(|info| info.pid)
}
