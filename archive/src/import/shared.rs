//! What the threads of one slice share: the open transaction, the pack being written and the list of files.

use std::collections::{HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};

use rusqlite::Connection;

use super::{Failure, Task, Work};
use crate::Result;
use crate::catalogue::ledger::Ledger;
use crate::catalogue::{FileId, SessionId, VersionId, packs, versions};
use crate::originals::{Compressor, Hash, PackWriter, Store, VersionPart};

pub struct Shared<'a> {
    pub db: &'a mut Connection,
    pub ledger: Ledger,
    pub tasks: &'a mut VecDeque<Task>,
    /// For the next slice: files that this one ended in, and other versions of files that it has touched.
    pub carried: Vec<Task>,
    pub unfinished_sessions: Vec<SessionId>,
    pub failures: Vec<Failure>,
    pub rewritten: Vec<FileId>,
    pub work: Work,
    pub pack: Option<PackWriter>,
    /// The catalogue's id for each part of the pack's manifest.
    pub pack_versions: Vec<VersionId>,
    touched: HashSet<FileId>,
    originals: PathBuf,
    device: &'a str,
}

impl<'a> Shared<'a> {
    pub fn new(
        db: &'a mut Connection,
        tasks: &'a mut VecDeque<Task>,
        originals: PathBuf,
        device: &'a str,
    ) -> Shared<'a> {
        Shared {
            db,
            ledger: Ledger::default(),
            tasks,
            carried: Vec::new(),
            unfinished_sessions: Vec::new(),
            failures: Vec::new(),
            rewritten: Vec::new(),
            work: Work::default(),
            pack: None,
            pack_versions: Vec::new(),
            touched: HashSet::new(),
            originals,
            device,
        }
    }

    /// A file is touched once a slice, because what the slice has stored cannot be read back until it commits.
    pub fn next_task(&mut self) -> Result<Option<(Task, FileId)>> {
        while let Some(task) = self.tasks.pop_front() {
            let file = match &task {
                Task::Source(planned) => {
                    versions::file_id(self.db, planned.home.harness.name(), &planned.file.info.name)?
                }
                Task::Stored(_, file) => *file,
                Task::Open(open) => open.row.file,
                Task::EndOfSlice => {
                    self.tasks.push_front(task);
                    break;
                }
            };
            if self.touched.insert(file) {
                return Ok(Some((task, file)));
            }
            self.carried.push(task);
        }
        Ok(None)
    }

    fn pack(&mut self) -> Result<&mut PackWriter> {
        if self.pack.is_none() {
            self.pack = Some(PackWriter::create(&self.originals, self.device)?);
        }
        Ok(self.pack.as_mut().expect("just made"))
    }

    pub fn add_part(&mut self, id: VersionId, part: VersionPart) -> Result<()> {
        self.pack()?.manifest.parts.push(part);
        self.pack_versions.push(id);
        Ok(())
    }
}

/// One thread's way to the shared state. It compresses outside the lock.
pub struct Access<'s, 'a> {
    shared: &'s Mutex<Shared<'a>>,
    compressor: Compressor,
}

impl<'s, 'a> Access<'s, 'a> {
    pub fn new(shared: &'s Mutex<Shared<'a>>) -> Access<'s, 'a> {
        Access { shared, compressor: Compressor::new() }
    }

    pub fn lock(&self) -> MutexGuard<'s, Shared<'a>> {
        self.shared.lock().expect("another import thread panicked")
    }
}

impl Store for Access<'_, '_> {
    fn put(&mut self, bytes: &[u8], sealed: bool) -> Result<Hash> {
        let hash = Hash::of(bytes);
        let is_stored = sealed && {
            let mut shared = self.lock();
            shared.pack()?.has(hash, true) || packs::has_sealed(shared.db, hash)?
        };
        if !is_stored {
            let frame = self.compressor.compress(bytes);
            self.shared.lock().expect("another import thread panicked").pack()?.add(
                hash,
                bytes.len(),
                sealed,
                frame,
            )?;
        }
        Ok(hash)
    }
}
