//! Puts originals back where their agent looks for them. Nothing that exists is ever overwritten.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};

use hansard_harnesses::{Kind, PutBack, Relation, RowsPath, SourceReader};
use serde::Serialize;

use super::{Archive, Session};
use crate::catalogue::contents::{Contents, blocks};
use crate::catalogue::versions::{self, VersionRow};
use crate::catalogue::{FileId, SessionId, Sql};
use crate::error::At;
use crate::folders::{create_private, localised};
use crate::originals::Version;
use crate::{Error, Result};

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

impl Archive {
    /// Restores a session with its side files, its subagents and the files that it points into. `version` picks a
    /// version of its transcript; `to` stands in for the home folder.
    pub fn restore(&self, session: &Session, version: Option<u32>, to: Option<&Path>) -> Result<Vec<Restored>> {
        let transcript = self.db.value::<FileId>(
            "SELECT f.id FROM messages m CROSS JOIN versions v ON v.id = m.version CROSS JOIN files f ON f.id = v.file
             WHERE m.session = ? AND m.kind != ? ORDER BY f.name LIMIT 1",
            [session.row, Kind::Title as i64],
        )?;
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
        let files = self.db.column("SELECT DISTINCT file FROM versions ORDER BY file", [])?;
        Ok(self.write_all(files.into_iter().map(|file| self.choose(file, None)).collect::<Result<_>>()?, to))
    }

    fn needed_sessions(&self, session: &Session) -> Result<Vec<SessionId>> {
        // A subagent can have side files and no transcript, and then only its scope names its parent.
        let sql = "WITH RECURSIVE
            below (id, native_id) AS (
                SELECT id, native_id FROM sessions WHERE id = ?1 UNION SELECT s.id, s.native_id FROM below b
                JOIN sessions s ON s.source = ?2 AND (s.parent = b.native_id AND s.relation = ?3 OR s.scope = b.native_id)),
            behind (id, points_into) AS (
                SELECT id, points_into FROM sessions WHERE id IN (SELECT id FROM below) UNION SELECT s.id, s.points_into
                FROM behind b JOIN sessions s ON s.source = ?2 AND s.native_id = b.points_into)
            SELECT id FROM behind";
        self.db.column(sql, rusqlite::params![session.row, session.source, Relation::Subagent as u8])
    }

    /// The version to restore, and a fuller one if there is one. `None` for a file of which nothing could be read.
    fn choose(&self, file: FileId, wanted: Option<u32>) -> Result<Option<(VersionRow, Option<u32>)>> {
        let mut all = versions::of_file(&self.db, file)?;
        all.retain(|row| row.version.whole || row.version.length > 0);
        let Some(newest) = all.last().map(|row| row.version.clone()) else { return Ok(None) };
        let number = wanted.or_else(|| best_version(&all)).unwrap_or(newest.number);
        let chosen = all.iter().find(|row| row.version.number == number);
        let chosen =
            chosen.ok_or(Error::NoSuchVersion { path: newest.path(), wanted: number, newest: newest.number })?;
        let fullest = all
            .iter()
            .filter(|row| row.checkpoint.messages > chosen.checkpoint.messages)
            .max_by_key(|row| row.checkpoint.messages);
        Ok(Some((chosen.clone(), fullest.map(|row| row.version.number))))
    }

    fn write_all(&self, chosen: Vec<Option<(VersionRow, Option<u32>)>>, to: Option<&Path>) -> Vec<Restored> {
        let mut contents = Contents::new(&self.folders.originals());
        let restore = |(row, fuller_version): (VersionRow, _)| {
            let home = localised(&row.version.home, to);
            let file = home.join(&row.version.relative);
            let (path, outcome) = self
                .put(&row, &home, &mut contents)
                .unwrap_or_else(|error| (file, RestoredAs::Failed(error.to_string())));
            Restored { path, version: row.version.number, outcome, fuller_version }
        };
        chosen.into_iter().flatten().map(restore).collect()
    }

    /// A conversation's rows go back into their store where that can be done, and else into a file beside it.
    fn put(&self, row: &VersionRow, home: &Path, contents: &mut Contents) -> Result<(PathBuf, RestoredAs)> {
        let Version { source, relative, length, .. } = &row.version;
        if !Path::new(relative).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(Error::Damaged("its path leads out of the agent's folder".to_owned()));
        }
        if let Some(rows) = RowsPath::parse(relative)
            && let Some(store) = hansard_harnesses::named(source)?.store(rows.store)
        {
            let path = home.join(rows.store);
            let put = store.put_back(&path, &rows.id, contents.range(&self.db, row.id, 0..*length)?);
            match put.map_err(std::io::Error::other).at(&path)? {
                PutBack::Written => return Ok((path, RestoredAs::Written)),
                PutBack::AlreadyThere => return Ok((path, RestoredAs::AlreadyThere)),
                PutBack::Impossible => {}
            }
        }
        let path = home.join(relative);
        self.write(row, &path, contents).map(|outcome| (path, outcome))
    }

    /// The file gets today's time: with its old one, the agent's next clean-up would delete it again.
    fn write(&self, row: &VersionRow, path: &Path, contents: &mut Contents) -> Result<RestoredAs> {
        for (existing, compressed) in [(path.to_owned(), false), (path.with_added_extension("zst"), true)] {
            match SourceReader::open(&existing, compressed) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                opened => return self.compare(row, opened.at(&existing)?, &existing, contents),
            }
        }
        let folder = path.parent().unwrap_or(path);
        create_private(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder).at(folder)?;
        for block in blocks(0..row.version.length) {
            file.write_all(contents.range(&self.db, row.id, block)?).at(path)?;
        }
        file.persist_noclobber(path).map(|_: File| RestoredAs::Written).map_err(|failure| failure.error).at(path)
    }

    fn compare(
        &self,
        row: &VersionRow,
        mut existing: SourceReader,
        path: &Path,
        contents: &mut Contents,
    ) -> Result<RestoredAs> {
        let mut bytes = Vec::new();
        for block in blocks(0..row.version.length) {
            bytes.clear();
            (&mut existing).take(block.end - block.start).read_to_end(&mut bytes).at(path)?;
            if bytes != contents.range(&self.db, row.id, block)? {
                return Ok(RestoredAs::KeptExisting);
            }
        }
        Ok(RestoredAs::AlreadyThere)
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
