//! The one handle that changes the archive.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rusqlite::Connection;

use crate::catalogue::marks::Mark;
use crate::catalogue::{self, assignments, backlog, family, packs, reset, versions};
use crate::error::At;
use crate::folders::Folders;
use crate::import::{self, Outcome, Plan, Work};
use crate::index::{self, IndexWriter};
use crate::originals::pack_path;
use crate::truth::Truth;
use crate::{Error, Exclusions, Result, recovery};

/// Lets long work be watched and interrupted.
pub trait Control: Sync {
    /// When true, the work commits what it has done and returns.
    fn should_yield(&self) -> bool;

    fn progress(&self, done: u64, total: u64);

    /// Whether a folder that a session ran in may be looked at.
    fn may_enter(&self, _folder: &Path) -> bool {
        true
    }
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

#[derive(Clone, Copy, Debug, Default)]
pub struct Start {
    /// Throws away everything derived. [`Writer::catch_up`] then makes it again from the originals.
    pub afresh: bool,
    /// Set while another process's watcher runs, which may be of the release that made the derived data.
    pub must_not_migrate: bool,
}

/// After an error, drop it and open another: opening is what recovers from interrupted work.
pub struct Writer {
    pub(crate) folders: Folders,
    pub(crate) db: Connection,
    pub(crate) truth: Truth,
    pub(crate) index: IndexWriter,
    /// Whether the catalogue has entered every pack on disk.
    pub(crate) knows_all_packs: bool,
    /// The catalogue file's inode.
    identity: Option<u64>,
    _lock: File,
}

impl Writer {
    /// Opens or creates the archive. A catalogue or index that is missing or unusable is started afresh.
    pub fn open(dir: &Path, start: Start) -> Result<Writer> {
        let folders = Folders::checked(dir)?;
        folders.create()?;
        let lock = File::create(folders.writer_lock()).at(dir)?;
        lock.try_lock().or_else(|error| match error {
            TryLockError::WouldBlock => Err(Error::Busy),
            TryLockError::Error(error) => Err(error).at(dir),
        })?;
        let truth = recovery::open_truth(&folders)?;
        let db = match recovery::open_catalogue(&folders) {
            Err(error @ (Error::OlderCatalogue | Error::NewerCatalogue)) if start.must_not_migrate => {
                return Err(error);
            }
            opened if start.afresh || opened.as_ref().is_err_and(Error::needs_new_catalogue) => {
                drop(opened);
                recovery::remake_derived(&folders, &truth)?;
                recovery::open_catalogue(&folders)?
            }
            opened => opened?,
        };
        mark_changed_parsers(&db, start)?;
        folders.mark_format()?;
        let index = recovery::open_index(&folders, &db)?;
        let mut writer = Writer {
            identity: folders.catalogue_identity(),
            folders,
            db,
            truth,
            index,
            knows_all_packs: false,
            _lock: lock,
        };
        writer.knows_all_packs = writer.unknown_packs()?.is_empty();
        Ok(writer)
    }

    /// The packs on disk that the catalogue could not enter.
    pub(crate) fn unknown_packs(&self) -> Result<Vec<PathBuf>> {
        let dir = self.folders.originals();
        Ok(packs::unknown(&self.db, &dir)?.iter().map(|name| pack_path(&dir, name)).collect())
    }

    /// False once the catalogue, the index or the truth database has been deleted from under this writer.
    pub fn is_current(&self) -> bool {
        let others = [self.folders.index().join("meta.json"), self.folders.truth()];
        self.folders.catalogue_identity() == self.identity && others.iter().all(|file| file.exists())
    }

    /// Calls `beat` now and then during a long statement, which is progress that no [`Control`] hears of.
    pub fn on_long_statements(&mut self, beat: impl Fn() + Send + 'static) -> Result<()> {
        let handler = move || {
            beat();
            false
        };
        Ok(self.db.progress_handler(1_000_000, Some(handler))?)
    }

    /// Has the sessions that were active since a time parsed again, by [`Writer::catch_up`].
    pub fn reset_since(&mut self, since: Timestamp) -> Result<()> {
        reset::mark_active_since(&self.db, since.as_millisecond())
    }

    pub fn plan(
        &self,
        homes: &[hansard_harnesses::Home],
        selection: &import::Selection,
        exclusions: &Exclusions,
        control: &dyn Control,
    ) -> Result<Plan> {
        Plan::make(&self.db, homes, selection, exclusions, import::Depth::Conversations, control)
    }

    /// Archives, parses and indexes the plan's files. An outcome that is not finished needs a new plan to go on.
    pub fn import(&mut self, plan: Plan, options: Options, control: &dyn Control) -> Result<Outcome> {
        let outcome = import::import(self, plan, options, control)?;
        self.fold(&outcome.rewritten, control)?;
        if outcome.finished {
            self.recover_tasks()?;
        }
        self.tidy()?;
        Ok(outcome)
    }

    /// Whether [`Writer::catch_up`] has anything to do.
    pub fn is_behind(&self, options: Options) -> Result<bool> {
        Ok(is_behind(&self.db, options.search_paused)? || reset::any_stale(&self.db)?)
    }

    /// Parses and indexes whatever is archived but not yet searchable.
    pub fn catch_up(&mut self, options: Options, control: &dyn Control) -> Result<Outcome> {
        let index_backlog =
            |writer: &mut Writer| Ok::<_, Error>(options.search_paused || index::catch_up(writer, control)?);
        self.purge(control)?;
        let mut work = Work::default();
        loop {
            // Sessions that were reset leave the index first, or their messages would be indexed twice over.
            let mut outcome =
                if index_backlog(self)? { import::parse_pending(self, options, control)? } else { Outcome::default() };
            work += outcome.work;
            if outcome.finished {
                self.recover_tasks()?;
            }
            outcome.finished = outcome.finished && index_backlog(self)?;
            self.tidy()?;
            let is_refreshing = outcome.finished && reset::any_stale(&self.db)?;
            if is_refreshing {
                catalogue::lazily(&self.db, || reset::next_batch(&self.db))?;
            }
            if !is_refreshing || control.should_yield() {
                return Ok(Outcome { finished: outcome.finished && !is_refreshing, work, ..outcome });
            }
        }
    }

    pub fn wants_compacting(&self) -> Result<bool> {
        self.index.wants_compacting()
    }

    /// Merges the index into few segments. Returns false if it yielded; the merge then goes on in the background.
    pub fn compact(&mut self, options: Options, control: &dyn Control) -> Result<bool> {
        // A merge writes the index again before it deletes the old segments, and can wait until there is room for that.
        let files = std::fs::read_dir(self.folders.index()).at(&self.folders.index())?;
        let size: u64 = files.filter_map(|entry| Some(entry.ok()?.metadata().ok()?.len())).sum();
        if self.folders.ensure_room(options.reserve.saturating_add(size)).is_err() {
            Ok(true)
        } else {
            self.index.compact(control)
        }
    }

    fn recover_tasks(&self) -> Result<()> {
        if assignments::any_ready(&self.db)? {
            catalogue::lazily(&self.db, || assignments::settle(&self.db))?;
        }
        Ok(())
    }

    /// Clears up after small imports, in a time that does not grow with the archive.
    pub(crate) fn tidy(&mut self) -> Result<()> {
        self.index.merge_small()?;
        self.join_small_packs()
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

fn mark_changed_parsers(db: &Connection, start: Start) -> Result<()> {
    let transaction = db.unchecked_transaction()?;
    for harness in hansard_harnesses::every() {
        let (mark, current) = (Mark::Parser { source: harness.name() }, u64::from(harness.parser_version()));
        match mark.get(db)? {
            used if used > current => return Err(Error::NewerCatalogue),
            used if used < current && start.must_not_migrate => return Err(Error::OlderCatalogue),
            used if used < current => reset::mark_source(db, harness.name()).and_then(|()| mark.set(db, current))?,
            _ => {}
        }
    }
    Ok(transaction.commit()?)
}

pub(crate) fn is_behind(db: &Connection, search_paused: bool) -> Result<bool> {
    Ok(versions::any_pending(db)? || family::any_unsettled(db)? || !(search_paused || backlog::is_empty(db)?))
}
