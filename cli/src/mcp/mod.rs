//! Recall: the tools through which agents use the archive.
//!
//! Each agent session runs a [`server`], which speaks MCP. It passes questions to the [`host`] that all sessions share,
//! and answers them at a `Desk` of its own when there is none.

mod answer;
mod desk;
mod helpers;
pub mod host;
mod read;
mod search;
pub mod server;
mod tools;
mod work;

use std::path::PathBuf;

use hansard_archive::{Archive, Author, Claim, Subject};
use serde::{Deserialize, Serialize};

/// The session that calls a tool.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Caller {
    /// Its source, or else what its program calls itself.
    agent: String,
    claim: Option<Claim>,
    /// Where its agent started the server.
    folder: PathBuf,
}

impl Caller {
    fn author(&self, archive: &Archive) -> anyhow::Result<Author> {
        let archived = self.claim.as_ref().map(|claim| archive.claimed(claim)).transpose()?.flatten();
        let session = archived.map(|session| session.native_id).or(self.claim.clone().map(|claim| claim.native_id));
        Ok(Author { name: self.agent.clone(), session })
    }

    /// With none named, or `.`, the caller's own.
    fn project(&self, archive: &Archive, named: Option<&str>) -> anyhow::Result<Subject> {
        Ok(match named.map(str::trim).filter(|name| !["", "."].contains(name)) {
            Some(name) => archive.subject(&crate::options::project_from(&self.folder, name))?,
            None => archive.project_at(&self.folder)?,
        })
    }
}
