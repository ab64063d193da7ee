//! Applies commands to the runs' state, and then queues the jobs and notices that follow from it.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use hansard_archive::runs::{Actor, Crew, Effect, Id, Limits, Machine, NewHelper, Refusal, Runs, Worktree};
use hansard_archive::{Archive, Place, Subject};
use hansard_config::{Paths, Settings};
use hansard_harnesses::headless::Choice;
use hansard_queue::{Job, Notice, NoticeKind, Priority, Queue, State};

use super::agents::{Agent, coordinator_choice};
use super::{Error, Identity, Result, worktree};

/// In characters.
const LONGEST_NOTICE: usize = 300;
const TO_STOP: Duration = Duration::from_secs(15);

pub struct Dispatcher {
    pub runs: Runs,
    pub(super) paths: Paths,
    pub(super) queue: Queue,
}

pub struct HelperRequest {
    pub task: String,
    /// With none, its parent's.
    pub source: Option<String>,
    pub choice: Choice,
    pub in_worktree: bool,
}

impl Dispatcher {
    pub fn open(paths: &Paths) -> Result<Dispatcher> {
        paths.create()?;
        Ok(Dispatcher {
            runs: Runs::create(&paths.archive_dir())?,
            paths: paths.clone(),
            queue: Queue::open(&paths.queue_dir())?,
        })
    }

    /// A slip in the file must not keep a turn from ending, or the user from stopping one.
    pub(super) fn settings(&self) -> Settings {
        Settings::load(&self.paths).ok().or_else(|| Settings::last_good(&self.paths)).unwrap_or_default()
    }

    pub fn limits(&self) -> Limits {
        let Settings { helpers, coordinator, .. } = self.settings();
        Limits {
            helpers_are_on: helpers.enabled,
            budget: coordinator.helper_budget,
            depth: helpers.max_depth,
            slots: helpers.concurrency,
        }
    }

    /// Runs a command on the crews of these runs.
    pub fn change<T>(&self, runs: &[Id], command: impl FnOnce(&mut Machine) -> Result<T, Refusal>) -> Result<T> {
        Ok(self.follow_up(self.runs.change(runs, self.limits(), |machine, _| Ok(command(machine)?))?))
    }

    /// As [`Dispatcher::change`], for a command that cannot be refused.
    pub fn apply<T>(&self, runs: &[Id], command: impl FnOnce(&mut Machine) -> T) -> Result<T> {
        self.change(runs, |machine| Ok(command(machine)))
    }

    /// As [`Dispatcher::change`], for a command on a thread that may come from a run.
    pub fn act<T>(
        &self,
        who: &Identity,
        on: Id,
        command: impl FnOnce(&mut Machine, Actor) -> Result<T, Refusal>,
    ) -> Result<T> {
        self.change(&Vec::from_iter(who.run().into_iter().chain([on])), |machine| command(machine, who.actor(machine)?))
    }

    /// Until the processes of the cancelled turns of a run, and of those below it, have ended.
    pub fn wait_for_stop(&self, id: Id) -> Result<()> {
        let since = Instant::now();
        while since.elapsed() < TO_STOP && hansard_scheduler::watcher_pid(&self.paths).is_some() {
            let machine = self.runs.machine(&[id])?;
            let mut turns = machine.below(id).into_iter().chain(machine.run(id)).flat_map(|run| &run.turn);
            if !turns.any(|turn| turn.is_cancelled) {
                break;
            }
            thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }

    /// The command is committed, so an error would only get it repeated. A job that is lost here is made again by the
    /// watcher's next tick, or by a turn that is running.
    fn follow_up<T>(&self, (answer, machine): (T, Machine)) -> T {
        if let Err(error) = self.push_jobs(machine) {
            tracing::warn!("the jobs of a run were not queued: {error}");
        }
        answer
    }

    fn push_jobs(&self, machine: Machine) -> Result<()> {
        let admitted = machine.admitted();
        let unfinished = if admitted.is_empty() { Vec::new() } else { self.queue.unfinished()? };
        for job in admitted.into_iter().map(|(run, turn)| Job::Run { run, turn }) {
            // The queue would merge it with one that waits, but not with one that has just begun.
            if !unfinished.iter().any(|other| other.state == State::Running && other.job.as_ref() == Some(&job)) {
                self.queue.push(&job, Priority::Requested)?;
            }
        }
        for effect in machine.effects {
            let Effect::Notify { crew, event, title, body } = effect else { continue };
            let project = machine.crews[&crew].place.key.rsplit('/').next().unwrap_or_default();
            let (key, title) = (format!("run {}", self.runs.unique(event)), format!("{title} in {project}"));
            let notice =
                Notice { kind: NoticeKind::Run, key, title, body: body.chars().take(LONGEST_NOTICE).collect() };
            self.queue.push(&Job::Notify(notice), Priority::Live)?;
        }
        Ok(())
    }

    pub fn existing_crew(&self, archive: &Archive, project: &Subject) -> Result<Crew> {
        archive.crew_in(project, self.runs.crews()?)?.ok_or_else(|| Error::NoCoordinator(project.name.clone()))
    }

    /// A project's crew, which is made if it has none.
    pub fn crew(&self, archive: &Archive, project: &Subject) -> Result<Id> {
        if let Some(crew) = archive.crew_in(project, self.runs.crews()?)? {
            return Ok(crew.id);
        }
        let folder = archive.coordinator_folder(project, &self.paths.worktrees_dir())?;
        let place: Place = archive.place_of(&folder)?;
        // Another command may be making it at this moment.
        Ok(self.follow_up(self.runs.change(&[], self.limits(), |machine, all| {
            Ok(archive.crew_in(project, all()?)?.map_or_else(|| machine.found_crew(place), |crew| crew.id))
        })?))
    }

    /// Queues the user's message for a project's coordinator. Returns the ids of both.
    pub fn send(&self, archive: &Archive, project: &Subject, text: &str, steers: bool) -> Result<(Id, Id)> {
        Machine::check_message(text)?;
        let crew = self.crew(archive, project)?;
        // It keeps its folder for as long as that exists.
        let has_folder =
            self.runs.machine(&[crew])?.run(crew)?.folder.as_deref().is_some_and(|folder| Path::new(folder).is_dir());
        let folder =
            (!has_folder).then(|| archive.coordinator_folder(project, &self.paths.worktrees_dir())).transpose()?;
        self.change(&[crew], |machine| {
            folder.into_iter().for_each(|folder| machine.set_folder(crew, folder));
            Ok((crew, machine.send(Actor::User, crew, text, steers)?))
        })
    }

    /// Chooses between the coordinators of projects that were combined.
    pub fn keep(&self, archive: &Archive, project: &Subject, kept: Id) -> Result<()> {
        let all = Vec::from_iter(archive.crews_in(project, self.runs.crews()?)?.iter().map(|crew| crew.id));
        let others = Vec::from_iter(all.iter().copied().filter(|id| *id != kept));
        if others.len() == all.len() {
            return Err(Error::NoSuchCoordinator(kept));
        }
        self.apply(&all, |machine| machine.keep(kept, &others))
    }

    /// After a regrouping, so that a project's budget counts the helpers of just the crews that it now has.
    pub fn recount_helpers(&self, archive: &Archive, project: &Subject) -> Result<()> {
        let crews = archive.crews_in(project, self.runs.crews()?)?;
        let all = Vec::from_iter(crews.iter().map(|crew| crew.id));
        let Some(kept) = archive.crew_in(project, crews)? else { return Ok(()) };
        let others = Vec::from_iter(all.iter().copied().filter(|id| *id != kept.id));
        self.apply(&all, |machine| machine.inherit(kept.id, &others))
    }

    pub fn start_helper(&self, who: &Identity, request: HelperRequest) -> Result<Id> {
        let (id, settings, limits) = (who.run().ok_or(Refusal::TurnIsOver)?, self.settings(), self.limits());
        let parent = self.runs.machine(&[id])?.run(id).map_err(|_| Refusal::TurnIsOver)?.clone();
        let own = parent.conversations.last().map(|conversation| conversation.source.as_str());
        let agent = Agent::named(request.source.as_deref().or(own).unwrap_or_default(), &settings)?;
        // Another agent has other names for its models.
        let inherited = (own == Some(agent.harness.name()))
            .then(|| parent.agent.map_or_else(|| coordinator_choice(&settings), |(_, choice)| choice));
        let inherited = inherited.filter(|_| request.choice.model.is_none()).unwrap_or_default();
        let choice = Choice {
            model: request.choice.model.or(inherited.model),
            effort: request.choice.effort.or(inherited.effort),
            speed: inherited.speed,
        };
        if let Some(folder) = parent.folder.as_deref().filter(|_| request.in_worktree) {
            worktree::check_origin(folder)?;
        }
        let worktree = |id: Id, origin: &str| {
            let name = self.runs.unique(id);
            let path = self.paths.worktrees_dir().join(&name).to_string_lossy().into_owned();
            Worktree { path, branch: format!("hansard/thread-{name}"), origin: origin.to_owned() }
        };
        let helper = NewHelper { task: request.task, source: agent.harness.name().to_owned(), choice };
        self.act(who, id, |machine, _| {
            machine.start_helper(id, helper, limits, request.in_worktree.then_some(&worktree as _))
        })
    }
}
