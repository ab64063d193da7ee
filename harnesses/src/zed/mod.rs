//! Zed's own agent. Written from its source, for threads of version 0.3.0 and the two before it.

mod records;
mod store;
#[cfg(test)]
mod tests;
mod thread;

use std::path::{Path, PathBuf};

use crate::mcp::{self, Servers};
use crate::{FileInfo, Harness, Layout, Memory, Parser, StateError, Store, places};

const DATABASE: &str = "threads.db";

pub struct Zed;

impl Harness for Zed {
    fn name(&self) -> &'static str {
        "zed"
    }

    fn label(&self) -> &'static str {
        "Zed"
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        if cfg!(target_os = "macos") {
            return places::in_app_data("Zed/threads").into_iter().collect();
        }
        let flatpak = places::in_home(".var/app/dev.zed.Zed/data/zed/threads");
        places::in_xdg_data("zed/threads").into_iter().chain(flatpak).collect()
    }

    fn home_variables(&self) -> &'static [&'static str] {
        &["XDG_DATA_HOME"]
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
        Some(&store::Threads)
    }

    fn sums_requests(&self) -> bool {
        true
    }

    fn parser(&self, _relative: &str, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(Box::new(crate::load_state::<thread::Thread>(state)?))
    }

    fn mcp_servers(&self) -> Option<Servers> {
        let files = |home: &Path| {
            let settings = match places::in_home(".var/app/dev.zed.Zed").filter(|flatpak| home.starts_with(flatpak)) {
                Some(flatpak) => Some(flatpak.join("config/zed/settings.json")),
                None if cfg!(target_os = "macos") => places::in_home(".config/zed/settings.json"),
                None => places::in_xdg_config("zed/settings.json"),
            };
            mcp::apart(&Zed, home, [settings])
        };
        Some(Servers { tables: &[&["context_servers"]], ..Servers::usual(files) })
    }

    fn memories(&self) -> &'static [Memory] {
        &[Memory::InXdgConfig("zed/AGENTS.md"), Memory::InProject(".rules"), Memory::InProject("AGENTS.md")]
    }
}
