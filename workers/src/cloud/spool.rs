//! The folder in which a service's snapshots wait for their import.

use std::collections::{HashMap, HashSet};
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use hansard_archive::{Archive, Exclusions, Selection, SkipReason};
use hansard_config::Paths;
use hansard_harnesses::cloud::{Listed, Service, Snapshot, SnapshotPath};
use hansard_harnesses::{Entry, Home};
use hansard_queue::{Import, Job, Scope, SourceRoot};
use jiff::Timestamp;

use super::Error;

/// One name is enough, as a lane runs one job at a time.
const DRAFT: &str = "draft";

pub struct Spool {
    pub(super) home: Home,
    archive_dir: PathBuf,
}

/// What has been fetched so far, as the paths in the spool and the archive tell it.
pub struct Known {
    source: &'static str,
    archive: Archive,
    exclusions: Exclusions,
    newest: HashMap<String, SnapshotPath>,
    /// The conversations that have a snapshot in the spool.
    waiting: HashSet<String>,
}

impl Spool {
    pub fn new(paths: &Paths, service: &'static Service) -> Spool {
        let home = Home { harness: service, dir: paths.cloud_dir().join(service.source) };
        Spool { home, archive_dir: paths.archive_dir() }
    }

    pub fn import(&self) -> Job {
        let root = SourceRoot { source: self.home.harness.name().to_owned(), dir: self.home.dir.clone() };
        Job::Import(Import { roots: vec![root], scope: Scope::All, explicit: false })
    }

    pub fn waiting(&self) -> Vec<SnapshotPath> {
        let mut waiting = Vec::new();
        self.home.walk(&mut |entry| {
            if let Entry::File(file) = entry {
                waiting.extend(SnapshotPath::parse(&file.relative));
            }
        });
        waiting
    }

    pub(super) fn known(&self, exclusions: &Exclusions) -> Result<Known, Error> {
        // A worker that died may have left it.
        let _ = fs::remove_file(self.home.dir.join(DRAFT));
        // The spool first, as files move from there to the archive.
        let (source, waiting) = (self.home.harness.name(), self.waiting());
        let archive = Archive::open(&self.archive_dir)?;
        let archived = archive.paths_of(source)?;
        let waiting =
            waiting.into_iter().filter(|path| !archived.contains(&path.to_string())).map(|path| path.id).collect();
        let mut all: Vec<_> = archived.iter().filter_map(|path| SnapshotPath::parse(path)).collect();
        all.sort_by_key(|path| path.fetched);
        Ok(Known {
            source,
            archive,
            exclusions: exclusions.clone(),
            newest: all.into_iter().map(|path| (path.id.clone(), path)).collect(),
            waiting,
        })
    }

    pub(super) fn add(&self, listed: &Listed, snapshot: &Snapshot, known: &mut Known) -> Result<(), Error> {
        let before = known.newest.get(&listed.id);
        let fetched =
            Timestamp::now().as_millisecond().max(before.map_or(0, |before| before.fetched.saturating_add(1)));
        let path = snapshot.path(listed, fetched);
        // Another job may have fetched it meanwhile, or the user forgotten it.
        if before.is_some_and(|before| before.stamp == path.stamp) || !known.wants(listed)? {
            return Ok(());
        }
        let file = self.home.dir.join(path.to_string());
        self.write(&file, &snapshot.text).map_err(|cause| Error::Spool { path: file, cause })?;
        known.waiting.insert(path.id);
        Ok(())
    }

    fn write(&self, file: &Path, text: &str) -> io::Result<()> {
        let create = |folder: &Path| DirBuilder::new().recursive(true).mode(0o700).create(folder);
        let draft = self.home.dir.join(DRAFT);
        create(&self.home.dir)?;
        let mut out = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        out.write_all(text.as_bytes())?;
        // Its name says that the conversation need not be fetched again, so it must never come to stand for less.
        out.sync_all()?;
        let place = || create(file.parent().unwrap_or(&self.home.dir)).and_then(|()| fs::rename(&draft, file));
        // Tidying may remove the folder just after it is made.
        place().or_else(|_| place())
    }

    /// Deletes the files that the archive holds in full, and those of forgotten and excluded sessions.
    pub(super) fn tidy(&self, exclusions: &Exclusions) -> Result<(), Error> {
        let archive = Archive::open(&self.archive_dir)?;
        let skipped = archive.plan(std::slice::from_ref(&self.home), &Selection::All, exclusions)?.skipped;
        let mut done: Vec<_> =
            skipped.into_iter().filter(|skip| skip.reason == SkipReason::Unchanged).map(|skip| skip.path).collect();
        for path in self.waiting() {
            if archive.is_left_out(self.home.harness.name(), &path.id, exclusions)? {
                done.push(self.home.dir.join(path.to_string()));
            }
        }
        for path in done {
            match fs::remove_file(&path) {
                Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(Error::Spool { path, cause }),
                _ => drop(path.parent().map(fs::remove_dir)),
            }
        }
        Ok(())
    }
}

impl Known {
    /// A conversation waits while an earlier snapshot of it does: one import would take the two newest first.
    pub fn wants(&self, listed: &Listed) -> Result<bool, Error> {
        let is_archived = self.newest.get(&listed.id).is_some_and(|newest| newest.stamp == listed.stamp);
        Ok(!is_archived
            && !self.waiting.contains(&listed.id)
            && !self.archive.is_left_out(self.source, &listed.id, &self.exclusions)?)
    }

    /// The ids of those that were unfinished when last fetched, if that was since then.
    pub fn unfinished_since(&self, since: i64) -> Vec<&String> {
        self.newest.values().filter(|path| path.is_unfinished && path.fetched >= since).map(|path| &path.id).collect()
    }
}
