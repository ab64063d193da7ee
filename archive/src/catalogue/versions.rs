//! Files, their versions, and how far each has been parsed.

use std::collections::{BTreeSet, HashMap};

use hansard_harnesses::{Fingerprint, Key, RowsPath};
use rusqlite::{Connection, Row, params};

use super::{FileId, Sql, VersionId};
use crate::originals::Version;
use crate::{Error, Result};

const SELECT: &str = "SELECT v.id, file, source, name, number, home, relative, base, shared, length,
    size, modified, changed, inode, whole, parsed, lines, skipping, state, messages, facts, memory
    FROM versions v JOIN files f ON f.id = v.file";

#[derive(Clone, Debug)]
pub struct VersionRow {
    pub id: VersionId,
    pub file: FileId,
    pub version: Version,
    pub checkpoint: Checkpoint,
}

/// Where parsing carries on.
#[derive(Clone, Debug, Default)]
pub struct Checkpoint {
    pub parsed: u64,
    /// The line ends before `parsed`.
    pub lines: u64,
    /// Whether `parsed` is inside a line that is too long to read.
    pub skipping: bool,
    /// How many messages the version holds so far, whether or not other versions hold them too.
    pub messages: u64,
    pub state: Option<Vec<u8>>,
    /// For a file that is rewritten: a hash of each thing that the version says besides its messages and usage.
    pub facts: BTreeSet<Key>,
}

fn read(row: &Row) -> rusqlite::Result<VersionRow> {
    let version = Version {
        source: row.get(2)?,
        name: row.get(3)?,
        number: row.get(4)?,
        home: row.get(5)?,
        relative: row.get(6)?,
        base: row.get(7)?,
        shared: row.get(8)?,
        length: row.get(9)?,
        fingerprint: fingerprint_at(row, 10)?,
        whole: row.get(14)?,
        memory: row.get_ref(21)?.as_str_or_null()?.and_then(|note| serde_json::from_str(note).ok()),
    };
    let checkpoint = Checkpoint {
        parsed: row.get(15)?,
        lines: row.get(16)?,
        skipping: row.get(17)?,
        state: row.get(18)?,
        messages: row.get(19)?,
        facts: row
            .get_ref(20)?
            .as_blob_or_null()?
            .and_then(|facts| postcard::from_bytes(facts).ok())
            .unwrap_or_default(),
    };
    Ok(VersionRow { id: row.get(0)?, file: row.get(1)?, version, checkpoint })
}

fn fingerprint_at(row: &Row, first: usize) -> rusqlite::Result<Fingerprint> {
    let inode = row.get::<_, i64>(first + 3)? as u64;
    Ok(Fingerprint { size: row.get(first)?, modified: row.get(first + 1)?, changed: row.get(first + 2)?, inode })
}

pub fn get(db: &Connection, id: VersionId) -> Result<VersionRow> {
    find(db, id)?.ok_or(Error::NoCatalogue)
}

/// For readers, under whom the writer can fold a version away.
pub fn find(db: &Connection, id: VersionId) -> Result<Option<VersionRow>> {
    db.first(&format!("{SELECT} WHERE v.id = ?"), [id], read)
}

/// Oldest first.
pub fn of_file(db: &Connection, file: FileId) -> Result<Vec<VersionRow>> {
    db.all(&format!("{SELECT} WHERE file = ? ORDER BY number"), [file], read)
}

/// The newest version of each of a source's files.
pub fn newest_of_source(db: &Connection, source: &str) -> Result<Vec<VersionRow>> {
    let sql = format!("{SELECT} WHERE source = ? AND number = (SELECT max(number) FROM versions WHERE file = f.id)");
    db.all(&sql, [source], read)
}

/// The newest version that was read at this path, else the newest that was read anywhere.
pub fn nearest(db: &Connection, source: &str, name: &str, home: &str, relative: &str) -> Result<Option<VersionRow>> {
    let sql =
        format!("{SELECT} WHERE source = ? AND name = ? ORDER BY home = ? AND relative = ? DESC, number DESC LIMIT 1");
    db.first(&sql, [source, name, home, relative], read)
}

/// Newest first.
pub fn pending(db: &Connection) -> Result<Vec<(VersionId, FileId, u64)>> {
    let sql = "SELECT id, file, length - parsed FROM versions WHERE pending ORDER BY modified DESC";
    db.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))
}

/// The newest version at a path.
pub struct Known {
    pub fingerprint: Fingerprint,
    pub length: u64,
    pub whole: bool,
}

/// By their paths: the files of a home, or the conversations of one of its stores.
pub fn known(db: &Connection, source: &str, home: &str, store: Option<&str>) -> Result<HashMap<String, Known>> {
    let sql = "SELECT relative, size, modified, changed, inode, length, whole FROM versions v
        CROSS JOIN files f ON f.id = v.file WHERE home = ? AND store = ? AND source = ? ORDER BY v.id";
    let rows = db.all(sql, [home, store.unwrap_or_default(), source], |row| {
        Ok((row.get(0)?, Known { fingerprint: fingerprint_at(row, 1)?, length: row.get(5)?, whole: row.get(6)? }))
    })?;
    Ok(rows.into_iter().collect())
}

pub fn any_pending(db: &Connection) -> Result<bool> {
    db.any("SELECT 1 FROM versions WHERE pending", [])
}

pub fn file_id(db: &Connection, source: &str, name: &str) -> Result<FileId> {
    match db.value("SELECT id FROM files WHERE source = ? AND name = ?", [source, name])? {
        Some(id) => Ok(id),
        None => {
            db.run("INSERT INTO files (source, name) VALUES (?, ?)", [source, name]).map(|_| db.last_insert_rowid())
        }
    }
}

pub fn next_number(db: &Connection, file: FileId) -> Result<u32> {
    Ok(db.value("SELECT max(number) FROM versions WHERE file = ?", [file])?.unwrap_or(0) + 1)
}

/// Records a version or what it has grown to. Packs can be catalogued in any order, so it never shrinks.
pub fn save(db: &Connection, file: FileId, version: &Version) -> Result<VersionId> {
    let Version { number, home, relative, base, shared, length, fingerprint, whole, .. } = version;
    let Fingerprint { size, modified, changed, inode } = *fingerprint;
    let memory = version.memory.as_ref().map(|note| serde_json::to_string(note).expect("a note is plain data"));
    let store = RowsPath::parse(relative).map_or("", |rows| rows.store);
    db.run(
        "INSERT INTO versions (file, number, home, relative, base, shared, length, size, modified, changed, inode, whole, store, memory)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)
         ON CONFLICT DO UPDATE SET pending = pending OR ?7 > length,
             length = ?7, size = ?8, modified = ?9, changed = ?10, inode = ?11, whole = ?12, memory = ?14 WHERE ?7 >= length",
        params![file, number, home, relative, base, shared, length, size, modified, changed, inode as i64, whole, store, memory],
    )?;
    db.value("SELECT id FROM versions WHERE file = ? AND number = ?", params![file, number])?.ok_or(Error::NoCatalogue)
}

/// A later row must mean a later version, and packs that were written again no longer come in that order. So each
/// file's versions trade places until they do.
pub fn save_in_order(db: &Connection, mut all: Vec<Version>) -> Result<()> {
    let files = all.iter().map(|version| file_id(db, &version.source, &version.name)).collect::<Result<Vec<_>>>()?;
    let mut by_file = HashMap::<FileId, Vec<Version>>::new();
    files.iter().zip(all.drain(..)).for_each(|(file, version)| by_file.entry(*file).or_default().push(version));
    by_file.values_mut().for_each(|versions| versions.sort_by_key(|version| std::cmp::Reverse(version.number)));
    for file in files {
        let oldest = by_file.get_mut(&file).and_then(Vec::pop).expect("there is one for each mention");
        save(db, file, &oldest)?;
    }
    Ok(())
}

/// `pending` means that stored bytes still wait to be parsed, other than a half-written last line.
pub fn save_checkpoint(db: &Connection, id: VersionId, checkpoint: &Checkpoint, pending: bool) -> Result<()> {
    let Checkpoint { parsed, lines, skipping, messages, state, facts } = checkpoint;
    let facts = (!facts.is_empty()).then(|| postcard::to_stdvec(facts).expect("keys are plain data"));
    let sql = "UPDATE versions SET parsed = ?, lines = ?, skipping = ?, messages = ?, state = ?, facts = ?, pending = ?
        WHERE id = ?";
    db.run(sql, params![parsed, lines, skipping, messages, state, facts, pending, id]).map(drop)
}

/// For a source whose versions have nothing to parse.
pub fn mark_parsed(db: &Connection, source: &str) -> Result<()> {
    let sql = "UPDATE versions SET parsed = length, pending = 0 WHERE pending AND (SELECT source FROM files f WHERE f.id = file) = ?";
    db.run(sql, [source]).map(drop)
}

pub fn parse_again(db: &Connection, file: FileId) -> Result<()> {
    let sql = "UPDATE versions SET parsed = 0, lines = 0, skipping = 0, messages = 0, state = NULL, facts = NULL, pending = 1, stale = 0 WHERE file = ?";
    db.run(sql, [file]).map(drop)
}

/// For a file that is read whole.
pub fn parse_last_again(db: &Connection, version: &Version) -> Result<()> {
    let file = file_id(db, &version.source, &version.name)?;
    db.run("UPDATE versions SET pending = 1 WHERE file = ? AND number = ?", params![file, version.number]).map(drop)
}

/// A file's source and name.
pub fn name_of(db: &Connection, file: FileId) -> Result<(String, String)> {
    db.first("SELECT source, name FROM files WHERE id = ?", [file], |row| row.try_into())?.ok_or(Error::NoCatalogue)
}
