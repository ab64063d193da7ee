//! What forgetting some sessions would do, and what an exclusion leaves behind, for the user to see first.

use super::{Archive, Filter, Memory, Session};
use crate::catalogue::{SessionId, Sql};
use crate::exclusions::Judge;
use crate::forget::{Doomed, Sort, Tombstone, tombstones};
use crate::git::Repository;
use crate::{Exclusions, Result, Unattended};

#[derive(Debug)]
pub struct Forgetting {
    /// With their subagents.
    pub sessions: Vec<Session>,
    /// They stay, without the records that they copied.
    pub forks_with_copies: Vec<Session>,
    /// They stay, but their agent can no longer resume them from the archive.
    pub forks_that_point_in: Vec<Session>,
}

impl Archive {
    pub fn forgetting(&self, sessions: &[Session]) -> Result<Forgetting> {
        let doomed = Doomed::of(&self.db, &sessions.iter().map(|session| session.id.clone()).collect::<Vec<_>>())?;
        let sql = "SELECT id, source, points_into FROM sessions WHERE points_into IS NOT NULL";
        let mut pointing: Vec<(SessionId, String, String)> = self.db.all(sql, [], |row| row.try_into())?;
        pointing.retain(|(id, source, target)| {
            !doomed.sessions.contains_key(id)
                && doomed.sessions.values().any(|(own, name)| own == source && name.native_id == *target)
        });
        let listed = |rows: Vec<SessionId>| {
            rows.into_iter().filter_map(|row| self.session_by_row(row).transpose()).collect::<Result<_>>()
        };
        Ok(Forgetting {
            forks_with_copies: listed(doomed.holders(&self.db)?)?,
            forks_that_point_in: listed(pointing.into_iter().map(|(id, ..)| id).collect())?,
            sessions: listed(doomed.sessions.into_keys().collect())?,
        })
    }

    /// Whether a session was forgotten, or has been found to be under an exclusion that still holds.
    pub fn is_left_out(&self, source: &str, native_id: &str, rules: &Exclusions) -> Result<bool> {
        let session = Tombstone::native_id(source, native_id);
        let sql = "SELECT folder, remote FROM left_out WHERE hash = ?";
        match self.db.first(sql, [session.0], |row| <(Option<String>, Option<String>)>::try_from(row))? {
            Some((None, _)) => Ok(true),
            Some((Some(folder), remote))
                if rules.cover(&folder, &Repository { remote: remote.clone(), ..Repository::default() }) =>
            {
                Ok(true)
            }
            _ => tombstones::has(&self.db, Sort::Names, session),
        }
    }

    pub fn memories_under(&self, rules: &Exclusions) -> Result<Vec<Memory>> {
        let (mut judge, mut covered) = (Judge::new(rules, &self.db, &Unattended), Vec::new());
        for memory in self.memories(&Filter::default())? {
            if memory.folder.as_deref().map(|folder| judge.excludes(folder, None)).transpose()? == Some(true) {
                covered.push(memory);
            }
        }
        Ok(covered)
    }

    pub fn sessions_under(&self, rules: &Exclusions) -> Result<Vec<Session>> {
        let (mut judge, mut covered) = (Judge::new(rules, &self.db, &Unattended), Vec::new());
        for session in self.sessions(&Filter::default(), true, None)? {
            let (folder, key) = (session.cwd.as_deref().unwrap_or_default(), session.project_key.clone());
            // Its project also covers a worktree that git was never asked about, and a remote that was renamed since.
            let is_in_project = key.is_some_and(|key| rules.cover(&key, &Repository::default()));
            // With no remote of its own, it must not be judged by that of a later repository in its folder.
            let found = judge.repository(folder, session.git_remote.as_deref())?;
            let remote = found.remote.filter(|_| session.git_remote.is_some());
            if is_in_project || rules.cover(folder, &Repository { remote, ..found }) {
                covered.push(session);
            }
        }
        Ok(covered)
    }
}
