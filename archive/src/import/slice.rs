//! One slice of an import: threads that work until it is time to stop, then the commit.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use hansard_harnesses::OpenStore;

use super::file::OpenFile;
use super::resume::resume;
use super::shared::{Access, Shared};
use super::{Failure, Outcome, Planned, Task, Work};
use crate::catalogue::marks::Mark;
use crate::catalogue::{self, FileId, backlog, family, packs, problems, versions};
use crate::folders::Folders;
use crate::index::{Document, SegmentBuilder};
use crate::originals::Reader;
use crate::truth::Truth;
use crate::{Control, Error, Options, Result, Writer};

/// More threads would mostly wait for the catalogue, and each holds a segment in memory.
const MOST_THREADS: usize = 4;
/// Less than this is quicker on one thread, and makes one segment.
const BYTES_PER_THREAD: u64 = 2 << 20;
/// For each thread in a slice, which holds its files' sums and manifest in memory.
const MOST_FILES: u64 = 3000;
/// A slice that stored more than this empties the catalogue's log.
const LARGE_SLICE: u64 = 4 << 20;

/// What lasts over all slices of one import.
pub struct Pace<'a> {
    pub options: Options,
    pub control: &'a dyn Control,
    is_pass: bool,
    total: u64,
    done: AtomicU64,
}

impl<'a> Pace<'a> {
    pub fn new(total: u64, is_pass: bool, options: Options, control: &'a dyn Control) -> Pace<'a> {
        Pace { options, control, is_pass, total, done: AtomicU64::new(0) }
    }

    pub fn advance(&self, bytes: u64) {
        let done = self.done.fetch_add(bytes, Relaxed) + bytes;
        self.control.progress(done, self.total.max(done));
    }
}

/// One thread's tools.
pub struct Hand<'s, 'a> {
    pub access: Access<'s, 'a>,
    pub reader: Reader,
    pub store: Option<OpenStore>,
    pub pace: &'s Pace<'s>,
    pub work: Work,
    segment: SegmentBuilder,
    folders: &'s Folders,
    deadline: Instant,
    stop: &'s AtomicBool,
}

pub fn run(
    writer: &mut Writer,
    tasks: &mut VecDeque<Task>,
    pace: &Pace,
    length: Duration,
    outcome: &mut Outcome,
) -> Result<()> {
    let Writer { folders, db, truth, index, .. } = writer;
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let threads = cores.min(MOST_THREADS).min(tasks.len()).min(1 + (pace.total / BYTES_PER_THREAD) as usize);
    db.execute_batch("BEGIN IMMEDIATE")?;
    let device = truth.device.clone();
    let shared = Mutex::new(Shared::new(db, tasks, folders.originals(), &device));
    let (stop, deadline) = (AtomicBool::new(false), Instant::now() + length);

    let (stretches, segments) = thread::scope(|scope| {
        let (working, all_stopped) = std::sync::mpsc::channel();
        let spawn = |_| {
            let (access, reader) = (Access::new(&shared), Reader::new(&folders.originals()));
            let segment = index.new_segment(threads);
            let mut hand = Hand {
                access,
                reader,
                store: None,
                pace,
                work: Work::default(),
                segment,
                folders,
                deadline,
                stop: &stop,
            };
            let working = working.clone();
            scope.spawn(move || {
                let result = hand.work_through_tasks();
                hand.stop.fetch_or(result.is_err(), Relaxed);
                hand.access.lock().work += hand.work;
                let _ = working.send(result);
                drop(working);
                hand.segment.finish()
            })
        };
        let hands: Vec<_> = (0..threads).map(spawn).collect();
        drop(working);
        // The threads write out their segments while this one waits for the disk.
        let results: Vec<Result<()>> = all_stopped.iter().collect();
        assert_eq!(results.len(), threads, "an import thread panicked");
        results.into_iter().collect::<Result<()>>()?;
        let stretches = commit(&mut Access::new(&shared).lock(), truth, pace)?;
        let segments = hands.into_iter().map(|hand| hand.join().expect("an import thread panicked"));
        Ok::<_, Error>((stretches, segments.collect::<Result<Vec<_>>>()?))
    })?;

    let Shared { db, failures, rewritten, work, .. } = shared.into_inner().expect("every thread has ended well");
    outcome.failures.extend(failures);
    outcome.rewritten.extend(rewritten);
    outcome.work += work;
    if !pace.options.search_paused {
        index.commit(segments.into_iter().flatten().collect())?;
        catalogue::lazily(db, || stretches.into_iter().try_for_each(|id| backlog::remove(db, id)))?;
    }
    if work.bytes_stored > LARGE_SLICE { catalogue::empty_log(db) } else { Ok(()) }
}

/// Makes the pack durable and then commits the catalogue. Returns the backlog rows that the slice's segments cover.
fn commit(shared: &mut Shared, truth: &mut Truth, pace: &Pace) -> Result<Vec<i64>> {
    let db = &*shared.db;
    if let Some(pack) = shared.pack.take() {
        let pack = pack.finish()?;
        shared.work.bytes_stored += pack.size;
        packs::add_with_versions(db, &pack, &shared.pack_versions)?;
        let parts = &pack.manifest.parts;
        Mark::FilesRead.add(db, parts.iter().filter(|part| part.version.whole).count() as u64)?;
        Mark::BytesRead
            .add(db, parts.iter().flat_map(|part| &part.extents).map(|extent| u64::from(extent.length)).sum())?;
    }
    let mut ledger = std::mem::take(&mut shared.ledger);
    catalogue::folders::ask_git(db, truth, ledger.settle_folders(db)?, |folder| pace.control.may_enter(folder))?;
    let stretches = ledger.close(db)?;
    family::settle_all(db, &shared.unfinished_sessions)?;
    // Open files go first, or another version of the same file could take their turn.
    shared.carried.sort_by_key(|task| !matches!(task, Task::Open(_)));
    shared.carried.drain(..).rev().for_each(|task| shared.tasks.push_front(task));
    shared.tasks.pop_front_if(|task| matches!(task, Task::EndOfSlice));
    if pace.is_pass {
        Mark::FilesLeft.set(db, shared.tasks.len() as u64)?;
    }
    db.execute_batch("COMMIT")?;
    Ok(stretches)
}

impl Hand<'_, '_> {
    pub fn index(&mut self, document: &Document) {
        if !self.pace.options.search_paused {
            self.work.messages_indexed += 1;
            self.segment.add(document);
        }
    }

    fn work_through_tasks(&mut self) -> Result<()> {
        while !self.stop.load(Relaxed) {
            let Some((task, file)) = self.access.lock().next_task()? else { break };
            if let Some(file) = self.open(task, file)? {
                self.work_on(file)?;
            }
        }
        Ok(())
    }

    fn open(&mut self, task: Task, file: FileId) -> Result<Option<Box<OpenFile>>> {
        let opened = match task {
            Task::Open(open) => return Ok(Some(open)),
            Task::EndOfSlice => return Ok(None),
            Task::Stored(id, _) => {
                let shared = self.access.lock();
                OpenFile::from_archive(versions::get(shared.db, id)?, shared.db)
            }
            Task::Source(planned) => match resume(&planned, file, self) {
                Ok(Some(resumed)) => OpenFile::from_source(resumed, planned, self.access.lock().db),
                other => return self.report(Some(&planned), other.map(drop)).map(|()| None),
            },
        };
        Ok(Some(Box::new(opened?)))
    }

    /// Works on a file until its end or the slice's.
    fn work_on(&mut self, mut file: Box<OpenFile>) -> Result<()> {
        let result = loop {
            let (before, result) = (file.row.checkpoint.parsed, file.step(self));
            // Stopping inside a long line would mean reading it again, and perhaps never getting past it.
            let may_stop = file.has_ended() || file.row.checkpoint.parsed > before;
            if may_stop && self.is_time_to_stop() || result.is_err() || file.has_ended() {
                break result;
            }
        };
        let gave_up = result.is_err();
        if gave_up || file.has_ended() {
            self.work.files += 1;
            self.report(file.planned(), result)?;
        }
        file.checkpoint(self, gave_up)?;
        if !gave_up && !file.has_ended() {
            let mut shared = self.access.lock();
            shared.unfinished_sessions.extend(&file.sessions);
            shared.carried.push(Task::Open(file));
        }
        Ok(())
    }

    /// Records how a file went. Only errors that are not the file's own are passed on, to end the import.
    fn report(&mut self, planned: Option<&Planned>, result: Result<()>) -> Result<()> {
        let mut shared = self.access.lock();
        let path = planned.filter(|planned| !planned.is_raw_copy()).map(|planned| planned.home.path(&planned.file));
        match (result, path) {
            (Ok(()), Some(path)) => problems::clear_failure(shared.db, &path.to_string_lossy())?,
            (Err(error @ Error::Source(_)), Some(path)) => {
                problems::add_failure(shared.db, &path.to_string_lossy(), &error.to_string())?;
                shared.failures.push(Failure { path, error: error.to_string() });
                shared.tasks.extend(planned.and_then(Planned::raw_copy).map(|copy| Task::Source(Box::new(copy))));
            }
            (Err(Error::Damaged(_)), _) => self.work.damage_met += 1,
            (Ok(()) | Err(Error::Source(_)), None) => {}
            (Err(error), _) => return Err(error),
        }
        Ok(())
    }

    fn is_time_to_stop(&self) -> bool {
        let is_time = self.segment.is_full()
            || self.work.files >= MOST_FILES
            || Instant::now() >= self.deadline
            || self.pace.control.should_yield()
            || self.folders.ensure_room(self.pace.options.reserve).is_err();
        self.stop.fetch_or(is_time, Relaxed) || is_time
    }
}
