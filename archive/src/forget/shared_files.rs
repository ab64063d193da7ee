//! Leaves the lines of forgotten and excluded sessions out of a file that many sessions share.

use std::collections::HashMap;
use std::sync::Arc;

use hansard_harnesses::is_complete;
use rusqlite::Connection;

use super::{Tombstone, Tombstones};
use crate::catalogue::{FileId, Sql, versions};
use crate::import::describe;
use crate::{Exclusions, Result};

#[derive(Debug)]
pub struct SharedSieve {
    pub source: String,
    pub name: String,
    pub names: Arc<Tombstones>,
    /// `None` when nothing is excluded.
    pub exclusion: Option<Exclusion>,
}

#[derive(Debug)]
pub struct Exclusion {
    pub rules: Exclusions,
    /// Whether each known session and folder is excluded, by [`Tombstone::native_id`] of its id or path.
    pub verdicts: HashMap<Tombstone, bool>,
}

impl SharedSieve {
    pub fn sift(&self, bytes: &[u8]) -> Vec<u8> {
        lines(bytes).filter(|line| self.keeps(line)).collect::<Vec<_>>().concat()
    }

    fn keeps(&self, line: &[u8]) -> bool {
        // A half-written line may not have said yet whose it is.
        let is_whole = line.ends_with(b"\n") || is_complete(line);
        let hash = |value| Tombstone::native_id(&self.source, value);
        let mut hashes = strings(line).map(hash).chain([Tombstone::line(&self.source, &self.name, line)]);
        if !is_whole || hashes.any(|hash| self.names.contains(&hash)) {
            return false;
        }
        let Some(Exclusion { rules, verdicts }) = &self.exclusion else { return true };
        let by_path = |value: &str| value.starts_with('/').then(|| rules.cover(value, &Default::default()));
        let found: Vec<_> =
            strings(line).filter_map(|value| verdicts.get(&hash(value)).copied().or(by_path(value))).collect();
        // A line can be written before its session's file, so one of an unknown session waits for the next import.
        !found.is_empty() && !found.contains(&true)
    }
}

pub fn all(db: &Connection) -> Result<Vec<FileId>> {
    let mut shared = Vec::new();
    for id in db.column("SELECT max(id) FROM versions WHERE store = '' AND memory IS NULL GROUP BY file", [])? {
        let row = versions::get(db, id)?;
        shared.extend(describe(&row.version)?.1.is_shared.then_some(row.file));
    }
    Ok(shared)
}

pub fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n')
}

/// What stands between quotes, which includes every id and path of a line, whether or not the line is valid JSON.
pub fn strings(line: &[u8]) -> impl Iterator<Item = &str> {
    line.split(|byte| *byte == b'"').filter_map(|piece| str::from_utf8(piece).ok())
}
