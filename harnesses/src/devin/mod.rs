//! The Devin CLI, and Devin Desktop, whose sessions run through it. It publishes no schema.

mod forest;
mod limits;
mod nodes;
mod store;
#[cfg(test)]
mod tests;
mod trajectory;

use std::path::PathBuf;

use crate::limits::Meter;
use crate::mcp::{self, Servers};
use crate::{FileInfo, Harness, Layout, Memory, Parser, Resume, RowsPath, StateError, Store, places};

/// The second is from early installs.
const DATABASES: [&str; 2] = ["sessions.db", "cli_sessions.db"];

pub struct Devin;

impl Harness for Devin {
    fn name(&self) -> &'static str {
        "devin"
    }

    fn label(&self) -> &'static str {
        "Devin"
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        let on_macos = places::in_app_data("devin/cli").filter(|_| cfg!(target_os = "macos"));
        places::in_xdg_data("devin/cli").into_iter().chain(on_macos).collect()
    }

    fn home_variables(&self) -> &'static [&'static str] {
        &["XDG_DATA_HOME"]
    }

    fn folders(&self) -> &'static [&'static str] {
        &["transcripts"]
    }

    fn keeps_files_open(&self) -> bool {
        true
    }

    fn classify(&self, relative: &str) -> Option<FileInfo> {
        if DATABASES.contains(&relative) {
            return Some(FileInfo::new(relative, Layout::Store).ranked(2));
        }
        let id = relative.strip_prefix("transcripts/")?.strip_suffix(".json")?;
        (!id.contains('/') && !id.starts_with('.')).then(|| FileInfo::new(relative, Layout::Whole).of(id).ranked(1))
    }

    fn store(&self, relative: &str) -> Option<&'static dyn Store> {
        DATABASES.contains(&relative).then_some(&store::Sessions)
    }

    fn parser(&self, relative: &str, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(match RowsPath::parse(relative) {
            Some(rows) => Box::new(nodes::Nodes::new(&rows.id, state)?),
            None => Box::<trajectory::Trajectory>::default(),
        })
    }

    fn meter(&self) -> Option<&'static dyn Meter> {
        Some(&limits::Limits)
    }

    fn mcp_servers(&self) -> Option<Servers> {
        Some(Servers::usual(|home| mcp::apart(&Devin, home, [places::in_xdg_config("devin/mcp_config.json")])))
    }

    fn memories(&self) -> &'static [Memory] {
        &[
            Memory::InXdgConfig("devin/AGENTS.md"),
            Memory::InUserHome(".codeium/windsurf/memories/**/*"),
            Memory::InProject("AGENTS.md"),
            Memory::InProject(".devin/rules/**/*.md"),
            Memory::InProject(".windsurf/rules/**/*.md"),
        ]
    }

    fn resume(&self, native_id: &str, relative: &str) -> Option<Resume> {
        RowsPath::parse(relative).map(|_| Resume::new(["devin", "--resume", native_id]))
    }
}
