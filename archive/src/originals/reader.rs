//! Reads stored bytes back, checking every chunk against its hash.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::pack::pack_path;
use super::{Chunk, Hash};
use crate::{Error, Result};

/// A text chunk and the blobs that interrupt it.
const CHUNKS_KEPT: usize = 3;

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
    /// The last used is last.
    recent: Vec<(Hash, Vec<u8>)>,
}

impl Reader {
    pub fn new(dir: &Path) -> Reader {
        Reader { dir: dir.to_owned(), zstd: None, frame: Vec::new(), recent: Vec::new() }
    }

    pub fn append(&mut self, pieces: &[Piece], out: &mut Vec<u8>) -> Result<()> {
        for piece in pieces {
            let bytes = self.chunk(&piece.pack, &piece.chunk)?.get(piece.range.clone());
            out.extend_from_slice(
                bytes.ok_or_else(|| Error::Damaged(format!("pack {}: a chunk is too short", piece.pack)))?,
            );
        }
        Ok(())
    }

    pub fn chunk(&mut self, pack: &str, chunk: &Chunk) -> Result<&[u8]> {
        let bytes = match self.recent.iter().position(|(hash, _)| *hash == chunk.hash) {
            Some(index) => self.recent.remove(index).1,
            None => {
                let mut bytes = if self.recent.len() == CHUNKS_KEPT { self.recent.remove(0).1 } else { Vec::new() };
                self.load(pack, chunk, &mut bytes)?;
                bytes
            }
        };
        self.recent.push((chunk.hash, bytes));
        Ok(&self.recent.last().expect("just pushed").1)
    }

    /// Reads from the disk whatever was read before.
    pub fn load(&mut self, pack: &str, chunk: &Chunk, bytes: &mut Vec<u8>) -> Result<()> {
        self.decompress(pack, chunk, bytes)
            .map_err(|cause| Error::Damaged(format!("pack {pack} at byte {}: {cause}", chunk.at)))
    }

    fn decompress(&mut self, pack: &str, chunk: &Chunk, bytes: &mut Vec<u8>) -> io::Result<()> {
        self.frame.resize(chunk.stored as usize, 0);
        File::open(pack_path(&self.dir, pack))?.read_exact_at(&mut self.frame, chunk.at)?;
        bytes.clear();
        bytes.reserve(chunk.length as usize);
        self.zstd.get_or_insert_default().decompress_to_buffer(&self.frame, bytes)?;
        if Hash::of(bytes) == chunk.hash { Ok(()) } else { Err(io::Error::other("the checksum does not match")) }
    }
}
