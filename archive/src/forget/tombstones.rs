//! Says what was forgotten without saying what it was. These hashes are stored truth, and must never change.

use std::collections::HashSet;

use hansard_harnesses::{Key, SessionName};
use rusqlite::{Connection, params};

use crate::Result;
use crate::catalogue::Sql;
use crate::originals::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tombstone(pub i64);

pub type Tombstones = HashSet<Tombstone>;

/// The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// Notes work that is under way, and goes when that is done.
    Passing = 0,
    /// Of sessions, files and lines of shared files. Every import reads these.
    Names = 1,
    /// Of messages and lines of memories. They are many, and needed only for a file that may repeat them.
    Contents = 2,
}

impl Tombstone {
    /// Stands for a purge that has not reached its end.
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

    /// A file that is kept without the forgotten messages that it copied.
    pub fn sifted(source: &str, name: &str) -> Tombstone {
        Tombstone::of("sifted", source, name, b"")
    }

    pub fn line(source: &str, name: &str, line: &[u8]) -> Tombstone {
        Tombstone::of("line", source, name, line.trim_ascii())
    }

    /// Of a message or a model request.
    pub fn key(source: &str, key: Key) -> Tombstone {
        Tombstone::of("key", source, "", &key.0.to_le_bytes())
    }

    pub fn landmark(source: &str, key: Key) -> Tombstone {
        Tombstone::of("landmark", source, "", &key.0.to_le_bytes())
    }

    /// A version that a sifted copy has taken the place of.
    pub fn version(version: &Version) -> Tombstone {
        Tombstone::of("version", &version.source, &version.name, &version.number.to_le_bytes())
    }

    /// What a memory is known again by: its whole text, and each line that is too long to be written twice by chance.
    pub fn of_memory<'t>(name: &'t str, text: &'t [u8]) -> impl Iterator<Item = Tombstone> + 't {
        let lines = text.split(|byte| *byte == b'\n').filter(|line| line.trim_ascii().len() >= 16);
        lines.chain([text]).map(move |line| Tombstone::line(crate::originals::MEMORY, name, line))
    }

    fn of(kind: &str, source: &str, name: &str, detail: &[u8]) -> Tombstone {
        let seed = Key::of(kind).with(source).with(name);
        Tombstone(xxhash_rust::xxh3::xxh3_64_with_seed(detail, seed.0 as u64) as i64)
    }
}

// These serve the truth database, and the catalogue, which repeats all but the passing ones for those who only read.

pub fn read(db: &Connection, sort: Sort) -> Result<Tombstones> {
    Ok(db.column("SELECT hash FROM forgotten WHERE sort = ?", [sort as u8])?.into_iter().map(Tombstone).collect())
}

pub fn save(db: &Connection, sort: Sort, tombstones: impl IntoIterator<Item = Tombstone>) -> Result<()> {
    let add = |tombstone: Tombstone| {
        db.run("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", params![sort as u8, tombstone.0])
    };
    tombstones.into_iter().try_for_each(|tombstone| add(tombstone).map(drop))
}

pub fn has(db: &Connection, sort: Sort, tombstone: Tombstone) -> Result<bool> {
    db.any("SELECT 1 FROM forgotten WHERE sort = ? AND hash = ?", params![sort as u8, tombstone.0])
}
