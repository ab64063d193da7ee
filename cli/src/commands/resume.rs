//! `hansard resume`

use std::io::{Write, stdout};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, bail, ensure};
use hansard_archive::{Archive, RestoredAs};
use hansard_config::Paths;
use hansard_harnesses::{Relation, Resume, RowsPath, named};

use crate::output::{counted, note, plain, quoted};

#[derive(clap::Args)]
pub struct Args {
    /// Our id, the agent's own, or the start of either
    id: String,
    /// Run the agent here instead of in the session's folder
    #[arg(long = "in", value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Restore what is missing, and print the command instead of running it
    #[arg(long)]
    print: bool,
    /// More arguments for the agent
    #[arg(last = true)]
    arguments: Vec<String>,
}

impl Args {
    pub fn of(id: String) -> Args {
        Args { id, folder: None, print: false, arguments: Vec::new() }
    }
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let archive = Archive::open(&paths.archive_dir())?;
    let session = archive.session(&args.id)?;
    let (harness, id) = (named(&session.source)?, &session.native_id);
    if let Some(parent) = session.parent.as_ref().filter(|_| session.relation == Some(Relation::Subagent)) {
        bail!("this is a subagent, which cannot be resumed alone; its parent is {parent}");
    }
    // The id comes from a file, and the agent would take this one for an option.
    ensure!(!id.starts_with('-'), "the session's id {id:?} cannot be passed to its agent");
    let (home, relative) =
        archive.transcript_path(&session)?.context("the session has no messages of its own to resume")?;
    let Some(Resume { mut command, home_variable }) = harness.resume(id, &relative) else {
        bail!(
            "{} has no command that reopens this session; `hansard restore {}` puts its files back",
            harness.label(),
            session.id
        );
    };
    command.extend(args.arguments);
    let folder = args.folder.or(session.cwd.as_ref().map(PathBuf::from));
    let folder = folder.context("the session's folder is not known; name one with --in")?;
    ensure!(folder.is_dir(), "the folder {} is gone; make it again, or name another with --in", folder.display());

    let restored = archive.restore(&session, None, None)?;
    drop(archive);
    for file in &restored {
        if let RestoredAs::Failed(error) = &file.outcome {
            bail!("{} could not be restored: {error}", file.path.display());
        }
        if let Some(rows) = RowsPath::parse(&relative).filter(|_| file.path == home.join(&relative)) {
            let (store, rows) = (home.join(rows.store), file.path.display());
            bail!(
                "the session is no longer in {} and cannot be put back there; its rows are in {rows}",
                store.display()
            );
        }
    }
    match restored.iter().filter(|file| file.outcome == RestoredAs::Written).count() {
        0 => {}
        count => note(&format!("Restored {}.", counted(count as u64, "file"))),
    }

    let variable = home_variable.filter(|_| !harness.default_homes().contains(&home));
    if args.print {
        let setting = variable.map(|name| format!("{name}={}", quoted(&home)));
        let words: Vec<_> = setting.into_iter().chain(command.iter().map(|word| quoted(Path::new(word)))).collect();
        return Ok(writeln!(stdout(), "{}", plain(&format!("cd {} && {}", quoted(&folder), words.join(" "))))?);
    }
    let mut agent = Command::new(&command[0]);
    // Some agents trust this variable over the real working folder.
    agent.args(&command[1..]).current_dir(&folder).env("PWD", std::path::absolute(&folder)?);
    let error = agent.envs(variable.map(|name| (name, &home))).exec();
    Err(error).with_context(|| {
        format!("cannot run {}, which is {}; is it installed and on PATH?", command[0], harness.label())
    })
}
