//! `hansard coordinator`

mod decisions;
mod log;
pub mod settings;
mod status;

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use hansard_archive::runs::{Id, Machine, Refusal};
use hansard_archive::{Archive, Subject, mask};
use hansard_config::{Paths, Settings};
use hansard_workers::runs::{Agent, Dispatcher, Identity};

pub use self::log::print_entry;
use crate::options::{project_name, text_or_input};
use crate::output::{note, plain, plain_lines};

#[derive(clap::Args)]
pub struct Args {
    /// A project's name or folder [default: the project that you are in]
    #[arg(long, global = true, value_parser = project_name)]
    project: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Send a message. The first one makes the project's coordinator
    Send {
        /// The message, or - to read it from standard input
        #[arg(required = true)]
        text: Vec<String>,
        /// Add it to the turn that is running, instead of waiting for the next
        #[arg(long)]
        steer: bool,
        /// Print what follows, until all work has ended or you are needed
        #[arg(long)]
        wait: bool,
    },
    /// Show its state, what waits for you, and queued messages
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Show the calls that wait for approval with nothing masked
        #[arg(long)]
        reveal: bool,
    },
    /// Print its conversation
    Log(log::Args),
    /// Print or set the project's brief: goals, priorities and conventions
    Brief {
        /// Up to 8,000 characters, or - to read them from standard input
        #[arg(group = "new")]
        text: Option<String>,
        /// Read it from a file
        #[arg(long, group = "new")]
        file: Option<PathBuf>,
        /// Remove it
        #[arg(long, group = "new")]
        clear: bool,
        /// Show secrets instead of masking them
        #[arg(long, conflicts_with = "new")]
        reveal: bool,
    },
    /// Allow a tool call, once
    Approve(decisions::Which),
    /// Refuse a tool call or a question; the turn goes on
    Deny {
        #[command(flatten)]
        which: decisions::Which,
        /// What to tell the agent
        #[arg(long)]
        reason: Option<String>,
    },
    /// Answer a question
    Answer {
        /// One for each question: an option or your own words
        #[arg(required = true)]
        answers: Vec<String>,
        /// The decision's number, if several wait
        #[arg(long)]
        id: Option<Id>,
    },
    /// Take back a message that is still queued
    Discard {
        /// Its number [default: the last]
        id: Option<Id>,
        /// All of them
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },
    /// Start no new work; running turns finish
    Pause,
    /// Go on after a pause, a failure or a message that was not sent
    Resume,
    /// Stop all work: cancel every turn and thread, discard queued messages, and pause
    Stop,
    /// Choose between the coordinators of projects that were combined
    Keep { id: Id },
    /// Show the settings, and the models, efforts and speeds that the agent offers
    Settings {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

impl Args {
    pub fn only_reads(&self) -> bool {
        matches!(
            self.command,
            None | Some(
                Command::Status { reveal: false, .. }
                    | Command::Log(_)
                    | Command::Brief { text: None, file: None, clear: false, reveal: false }
            )
        )
    }
}

/// The project that a command is about. A run is held to its own.
pub struct Desk {
    pub archive: Archive,
    pub project: Subject,
    pub who: Identity,
    paths: Paths,
}

impl Desk {
    pub fn at(project: Option<&str>, paths: &Paths) -> anyhow::Result<Desk> {
        let (archive, who) = (Archive::open(&paths.archive_dir())?, Identity::of_this_process(paths)?);
        let project =
            who.hold_to_project(&archive, super::projects::find(&archive, project)?.single()?, project.is_some())?;
        Ok(Desk { archive, project, who, paths: paths.clone() })
    }

    /// Its crew as it is now. Looking makes nothing.
    pub fn look(&self) -> anyhow::Result<Option<(Id, Machine)>> {
        let Some(runs) = self.archive.runs()? else { return Ok(None) };
        let Some(crew) = self.archive.crew_in(&self.project, runs.crews()?)? else { return Ok(None) };
        Ok(Some((crew.id, runs.machine(&[crew.id])?)))
    }

    /// Returns the crew.
    fn apply(&self, command: fn(&mut Machine, Id)) -> anyhow::Result<Id> {
        self.change(|machine, crew| {
            command(machine, crew);
            Ok(crew)
        })
    }

    fn change<T>(&self, command: impl FnOnce(&mut Machine, Id) -> Result<T, Refusal>) -> anyhow::Result<T> {
        let dispatcher = Dispatcher::open(&self.paths)?;
        let crew = dispatcher.existing_crew(&self.archive, &self.project)?.id;
        Ok(dispatcher.change(&[crew], |machine| command(machine, crew))?)
    }
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let desk = &Desk::at(args.project.as_deref(), paths)?;
    let say = |text: &str| Ok(writeln!(stdout(), "{}", plain(text))?);
    match args.command.unwrap_or(Command::Status { json: false, reveal: false }) {
        Command::Send { text, steer, wait } => send(desk, &text_or_input(text.join(" "))?, steer, wait),
        Command::Status { json, reveal } => status::run(desk, json, reveal),
        Command::Log(args) => log::run(desk, &args),
        Command::Brief { text: None, file: None, clear: false, reveal } => {
            let brief = desk.look()?.map(|(crew, machine)| machine.crews[&crew].brief.clone()).unwrap_or_default();
            if brief.is_empty() {
                note("There is no brief. `hansard coordinator brief TEXT` sets one.");
                return Ok(());
            }
            Ok(writeln!(stdout(), "{}", plain_lines(&if reveal { brief.as_str().into() } else { mask(&brief) }))?)
        }
        Command::Brief { text, file, .. } => {
            let read = |file: PathBuf| {
                std::fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))
            };
            let brief = file.map(read).or(text.map(text_or_input)).transpose()?.unwrap_or_default();
            Dispatcher::open(paths)?.crew(&desk.archive, &desk.project)?;
            desk.change(|machine, crew| machine.set_brief(crew, &brief))?;
            say("The brief is saved. The coordinator gets it with its next message.")
        }
        Command::Approve(which) => decisions::approve(desk, &which),
        Command::Deny { which, reason } => decisions::deny(desk, &which, reason),
        Command::Answer { answers, id } => decisions::answer(desk, id, answers),
        Command::Discard { id, all } => discard(desk, id, all),
        Command::Pause => {
            desk.apply(Machine::pause).and_then(|_| say("Paused. Running turns finish, and nothing new starts."))
        }
        Command::Resume => {
            desk.apply(Machine::resume)?;
            say("Resumed.").and_then(|()| advise(paths))
        }
        Command::Stop => {
            let crew = desk.apply(Machine::stop_all)?;
            Dispatcher::open(paths)?.wait_for_stop(crew)?;
            say("All work is stopped. To go on, run: hansard coordinator resume")
        }
        Command::Keep { id } => {
            Dispatcher::open(paths)?.keep(&desk.archive, &desk.project, id)?;
            say(&format!("{} keeps coordinator {id}.", desk.project.name))
        }
        Command::Settings { json } => settings::show(paths, json),
    }
}

fn send(desk: &Desk, text: &str, steers: bool, waits: bool) -> anyhow::Result<()> {
    // The watcher's own PATH decides in the end, so this is only a warning.
    if let Err(error) = Agent::for_coordinator(&Settings::load(&desk.paths)?, None) {
        note(&format!("warning: {error}"));
    }
    let dispatcher = Dispatcher::open(&desk.paths)?;
    let seen =
        desk.look()?.map(|(crew, _)| dispatcher.runs.log(crew, 0, 1)).transpose()?.and_then(|mut last| last.pop());
    let (_, message) = dispatcher.send(&desk.archive, &desk.project, text, steers)?;
    if waits {
        return log::wait_for_rest(desk, seen.map_or(0, |entry| entry.id));
    }
    writeln!(stdout(), "Message {message} is queued for the coordinator of {}.", plain(&desk.project.name))?;
    advise(&desk.paths)
}

fn discard(desk: &Desk, id: Option<Id>, all: bool) -> anyhow::Result<()> {
    let discarded = desk.change(|machine, crew| {
        let own = Vec::from_iter(machine.queued_by_user(crew).map(|message| message.id));
        let ids = if all { own } else { Vec::from_iter(id.or(own.last().copied())) };
        ids.iter().try_for_each(|id| machine.discard(crew, *id)).map(|()| ids)
    })?;
    ensure!(!discarded.is_empty(), "no message of yours is queued");
    discarded.iter().try_for_each(|id| Ok(writeln!(stdout(), "Discarded message {id}.")?))
}

/// Why no turn can start, if that is so.
fn hindrance(paths: &Paths) -> anyhow::Result<Option<&'static str>> {
    Ok(match hansard_scheduler::watcher_pid(paths) {
        None => Some("work runs only while the watcher does; start it with `hansard watcher start`"),
        Some(_) => hansard_queue::Queue::open(&paths.queue_dir())?
            .is_paused()?
            .then_some("jobs are paused; `hansard jobs resume` lets work go on"),
    })
}

pub fn advise(paths: &Paths) -> anyhow::Result<()> {
    hindrance(paths).map(|hindrance| hindrance.into_iter().for_each(|why| note(&format!("It has to wait: {why}."))))
}
