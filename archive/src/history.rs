//! Keeps the old versions of a file that its agent rewrites at every step, in next to no room.
//!
//! A version is *spent* once a later one says all that it says, so that nothing derived depends on it. It is then folded
//! into the file's *history*: an original of our own that holds each spent version as a patch against a later one.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rusqlite::Connection;

use crate::catalogue::contents::Contents;
use crate::catalogue::versions::{self, VersionRow};
use crate::catalogue::{FileId, Sql, VersionId, packs};
use crate::folders::localised;
use crate::originals::{Addition, HISTORY, Patch, Version};
use crate::packing::SMALL_PACK;
use crate::{Control, Error, Result, Writer};

/// The name of a file's history among the originals.
pub fn name_of(source: &str, name: &str) -> String {
    format!("{source}/{name}")
}

fn history_of(db: &Connection, file: &Version) -> Result<Option<VersionRow>> {
    versions::nearest(db, HISTORY, &name_of(&file.source, &file.name), "", "")
}

impl Writer {
    pub(crate) fn fold(&mut self, files: &BTreeSet<FileId>, control: &dyn Control) -> Result<()> {
        let mut contents = Contents::new(&self.folders.originals());
        let (mut old_packs, mut dropped, mut added) = (BTreeMap::new(), Vec::new(), Vec::new());
        for file in files {
            let (mut all, mut patches) = (versions::of_file(&self.db, *file)?, Vec::new());
            let Some(newest) = all.pop().filter(|row| row.version.whole && row.version.length > 0) else { continue };
            for row in spent(&self.db, &all, &newest)? {
                control.progress(0, 0);
                let holders = packs::of_version(&self.db, row.id)?;
                let unread = holders.iter().filter(|(name, _)| !old_packs.contains_key(name));
                // Writing a pack again is worth it only if the version is a good part of it.
                if unread.clone().map(|(_, size)| size).sum::<u64>() > SMALL_PACK + row.version.length
                    || row.version.length + newest.version.length > Patch::MOST_BYTES
                {
                    continue;
                }
                let read: Option<Vec<_>> =
                    unread.map(|(name, _)| Some((name.clone(), self.sound_pack(name)?))).collect();
                let (Some(read), Ok(old)) = (read, contents.whole(&self.db, row).map(<[u8]>::to_vec)) else { continue };
                let Ok(new) = contents.whole(&self.db, &newest) else { break };
                patches.extend(Patch::between((row.version.number, &old), (newest.version.number, new)).encode());
                old_packs.extend(read);
                // An earlier version can have stored a chunk that goes with this one.
                for name in packs::with_chunks_only_of(&self.db, row.id, SMALL_PACK)? {
                    if !old_packs.contains_key(&name) {
                        old_packs.extend(self.sound_pack(&name).map(|pack| (name, pack)));
                    }
                }
                dropped.push(row.clone());
            }
            if !patches.is_empty() {
                added.push(lengthened_history(&self.db, &newest.version, patches)?);
            }
        }
        if dropped.is_empty() {
            return Ok(());
        }
        self.rewrite_packs(&old_packs.into_values().collect::<Vec<_>>(), &dropped, &added)
    }
}

fn spent<'r>(db: &Connection, older: &'r [VersionRow], newest: &VersionRow) -> Result<Vec<&'r VersionRow>> {
    let sql = "SELECT version FROM session_files JOIN messages USING (session) WHERE file = ?1
        UNION SELECT version FROM session_files JOIN requests USING (session) WHERE file = ?1
        UNION SELECT id FROM versions WHERE file = ?1 AND (pending OR stale)";
    let in_use: HashSet<VersionId> = db.column(sql, [newest.file])?.into_iter().collect();
    let sharing = older.iter().chain([newest]).filter(|row| row.version.shared > 0);
    let bases: HashSet<_> = sharing.map(|row| row.version.base).collect();
    let is_spent = |row: &&VersionRow| {
        let Version { number, home, relative, .. } = &row.version;
        // A copy that is still at another path needs its fingerprint, or each pass would archive it again.
        let is_replaced = *home == newest.version.home
            && (*relative == newest.version.relative || !localised(&row.version.path(), None).exists());
        let has_said_no_more = row.checkpoint.facts.is_subset(&newest.checkpoint.facts);
        !in_use.contains(&row.id) && !bases.contains(number) && is_replaced && has_said_no_more
    };
    Ok(if newest.checkpoint.parsed < newest.version.length {
        Vec::new()
    } else {
        older.iter().filter(is_spent).collect()
    })
}

fn lengthened_history(db: &Connection, file: &Version, bytes: Vec<u8>) -> Result<Addition> {
    let first = || Version {
        source: HISTORY.to_owned(),
        name: name_of(&file.source, &file.name),
        number: 1,
        home: file.home.clone(),
        relative: format!("{} (earlier versions)", file.relative),
        whole: true,
        ..Version::default()
    };
    let mut version = history_of(db, file)?.map_or_else(first, |row| row.version);
    version.length += bytes.len() as u64;
    Ok(Addition { version, bytes })
}

/// The bytes of a version that was folded, given those of its file that were not. `None` if it has no such version.
pub fn unfold(db: &Connection, contents: &mut Contents, stored: &[VersionRow], number: u32) -> Result<Option<Vec<u8>>> {
    let Some(history) = stored.first().map(|row| history_of(db, &row.version)).transpose()?.flatten() else {
        return Ok(None);
    };
    let damaged = |cause: String| Error::Damaged(format!("the history of {}: {cause}", stored[0].version.path()));
    let patches = Patch::decode_all(contents.whole(db, &history)?).map_err(|cause| damaged(cause.to_string()))?;
    let patches: BTreeMap<_, _> = patches.iter().map(|patch| (patch.number, patch)).collect();
    let newer = |patch: &&Patch| patches.get(&patch.newer).copied().filter(|next| next.number > patch.number);
    let chain: Vec<_> = std::iter::successors(patches.get(&number).copied(), newer).collect();
    let Some(last) = chain.last() else { return Ok(None) };
    let start = stored.iter().find(|row| row.version.number == last.newer);
    let start = contents.whole(db, start.ok_or_else(|| damaged(format!("version {} is missing", last.newer)))?)?;
    let bytes = chain.iter().rev().try_fold(start.to_vec(), |newer, patch| patch.apply(&newer));
    bytes.map(Some).map_err(|cause| damaged(cause.to_string()))
}
