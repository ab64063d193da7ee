//! The search index. It holds each message's words and where to find the message, never its text.

mod backlog;
mod english;
pub mod literal;
mod merging;
mod passages;
mod postings;
mod presence;
mod query;
mod question;
mod ranking;
mod segment;
mod snippet;
mod warm;
mod words;
mod writer;

use std::path::Path;

use hansard_harnesses::{Key, Kind};
use tantivy::directory::MmapDirectory;
use tantivy::schema::{FAST, Field, IndexRecordOption, NumericOptions, Schema, TextFieldIndexing, TextOptions};
use tantivy::{Index, Term};

pub use backlog::catch_up;
pub use passages::Passages;
pub use query::{Clause, Query};
pub use question::Question;
pub use ranking::{Candidate, Ranker, Restriction};
pub use segment::SegmentBuilder;
pub use snippet::Snippet;
pub use warm::Warm;
pub use writer::IndexWriter;

use crate::Result;
use crate::catalogue::SessionId;

/// In the order that [`schema`] adds them.
const TEXT: Field = Field::from_field_id(0);
const SESSION: Field = Field::from_field_id(1);
/// The session, the kind and whether it is an echo in one number, as ranking needs them for every match.
const ORIGIN: &str = "origin";
const KEY: &str = "key";
/// In seconds.
const TIME: &str = "time";
/// Below the session in an origin: the kind, and above that [`ECHO_BIT`].
const KIND_BITS: u32 = 5;
const ECHO_BIT: i64 = 1 << 4;
/// Echoes are also listed as the messages of this session, which does not exist, so that a query can keep to them.
const ECHOES: SessionId = SessionId::MAX;

/// A message to index.
pub struct Document {
    pub session: SessionId,
    pub key: Key,
    pub kind: Kind,
    pub time: i64,
    /// Whether it is a call to Hansard or its answer, which only repeat what is archived elsewhere.
    pub is_echo: bool,
    /// Already masked.
    pub text: String,
}

fn schema() -> Schema {
    let indexing = TextFieldIndexing::default().set_index_option(IndexRecordOption::WithFreqsAndPositions);
    let mut schema = Schema::builder();
    schema.add_text_field("text", TextOptions::default().set_indexing_options(indexing));
    schema.add_u64_field("session", NumericOptions::default().set_indexed());
    schema.add_i64_field(ORIGIN, FAST);
    schema.add_i64_field(KEY, FAST);
    schema.add_i64_field(TIME, FAST);
    schema.build()
}

fn session_term(session: SessionId) -> Term {
    Term::from_field_u64(SESSION, session as u64)
}

fn open(dir: &Path) -> Result<Index> {
    Ok(Index::open(MmapDirectory::open(dir).map_err(tantivy::TantivyError::from)?)?)
}

/// Whether the index is there and each of its segments can be opened.
pub fn is_usable(dir: &Path) -> bool {
    guarded(|| Ranker::open(dir)).is_ok()
}

/// Reads all of it against its checksums.
pub fn is_intact(dir: &Path) -> Result<bool> {
    Ok(is_usable(dir) && open(dir)?.validate_checksum()?.is_empty())
}

/// tantivy trusts its files, and can panic on one that is damaged.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let damaged = |_| Err(tantivy::TantivyError::InternalError("reading it failed".to_owned()).into());
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(damaged)
}
