//! Checks the packs, and writes a damaged one again with bytes from the agents' own files, while those exist.

use std::collections::{BTreeSet, HashMap};
use std::io::Read;

use hansard_harnesses::SourceReader;
use rusqlite::Connection;

use crate::catalogue::marks::Mark;
use crate::catalogue::{FileId, Sql, packs, versions};
use crate::folders::localised;
use crate::originals::{Chunk, Compressor, Hash, PackWriter, Reader, read_manifest};
use crate::{Control, Result, Writer, recovery};

impl Writer {
    /// Checks every pack and mends what it can. Returns false if it yielded; the next call goes on from there.
    pub fn mend(&mut self, control: &dyn Control) -> Result<bool> {
        let sql = "SELECT id, name FROM packs WHERE id > ? ORDER BY id";
        let packs: Vec<(u64, String)> = self.db.all(sql, [Mark::Verified.get(&self.db)?], |row| row.try_into())?;
        for (done, (id, name)) in packs.iter().enumerate() {
            control.progress(done as u64, packs.len() as u64);
            self.mend_pack(name)?;
            if control.should_yield() {
                return Mark::Verified.set(&self.db, *id).map(|()| false);
            }
        }
        self.archive_incomplete_files_again()?;
        Mark::Verified.set(&self.db, 0)?;
        recovery::check_derived(&self.folders, &self.db).map(|()| true)
    }

    fn mend_pack(&mut self, name: &str) -> Result<()> {
        let dir = self.folders.originals();
        let read = read_manifest(&dir, name).ok();
        let is_described = read.as_ref().is_some_and(|pack| pack.is_intact);
        let Some(pack) = read.map_or_else(|| packs::describe(&self.db, name), |pack| Ok(Some(pack)))? else {
            return Ok(());
        };
        let damaged: HashMap<_, _> = pack.damaged_chunks(&dir).into_iter().collect();
        if is_described && damaged.is_empty() {
            return Ok(());
        }
        let (mut new, mut reader, mut compressor) =
            (PackWriter::create(&dir, &self.truth.device)?, Reader::new(&dir), Compressor::new());
        let (mut mended, mut lost) = (BTreeSet::new(), 0);
        for chunk in &pack.manifest.chunks {
            let found =
                if damaged.contains_key(&chunk.hash) { from_sources(&self.db, chunk, &mut mended)? } else { None };
            lost += usize::from(damaged.contains_key(&chunk.hash) && found.is_none());
            // A frame that cannot be mended is kept as it is, as the source or a backup may yet turn up.
            let frame = match &found {
                Some(bytes) => compressor.compress(bytes),
                None => reader.frame(name, chunk).unwrap_or_default(),
            };
            new.add(chunk.hash, chunk.length as usize, chunk.sealed, frame)?;
        }
        if lost > 0 {
            tracing::warn!("pack {name} has {lost} damaged chunks that no source file holds any more");
            if mended.is_empty() {
                return Ok(());
            }
        }
        (new.manifest.parts, new.manifest.replaces) = (pack.manifest.parts, vec![name.to_owned()]);
        self.replace_packs(&new.finish()?, &mended)?;
        tracing::info!("pack {name} was damaged, and has been written again");
        Ok(())
    }

    /// Where a pack was lost together with the catalogue, nothing says what it held. Forgetting the file's fingerprint
    /// makes the next import compare it in full, and archive it as a new version.
    fn archive_incomplete_files_again(&self) -> Result<()> {
        let sql = "UPDATE versions SET whole = 0, inode = 0 WHERE length - shared > (
            SELECT total(e.length) FROM extents e WHERE version = id AND EXISTS (SELECT 1 FROM chunks c WHERE c.hash = e.hash))";
        self.db.run(sql, []).map(drop)
    }
}

/// A chunk's bytes, if some file still has them where they were. Adds the files that hold the chunk to `mended`.
fn from_sources(db: &Connection, chunk: &Chunk, mended: &mut BTreeSet<FileId>) -> Result<Option<Vec<u8>>> {
    let sql = "SELECT file, version, start, within, e.length FROM extents e JOIN versions v ON v.id = version WHERE hash = ? ORDER BY version, start";
    let uses: Vec<(FileId, i64, u64, usize, usize)> = db.all(sql, [chunk.hash.0], |row| row.try_into())?;
    for of_version in uses.chunk_by(|one, next| one.1 == next.1) {
        // The file may have been moved or compressed since.
        let paths: BTreeSet<_> =
            versions::of_file(db, of_version[0].0)?.iter().map(|row| localised(&row.version.path(), None)).collect();
        for (path, compressed) in
            paths.iter().flat_map(|path| [(path.clone(), false), (path.with_added_extension("zst"), true)])
        {
            let read = || {
                let (mut source, mut bytes) =
                    (SourceReader::open(&path, compressed).ok()?, vec![0; chunk.length as usize]);
                for (_, _, start, within, length) in of_version {
                    source.seek_to(*start).ok()?;
                    source.read_exact(bytes.get_mut(*within..within + length)?).ok()?;
                }
                Some(bytes)
            };
            if let Some(bytes) = read().filter(|bytes| Hash::of(bytes) == chunk.hash) {
                mended.extend(uses.iter().map(|(file, ..)| file));
                return Ok(Some(bytes));
            }
        }
    }
    Ok(None)
}
