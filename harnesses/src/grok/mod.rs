//! Grok Build. Checked against 1.0.41.

mod history;
mod limits;
mod records;
mod runs;
mod summary;
#[cfg(test)]
mod tests;
mod tools;
mod updates;
mod usage;

use std::path::PathBuf;

use crate::limits::Meter;
use crate::mcp::{Servers, Switch, Syntax};
use crate::{Fact, FileInfo, Harness, Layout, Memory, Parser, Resume, StateError, Writing, places};

const HOME_VARIABLE: &str = "GROK_HOME";

pub struct Grok;

/// A file at `sessions/<encoded folder>/<session>/<file>`.
struct Place<'a> {
    folder: &'a str,
    session: &'a str,
    file: &'a str,
}

impl<'a> Place<'a> {
    fn of(relative: &'a str) -> Option<Place<'a>> {
        let mut parts = relative.strip_prefix("sessions/")?.splitn(3, '/');
        Some(Place { folder: parts.next()?, session: parts.next()?, file: parts.next()? })
    }

    /// The subagent that the file describes.
    fn subagent(&self) -> Option<&'a str> {
        self.file.strip_prefix("subagents/")?.strip_suffix("/meta.json")
    }

    /// A long path is cut short and hashed, and then does not begin with a slash.
    fn cwd(&self) -> Fact {
        let path = percent_encoding::percent_decode_str(self.folder).decode_utf8_lossy();
        if path.starts_with('/') { Fact::started_in(path) } else { Fact::FolderAlias(self.folder.to_owned()) }
    }
}

/// The folder whose long path is in this file.
fn shortened_folder(relative: &str) -> Option<&str> {
    relative.strip_prefix("sessions/")?.strip_suffix("/.cwd").filter(|folder| !folder.contains('/'))
}

impl Harness for Grok {
    fn name(&self) -> &'static str {
        "grok"
    }

    fn parser_version(&self) -> u32 {
        2
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["grok-build"]
    }

    fn label(&self) -> &'static str {
        "Grok Build"
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        places::from_env(HOME_VARIABLE).or_else(|| places::in_home(".grok")).into_iter().collect()
    }

    fn home_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE]
    }

    /// With an unrelated package of the same name.
    fn shares_home(&self) -> bool {
        true
    }

    fn folders(&self) -> &'static [&'static str] {
        &["sessions"]
    }

    fn classify(&self, relative: &str) -> Option<FileInfo> {
        if shortened_folder(relative).is_some() {
            return Some(FileInfo::new(relative, Layout::Whole));
        }
        let place = Place::of(relative)?;
        // A session can move to another folder, so only its id lasts.
        let info = |layout| FileInfo::new(format!("{}/{}", place.session, place.file), layout).of(place.session);
        if let Some(subagent) = place.subagent() {
            return Some(info(Layout::Whole).of(subagent));
        }
        Some(match place.file.split_once('/').map_or(place.file, |(folder, _)| folder) {
            "updates.jsonl" => FileInfo { writing: Writing::Appends, ..info(Layout::Whole) }.ranked(2),
            "chat_history.jsonl" => info(Layout::Lines).ranked(1),
            "summary.json" => info(Layout::Whole),
            "signals.json" | "usage.json" | "plan.json" | "plan.md" => info(Layout::Opaque).rewritten(),
            "rewind_points.jsonl" | "compaction_checkpoints" | "subagents" | "terminal" | "mcp" => info(Layout::Opaque),
            _ => return None,
        })
        .filter(|_| !place.file.ends_with(".lock"))
    }

    fn sums_requests(&self) -> bool {
        true
    }

    fn parser(&self, relative: &str, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        if let Some(folder) = shortened_folder(relative) {
            return Ok(Box::new(summary::LongPath { folder: folder.to_owned() }));
        }
        let place = Place::of(relative).unwrap_or(Place { folder: "", session: "", file: "" });
        Ok(match place.file {
            "updates.jsonl" => Box::new(updates::Updates::new(place.session, place.cwd())),
            "chat_history.jsonl" => Box::new(history::History::new(crate::load_state(state)?, place.cwd())),
            _ if place.subagent().is_some() => Box::new(summary::Subagent { parent: place.session.to_owned() }),
            _ => Box::new(summary::Summary { session: place.session.to_owned() }),
        })
    }

    fn meter(&self) -> Option<&'static dyn Meter> {
        Some(&limits::Limits)
    }

    fn mcp_servers(&self) -> Option<Servers> {
        Some(Servers {
            syntax: Syntax::Toml,
            tables: &[&["mcp_servers"]],
            switches: &[Switch { file: None, keys: &["disabled_mcp_servers"] }],
            ..Servers::usual(|home| vec![home.join("config.toml")])
        })
    }

    fn memories(&self) -> &'static [Memory] {
        &[
            Memory::InHome("memory/**/*.md"),
            Memory::InHome("memory-v2/**/*.md"),
            Memory::InHome("rules/*.md"),
            Memory::InHome("AGENTS.md"),
            Memory::InProject("AGENTS.md"),
            Memory::InProject("AGENT.md"),
            Memory::InProject("CLAUDE.md"),
            Memory::InProject(".grok/rules/*.md"),
        ]
    }

    fn resume(&self, native_id: &str, _relative: &str) -> Option<Resume> {
        Some(Resume::new(["grok", "--resume", native_id]).with_home_in(HOME_VARIABLE))
    }
}
