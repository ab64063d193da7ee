//! Finds the lines in other sessions' files that repeat something of the sessions to forget.

use std::collections::{BTreeSet, HashSet};

use aho_corasick::AhoCorasick;
use hansard_harnesses::{Fact, Key, Kind, Layout, Record, read_record};
use rusqlite::Connection;

use super::sieve::{lines, strings};
use super::{Doomed, Tombstone};
use crate::catalogue::contents::{Contents, LOCATED, Located, or_gap};
use crate::catalogue::versions::{self, VersionRow};
use crate::catalogue::{FileId, Sql};
use crate::import::describe;
use crate::{Control, Exclusions, Result};

pub struct Traces<'a> {
    db: &'a Connection,
    doomed: &'a Doomed,
    /// Of the messages and requests that the sessions own.
    keys: HashSet<Key>,
    /// Their prompts, replies and titles, as JSON strings.
    texts: AhoCorasick,
    folders: &'a Exclusions,
}

impl<'a> Traces<'a> {
    /// `folders` are forgotten whole, with the lines of sessions in them that were never archived.
    pub fn of(
        db: &'a Connection,
        doomed: &'a Doomed,
        folders: &'a Exclusions,
        contents: &mut Contents,
        control: &dyn Control,
    ) -> Result<Self> {
        let (mut keys, mut texts) = (HashSet::new(), BTreeSet::new());
        for session in doomed.sessions.keys() {
            let sql = "SELECT key FROM requests WHERE session = ? AND owned";
            keys.extend(db.column(sql, [session])?.into_iter().map(Key));
            let sql = format!("{LOCATED} WHERE m.session = ? AND m.owned ORDER BY m.version, m.start");
            for row in db.all(&sql, [session], Located::read)? {
                control.progress(0, 0);
                keys.insert(row.key);
                if matches!(row.kind, Kind::Prompt | Kind::Reply | Kind::Title) {
                    let text = or_gap(contents.message(db, &row), &row)?.text;
                    let forms = [&*text, text.trim()].into_iter().filter(|text| !text.is_empty());
                    texts.extend(forms.map(|text| serde_json::to_string(text).expect("a string is valid JSON")));
                }
            }
        }
        let texts = AhoCorasick::new(texts).expect("a session's text is far below the limits");
        Ok(Traces { db, doomed, keys, texts, folders })
    }

    pub fn tombstones(&self, contents: &mut Contents, control: &dyn Control) -> Result<Vec<Tombstone>> {
        let mut found = Vec::new();
        let mut files = BTreeSet::from_iter(shared_files(self.db)?);
        for session in self.holders()? {
            files.extend(self.db.column::<FileId>("SELECT file FROM session_files WHERE session = ?", [session])?);
        }
        for file in files.difference(&self.doomed.files) {
            for row in versions::of_file(self.db, *file)? {
                control.progress(0, 0);
                let (source, name, info) = (&row.version.source, &row.version.name, describe(&row.version)?.1);
                let Ok(bytes) = contents.whole(self.db, &row) else { continue };
                let traces = match info.layout {
                    _ if info.is_shared => self.in_shared_file(bytes)?,
                    Layout::Lines => self.in_relative(&row, bytes)?,
                    _ => Vec::new(),
                };
                found.extend((!traces.is_empty()).then(|| Tombstone::sifted(source, name)));
                found.extend(traces.into_iter().map(|line| Tombstone::line(source, name, line)));
            }
        }
        Ok(found)
    }

    /// The sessions that hold copies, or a title for one of the messages.
    fn holders(&self) -> Result<Vec<i64>> {
        let mut holders = self.doomed.holders(self.db)?;
        let titles: Vec<(i64, i64)> = self.db.all("SELECT key, session FROM titles_at", [], |row| row.try_into())?;
        holders.extend(titles.into_iter().filter(|(key, _)| self.keys.contains(&Key(*key))).map(|(_, holder)| holder));
        Ok(holders)
    }

    /// Lines that name a forgotten session need no tombstone. These are the ones that name no session that we know.
    fn in_shared_file<'b>(&self, bytes: &'b [u8]) -> Result<Vec<&'b [u8]>> {
        let is_in_folders = |value: &str| value.starts_with('/') && self.folders.cover(value, &Default::default());
        let mut traces = Vec::new();
        for line in lines(bytes).filter(|line| self.texts.is_match(line) || strings(line).any(is_in_folders)) {
            let named = strings(line).map(|value| self.db.any("SELECT 1 FROM sessions WHERE native_id = ?", [value]));
            traces.extend((!named.collect::<Result<Vec<_>>>()?.contains(&true)).then_some(line));
        }
        Ok(traces)
    }

    /// Copied records, and the bookkeeping between and after them that repeats their text.
    fn in_relative<'b>(&self, row: &VersionRow, bytes: &'b [u8]) -> Result<Vec<&'b [u8]>> {
        let mut parser = hansard_harnesses::named(&row.version.source)?.parser(&row.version.relative, None)?;
        let (mut traces, mut since_copy) = (Vec::new(), None::<Vec<_>>);
        for line in lines(bytes) {
            let (mut is_copy, mut is_own, mut is_title) = (false, false, false);
            read_record(&mut *parser, line, &mut |Record { messages, usage, facts, .. }| {
                let keys = messages.iter().filter(|message| message.kind != Kind::Title).map(|message| message.key);
                for key in keys.chain(usage.iter().map(|usage| usage.key)) {
                    *if self.keys.contains(&key) { &mut is_copy } else { &mut is_own } = true;
                }
                is_title |= facts.iter().any(|fact| matches!(fact, Fact::TitleAt(key, _) if self.keys.contains(key)));
            });
            if is_own {
                since_copy = None;
            } else if is_copy {
                traces.extend(since_copy.replace(Vec::new()).into_iter().flatten().chain([line]));
            } else if is_title || self.texts.is_match(line) {
                traces.push(line);
            } else if let Some(between) = &mut since_copy {
                between.push(line);
            }
        }
        Ok(traces)
    }
}

/// The files whose lines belong to many sessions.
pub fn shared_files(db: &Connection) -> Result<Vec<FileId>> {
    let sql = "SELECT max(id) FROM versions v WHERE store = '' AND memory IS NULL GROUP BY file";
    let mut shared = Vec::new();
    for id in db.column(sql, [])? {
        let row = versions::get(db, id)?;
        shared.extend(describe(&row.version)?.1.is_shared.then_some(row.file));
    }
    Ok(shared)
}
