//! Adds Hansard to the agents' MCP servers, takes it out again, and keeps the entries that it added in place.

pub(crate) mod launch;
mod ledger;
mod repair;
mod setup;
mod target;

use std::io;
use std::path::PathBuf;

pub(crate) use repair::run;
pub use setup::{Outcome, Report, Setup, State};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", .file.display())]
    Io { file: PathBuf, cause: io::Error },
    #[error("{} is damaged; delete it, and run `hansard recall install` again", .0.display())]
    Damaged(PathBuf),
    #[error("{0:?} cannot go in an agent's settings, where a path must be UTF-8 and `$` and `{{` start variables")]
    NotLiteral(PathBuf),
}
