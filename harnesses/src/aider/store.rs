//! Exports one run of Aider from the history file: a `runs` row, then a `blocks` row for each block.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::types::ValueRef;
use sha2::{Digest, Sha256};

use super::blocks::{self, Author};
use super::run::local_time;
use crate::store::{Opened, Rows};
use crate::{Key, Listed, Store, StoreError};

const RUN_STARTS: &str = "# aider chat started at ";
/// Aider logs its command line, and on request its settings, with most keys in full. Such lines are not exported.
const SECRET_OPTIONS: [&str; 4] = ["api-key", "api_key", "set-env", "set_env"];

pub struct History;

struct Run<'a> {
    id: String,
    /// Empty for turns before the first run, which are left when someone shortens the file.
    started: &'a str,
    text: &'a str,
}

impl Store for History {
    /// The file has no index, so this does read all of it.
    fn list(&self, store: &Opened) -> Result<Vec<Listed>, StoreError> {
        let (folder, file) = read(store.path())?;
        let listed = |run: Run| Listed { id: run.id, stamp: Key::of(run.text), time: local_time(run.started) };
        Ok(runs(&folder, &file).into_iter().map(listed).collect())
    }

    fn export(&self, store: &Opened, id: &str, rows: &mut Rows) -> Result<(), StoreError> {
        let (folder, file) = read(store.path())?;
        let Some(run) = runs(&folder, &file).into_iter().find(|run| run.id == id) else { return Ok(()) };
        rows.add("runs", [("folder", ValueRef::from(&*folder)), ("started", run.started.into())])?;
        let (mut shows_settings, mut has_prompt) = (true, false);
        for mut block in blocks::of(run.text) {
            match block.author {
                Author::User => (shows_settings, has_prompt) = (block.lines[0].starts_with("#### /settings"), true),
                Author::Aider if shows_settings => {
                    block.lines.retain(|line| !SECRET_OPTIONS.iter().any(|name| line.contains(name)));
                }
                _ => {}
            }
            let author = if block.author == Author::Aider && !has_prompt { "banner" } else { block.author.name() };
            // The last line break keeps a reply that is JSON from being stored as such.
            let text = block.lines.join("\n") + "\n";
            rows.add("blocks", [("author", ValueRef::from(author)), ("text", text.as_str().into())])?;
        }
        Ok(())
    }

    fn companions(&self, _path: &Path) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// The project's folder, and the file's text.
fn read(path: &Path) -> Result<(String, String), StoreError> {
    let folder = path.parent().unwrap_or(path).canonicalize()?.to_string_lossy().into_owned();
    let text = String::from_utf8(fs::read(path)?);
    Ok((folder, text.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())))
}

fn runs<'a>(folder: &str, file: &'a str) -> Vec<Run<'a>> {
    let file = file.trim_start_matches('\u{feff}');
    let (mut found, mut started, mut from) = (Vec::new(), "", 0);
    for at in memchr::memmem::find_iter(file.as_bytes(), RUN_STARTS) {
        let line = file[at..].lines().next().unwrap_or_default();
        let time = line[RUN_STARTS.len()..].trim();
        if (at == 0 || file[..at].ends_with('\n')) && time.parse::<jiff::civil::DateTime>().is_ok() {
            found.push((started, &file[from..at]));
            (started, from) = (time, at + line.len());
        }
    }
    found.push((started, &file[from..]));
    // Two runs can start in one second.
    let mut counts = HashMap::new();
    let named = found.into_iter().map(|(started, text)| {
        let count = counts.entry(started).and_modify(|count| *count += 1).or_insert(0);
        let hash = Sha256::digest(format!("{folder}\n{started}\n{count}"));
        Run { id: hex::encode(&hash[..8]), started, text }
    });
    named.filter(|run| !run.started.is_empty() || run.text.contains("#### ")).collect()
}
