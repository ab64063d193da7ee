//! Finds the files in which agents keep what they have learned and what they are told.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use crate::{FileInfo, Harness, Home, Key, Kind, Message, Parser, Record, StateError, places};

/// The source under which the archive keeps memories, whichever agents read them.
pub const MEMORY_SOURCE: &str = "memory";

/// Where some of an agent's memory and instruction files are. The patterns are globs, whose `*` passes over hidden names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// Under each of the agent's homes.
    InHome(&'static str),
    /// Under the user's home folder.
    InUserHome(&'static str),
    /// Under `$XDG_CONFIG_HOME`, else `~/.config`.
    InXdgConfig(&'static str),
    /// In the agent's home, under a folder for each project whose name is a [`crate::Fact::FolderAlias`].
    ByAlias { under: &'static str, files: &'static str },
    /// In a folder that a session ran in, and in those above it up to its repository's root.
    InProject(&'static str),
    /// A file name that the other patterns match, but that is no memory.
    Except(&'static str),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owner {
    User,
    Project(PathBuf),
    /// A project that the agent names by a [`crate::Fact::FolderAlias`].
    Alias {
        source: &'static str,
        alias: String,
    },
}

#[derive(Debug, PartialEq, Eq)]
pub struct MemoryFile {
    pub owner: Owner,
    /// The sources that read it.
    pub agents: Vec<&'static str>,
}

/// Gathers memory files by their paths. The first owner that is found for a file stands.
pub struct MemorySearch<'a> {
    may_enter: &'a dyn Fn(&Path) -> bool,
    pub found: BTreeMap<PathBuf, MemoryFile>,
}

impl<'a> MemorySearch<'a> {
    pub fn new(may_enter: &'a dyn Fn(&Path) -> bool) -> MemorySearch<'a> {
        MemorySearch { may_enter, found: BTreeMap::new() }
    }

    pub fn in_home(&mut self, home: &Home) {
        for memory in home.harness.memories() {
            let (base, files) = match *memory {
                Memory::InHome(files) => (Some(home.dir.clone()), files),
                Memory::InUserHome(files) => (places::in_home(""), files),
                Memory::InXdgConfig(files) => (places::in_xdg_config(""), files),
                Memory::ByAlias { under, files } => {
                    for folder in matches(&home.dir.join(under), "*") {
                        let alias = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
                        self.add(home.harness, &folder, files, Owner::Alias { source: home.harness.name(), alias });
                    }
                    continue;
                }
                Memory::InProject(_) | Memory::Except(_) => continue,
            };
            base.iter().for_each(|base| self.add(home.harness, base, files, Owner::User));
        }
    }

    pub fn in_project(&mut self, folder: &Path, harnesses: &[&'static dyn Harness]) {
        for harness in harnesses {
            for memory in harness.memories() {
                if let Memory::InProject(files) = memory {
                    self.add(*harness, folder, files, Owner::Project(folder.to_owned()));
                }
            }
        }
    }

    fn add(&mut self, harness: &dyn Harness, base: &Path, files: &str, owner: Owner) {
        // A pattern can lead into a protected folder, such as Documents.
        if files.contains('/') && !(self.may_enter)(&base.join(files)) {
            return;
        }
        let is_excepted = |path: &Path| {
            harness.memories().iter().any(|memory| matches!(memory, Memory::Except(name) if path.ends_with(name)))
        };
        for path in matches(base, files).filter(|path| !is_excepted(path) && is_memory(path, base, &owner)) {
            let file =
                self.found.entry(path).or_insert_with(|| MemoryFile { owner: owner.clone(), agents: Vec::new() });
            if !file.agents.contains(&harness.name()) {
                file.agents.push(harness.name());
            }
        }
    }
}

fn matches(base: &Path, pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let base = Pattern::escape(base.to_string_lossy().trim_end_matches('/'));
    glob::glob_with(&format!("{base}/{pattern}"), options).into_iter().flatten().flatten()
}

/// People link instruction files to their dotfiles, and those are wanted. But a link in a cloned repository can lead to
/// a key, so there it is followed only to Markdown or to a file of its own name in the same folder.
fn is_memory(path: &Path, base: &Path, owner: &Owner) -> bool {
    let Some((target, base)) = path.canonicalize().ok().zip(base.canonicalize().ok()) else { return false };
    let endings: &[&str] = if *owner == Owner::User { &["md", "mdc", "markdown", "txt"] } else { &["md", "mdc"] };
    let is_prose =
        target.extension().is_some_and(|ending| endings.iter().any(|wanted| ending.eq_ignore_ascii_case(wanted)));
    target.is_file() && (is_prose || target.starts_with(base) && target.file_name() == path.file_name())
}

/// Reads archived memories: each is one message.
pub struct MemoryFiles;

impl Harness for MemoryFiles {
    fn name(&self) -> &'static str {
        MEMORY_SOURCE
    }

    fn label(&self) -> &'static str {
        "Memories"
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    fn folders(&self) -> &'static [&'static str] {
        &[]
    }

    fn classify(&self, _: &str) -> Option<FileInfo> {
        None
    }

    fn parser(&self, _: &str, _: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        Ok(Box::new(MemoryFiles))
    }
}

impl Parser for MemoryFiles {
    fn parse<'a>(&mut self, raw: &'a str) -> Result<Record<'a>, serde_json::Error> {
        Ok(Record { messages: vec![Message::new(Key::of("text"), Kind::Memory, raw)], ..Record::default() })
    }
}
