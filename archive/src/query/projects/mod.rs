//! Lists and finds projects.

mod board;
mod crews;
mod overview;
mod regroup;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use hansard_harnesses::{Relation, Tokens};
use jiff::Timestamp;
use serde::Serialize;

pub use crews::Thread;
pub use overview::{Conversation, Overview, Section, Standing};
pub use regroup::Regroup;

use super::filter::{Conditions, FROM, as_stored};
use super::{Archive, Filter, timestamp};
use crate::catalogue::Sql;
use crate::catalogue::projects::key_of;
use crate::catalogue::tally::tokens_at;
use crate::projects::board::Place;
use crate::projects::{Choices, Grouping, RECORDS, Rule};
use crate::records::Records;
use crate::{Error, Result, git};

#[derive(Default)]
pub(super) struct KeptGrouping {
    records: Option<Records>,
    versions: [Option<i64>; 2],
    grouping: Arc<Grouping>,
}

/// One project, or the projects of a portfolio.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Subject {
    /// A project's id stays the same when it is renamed again.
    pub id: String,
    pub name: String,
    pub is_portfolio: bool,
    #[serde(skip)]
    projects: BTreeSet<String>,
    /// The folder that it was found by.
    #[serde(skip)]
    place: Option<Place>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Project {
    pub id: String,
    pub name: String,
    /// The repositories and folders that it is made of, each by its own name.
    pub parts: Vec<String>,
    pub rules: Vec<String>,
    /// Where its sessions ran, the most recently active first.
    pub folders: Vec<String>,
    pub agents: BTreeSet<String>,
    /// Without subagents, whose figures the others do include.
    pub conversations: u64,
    pub user_messages: u64,
    pub lines_added: u64,
    pub lines_removed: u64,
    pub tokens: Tokens,
    pub last_activity: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Portfolio {
    pub name: String,
    /// By name.
    pub projects: Vec<String>,
}

impl Archive {
    /// Read again only when the choices or the catalogue have changed.
    pub(super) fn grouping(&self) -> Result<Arc<Grouping>> {
        let mut kept = self.grouping.borrow_mut();
        if kept.records.is_none() {
            kept.records = RECORDS.open(&self.folders.root)?;
        }
        let Some(records) = &kept.records else { return Ok(Arc::clone(&kept.grouping)) };
        let version = |db: &rusqlite::Connection| db.value::<i64>("PRAGMA data_version", []);
        let versions = [records.read(version)?, version(&self.db)?];
        if versions != kept.versions {
            let grouping = Arc::new(Grouping::new(records.read(Choices::load)?, &self.db)?);
            (kept.grouping, kept.versions) = (grouping, versions);
        }
        Ok(Arc::clone(&kept.grouping))
    }

    /// Every project, or those of a subject, the most recently active first.
    pub fn projects(&self, of: Option<&Subject>) -> Result<Vec<Project>> {
        let grouping = self.grouping()?;
        let conditions = of.map_or(Ok(Conditions::default()), |of| self.of_projects(&grouping, &of.projects))?;
        let wanted = of.map_or_else(|| grouping.names.keys().collect(), |of| Vec::from_iter(&of.projects));
        let mut found: BTreeMap<String, Project> =
            wanted.into_iter().map(|id| (id.clone(), Project::default())).collect();
        let mut folders = BTreeMap::<(String, String), Option<Timestamp>>::new();
        let sql = format!(
            "SELECT s.project, s.cwd, source, relation IS NOT {}, user_messages, added, removed, updated_at, sum(t.input),
                 sum(t.cache_read), sum(t.cache_write), sum(t.cache_write_1h), sum(t.output)
             {FROM} LEFT JOIN session_tokens t ON t.session = s.id WHERE s.listed {} GROUP BY s.id",
            Relation::Subagent as u8,
            conditions.sql
        );
        self.db.all(&sql, conditions.params(), |row| {
            let (key, folder) = (row.get_ref(0)?.as_str_or_null()?, row.get_ref(1)?.as_str_or_null()?);
            let Some(id) = grouping.id_of(key, folder) else { return Ok(()) };
            let (project, active) = (found.entry(id.to_owned()).or_default(), timestamp(row.get(7)?));
            project.agents.insert(row.get(2)?);
            project.conversations += row.get::<_, u64>(3)?;
            project.user_messages += row.get::<_, u64>(4)?;
            project.lines_added += row.get::<_, u64>(5)?;
            project.lines_removed += row.get::<_, u64>(6)?;
            project.last_activity = project.last_activity.max(active);
            if row.get::<_, Option<i64>>(8)?.is_some() {
                project.tokens += tokens_at(row, 8)?;
            }
            if let Some(folder) = folder {
                let last = folders.entry((id.to_owned(), folder.to_owned())).or_default();
                *last = active.max(*last);
            }
            Ok(())
        })?;
        let mut folders = Vec::from_iter(folders);
        folders.sort_by_key(|(_, active)| std::cmp::Reverse(*active));
        folders.into_iter().for_each(|((id, folder), _)| found.entry(id).or_default().folders.push(folder));
        let described = found.into_iter().map(|(id, project)| Project {
            name: grouping.name_of(&id).to_owned(),
            parts: grouping.keys_of(&id).into_iter().map(str::to_owned).collect(),
            rules: grouping.rules.iter().filter(|rule| rule.project == id).map(|rule| rule.pattern.clone()).collect(),
            id,
            ..project
        });
        let mut projects: Vec<_> = described.collect();
        projects.sort_by_key(|project| std::cmp::Reverse(project.last_activity));
        Ok(projects)
    }

    /// Each with its project's name, in the order in which they are tried.
    pub fn rules(&self) -> Result<Vec<Rule>> {
        let grouping = self.grouping()?;
        let named = |rule: &Rule| Rule { project: grouping.name_of(&rule.project).to_owned(), ..rule.clone() };
        Ok(grouping.rules.iter().map(named).collect())
    }

    pub fn portfolios(&self) -> Result<Vec<Portfolio>> {
        let grouping = self.grouping()?;
        let names = |ids: &BTreeSet<String>| ids.iter().map(|id| grouping.name_of(id).to_owned()).collect();
        Ok(grouping
            .portfolios
            .iter()
            .map(|(name, ids)| Portfolio { name: name.clone(), projects: names(ids) })
            .collect())
    }

    /// Finds a project or a portfolio by its name, its id, its remote or the last parts of that, or a folder in it.
    pub fn subject(&self, typed: &str) -> Result<Subject> {
        self.find_subject(&*self.grouping()?, typed)
    }

    /// The project or portfolio that the user has given this name. A combined project that has kept the name of one of
    /// its parts is not meant: that name still stands for the part.
    pub fn named_by_user(&self, name: &str) -> Result<Option<Subject>> {
        let grouping = self.grouping()?;
        let is_named = grouping.group_named(name).is_some() || grouping.portfolio_named(name).is_some();
        (is_named && key_of(&self.db, name)?.is_none()).then(|| self.find_subject(&grouping, name)).transpose()
    }

    /// The project that a session in this folder would be in, even if it would be the first.
    pub fn project_at(&self, folder: &Path) -> Result<Subject> {
        Ok(Subject::at(&*self.grouping()?, self.place_of(&folder.to_string_lossy())?))
    }

    fn find_subject(&self, grouping: &Grouping, typed: &str) -> Result<Subject> {
        let typed = typed.trim();
        if let Some(group) = grouping.group_named(typed) {
            return Ok(Subject::project(grouping, group));
        }
        if let Some((name, ids)) = grouping.portfolio_named(typed) {
            return Ok(Subject {
                id: name.clone(),
                name: name.clone(),
                is_portfolio: true,
                projects: ids.clone(),
                place: None,
            });
        }
        let wanted = as_stored(typed);
        if let Some(group) = grouping.ruling(&wanted) {
            return Ok(Subject { place: Some(self.place_of(&wanted)?), ..Subject::project(grouping, group) });
        }
        Ok(Subject::at(grouping, self.find_place(typed)?))
    }

    /// A repository or folder that has sessions, whatever group it is in.
    fn find_place(&self, typed: &str) -> Result<Place> {
        let (wanted, missing) = (as_stored(typed.trim()), || Error::NoSuchProject(typed.to_owned()));
        if wanted.starts_with('/') {
            let place = self.place_of(&wanted)?;
            return key_of(&self.db, &place.key)?.map(|_| place).ok_or_else(missing);
        }
        if let Some(key) = key_of(&self.db, &wanted)? {
            return Ok(Place { key, folder: None });
        }
        // A project's own name is a better match than a folder's or a former remote's.
        let ends = "substr('/' || name, -length(?1) - 1) = '/' || ?1 COLLATE NOCASE";
        for names in ["SELECT DISTINCT project AS name, project FROM sessions", "SELECT * FROM project_names"] {
            let sql = format!("SELECT DISTINCT project FROM ({names}) WHERE {ends} ORDER BY 1 LIMIT 2");
            match self.db.column::<String>(&sql, [&wanted])?.as_slice() {
                [] => {}
                [key] => return Ok(Place { key: key.clone(), folder: None }),
                several => return Err(Error::AmbiguousProject { name: typed.to_owned(), examples: several.to_vec() }),
            }
        }
        Err(missing())
    }

    pub fn place_of(&self, folder: &str) -> Result<Place> {
        let key = match key_of(&self.db, folder)? {
            Some(key) => key,
            None => {
                let repository = git::repository_or_target(Path::new(folder)).unwrap_or_default();
                let name = repository.remote.or(repository.root).unwrap_or_else(|| folder.to_owned());
                key_of(&self.db, &name)?.unwrap_or(name)
            }
        };
        Ok(Place { key, folder: Some(folder.to_owned()) })
    }
}

impl Subject {
    fn project(grouping: &Grouping, id: &str) -> Subject {
        let (name, projects) = (grouping.name_of(id).to_owned(), BTreeSet::from([id.to_owned()]));
        Subject { id: id.to_owned(), name, is_portfolio: false, projects, place: None }
    }

    fn at(grouping: &Grouping, place: Place) -> Subject {
        let project =
            Subject::project(grouping, grouping.id_of(Some(&place.key), place.folder.as_deref()).unwrap_or(&place.key));
        Subject { place: Some(place), ..project }
    }

    pub fn filter(&self) -> Filter {
        Filter { project: Some(self.id.clone()), ..Filter::default() }
    }

    /// For what a portfolio does not have.
    pub fn single(self) -> Result<Subject> {
        if self.is_portfolio { Err(Error::IsPortfolio(self.name)) } else { Ok(self) }
    }
}
