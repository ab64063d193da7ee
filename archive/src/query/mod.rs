//! The questions that every interface asks of the archive.

mod blame;
mod caller;
mod conversation;
mod filter;
mod forgetting;
mod memories;
mod projects;
mod ranking;
mod restore;
mod search;
mod sessions;
mod stats;
mod status;
mod verify;

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::Path;

use hansard_harnesses::{Harness, Home};
use rusqlite::Connection;

pub use blame::Blame;
pub use caller::Claim;
pub use conversation::{Messages, StoredMessage};
pub use filter::Filter;
pub use forgetting::Forgetting;
pub use memories::{Memory, MemoryVersion};
pub use projects::{Conversation, Overview, Portfolio, Project, Regroup, Section, Standing, Subject, Thread};
pub use restore::{Restored, RestoredAs};
pub use search::{Hit, Hits, MemoryHit, Role, Search};
pub use sessions::Session;
pub use stats::{By, Group, ModelTokens, SourceStats, Stats, StatsQuery, Totals};
pub use status::{Problem, Status};
pub use verify::{DamagedFile, Verification};

use crate::catalogue::Sql;
use crate::catalogue::marks::Mark;
use crate::folders::Folders;
use crate::import::Depth;
use crate::originals::list_packs;
use crate::{Error, Exclusions, Plan, Result, Selection, Unattended, catalogue, index, writer};

/// Reads the archive, whatever a writer is doing meanwhile. Text that it returns is masked unless a method says not.
pub struct Archive {
    folders: Folders,
    db: Connection,
    exists: bool,
    /// The catalogue file's inode.
    identity: Option<u64>,
    grouping: RefCell<projects::KeptGrouping>,
}

impl Archive {
    /// An archive that does not exist yet opens as an empty one, and is not created.
    pub fn open(dir: &Path) -> Result<Archive> {
        let folders = Folders::checked(dir)?;
        let (identity, grouping) = (folders.catalogue_identity(), RefCell::default());
        match catalogue::open_for_reading(&folders.catalogue()) {
            Err(Error::NoCatalogue) if list_packs(&folders.originals())?.0.is_empty() => {
                Ok(Archive { folders, db: catalogue::empty()?, exists: false, identity, grouping })
            }
            Err(error @ Error::Catalogue(_)) if error.needs_new_catalogue() => Err(Error::NoCatalogue),
            opened => Ok(Archive { folders, db: opened?, exists: true, identity, grouping }),
        }
    }

    /// False until the first import.
    pub fn exists(&self) -> bool {
        self.exists
    }

    /// False once the catalogue has been made, remade or deleted. A process that lives long must then open it again.
    pub fn is_current(&self) -> bool {
        self.exists && self.folders.catalogue_identity() == self.identity
    }

    /// What an import would do.
    pub fn plan(&self, homes: &[Home], selection: &Selection, exclusions: &Exclusions) -> Result<Plan> {
        Plan::make(&self.db, homes, selection, exclusions, Depth::Conversations, &Unattended)
    }

    /// As [`Archive::plan`], but leaving it to the import to find what has changed in a database.
    pub fn glance(&self, homes: &[Home], selection: &Selection, exclusions: &Exclusions) -> Result<Plan> {
        Plan::make(&self.db, homes, selection, exclusions, Depth::Files, &Unattended)
    }

    /// How many files and conversations have been read, and how many bytes. Only its growth means anything.
    pub fn odometer(&self) -> Result<(u64, u64)> {
        Ok((Mark::FilesRead.get(&self.db)?, Mark::BytesRead.get(&self.db)?))
    }

    /// The paths under their homes of a source's archived versions.
    pub fn paths_of(&self, source: &str) -> Result<HashSet<String>> {
        let sql = "SELECT relative FROM files f CROSS JOIN versions ON file = f.id WHERE source = ?";
        Ok(self.db.column(sql, [source])?.into_iter().collect())
    }

    /// The homes of the agents that keep their history in each project: the known projects that have one.
    pub fn homes_in_projects(
        &self,
        harnesses: &[&'static dyn Harness],
        may_enter: impl Fn(&Path) -> bool,
    ) -> Result<Vec<Home>> {
        catalogue::folders::homes_in_projects(&self.db, harnesses, may_enter)
    }

    /// Whether something is archived but not yet parsed or, unless that is paused, indexed.
    pub fn is_behind(&self, search_paused: bool) -> Result<bool> {
        Ok(self.exists
            && (writer::is_behind(&self.db, search_paused)?
                || catalogue::reset::any_stale(&self.db)?
                || !index::is_usable(&self.folders.index())))
    }
}

fn timestamp(milliseconds: Option<i64>) -> Option<jiff::Timestamp> {
    jiff::Timestamp::from_millisecond(milliseconds?).ok()
}
