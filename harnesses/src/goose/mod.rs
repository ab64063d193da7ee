//! Goose. Written from its source, at schema 15 and later.

mod blocks;
mod rows;
mod store;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::mcp::{self, Servers, Syntax};
use crate::{FileInfo, Harness, Layout, Memory, Parser, Resume, StateError, Store, places};

const ROOT_VARIABLE: &str = "GOOSE_PATH_ROOT";
const DATABASE: &str = "sessions.db";

pub struct Goose;

impl Harness for Goose {
    fn name(&self) -> &'static str {
        "goose"
    }

    fn label(&self) -> &'static str {
        "Goose"
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        let moved = places::from_env(ROOT_VARIABLE).map(|root| root.join("data/sessions"));
        moved.or_else(|| places::in_xdg_data("goose/sessions")).into_iter().collect()
    }

    fn home_variables(&self) -> &'static [&'static str] {
        &[ROOT_VARIABLE, "XDG_DATA_HOME"]
    }

    fn folders(&self) -> &'static [&'static str] {
        &[]
    }

    fn keeps_files_open(&self) -> bool {
        true
    }

    fn classify(&self, relative: &str) -> Option<FileInfo> {
        (relative == DATABASE).then(|| FileInfo::new(relative, Layout::Store))
    }

    fn store(&self, _relative: &str) -> Option<&'static dyn Store> {
        Some(&store::Sessions)
    }

    fn sums_requests(&self) -> bool {
        true
    }

    fn parser(&self, _relative: &str, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(Box::new(crate::load_state::<rows::Conversation>(state)?))
    }

    fn mcp_servers(&self) -> Option<Servers> {
        let files = |home: &Path| {
            let moved = places::from_env(ROOT_VARIABLE).map(|root| root.join("config/config.yaml"));
            mcp::apart(&Goose, home, [moved.or_else(|| places::in_xdg_config("goose/config.yaml"))])
        };
        Some(Servers {
            syntax: Syntax::Yaml,
            tables: &[&["extensions"]],
            program: "cmd",
            environment: "envs",
            defaults: json!({ "type": "stdio", "name": mcp::NAME, "enabled": true, "timeout": 300 }),
            ..Servers::usual(files)
        })
    }

    fn memories(&self) -> &'static [Memory] {
        &[
            Memory::InXdgConfig("goose/.goosehints"),
            Memory::InXdgConfig("goose/AGENTS.md"),
            Memory::InXdgConfig("goose/memory/*.txt"),
            Memory::InUserHome(".agents/AGENTS.md"),
            Memory::InProject(".goosehints"),
            Memory::InProject("AGENTS.md"),
            Memory::InProject(".goose/memory/*.txt"),
        ]
    }

    fn resume(&self, native_id: &str, _relative: &str) -> Option<Resume> {
        Some(Resume::new(["goose", "session", "--resume", "--session-id", native_id]))
    }
}
