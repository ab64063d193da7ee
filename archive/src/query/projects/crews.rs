//! Which coordinator a project has, and what its threads have done.

use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use super::Subject;
use crate::catalogue::projects::key_of;
use crate::projects::board::Place;
use crate::query::timestamp;
use crate::runs::{Crew, Id, Machine, Run, Runs, ThreadState, Worktree};
use crate::{Archive, Error, Result, Session};

/// A run, as people see it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Thread {
    pub id: Id,
    /// `None` for one that the coordinator started.
    pub parent: Option<Id>,
    pub depth: u32,
    pub state: ThreadState,
    /// Whether it waits for the user to decide something.
    pub waiting: bool,
    pub task: String,
    pub result: Option<String>,
    /// Why it failed.
    pub error: Option<String>,
    pub source: Option<String>,
    /// Our id of its conversation, once that is archived, and the agent's own.
    pub session: Option<String>,
    pub native_id: Option<String>,
    pub lines_added: Option<u64>,
    pub lines_removed: Option<u64>,
    pub folder: Option<String>,
    pub worktree: Option<Worktree>,
    pub started_at: Option<Timestamp>,
}

impl Thread {
    /// Its result once it has one, and its task before that.
    pub fn line(&self) -> &str {
        self.error.as_ref().or(self.result.as_ref()).unwrap_or(&self.task).lines().next().unwrap_or_default()
    }
}

impl Archive {
    pub fn runs(&self) -> Result<Option<Runs>> {
        Runs::open(&self.folders.root)
    }

    /// Those among `all` that are in a project or portfolio, including any that gave way to another.
    pub fn crews_in(&self, subject: &Subject, all: Vec<Crew>) -> Result<Vec<Crew>> {
        let own = all
            .into_iter()
            .map(|crew| Ok(subject.projects.contains(&self.project_of(&crew.place)?.id).then_some(crew)));
        own.filter_map(Result::transpose).collect()
    }

    /// A project's one crew among `all`. An error while the user has yet to choose between several.
    pub fn crew_in(&self, project: &Subject, all: Vec<Crew>) -> Result<Option<Crew>> {
        let mut own = self.crews_in(&project.clone().single()?, all)?;
        let ids: Vec<_> = own.iter().map(|crew| crew.id).collect();
        own.retain(|crew| crew.gave_way_to.is_none_or(|kept| !ids.contains(&kept)));
        match own.len() {
            0 | 1 => Ok(own.pop()),
            _ => Err(Error::SeveralCoordinators(own.into_iter().map(|crew| (crew.id, crew.place.key)).collect())),
        }
    }

    pub fn project_of(&self, place: &Place) -> Result<Subject> {
        let key = key_of(&self.db, &place.key)?.unwrap_or_else(|| place.key.clone());
        Ok(Subject::at(&*self.grouping()?, Place { key, folder: place.folder.clone() }))
    }

    /// Where a new coordinator works: the project's most recently active folder that is on this device and is not
    /// `unfit`, else the folder that the project was found by.
    pub fn coordinator_folder(&self, project: &Subject, unfit: &Path) -> Result<String> {
        let known = self.projects(Some(project))?.into_iter().flat_map(|project| project.folders);
        let mut all = known.chain(project.place.as_ref().and_then(|place| place.folder.clone()));
        let folder = all.find(|folder| Path::new(folder).is_dir() && !Path::new(folder).starts_with(unfit));
        folder.ok_or_else(|| Error::NoLocalFolder(project.name.clone()))
    }

    pub fn thread(&self, machine: &Machine, run: &Run) -> Result<Thread> {
        let (session, conversation) = (self.session_of(run)?, run.conversations.last());
        let state = machine.thread_state(run);
        Ok(Thread {
            id: run.id,
            parent: run.parent.filter(|parent| *parent != run.crew),
            depth: run.depth,
            state,
            waiting: run.open_decisions().next().is_some(),
            task: run.task.clone(),
            result: run.result.clone().filter(|_| state == ThreadState::Done),
            error: run.problem().map(str::to_owned),
            source: conversation.map(|own| own.source.clone()).or(run.agent.clone().map(|(source, _)| source)),
            native_id: conversation.map(|own| own.native_id.clone()),
            lines_added: session.as_ref().and_then(|session| session.lines_added),
            lines_removed: session.as_ref().and_then(|session| session.lines_removed),
            session: session.map(|session| session.id),
            folder: run.folder.clone(),
            worktree: run.worktree.clone(),
            started_at: timestamp(Some(run.created_at)),
        })
    }

    /// The threads below a run, each followed by its own.
    pub fn threads(&self, machine: &Machine, top: Id) -> Result<Vec<Thread>> {
        machine.below(top).into_iter().map(|run| self.thread(machine, run)).collect()
    }

    /// A run's present conversation, once it is archived.
    pub fn session_of(&self, run: &Run) -> Result<Option<Session>> {
        let Some(conversation) = run.conversations.last() else { return Ok(None) };
        self.claimed(&crate::Claim { native_id: conversation.native_id.clone(), as_of: None })
    }
}
