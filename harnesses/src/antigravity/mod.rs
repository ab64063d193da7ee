//! Google Antigravity: the `agy` CLI, the app and the IDE. It publishes no schema.

mod attachments;
mod folders;
mod limits;
mod log;
#[cfg(test)]
mod tests;
mod text;
mod transcript;
mod usage;

use std::path::PathBuf;

use crate::limits::Meter;
use crate::mcp::{self, Servers};
use crate::{FileInfo, Harness, Layout, Memory, Parser, Resume, RowsPath, StateError, Store, Writing, places};
use attachments::Attachment;
use folders::{History, LatestConversations};
use transcript::Transcript;

const ROOTS: [&str; 3] = [".gemini/antigravity-cli", ".gemini/antigravity", ".gemini/antigravity-ide"];
const GENERATED: &str = ".system_generated";

pub struct Antigravity;

impl Harness for Antigravity {
    fn name(&self) -> &'static str {
        "antigravity"
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["agy"]
    }

    fn label(&self) -> &'static str {
        "Antigravity"
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        ROOTS.into_iter().filter_map(places::in_home).collect()
    }

    fn folders(&self) -> &'static [&'static str] {
        &["brain", "conversations", "implicit", "cache", "log"]
    }

    /// A conversation's scratch folder can hold whole projects.
    fn skips(&self, relative: &str) -> bool {
        let parts: Vec<_> = relative.split('/').collect();
        !matches!(parts[..], [_] | ["brain", _] | ["brain", _, GENERATED] | ["brain", _, GENERATED, "logs" | "tasks"])
    }

    fn keeps_files_open(&self) -> bool {
        true
    }

    /// A session's files are shown in the order of their names, so the transcript's sorts first.
    fn classify(&self, relative: &str) -> Option<FileInfo> {
        let inside = |id, name, layout| FileInfo::new(format!("{id}/{name}"), layout).of(id);
        Some(match locate(relative)? {
            Place::Transcript { id, is_full } => {
                let (ending, rank) = if is_full { ("full.jsonl", 3) } else { ("jsonl", 2) };
                let info = FileInfo::new(format!("{id}.{ending}"), Layout::Whole).of(id).ranked(rank);
                FileInfo { writing: Writing::Appends, ..info }
            }
            // A transcript has the calls that wrote these.
            Place::Document { id, name } => inside(id, name, Layout::Whole).ranked(1),
            Place::TaskLog { id, name } => FileInfo { writing: Writing::Appends, ..inside(id, name, Layout::Whole) },
            Place::Kept(Some(id)) => FileInfo::new(relative, Layout::Opaque).of(id).rewritten(),
            Place::Kept(None) => FileInfo::new(relative, Layout::Opaque).rewritten(),
            Place::Database | Place::Log => FileInfo::new(relative, Layout::Store),
            Place::History => FileInfo { is_shared: true, ..FileInfo::new(relative, Layout::Lines) },
            Place::LatestConversations => FileInfo::new(relative, Layout::Whole),
        })
    }

    fn store(&self, relative: &str) -> Option<&'static dyn Store> {
        match locate(relative)? {
            Place::Database => Some(&usage::Generations),
            Place::Log => Some(&log::Log),
            _ => None,
        }
    }

    fn parser(&self, relative: &str, _: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(match locate(RowsPath::parse(relative).map_or(relative, |rows| rows.store)) {
            Some(Place::Transcript { id, is_full }) => Box::new(Transcript::new(id, is_full)),
            Some(Place::Log) => Box::new(log::Log),
            Some(Place::Document { name, .. }) => Box::new(Attachment::Document(name.to_owned())),
            Some(Place::TaskLog { name, .. }) => Box::new(Attachment::TaskLog(name.to_owned())),
            Some(Place::History) => Box::new(History),
            Some(Place::LatestConversations) => Box::<LatestConversations>::default(),
            _ => Box::new(usage::Generations),
        })
    }

    fn meter(&self) -> Option<&'static dyn Meter> {
        Some(&limits::Limits)
    }

    fn mcp_servers(&self) -> Option<Servers> {
        Some(Servers::usual(|home| mcp::apart(&Antigravity, home, [places::in_home(".gemini/config/mcp_config.json")])))
    }

    fn memories(&self) -> &'static [Memory] {
        &[
            Memory::InUserHome(".gemini/GEMINI.md"),
            Memory::InHome("knowledge/**/*"),
            Memory::Except("knowledge.lock"),
            Memory::InProject("AGENTS.md"),
            Memory::InProject(".agents/rules/**/*.md"),
            Memory::InProject(".agent/rules/**/*.md"),
        ]
    }

    fn resume(&self, native_id: &str, relative: &str) -> Option<Resume> {
        let has_transcript = matches!(locate(relative), Some(Place::Transcript { .. }));
        has_transcript.then(|| Resume::new(["agy", "--conversation", native_id]))
    }
}

enum Place<'a> {
    Transcript {
        id: &'a str,
        is_full: bool,
    },
    Document {
        id: &'a str,
        name: &'a str,
    },
    TaskLog {
        id: &'a str,
        name: &'a str,
    },
    /// An encrypted conversation, or a document's details and earlier versions.
    Kept(Option<&'a str>),
    Database,
    Log,
    History,
    LatestConversations,
}

fn locate(relative: &str) -> Option<Place<'_>> {
    Some(match relative.split('/').collect::<Vec<_>>()[..] {
        [.., name] if name.starts_with('.') => return None,
        ["history.jsonl"] => Place::History,
        ["cache", "last_conversations.json"] => Place::LatestConversations,
        ["conversations", name] if name.ends_with(".db") => Place::Database,
        ["conversations", name] => Place::Kept(Some(name.strip_suffix(".pb")?)),
        ["log", name] if name.starts_with("cli-") && name.ends_with(".log") => Place::Log,
        ["implicit", name] if name.ends_with(".pb") => Place::Kept(None),
        ["brain", id, name] if name.ends_with(".md") => Place::Document { id, name },
        ["brain", id, name] if name.ends_with(".md.metadata.json") || name.contains(".md.resolved") => {
            Place::Kept(Some(id))
        }
        ["brain", id, GENERATED, "logs", "transcript_full.jsonl"] => Place::Transcript { id, is_full: true },
        ["brain", id, GENERATED, "logs", "transcript.jsonl"] => Place::Transcript { id, is_full: false },
        ["brain", id, GENERATED, "tasks", name] if name.ends_with(".log") => Place::TaskLog { id, name },
        _ => return None,
    })
}
