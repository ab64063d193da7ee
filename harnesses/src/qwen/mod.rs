//! Qwen Code. Checked against 0.24.4.

mod records;
#[cfg(test)]
mod tests;
mod transcript;

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::json::Field;
use crate::mcp::{Servers, Switch};
use crate::{
    Fact, FileInfo, Harness, Layout, Memory, Parser, Record, Resume, SessionName, StateError, TitleRank, places,
};

const HOME_VARIABLE: &str = "QWEN_HOME";
/// Moves the conversations and leaves the settings.
const RUNTIME_VARIABLE: &str = "QWEN_RUNTIME_DIR";

pub struct Qwen;

impl Harness for Qwen {
    fn name(&self) -> &'static str {
        "qwen"
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["qwen-code"]
    }

    fn label(&self) -> &'static str {
        "Qwen Code"
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        let home = places::from_env(HOME_VARIABLE).or_else(|| places::in_home(".qwen"));
        let runtime = places::from_env(RUNTIME_VARIABLE).filter(|runtime| Some(runtime) != home.as_ref());
        runtime.into_iter().chain(home).collect()
    }

    fn home_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE, RUNTIME_VARIABLE]
    }

    fn folders(&self) -> &'static [&'static str] {
        &["projects"]
    }

    fn skips(&self, relative: &str) -> bool {
        relative.split('/').nth(2).is_some_and(|folder| !matches!(folder, "chats" | "subagents"))
    }

    fn classify(&self, relative: &str) -> Option<FileInfo> {
        match relative.split('/').collect::<Vec<_>>()[..] {
            ["projects", _, "chats", file] | ["projects", _, "chats", "archive", file] => {
                let id = file.strip_suffix(".jsonl").filter(|id| !id.is_empty() && !id.contains('.'))?;
                Some(FileInfo::new(file, Layout::Lines).of(id))
            }
            ["projects", _, "subagents", parent, file] => {
                let named = file.strip_prefix("agent-")?;
                let (id, layout) = match named.strip_suffix(".jsonl") {
                    Some(id) => (id, Layout::Lines),
                    None => (named.strip_suffix(".meta.json")?, Layout::Whole),
                };
                let session = Some(SessionName::within(id, parent));
                Some(FileInfo { session, ..FileInfo::new(format!("{parent}/{file}"), layout) })
            }
            _ => None,
        }
    }

    fn parser(&self, relative: &str, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        if relative.ends_with(".meta.json") {
            return Ok(Box::new(SubagentDetails));
        }
        let scope = self.classify(relative).and_then(|info| info.session).map(|session| session.scope);
        Ok(Box::new(transcript::Transcript::new(scope.filter(|parent| !parent.is_empty()), state)?))
    }

    fn folder_aliases(&self, folder: &str) -> Vec<String> {
        vec![folder.replace(|c: char| !c.is_ascii_alphanumeric(), "-")]
    }

    fn mcp_servers(&self) -> Option<Servers> {
        let files = |home: &Path| {
            let has_only_sessions =
                Qwen.default_homes().split_last().is_some_and(|(_, moved)| moved.iter().any(|dir| dir == home));
            if has_only_sessions { Vec::new() } else { vec![home.join("settings.json")] }
        };
        Some(Servers { switches: &[Switch { file: None, keys: &["mcp", "excluded"] }], ..Servers::usual(files) })
    }

    fn memories(&self) -> &'static [Memory] {
        &[
            Memory::InHome("QWEN.md"),
            Memory::InHome("memories/**/*"),
            Memory::ByAlias { under: "projects", files: "memory/**/*" },
            Memory::InProject("QWEN.md"),
            Memory::InProject(".qwen/QWEN.local.md"),
            Memory::InProject(".qwen/team-memory/**/*"),
        ]
    }

    fn resume(&self, native_id: &str, relative: &str) -> Option<Resume> {
        let is_chat = relative.split('/').nth(2) == Some("chats");
        is_chat.then(|| Resume::new(["qwen", "--resume", native_id]).with_home_in(RUNTIME_VARIABLE))
    }
}

struct SubagentDetails;

impl Parser for SubagentDetails {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        #[derive(Deserialize)]
        struct Details<'a> {
            #[serde(default, borrow)]
            description: Field<'a>,
        }
        let title = serde_json::from_str::<Details>(raw)?.description.string();
        let facts = title.map(|title| Fact::Title(TitleRank::Generated, title)).into_iter().collect();
        Ok(Record { facts, ..Record::default() })
    }
}
