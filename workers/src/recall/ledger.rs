//! The record of the files that recall was installed in.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use hansard_config::Paths;
use hansard_harnesses::mcp::{Launch, Made};
use serde::{Deserialize, Serialize};

use super::Error;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub source: String,
    pub home: PathBuf,
    pub file: PathBuf,
    pub launch: Launch,
    pub made: Made,
    /// False after an uninstall that could not change the file. The rest is kept for the next try.
    pub is_wanted: bool,
}

pub struct Ledger {
    file: PathBuf,
    pub records: Vec<Record>,
    /// Only a ledger that holds the lock is saved.
    lock: Option<File>,
}

impl Ledger {
    pub fn read(paths: &Paths) -> Result<Ledger, Error> {
        let file = paths.recall_file();
        let records = match fs::read(&file) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|_| Error::Damaged(file.clone()))?,
            Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
            Err(cause) => return Err(Error::Io { file, cause }),
        };
        Ok(Ledger { file, records, lock: None })
    }

    /// Keeps the job from putting back an entry while a command takes it out.
    pub fn lock(paths: &Paths) -> Result<Ledger, Error> {
        let file = paths.run_dir().join("recall.lock");
        let lock = paths.create().and_then(|()| File::options().append(true).create(true).open(&file));
        let lock = lock.and_then(|lock| lock.lock().map(|()| lock)).map_err(|cause| Error::Io { file, cause })?;
        Ok(Ledger { lock: Some(lock), ..Ledger::read(paths)? })
    }

    /// Adds, changes or drops one record, and saves the result.
    pub fn replace(&mut self, old: Option<&Record>, new: Option<Record>) -> Result<(), Error> {
        if self.lock.is_none() || old == new.as_ref() {
            return Ok(());
        }
        self.records.retain(|record| Some(record) != old);
        self.records.extend(new);
        self.save().map_err(|cause| Error::Io { file: self.file.clone(), cause })
    }

    fn save(&self) -> io::Result<()> {
        if self.records.is_empty() {
            return fs::remove_file(&self.file);
        }
        let mut draft = tempfile::NamedTempFile::new_in(self.file.parent().unwrap_or(Path::new(".")))?;
        draft.write_all(&serde_json::to_vec_pretty(&self.records)?)?;
        draft.as_file().sync_all()?;
        draft.persist(&self.file)?;
        Ok(())
    }
}
