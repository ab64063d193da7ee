//! The chat of VS Code, which GitHub Copilot answers in.

mod chat;
mod parts;
mod replay;
mod rounds;
#[cfg(test)]
mod tests;
mod turn;
mod workspace;

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::mcp::Servers;
use crate::{FileInfo, Harness, Layout, Memory, Parser, StateError, places};
use chat::Chat;
use workspace::Workspace;

/// These have agents of their own in place of this chat.
const OTHER_EDITORS: [&str; 2] = ["Cursor/User", "Windsurf/User"];

pub struct VsCode;

impl Harness for VsCode {
    fn name(&self) -> &'static str {
        "vscode"
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["copilot-chat"]
    }

    fn label(&self) -> &'static str {
        "VS Code Copilot Chat"
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        let homes = places::in_editors("workspaceStorage").filter_map(|storage| storage.parent().map(Path::to_owned));
        homes.filter(|home| !OTHER_EDITORS.iter().any(|editor| home.ends_with(editor))).collect()
    }

    fn folders(&self) -> &'static [&'static str] {
        &["workspaceStorage", "globalStorage/emptyWindowChatSessions", "globalStorage/transferredChatSessions"]
    }

    /// Every extension has a folder in each workspace's storage, and some are large.
    fn skips(&self, relative: &str) -> bool {
        let inside = relative.strip_prefix("workspaceStorage/").and_then(|rest| rest.split_once('/'));
        inside.is_some_and(|(_, folder)| folder != "chatSessions")
    }

    fn classify(&self, relative: &str) -> Option<FileInfo> {
        Some(match locate(relative)? {
            Place::Workspace(_) => FileInfo::new(relative, Layout::Whole),
            Place::Chat { file, id, .. } => FileInfo::new(file, Layout::Whole).of(id),
        })
    }

    fn parser(&self, relative: &str, _: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(match locate(relative) {
            Some(Place::Workspace(hash)) => Box::new(Workspace(hash.to_owned())),
            Some(Place::Chat { file, workspace, .. }) => Box::new(Chat::new(file.ends_with(".jsonl"), workspace)),
            None => Box::new(Chat::new(false, None)),
        })
    }

    fn mcp_servers(&self) -> Option<Servers> {
        Some(Servers {
            tables: &[&["servers"]],
            defaults: json!({ "type": "stdio" }),
            ..Servers::usual(|home| vec![home.join("mcp.json")])
        })
    }

    fn memories(&self) -> &'static [Memory] {
        &[
            Memory::InHome("prompts/*.instructions.md"),
            Memory::InProject("AGENTS.md"),
            Memory::InProject(".github/copilot-instructions.md"),
            Memory::InProject(".github/instructions/**/*.instructions.md"),
        ]
    }
}

enum Place<'a> {
    /// The file that names the folder behind a workspace's hash.
    Workspace(&'a str),
    Chat {
        file: &'a str,
        id: &'a str,
        workspace: Option<&'a str>,
    },
}

fn locate(relative: &str) -> Option<Place<'_>> {
    let (workspace, file) = match relative.split('/').collect::<Vec<_>>()[..] {
        ["workspaceStorage", hash, "workspace.json"] => return Some(Place::Workspace(hash)),
        ["workspaceStorage", hash, "chatSessions", file] => (Some(hash), file),
        ["globalStorage", "emptyWindowChatSessions" | "transferredChatSessions", file] => (None, file),
        _ => return None,
    };
    let id = file.strip_suffix(".jsonl").or_else(|| file.strip_suffix(".json")).filter(|_| !file.starts_with('.'))?;
    Some(Place::Chat { file, id, workspace })
}
