//! `hansard coordinator status`

use std::collections::BTreeMap;
use std::io::{Write, stdout};

use hansard_archive::runs::{CoordinatorState, Id, Machine, Message, Pending, Run, Sender};
use hansard_archive::{Thread, mask};
use hansard_config::Settings;
use hansard_harnesses::headless::Ask;
use serde::Serialize;

use super::{Desk, hindrance};
use crate::output::{lines, plain, plain_lines, print_json, shortened};

#[derive(Serialize)]
struct Status {
    project: String,
    /// `None` until the project has one.
    id: Option<Id>,
    state: CoordinatorState,
    /// Why its last turn failed, or its message was not sent.
    error: Option<String>,
    source: Option<String>,
    folder: Option<String>,
    session: Option<String>,
    native_id: Option<String>,
    lines_added: Option<u64>,
    lines_removed: Option<u64>,
    decisions: Vec<Decision>,
    queued: Vec<Queued>,
    /// How many are in each state.
    threads: BTreeMap<String, u32>,
    helpers_used: u32,
    helper_budget: u32,
}

#[derive(Serialize)]
struct Decision {
    id: Id,
    /// `None` for the coordinator's own.
    thread: Option<Id>,
    text: String,
    /// Whether masking hides a part of what would be approved.
    masked: bool,
    #[serde(flatten)]
    ask: Ask,
}

#[derive(Serialize)]
struct Queued {
    id: Id,
    /// `None` for the user's own.
    from_thread: Option<Id>,
    text: String,
}

pub fn run(desk: &Desk, json: bool, reveal: bool) -> anyhow::Result<()> {
    let status = gather(desk, reveal)?;
    if json {
        return print_json(&status);
    }
    writeln!(stdout(), "Coordinator of {}: {}", plain(&status.project), status.state.label())?;
    let threads = Vec::from_iter(status.threads.iter().map(|(state, count)| format!("{count} {state}"))).join(", ");
    let changed = (status.lines_added > Some(0) || status.lines_removed > Some(0))
        .then(|| lines(status.lines_added, status.lines_removed));
    let facts = [
        (
            "Problem",
            status
                .error
                .as_ref()
                .map(|error| format!("{error}. `hansard coordinator resume`, or a new message, goes on")),
        ),
        ("Agent", status.source.clone()),
        ("Folder", status.folder.clone()),
        ("Session", status.session.clone()),
        ("Lines", changed),
        (
            "Threads",
            (status.helpers_used > 0)
                .then(|| format!("{threads}; {} of {} helpers used", status.helpers_used, status.helper_budget)),
        ),
        ("Note", hindrance(&desk.paths)?.map(str::to_owned)),
        ("Next", status.folder.is_none().then(|| "`hansard coordinator send TEXT` starts its conversation".to_owned())),
    ];
    facts.iter().try_for_each(|(name, fact)| {
        fact.iter().try_for_each(|fact| writeln!(stdout(), "{name:<8} {}", plain(fact)))
    })?;
    for Decision { id, thread, text, masked, ask } in &status.decisions {
        let verbs = if matches!(ask, Ask::Approval { .. }) {
            format!("approve {id}")
        } else {
            format!("answer --id {id} TEXT")
        };
        let from = thread.map(|thread| format!(", from thread {thread}")).unwrap_or_default();
        writeln!(
            stdout(),
            "\nDecision {id}{from} (hansard coordinator {verbs}, or deny {id}):\n    {}",
            plain_lines(text).replace('\n', "\n    ")
        )?;
        if *masked {
            writeln!(
                stdout(),
                "What is masked here can be code too. To read it first, run: hansard coordinator status --reveal"
            )?;
        }
    }
    for (Queued { id, text, .. }, gap) in status.queued.iter().zip(["\n"].into_iter().chain(std::iter::repeat(""))) {
        writeln!(stdout(), "{gap}Queued {id}: {}", plain(&shortened(text, 100)))?;
    }
    Ok(())
}

fn gather(desk: &Desk, reveal: bool) -> anyhow::Result<Status> {
    let (crew, machine) = desk.look()?.map_or((None, Machine::default()), |(crew, machine)| (Some(crew), machine));
    let own: Option<Thread> = crew.map(|crew| desk.archive.thread(&machine, &machine.runs[&crew])).transpose()?;
    let (id, mut threads) = (crew.unwrap_or_default(), BTreeMap::new());
    machine
        .below(id)
        .iter()
        .for_each(|run| *threads.entry(machine.thread_state(run).label().to_lowercase()).or_default() += 1);
    let decision = |(run, pending): (&Run, &Pending)| {
        let pending = if reveal { pending.revealed() } else { pending.clone() };
        let (text, masked) = (pending.text(), pending.unmasked.is_some());
        Decision { id: pending.id, thread: run.parent.map(|_| run.id), text, masked, ask: pending.ask }
    };
    let queued = |Message { id, from, text, .. }: &Message| Queued {
        id: *id,
        from_thread: if let Sender::ResultOf(thread) = from { Some(*thread) } else { None },
        text: mask(text).into_owned(),
    };
    let part = |part: fn(&Thread) -> &Option<String>| own.as_ref().and_then(|own| part(own).clone());
    Ok(Status {
        project: desk.project.name.clone(),
        id: crew,
        state: crew.map_or(CoordinatorState::Ready, |crew| machine.coordinator_state(crew)),
        error: part(|own| &own.error),
        source: part(|own| &own.source),
        folder: part(|own| &own.folder),
        session: part(|own| &own.session),
        native_id: part(|own| &own.native_id),
        lines_added: own.as_ref().and_then(|own| own.lines_added),
        lines_removed: own.as_ref().and_then(|own| own.lines_removed),
        decisions: machine.open_decisions(id).map(decision).collect(),
        queued: machine.queued(id).map(queued).collect(),
        threads,
        helpers_used: crew.map_or(0, |crew| machine.helpers_used(crew)),
        helper_budget: Settings::load(&desk.paths)?.coordinator.helper_budget,
    })
}
