//! Finds and reads the conversations of coding agents.
//!
//! Each agent is one module behind [`Harness`]. Nothing here knows how conversations are stored or scheduled.

mod claude;
mod codex;
mod home;
mod json;
mod lines;
mod model;
mod salvage;
mod source;
#[cfg(test)]
mod testing;

use std::path::PathBuf;
use std::time::Duration;

pub use home::{Entry, Home, SourceFile};
pub use model::{Fact, Key, Kind, LineCount, Message, Record, Relation, SessionName, Start, TitleRank, Tokens, Usage};
pub use salvage::{Damage, is_complete, message_at, read_record};
pub use source::{COMPRESSED, Fingerprint, SourceReader};

static REGISTRY: [&dyn Harness; 2] = [&claude::Claude, &codex::Codex];

/// One coding agent: where its files are and how to read them.
pub trait Harness: Sync {
    /// The source name in commands, settings and the archive. It never changes.
    fn name(&self) -> &'static str;

    fn aliases(&self) -> &'static [&'static str];

    /// The product name, for people.
    fn label(&self) -> &'static str;

    /// The folder that the agent uses in this process's environment.
    fn default_home(&self) -> Option<PathBuf>;

    /// The environment variables that move [`Harness::default_home`].
    fn home_variables(&self) -> &'static [&'static str];

    /// The folders of a home that hold conversations, at any depth. Files directly in the home are offered too.
    fn folders(&self) -> &'static [&'static str];

    /// Whether the agent appends to files that it keeps open, which some systems report no event for.
    fn keeps_files_open(&self) -> bool {
        false
    }

    /// How the agent writes a file, which decides how long the watcher lets it settle.
    fn writing(&self, file: &FileInfo) -> Writing {
        if file.layout == Layout::Whole { Writing::Rewrites } else { Writing::Appends }
    }

    /// How long one import may run before other sources get their turn.
    fn time_limit(&self) -> Duration {
        Duration::from_mins(10)
    }

    /// What the file at this path under a home is, or `None` when it is not ours to keep.
    fn classify(&self, relative: &str) -> Option<FileInfo>;

    /// A parser for a file that [`Harness::classify`] accepted, carrying on from a [`Parser::state`] if given.
    fn parser(&self, relative: &str, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError>;

    /// Raised whenever the same bytes would parse differently, so that derived data is remade.
    fn parser_version(&self) -> u32;
}

/// Reads one file, record by record.
///
/// The text of a record's messages must not depend on earlier records, because one record is decoded alone to show it.
pub trait Parser: Send {
    /// Leaves the parser's state alone on an error.
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error>;

    /// What must be remembered to carry on after the last record.
    fn state(&self) -> Vec<u8>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileInfo {
    /// Names the file within its source, wherever the agent moves it.
    pub name: String,
    pub layout: Layout,
    /// The session that the file belongs to, where its path tells.
    pub session: Option<SessionName>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// A log that grows, with one JSON record a line.
    Lines,
    /// The whole file is one record.
    Whole,
    /// Kept but not read.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writing {
    Appends,
    Rewrites,
    Database,
}

#[derive(Debug, thiserror::Error)]
#[error("the saved parser state cannot be read: {0}")]
pub struct StateError(#[from] postcard::Error);

#[derive(Debug, thiserror::Error)]
#[error("unknown source {0:?}; the sources are {names}", names = source_names())]
pub struct UnknownSource(String);

pub fn all() -> &'static [&'static dyn Harness] {
    &REGISTRY
}

pub fn named(name: &str) -> Result<&'static dyn Harness, UnknownSource> {
    let is_wanted = |known: &&str| known.eq_ignore_ascii_case(name.trim());
    all()
        .iter()
        .find(|harness| is_wanted(&harness.name()) || harness.aliases().iter().any(is_wanted))
        .copied()
        .ok_or_else(|| UnknownSource(name.to_owned()))
}

fn source_names() -> String {
    all().iter().map(|harness| harness.name()).collect::<Vec<_>>().join(", ")
}

fn save_state(state: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_stdvec(state).expect("parser state is plain data")
}

/// The folder that `variable` names, else `folder` in the user's home.
fn folder_from_env(variable: &str, folder: &str) -> Option<PathBuf> {
    match std::env::var_os(variable).filter(|value| !value.is_empty()) {
        Some(value) => std::path::absolute(value).ok(),
        None => Some(std::env::home_dir()?.join(folder)),
    }
}
