//! How a pack describes itself. This is stored truth: a change here needs a new archive format.

use hansard_harnesses::Fingerprint;
use serde::{Deserialize, Serialize};

/// The BLAKE3 hash of a chunk's bytes before compression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hash(#[serde(with = "hex")] pub [u8; 32]);

impl Hash {
    pub fn of(bytes: &[u8]) -> Hash {
        Hash(blake3::hash(bytes).into())
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub device: String,
    /// Packs whose whole content this one holds. They are deleted once this one is catalogued.
    pub replaces: Vec<String>,
    pub chunks: Vec<Chunk>,
    pub parts: Vec<VersionPart>,
}

/// One zstd frame in a pack.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Chunk {
    pub hash: Hash,
    pub at: u64,
    pub stored: u32,
    pub length: u32,
    /// Other packs may refer to a sealed chunk, so it keeps its hash for good. The rest are ends of appends, which
    /// only their own pack refers to and which are joined when packs are.
    pub sealed: bool,
}

/// Some bytes of a version, and where in which chunk they are.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Extent {
    pub start: u64,
    pub length: u32,
    pub hash: Hash,
    pub within: u32,
}

/// What one pack holds of a version.
#[derive(Debug, Serialize, Deserialize)]
pub struct VersionPart {
    pub version: Version,
    pub extents: Vec<Extent>,
}

/// A file at one path, for as long as it was only appended to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Version {
    pub source: String,
    /// The file's lasting name within its source.
    pub name: String,
    /// Counts from 1.
    pub number: u32,
    pub home: String,
    pub relative: String,
    /// The first `shared` bytes are those of the version with this number, and are not stored again.
    pub base: u32,
    pub shared: u64,
    pub length: u64,
    /// Of the source file when it was last read, and whether it was then read to its end.
    pub fingerprint: Fingerprint,
    pub whole: bool,
}

impl Version {
    pub fn path(&self) -> String {
        format!("{}/{}", self.home, self.relative)
    }
}
