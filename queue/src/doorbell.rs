//! Wakes another process without polling. A doorbell is a FIFO, since a socket's path is limited to about 100 bytes.
//!
//! A ring only means "look at the queue". One that nobody hears is dropped, because a listener looks when it starts.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::sys::stat::Mode;
use tokio::net::unix::pipe;

use crate::{Lane, database};

/// The most that a pipe holds, so one read takes every ring so far.
const CAPACITY: usize = 64 * 1024;

#[derive(Clone, Copy)]
pub(crate) enum Listener {
    Scheduler,
    Worker(Lane),
}

impl Listener {
    fn fifo(self, dir: &Path) -> PathBuf {
        match self {
            Self::Scheduler => dir.join("scheduler.bell"),
            Self::Worker(lane) => dir.join(format!("{lane}.bell")),
        }
    }

    pub fn ring(self, dir: &Path) {
        // A full pipe has been rung enough, and a missing one has no listener.
        let _ = open(&self.fifo(dir), OFlag::O_NONBLOCK).and_then(|mut fifo| fifo.write(&[0]));
    }

    fn listen(self, dir: &Path) -> io::Result<File> {
        database::create_dir(dir)?;
        let fifo = self.fifo(dir);
        // Some backup tools bring a FIFO back as a plain file, which would never block.
        if fs::symlink_metadata(&fifo).is_ok_and(|found| !found.file_type().is_fifo()) {
            fs::remove_file(&fifo)?;
        }
        match nix::unistd::mkfifo(&fifo, Mode::S_IRUSR | Mode::S_IWUSR) {
            Ok(()) | Err(Errno::EEXIST) => open(&fifo, OFlag::empty()),
            Err(errno) => Err(errno.into()),
        }
    }
}

/// Holding both ends spares the reader an end of file and the writer a SIGPIPE.
fn open(fifo: &Path, flags: OFlag) -> io::Result<File> {
    File::options().read(true).write(true).custom_flags(flags.bits()).open(fifo)
}

/// Tells the scheduler that a lane may need a worker.
#[derive(Debug)]
pub struct Doorbell(File);

impl Doorbell {
    pub fn for_scheduler(dir: &Path) -> io::Result<Self> {
        Listener::Scheduler.listen(dir).map(Self)
    }

    /// Blocks until there has been a ring since the last call.
    pub fn wait(&self) -> io::Result<()> {
        loop {
            match (&self.0).read(&mut [0; CAPACITY]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result.map(drop),
            }
        }
    }
}

pub(crate) struct WorkerBell(pipe::Receiver);

impl WorkerBell {
    pub fn new(dir: &Path, lane: Lane) -> io::Result<Self> {
        pipe::Receiver::from_file(Listener::Worker(lane).listen(dir)?).map(Self)
    }

    pub async fn wait(&self) -> io::Result<()> {
        self.0.readable().await?;
        while let Ok(1..) = self.0.try_read(&mut [0; 256]) {}
        Ok(())
    }
}
