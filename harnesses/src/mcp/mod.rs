//! Where each agent lists its MCP servers, and how Hansard's entry there is read and changed.

mod document;
mod entry;
mod file;
mod lock;
#[cfg(test)]
mod tests;

use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::Harness;
pub use document::Syntax;
pub use entry::{Found, Launch, Made};
pub use file::SettingsFile;
pub use lock::Lock;

/// The server's name in every agent. Some read each other's files, and would otherwise list it twice.
pub const NAME: &str = "hansard";

/// How an agent lists its MCP servers.
#[derive(Clone, Debug)]
pub struct Servers {
    /// The files that the agent reads for a home. The first is the one to make. Empty if the home has no settings.
    pub files: fn(&Path) -> Vec<PathBuf>,
    pub syntax: Syntax,
    /// The keys that lead to each table of servers. A new entry goes into the last that exists, or else the first.
    pub tables: &'static [&'static [&'static str]],
    pub program: &'static str,
    /// `None` where the arguments follow the program in one list.
    pub arguments: Option<&'static str>,
    pub environment: &'static str,
    /// A table of the entry into which the agent may move those three.
    pub moved_into: Option<&'static str>,
    /// What else an entry starts with. The user may change these.
    pub defaults: Value,
    /// Where the user can turn the server off, besides in its entry.
    pub switches: &'static [Switch],
    /// What the agent holds while it changes the file.
    pub lock: Option<Lock>,
    pub calls: Option<Calls>,
}

/// How an agent tells a server which of its sessions is calling.
#[derive(Clone, Copy, Debug)]
pub struct Calls {
    /// How the name starts that it gives for itself. A variable can be inherited by another agent that it runs.
    pub client: &'static str,
    pub session: Told,
}

#[derive(Clone, Copy, Debug)]
pub enum Told {
    /// Under this name in each call's `_meta`.
    InMeta(&'static str),
    /// In the server's environment, and so only as it starts.
    InVariable(&'static str),
}

/// A value that is `false`, or a list that names the server, when the server is off.
#[derive(Clone, Copy, Debug)]
pub struct Switch {
    /// A file beside the list of servers, or `None` for that file itself.
    pub file: Option<&'static str>,
    pub keys: &'static [&'static str],
}

impl Servers {
    /// The form that most agents share.
    pub(crate) fn usual(files: fn(&Path) -> Vec<PathBuf>) -> Servers {
        Servers {
            files,
            calls: None,
            syntax: Syntax::Json,
            tables: &[&["mcpServers"]],
            program: "command",
            arguments: Some("args"),
            environment: "env",
            moved_into: None,
            defaults: json!({}),
            switches: &[],
            lock: None,
        }
    }
}

/// For settings that are kept apart from the conversations. An extra home does not tell where its own are.
pub(crate) fn apart(
    harness: &dyn Harness,
    home: &Path,
    files: impl IntoIterator<Item = Option<PathBuf>>,
) -> Vec<PathBuf> {
    let is_usual = harness.default_homes().iter().any(|usual| usual == home);
    files.into_iter().flatten().filter(|_| is_usual).collect()
}

/// No message quotes the file, whose other entries often hold keys.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot be read: {0}")]
    Read(io::Error),
    #[error("cannot be written: {0}")]
    Write(io::Error),
    #[error("is read-only")]
    ReadOnly,
    #[error("is not valid {syntax} at line {line}")]
    Invalid { syntax: &'static str, line: usize },
    #[error("has something other than a table {0}")]
    NoTable(String),
    #[error("is laid out so that the entry cannot be changed alone")]
    Layout,
    #[error("already has a server named {NAME}, which is another program")]
    Taken,
    #[error("is being changed by another program; try again")]
    Busy,
}
