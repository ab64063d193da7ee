//! Finds the files that differ from what is archived, by their fingerprints alone.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hansard_harnesses::{COMPRESSED, Entry, FileInfo, Home, Key, Layout, SourceFile};
use jiff::Timestamp;
use rusqlite::Connection;

use super::Failure;
use super::screen::LeftOut;
use super::stores::Surveyed;
use crate::catalogue::marks::Mark;
use crate::catalogue::versions::{self, Known};
use crate::catalogue::{Sql, problems};
use crate::folders::portable;
use crate::forget::{Sieve, Tombstone};
use crate::{Control, Exclusions, Result};

const DAY_MS: i64 = 86_400_000;

#[derive(Clone, Debug)]
pub enum Selection {
    All,
    /// Files written since then, with their sessions' other files.
    Since(Timestamp),
    /// Every change to a known file, and new files of the last days. A home's first pass takes everything, because
    /// its oldest sessions are the next that the agent will delete.
    Window {
        days: u32,
        honour_backoff: bool,
    },
    Files(Vec<PathBuf>),
}

/// How far a plan looks into a database that has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Depth {
    /// Only names it, which is enough to know that there is work.
    Files,
    #[default]
    Conversations,
}

#[derive(Debug)]
pub struct Planned {
    pub home: Arc<Home>,
    pub file: SourceFile,
    /// About how many bytes there are to read.
    pub bytes: u64,
    pub is_new: bool,
    /// For a file of which some lines may have to be left out.
    pub(super) sieve: Option<Arc<Sieve>>,
}

impl Planned {
    /// For a file that does not decompress: the same file, to be kept as it is.
    pub(super) fn raw_copy(&self) -> Option<Planned> {
        let (relative, name) =
            (format!("{}{COMPRESSED}", self.file.relative), format!("{}{COMPRESSED}", self.file.info.name));
        let info = FileInfo::new(name, Layout::Opaque);
        let file = SourceFile { relative, compressed: false, info, fingerprint: self.file.fingerprint };
        let is_wanted = self.file.compressed && self.sieve.is_none();
        is_wanted.then(|| Planned { home: Arc::clone(&self.home), file, sieve: None, ..*self })
    }

    pub(super) fn is_raw_copy(&self) -> bool {
        self.file.relative.ends_with(COMPRESSED) && self.home.harness.classify(&self.file.relative).is_none()
    }
}

#[derive(Debug)]
pub struct Skip {
    pub path: PathBuf,
    pub reason: SkipReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SkipReason {
    Unchanged,
    TooOld,
    NotConversation,
    BackingOff,
    Forgotten,
    Excluded,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// Newest first.
    pub files: Vec<Planned>,
    /// At [`Depth::Files`], in place of their conversations.
    pub changed_stores: Vec<PathBuf>,
    pub skipped: Vec<Skip>,
    pub unreadable: Vec<Failure>,
    /// Whether single files were looked at in a home that no pass has begun on.
    pub lacks_first_pass: bool,
    /// Whether homes were searched, rather than single files looked at.
    pub(super) is_pass: bool,
    /// Homes of which nothing was left out.
    pub(super) whole_homes: Vec<Home>,
    /// Paths that failed before and are now gone or in order.
    pub(super) recovered: Vec<String>,
    pub(super) depth: Depth,
    pub(super) stores: Vec<Surveyed>,
    pub(super) left_out: Vec<LeftOut>,
    /// For forks that were found to copy a forgotten session.
    pub(super) sifted: Vec<Tombstone>,
    /// Of the exclusions that it was made under.
    pub(super) rules: Key,
    pub(super) backing_off: Vec<String>,
    interrupted: bool,
}

impl Plan {
    pub(crate) fn make(
        db: &Connection,
        homes: &[Home],
        selection: &Selection,
        exclusions: &Exclusions,
        depth: Depth,
        control: &dyn Control,
    ) -> Result<Plan> {
        let mut plan = Plan {
            is_pass: !matches!(selection, Selection::Files(_)),
            rules: exclusions.key(),
            depth,
            ..Plan::default()
        };
        if let Selection::Window { honour_backoff: true, .. } = selection {
            plan.backing_off = problems::backing_off(db)?;
        }
        for home in homes.iter().filter(|home| !home.dir.try_exists().is_ok_and(|exists| !exists)) {
            match selection {
                Selection::Files(paths) => plan.look_at(db, &Arc::new(home.clone()), paths, control)?,
                _ => plan.search(db, &Arc::new(home.clone()), selection, control)?,
            }
        }
        plan.screen(db, exclusions, control)?;
        plan.files.sort_by_key(|planned| std::cmp::Reverse(planned.file.fingerprint.modified));
        plan.interrupted = plan.is_pass && Mark::FilesLeft.get(db)? > 0;
        plan.recovered = db.column("SELECT path FROM failures WHERE NOT of_memory", [])?;
        plan.recovered.retain(|path| {
            let path = Path::new(path);
            let is_covered = match selection {
                Selection::Files(paths) => {
                    paths.iter().any(|listed| listed == path) || path.try_exists().is_ok_and(|exists| !exists)
                }
                _ => homes.iter().any(|home| path.starts_with(&home.dir)),
            };
            let is_waiting = plan.skipped.iter().any(|skip| skip.path == path && skip.reason == SkipReason::BackingOff);
            let is_tried = homes.iter().any(|home| plan.changed_stores.contains(&home.main_file(path)))
                || plan.files.iter().any(|planned| planned.home.path(&planned.file) == path);
            is_covered && !is_waiting && !is_tried && !plan.unreadable.iter().any(|failure| failure.path == path)
        });
        Ok(plan)
    }

    /// Whether importing it would change nothing.
    pub fn is_empty(&self) -> bool {
        let has_notes = !self.unreadable.is_empty() || !self.recovered.is_empty() || !self.left_out.is_empty();
        self.files.is_empty() && self.changed_stores.is_empty() && !has_notes && !self.interrupted
    }

    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|planned| planned.bytes).sum()
    }

    fn look_at(&mut self, db: &Connection, home: &Arc<Home>, paths: &[PathBuf], control: &dyn Control) -> Result<()> {
        let stored_home = portable(&home.dir);
        let first_pass = Mark::FirstPass { source: home.harness.name(), home: &stored_home };
        self.lacks_first_pass |= first_pass.get(db)? == 0 && Mark::FilesLeft.get(db)? == 0;
        for entry in paths.iter().filter(|path| path.starts_with(&home.dir)).filter_map(|path| home.entry(path)) {
            let Some(file) = self.conversation_file(entry) else { continue };
            if file.info.layout == Layout::Store {
                self.survey(db, home, &file, &Selection::All, control)?;
                continue;
            }
            let nearest = versions::nearest(db, home.harness.name(), &file.info.name, &stored_home, &file.relative)?;
            let here = nearest
                .map(|row| row.version)
                .filter(|version| version.home == stored_home && version.relative == file.relative);
            let known = here.map(|version| Known {
                fingerprint: version.fingerprint,
                length: version.length,
                whole: version.whole,
            });
            self.compare(home, file, known.as_ref(), None);
        }
        Ok(())
    }

    fn search(
        &mut self,
        db: &Connection,
        home: &Arc<Home>,
        selection: &Selection,
        control: &dyn Control,
    ) -> Result<()> {
        let (source, stored_home) = (home.harness.name(), portable(&home.dir));
        let known = versions::known(db, source, &stored_home, None)?;
        let is_first_pass = Mark::FirstPass { source, home: &stored_home }.get(db)? == 0;
        let mut files = Vec::new();
        home.walk(&mut |entry| {
            control.progress(0, 0);
            files.extend(self.conversation_file(entry));
        });

        let now = Timestamp::now().as_millisecond();
        let is_recent = |file: &SourceFile| match selection {
            Selection::Since(since) => file.fingerprint.modified_ms() >= since.as_millisecond(),
            Selection::Window { .. } if file.info.layout == Layout::Store => true,
            Selection::Window { days, .. } if !is_first_pass && !known.contains_key(&file.relative) => {
                // An old session that was just copied here has an old modification time but a new change time.
                file.fingerprint.modified.max(file.fingerprint.changed) / 1_000_000 >= now - i64::from(*days) * DAY_MS
            }
            _ => true,
        };
        let mut has_old_files = !files.iter().all(is_recent);
        let recent: HashSet<_> = files
            .iter()
            .filter(|file| has_old_files && is_recent(file))
            .filter_map(top_session)
            .map(str::to_owned)
            .collect();
        for file in files {
            let reason = if !is_recent(&file)
                && file.relative.contains('/')
                && !top_session(&file).is_some_and(|id| recent.contains(id))
            {
                Some(SkipReason::TooOld)
            } else {
                self.is_backing_off(home, &file).then_some(SkipReason::BackingOff)
            };
            if file.info.layout == Layout::Store && reason.is_none() {
                has_old_files |= self.survey(db, home, &file, selection, control)?;
                continue;
            }
            let known = known.get(&file.relative);
            self.compare(home, file, known, reason);
        }
        if !has_old_files {
            self.whole_homes.push(Home::clone(home));
        }
        Ok(())
    }

    pub(super) fn is_backing_off(&self, home: &Home, file: &SourceFile) -> bool {
        self.backing_off.iter().any(|path| Path::new(path) == home.path(file))
    }

    fn conversation_file(&mut self, entry: Entry) -> Option<SourceFile> {
        match entry {
            Entry::File(file) => return Some(file),
            Entry::Other(path) => self.skipped.push(Skip { path, reason: SkipReason::NotConversation }),
            Entry::Unreadable(path, error) => {
                self.unreadable.push(Failure { path, error: format!("cannot be read: {error}") })
            }
        }
        None
    }

    fn compare(&mut self, home: &Arc<Home>, mut file: SourceFile, known: Option<&Known>, reason: Option<SkipReason>) {
        // What is kept of a shared file changes with the exclusions.
        file.fingerprint.inode ^= if file.info.is_shared { self.rules.0 as u64 } else { 0 };
        let unchanged = known.is_some_and(|known| known.whole && known.fingerprint == file.fingerprint);
        if let Some(reason) = unchanged.then_some(SkipReason::Unchanged).or(reason) {
            return self.skipped.push(Skip { path: home.path(&file), reason });
        }
        let size = file.fingerprint.size;
        let bytes = size.checked_sub(known.map_or(0, |known| known.length)).unwrap_or(size);
        self.files.push(Planned { home: Arc::clone(home), file, bytes, is_new: known.is_none(), sieve: None });
    }
}

/// The session that a file belongs to, or for a subagent's file its parent.
fn top_session(file: &SourceFile) -> Option<&str> {
    file.info.session.as_ref().map(|name| if name.scope.is_empty() { name.native_id.as_str() } else { &name.scope })
}
