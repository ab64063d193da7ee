//! Finds and reads the conversations of coding agents.
//!
//! Each agent is one module behind [`Harness`]. Nothing here knows how conversations are stored or scheduled.

mod aider;
mod amp;
mod antigravity;
mod blocks;
mod claude;
mod cline;
pub mod cloud;
mod codex;
mod copilot;
mod cursor;
mod devin;
mod droid;
mod edited_files;
mod edits;
mod gemini;
mod goose;
mod grok;
mod harness;
pub mod headless;
mod home;
mod json;
mod kimi;
pub mod limits;
mod lines;
pub mod mcp;
mod memory;
mod model;
mod opencode;
mod pi;
mod places;
pub mod process;
mod protobuf;
mod qwen;
mod registry;
mod salvage;
mod source;
mod store;
#[cfg(test)]
mod testing;
mod tokens;
mod vscode;
mod zed;

pub use harness::{FileInfo, Harness, Layout, Parser, Resume, StateError, Writing};
pub use home::{Entry, Home, SourceFile};
pub use memory::{MEMORY_SOURCE, Memory, MemoryFile, MemorySearch, Owner};
pub use model::{
    EditedFile, Fact, Figure, Key, Kind, LineCount, Message, Record, Relation, SessionName, Start, TitleRank, Tokens,
    Usage,
};
pub use registry::{UnknownSource, all, every, named, reader_of};
pub use salvage::{Damage, is_complete, messages_in, read_record, records_in};
pub use source::{COMPRESSED, Fingerprint, SourceReader};
pub use store::{Listed, OpenStore, PutBack, RowsPath, Store, StoreError};

use harness::{load_state, save_state};
