//! Takes files from the agents' homes into the originals, the catalogue and the index.
//!
//! Work goes in slices. In each, a few threads take files from one list; a thread reads its file once, and from the same
//! bytes stores chunks, enters records and feeds an index segment of its own. A slice ends in one commit.

mod batch;
mod file;
mod peek;
mod plan;
mod resume;
mod screen;
mod shared;
mod slice;
mod stores;

use std::collections::{BTreeSet, VecDeque};
use std::ops::AddAssign;
use std::path::PathBuf;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

pub use file::{LONGEST_RECORD, describe};
pub use plan::{Depth, Plan, Planned, Selection, Skip, SkipReason};

use crate::catalogue::marks::Mark;
use crate::catalogue::{self, FileId, VersionId, family, problems, reset, versions};
use crate::folders::portable;
use crate::forget::{Sort, tombstones};
use crate::{Control, Options, Result, Writer};
use file::OpenFile;
use slice::Pace;

/// The first slice is short so that the newest sessions are soon searchable. Longer ones make a better index.
const FIRST_SLICE: Duration = Duration::from_secs(1);
const LATER_SLICES: Duration = Duration::from_secs(3);
/// What people look for first. In a large import it is committed before anything older is begun.
const RECENT: SignedDuration = SignedDuration::from_hours(31 * 24);
const LARGE_IMPORT: u64 = 64 << 20;

#[derive(Debug, Default)]
pub struct Outcome {
    /// False when the work yielded before its end.
    pub finished: bool,
    pub failures: Vec<Failure>,
    pub work: Work,
    /// Files that were written anew, and may have versions to fold.
    pub(crate) rewritten: BTreeSet<FileId>,
}

/// A file or folder that could not be read.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Failure {
    pub path: PathBuf,
    pub error: String,
}

/// How much an import did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    pub files: u64,
    /// From the agents' files.
    pub bytes_read: u64,
    /// In new packs, after compression.
    pub bytes_stored: u64,
    pub records_parsed: u64,
    pub messages_indexed: u64,
    /// How often stored bytes could not be read back.
    pub damage_met: u64,
}

impl AddAssign for Work {
    fn add_assign(&mut self, other: Work) {
        self.files += other.files;
        self.bytes_read += other.bytes_read;
        self.bytes_stored += other.bytes_stored;
        self.records_parsed += other.records_parsed;
        self.messages_indexed += other.messages_indexed;
        self.damage_met += other.damage_met;
    }
}

enum Task {
    Source(Box<Planned>),
    /// A version that is archived but not parsed to its end.
    Stored(VersionId, FileId),
    /// A file that the last slice ended in.
    Open(Box<OpenFile>),
    /// What follows waits until all before it is committed.
    EndOfSlice,
}

pub fn import(writer: &mut Writer, plan: Plan, options: Options, control: &dyn Control) -> Result<Outcome> {
    let (db, truth) = (&writer.db, &mut writer.truth);
    if !plan.sifted.is_empty() {
        truth.add_tombstones(&[(Sort::Names, &plan.sifted)])?;
    }
    catalogue::lazily(db, || {
        tombstones::save(db, Sort::Names, plan.sifted.iter().copied())?;
        if reset::any_stale(db)? {
            plan.files
                .iter()
                .try_for_each(|planned| reset::if_stale(db, planned.home.harness.name(), &planned.file.info.name))?;
        }
        if plan.is_pass {
            catalogue::folders::ask_git(db, truth, catalogue::folders::waiting(db)?, |folder| {
                control.may_enter(folder)
            })?;
            Mark::FilesLeft.set(db, plan.files.len() as u64)?;
        }
        plan.left_out.iter().try_for_each(|left_out| left_out.remember(db))?;
        plan.recovered.iter().try_for_each(|path| problems::clear_failure(db, path))?;
        plan.unreadable
            .iter()
            .try_for_each(|failure| problems::add_failure(db, &failure.path.to_string_lossy(), &failure.error))
    })?;
    let bytes = plan.bytes();
    let oldest_recent = if bytes > LARGE_IMPORT { (Timestamp::now() - RECENT).as_millisecond() } else { i64::MIN };
    let mut tasks: VecDeque<_> = plan.files.into_iter().map(|planned| Task::Source(Box::new(planned))).collect();
    let is_recent =
        |task: &Task| matches!(task, Task::Source(planned) if planned.file.fingerprint.modified_ms() >= oldest_recent);
    let recent = tasks.partition_point(is_recent);
    if (1..tasks.len()).contains(&recent) {
        tasks.insert(recent, Task::EndOfSlice);
    }
    let mut outcome = run(writer, tasks, Pace::new(bytes, plan.is_pass, options, control))?;
    outcome.failures.splice(0..0, plan.unreadable);
    if outcome.finished {
        let db = &writer.db;
        catalogue::lazily(db, || {
            plan.stores.iter().try_for_each(|store| store.remember(db, &outcome.failures))?;
            let mut homes = plan.whole_homes.iter();
            homes.try_for_each(|home| {
                Mark::FirstPass { source: home.harness.name(), home: &portable(&home.dir) }.set(db, 1)
            })
        })?;
    }
    Ok(outcome)
}

pub fn parse_pending(writer: &mut Writer, options: Options, control: &dyn Control) -> Result<Outcome> {
    let pending = versions::pending(&writer.db)?;
    let bytes = pending.iter().map(|(_, _, bytes)| bytes).sum();
    let tasks = pending.into_iter().map(|(version, file, _)| Task::Stored(version, file)).collect();
    let outcome = run(writer, tasks, Pace::new(bytes, false, options, control))?;
    if outcome.finished {
        catalogue::lazily(&writer.db, || family::settle_all(&writer.db, &[]))?;
    }
    Ok(outcome)
}

fn run(writer: &mut Writer, mut tasks: VecDeque<Task>, pace: Pace) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    let mut length = FIRST_SLICE;
    while !tasks.is_empty() {
        writer.folders.check_format()?;
        writer.folders.ensure_room(pace.options.reserve)?;
        slice::run(writer, &mut tasks, &pace, length, &mut outcome)?;
        length = LATER_SLICES;
        if pace.control.should_yield() {
            break;
        }
    }
    outcome.finished = tasks.is_empty();
    Ok(outcome)
}
