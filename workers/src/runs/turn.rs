//! One turn: starts the agent, passes on what it says and what the user decides, and finds out how it ended.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hansard_archive::Archive;
use hansard_archive::runs::{Conversation, Ending, Entry, EntryKind, Message, Started, Token};
use hansard_harnesses::headless::{self, Choice, End, Event, Opening, Process, Talk};
use hansard_queue::Context;

use super::agents::{Agent, coordinator_choice};
use super::{Dispatcher, Error, Result, handoff, prompts, worktree};

/// How often to look for the user's decisions, steering and stop.
const LOOK_EVERY: Duration = Duration::from_millis(40);
/// How long an agent gets to save its work after an interrupt.
const TO_INTERRUPT: Duration = Duration::from_secs(3);
/// How often to hand out the slots anew. A turn can last for hours, in which the limits may rise or a job get lost.
const SETTLE_EVERY: Duration = Duration::from_secs(3);
const WATCHER_STOPPED: &str = "the watcher was stopped during its turn";

pub struct Turn<'a> {
    pub dispatcher: &'a Dispatcher,
    pub context: &'a Context,
    pub started: &'a Started,
    pub token: &'a Token,
}

impl Turn<'_> {
    /// All of its processes have ended when this returns.
    pub fn run(&self) -> Result<Ending> {
        let Started { run, crew, messages } = self.started;
        let (settings, last) = (self.dispatcher.settings(), run.conversations.iter().rfind(|last| last.has_begun));
        let (agent, choice) = match &run.agent {
            Some((source, choice)) => (Agent::named(source, &settings)?, choice.clone()),
            None => (Agent::for_coordinator(&settings, last.map(|last| &*last.source))?, coordinator_choice(&settings)),
        };
        worktree::make(self.dispatcher, run)?;
        let folder = run.folder.clone().unwrap_or_default();
        if !Path::new(&folder).is_dir() {
            return Err(Error::FolderGone(folder));
        }
        let process = Process { folder: folder.into(), umask: crate::umask::users(), token: Some(self.token.text()) };
        let (mut talk, is_resumed) =
            self.open(agent, &process, &choice, last.filter(|last| last.source == agent.harness.name()))?;

        let mut parts = Vec::new();
        match last {
            Some(last) if !is_resumed => {
                parts.push(handoff::of_run(self.dispatcher, self.context, self.started, last)?)
            }
            Some(_) if run.is_coordinator() && run.brief_seen != crew.brief_version => {
                parts.push(prompts::changed_brief(&crew.brief))
            }
            _ => parts.extend(self.started.missed_task().map(prompts::missed_task)),
        }
        parts.push(self.text_of(messages));
        let is_wanted = self.dispatcher.change(&[run.id], |machine| {
            machine.opened(run.id, agent.harness.name(), talk.session(), choice);
            Ok(machine.run(run.id)?.is_live())
        })?;
        if !is_wanted || self.context.is_stopping() {
            return Ok(Ending::CutOff(WATCHER_STOPPED.to_owned()));
        }
        talk.send(&parts)?;
        self.follow(&mut *talk)
    }

    /// Also returns whether the conversation was resumed. One that its agent has deleted is put back from the archive.
    fn open(
        &self,
        agent: Agent,
        process: &Process,
        choice: &Choice,
        last: Option<&Conversation>,
    ) -> Result<(Box<dyn Talk>, bool)> {
        let recall = crate::recall::launch::here(&own_program(), &self.dispatcher.paths)?;
        let choice =
            last.map_or(Ok(choice.clone()), |last| with_defaults(choice, &last.choice, agent, process.folder.clone()))?;
        let instructions = prompts::instructions(self.started);
        let opening = Opening { resume: last.map(|last| last.native_id.clone()), choice, instructions, recall };
        let mut talk = agent.driver.open(process, &opening);
        if let Err(headless::Error::NoSuchSession(id)) = &talk {
            let archive = Archive::open(&self.dispatcher.paths.archive_dir())?;
            let Ok(session) = archive.session(id) else {
                return Ok((agent.driver.open(process, &Opening { resume: None, ..opening })?, false));
            };
            archive.restore(&session, None, None)?;
            talk = agent.driver.open(process, &opening);
        }
        Ok((talk?, last.is_some()))
    }

    fn text_of(&self, messages: &[Message]) -> String {
        Vec::from_iter(messages.iter().map(|message| prompts::message(&self.dispatcher.runs, message))).join("\n\n")
    }

    fn follow(&self, talk: &mut dyn Talk) -> Result<Ending> {
        let (Dispatcher { runs, .. }, run) = (self.dispatcher, &self.started.run);
        let log = |kind, text: &str| {
            runs.add_entry(&Entry::new(run, jiff::Timestamp::now().as_millisecond(), kind, None, text))
        };
        let (mut reply, mut version, mut interrupted) = (None, None, None::<Instant>);
        let mut settled = Instant::now();
        loop {
            if settled.elapsed() > SETTLE_EVERY {
                if let Err(error) = self.dispatcher.apply(&[], |_| ()) {
                    tracing::warn!("the slots were not handed out: {error}");
                }
                settled = Instant::now();
            }
            let has_changed = version.replace(runs.version()?) != version;
            if interrupted.is_none() && (self.context.is_stopping() || has_changed && !self.pass_on(talk)?) {
                talk.interrupt()?;
                interrupted = Some(Instant::now());
            }
            match talk.next(LOOK_EVERY)? {
                Some(Event::Reply(text)) => log(EntryKind::Reply, reply.insert(text))?,
                Some(Event::Tool(text)) => log(EntryKind::Tool, &text)?,
                Some(Event::Asked { request, ask }) => {
                    self.dispatcher.apply(&[run.id], |machine| machine.asked(run.id, request, ask))?
                }
                Some(Event::Withdrawn(request)) => {
                    self.dispatcher.apply(&[run.id], |machine| machine.withdrawn(run.id, &request))?
                }
                Some(Event::Ended(End::Completed)) => return Ok(Ending::Completed(reply)),
                Some(Event::Ended(_)) if interrupted.is_some() => break,
                Some(Event::Ended(End::Interrupted)) => {
                    return Ok(Ending::Failed("its turn was interrupted".to_owned()));
                }
                Some(Event::Ended(End::Limit(reason))) => {
                    return Ok(Ending::Failed(format!("its plan's limit is reached ({reason})")));
                }
                Some(Event::Ended(End::Failed(reason))) => return Ok(Ending::Failed(reason)),
                Some(Event::Writing(_)) | None => {}
            }
            if interrupted.is_some_and(|since| since.elapsed() > TO_INTERRUPT) {
                break;
            }
        }
        Ok(Ending::CutOff(WATCHER_STOPPED.to_owned()))
    }

    /// Gives the agent what has come for it. Returns false if the turn is to stop.
    fn pass_on(&self, talk: &mut dyn Talk) -> Result<bool> {
        let id = self.started.run.id;
        let machine = self.dispatcher.runs.machine(&[id])?;
        let Some(run) = machine.run(id).ok().filter(|run| self.token.opens(run) && run.is_live()) else {
            return Ok(false);
        };
        if machine.steering(id).next().is_some() || run.decisions.iter().any(|pending| pending.decision.is_some()) {
            let (decisions, steering) =
                self.dispatcher.change(&[id], |machine| Ok((machine.take_decisions(id), machine.take_steering(id))))?;
            decisions.iter().try_for_each(|(request, decision)| talk.decide(request, decision))?;
            steering.chunks(1).try_for_each(|message| talk.send(&[self.text_of(message)]))?;
        }
        Ok(true)
    }
}

/// An upgrade can replace or remove the program while turns go on. Linux can still run the copy that is loaded, and
/// elsewhere the path that the worker was started by leads to the new one.
fn own_program() -> PathBuf {
    let usual = hansard_scheduler::own_program();
    let all = [usual.clone(), format!("/proc/{}/exe", std::process::id()).into()];
    all.into_iter().chain(std::env::args_os().next().map(PathBuf::from)).find(|path| path.is_file()).unwrap_or(usual)
}

/// A resumed conversation keeps its last settings, so one that the user has unset since must be named again.
fn with_defaults(wanted: &Choice, last: &Choice, agent: Agent, folder: PathBuf) -> Result<Choice> {
    let pairs = [(&wanted.model, &last.model), (&wanted.effort, &last.effort), (&wanted.speed, &last.speed)];
    if !pairs.iter().any(|(wanted, last)| wanted.is_none() && last.is_some()) {
        return Ok(wanted.clone());
    }
    let (offer, wanted) = (agent.offer(folder)?, wanted.clone());
    let listed = offer.models.iter().find(|model| Some(&model.id) == wanted.model.as_ref());
    Ok(Choice {
        effort: wanted
            .effort
            .or_else(|| listed.map_or(offer.defaults.effort.clone(), |model| model.default_effort.clone())),
        speed: wanted.speed.or(offer.defaults.speed).or(Some("standard".to_owned())),
        model: wanted.model.or(offer.defaults.model),
    })
}
