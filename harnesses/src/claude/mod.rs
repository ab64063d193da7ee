//! Claude Code. Checked against 2.1.358, 2.0.50 and 1.0.128.

mod headless;
mod limits;
mod records;
mod side_files;
#[cfg(test)]
mod tests;
mod text;
mod transcript;

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::headless::Driver;
use crate::limits::Meter;
use crate::mcp::{Calls, Lock, Servers, Told};
use crate::{FileInfo, Harness, Layout, Memory, Parser, Resume, SessionName, StateError, places};
use side_files::SideFile;
use transcript::Transcript;

const HOME_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
const HISTORY: &str = "history.jsonl";

pub struct Claude;

/// It is beside the usual home, and inside one that the variable names. The name of early releases still comes first.
fn state_file(home: &Path) -> PathBuf {
    let [early, inside] = [".config.json", ".claude.json"].map(|name| home.join(name));
    let beside = home.with_added_extension("json");
    let is_usual = places::in_home(".claude").as_deref() == Some(home)
        || (home.ends_with(".claude") && beside.exists() && !inside.exists());
    let is_named = places::from_env(HOME_VARIABLE).as_deref() == Some(home);
    if early.exists() {
        early
    } else if is_usual && !is_named {
        beside
    } else {
        inside
    }
}

impl Harness for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["claude-code"]
    }

    fn label(&self) -> &'static str {
        "Claude Code"
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        places::from_env(HOME_VARIABLE).or_else(|| places::in_home(".claude")).into_iter().collect()
    }

    fn home_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE]
    }

    fn folders(&self) -> &'static [&'static str] {
        &["projects"]
    }

    fn classify(&self, relative: &str) -> Option<FileInfo> {
        let (name, place) = locate(relative)?;
        let (layout, session) = match place {
            Place::Session(id) => (Layout::Lines, Some(SessionName::new(id))),
            Place::Subagent { id, parent } => (Layout::Lines, parent.map(|parent| SessionName::within(id, parent))),
            Place::SubagentDetails { id, parent } => (Layout::Whole, Some(SessionName::within(id, parent))),
            Place::Title(id) | Place::ToolOutput(id, _) => (Layout::Whole, Some(SessionName::new(id))),
            Place::Other(id) => (Layout::Opaque, id.map(SessionName::new)),
        };
        Some(FileInfo { session, is_shared: relative == HISTORY, ..FileInfo::new(name, layout) })
    }

    fn parser(&self, relative: &str, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(match locate(relative).map(|(_, place)| place) {
            Some(Place::Session(id)) => Box::new(Transcript::of_session(id, state)?),
            Some(Place::Subagent { id, parent }) => Box::new(Transcript::of_subagent(id, parent, state)?),
            Some(Place::ToolOutput(_, name)) => Box::new(SideFile::ToolOutput(name.to_owned())),
            _ => Box::new(SideFile::Details),
        })
    }

    fn folder_aliases(&self, folder: &str) -> Vec<String> {
        vec![folder.replace(|c: char| !c.is_ascii_alphanumeric(), "-")]
    }

    fn meter(&self) -> Option<&'static dyn Meter> {
        Some(&limits::Limits)
    }

    fn mcp_servers(&self) -> Option<Servers> {
        let files = |home: &Path| vec![state_file(home)];
        Some(Servers {
            defaults: json!({ "type": "stdio" }),
            lock: Some(Lock::Folder),
            calls: Some(Calls { client: "claude-code", session: Told::InVariable("CLAUDE_CODE_SESSION_ID") }),
            ..Servers::usual(files)
        })
    }

    fn driver(&self) -> Option<&'static dyn Driver> {
        Some(&headless::Headless)
    }

    fn memories(&self) -> &'static [Memory] {
        &[
            Memory::InHome("CLAUDE.md"),
            Memory::InHome("rules/**/*.md"),
            Memory::InHome("agent-memory/**/*"),
            Memory::ByAlias { under: "projects", files: "memory/**/*" },
            Memory::InProject("CLAUDE.md"),
            Memory::InProject("CLAUDE.local.md"),
            Memory::InProject(".claude/CLAUDE.md"),
            Memory::InProject(".claude/rules/**/*.md"),
            Memory::InProject(".claude/agent-memory/**/*"),
            Memory::InProject(".claude/agent-memory-local/**/*"),
        ]
    }

    fn resume(&self, native_id: &str, _relative: &str) -> Option<Resume> {
        Some(Resume::new(["claude", "--resume", native_id]).with_home_in(HOME_VARIABLE))
    }
}

enum Place<'a> {
    Session(&'a str),
    /// Releases around 2.0 put these beside the sessions, where only the records name the parent.
    Subagent {
        id: &'a str,
        parent: Option<&'a str>,
    },
    SubagentDetails {
        id: &'a str,
        parent: &'a str,
    },
    Title(&'a str),
    ToolOutput(&'a str, &'a str),
    Other(Option<&'a str>),
}

/// The file's lasting name and its part in a session. The name leaves out the project, as transcripts move between them.
fn locate(relative: &str) -> Option<(&str, Place<'_>)> {
    if relative == HISTORY {
        return Some((relative, Place::Other(None)));
    }
    let with_project = relative.strip_prefix("projects/")?;
    let (_, name) = with_project.split_once('/')?;
    let Some((session, inside)) = name.split_once('/') else {
        let id = name.strip_suffix(".jsonl").filter(|id| !id.starts_with('.'))?;
        return Some(match id.starts_with("agent-") {
            // These ids are too short to be unique across projects.
            true => (with_project, Place::Subagent { id, parent: None }),
            false => (name, Place::Session(id)),
        });
    };
    let file = inside.rsplit('/').next()?;
    if session == "memory" || file.starts_with('.') {
        return None;
    }
    let subagent =
        |ending| file.strip_suffix(ending).filter(|id| inside.starts_with("subagents/") && id.starts_with("agent-"));
    let place = if let Some(id) = subagent(".jsonl") {
        Place::Subagent { id, parent: Some(session) }
    } else if let Some(id) = subagent(".meta.json") {
        Place::SubagentDetails { id, parent: session }
    } else if inside == "custom-title.json" {
        Place::Title(session)
    } else if inside.starts_with("tool-results/") && (file.ends_with(".txt") || file.ends_with(".json")) {
        Place::ToolOutput(session, file)
    } else {
        Place::Other(Some(session))
    };
    Some((name, place))
}
