//! Gemini CLI. Checked against 0.72.0 and 0.27.4.

mod chat;
pub mod parts;
mod projects;
mod records;
#[cfg(test)]
mod tests;
mod tools;
mod typed;

use std::path::PathBuf;

use crate::mcp::{self, Servers, Switch};
use crate::{FileInfo, Harness, Layout, Memory, Parser, Resume, StateError, places};

/// Stands in for the user's home folder, not for `.gemini`.
const HOME_VARIABLE: &str = "GEMINI_CLI_HOME";
const PROJECT_LIST: &str = "projects.json";
const PROJECT_ROOT: &str = ".project_root";

pub struct Gemini;

impl Harness for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["gemini-cli"]
    }

    fn label(&self) -> &'static str {
        "Gemini CLI"
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        places::from_env(HOME_VARIABLE).or_else(std::env::home_dir).iter().map(|home| home.join(".gemini")).collect()
    }

    fn home_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE]
    }

    /// With Antigravity.
    fn shares_home(&self) -> bool {
        true
    }

    fn folders(&self) -> &'static [&'static str] {
        &["tmp"]
    }

    fn skips(&self, relative: &str) -> bool {
        relative.split('/').nth(2).is_some_and(|folder| folder != "chats")
    }

    fn classify(&self, relative: &str) -> Option<FileInfo> {
        if relative == PROJECT_LIST {
            return Some(FileInfo::new(relative, Layout::Whole));
        }
        let (_, inside) = in_project(relative)?;
        if inside == PROJECT_ROOT {
            return Some(FileInfo::new(relative, Layout::Whole));
        }
        // An upgrade copies a project's folder under another name, so that is no part of a chat's.
        let name = inside.strip_prefix("chats/")?;
        let (stem, ending) = name.rsplit('/').next()?.split_once('.')?;
        let layout = match ending {
            _ if stem.is_empty() || !stem.starts_with("session-") && !name.contains('/') => return None,
            "json" => Layout::Whole,
            _ if ending == "jsonl" || ending.starts_with("jsonl.unreadable-") => Layout::Lines,
            _ => return None,
        };
        Some(FileInfo::new(name, layout))
    }

    fn parser(&self, relative: &str, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        let (project, inside) = in_project(relative).unwrap_or_default();
        Ok(match inside.strip_prefix("chats/") {
            Some(name) => Box::new(chat::Chat::new(project, name, state)?),
            None if relative == PROJECT_LIST => Box::new(projects::List),
            None => Box::new(projects::Root(project.to_owned())),
        })
    }

    fn folder_aliases(&self, folder: &str) -> Vec<String> {
        vec![projects::hash(folder)]
    }

    fn mcp_servers(&self) -> Option<Servers> {
        Some(Servers {
            switches: &[
                Switch { file: None, keys: &["mcp", "excluded"] },
                Switch { file: Some("mcp-server-enablement.json"), keys: &[mcp::NAME, "enabled"] },
            ],
            ..Servers::usual(|home| vec![home.join("settings.json")])
        })
    }

    fn memories(&self) -> &'static [Memory] {
        &[
            Memory::InHome("GEMINI.md"),
            Memory::ByAlias { under: "tmp", files: "memory/**/*" },
            Memory::InProject("GEMINI.md"),
        ]
    }

    fn resume(&self, native_id: &str, relative: &str) -> Option<Resume> {
        let is_subagent = relative.split('/').count() > 4;
        (!is_subagent).then(|| Resume::new(["gemini", "--resume", native_id]))
    }
}

/// The name of a project's folder, and the path under it.
fn in_project(relative: &str) -> Option<(&str, &str)> {
    relative.strip_prefix("tmp/")?.split_once('/')
}
