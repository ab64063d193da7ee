//! Narrows a listing, a search or a report to some sessions.

use std::collections::{BTreeSet, HashSet};

use jiff::Timestamp;
use rusqlite::params_from_iter;
use rusqlite::types::Value;

use super::Archive;
use crate::catalogue::projects::key_of;
use crate::catalogue::{SessionId, Sql, json_list};
use crate::projects::Grouping;
use crate::{Result, git};

/// What every [`Conditions`] applies to.
pub(super) const FROM: &str = "FROM sessions s LEFT JOIN folders f ON f.path = s.cwd";
/// What is known of a folder is of the repository that is there now. A session of an earlier one has only its project.
pub(super) const REMOTE: &str =
    "coalesce(s.remote, iif(s.project != (SELECT project FROM project_names WHERE name = f.path),
    iif(s.project LIKE '/%', NULL, s.project), coalesce(f.remote, f.reported_remote)))";
const ROOT: &str = "iif(s.project != (SELECT project FROM project_names WHERE name = f.path), NULL, f.root)";

/// What is not set does not narrow anything.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub sources: Vec<String>,
    /// A project or a portfolio by its name, a remote or its last parts, or a folder that sessions ran in or under.
    pub project: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

/// SQL of which each part starts with `AND`, and the values of its placeholders.
#[derive(Clone, Default)]
pub(super) struct Conditions {
    pub sql: String,
    pub values: Vec<Value>,
}

impl Conditions {
    /// Returns the placeholder for a value.
    pub fn bind(&mut self, value: impl Into<Value>) -> String {
        self.values.push(value.into());
        format!("?{}", self.values.len())
    }

    pub fn add(&mut self, condition: &str) {
        self.sql += &format!(" AND ({condition})");
    }

    pub fn params(&self) -> impl rusqlite::Params {
        params_from_iter(&self.values)
    }

    pub fn one_of<T: serde::Serialize>(&mut self, column: &str, items: impl IntoIterator<Item = T>) -> String {
        format!("{column} IN (SELECT value FROM json_each({}))", self.bind(json_list(items)))
    }
}

impl Archive {
    /// On the filter's sources and project.
    pub(super) fn conditions(&self, filter: &Filter) -> Result<Conditions> {
        let mut conditions = match &filter.project {
            Some(project) => self.of_named(project.trim())?,
            None => Conditions::default(),
        };
        if !filter.sources.is_empty() {
            let sources = conditions.one_of("s.source", &filter.sources);
            conditions.add(&sources);
        }
        Ok(conditions)
    }

    /// The sessions and memories of the filter's sources and project, or `None` if it names neither.
    pub(super) fn rows_matching(&self, filter: &Filter) -> Result<Option<HashSet<SessionId>>> {
        let conditions = self.conditions(filter)?;
        if conditions.sql.is_empty() {
            return Ok(None);
        }
        let sql = format!("SELECT s.id {FROM} WHERE 1 {}", conditions.sql);
        Ok(Some(self.db.column(&sql, conditions.params())?.into_iter().collect()))
    }

    /// For exactly the sessions of these projects.
    pub(super) fn of_projects(&self, grouping: &Grouping, ids: &BTreeSet<String>) -> Result<Conditions> {
        let mut conditions = Conditions::default();
        let mut sql = conditions.one_of("s.project", ids.iter().flat_map(|id| grouping.keys_of(id)));
        if !grouping.rules.is_empty() {
            let folders: Vec<String> = self.db.column("SELECT path FROM folders", [])?;
            let ruled = folders.iter().filter_map(|folder| Some((folder, ids.contains(grouping.ruling(folder)?))));
            let (ours, others): (Vec<_>, Vec<_>) = ruled.partition(|(_, is_ours)| *is_ours);
            if !others.is_empty() {
                let theirs = conditions.one_of("s.cwd", others.iter().map(|(folder, _)| folder));
                sql += &format!(" AND (s.cwd IS NULL OR NOT {theirs})");
            }
            if !ours.is_empty() {
                sql += &format!(" OR {}", conditions.one_of("s.cwd", ours.iter().map(|(folder, _)| folder)));
            }
        }
        conditions.add(&sql);
        Ok(conditions)
    }

    fn of_named(&self, name: &str) -> Result<Conditions> {
        let grouping = self.grouping()?;
        let group = grouping.group_named(name).map(|id| BTreeSet::from([id.to_owned()]));
        if let Some(ids) = group.as_ref().or(grouping.portfolio_named(name).map(|(_, ids)| ids)) {
            return self.of_projects(&grouping, ids);
        }
        let mut conditions = Conditions::default();
        let wanted = as_stored(name);
        // A checkout stands for its whole project, and a folder inside one only for itself.
        let is_inside = self.db.any("SELECT 1 FROM sightings WHERE path = ?1 AND top != ?1", [&wanted])?;
        let key = conditions.bind(key_of(&self.db, &wanted)?.filter(|_| !is_inside));
        let wanted = conditions.bind(wanted);
        let ends = [REMOTE, &format!("coalesce({ROOT}, s.cwd)"), "s.project"]
            .map(|name| format!("substr('/' || {name}, -length({wanted}) - 1) = '/' || {wanted} COLLATE NOCASE"));
        let is_under = format!("substr(s.cwd || '/', 1, length({wanted}) + 1) = {wanted} || '/'");
        conditions.add(&format!("s.project = {key} OR {} OR {is_under} OR {ROOT} = {wanted}", ends.join(" OR ")));
        Ok(conditions)
    }
}

/// A remote or a folder as the catalogue spells it.
pub(super) fn as_stored(typed: &str) -> String {
    if typed.starts_with('/') { typed.trim_end_matches('/').to_owned() } else { git::remote_name(typed) }
}
