//! What a module must tell about its agent.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::headless::Driver;
use crate::limits::Meter;
use crate::mcp::Servers;
use crate::{Memory, Record, RowsPath, SessionName, Store};

/// One coding agent: where its files are and how to read them.
pub trait Harness: Sync {
    /// The source name in commands, settings and the archive. It never changes.
    fn name(&self) -> &'static str;

    fn aliases(&self) -> &'static [&'static str] {
        &[]
    }

    /// The product name, for people.
    fn label(&self) -> &'static str;

    /// The folders that the agent may use in this process's environment, whether or not they exist.
    fn default_homes(&self) -> Vec<PathBuf>;

    /// The environment variables that move [`Harness::default_homes`].
    fn home_variables(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether other programs use its home too, so that only one of its [`Harness::folders`] shows that it is installed.
    fn shares_home(&self) -> bool {
        false
    }

    /// For an agent that keeps its history in each project: the file there. Such a project is then a home.
    fn file_in_projects(&self) -> Option<&'static str> {
        None
    }

    /// The folders of a home that hold conversations, at any depth. Files directly in the home are offered too.
    fn folders(&self) -> &'static [&'static str];

    /// Whether a folder under those holds nothing to keep, so that walking it would be wasted.
    fn skips(&self, _relative: &str) -> bool {
        false
    }

    /// Whether the agent writes to files that it keeps open, which some systems report no event for.
    fn keeps_files_open(&self) -> bool {
        false
    }

    /// How long one import may run before other sources get their turn.
    fn time_limit(&self) -> Duration {
        Duration::from_mins(10)
    }

    /// What the file at this path under a home is, or `None` when it is not ours to keep. An allow-list: agents keep
    /// credentials beside their conversations.
    fn classify(&self, relative: &str) -> Option<FileInfo>;

    /// How to read a file whose layout is [`Layout::Store`].
    fn store(&self, _relative: &str) -> Option<&'static dyn Store> {
        None
    }

    /// As [`Harness::classify`], but also for the rows that were exported from a store.
    fn describe(&self, relative: &str) -> Option<FileInfo> {
        let Some(rows) = RowsPath::parse(relative) else { return self.classify(relative) };
        let store = self.classify(rows.store).filter(|store| store.layout == Layout::Store)?;
        let info = FileInfo::new(format!("{}/{}", store.name, rows.id), Layout::Lines).of(&rows.id);
        Some(FileInfo { writing: Writing::Database, rank: store.rank, ..info })
    }

    /// A parser for a file that [`Harness::describe`] accepts, carrying on from a [`Parser::state`] if given.
    fn parser(&self, relative: &str, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError>;

    /// Raised whenever the same bytes would parse differently, so that derived data is remade.
    fn parser_version(&self) -> u32 {
        1
    }

    /// Whether one record of usage can be the sum of several requests, so that it tells no prompt's size.
    fn sums_requests(&self) -> bool {
        false
    }

    /// The names that the agent would make from a folder's path. They cannot be decoded, so known folders are tried.
    fn folder_aliases(&self, _folder: &str) -> Vec<String> {
        Vec::new()
    }

    /// How to read its plan's limits, if it has any.
    fn meter(&self) -> Option<&'static dyn Meter> {
        None
    }

    /// How it lists MCP servers, if it takes any.
    fn mcp_servers(&self) -> Option<Servers> {
        None
    }

    /// How to hold a conversation with it, if it can be a coordinator or a helper.
    fn driver(&self) -> Option<&'static dyn Driver> {
        None
    }

    fn memories(&self) -> &'static [Memory] {
        &[]
    }

    /// How to reopen a session whose conversation is in the file `relative`. `None` where no command does that.
    fn resume(&self, _native_id: &str, _relative: &str) -> Option<Resume> {
        None
    }
}

/// Reads one file, record by record.
///
/// One record is decoded alone, by a new parser, to show a message. So which messages it gives, their order and their
/// text must not depend on earlier records. Their keys, kinds, times and line counts may.
pub trait Parser: Send {
    /// Leaves the parser's state alone on an error.
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error>;

    /// The records of a [`Layout::Whole`] file, as slices of it in the order to parse them. They may overlap.
    fn split<'a>(&mut self, file: &'a str) -> Result<Vec<&'a str>, serde_json::Error> {
        Ok(vec![file])
    }

    /// What must be remembered to carry on after the last line of a [`Layout::Lines`] file.
    fn state(&self) -> Vec<u8> {
        Vec::new()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileInfo {
    /// Names the file within its source, wherever the agent moves it.
    pub name: String,
    pub layout: Layout,
    pub writing: Writing,
    /// The session that the file belongs to, where its path tells.
    pub session: Option<SessionName>,
    /// Where files tell one conversation in different ways, only the messages and usage of the highest rank count.
    /// Rank 0 is for files that compete with none.
    pub rank: u8,
    /// Whether its lines, which are JSON, belong to many sessions. Those of a forgotten one are then left out.
    pub is_shared: bool,
}

impl FileInfo {
    pub fn new(name: impl Into<String>, layout: Layout) -> FileInfo {
        let writing = match layout {
            Layout::Lines | Layout::Opaque => Writing::Appends,
            Layout::Whole => Writing::Rewrites,
            Layout::Store => Writing::Database,
        };
        FileInfo { name: name.into(), layout, writing, session: None, rank: 0, is_shared: false }
    }

    pub fn of(self, native_id: &str) -> FileInfo {
        FileInfo { session: Some(SessionName::new(native_id)), ..self }
    }

    pub fn ranked(self, rank: u8) -> FileInfo {
        FileInfo { rank, ..self }
    }

    pub fn rewritten(self) -> FileInfo {
        FileInfo { writing: Writing::Rewrites, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// One JSON record a line.
    Lines,
    /// Read at once, and cut into records by [`Parser::split`].
    Whole,
    /// Kept but not read.
    Opaque,
    /// Never kept itself. Each of its conversations is exported by [`Harness::store`], and kept as lines.
    Store,
}

/// How the agent writes a file, which decides how long it may settle and how its versions are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writing {
    Appends,
    Rewrites,
    Database,
}

/// A command that reopens a session, to be run in the session's folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resume {
    /// The program, then its arguments.
    pub command: Vec<String>,
    /// Takes the session's home, when that is not the one that the agent would use.
    pub home_variable: Option<&'static str>,
}

impl Resume {
    pub fn new<'w>(command: impl IntoIterator<Item = &'w str>) -> Resume {
        Resume { command: command.into_iter().map(str::to_owned).collect(), home_variable: None }
    }

    pub fn with_home_in(self, variable: &'static str) -> Resume {
        Resume { home_variable: Some(variable), ..self }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the saved parser state cannot be read: {0}")]
pub struct StateError(#[from] postcard::Error);

pub fn save_state(state: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(state).expect("parser state is plain data")
}

pub fn load_state<S: DeserializeOwned + Default>(state: Option<&[u8]>) -> Result<S, StateError> {
    Ok(state.map(postcard::from_bytes).transpose()?.unwrap_or_default())
}
