//! Takes the lock that an agent holds while it changes its settings: a folder named `FILE.lock`.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::Error;

/// The agents take over a lock that has not been touched for this long.
const STALE: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(12);
const OWNER: &str = "owner.hansard";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    /// It must stay empty, or the agent cannot clear it after a crash.
    Folder,
    /// It is renamed into place, which an empty folder there would not prevent.
    FolderWithOwner,
}

pub(super) struct Held(PathBuf);

impl Lock {
    pub(super) fn take(self, file: &Path) -> Result<Held, Error> {
        let folder = file.with_added_extension("lock");
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            match self.make(&folder) {
                Ok(()) => return Ok(Held(folder)),
                Err(error) if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::DirectoryNotEmpty) => {}
                Err(error) => return Err(Error::Write(error)),
            }
            let age = fs::metadata(&folder).and_then(|found| found.modified()).ok().and_then(|at| at.elapsed().ok());
            if age.is_some_and(|age| age > STALE) {
                let _ = fs::remove_dir_all(&folder);
            }
            sleep(Duration::from_millis(10));
        }
        Err(Error::Busy)
    }

    fn make(self, folder: &Path) -> io::Result<()> {
        match self {
            Lock::Folder => fs::create_dir(folder),
            Lock::FolderWithOwner => {
                let draft = tempfile::tempdir_in(folder.parent().unwrap_or(folder))?;
                fs::write(draft.path().join(OWNER), "")?;
                fs::rename(draft.path(), folder)
            }
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.0.join(OWNER));
        let _ = fs::remove_dir(&self.0);
    }
}
