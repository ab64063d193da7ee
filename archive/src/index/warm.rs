//! Keeps the index open between searches.

use std::fs;
use std::path::Path;

use super::Ranker;
use crate::Result;

/// For a process that searches often. It holds the index's files open, so drop it when searches have stopped.
#[derive(Default)]
pub struct Warm {
    /// With the list of segments that it was opened from, which every commit, merge and rebuild changes.
    open: Option<(Vec<u8>, Ranker)>,
}

impl Warm {
    pub(crate) fn ranker(&mut self, dir: &Path) -> Result<&Ranker> {
        // Read first, so that the ranker can only be newer than its list. If there is none, opening says what is wrong.
        let segments = fs::read(dir.join("meta.json")).unwrap_or_default();
        let ranker = match self.open.take() {
            Some((known, ranker)) if known == segments && !known.is_empty() => ranker,
            _ => Ranker::open(dir)?,
        };
        Ok(&self.open.insert((segments, ranker)).1)
    }
}
