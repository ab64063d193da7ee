//! Hansard's archive: the originals, the catalogue derived from them, and the search index.
//!
//! [`Archive`] answers questions, from any number of processes. [`Writer`] changes the archive, in one process at a
//! time, and always in this order: originals, then catalogue, then index. Each can be remade from those before it.

mod catalogue;
mod error;
mod folders;
mod git;
mod import;
mod index;
mod mask;
mod mend;
mod originals;
mod query;
mod recovery;
#[cfg(test)]
mod tests;
mod truth;
mod writer;

pub use error::{Error, Result};
pub use folders::free_space;
pub use import::{Failure, LONGEST_RECORD, Outcome, Plan, Planned, Selection, Skip, SkipReason, Work};
pub use index::Snippet;
pub use mask::mask;
pub use query::{
    Archive, DamagedFile, Filter, Hit, Hits, ModelTokens, Problem, Restored, RestoredAs, Role, Search, Session,
    SourceStats, Stats, Status, StoredMessage, Totals, Verification,
};
pub use writer::{Control, Options, Start, Unattended, Writer};
