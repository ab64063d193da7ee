//! Kimi Code, and the Kimi CLI that it replaced. Checked against Kimi Code 2.11.1 and Kimi CLI 1.49.
//!
//! Kimi Code copies the CLI's sessions into its own home. A copy is the same session, and its messages have the same keys.

mod cli;
mod code;
mod content;
mod side_files;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use md5::{Digest, Md5};

use crate::mcp::Servers;
use crate::{
    Fact, FileInfo, Harness, Layout, Memory, Parser, Relation, Resume, SessionName, StateError, load_state, places,
};

const CODE_HOME: &str = "KIMI_CODE_HOME";
const CLI_HOME: &str = "KIMI_SHARE_DIR";
/// The CLI's list of the folders that it has run in.
const FOLDER_LIST: &str = "kimi.json";

pub struct Kimi;

/// A file under `sessions/<workspace>/<session>/`.
#[derive(Default)]
struct Place<'a> {
    workspace: &'a str,
    session: &'a str,
    subagent: Option<&'a str>,
    /// The path in the folder of the session or of its agent.
    file: &'a str,
}

impl<'a> Place<'a> {
    fn of(relative: &'a str) -> Option<Place<'a>> {
        let mut parts = relative.strip_prefix("sessions/")?.splitn(3, '/');
        let (workspace, session, rest) = (parts.next()?, parts.next()?, parts.next()?);
        let of_agent = rest.strip_prefix("agents/").or(rest.strip_prefix("subagents/"));
        let (agent, file) = of_agent.map_or(Some(("main", rest)), |path| path.split_once('/'))?;
        Some(Place { workspace, session, subagent: Some(agent).filter(|agent| *agent != "main"), file })
    }

    fn is_of_code(&self) -> bool {
        self.workspace.starts_with("wd_")
    }

    fn name(&self) -> SessionName {
        let id = native_id(self.session);
        self.subagent.map_or_else(|| SessionName::new(id), |agent| SessionName::within(agent, id))
    }

    /// What the path tells about the session.
    fn facts(&self) -> Vec<Fact> {
        let parent = self.subagent.map(|_| Fact::Parent(Relation::Subagent, native_id(self.session).to_owned()));
        let folder = (!self.is_of_code()).then(|| Fact::FolderAlias(self.workspace.to_owned()));
        parent.into_iter().chain(folder).collect()
    }
}

/// A copied session's id is the original's with a prefix.
fn native_id(id: &str) -> &str {
    id.strip_prefix("ses_").unwrap_or(id)
}

impl Harness for Kimi {
    fn name(&self) -> &'static str {
        "kimi"
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["kimi-code", "kimi-cli"]
    }

    fn label(&self) -> &'static str {
        "Kimi Code"
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        let home = |(variable, usual)| places::from_env(variable).or_else(|| places::in_home(usual));
        [(CLI_HOME, ".kimi"), (CODE_HOME, ".kimi-code")].into_iter().filter_map(home).collect()
    }

    fn home_variables(&self) -> &'static [&'static str] {
        &[CODE_HOME, CLI_HOME]
    }

    fn folders(&self) -> &'static [&'static str] {
        &["sessions"]
    }

    fn skips(&self, relative: &str) -> bool {
        let is_unkept = |place: Place| matches!(place.file, "file-history" | "logs" | "notify");
        relative.starts_with("sessions/.") || Place::of(relative).is_some_and(is_unkept)
    }

    fn classify(&self, relative: &str) -> Option<FileInfo> {
        if relative == FOLDER_LIST {
            return Some(FileInfo::new(relative, Layout::Whole));
        }
        let place = Place::of(relative)?;
        let layout = match place.file {
            "wire.jsonl" => Layout::Lines,
            "state.json" | "meta.json" => Layout::Whole,
            file if file.starts_with("context") && file.ends_with(".jsonl") => Layout::Opaque,
            file if file.starts_with("tasks/") && file.ends_with("/output.log") => Layout::Opaque,
            file if file.starts_with("blobs/") || file.starts_with("tool-results/") => Layout::Opaque,
            _ => return None,
        };
        let name = relative.splitn(3, '/').last()?;
        Some(FileInfo { session: Some(place.name()), ..FileInfo::new(name, layout) })
    }

    fn parser(&self, relative: &str, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        let place = Place::of(relative).unwrap_or_default();
        let opening = content::Opening { facts: place.facts(), is_subagent: place.subagent.is_some() };
        Ok(match place.file {
            "wire.jsonl" if place.is_of_code() => Box::new(code::Wire { opening, state: load_state(state)? }),
            "wire.jsonl" => Box::new(cli::Wire { opening, state: load_state(state)? }),
            _ if relative == FOLDER_LIST => Box::new(side_files::FolderList),
            _ => Box::new(side_files::Details),
        })
    }

    fn folder_aliases(&self, folder: &str) -> Vec<String> {
        vec![workspace_of(folder)]
    }

    fn mcp_servers(&self) -> Option<Servers> {
        Some(Servers::usual(|home| vec![home.join("mcp.json")]))
    }

    fn memories(&self) -> &'static [Memory] {
        &[
            Memory::InHome("AGENTS.md"),
            Memory::InProject("AGENTS.md"),
            Memory::InProject(".kimi/AGENTS.md"),
            Memory::InProject(".kimi-code/AGENTS.md"),
        ]
    }

    fn resume(&self, _native_id: &str, relative: &str) -> Option<Resume> {
        let place = Place::of(relative).filter(|place| place.subagent.is_none())?;
        let home = if place.is_of_code() { CODE_HOME } else { CLI_HOME };
        Some(Resume::new(["kimi", "--session", place.session]).with_home_in(home))
    }
}

/// The CLI's name for a folder.
fn workspace_of(folder: &str) -> String {
    hex::encode(Md5::digest(folder))
}
