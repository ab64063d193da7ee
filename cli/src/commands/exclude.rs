//! `hansard exclude`

use std::io::{Write, stdout};
use std::path::Path;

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
        /// A folder, or a project's name or remote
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
            rules.retain(|known| *known != rule);
            rules.push(rule.clone());
            save(paths, rules)?;
            let kind = if rule.starts_with('/') { "the folder" } else { "projects named" };
            writeln!(stdout(), "Nothing more is archived of {kind} {}.", plain(&rule))?;
            let earlier =
                Archive::open(&paths.archive_dir())?.sessions_under(&Exclusions::new(std::slice::from_ref(&rule)))?;
            if !earlier.is_empty() {
                let (sessions, project) = (counted(earlier.len() as u64, "session"), quoted(Path::new(&rule)));
                writeln!(
                    stdout(),
                    "The archive still has {sessions} of it. To remove them, run: hansard forget --project {}",
                    plain(&project)
                )?;
            }
            Ok(())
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

fn rule(what: &str) -> anyhow::Result<String> {
    let (what, path) = (what.trim(), Path::new(what.trim()));
    if !path.is_dir() && !what.starts_with(['/', '.']) {
        return Ok(what.to_owned());
    }
    let folder = if path.is_absolute() { Ok(path.components().collect()) } else { path.canonicalize() };
    Ok(folder.with_context(|| format!("cannot find the folder {what}"))?.to_string_lossy().into_owned())
}

fn save(paths: &Paths, rules: Vec<String>) -> anyhow::Result<()> {
    Ok(hansard_config::set(paths, &[Key::named(SETTING)?.with(Value::List(rules))?])?)
}
