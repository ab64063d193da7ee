//! The memory files that were backed up, and their versions.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use super::restore::Chosen;
use super::{Archive, Filter, Restored, timestamp};
use crate::catalogue::contents::Contents;
use crate::catalogue::versions::{self, VersionRow};
use crate::catalogue::{FileId, SessionId, Sql};
use crate::folders::localised;
use crate::originals::MEMORY;
use crate::{Error, Result, mask};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Memory {
    #[serde(skip)]
    file: FileId,
    #[serde(skip)]
    pub(super) folder: Option<String>,
    pub id: String,
    pub path: PathBuf,
    /// The sources that read it.
    pub agents: Vec<String>,
    /// As for a session. `None` for a memory of the user's, or while the project is not known.
    pub project: Option<String>,
    #[serde(flatten)]
    pub newest: MemoryVersion,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MemoryVersion {
    /// Counts from 1.
    pub version: u32,
    /// When a backup first saw it.
    pub saved_at: Option<Timestamp>,
    pub bytes: u64,
    /// Whether it records that the file was gone.
    pub deleted: bool,
}

impl MemoryVersion {
    fn of(row: &VersionRow) -> MemoryVersion {
        let note = row.version.memory.as_ref();
        let (saved_at, deleted) = (timestamp(note.map(|note| note.seen_at)), note.is_some_and(|note| note.is_deleted));
        MemoryVersion { version: row.version.number, saved_at, bytes: row.version.length, deleted }
    }
}

impl Archive {
    /// By path, deleted ones too. The filter's sources are the agents that read them, and its times apply to the newest
    /// version.
    pub fn memories(&self, filter: &Filter) -> Result<Vec<Memory>> {
        let conditions = self.conditions(&Filter { sources: Vec::new(), ..filter.clone() })?;
        let mut memories = self.select_memories(&conditions.sql, conditions.params())?;
        memories.retain(|Memory { agents, newest: MemoryVersion { saved_at, .. }, .. }| {
            (filter.sources.is_empty() || agents.iter().any(|agent| filter.sources.contains(agent)))
                && filter.since <= *saved_at
                && filter.until.is_none_or(|until| *saved_at <= Some(until))
        });
        Ok(memories)
    }

    /// Finds a memory by its id, the start of that, its path, or the last parts of its path.
    pub fn memory(&self, wanted: &str) -> Result<Memory> {
        let (all, name) = (self.memories(&Filter::default())?, wanted.trim());
        let path = std::path::absolute(localised(name, None)).unwrap_or_default();
        let ways: [&dyn Fn(&&Memory) -> bool; 3] = [
            &|memory| memory.path == path,
            &|memory| !name.is_empty() && memory.id.starts_with(&name.to_lowercase()),
            &|memory| !name.is_empty() && memory.path.ends_with(name),
        ];
        match ways
            .iter()
            .map(|way| all.iter().filter(way).collect::<Vec<_>>())
            .find(|found| !found.is_empty())
            .as_deref()
        {
            Some([only]) => Ok(Memory::clone(only)),
            Some(several) => Err(Error::AmbiguousMemory {
                id: wanted.to_owned(),
                examples: several.iter().take(2).map(|memory| memory.path.display().to_string()).collect(),
            }),
            None => Err(Error::NoSuchMemory(wanted.to_owned())),
        }
    }

    /// Oldest first.
    pub fn memory_history(&self, memory: &Memory) -> Result<Vec<MemoryVersion>> {
        Ok(versions::of_file(&self.db, memory.file)?.iter().map(MemoryVersion::of).collect())
    }

    /// With no number, the last version before any deletion. `reveal` leaves secrets in.
    pub fn memory_text(&self, memory: &Memory, number: Option<u32>, reveal: bool) -> Result<String> {
        let (row, mut contents) = (self.memory_version(memory, number)?, Contents::new(&self.folders.originals()));
        let text = String::from_utf8_lossy(contents.whole(&self.db, &row)?);
        Ok(if reveal { text.into_owned() } else { mask(&text).into_owned() })
    }

    /// `to` stands in for the home folder. Nothing is overwritten.
    pub fn restore_memory(&self, memory: &Memory, number: Option<u32>, to: Option<&Path>) -> Result<Vec<Restored>> {
        let row = self.memory_version(memory, number)?;
        Ok(self.write_all(vec![Some(Chosen { row, fuller_version: None, unfolded: None })], to))
    }

    fn memory_version(&self, memory: &Memory, number: Option<u32>) -> Result<VersionRow> {
        let is_wanted =
            |row: &VersionRow| number.map_or(!MemoryVersion::of(row).deleted, |number| row.version.number == number);
        let (path, wanted, newest) = (memory.path.display().to_string(), number.unwrap_or(1), memory.newest.version);
        let row = versions::of_file(&self.db, memory.file)?.into_iter().rfind(is_wanted);
        let row = row.ok_or(Error::NoSuchVersion { path, wanted, newest })?;
        if MemoryVersion::of(&row).deleted { Err(Error::DeletedVersion(wanted)) } else { Ok(row) }
    }

    pub(super) fn memory_by_row(&self, row: SessionId) -> Result<Option<Memory>> {
        Ok(self.select_memories("AND s.id = ?", [row])?.pop())
    }

    fn select_memories(&self, conditions: &str, params: impl rusqlite::Params) -> Result<Vec<Memory>> {
        let sql = format!(
            "SELECT public_id, s.project, s.cwd, (SELECT id FROM versions WHERE file = m.id ORDER BY number DESC)
             FROM files m CROSS JOIN session_files ON file = m.id CROSS JOIN sessions s ON s.id = session
             LEFT JOIN folders f ON f.path = s.cwd WHERE m.source = '{MEMORY}' {conditions} ORDER BY m.name"
        );
        let (grouping, mut memories) = (self.grouping()?, Vec::new());
        for (id, key, cwd, newest) in
            self.db.all(&sql, params, |row| <(_, Option<String>, Option<String>, _)>::try_from(row))?
        {
            let project = grouping.project(key.as_deref(), cwd.as_deref());
            let Some(row) = versions::find(&self.db, newest)? else { continue };
            let (path, newest) = (localised(&row.version.name, None), MemoryVersion::of(&row));
            let (agents, folder) = row.version.memory.map(|note| (note.agents, note.folder)).unwrap_or_default();
            memories.push(Memory { file: row.file, folder, id, path, agents, project, newest });
        }
        Ok(memories)
    }
}
