//! Continues a conversation in another agent.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use hansard_archive::runs::{Conversation, DELIVERY_MARK, EntryKind, Started};
use hansard_archive::{Archive, Session};
use hansard_config::Paths;
use hansard_harnesses::headless::{Choice, Decision, End, Event, Opening, Process};
use hansard_harnesses::{Kind, named};
use hansard_queue::{Context, Import, Job, Priority, Scope, SourceRoot, State};

use super::{Agent, Dispatcher, Error, Result, prompts};

const TO_ARCHIVE: Duration = Duration::from_mins(2);
/// More than a digest has room for.
const LATEST: usize = 200;
const TAKE_STOCK: &str = "Say in a few lines where the work stands and what comes next. Change nothing yet.";
const NOT_YET: &str = "Nobody can approve anything during the handoff. Reply with what you know.";

/// What a run's new conversation starts with. The one before it is archived first, so that it can be read.
pub(super) fn of_run(
    dispatcher: &Dispatcher,
    context: &Context,
    started: &Started,
    last: &Conversation,
) -> Result<String> {
    let harness = named(&last.source)?;
    let roots =
        harness.default_homes().into_iter().map(|dir| SourceRoot { source: last.source.clone(), dir }).collect();
    let import =
        Job::Import(Import { roots, scope: Scope::LastDays(dispatcher.settings().look_back_days), explicit: false });
    let (job, since) = (dispatcher.queue.push_now(&import, Priority::Live)?, Instant::now());
    while dispatcher.queue.job(job)?.is_some_and(|job| matches!(job.state, State::Waiting | State::Running)) {
        if since.elapsed() > TO_ARCHIVE || context.is_stopping() {
            return Err(Error::NotArchived);
        }
        thread::sleep(Duration::from_millis(10));
    }
    // An excluded project is never archived, and then the digest is all there is.
    let id = Archive::open(&dispatcher.paths.archive_dir())?
        .session(&last.native_id)
        .map_or(last.native_id.clone(), |session| session.id);
    let entries = dispatcher.runs.log(started.run.id, 0, usize::MAX)?.into_iter();
    let said = entries.filter_map(|entry| match entry.kind {
        EntryKind::User | EntryKind::Task | EntryKind::Result
            if started.messages.iter().any(|message| Some(message.id) == entry.about) =>
        {
            None
        }
        EntryKind::User => Some(("The user", entry.text)),
        EntryKind::Task | EntryKind::Result => Some(("Another agent", entry.text)),
        EntryKind::Reply => Some(("The assistant", entry.text)),
        _ => None,
    });
    Ok(prompts::handoff(&started.run.name().to_lowercase(), &id, harness.label(), &Vec::from_iter(said)))
}

/// Holds the first turn of a conversation that continues an archived one, in which nothing is approved. Returns the
/// agent's id for it.
pub fn hand_off(
    paths: &Paths,
    archive: &Archive,
    session: &Session,
    agent: Agent,
    folder: PathBuf,
    mut on_reply: impl FnMut(&str),
) -> Result<String> {
    let (mut conversation, mut said) = (archive.conversation(session)?, Vec::new());
    let spoken = conversation.positions_of(&[Kind::Prompt, Kind::Task, Kind::Reply]);
    for index in spoken.iter().take(1).chain(spoken.iter().skip(spoken.len().saturating_sub(LATEST).max(1))) {
        let message = conversation.get(*index, false)?;
        said.push((if message.kind == Kind::Reply { "The assistant" } else { "The user" }, message.text));
    }
    let digest = prompts::handoff(
        session.title.as_deref().unwrap_or("a conversation"),
        &session.id,
        named(&session.source)?.label(),
        &said,
    );
    let recall = crate::recall::launch::here(&hansard_scheduler::own_program(), paths)?;
    let opening = Opening { resume: None, choice: Choice::default(), instructions: String::new(), recall };
    let mut talk = agent.driver.open(&Process { folder, umask: crate::umask::users(), token: None }, &opening)?;
    talk.send(&[digest, format!("{TAKE_STOCK}\n\n{DELIVERY_MARK}handoff]")])?;
    loop {
        match talk.next(Duration::from_mins(1))? {
            Some(Event::Reply(text)) => on_reply(&hansard_archive::mask(&text)),
            Some(Event::Asked { request: Some(request), .. }) => {
                talk.decide(&request, &Decision::Deny(NOT_YET.to_owned()))?
            }
            Some(Event::Ended(End::Completed | End::Interrupted)) => return Ok(talk.session().to_owned()),
            Some(Event::Ended(End::Limit(reason) | End::Failed(reason))) => {
                return Err(Error::TurnFailed(hansard_archive::mask(&reason).into_owned()));
            }
            _ => {}
        }
    }
}
