//! Factory's Droid.

#[cfg(test)]
mod tests;
mod totals;
mod transcript;

use std::path::PathBuf;

use serde_json::json;

use crate::mcp::Servers;
use crate::{FileInfo, Harness, Key, Layout, Memory, Parser, Resume, StateError, places};
use totals::Totals;
use transcript::Transcript;

const HOME_VARIABLE: &str = "FACTORY_DIR";

pub struct Droid;

impl Harness for Droid {
    fn name(&self) -> &'static str {
        "droid"
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["factory"]
    }

    fn label(&self) -> &'static str {
        "Factory Droid"
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        places::from_env(HOME_VARIABLE).or_else(|| places::in_home(".factory")).into_iter().collect()
    }

    fn home_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE]
    }

    fn folders(&self) -> &'static [&'static str] {
        &["sessions"]
    }

    fn classify(&self, relative: &str) -> Option<FileInfo> {
        locate(relative).map(|(file, id, layout)| FileInfo::new(file, layout).of(id))
    }

    fn sums_requests(&self) -> bool {
        true
    }

    fn parser(&self, relative: &str, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(match locate(relative) {
            Some((_, id, Layout::Whole)) => Box::new(Totals(Key::of(id))),
            _ => Box::new(crate::load_state::<Transcript>(state)?),
        })
    }

    fn mcp_servers(&self) -> Option<Servers> {
        Some(Servers { defaults: json!({ "type": "stdio" }), ..Servers::usual(|home| vec![home.join("mcp.json")]) })
    }

    fn memories(&self) -> &'static [Memory] {
        &[Memory::InHome("AGENTS.md"), Memory::InProject("AGENTS.md")]
    }

    fn resume(&self, native_id: &str, _relative: &str) -> Option<Resume> {
        Some(Resume::new(["droid", "--resume", native_id]))
    }
}

/// A file's name, its session and its layout. Older releases have no folder for each project.
fn locate(relative: &str) -> Option<(&str, &str, Layout)> {
    let inside = relative.strip_prefix("sessions/")?;
    let file = inside.split_once('/').map_or(inside, |(_, file)| file);
    let with = |ending, layout| Some((file, file.strip_suffix(ending)?, layout));
    let found = with(".jsonl", Layout::Lines).or_else(|| with(".settings.json", Layout::Whole));
    found.filter(|_| !file.starts_with('.') && !file.contains('/'))
}
