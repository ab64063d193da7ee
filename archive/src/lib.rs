//! Hansard's archive: the originals, the catalogue derived from them, and the search index.
//!
//! [`Archive`] answers questions, from any number of processes. [`Writer`] changes the archive, in one process at a
//! time, and always in this order: originals, then catalogue, then index. Each can be remade from those before it.

mod catalogue;
mod error;
mod exclusions;
mod folders;
mod forget;
mod git;
mod history;
mod import;
mod index;
mod mask;
mod memory;
mod mend;
mod originals;
mod packing;
mod query;
mod records;
mod recovery;
#[cfg(test)]
mod tests;
mod truth;
pub mod usage;
mod writer;

pub use error::{Error, Result};
pub use exclusions::Exclusions;
pub use folders::free_space;
pub use import::{Failure, LONGEST_RECORD, Outcome, Plan, Planned, Selection, Skip, SkipReason, Work};
pub use index::{Snippet, Warm};
pub use mask::mask;
pub use query::{
    Archive, DamagedFile, Filter, Forgetting, Hit, Hits, Memory, MemoryHit, MemoryVersion, ModelTokens, Problem,
    Restored, RestoredAs, Role, Search, Session, SourceStats, Stats, Status, StoredMessage, Totals, Verification,
};
pub use writer::{Control, Options, Start, Unattended, Writer};
