//! Finds the files in which agents keep what they have learned and what they are told.

/// Where some of an agent's memory and instruction files are. The patterns are globs, whose `*` passes over hidden names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// Under each of the agent's homes.
    InHome(&'static str),
    /// Under the user's home folder.
    InUserHome(&'static str),
    /// Under `$XDG_CONFIG_HOME`, else `~/.config`.
    InXdgConfig(&'static str),
    /// In the agent's home, under a folder for each project whose name is a [`crate::Fact::FolderAlias`].
    ByAlias { under: &'static str, files: &'static str },
    /// In a folder that a session ran in, and in those above it up to its repository's root.
    InProject(&'static str),
    /// A file name that the other patterns match, but that is no memory.
    Except(&'static str),
}
