//! Cline, and the Roo Code and Kilo Code extensions that descend from it. Checked against the Cline CLI 3.0.76.

mod session;
mod side_files;
mod task;
#[cfg(test)]
mod tests;
mod tools;

use std::path::{Path, PathBuf};

use crate::mcp::{Lock, Servers};
use crate::{FileInfo, Harness, Layout, Memory, Parser, Resume, StateError, places};
use session::Session;
use side_files::SideFile;
use task::Task;

const DATA_VARIABLE: &str = "CLINE_DATA_DIR";
const ROOT_VARIABLE: &str = "CLINE_DIR";
const SESSIONS_VARIABLE: &str = "CLINE_SESSION_DATA_DIR";

pub struct Cline {
    name: &'static str,
    label: &'static str,
    extension: &'static str,
    /// Only Cline itself has the CLI. Its descendants also count input tokens in another way.
    is_original: bool,
    memories: &'static [Memory],
}

pub static CLINE: Cline = Cline {
    name: "cline",
    label: "Cline",
    extension: "saoudrizwan.claude-dev",
    is_original: true,
    memories: &[
        Memory::InUserHome(".cline/rules/**/*"),
        Memory::InUserHome("Cline/Rules/**/*"),
        Memory::InUserHome("Documents/Cline/Rules/**/*"),
        Memory::InUserHome(".agents/AGENTS.md"),
        Memory::InProject("AGENTS.md"),
        Memory::InProject(".clinerules"),
        Memory::InProject(".clinerules/**/*.md"),
        Memory::InProject(".cline/rules/**/*"),
    ],
};

pub static ROO: Cline = Cline {
    name: "roo",
    label: "Roo Code",
    extension: "rooveterinaryinc.roo-cline",
    is_original: false,
    memories: &[
        Memory::InUserHome(".roo/rules*/**/*"),
        Memory::InProject("AGENTS.md"),
        Memory::InProject("AGENT.md"),
        Memory::InProject(".roorules*"),
        Memory::InProject(".roo/rules*/**/*"),
    ],
};

pub static KILO_EXTENSION: Cline = Cline {
    name: "kilo-extension",
    label: "Kilo Code extension",
    extension: "kilocode.kilo-code",
    is_original: false,
    memories: &[
        Memory::InUserHome(".kilocode/rules*/**/*"),
        Memory::InProject("AGENTS.md"),
        Memory::InProject(".kilocoderules*"),
        Memory::InProject(".kilocode/rules*/**/*"),
    ],
};

impl Harness for Cline {
    fn name(&self) -> &'static str {
        self.name
    }

    fn label(&self) -> &'static str {
        self.label
    }

    fn parser_version(&self) -> u32 {
        2
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        let mut homes = if self.is_original { cli_homes() } else { Vec::new() };
        homes.extend(places::in_editors(&format!("globalStorage/{}", self.extension)));
        homes
    }

    fn home_variables(&self) -> &'static [&'static str] {
        if self.is_original { &[ROOT_VARIABLE, DATA_VARIABLE, SESSIONS_VARIABLE] } else { &[] }
    }

    fn folders(&self) -> &'static [&'static str] {
        if self.is_original { &["sessions", "tasks"] } else { &["tasks"] }
    }

    /// A task's folder can hold a git repository of checkpoints.
    fn skips(&self, relative: &str) -> bool {
        relative.split('/').count() > 2
    }

    fn classify(&self, relative: &str) -> Option<FileInfo> {
        let (id, place) = self.locate(relative)?;
        let read = FileInfo::new(relative, Layout::Whole);
        Some(match place {
            Place::Messages => read.of(id).ranked(2),
            Place::Subagent(subagent) => read.of(&subagent),
            Place::Task => read.of(id).ranked(1),
            // Files are shown in the order of their names, and a summary reads best after what it sums up.
            Place::Side(SideFile::Compaction) => FileInfo::new(format!("summaries/{id}"), Layout::Whole).of(id),
            Place::Side(_) => read.of(id),
            Place::Other => FileInfo::new(relative, Layout::Opaque).rewritten().of(id),
        })
    }

    fn parser(&self, relative: &str, _: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(match self.locate(relative) {
            Some((parent, Place::Subagent(_))) => Box::new(Session::of_subagent(parent)),
            Some((_, Place::Task)) => Box::new(Task::new(!self.is_original)),
            Some((_, Place::Side(file))) => Box::new(file),
            _ => Box::new(Session::default()),
        })
    }

    fn mcp_servers(&self) -> Option<Servers> {
        let files = |home: &Path| {
            let has_only_sessions = cli_homes().iter().skip(1).any(|dir| dir == home);
            if has_only_sessions { Vec::new() } else { vec![home.join("settings/cline_mcp_settings.json")] }
        };
        Some(match self.is_original {
            true => {
                Servers { moved_into: Some("transport"), lock: Some(Lock::FolderWithOwner), ..Servers::usual(files) }
            }
            false => Servers::usual(|home| vec![home.join("settings/mcp_settings.json")]),
        })
    }

    fn memories(&self) -> &'static [Memory] {
        self.memories
    }

    fn resume(&self, native_id: &str, relative: &str) -> Option<Resume> {
        let (id, _) = self.locate(relative).filter(|_| relative.starts_with("sessions/"))?;
        (id == native_id).then(|| Resume::new(["cline", "--id", native_id]).with_home_in(DATA_VARIABLE))
    }
}

fn cli_homes() -> Vec<PathBuf> {
    let root = || places::from_env(ROOT_VARIABLE).or_else(|| places::in_home(".cline"));
    let data = places::from_env(DATA_VARIABLE).or_else(|| Some(root()?.join("data")));
    // A home's folders have fixed names, so a moved one is found only if it keeps its name.
    let moved = places::from_env(SESSIONS_VARIABLE).filter(|sessions| sessions.ends_with("sessions"));
    let moved =
        moved.and_then(|sessions| Some(sessions.parent()?.to_owned())).filter(|home| Some(home) != data.as_ref());
    data.into_iter().chain(moved).collect()
}

enum Place {
    Messages,
    /// With the id that the CLI gives it.
    Subagent(String),
    Task,
    Side(SideFile),
    Other,
}

impl Cline {
    /// The id of the session or task in whose folder a file is, and its part there.
    fn locate<'p>(&self, relative: &'p str) -> Option<(&'p str, Place)> {
        let [folder, id, file] = relative.split('/').collect::<Vec<_>>()[..] else { return None };
        let place = match (folder, file) {
            ("sessions", _) if self.is_original && !file.starts_with('.') => match file.strip_prefix(id) {
                Some(".messages.json") => Place::Messages,
                Some(".json") => Place::Side(SideFile::Manifest),
                Some(".compaction.json") => Place::Side(SideFile::Compaction),
                _ => Place::Subagent(match file.strip_suffix(".messages.json")? {
                    teammate if teammate.contains("__") => format!("{id}__teamtask__{teammate}"),
                    agent => format!("{id}__{agent}"),
                }),
            },
            ("tasks", "ui_messages.json") => Place::Task,
            ("tasks", "api_conversation_history.json") => Place::Side(SideFile::Requests),
            ("tasks", "history_item.json") => Place::Side(SideFile::HistoryItem),
            ("tasks", "task_metadata.json" | "context_history.json") => Place::Other,
            _ => return None,
        };
        Some((id, place))
    }
}
