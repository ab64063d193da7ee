//! Cursor: the editor's database, the CLI's stores and the transcripts that shadow both. It publishes no schema.

mod bubbles;
mod cli;
mod cli_store;
mod editor;
mod editor_store;
mod limits;
#[cfg(test)]
mod tests;
mod text;
mod transcript;
mod workspaces;

use std::path::PathBuf;
use std::time::Duration;

use md5::{Digest, Md5};

use crate::limits::Meter;
use crate::mcp::{self, Servers};
use crate::{
    FileInfo, Harness, Layout, Memory, Message, Parser, Record, Resume, RowsPath, StateError, Store, load_state, places,
};
use transcript::Transcript;

const HOME_VARIABLE: &str = "CURSOR_CONFIG_DIR";
const TRANSCRIPTS: &str = "agent-transcripts";
/// Members of a conversation's own record.
const SECRETS: &[&str] = &["blobEncryptionKey", "speculativeSummarizationEncryptionKey"];

pub struct Cursor;

impl Harness for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn label(&self) -> &'static str {
        "Cursor"
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        let agent = places::from_env(HOME_VARIABLE).or_else(|| places::in_home(".cursor"));
        let homes = [agent, places::in_xdg_config("cursor"), places::in_app_data("Cursor/User/globalStorage")];
        homes.into_iter().flatten().collect()
    }

    fn home_variables(&self) -> &'static [&'static str] {
        &[HOME_VARIABLE, "XDG_CONFIG_HOME"]
    }

    fn folders(&self) -> &'static [&'static str] {
        &["projects", "chats", "acp-sessions"]
    }

    fn skips(&self, relative: &str) -> bool {
        relative.starts_with("projects/") && relative.split('/').nth(2).is_some_and(|folder| folder != TRANSCRIPTS)
    }

    fn keeps_files_open(&self) -> bool {
        true
    }

    fn time_limit(&self) -> Duration {
        Duration::from_mins(30)
    }

    fn classify(&self, relative: &str) -> Option<FileInfo> {
        Some(match locate(relative)? {
            Place::Editor => FileInfo::new(relative, Layout::Store).ranked(4),
            Place::Cli { id, .. } => FileInfo::new(format!("{id}/store.db"), Layout::Store).ranked(3),
            Place::Transcript(file) if file.is_text => {
                FileInfo::new(format!("{}.txt", file.id), Layout::Whole).of(file.id).ranked(1)
            }
            Place::Transcript(file) => FileInfo::new(format!("{}.jsonl", file.id), Layout::Lines).of(file.id).ranked(2),
        })
    }

    fn store(&self, relative: &str) -> Option<&'static dyn Store> {
        match locate(relative)? {
            Place::Editor => Some(&editor_store::EditorStore),
            Place::Cli { .. } => Some(&cli_store::CliStore),
            Place::Transcript(_) => None,
        }
    }

    fn parser(&self, relative: &str, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(match locate(RowsPath::parse(relative).map_or(relative, |rows| rows.store)) {
            Some(Place::Transcript(file)) => Box::new(Transcript::new(&file, state)?),
            Some(Place::Cli { folder_hash, .. }) => Box::new(cli::CliRows::new(folder_hash, state)?),
            _ => Box::new(load_state::<editor::EditorRows>(state)?),
        })
    }

    /// Accounts of the slug differ on whether only slashes become dashes.
    fn folder_aliases(&self, folder: &str) -> Vec<String> {
        let words: Vec<_> = folder.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
        let slashes_only = folder.trim_start_matches('/').replace('/', "-");
        let mut aliases = vec![hex::encode(Md5::digest(folder)), words.join("-"), slashes_only];
        aliases.dedup();
        aliases
    }

    fn meter(&self) -> Option<&'static dyn Meter> {
        Some(&limits::Limits)
    }

    fn mcp_servers(&self) -> Option<Servers> {
        Some(Servers::usual(|home| match mcp::apart(&Cursor, home, [places::in_home(".cursor/mcp.json")]) {
            usual if usual.is_empty() && home.join("projects").is_dir() => vec![home.join("mcp.json")],
            usual => usual,
        }))
    }

    fn memories(&self) -> &'static [Memory] {
        &[
            Memory::InHome("rules/**/*"),
            Memory::InProject(".cursor/rules/**/*"),
            Memory::InProject(".cursorrules"),
            Memory::InProject("AGENTS.md"),
        ]
    }

    fn resume(&self, native_id: &str, relative: &str) -> Option<Resume> {
        let resume = || Resume::new(["cursor-agent", "--resume", native_id]).with_home_in(HOME_VARIABLE);
        relative.starts_with("chats/").then(resume)
    }
}

enum Place<'a> {
    Editor,
    Cli { id: &'a str, folder_hash: Option<&'a str> },
    Transcript(TranscriptPath<'a>),
}

struct TranscriptPath<'a> {
    slug: &'a str,
    id: &'a str,
    parent: Option<&'a str>,
    is_text: bool,
}

fn locate(relative: &str) -> Option<Place<'_>> {
    let (slug, parent, file) = match relative.split('/').collect::<Vec<_>>()[..] {
        ["state.vscdb"] => return Some(Place::Editor),
        ["chats", hash, id, "store.db"] => return Some(Place::Cli { id, folder_hash: Some(hash) }),
        ["acp-sessions", id, "store.db"] => return Some(Place::Cli { id, folder_hash: None }),
        ["projects", slug, TRANSCRIPTS, file] | ["projects", slug, TRANSCRIPTS, _, file] => (slug, None, file),
        ["projects", slug, TRANSCRIPTS, parent, "subagents", file] => (slug, Some(parent), file),
        _ => return None,
    };
    let (id, ending) = file.rsplit_once('.').filter(|_| !file.starts_with('.'))?;
    let transcript = TranscriptPath { slug, id, parent, is_text: ending == "txt" };
    matches!(ending, "txt" | "jsonl").then_some(Place::Transcript(transcript))
}

/// The table of an exported row, which tells how to read the rest.
pub(crate) fn table_of(row: &str) -> &str {
    row.strip_prefix(r#"{"$table":""#).and_then(|rest| rest.split_once('"')).map_or("", |(table, _)| table)
}

/// For a record without usage, read from text that had to be decoded first.
fn owned(record: Record) -> Record<'static> {
    let messages = record.messages.into_iter().map(Message::into_owned).collect();
    let Record { session, time, facts, unknown, .. } = record;
    Record { session, time, messages, usage: Vec::new(), facts, unknown }
}
