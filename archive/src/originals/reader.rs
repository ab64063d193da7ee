//! Reads stored bytes back, checking every chunk against its hash.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::chunker::MOST_TEXT;
use super::pack::pack_path;
use super::{Chunk, Hash};
use crate::{Error, Result};

/// A range of a chunk in a pack.
#[derive(Clone, Debug)]
pub struct Piece {
    pub pack: String,
    pub chunk: Chunk,
    pub range: Range<usize>,
}

pub struct Reader {
    dir: PathBuf,
    zstd: Option<zstd::bulk::Decompressor<'static>>,
    frame: Vec<u8>,
    /// The last text chunk, and the last blob that interrupted one. Reusing their memory is much of a search's speed.
    last: [(Option<Hash>, Vec<u8>); 2],
}

impl Reader {
    pub fn new(dir: &Path) -> Reader {
        Reader { dir: dir.to_owned(), zstd: None, frame: Vec::with_capacity(MOST_TEXT), last: Default::default() }
    }

    pub fn append(&mut self, pieces: &[Piece], out: &mut Vec<u8>) -> Result<()> {
        for piece in pieces {
            let is_whole = piece.range.len() == piece.chunk.length as usize;
            let bytes = self.cached(usize::from(is_whole), &piece.pack, &piece.chunk)?.get(piece.range.clone());
            out.extend_from_slice(
                bytes.ok_or_else(|| Error::Damaged(format!("pack {}: a chunk is too short", piece.pack)))?,
            );
        }
        Ok(())
    }

    pub fn chunk(&mut self, pack: &str, chunk: &Chunk) -> Result<&[u8]> {
        self.cached(0, pack, chunk)
    }

    fn cached(&mut self, slot: usize, pack: &str, chunk: &Chunk) -> Result<&[u8]> {
        if self.last[slot].0 != Some(chunk.hash) {
            let (_, mut bytes) = std::mem::take(&mut self.last[slot]);
            self.load(pack, chunk, &mut bytes)?;
            self.last[slot] = (Some(chunk.hash), bytes);
        }
        Ok(&self.last[slot].1)
    }

    /// Reads from the disk whatever was read before.
    pub fn load(&mut self, pack: &str, chunk: &Chunk, bytes: &mut Vec<u8>) -> Result<()> {
        self.decompress(pack, chunk, bytes)
            .map_err(|cause| Error::Damaged(format!("pack {pack} at byte {}: {cause}", chunk.at)))
    }

    /// A chunk as it is stored, unchecked.
    pub fn frame(&mut self, pack: &str, chunk: &Chunk) -> io::Result<&[u8]> {
        self.frame.resize(chunk.stored as usize, 0);
        File::open(pack_path(&self.dir, pack))?.read_exact_at(&mut self.frame, chunk.at)?;
        Ok(&self.frame)
    }

    fn decompress(&mut self, pack: &str, chunk: &Chunk, bytes: &mut Vec<u8>) -> io::Result<()> {
        self.frame(pack, chunk)?;
        bytes.clear();
        bytes.reserve(MOST_TEXT.max(chunk.length as usize));
        self.zstd.get_or_insert_default().decompress_to_buffer(&self.frame, bytes)?;
        if Hash::of(bytes) == chunk.hash { Ok(()) } else { Err(io::Error::other("the checksum does not match")) }
    }
}
