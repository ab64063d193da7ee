//! `hansard forget`

use std::collections::BTreeSet;
use std::io::{IsTerminal, Write, stdin, stdout};
use std::path::Path;

use anyhow::{bail, ensure};
use hansard_archive::{Archive, Error, Exclusions, Memory, Session};
use hansard_config::Paths;
use hansard_queue::{Forget, Job};

use super::config::ask_yes_or_no;
use super::exclude;
use crate::output::{counted, local_minute, note, plain, quoted, shortened};
use crate::waiting::Waiter;

const MOST_LISTED: usize = 10;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true))]
pub struct Args {
    /// Sessions or memories, by id or the start of it
    #[arg(group = "what", value_name = "ID")]
    ids: Vec<String>,
    /// Every session and memory of a project: its name, its remote, or a folder such as .
    #[arg(long, group = "what")]
    project: Option<String>,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    /// Say what would be forgotten, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Default)]
struct Chosen {
    sessions: Vec<Session>,
    memories: Vec<Memory>,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let archive = Archive::open(&paths.archive_dir())?;
    let project = args.project.as_deref().map(exclude::rule).transpose()?;
    let Chosen { sessions, memories } = match &project {
        Some(project) => of_project(&archive, project)?,
        None => by_id(&archive, &args.ids)?,
    };
    let forgetting = archive.forgetting(&sessions)?;
    let rules = project.as_deref().map(|project| exclude::rules_for(&archive, project)).transpose()?;
    drop(archive);

    let counts = [(forgetting.sessions.len(), "session"), (memories.len(), "memory file")];
    let what = counts.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(*count as u64, noun));
    let what = what.collect::<Vec<_>>().join(" and ");
    let names =
        forgetting.sessions.iter().map(describe).chain(memories.iter().map(|memory| memory.path.display().to_string()));
    list(&format!("To be removed from the archive for good: {what}."), names.collect());
    list(
        "These forks stay, without the messages that they copied:",
        forgetting.forks_with_copies.iter().map(describe).collect(),
    );
    list(
        "Warning: these forks stay, but need it to be resumed, and cannot be once their agent deletes its files:",
        forgetting.forks_that_point_in.iter().map(describe).collect(),
    );
    if args.dry_run {
        return Ok(());
    }
    if !args.yes {
        ensure!(stdin().is_terminal(), "there is no terminal to confirm in; pass --yes to forget {what}");
        ensure!(ask_yes_or_no("Forget?", false)?, "nothing was forgotten");
    }

    let ids = sessions.into_iter().map(|session| session.id).chain(memories.into_iter().map(|memory| memory.id));
    let job = Job::Forget(Forget { ids: ids.collect(), project: project.clone() });
    Waiter::new(paths)?.run(&job, "Forgetting")?;
    writeln!(stdout(), "Forgot {what}. The agents' own files are untouched, and will not be imported again.")?;
    if let Some(rules) = rules {
        writeln!(stdout(), "New sessions there are still archived. To stop that, run:")?;
        rules
            .iter()
            .try_for_each(|rule| writeln!(stdout(), "  hansard exclude add {}", plain(&quoted(Path::new(rule)))))?;
    }
    Ok(())
}

fn by_id(archive: &Archive, ids: &[String]) -> anyhow::Result<Chosen> {
    let mut chosen = Chosen::default();
    for id in ids {
        match archive.session(id) {
            Err(missing @ Error::NoSuchSession(_)) => match archive.memory(id) {
                Err(Error::NoSuchMemory(_)) => return Err(missing.into()),
                memory => chosen.memories.push(memory?),
            },
            session => chosen.sessions.push(session?),
        }
    }
    Ok(chosen)
}

fn of_project(archive: &Archive, name: &str) -> anyhow::Result<Chosen> {
    if let Some(named) = archive.named_by_user(name)? {
        let filter = named.single()?.filter();
        return Ok(Chosen { sessions: archive.sessions(&filter, true, None)?, memories: archive.memories(&filter)? });
    }
    let rule = Exclusions::new(&[name.to_owned()]);
    let (sessions, memories) = (archive.sessions_under(&rule)?, archive.memories_under(&rule)?);
    let projects = sessions.iter().map(|session| &session.project).chain(memories.iter().map(|memory| &memory.project));
    match Vec::from_iter(projects.flatten().collect::<BTreeSet<_>>()).as_slice() {
        [] => bail!("nothing is archived of a project {name:?}; `hansard projects list` shows them"),
        [one, other, ..] if !name.starts_with('/') => {
            bail!("{name:?} could mean several projects, such as {one} and {other}; give one in full")
        }
        _ => {}
    }
    Ok(Chosen { sessions, memories })
}

fn describe(session: &Session) -> String {
    let title = shortened(session.title.as_deref().unwrap_or_default(), 60);
    format!("{}  {}  {}  {title}", session.id, local_minute(session.updated_at), session.source)
}

fn list(heading: &str, items: Vec<String>) {
    if !items.is_empty() {
        note(heading);
        items.iter().take(MOST_LISTED).for_each(|item| note(&format!("  {item}")));
    }
    if items.len() > MOST_LISTED {
        note(&format!("  and {} more", items.len() - MOST_LISTED));
    }
}
