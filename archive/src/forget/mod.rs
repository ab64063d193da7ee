//! Removes sessions and memories for good.
//!
//! First the tombstones are written, as truth. The purge then works from them alone, so it can be cut short at any point
//! and run again, and imports consult them so that nothing comes back.

mod copies;
mod purge;
mod shared_files;
pub mod tombstones;
mod traces;

use std::collections::{BTreeMap, BTreeSet};

use hansard_harnesses::{Kind, SessionName};
use rusqlite::Connection;

pub use copies::CopySieve;
pub use shared_files::{Exclusion, SharedSieve};
pub use tombstones::{Sort, Tombstone, Tombstones};

use crate::catalogue::contents::Contents;
use crate::catalogue::{FileId, SessionId, Sql, family, versions};
use crate::exclusions::Judge;
use crate::import::describe;
use crate::{Control, Error, Exclusions, Options, Result, Writer};
use traces::Traces;

/// Says what is kept of a file that holds something forgotten or excluded among other things.
#[derive(Debug)]
pub enum Sieve {
    Shared(SharedSieve),
    Copies(CopySieve),
}

impl Sieve {
    pub fn sift(&self, bytes: &[u8]) -> Vec<u8> {
        match self {
            Sieve::Shared(sieve) => sieve.sift(bytes),
            Sieve::Copies(sieve) => sieve.sift(bytes),
        }
    }
}

/// Sessions with their subagents, and the files that go with them.
pub(crate) struct Doomed {
    /// With their sources.
    pub sessions: BTreeMap<SessionId, (String, SessionName)>,
    files: BTreeSet<FileId>,
}

impl Doomed {
    /// Ids that no session has are passed over, as an earlier try may have removed them.
    pub fn of(db: &Connection, public_ids: &[String]) -> Result<Doomed> {
        let mut doomed = Doomed { sessions: BTreeMap::new(), files: BTreeSet::new() };
        for public_id in public_ids {
            let Some(session) = db.value("SELECT id FROM sessions WHERE public_id = ?", [public_id])? else { continue };
            for member in family::with_subagents(db, session)? {
                let sql = "SELECT source, native_id, scope FROM sessions WHERE id = ?";
                let found = db.first(sql, [member], |row| row.try_into())?;
                doomed.sessions.extend(
                    found.map(|(source, native_id, scope)| (member, (source, SessionName { native_id, scope }))),
                );
                doomed.files.extend(db.column::<FileId>("SELECT file FROM session_files WHERE session = ?", [member])?);
            }
        }
        for file in doomed.files.clone() {
            let newest = versions::of_file(db, file)?.pop();
            if newest.map(|row| describe(&row.version)).transpose()?.is_some_and(|(_, info)| info.is_shared) {
                doomed.files.remove(&file);
                continue;
            }
            let sql =
                "SELECT s.id, public_id FROM session_files JOIN sessions s ON s.id = session WHERE file = ? AND listed";
            let mut users = db.all(sql, [file], |row| <(SessionId, String)>::try_from(row))?.into_iter();
            if let Some((_, host)) = users.find(|(user, _)| !doomed.sessions.contains_key(user)) {
                return Err(Error::InsideAnother { host });
            }
        }
        Ok(doomed)
    }

    /// The other sessions that hold copies of these sessions' own messages.
    pub fn holders(&self, db: &Connection) -> Result<Vec<SessionId>> {
        let sql = "SELECT id FROM sessions s WHERE family = (SELECT family FROM sessions WHERE id = ?1) AND EXISTS (
            SELECT 1 FROM messages m CROSS JOIN messages o ON o.session = ?1 AND o.key = m.key
            WHERE m.session = s.id AND o.owned AND m.kind != ?2)";
        let mut holders = BTreeSet::new();
        for session in self.sessions.keys() {
            holders.extend(db.column::<SessionId>(sql, [*session, Kind::Title as i64])?);
        }
        Ok(holders.into_iter().filter(|holder| !self.sessions.contains_key(holder)).collect())
    }
}

impl Writer {
    /// Forgets sessions and memories by our ids, and the lines in shared files of the folders that `project` covers.
    pub fn forget(
        &mut self,
        ids: &[String],
        project: &Exclusions,
        options: Options,
        control: &dyn Control,
    ) -> Result<()> {
        // What is not parsed yet could be a subagent or a copy.
        self.catch_up(Options { search_paused: true, ..options }, &Unyielding(control))?;
        let (doomed, mut contents) = (Doomed::of(&self.db, ids)?, Contents::new(&self.folders.originals()));
        let found = Traces::of(&self.db, &doomed, &mut Judge::new(project, &self.db, control), &mut contents, control)?;
        let sessions = Vec::from_iter(doomed.sessions.keys().copied());
        crate::projects::purge::sessions(&self.folders.root, &self.db, &sessions, !project.is_empty())?;
        crate::runs::purge(&self.folders.root, &self.db, &sessions, !project.is_empty())?;
        let sorted = [(Sort::Passing, &*found.passing), (Sort::Names, &found.names), (Sort::Contents, &found.contents)];
        self.truth.add_tombstones(&sorted)?;
        self.catch_up(options, &Unyielding(control))?;
        self.unknown_packs()?.pop().map_or(Ok(()), |path| Err(Error::UnreadablePack(path)))
    }
}

struct Unyielding<'a>(&'a dyn Control);

impl Control for Unyielding<'_> {
    fn should_yield(&self) -> bool {
        false
    }

    fn progress(&self, done: u64, total: u64) {
        self.0.progress(done, total);
    }

    fn may_enter(&self, folder: &std::path::Path) -> bool {
        self.0.may_enter(folder)
    }
}
