//! Joins the small packs that live appends leave, so that they compress as one import would.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::{Chunker, Compressor, Extent, Hash, Pack, PackWriter, Reader, Store, VersionPart};
use crate::{Error, Result};

struct Target {
    pack: PackWriter,
    compressor: Compressor,
}

impl Store for Target {
    fn put(&mut self, bytes: &[u8], sealed: bool) -> Result<Hash> {
        let hash = Hash::of(bytes);
        self.pack.add(hash, bytes.len(), sealed, self.compressor.compress(bytes))?;
        Ok(hash)
    }
}

/// Writes one pack that holds everything in `packs`, which are given oldest first.
pub fn repack(dir: &Path, device: &str, packs: &[Pack]) -> Result<Pack> {
    let mut target = Target { pack: PackWriter::create(dir, device)?, compressor: Compressor::new() };
    let mut reader = Reader::new(dir);
    let mut loose = HashMap::new();
    let mut parts = BTreeMap::new();
    for pack in packs {
        for chunk in &pack.manifest.chunks {
            if chunk.sealed {
                target.put(reader.chunk(&pack.name, chunk)?, true)?;
            } else {
                loose.insert(chunk.hash, (&pack.name, chunk));
            }
        }
        for part in &pack.manifest.parts {
            let version = &part.version;
            let (latest, extents) =
                parts.entry((&version.source, &version.name, version.number)).or_insert((version, Vec::new()));
            if version.length >= latest.length {
                *latest = version;
            }
            extents.extend(&part.extents);
        }
        target.pack.manifest.replaces.push(pack.name.clone());
    }
    for (version, mut extents) in parts.into_values() {
        extents.sort_by_key(|extent: &Extent| extent.start);
        let (mut chunker, mut kept) = (Chunker::default(), Vec::new());
        for extent in extents {
            let Some((pack, chunk)) = loose.get(&extent.hash) else {
                kept.push(extent);
                continue;
            };
            let bytes =
                reader.chunk(pack, chunk)?.get(extent.within as usize..(extent.within + extent.length) as usize);
            let bytes = bytes.ok_or_else(|| Error::Damaged(format!("pack {pack}: a chunk is too short")))?;
            chunker.push(extent.start, bytes, &mut target)?;
        }
        kept.extend(chunker.finish(&mut target)?);
        target.pack.manifest.parts.push(VersionPart { version: version.clone(), extents: kept });
    }
    target.pack.finish()
}
