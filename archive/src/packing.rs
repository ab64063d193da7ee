//! Replaces packs with others, and keeps the catalogue in step.

use std::collections::{BTreeSet, HashSet};

use rusqlite::Connection;

use crate::catalogue::versions::{self, VersionRow};
use crate::catalogue::{FileId, Sql, VersionId, packs, reset};
use crate::originals::{Addition, HISTORY, Hash, Keeping, Pack, Version, read_manifest, repack};
use crate::{Result, Writer, recovery};

/// Packs below this size are joined once there are enough of them.
pub const SMALL_PACK: u64 = 1 << 20;
const SMALL_PACKS_TO_JOIN: usize = 24;

struct AllBut<'a> {
    db: &'a Connection,
    ids: HashSet<VersionId>,
    keys: HashSet<(&'a str, &'a str, u32)>,
    /// False while a pack on disk cannot be read, as it may refer to any chunk.
    knows_all_uses: bool,
}

impl Keeping for AllBut<'_> {
    fn keeps_version(&self, version: &Version) -> bool {
        !self.keys.contains(&version.key())
    }

    fn keeps_chunk(&self, hash: Hash) -> Result<bool> {
        let users = self.db.column("SELECT version FROM extents WHERE hash = ?", [hash.0])?;
        Ok(users.iter().any(|user| !self.ids.contains(user)) || users.is_empty() && !self.knows_all_uses)
    }
}

impl Writer {
    /// Writes one pack in place of `old`, without the `dropped` versions or any chunk that no other version uses.
    pub(crate) fn rewrite_packs(&mut self, old: &[Pack], dropped: &[VersionRow], added: &[Addition]) -> Result<()> {
        let keeping = AllBut {
            db: &self.db,
            ids: dropped.iter().map(|row| row.id).collect(),
            keys: dropped.iter().map(|row| row.version.key()).collect(),
            knows_all_uses: self.knows_all_packs,
        };
        let pack = repack(&self.folders.originals(), &self.truth.device, old, &keeping, added)?;
        self.replace_packs(&pack, &BTreeSet::new())
    }

    /// `stale` files may have been parsed with damage in them.
    pub(crate) fn replace_packs(&mut self, pack: &Pack, stale: &BTreeSet<FileId>) -> Result<()> {
        let transaction = self.db.transaction()?;
        packs::add(&transaction, pack)?;
        versions::mark_parsed(&transaction, HISTORY)?;
        stale.iter().try_for_each(|file| reset::mark_file(&transaction, *file))?;
        transaction.commit()?;
        recovery::remove_replaced_packs(&self.folders, &self.db)
    }

    pub(crate) fn join_small_packs(&mut self) -> Result<()> {
        let small = packs::smaller_than(&self.db, SMALL_PACK)?;
        if small.len() < SMALL_PACKS_TO_JOIN {
            return Ok(());
        }
        let sound: Vec<Pack> = small.iter().filter_map(|name| self.sound_pack(name)).collect();
        if sound.len() < SMALL_PACKS_TO_JOIN / 2 { Ok(()) } else { self.rewrite_packs(&sound, &[], &[]) }
    }

    /// A damaged pack stays as it is, for `verify` to name.
    pub(crate) fn sound_pack(&self, name: &str) -> Option<Pack> {
        let dir = self.folders.originals();
        read_manifest(&dir, name).ok().filter(|pack| pack.is_sound(&dir))
    }
}
