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
    /// Packs that this one takes the place of. They are deleted once it is catalogued, and with them any version
    /// that it leaves out.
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

/// The sources of versions that are no agent's conversation files.
pub const MEMORY: &str = hansard_harnesses::MEMORY_SOURCE;
pub const HISTORY: &str = "history";

/// A file at one path, for as long as it was only appended to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory: Option<MemoryNote>,
}

/// What a backup saw of a memory file besides its bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemoryNote {
    /// The sources that read it.
    pub agents: Vec<String>,
    /// Of its project. `None` for a memory of the user's, or while the project is not known.
    pub folder: Option<String>,
    /// Milliseconds since 1970.
    pub seen_at: i64,
    /// The version then has no bytes.
    pub is_deleted: bool,
    pub is_text: bool,
}

impl Version {
    /// Identifies it among a device's versions.
    pub fn key(&self) -> (&str, &str, u32) {
        (&self.source, &self.name, self.number)
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.home, self.relative)
    }
}
