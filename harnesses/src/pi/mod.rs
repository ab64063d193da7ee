//! pi. Checked against 1.11.0.

mod records;
mod session;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::mcp::Servers;
use crate::{FileInfo, Harness, Layout, Memory, Parser, Resume, SessionName, StateError, places};

const HOME_VARIABLE: &str = "PI_CODING_AGENT_DIR";
/// Names a folder that holds the session files directly.
const SESSIONS_VARIABLE: &str = "PI_CODING_AGENT_SESSION_DIR";
const UUID_LENGTH: usize = 36;

pub struct Pi;

impl Harness for Pi {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn label(&self) -> &'static str {
        "pi"
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        let home = places::from_env(HOME_VARIABLE).or_else(|| places::in_home(".pi/agent"));
        let is_covered =
            |dir: &PathBuf| home.as_ref().is_some_and(|home| dir == home || dir.starts_with(home.join("sessions")));
        let sessions = places::from_env(SESSIONS_VARIABLE).filter(|dir| !is_covered(dir));
        home.into_iter().chain(sessions).collect()
    }

    fn home_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE, SESSIONS_VARIABLE]
    }

    fn folders(&self) -> &'static [&'static str] {
        &["sessions"]
    }

    fn classify(&self, relative: &str) -> Option<FileInfo> {
        let name = relative.rsplit('/').next().filter(|name| *name == relative || relative.starts_with("sessions/"))?;
        Some(FileInfo { session: Some(session_in(name)?), ..FileInfo::new(name, Layout::Lines) })
    }

    fn parser(&self, _relative: &str, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(Box::new(crate::load_state::<session::Session>(state)?))
    }

    fn mcp_servers(&self) -> Option<Servers> {
        let files = |home: &Path| {
            let has_only_sessions = Pi.default_homes().iter().skip(1).any(|dir| dir == home);
            if has_only_sessions { Vec::new() } else { vec![home.join("mcp.json")] }
        };
        // Without it, only scripts can call the tools.
        Some(Servers { defaults: json!({ "exposure": "direct" }), ..Servers::usual(files) })
    }

    fn memories(&self) -> &'static [Memory] {
        &[
            Memory::InHome("AGENTS.md"),
            Memory::InHome("AGENTS.override.md"),
            Memory::InHome("CLAUDE.md"),
            Memory::InHome("SYSTEM.md"),
            Memory::InHome("APPEND_SYSTEM.md"),
            Memory::InProject("AGENTS.md"),
            Memory::InProject("AGENTS.override.md"),
            Memory::InProject("CLAUDE.md"),
            Memory::InProject(".pi/SYSTEM.md"),
            Memory::InProject(".pi/APPEND_SYSTEM.md"),
        ]
    }

    fn resume(&self, native_id: &str, relative: &str) -> Option<Resume> {
        let variable = if relative.contains('/') { HOME_VARIABLE } else { SESSIONS_VARIABLE };
        Some(Resume::new(["pi", "--session", native_id]).with_home_in(variable))
    }
}

/// The session in a file named `<time>_<id>.jsonl`. An id that the user chose may be in use in other projects too.
fn session_in(name: &str) -> Option<SessionName> {
    let (time, id) = name.strip_suffix(".jsonl")?.split_once('_')?;
    let is_session = time.starts_with(|c: char| c.is_ascii_digit()) && time.ends_with('Z') && !id.is_empty();
    is_session.then(|| SessionName::within(id, if id.len() == UUID_LENGTH { "" } else { time }))
}
