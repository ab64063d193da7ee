//! The agents' files, byte for byte.
//!
//! A file has versions, and a version only ever grows. Its bytes are cut into chunks, which are compressed into packs.
//! A pack never changes, and ends with a manifest that says which bytes of which versions it holds.

mod chunker;
mod manifest;
mod pack;
mod patch;
mod reader;
mod repack;

pub use chunker::{Chunker, Store};
pub use manifest::{Chunk, Extent, HISTORY, Hash, MEMORY, Manifest, MemoryNote, Version, VersionPart};
pub use pack::{Compressor, Pack, PackWriter, list_packs, pack_path, read_manifest, remove_pack};
pub use patch::Patch;
pub use reader::{Piece, Reader};
pub use repack::{Addition, Keeping, repack};
