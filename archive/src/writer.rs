//! The one handle that changes the archive.

use std::fs::{File, TryLockError};
use std::path::Path;

use jiff::Timestamp;
use rusqlite::Connection;

use crate::catalogue::marks::Mark;
use crate::catalogue::{self, backlog, family, packs, reset, versions};
use crate::error::At;
use crate::folders::Folders;
use crate::import::{self, Outcome, Plan, Work};
use crate::index::{self, IndexWriter};
use crate::originals::{Pack, read_manifest, repack};
use crate::truth::Truth;
use crate::{Error, Result, recovery};

/// Packs below this size are joined once there are enough of them.
const SMALL_PACK: u64 = 1 << 20;
const SMALL_PACKS_TO_JOIN: usize = 24;

/// Lets long work be watched and interrupted.
pub trait Control: Sync {
    /// When true, the work commits what it has done and returns.
    fn should_yield(&self) -> bool;

    fn progress(&self, done: u64, total: u64);
}

/// Never interrupts.
pub struct Unattended;

impl Control for Unattended {
    fn should_yield(&self) -> bool {
        false
    }

    fn progress(&self, _done: u64, _total: u64) {}
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub search_paused: bool,
    /// Imports stop rather than leave less than this many bytes free.
    pub reserve: u64,
}

/// After an error, drop it and open another: opening is what recovers from interrupted work.
pub struct Writer {
    pub(crate) folders: Folders,
    pub(crate) db: Connection,
    pub(crate) truth: Truth,
    pub(crate) index: IndexWriter,
    _lock: File,
}

impl Writer {
    /// Opens or creates the archive. A catalogue or index that is missing or unusable is started afresh.
    pub fn open(dir: &Path) -> Result<Writer> {
        Writer::start(dir, false)
    }

    /// Throws away everything derived. [`Writer::catch_up`] then makes it again from the originals.
    pub fn open_afresh(dir: &Path) -> Result<Writer> {
        Writer::start(dir, true)
    }

    fn start(dir: &Path, afresh: bool) -> Result<Writer> {
        let folders = Folders::checked(dir)?;
        folders.create()?;
        let lock = File::create(folders.writer_lock()).at(dir)?;
        lock.try_lock().or_else(|error| match error {
            TryLockError::WouldBlock => Err(Error::Busy),
            TryLockError::Error(error) => Err(error).at(dir),
        })?;
        let truth = Truth::open(&folders.truth())?;
        let db = match if afresh { Err(Error::NoCatalogue) } else { recovery::open_catalogue(&folders) } {
            Err(error) if error.needs_new_catalogue() => {
                recovery::remake_derived(&folders, &truth)?;
                recovery::open_catalogue(&folders)?
            }
            opened => opened?,
        };
        let index = recovery::open_index(&folders, &db)?;
        let mut writer = Writer { folders, db, truth, index, _lock: lock };
        writer.refresh_after_upgrade()?;
        Ok(writer)
    }

    fn refresh_after_upgrade(&mut self) -> Result<()> {
        let transaction = self.db.transaction()?;
        for harness in hansard_harnesses::all() {
            let (mark, current) = (Mark::Parser { source: harness.name() }, u64::from(harness.parser_version()));
            if mark.get(&transaction)? != current {
                reset::source(&transaction, harness.name())?;
                mark.set(&transaction, current)?;
            }
        }
        Ok(transaction.commit()?)
    }

    /// Throws away what was derived for the sessions that were active since a time.
    pub fn reset_since(&mut self, since: Timestamp) -> Result<()> {
        let transaction = self.db.transaction()?;
        reset::active_since(&transaction, since.as_millisecond())?;
        Ok(transaction.commit()?)
    }

    pub fn plan(&self, homes: &[hansard_harnesses::Home], selection: &import::Selection) -> Result<Plan> {
        Plan::make(&self.db, homes, selection)
    }

    /// Archives, parses and indexes the plan's files. An outcome that is not finished needs a new plan to go on.
    pub fn import(&mut self, plan: Plan, options: Options, control: &dyn Control) -> Result<Outcome> {
        let outcome = import::import(self, plan, options, control)?;
        self.tidy()?;
        Ok(outcome)
    }

    /// Whether [`Writer::catch_up`] has anything to do.
    pub fn is_behind(&self, options: Options) -> Result<bool> {
        is_behind(&self.db, options.search_paused)
    }

    /// Parses and indexes whatever is archived but not yet searchable.
    pub fn catch_up(&mut self, options: Options, control: &dyn Control) -> Result<Outcome> {
        let index_backlog =
            |writer: &mut Writer| Ok::<_, Error>(options.search_paused || index::catch_up(writer, control)?);
        // Sessions that were reset leave the index first, or their messages would be indexed twice over.
        if !index_backlog(self)? {
            return Ok(Outcome { finished: false, failures: Vec::new(), work: Work::default() });
        }
        let mut outcome = import::parse_pending(self, options, control)?;
        outcome.finished = outcome.finished && index_backlog(self)?;
        self.tidy()?;
        Ok(outcome)
    }

    pub fn wants_compacting(&self) -> Result<bool> {
        self.index.wants_compacting()
    }

    /// Merges the index into few segments. Returns false if it yielded; the merge then goes on in the background.
    pub fn compact(&mut self, control: &dyn Control) -> Result<bool> {
        self.index.compact(control)
    }

    /// Clears up after small imports, in a time that does not grow with the archive.
    fn tidy(&mut self) -> Result<()> {
        self.index.merge_small()?;
        let small = packs::smaller_than(&self.db, SMALL_PACK)?;
        if small.len() < SMALL_PACKS_TO_JOIN {
            return Ok(());
        }
        let dir = self.folders.originals();
        // A damaged pack stays as it is, for `verify` to name.
        let sound: Vec<Pack> =
            small.iter().filter_map(|name| read_manifest(&dir, name).ok()).filter(|pack| pack.is_sound(&dir)).collect();
        if sound.len() < SMALL_PACKS_TO_JOIN / 2 {
            return Ok(());
        }
        let joined = repack(&dir, &self.truth.device, &sound)?;
        let transaction = self.db.transaction()?;
        packs::add(&transaction, &joined)?;
        transaction.commit()?;
        recovery::remove_replaced_packs(&self.folders, &self.db)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // With no process holding the catalogue open, each reader would have to replay the log.
        if let Err(error) = catalogue::empty_log(&self.db) {
            tracing::warn!("the catalogue's log was not emptied: {error}");
        }
    }
}

pub(crate) fn is_behind(db: &Connection, search_paused: bool) -> Result<bool> {
    Ok(versions::any_pending(db)? || family::any_unsettled(db)? || !(search_paused || backlog::is_empty(db)?))
}
