//! The tree of JSON files that releases up to 1.1 write.
//!
//! A session is spread over a file for each message and each part, whose paths do not name it. So the session's own
//! file stands for a store, whose rows are all of those files.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rusqlite::types::ValueRef;

use super::HEADERS;
use super::outputs::Outputs;
use super::records::Data;
use crate::store::{Opened, Rows};
use crate::{Fingerprint, Key, Listed, PutBack, Store, StoreError};

pub struct Tree;

/// The id in `storage/session/<project>/<id>.json`.
pub fn session_id(relative: &str) -> Option<&str> {
    let (_project, name) = relative.strip_prefix("storage/session/")?.split_once('/')?;
    name.strip_suffix(".json").filter(|id| id.starts_with("ses") && !id.contains('/'))
}

impl Store for Tree {
    fn list(&self, store: &Opened) -> Result<Vec<Listed>, StoreError> {
        let path = store.path();
        let mut seen = Fingerprint::of(&path.metadata()?);
        self.companions(path).iter().for_each(|companion| seen.include(companion));
        let stamp = Key::default().nth(seen.size).nth(seen.modified as u64).nth(seen.inode);
        let time = with_data(&fs::read(path)?, |session| session.time.object()?.updated.number());
        Ok(vec![Listed { id: stem(path).to_owned(), stamp, time }])
    }

    fn export(&self, store: &Opened, _id: &str, rows: &mut Rows) -> Result<(), StoreError> {
        let (path, storage) = (store.path(), storage(store.path()));
        let add = |rows: &mut Rows, table, path: &Path, bytes: &[u8]| {
            let relative = path.strip_prefix(storage).unwrap_or(path).to_string_lossy();
            rows.add(table, [("path", ValueRef::Text(relative.as_bytes())), ("data", ValueRef::Text(bytes))])
        };
        rows.leave_out(&["share"]);
        add(rows, "session", path, &fs::read(path)?)?;
        rows.leave_out(&[HEADERS]);
        let mut outputs = Outputs::new(storage.parent().unwrap_or(storage), &[HEADERS]);
        let mut messages = read_all(&below(storage, "message", path))?;
        // Ids hold only the low bits of the time, so their order starts again every two years.
        messages.sort_by_cached_key(|(_, bytes)| with_data(bytes, |message| message.began()).unwrap_or(i64::MAX));
        for (message, bytes) in messages {
            add(rows, "message", &message, &bytes)?;
            for (part, bytes) in read_all(&below(storage, "part", &message))? {
                add(rows, "part", &part, &bytes)?;
                outputs.add(&bytes, rows)?;
            }
        }
        Ok(())
    }

    /// Only the last message is still being written, and its file is written again when it ends.
    fn companions(&self, path: &Path) -> Vec<PathBuf> {
        let messages = below(storage(path), "message", path);
        let last = files_in(&messages).unwrap_or_default().pop();
        let parts = last.as_ref().map(|last| below(storage(path), "part", last));
        [Some(messages), last, parts].into_iter().flatten().collect()
    }

    fn put_back(&self, path: &Path, _id: &str, rows: &[u8]) -> Result<PutBack, StoreError> {
        super::put_back::in_tree(storage(path), path, rows)
    }
}

fn storage(session: &Path) -> &Path {
    session.ancestors().nth(3).unwrap_or(session)
}

fn stem(path: &Path) -> &str {
    path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

/// The folder of a session's messages, or of a message's parts.
fn below(storage: &Path, sort: &str, owner: &Path) -> PathBuf {
    storage.join(sort).join(stem(owner))
}

fn with_data<T>(bytes: &[u8], read: impl Fn(Data) -> Option<T>) -> Option<T> {
    read(serde_json::from_str(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}')).ok()?)
}

/// In the order of their names.
fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = unless_gone(fs::read_dir(folder))?.into_iter().flatten();
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "json") && !stem(path).starts_with('.'));
    paths.sort();
    Ok(paths)
}

fn read_all(folder: &Path) -> io::Result<Vec<(PathBuf, Vec<u8>)>> {
    let mut files = Vec::new();
    for path in files_in(folder)? {
        files.extend(unless_gone(fs::read(&path))?.map(|bytes| (path, bytes)));
    }
    Ok(files)
}

/// A revert removes files at any moment.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
