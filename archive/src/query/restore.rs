//! Puts originals back where their agent looks for them. Nothing that exists is ever overwritten.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use hansard_harnesses::{Kind, OpenStore, PutBack, RowsPath, SourceReader};
use serde::Serialize;

use super::{Archive, Session};
use crate::catalogue::contents::{Contents, blocks};
use crate::catalogue::versions::{self, VersionRow};
use crate::catalogue::{FileId, SessionId, Sql, family};
use crate::error::At;
use crate::folders::{create_private, localised};
use crate::originals::{HISTORY, MEMORY, Version};
use crate::{Error, Result, history};

#[derive(Debug, Serialize)]
pub struct Restored {
    pub path: PathBuf,
    pub version: u32,
    pub outcome: RestoredAs,
    /// Another version that holds more messages, as when the agent began the file again after it was deleted.
    pub fuller_version: Option<u32>,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RestoredAs {
    Written,
    /// The file is there, and has all of the archived bytes.
    AlreadyThere,
    /// Another file is there, and was left alone.
    KeptExisting,
    Failed(String),
}

/// A version to restore.
pub(super) struct Chosen {
    pub row: VersionRow,
    pub fuller_version: Option<u32>,
    /// Its bytes, if they had to be made from the file's history.
    pub unfolded: Option<Vec<u8>>,
}

impl Archive {
    /// Restores a session with its side files, its subagents and the files that it points into. `version` picks a
    /// version of its transcript; `to` stands in for the home folder.
    pub fn restore(&self, session: &Session, version: Option<u32>, to: Option<&Path>) -> Result<Vec<Restored>> {
        let transcript = self.transcript(session)?;
        let mut files = BTreeSet::<FileId>::new();
        for needed in self.needed_sessions(session)? {
            files.extend(self.db.column::<FileId>("SELECT file FROM session_files WHERE session = ?", [needed])?);
            let sql = "SELECT file FROM sessions s JOIN aliases USING (source, alias) WHERE s.id = ?";
            files.extend(self.db.value::<FileId>(sql, [needed])?);
        }
        let chosen = files.into_iter().map(|file| self.choose(file, version.filter(|_| Some(file) == transcript)));
        Ok(self.write_all(chosen.collect::<Result<_>>()?, to))
    }

    pub fn restore_all(&self, to: Option<&Path>) -> Result<Vec<Restored>> {
        let files = self.db.column("SELECT id FROM files WHERE source NOT IN (?, ?) ORDER BY id", [MEMORY, HISTORY])?;
        Ok(self.write_all(files.into_iter().map(|file| self.choose(file, None)).collect::<Result<_>>()?, to))
    }

    /// Where a session's conversation was last seen: its agent's home, and the path under it.
    pub fn transcript_path(&self, session: &Session) -> Result<Option<(PathBuf, String)>> {
        let chosen = self.transcript(session)?.map(|file| self.choose(file, None)).transpose()?.flatten();
        Ok(chosen.map(|chosen| (localised(&chosen.row.version.home, None), chosen.row.version.relative)))
    }

    fn transcript(&self, session: &Session) -> Result<Option<FileId>> {
        self.db.value(
            "SELECT f.id FROM messages m CROSS JOIN versions v ON v.id = m.version CROSS JOIN files f ON f.id = v.file
             WHERE m.session = ?1 AND m.kind != ?2 AND f.id IN (SELECT file FROM session_files WHERE session = ?1)
             ORDER BY f.name LIMIT 1",
            [session.row, Kind::Title as i64],
        )
    }

    fn needed_sessions(&self, session: &Session) -> Result<Vec<SessionId>> {
        let sql = "WITH RECURSIVE behind (id, points_into) AS (
                SELECT id, points_into FROM sessions WHERE id = ?1 UNION SELECT s.id, s.points_into
                FROM behind b JOIN sessions s ON s.source = ?2 AND s.native_id = b.points_into)
            SELECT id FROM behind";
        let mut needed = Vec::new();
        for member in family::with_subagents(&self.db, session.row)? {
            needed.extend(self.db.column::<SessionId>(sql, rusqlite::params![member, session.source])?);
        }
        Ok(needed)
    }

    /// `None` for a file of which nothing could be read.
    fn choose(&self, file: FileId, wanted: Option<u32>) -> Result<Option<Chosen>> {
        let mut all = versions::of_file(&self.db, file)?;
        all.retain(|row| row.version.whole || row.version.length > 0);
        let Some(newest) = all.last() else { return Ok(None) };
        let number = wanted.or_else(|| best_version(&all)).unwrap_or(newest.version.number);
        let Some(row) = all.iter().find(|row| row.version.number == number) else {
            let bytes = history::unfold(&self.db, &mut Contents::new(&self.folders.originals()), &all, number)?;
            let (path, mut row) = (newest.version.path(), newest.clone());
            let bytes = bytes.ok_or(Error::NoSuchVersion { path, wanted: number, newest: newest.version.number })?;
            (row.version.number, row.version.length) = (number, bytes.len() as u64);
            return Ok(Some(Chosen { row, fuller_version: None, unfolded: Some(bytes) }));
        };
        let fuller = all.iter().filter(|other| other.checkpoint.messages > row.checkpoint.messages);
        let fuller_version = fuller.max_by_key(|row| row.checkpoint.messages).map(|row| row.version.number);
        Ok(Some(Chosen { row: row.clone(), fuller_version, unfolded: None }))
    }

    pub(super) fn write_all(&self, chosen: Vec<Option<Chosen>>, to: Option<&Path>) -> Vec<Restored> {
        let mut contents = Contents::new(&self.folders.originals());
        let restore = |chosen: Chosen| {
            let (version, home) = (&chosen.row.version, localised(&chosen.row.version.home, to));
            let (path, outcome) = self
                .put(&chosen, &home, &mut contents)
                .unwrap_or_else(|error| (home.join(&version.relative), RestoredAs::Failed(error.to_string())));
            Restored { path, version: version.number, outcome, fuller_version: chosen.fuller_version }
        };
        chosen.into_iter().flatten().map(restore).collect()
    }

    fn bytes<'c>(&self, chosen: &'c Chosen, range: Range<u64>, contents: &'c mut Contents) -> Result<&'c [u8]> {
        match &chosen.unfolded {
            Some(bytes) => Ok(&bytes[range.start as usize..range.end as usize]),
            None => contents.range(&self.db, chosen.row.id, range),
        }
    }

    /// A conversation's rows go back into their store where that can be done, and else into a file beside it.
    fn put(&self, chosen: &Chosen, home: &Path, contents: &mut Contents) -> Result<(PathBuf, RestoredAs)> {
        let Version { source, relative, length, .. } = &chosen.row.version;
        if !Path::new(relative).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(Error::Damaged("its path leads out of the agent's folder".to_owned()));
        }
        if let Some(rows) = RowsPath::parse(relative)
            && let Some(store) = hansard_harnesses::named(source)?.store(rows.store)
        {
            let path = home.join(rows.store);
            let bytes = self.bytes(chosen, 0..*length, contents)?;
            let mut existing = OpenStore::new(store, path.clone());
            let outcome = match store.put_back(&path, &rows.id, bytes).map_err(std::io::Error::other).at(&path)? {
                PutBack::Written => Some(RestoredAs::Written),
                PutBack::AlreadyThere => Some(RestoredAs::AlreadyThere),
                PutBack::Impossible if existing.export(&rows.id).is_ok_and(|now| now == bytes) => {
                    Some(RestoredAs::AlreadyThere)
                }
                PutBack::Impossible => {
                    let is_listed = existing.list().is_ok_and(|all| all.iter().any(|listed| listed.id == rows.id));
                    is_listed.then_some(RestoredAs::KeptExisting)
                }
            };
            if let Some(outcome) = outcome {
                return Ok((path, outcome));
            }
        }
        let path = home.join(relative);
        self.write(chosen, &path, contents).map(|outcome| (path, outcome))
    }

    /// The file gets today's time: with its old one, the agent's next clean-up would delete it again.
    fn write(&self, chosen: &Chosen, path: &Path, contents: &mut Contents) -> Result<RestoredAs> {
        for (existing, compressed) in [(path.to_owned(), false), (path.with_added_extension("zst"), true)] {
            match SourceReader::open(&existing, compressed) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                opened => return self.compare(chosen, opened.at(&existing)?, &existing, contents),
            }
        }
        let folder = path.parent().unwrap_or(path);
        create_private(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder).at(folder)?;
        for block in blocks(0..chosen.row.version.length) {
            file.write_all(self.bytes(chosen, block, contents)?).at(path)?;
        }
        file.persist_noclobber(path).map(|_: File| RestoredAs::Written).map_err(|failure| failure.error).at(path)
    }

    fn compare(
        &self,
        chosen: &Chosen,
        mut existing: SourceReader,
        path: &Path,
        contents: &mut Contents,
    ) -> Result<RestoredAs> {
        let mut bytes = Vec::new();
        for block in blocks(0..chosen.row.version.length) {
            bytes.clear();
            (&mut existing).take(block.end - block.start).read_to_end(&mut bytes).at(path)?;
            if bytes != self.bytes(chosen, block, contents)? {
                return Ok(RestoredAs::KeptExisting);
            }
        }
        // A log that has grown since is still that log. A memory with more in it is another text.
        let has_more = chosen.row.version.memory.is_some() && existing.read(&mut [0]).at(path)? > 0;
        Ok(if has_more { RestoredAs::KeptExisting } else { RestoredAs::AlreadyThere })
    }
}

/// The newest version that is not merely the start of another, or a stub with no messages. Between paths, the one that was touched last.
fn best_version(all: &[VersionRow]) -> Option<u32> {
    let versions = || all.iter().map(|row| &row.version);
    let has_messages = all.iter().any(|row| row.checkpoint.messages > 0);
    let stubs = all.iter().filter(|row| has_messages && row.checkpoint.messages == 0 && row.checkpoint.parsed > 0);
    let mut partial: BTreeSet<_> = stubs.map(|row| row.version.number).collect();
    for version in versions() {
        let Some(base) = versions().find(|base| base.number == version.base) else { continue };
        if version.length == version.shared && (version.length < base.length || partial.contains(&base.number)) {
            partial.insert(version.number);
        } else if base.length == version.shared && base.length < version.length {
            partial.insert(base.number);
        }
    }
    let whole = || versions().filter(|version| !partial.contains(&version.number));
    let current =
        whole().filter(|version| !whole().any(|later| later.number > version.number && later.path() == version.path()));
    current.max_by_key(|version| (version.fingerprint.changed, version.number)).map(|version| version.number)
}
