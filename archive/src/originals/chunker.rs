//! Cuts a version's bytes into chunks so that repeated content gives repeated chunks.
//!
//! Text is cut at line ends that its content picks, so after a rewrite the cuts fall back into step. A long run of
//! base64, which is how agents write images, becomes a chunk of its own, and the text chunk carries on around it.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::{Extent, Hash};
use crate::Result;

/// Larger chunks compress better, but showing one message decompresses a whole chunk.
const LEAST_TEXT: usize = 96 << 10;
const MEAN_EXTRA_TEXT: u64 = 32 << 10;
pub const MOST_TEXT: usize = 256 << 10;
const LEAST_BLOB: usize = 8 << 10;
const MOST_BLOB: usize = 1 << 20;

/// Where chunks go.
pub trait Store {
    fn put(&mut self, bytes: &[u8], sealed: bool) -> Result<Hash>;
}

#[derive(Default)]
pub struct Chunker {
    text: Vec<u8>,
    /// The parts of the version that make up `text`, in order.
    spans: Vec<Range<u64>>,
    extents: Vec<Extent>,
}

impl Chunker {
    /// Takes the bytes at `start` of the version. A blob is found only if it arrives in one call.
    pub fn push(&mut self, mut start: u64, mut bytes: &[u8], store: &mut dyn Store) -> Result<()> {
        while !bytes.is_empty() {
            let (line, rest) = bytes.split_at(memchr::memchr(b'\n', bytes).map_or(bytes.len(), |end| end + 1));
            self.push_line(start, line, store)?;
            (start, bytes) = (start + line.len() as u64, rest);
        }
        Ok(())
    }

    /// Stores what is left, and returns where everything since the last call went.
    pub fn finish(&mut self, store: &mut dyn Store) -> Result<Vec<Extent>> {
        self.cut(false, store)?;
        Ok(std::mem::take(&mut self.extents))
    }

    fn push_line(&mut self, start: u64, line: &[u8], store: &mut dyn Store) -> Result<()> {
        let mut done = 0;
        while let Some(blob) = next_blob(line, done) {
            self.push_text(start + done as u64, &line[done..blob.start], store)?;
            for (piece, at) in
                line[blob.clone()].chunks(MOST_BLOB).zip((start + blob.start as u64..).step_by(MOST_BLOB))
            {
                self.extents.push(Extent {
                    start: at,
                    length: piece.len() as u32,
                    hash: store.put(piece, true)?,
                    within: 0,
                });
            }
            done = blob.end;
        }
        self.push_text(start + done as u64, &line[done..], store)?;
        if self.text.len() >= LEAST_TEXT && xxh3_64(line) % MEAN_EXTRA_TEXT < (line.len() - done) as u64 {
            self.cut(true, store)?;
        }
        Ok(())
    }

    fn push_text(&mut self, mut start: u64, mut text: &[u8], store: &mut dyn Store) -> Result<()> {
        while !text.is_empty() {
            let (taken, rest) = text.split_at(text.len().min(MOST_TEXT - self.text.len()));
            let end = start + taken.len() as u64;
            match self.spans.last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ => self.spans.push(start..end),
            }
            self.text.extend_from_slice(taken);
            if self.text.len() == MOST_TEXT {
                self.cut(true, store)?;
            }
            (start, text) = (end, rest);
        }
        Ok(())
    }

    fn cut(&mut self, sealed: bool, store: &mut dyn Store) -> Result<()> {
        if self.text.is_empty() {
            return Ok(());
        }
        let (hash, mut within) = (store.put(&self.text, sealed)?, 0);
        for span in self.spans.drain(..) {
            let length = (span.end - span.start) as u32;
            self.extents.push(Extent { start: span.start, length, hash, within });
            within += length;
        }
        self.text.clear();
        Ok(())
    }
}

/// Looks only at every `LEAST_BLOB`th byte, as no blob fits between two of them.
fn next_blob(line: &[u8], from: usize) -> Option<Range<usize>> {
    let run = |bytes: &mut dyn Iterator<Item = &u8>| bytes.take_while(|byte| is_base64(**byte)).count();
    (from + LEAST_BLOB - 1..line.len()).step_by(LEAST_BLOB).find_map(|probe| {
        let whole_blocks = line[probe..]
            .chunks_exact(64)
            .take_while(|block| block.iter().fold(true, |all, byte| all & is_base64(*byte)));
        let ahead = probe + whole_blocks.count() * 64;
        let blob = probe - run(&mut line[from..probe].iter().rev())..ahead + run(&mut line[ahead..].iter());
        (blob.len() >= LEAST_BLOB).then_some(blob)
    })
}

/// Without branches, so that a block of 64 is checked with a few vector instructions.
fn is_base64(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'/') < 11) | (byte == b'+')
}
