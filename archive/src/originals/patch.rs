//! An old version as its difference from a newer one. This is stored truth: a change here needs a new archive format.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};

const LEVEL: i32 = 3;
const LARGEST_WINDOW: u32 = 30;

/// A file's history is a run of these, each in postcard's encoding.
#[derive(Debug, Serialize, Deserialize)]
pub struct Patch {
    pub number: u32,
    /// The version whose first `newer_length` bytes the frame refers to.
    pub newer: u32,
    pub newer_length: u64,
    /// zstd, with a checksum.
    frame: Vec<u8>,
}

impl Patch {
    /// A larger pair of versions would not fit in zstd's window.
    pub const MOST_BYTES: u64 = 1 << LARGEST_WINDOW;

    pub fn between((number, old): (u32, &[u8]), (newer, new): (u32, &[u8])) -> Patch {
        let compress = || {
            let mut encoder = zstd::Encoder::with_ref_prefix(Vec::new(), LEVEL, new)?;
            encoder.window_log((old.len() + new.len()).next_power_of_two().ilog2().clamp(10, LARGEST_WINDOW))?;
            encoder.long_distance_matching(true)?;
            encoder.include_checksum(true)?;
            encoder.set_pledged_src_size(Some(old.len() as u64))?;
            encoder.write_all(old)?;
            encoder.finish()
        };
        Patch { number, newer, newer_length: new.len() as u64, frame: compress().expect("the parameters are valid") }
    }

    pub fn apply(&self, newer: &[u8]) -> io::Result<Vec<u8>> {
        let prefix = newer.get(..self.newer_length as usize).ok_or(io::ErrorKind::UnexpectedEof)?;
        let (mut decoder, mut old) = (zstd::Decoder::with_ref_prefix(&self.frame[..], prefix)?, Vec::new());
        decoder.window_log_max(LARGEST_WINDOW)?;
        decoder.read_to_end(&mut old).map(|_| old)
    }

    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a patch is plain data")
    }

    pub fn decode_all(mut history: &[u8]) -> postcard::Result<Vec<Patch>> {
        let mut patches = Vec::new();
        while !history.is_empty() {
            let (patch, rest) = postcard::take_from_bytes(history)?;
            patches.push(patch);
            history = rest;
        }
        Ok(patches)
    }
}
