//! GitHub Copilot CLI. Checked against 1.0.102.

mod events;
mod records;
#[cfg(test)]
mod tests;
mod usage;
mod workspace;

use std::path::PathBuf;

use serde_json::json;

use crate::mcp::{Servers, Switch};
use crate::{FileInfo, Harness, Layout, Memory, Parser, Resume, StateError, places};

const HOME_VARIABLE: &str = "COPILOT_HOME";
const SESSIONS: &str = "session-state";
const WORKSPACE: &str = "workspace.yaml";

pub struct Copilot;

impl Harness for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["copilot-cli"]
    }

    fn label(&self) -> &'static str {
        "GitHub Copilot CLI"
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        places::from_env(HOME_VARIABLE).or_else(|| places::in_home(".copilot")).into_iter().collect()
    }

    fn home_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE]
    }

    fn folders(&self) -> &'static [&'static str] {
        &[SESSIONS]
    }

    fn skips(&self, relative: &str) -> bool {
        relative.split('/').nth(2).is_some_and(|folder| folder != "checkpoints")
    }

    fn classify(&self, relative: &str) -> Option<FileInfo> {
        let name = relative.strip_prefix(SESSIONS)?.strip_prefix('/')?;
        let (id, layout) = match name.split('/').collect::<Vec<_>>()[..] {
            [flat] => (flat.strip_suffix(".jsonl")?, Layout::Lines),
            [id, "events.jsonl"] => (id, Layout::Lines),
            [id, WORKSPACE] => (id, Layout::Whole),
            [id, "checkpoints", file] if file.ends_with(".md") => (id, Layout::Opaque),
            _ => return None,
        };
        (!id.is_empty() && !id.starts_with('.')).then(|| FileInfo::new(name, layout).of(id))
    }

    fn sums_requests(&self) -> bool {
        true
    }

    fn parser(&self, relative: &str, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        if relative.ends_with(WORKSPACE) {
            return Ok(Box::new(workspace::Workspace));
        }
        let session = self.classify(relative).and_then(|info| info.session).unwrap_or_default();
        Ok(Box::new(events::Events::new(session.native_id, state)?))
    }

    fn mcp_servers(&self) -> Option<Servers> {
        Some(Servers {
            defaults: json!({ "type": "local", "tools": ["*"] }),
            switches: &[Switch { file: Some("settings.json"), keys: &["disabledMcpServers"] }],
            ..Servers::usual(|home| vec![home.join("mcp-config.json")])
        })
    }

    fn memories(&self) -> &'static [Memory] {
        &[
            Memory::InHome("copilot-instructions.md"),
            Memory::InHome("instructions/**/*.instructions.md"),
            Memory::InProject("AGENTS.md"),
            Memory::InProject(".github/copilot-instructions.md"),
            Memory::InProject(".github/instructions/**/*.instructions.md"),
        ]
    }

    /// A subagent's events are in its parent's file, and it cannot be resumed.
    fn resume(&self, native_id: &str, relative: &str) -> Option<Resume> {
        let is_own = self.classify(relative)?.session?.native_id == native_id;
        is_own.then(|| Resume::new(["copilot", "--resume", native_id]).with_home_in(HOME_VARIABLE))
    }
}
