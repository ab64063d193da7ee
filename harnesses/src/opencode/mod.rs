//! OpenCode, and Kilo, which is built on it. Checked against OpenCode 2.2.5, 1.19.5 and 1.1.65.
//!
//! One home can hold three generations of a session: a tree of JSON files, the tables of 1.x and those of 2.x.

mod conversation;
mod database;
mod limits;
mod outputs;
mod put_back;
mod quoted;
mod records;
#[cfg(test)]
mod tests;
mod tools;
mod tree;
mod usage;

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::limits::Meter;
use crate::mcp::{self, Servers};
use crate::{FileInfo, Harness, Layout, Memory, Parser, Resume, RowsPath, StateError, Store, Writing, places};

/// The member in which a failed request keeps the provider's headers, cookies included.
const HEADERS: &str = "responseHeaders";

pub struct OpenCode {
    /// Also the name of the program, its data folder and its database.
    name: &'static str,
    label: &'static str,
    /// What moves the data folder, and what moves the database.
    variables: &'static [&'static str; 2],
    settings: fn(&Path) -> Vec<PathBuf>,
    memories: &'static [Memory],
}

pub static OPENCODE: OpenCode = OpenCode {
    name: "opencode",
    label: "OpenCode",
    variables: &["XDG_DATA_HOME", "OPENCODE_DB"],
    settings: |home| {
        mcp::apart(&OPENCODE, home, ["opencode/opencode.json", "opencode/opencode.jsonc"].map(places::in_xdg_config))
    },
    memories: &[
        Memory::InXdgConfig("opencode/AGENTS.md"),
        Memory::InProject("AGENTS.md"),
        Memory::InProject("CLAUDE.md"),
    ],
};

pub static KILO: OpenCode = OpenCode {
    name: "kilo",
    label: "Kilo",
    variables: &["XDG_DATA_HOME", "KILO_DB"],
    settings: |home| mcp::apart(&KILO, home, ["kilo/kilo.json", "kilo/kilo.jsonc"].map(places::in_xdg_config)),
    memories: &[Memory::InXdgConfig("kilo/AGENTS.md"), Memory::InProject("AGENTS.md")],
};

/// The folder that a database is in, unless the environment has moved the database out of the data folder.
fn data_folder(database: &Path) -> PathBuf {
    let chooser = [&OPENCODE, &KILO].into_iter().find(|agent| agent.chosen_database().as_deref() == Some(database));
    chooser.and_then(|agent| places::in_xdg_data(agent.name)).unwrap_or_else(|| database.with_file_name(""))
}

impl OpenCode {
    /// The database that the environment names. A relative path starts at the data folder.
    fn chosen_database(&self) -> Option<PathBuf> {
        let [_, variable] = self.variables;
        let path = std::env::var_os(variable).filter(|path| !path.is_empty() && path != ":memory:")?;
        Some(places::in_xdg_data(self.name)?.join(path))
    }

    fn is_database(&self, name: &str) -> bool {
        let stem = name.strip_suffix(".db").filter(|_| !name.contains('/'));
        let program = stem.map(|stem| stem.split_once('-').map_or(stem, |(program, _channel)| program));
        program.is_some_and(|program| [self.name, OPENCODE.name].contains(&program))
            || self.chosen_database().is_some_and(|path| path.file_name().is_some_and(|chosen| chosen == name))
    }
}

impl Harness for OpenCode {
    fn name(&self) -> &'static str {
        self.name
    }

    fn label(&self) -> &'static str {
        self.label
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        let chosen = self.chosen_database().and_then(|path| Some(path.parent()?.to_owned()));
        let mut homes: Vec<_> = places::in_xdg_data(self.name).into_iter().chain(chosen).collect();
        homes.dedup();
        homes
    }

    fn home_variables(&self) -> &'static [&'static str] {
        self.variables
    }

    fn folders(&self) -> &'static [&'static str] {
        &["storage/session"]
    }

    fn keeps_files_open(&self) -> bool {
        true
    }

    fn classify(&self, relative: &str) -> Option<FileInfo> {
        match tree::session_id(relative) {
            // A session's file moves to another project's folder when its own folder becomes a repository.
            Some(id) => Some(FileInfo::new(format!("storage/{id}"), Layout::Store)),
            None => self.is_database(relative).then(|| FileInfo::new(relative, Layout::Store)),
        }
    }

    fn store(&self, relative: &str) -> Option<&'static dyn Store> {
        Some(if tree::session_id(relative).is_some() { &tree::Tree } else { &database::Database })
    }

    /// Archived rows must stay readable when the environment no longer names their database.
    fn describe(&self, relative: &str) -> Option<FileInfo> {
        let Some(rows) = RowsPath::parse(relative) else { return self.classify(relative) };
        let store = self.classify(rows.store).map_or_else(|| rows.store.to_owned(), |store| store.name);
        let info = FileInfo::new(format!("{store}/{}", rows.id), Layout::Lines).of(&rows.id);
        Some(FileInfo { writing: Writing::Database, ..info })
    }

    fn parser(&self, _relative: &str, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(Box::new(crate::load_state::<conversation::Conversation>(state)?))
    }

    fn meter(&self) -> Option<&'static dyn Meter> {
        (self.name() == "opencode").then_some(&limits::Limits)
    }

    fn mcp_servers(&self) -> Option<Servers> {
        Some(Servers {
            tables: &[&["mcp"], &["mcp", "servers"]],
            arguments: None,
            environment: "environment",
            defaults: json!({ "type": "local" }),
            ..Servers::usual(self.settings)
        })
    }

    fn memories(&self) -> &'static [Memory] {
        self.memories
    }

    fn resume(&self, native_id: &str, _relative: &str) -> Option<Resume> {
        Some(Resume::new([self.name, "--session", native_id]))
    }
}
