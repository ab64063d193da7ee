//! `hansard threads`

use std::io::{Write, stdout};

use hansard_archive::runs::{Actor, Entry, Id, Machine, Refusal};
use hansard_archive::{Archive, Thread};
use hansard_config::Paths;
use hansard_workers::runs::{Dispatcher, Identity};
use serde::Serialize;

use super::coordinator::{Desk, advise, print_entry};
use crate::options::{project_name, text_or_input};
use crate::output::{lines, note, plain, plain_lines, print_json, shortened, table};

const ENTRIES: usize = 400;

#[derive(clap::Args)]
pub struct Args {
    /// A project's name or folder [default: the project that you are in]
    #[arg(long, global = true, value_parser = project_name)]
    project: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List a project's threads, each under the one that started it
    List,
    /// Show a thread's task, result and conversation
    Show { id: Id },
    /// Cancel a thread and every helper under it
    Stop { id: Id },
    /// Send a thread a message. One that has ended goes on
    Send {
        id: Id,
        /// The message, or - to read it from standard input
        #[arg(required = true)]
        text: Vec<String>,
        /// Add it to the turn that is running, instead of waiting for the next
        #[arg(long)]
        steer: bool,
    },
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    thread: Thread,
    log: Vec<Entry>,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let who = &Identity::of_this_process(paths)?;
    match args.command.unwrap_or(Command::List) {
        Command::List => list(&Desk::at(args.project.as_deref(), paths)?, args.json),
        Command::Show { id } => show(id, who, paths, args.json),
        Command::Stop { id } => {
            let dispatcher = Dispatcher::open(paths)?;
            let state = dispatcher.act(who, id, |machine, actor| {
                machine.stop(actor, id).map(|()| machine.thread_state(&machine.runs[&id]))
            })?;
            dispatcher.wait_for_stop(id)?;
            Ok(writeln!(
                stdout(),
                "Thread {id} is {}, and nothing under it runs any more.",
                state.label().to_lowercase()
            )?)
        }
        Command::Send { id, text, steer } => {
            let text = text_or_input(text.join(" "))?;
            let message = Dispatcher::open(paths)?.act(who, id, |machine, actor| {
                machine.check_thread(id).and_then(|()| machine.send(actor, id, &text, steer))
            })?;
            writeln!(stdout(), "Message {message} is queued for thread {id}.")?;
            advise(paths)
        }
    }
}

fn list(desk: &Desk, json: bool) -> anyhow::Result<()> {
    let threads = desk
        .look()?
        .map(|(crew, machine)| desk.archive.threads(&machine, desk.who.run().unwrap_or(crew)))
        .transpose()?
        .unwrap_or_default();
    if json {
        return print_json(&threads);
    }
    if threads.is_empty() {
        note(&format!("{} has no threads. Its coordinator starts them.", desk.project.name));
        return Ok(());
    }
    let row = |thread: &Thread| {
        let indent = "  ".repeat(thread.depth as usize - 1);
        vec![
            format!("{indent}{}", thread.id),
            state(thread),
            thread.source.clone().unwrap_or_default(),
            changed(thread).unwrap_or_default(),
            shortened(thread.line(), 80),
        ]
    };
    table(&["ID", "STATE", "SOURCE", "LINES", "RESULT OR TASK"], threads.iter().map(row).collect())
}

pub fn state(thread: &Thread) -> String {
    format!("{}{}", thread.state.label(), if thread.waiting { ", waiting on the user" } else { "" })
}

pub fn changed(thread: &Thread) -> Option<String> {
    (thread.lines_added > Some(0) || thread.lines_removed > Some(0))
        .then(|| lines(thread.lines_added, thread.lines_removed))
}

/// A thread that `who` may look at, with the last of its entries.
pub fn find(archive: &Archive, who: &Identity, id: Id, entries: usize) -> anyhow::Result<(Thread, Vec<Entry>)> {
    let runs = archive.runs()?.ok_or(Refusal::NoSuchThread(id))?;
    let machine: Machine = runs.machine(&Vec::from_iter(who.run().into_iter().chain([id])))?;
    let actor: Actor = who.actor(&machine)?;
    machine.check_reach(actor, id).and_then(|()| machine.check_thread(id))?;
    Ok((archive.thread(&machine, &machine.runs[&id])?, runs.log(id, 0, entries)?))
}

fn show(id: Id, who: &Identity, paths: &Paths, json: bool) -> anyhow::Result<()> {
    let (thread, log) = find(&Archive::open(&paths.archive_dir())?, who, id, ENTRIES)?;
    if json {
        return print_json(&Shown { thread, log });
    }
    writeln!(stdout(), "Thread {id}: {}", state(&thread))?;
    let facts = [
        ("Problem", thread.error.clone()),
        ("Parent", thread.parent.map(|parent| format!("thread {parent}"))),
        ("Agent", thread.source.clone()),
        ("Folder", thread.folder.clone()),
        ("Branch", thread.worktree.as_ref().map(|worktree| worktree.branch.clone())),
        ("Session", thread.session.clone()),
        ("Lines", changed(&thread)),
    ];
    facts.iter().try_for_each(|(name, fact)| {
        fact.iter().try_for_each(|fact| writeln!(stdout(), "{name:<8} {}", plain(fact)))
    })?;
    writeln!(stdout())?;
    if log.is_empty() {
        writeln!(stdout(), "── Task ──\n{}", plain_lines(&thread.task))?;
    }
    log.iter().try_for_each(print_entry)
}
