//! `hansard exclude`

use std::collections::BTreeSet;
use std::io::{Write, stdout};
use std::path::{Component, Path};

use anyhow::{Context, ensure};
use hansard_archive::{Archive, Exclusions};
use hansard_config::{Key, Paths, Settings, Value};

use crate::output::{counted, note, plain, print_json, quoted};

const SETTING: &str = "imports.exclude";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show what is excluded
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Archive nothing more of a folder and those under it, or of a project
    Add {
        /// A folder that starts with / . or ~, or a project's name or remote
        what: String,
    },
    /// Archive it again
    Remove { what: String },
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let mut rules = Settings::load(paths)?.exclude;
    match args.command.unwrap_or(Command::List { json: false }) {
        Command::List { json: true } => print_json(&rules),
        Command::List { json: false } => {
            if rules.is_empty() {
                note("Nothing is excluded.");
            }
            rules.iter().try_for_each(|rule| Ok(writeln!(stdout(), "{}", plain(rule))?))
        }
        Command::Add { what } => {
            let rule = rule(&what)?;
            let parts = rules_for(&Archive::open(&paths.archive_dir())?, &rule)?;
            // An import does not know the user's names, so such a rule would keep nothing out.
            ensure!(
                parts == [rule.clone()],
                "{rule} is a name that you gave; exclude what it is made of: {}",
                parts.join(", ")
            );
            rules.retain(|known| *known != rule);
            rules.push(rule.clone());
            save(paths, rules)?;
            let kind = if rule.starts_with('/') { "the folder" } else { "projects named" };
            writeln!(stdout(), "Nothing more is archived of {kind} {}.", plain(&rule))?;
            if !rule.starts_with('/') && Path::new(&rule).is_dir() {
                note(&format!("For the folder of that name and all under it, write ./{rule} instead."));
            }
            tell_of_earlier(&rule, paths)
        }
        Command::Remove { what } => {
            let (rule, count) = (rule(&what)?, rules.len());
            rules.retain(|known| *known != rule && *known != what);
            ensure!(rules.len() < count, "{what:?} is not excluded; `hansard exclude list` shows what is");
            save(paths, rules)?;
            Ok(writeln!(
                stdout(),
                "It is archived again. To take in its older sessions too, run: hansard import --since all"
            )?)
        }
    }
}

/// A folder as a full path, or a project's name as it is.
pub fn rule(typed: &str) -> anyhow::Result<String> {
    let typed = typed.trim();
    ensure!(!typed.is_empty(), "that needs a name, a remote or a folder");
    let path = hansard_config::expand_tilde(Path::new(typed)).context("there is no home folder for ~ to stand for")?;
    let has_steps = path.components().any(|part| matches!(part, Component::CurDir | Component::ParentDir));
    let path = match has_steps {
        true => path.canonicalize().with_context(|| format!("cannot find the folder {typed}"))?,
        false if path.is_absolute() => path.components().collect(),
        false => path,
    };
    Ok(path.to_string_lossy().into_owned())
}

/// The exclusions that cover a project: itself, or the parts of one that the user has named.
pub fn rules_for(archive: &Archive, project: &str) -> anyhow::Result<Vec<String>> {
    let Some(named) = archive.named_by_user(project)? else { return Ok(vec![project.to_owned()]) };
    let parts: Vec<_> = archive
        .projects(Some(&named))?
        .into_iter()
        .flat_map(|project| [project.parts, project.rules].concat())
        .collect();
    let is_its_own_name = matches!(&parts[..], [only] if format!("/{only}").to_lowercase().ends_with(&format!("/{}", project.to_lowercase())));
    Ok(if is_its_own_name { vec![project.to_owned()] } else { parts })
}

fn tell_of_earlier(rule: &str, paths: &Paths) -> anyhow::Result<()> {
    let earlier = Archive::open(&paths.archive_dir())?.sessions_under(&Exclusions::new(&[rule.to_owned()]))?;
    if earlier.is_empty() {
        return Ok(());
    }
    writeln!(
        stdout(),
        "The archive still has {} of it. To remove them, run:",
        counted(earlier.len() as u64, "session")
    )?;
    // A name can stand for several projects, and `forget` takes one at a time.
    let projects: BTreeSet<_> = earlier.iter().filter_map(|session| session.project.as_deref()).collect();
    let names = if rule.starts_with('/') || projects.len() == 1 { BTreeSet::from([rule]) } else { projects };
    names
        .into_iter()
        .try_for_each(|name| Ok(writeln!(stdout(), "  hansard forget --project {}", plain(&quoted(Path::new(name))))?))
}

fn save(paths: &Paths, rules: Vec<String>) -> anyhow::Result<()> {
    Ok(hansard_config::set(paths, &[Key::named(SETTING)?.with(Value::List(rules))?])?)
}
