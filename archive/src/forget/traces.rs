//! Works out the tombstones for what is to be forgotten, while it can still be read.

use std::collections::{BTreeSet, HashSet};

use aho_corasick::AhoCorasick;
use hansard_harnesses::{Key, Kind};
use rusqlite::Connection;

use super::shared_files::{self, lines, strings};
use super::{Doomed, Tombstone};
use crate::catalogue::contents::{Contents, LOCATED, Located, or_gap};
use crate::catalogue::{FileId, SessionId, Sql, versions};
use crate::exclusions::Judge;
use crate::originals::MEMORY;
use crate::{Control, Result};

#[derive(Default)]
pub struct Traces {
    pub passing: Vec<Tombstone>,
    pub names: Vec<Tombstone>,
    pub contents: Vec<Tombstone>,
    /// Of the messages and requests that the sessions own.
    keys: HashSet<Key>,
    /// As JSON strings.
    prompts: BTreeSet<String>,
}

impl Traces {
    /// `project` judges the folders whose lines in shared files go too, whether or not their sessions were archived.
    pub fn of(
        db: &Connection,
        doomed: &Doomed,
        project: &mut Judge,
        contents: &mut Contents,
        control: &dyn Control,
    ) -> Result<Traces> {
        let mut traces = Traces { passing: vec![Tombstone::UNFINISHED], ..Traces::default() };
        for (session, (source, name)) in &doomed.sessions {
            traces.names_of(source).push(Tombstone::session(source, name));
            traces.add_messages(db, *session, source, contents, control)?;
        }
        for file in &doomed.files {
            let (source, name) = versions::name_of(db, *file)?;
            traces.names_of(&source).push(Tombstone::file(&source, &name));
            for row in versions::of_file(db, *file)?.iter().filter(|row| row.version.memory.is_some()) {
                traces.contents.extend(Tombstone::of_memory(&name, contents.whole(db, row).unwrap_or_default()));
            }
        }
        traces.add_holders(db, doomed)?;
        traces.add_shared_lines(db, project, contents, control).map(|()| traces)
    }

    /// A memory's path is free again once it holds other text.
    fn names_of(&mut self, source: &str) -> &mut Vec<Tombstone> {
        if source == MEMORY { &mut self.passing } else { &mut self.names }
    }

    fn add_messages(
        &mut self,
        db: &Connection,
        session: SessionId,
        source: &str,
        contents: &mut Contents,
        control: &dyn Control,
    ) -> Result<()> {
        let mut keys: Vec<_> = db
            .column("SELECT key FROM requests WHERE session = ? AND owned", [session])?
            .into_iter()
            .map(Key)
            .collect();
        let sql = format!("{LOCATED} WHERE m.session = ? AND m.owned ORDER BY m.version, m.start");
        for row in db.all(&sql, [session], Located::read)? {
            control.progress(0, 0);
            let message =
                matches!(row.kind, Kind::Prompt | Kind::Title).then(|| or_gap(contents.message(db, &row), &row));
            match message.transpose()? {
                // The catalogue's key for a title is the session's own, and this is the one that a copy has.
                Some(title) if row.kind == Kind::Title => keys.push(title.key),
                Some(prompt) => {
                    let forms = [&*prompt.text, prompt.text.trim()].into_iter().filter(|text| !text.is_empty());
                    self.prompts.extend(forms.map(|text| serde_json::to_string(text).expect("a string is valid JSON")));
                    keys.push(row.key);
                }
                None => keys.push(row.key),
            }
        }
        let landmarks = db.column("SELECT key FROM landmarks WHERE session = ?", [session])?;
        self.contents.extend(landmarks.into_iter().map(|key| Tombstone::landmark(source, Key(key))));
        self.contents.extend(keys.iter().map(|key| Tombstone::key(source, *key)));
        self.keys.extend(keys);
        Ok(())
    }

    /// Marks the files of sessions that hold copies, or a title for one of the messages.
    fn add_holders(&mut self, db: &Connection, doomed: &Doomed) -> Result<()> {
        let titles: Vec<(i64, SessionId)> = db.all("SELECT key, session FROM titles_at", [], |row| row.try_into())?;
        let titled = titles.into_iter().filter(|(key, _)| self.keys.contains(&Key(*key))).map(|(_, holder)| holder);
        for holder in doomed.holders(db)?.into_iter().chain(titled) {
            for file in db.column::<FileId>("SELECT file FROM session_files WHERE session = ?", [holder])? {
                let (source, name) = versions::name_of(db, file)?;
                self.names.push(Tombstone::sifted(&source, &name));
            }
        }
        Ok(())
    }

    /// Lines that name a forgotten session need no tombstone. These are the ones that name no session that we know.
    fn add_shared_lines(
        &mut self,
        db: &Connection,
        project: &mut Judge,
        contents: &mut Contents,
        control: &dyn Control,
    ) -> Result<()> {
        let prompts = AhoCorasick::new(&self.prompts).expect("the sessions' prompts are far below the limits");
        for file in shared_files::all(db)? {
            for row in versions::of_file(db, file)? {
                for line in lines(contents.whole(db, &row).unwrap_or_default()) {
                    control.progress(0, 0);
                    let mut is_trace = prompts.is_match(line);
                    for folder in strings(line).filter(|value| value.starts_with('/')) {
                        is_trace = is_trace || project.excludes(folder, None)?;
                    }
                    for value in strings(line) {
                        is_trace = is_trace && !db.any("SELECT 1 FROM sessions WHERE native_id = ?", [value])?;
                    }
                    self.names.extend(is_trace.then(|| Tombstone::line(&row.version.source, &row.version.name, line)));
                }
            }
        }
        Ok(())
    }
}
