//! Hansard's archive: the originals, the catalogue derived from them, and the search index.
//!
//! [`Archive`] answers questions, from any number of processes. [`Writer`] changes the archive, in one process at a
//! time, and always in this order: originals, then catalogue, then index. Each can be remade from those before it.

mod catalogue;
mod echo;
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
mod projects;
mod query;
mod records;
mod recovery;
pub mod runs;
#[cfg(test)]
mod tests;
mod truth;
pub mod usage;
mod writer;

pub use echo::{RECALL_MARK, RECEIPT_MARK};
pub use error::{Error, Result};
pub use exclusions::Exclusions;
pub use folders::free_space;
pub use git::tidied;
pub use import::{Failure, LONGEST_RECORD, Outcome, Plan, Planned, Selection, Skip, SkipReason, Work};
pub use index::{Snippet, Warm};
pub use mask::mask;
pub use projects::board::{LONGEST_POST, Place, Post};
pub use projects::reports::{LONGEST_NOTE, Report, ReportedState};
pub use projects::{Author, Rule};
pub use query::{
    Archive, Blame, By, Claim, Conversation, DamagedFile, Filter, Forgetting, Group, Hit, Hits, Memory, MemoryHit,
    MemoryVersion, Messages, ModelTokens, Overview, Portfolio, Problem, Project, Regroup, Restored, RestoredAs, Role,
    Search, Section, Session, SourceStats, Standing, Stats, StatsQuery, Status, StoredMessage, Subject, Thread, Totals,
    Verification,
};
pub use writer::{Control, Options, Start, Unattended, Writer};
