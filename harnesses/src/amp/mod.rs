//! Amp, as far as it keeps threads on this machine.

#[cfg(test)]
mod tests;
mod thread;

use std::path::PathBuf;

use crate::mcp::{self, Servers};
use crate::{FileInfo, Harness, Layout, Memory, Parser, Resume, StateError, places};
use thread::Thread;

pub struct Amp;

impl Harness for Amp {
    fn name(&self) -> &'static str {
        "amp"
    }

    fn label(&self) -> &'static str {
        "Amp"
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        places::in_xdg_data("amp").into_iter().collect()
    }

    fn home_variables(&self) -> &'static [&'static str] {
        &["XDG_DATA_HOME"]
    }

    fn folders(&self) -> &'static [&'static str] {
        &["threads"]
    }

    fn classify(&self, relative: &str) -> Option<FileInfo> {
        thread_id(relative).map(|id| FileInfo::new(id, Layout::Whole).of(id))
    }

    fn parser(&self, relative: &str, _: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(Box::new(Thread::new(thread_id(relative).unwrap_or_default())))
    }

    fn mcp_servers(&self) -> Option<Servers> {
        Some(Servers {
            tables: &[&["amp.mcpServers"]],
            ..Servers::usual(|home| {
                mcp::apart(&Amp, home, ["amp/settings.json", "amp/settings.jsonc"].map(places::in_xdg_config))
            })
        })
    }

    fn memories(&self) -> &'static [Memory] {
        &[
            Memory::InXdgConfig("amp/AGENTS.md"),
            Memory::InXdgConfig("AGENTS.md"),
            Memory::InProject("AGENTS.md"),
            Memory::InProject("AGENT.md"),
        ]
    }

    fn resume(&self, native_id: &str, _relative: &str) -> Option<Resume> {
        Some(Resume::new(["amp", "threads", "continue", native_id]))
    }
}

fn thread_id(relative: &str) -> Option<&str> {
    relative.strip_prefix("threads/")?.strip_suffix(".json").filter(|id| !id.starts_with('.') && !id.contains('/'))
}
