//! Leaves out the lines of forgotten and excluded sessions from a file that is otherwise kept.

use std::collections::HashMap;
use std::sync::Arc;

use hansard_harnesses::is_complete;

use super::{Tombstone, Tombstones};
use crate::Exclusions;

#[derive(Debug)]
pub struct Sieve {
    pub source: String,
    pub name: String,
    /// In a shared file, a line that names a session is that session's. In a fork it is not.
    pub is_shared: bool,
    pub tombstones: Arc<Tombstones>,
    /// `None` when nothing is excluded.
    pub exclusion: Option<Exclusion>,
}

#[derive(Debug)]
pub struct Exclusion {
    pub rules: Exclusions,
    /// Whether each known session and folder is excluded, by [`Tombstone::native_id`] of its id or path.
    pub verdicts: HashMap<Tombstone, bool>,
}

impl Sieve {
    pub fn sift(&self, bytes: &[u8]) -> Vec<u8> {
        lines(bytes).filter(|line| self.keeps(line)).flatten().copied().collect()
    }

    fn keeps(&self, line: &[u8]) -> bool {
        // A half-written line may not have said yet whose it is.
        let is_whole = line.ends_with(b"\n") || is_complete(line);
        if !is_whole || self.tombstones.contains(&Tombstone::line(&self.source, &self.name, line)) {
            return false;
        }
        let hash = |value| Tombstone::native_id(&self.source, value);
        if !self.is_shared || strings(line).any(|value| self.tombstones.contains(&hash(value))) {
            return !self.is_shared;
        }
        let Some(Exclusion { rules, verdicts }) = &self.exclusion else { return true };
        let by_path = |value: &str| value.starts_with('/').then(|| rules.cover(value, &Default::default()));
        let found: Vec<_> =
            strings(line).filter_map(|value| verdicts.get(&hash(value)).copied().or(by_path(value))).collect();
        // A line can be written before its session's file, so one of an unknown session waits for the next import.
        !found.is_empty() && !found.contains(&true)
    }
}

pub fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n')
}

/// What stands between quotes, which includes every id and path of a line, whether or not the line is valid JSON.
pub fn strings(line: &[u8]) -> impl Iterator<Item = &str> {
    line.split(|byte| *byte == b'"').filter_map(|piece| str::from_utf8(piece).ok())
}
