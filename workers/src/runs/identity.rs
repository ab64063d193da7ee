//! Tells a run's processes from the user's, and holds a run to what is its own.

use hansard_archive::runs::{Actor, Id, Machine, Refusal, Runs, Token};
use hansard_archive::{Archive, Subject};
use hansard_config::Paths;

use super::{Error, Result};

/// Who is behind a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Identity {
    User,
    Run(Token),
}

impl Identity {
    /// A process is a run's if it, or any process above it, carries a token. The outermost counts, as a run can set
    /// what it likes for its own children.
    pub fn of_this_process(paths: &Paths) -> Result<Identity> {
        Identity::among(paths, hansard_harnesses::process::marks)
    }

    /// For a keeper, which carries its run's token without being that run's doing.
    pub fn of_ancestors(paths: &Paths) -> Result<Identity> {
        let marks = hansard_harnesses::process::marks_above();
        if marks.is_empty() { Ok(Identity::User) } else { Identity::among(paths, || marks) }
    }

    fn among(paths: &Paths, marks: impl FnOnce() -> Vec<String>) -> Result<Identity> {
        let Some(runs) = Runs::open(&paths.archive_dir())? else { return Ok(Identity::User) };
        let token = marks().iter().rev().find_map(|mark| runs.token(mark));
        Ok(token.map_or(Identity::User, Identity::Run))
    }

    pub fn actor(&self, machine: &Machine) -> Result<Actor, Refusal> {
        match self {
            Identity::User => Ok(Actor::User),
            Identity::Run(token) if machine.run(token.run).is_ok_and(|run| token.opens(run)) => {
                Ok(Actor::Run(token.run))
            }
            Identity::Run(_) => Err(Refusal::TurnIsOver),
        }
    }

    /// The project to act on, given the one that was named or else found from the working folder.
    pub fn hold_to_project(&self, archive: &Archive, project: Subject, is_named: bool) -> Result<Subject> {
        let Some((run, runs)) = self.run().zip(archive.runs()?) else { return Ok(project) };
        let machine = runs.machine(&[run])?;
        let own = archive.project_of(&machine.crew_of(machine.run(run).or(Err(Refusal::TurnIsOver))?).place)?;
        if is_named && own.id != project.id { Err(Error::OtherProject(own.name)) } else { Ok(own) }
    }

    pub fn run(&self) -> Option<Id> {
        if let Identity::Run(token) = self { Some(token.run) } else { None }
    }
}
