//! Finds the conversations that differ in a database, without reading the others.
//!
//! A conversation's stamp is cheap, and can miss a row that is changed in place. So some conversations are exported and
//! compared as well: after each change the busiest, and in each routine pass the next stretch of all of them.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Arc;

use hansard_harnesses::{Fingerprint, Home, Listed, OpenStore, RowsPath, SourceFile, SourceReader, StoreError};
use jiff::Timestamp;
use rusqlite::Connection;
use xxhash_rust::xxh3::xxh3_64;

use super::{Depth, Failure, Plan, Planned, Selection, Skip, SkipReason};
use crate::catalogue::marks::Mark;
use crate::catalogue::versions::{self, Known};
use crate::folders::portable;
use crate::{Control, Result};

/// If all of a store's conversations come to less than this, all are compared after each change.
const SMALL_STORE: u64 = 8 << 20;
/// Otherwise about this much of the busiest.
const BUSIEST: u64 = 512 << 10;
const STRETCH: u64 = 64 << 20;
/// A commit shows in a log's file time before it can be read, so a newer time than this proves nothing.
const SETTLED_MS: u64 = 1000;
/// A conversation's fingerprint has its stamp in these bits of the inode, and a hash of its rows in the others.
const STAMP: u64 = !0 << 32;

/// What to remember of a store once the plan is carried out.
#[derive(Debug)]
pub struct Surveyed {
    home: Arc<Home>,
    file: SourceFile,
    /// `None` if something was left for later.
    state: Option<u64>,
    to_compare: u64,
}

struct Conversation<'k> {
    id: String,
    relative: String,
    fingerprint: Fingerprint,
    known: Option<&'k Known>,
}

impl Surveyed {
    pub fn remember(&self, db: &Connection, failures: &[Failure]) -> Result<()> {
        let store = self.home.path(&self.file);
        let has_failed = failures.iter().any(|failure| self.home.main_file(&failure.path) == store);
        let path = &portable(&store);
        Mark::Store { path }.set(db, self.state.filter(|_| !has_failed).unwrap_or(0))?;
        Mark::ToCompare { path }.set(db, self.to_compare)
    }
}

impl Plan {
    /// Plans the conversations of a store. Returns whether any was left out as too old.
    pub(super) fn survey(
        &mut self,
        db: &Connection,
        home: &Arc<Home>,
        file: &SourceFile,
        selection: &Selection,
        control: &dyn Control,
    ) -> Result<bool> {
        let path = &portable(&home.path(file));
        let Fingerprint { size, modified, changed, inode } = file.fingerprint;
        let state = self.rules.nth(inode).nth(size).nth(modified as u64).nth(changed as u64).0 as u64 >> 1;
        let is_settled = Timestamp::now().as_millisecond().abs_diff(file.fingerprint.modified_ms()) > SETTLED_MS;
        let (has_changed, to_compare) = (Mark::Store { path }.get(db)? != state, Mark::ToCompare { path }.get(db)?);
        let is_routine = matches!(selection, Selection::Window { honour_backoff: true, .. });
        let (planned, skipped) = (self.files.len(), self.skipped.len());
        if has_changed && self.depth == Depth::Files {
            self.changed_stores.push(home.path(file));
            return Ok(false);
        }
        if has_changed || is_routine && to_compare > 0 {
            let known = versions::known(db, home.harness.name(), &portable(&home.dir), Some(&file.relative))?;
            let is_first = Mark::FirstPass { source: home.harness.name(), home: &portable(&home.dir) }.get(db)? == 0;
            let is_thorough = is_routine || is_first || known.is_empty() || size <= SMALL_STORE;
            let mut survey = Survey { plan: self, home, file, control, is_routine, is_thorough, to_compare };
            if let Err(error) = survey.run(&known, selection) {
                self.unreadable.push(Failure { path: home.path(file), error: format!("cannot be read: {error}") });
                return Ok(false);
            }
            let to_compare = survey.to_compare;
            let state = (is_settled && self.skipped.len() == skipped).then_some(state);
            self.stores.push(Surveyed { home: Arc::clone(home), file: file.clone(), state, to_compare });
        }
        if (self.files.len(), self.skipped.len()) == (planned, skipped) {
            self.skipped.push(Skip { path: home.path(file), reason: SkipReason::Unchanged });
        }
        Ok(self.skipped[skipped..].iter().any(|skip| skip.reason == SkipReason::TooOld))
    }
}

struct Survey<'a> {
    plan: &'a mut Plan,
    home: &'a Arc<Home>,
    file: &'a SourceFile,
    control: &'a dyn Control,
    is_routine: bool,
    /// Whether to look for conversations that are costly to find.
    is_thorough: bool,
    to_compare: u64,
}

impl Survey<'_> {
    fn run(&mut self, known: &HashMap<String, Known>, selection: &Selection) -> Result<(), StoreError> {
        let mut store = open(self.home, &self.file.relative)?;
        let (mut listed, busy) = (store.list_without_strays()?, store.busy()?);
        let has_busy_stray = busy.iter().any(|id| !listed.iter().any(|listed| listed.id == *id));
        if self.is_thorough || has_busy_stray {
            listed = store.with_strays(listed)?;
        }
        let all: Vec<_> = listed.into_iter().map(|listed| self.conversation(listed, known)).collect();
        let usual_size = self.file.fingerprint.size / all.len().max(1) as u64;
        let (same, mut changed): (Vec<_>, Vec<_>) = all.iter().partition(|conversation| {
            let stamp = conversation.fingerprint.inode;
            conversation.known.is_some_and(|known| known.whole && known.fingerprint.inode & STAMP == stamp)
        });
        for conversation in self.choose_to_compare(same, &busy, !changed.is_empty()) {
            self.control.progress(0, 0);
            let rows = store.export(&conversation.id).ok();
            let now = rows.map(|rows| with_content(conversation.fingerprint, &rows).inode);
            changed.extend((now != conversation.known.map(|known| known.fingerprint.inode)).then_some(conversation));
        }
        for Conversation { relative, fingerprint, known, .. } in changed {
            let Some(info) = self.home.harness.describe(relative) else { continue };
            let file = &SourceFile { relative: relative.clone(), compressed: false, info, fingerprint: *fingerprint };
            let reason = match selection {
                Selection::Since(since) if file.fingerprint.modified_ms() < since.as_millisecond() => {
                    SkipReason::TooOld
                }
                _ if self.plan.is_backing_off(self.home, file) => SkipReason::BackingOff,
                _ => {
                    let (bytes, is_new) = (known.map_or(usual_size, |known| known.length), known.is_none());
                    self.plan.files.push(Planned {
                        home: Arc::clone(self.home),
                        file: file.clone(),
                        bytes,
                        is_new,
                        sieve: None,
                    });
                    continue;
                }
            };
            self.plan.skipped.push(Skip { path: self.home.path(file), reason });
        }
        Ok(())
    }

    fn conversation<'k>(&self, listed: Listed, known: &'k HashMap<String, Known>) -> Conversation<'k> {
        let relative = RowsPath { store: &self.file.relative, id: listed.id.as_str().into() }.to_string();
        let modified = listed.time.map_or(self.file.fingerprint.modified, |time| time.saturating_mul(1_000_000));
        let fingerprint = Fingerprint { size: 0, modified, changed: modified, inode: listed.stamp.0 as u64 & STAMP };
        Conversation { id: listed.id, known: known.get(&relative), relative, fingerprint }
    }

    fn choose_to_compare<'c, 'k>(
        &mut self,
        mut same: Vec<&'c Conversation<'k>>,
        busy: &[String],
        is_explained: bool,
    ) -> Vec<&'c Conversation<'k>> {
        let length = |conversation: &&Conversation| conversation.known.map_or(0, |known| known.length);
        if same.iter().map(length).sum::<u64>() <= SMALL_STORE {
            self.to_compare = 0;
            return same;
        }
        if self.to_compare == 0 || self.to_compare > same.len() as u64 {
            self.to_compare = same.len() as u64;
        }
        let take = |from: &mut Vec<&'c Conversation<'k>>, most: u64| {
            let (mut taken, mut bytes) = (Vec::new(), 0);
            while let Some(conversation) = from.pop_if(|_| bytes < most) {
                bytes += length(&conversation);
                taken.push(conversation);
            }
            taken
        };
        let mut chosen = Vec::new();
        if self.is_routine {
            let done = same.split_off(self.to_compare as usize);
            chosen = take(&mut same, STRETCH);
            self.to_compare = same.len() as u64;
            same.extend(done);
        }
        let busy: HashSet<_> = busy.iter().collect();
        same.sort_by_cached_key(|one| (busy.contains(&one.id), one.known.map(|known| known.fingerprint.modified)));
        // A long conversation is worth reading on suspicion only when no stamp accounts for the store's change.
        same.retain(|conversation| !is_explained || length(conversation) <= BUSIEST);
        chosen.extend(take(&mut same, BUSIEST));
        chosen
    }
}

fn open(home: &Home, relative: &str) -> io::Result<OpenStore> {
    let store = home.harness.store(relative).ok_or(io::ErrorKind::Unsupported)?;
    Ok(OpenStore::new(store, home.dir.join(relative)))
}

fn with_content(listed: Fingerprint, rows: &[u8]) -> Fingerprint {
    Fingerprint { size: rows.len() as u64, inode: listed.inode | xxh3_64(rows) & !STAMP, ..listed }
}

/// Opens a planned file, or exports it if it is a conversation in a store. `last` keeps that store open for the next.
pub fn read(planned: &Planned, last: &mut Option<OpenStore>) -> io::Result<SourceReader> {
    let Planned { home, file, .. } = planned;
    let Some(RowsPath { store, id }) = RowsPath::parse(&file.relative) else { return home.open(file) };
    let store = match last {
        Some(open) if open.path() == home.dir.join(store) => open,
        _ => last.insert(open(home, store)?),
    };
    let rows = store.export(&id).map_err(|error| match error {
        StoreError::Io(error) => error,
        other => io::Error::other(other),
    })?;
    let fingerprint = with_content(file.fingerprint, &rows);
    Ok(SourceReader::of_bytes(rows, fingerprint))
}
