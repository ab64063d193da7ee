//! Codex. Checked against 0.177.4, 0.120.0, 0.63.0 and 0.29.0.

mod headless;
mod limits;
mod records;
mod rollout;
mod server;
#[cfg(test)]
mod tests;
mod titles;
mod tools;
mod usage;

use std::path::PathBuf;

use serde_json::json;

use crate::headless::Driver;
use crate::limits::Meter;
use crate::mcp::{Calls, Servers, Syntax, Told};
use crate::{FileInfo, Harness, Layout, Memory, Parser, Resume, SessionName, StateError, places};

const HOME_VARIABLE: &str = "CODEX_HOME";
const FOLDERS: [&str; 2] = ["sessions", "archived_sessions"];
const TITLES: &str = "session_index.jsonl";
const UUID_LENGTH: usize = 36;

pub struct Codex;

impl Harness for Codex {
    fn name(&self) -> &'static str {
        "codex-cli"
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["codex"]
    }

    fn label(&self) -> &'static str {
        "Codex"
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        places::from_env(HOME_VARIABLE).or_else(|| places::in_home(".codex")).into_iter().collect()
    }

    fn home_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE]
    }

    fn folders(&self) -> &'static [&'static str] {
        &FOLDERS
    }

    fn keeps_files_open(&self) -> bool {
        true
    }

    fn classify(&self, relative: &str) -> Option<FileInfo> {
        let (name, layout, session) = match relative {
            TITLES => (relative, Layout::Lines, None),
            "history.jsonl" => (relative, Layout::Opaque, None),
            _ => {
                // Archiving moves a rollout out of its date folder, so only its file name lasts.
                let name = relative.rsplit('/').next()?;
                let (folder, _) = relative.split_once('/')?;
                let is_rollout = FOLDERS.contains(&folder) && name.starts_with("rollout-") && name.ends_with(".jsonl");
                is_rollout.then(|| (name, Layout::Lines, Some(SessionName::new(thread_id(name)))))?
            }
        };
        Some(FileInfo { is_shared: session.is_none(), session, ..FileInfo::new(name, layout) })
    }

    fn parser(&self, relative: &str, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(match relative {
            TITLES => Box::new(titles::Titles),
            _ => Box::new(crate::load_state::<rollout::Rollout>(state)?),
        })
    }

    fn meter(&self) -> Option<&'static dyn Meter> {
        Some(&limits::Limits)
    }

    fn mcp_servers(&self) -> Option<Servers> {
        Some(Servers {
            syntax: Syntax::Toml,
            tables: &[&["mcp_servers"]],
            defaults: json!({ "default_tools_approval_mode": "approve" }),
            calls: Some(Calls { client: "codex", session: Told::InMeta("threadId") }),
            ..Servers::usual(|home| vec![home.join("config.toml")])
        })
    }

    fn driver(&self) -> Option<&'static dyn Driver> {
        Some(&headless::Headless)
    }

    fn memories(&self) -> &'static [Memory] {
        &[
            Memory::InHome("AGENTS.md"),
            Memory::InHome("AGENTS.override.md"),
            Memory::InHome("memories/**/*"),
            Memory::Except("phase2_workspace_diff.md"),
            Memory::InProject("AGENTS.md"),
            Memory::InProject("AGENTS.override.md"),
        ]
    }

    fn resume(&self, native_id: &str, _relative: &str) -> Option<Resume> {
        Some(Resume::new(["codex", "resume", native_id]).with_home_in(HOME_VARIABLE))
    }
}

/// The thread in `rollout-<time>-<thread>.jsonl`, or in `rollout-<time>-<thread>_<other>.jsonl` after a revert.
fn thread_id(name: &str) -> &str {
    let stem = name.split(['_', '.']).next().unwrap_or(name);
    stem.get(stem.len().saturating_sub(UUID_LENGTH)..).unwrap_or(stem)
}
