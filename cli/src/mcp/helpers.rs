//! The tools with which a run starts and directs its helpers.

use hansard_archive::{Archive, Thread};
use hansard_config::Paths;
use hansard_harnesses::headless::Choice;
use hansard_workers::runs::{Dispatcher, HelperRequest, Identity};

use super::answer::Answer;
use super::tools::{InspectHelpers, MessageHelper, StartHelper, StopHelper};
use crate::commands::threads;
use crate::output::shortened;

const LATEST: usize = 8;

pub(super) fn start(asked: &StartHelper, who: &Identity, paths: &Paths) -> anyhow::Result<String> {
    let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
    let choice = Choice { model: given(&asked.model), effort: given(&asked.effort), speed: None };
    let request = HelperRequest {
        task: asked.task.clone(),
        source: given(&asked.agent),
        choice,
        in_worktree: asked.worktree == Some(true),
    };
    let id = Dispatcher::open(paths)?.start_helper(who, request)?;
    Ok(Answer::new(&format!("Started thread {id}. Its result comes as a message once your turn has ended.")).end([]))
}

pub(super) fn inspect(asked: &InspectHelpers, who: &Identity, archive: &Archive) -> anyhow::Result<String> {
    if let Some(id) = asked.thread {
        let (thread, entries) = threads::find(archive, who, id, LATEST)?;
        let mut answer = Answer::new(&heading(&thread));
        answer.add(&format!("Task: {}", shortened(&thread.task, 1500)));
        answer.add_all(
            thread.error.iter().chain(&thread.result).map(|text| format!("Result: {}", shortened(text, 5000))),
        );
        answer.add_all(
            entries
                .iter()
                .filter(|_| thread.result.is_none())
                .map(|entry| format!("{:?}: {}", entry.kind, shortened(&entry.text, 500))),
        );
        return Ok(answer.end([]));
    }
    let (own, runs) = (who.run().unwrap_or_default(), archive.runs()?);
    let threads = runs.map(|runs| archive.threads(&runs.machine(&[own])?, own)).transpose()?.unwrap_or_default();
    let mut answer = Answer::new(if threads.is_empty() {
        "You have started no helper."
    } else {
        "Your helpers, each followed by its own:"
    });
    // The budget's hundred must fit.
    let width = (answer.room() / threads.len().max(1)).clamp(100, 300) - 3;
    answer.add_all(threads.iter().map(|thread| shortened(&format!("{}: {}", heading(thread), thread.line()), width)));
    Ok(answer.end([]))
}

fn heading(thread: &Thread) -> String {
    let parts = [
        Some(format!("thread={} {}", thread.id, threads::state(thread))),
        thread.parent.map(|parent| format!("under {parent}")),
        threads::changed(thread),
        thread.session.as_ref().map(|id| format!("id={id}")),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(" · ")
}

pub(super) fn message(asked: &MessageHelper, who: &Identity, paths: &Paths) -> anyhow::Result<String> {
    let MessageHelper { thread, text, steer } = asked;
    Dispatcher::open(paths)?
        .act(who, *thread, |machine, actor| machine.send(actor, *thread, text, *steer == Some(true)))?;
    Ok(Answer::new(&format!("Queued for thread {thread}. Its next result goes to the run that started it.")).end([]))
}

pub(super) fn stop(StopHelper { thread }: &StopHelper, who: &Identity, paths: &Paths) -> anyhow::Result<String> {
    let dispatcher = Dispatcher::open(paths)?;
    dispatcher.act(who, *thread, |machine, actor| machine.stop(actor, *thread))?;
    dispatcher.wait_for_stop(*thread)?;
    Ok(Answer::new(&format!("Thread {thread} and all under it are stopped.")).end([]))
}
