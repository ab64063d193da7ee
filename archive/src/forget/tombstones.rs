//! Says what was forgotten without saying what it was. These hashes are stored truth, and must never change.

use std::collections::HashSet;

use hansard_harnesses::{Key, SessionName};
use rusqlite::Connection;

use crate::Result;
use crate::catalogue::Sql;
use crate::originals::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tombstone(pub i64);

pub type Tombstones = HashSet<Tombstone>;

impl Tombstone {
    /// Passing: stands for a purge that has not reached its end.
    pub const UNFINISHED: Tombstone = Tombstone(0);

    pub fn session(source: &str, name: &SessionName) -> Tombstone {
        Tombstone::of("session", source, &name.native_id, name.scope.as_bytes())
    }

    pub fn native_id(source: &str, native_id: &str) -> Tombstone {
        Tombstone::of("session", source, native_id, b"")
    }

    pub fn file(source: &str, name: &str) -> Tombstone {
        Tombstone::of("file", source, name, b"")
    }

    /// A file that is kept without some of its lines.
    pub fn sifted(source: &str, name: &str) -> Tombstone {
        Tombstone::of("sifted", source, name, b"")
    }

    pub fn line(source: &str, name: &str, line: &[u8]) -> Tombstone {
        Tombstone::of("line", source, name, line.trim_ascii())
    }

    /// Passing: a version that a sifted copy has taken the place of.
    pub fn version(version: &Version) -> Tombstone {
        Tombstone::of("version", &version.source, &version.name, &version.number.to_le_bytes())
    }

    fn of(kind: &str, source: &str, name: &str, detail: &[u8]) -> Tombstone {
        let seed = Key::of(kind).with(source).with(name);
        Tombstone(xxhash_rust::xxh3::xxh3_64_with_seed(detail, seed.0 as u64) as i64)
    }
}

/// From the catalogue, which repeats the lasting ones for those who only read.
pub fn read(db: &Connection) -> Result<Tombstones> {
    Ok(db.column("SELECT hash FROM forgotten", [])?.into_iter().map(Tombstone).collect())
}

pub fn save(db: &Connection, tombstones: &Tombstones) -> Result<()> {
    tombstones
        .iter()
        .try_for_each(|tombstone| db.run("INSERT OR IGNORE INTO forgotten VALUES (?)", [tombstone.0]).map(drop))
}

pub fn has(db: &Connection, tombstone: Tombstone) -> Result<bool> {
    db.any("SELECT 1 FROM forgotten WHERE hash = ?", [tombstone.0])
}
