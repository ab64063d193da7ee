//! Writes packs again: to join the small ones that live appends leave, so that they compress as one import would,
//! and to add or leave out versions.

use std::collections::{BTreeMap, HashMap};
use std::io::ErrorKind;
use std::path::Path;

use super::{Chunk, Chunker, Compressor, Extent, Hash, Pack, PackWriter, Reader, Store, Version, VersionPart};
use crate::{Error, Result};

struct Target {
    pack: PackWriter,
    compressor: Compressor,
}

impl Target {
    /// A frame that its pack has lost is as lost in the new one. Any other error stops the work, and loses nothing.
    fn copy(&mut self, reader: &mut Reader, pack: &str, chunk: &Chunk) -> Result<()> {
        let frame = match reader.frame(pack, chunk) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::UnexpectedEof) => &[],
            read => read.map_err(|cause| Error::Damaged(format!("pack {pack}: {cause}")))?,
        };
        self.pack.add(chunk.hash, chunk.length as usize, chunk.sealed, frame)
    }
}

impl Store for Target {
    fn put(&mut self, bytes: &[u8], sealed: bool) -> Result<Hash> {
        let hash = Hash::of(bytes);
        self.pack.add(hash, bytes.len(), sealed, self.compressor.compress(bytes))?;
        Ok(hash)
    }
}

/// Says what of the old packs is still wanted.
pub trait Keeping {
    fn keeps_version(&self, version: &Version) -> bool;

    /// Asked only of sealed chunks, which versions in other packs may refer to.
    fn keeps_chunk(&self, hash: Hash) -> Result<bool>;
}

/// A version, and bytes that end it.
pub struct Addition {
    pub version: Version,
    pub bytes: Vec<u8>,
}

/// Writes one pack in place of `packs`, which are given oldest first.
pub fn repack(dir: &Path, device: &str, packs: &[Pack], keeping: &dyn Keeping, added: &[Addition]) -> Result<Pack> {
    let mut target = Target { pack: PackWriter::create(dir, device)?, compressor: Compressor::new() };
    let mut reader = Reader::new(dir);
    let mut loose = HashMap::new();
    let mut parts = BTreeMap::new();
    for pack in packs {
        for chunk in &pack.manifest.chunks {
            if !chunk.sealed {
                loose.insert(chunk.hash, (&pack.name, chunk));
            } else if keeping.keeps_chunk(chunk.hash)? {
                target.copy(&mut reader, &pack.name, chunk)?;
            }
        }
        for part in pack.manifest.parts.iter().filter(|part| keeping.keeps_version(&part.version)) {
            let version = &part.version;
            let (latest, extents, _) = parts.entry(version.key()).or_insert((version, Vec::new(), &[][..]));
            if version.length >= latest.length {
                *latest = version;
            }
            extents.extend(&part.extents);
        }
        target.pack.manifest.replaces.push(pack.name.clone());
    }
    for Addition { version, bytes } in added {
        let part = parts.entry(version.key()).or_insert((version, Vec::new(), bytes));
        (part.0, part.2) = (version, bytes);
    }
    for (version, mut extents, end) in parts.into_values() {
        extents.sort_by_key(|extent: &Extent| extent.start);
        let (mut chunker, mut kept) = (Chunker::default(), Vec::new());
        for extent in extents {
            let Some((pack, chunk)) = loose.get(&extent.hash) else {
                kept.push(extent);
                continue;
            };
            let within = extent.within as usize..(extent.within + extent.length) as usize;
            let read = if packs.len() > 1 || !end.is_empty() { reader.chunk(pack, chunk).ok() } else { None };
            match read.and_then(|bytes| bytes.get(within)) {
                Some(bytes) => chunker.push(extent.start, bytes, &mut target)?,
                // There is nothing to join it with, or it is damaged and stays for `verify` to name.
                None => {
                    target.copy(&mut reader, pack, chunk)?;
                    kept.push(extent);
                }
            }
        }
        chunker.push(version.length - end.len() as u64, end, &mut target)?;
        kept.extend(chunker.finish(&mut target)?);
        target.pack.manifest.parts.push(VersionPart { version: version.clone(), extents: kept });
    }
    target.pack.finish()
}
