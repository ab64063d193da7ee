//! `hansard config`

mod questions;
mod setup;

use std::io::{Write, stderr, stdout};

use hansard_config::{Change, KEYS, Key, Paths, Settings, Value};
use serde::Serialize;

pub use self::questions::{ask, ask_yes_or_no};
use crate::output::{plain, print_json, table};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show every setting
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print one setting's value
    Get {
        key: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Change a setting
    Set {
        key: String,
        /// A number, true or false, or a list such as a,b
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Return a setting to its default
    Unset { key: String },
    /// Choose sources and usage tracking, by flags or by answering questions
    Setup(setup::Args),
    /// Choose the sources to follow
    #[command(subcommand)]
    Sources(SourcesCommand),
}

#[derive(clap::Subcommand)]
enum SourcesCommand {
    /// Pick from a list in the terminal
    Edit,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    match args.command.unwrap_or(Command::List { json: false }) {
        Command::List { json } => list(paths, json),
        Command::Get { key, json } => get(paths, &key, json),
        Command::Set { key, value } => {
            let change = change(&key, &value)?;
            let dropped = hansard_workers::runs::check_change(&change, paths)?;
            dropped.iter().try_for_each(|key| unset(paths, key))?;
            save(paths, &[change])
        }
        Command::Unset { key } => unset(paths, &key),
        Command::Setup(args) => setup::run(args, paths),
        Command::Sources(SourcesCommand::Edit) => setup::edit_sources(paths),
    }
}

#[derive(Serialize)]
struct Listed {
    key: &'static str,
    value: Option<Value>,
    default: Option<Value>,
    allowed: String,
    about: &'static str,
}

fn list(paths: &Paths, json: bool) -> anyhow::Result<()> {
    let settings = Settings::load(paths)?;
    let listed = KEYS.iter().map(|key| Listed {
        key: key.name,
        value: key.get(&settings),
        default: key.get(&Settings::default()),
        allowed: key.allowed(),
        about: key.about,
    });
    if json {
        return print_json(&listed.collect::<Vec<_>>());
    }
    let rows = listed.map(|entry| vec![entry.key.into(), shown(entry.value.as_ref()), entry.about.into()]);
    table(&["KEY", "VALUE", "MEANING"], rows.collect())?;
    Ok(writeln!(stdout(), "\nFile: {}", plain(&paths.settings_file().to_string_lossy()))?)
}

fn get(paths: &Paths, key: &str, json: bool) -> anyhow::Result<()> {
    let value = Key::named(key)?.get(&Settings::load(paths)?);
    if json { print_json(&value) } else { Ok(writeln!(stdout(), "{}", shown(value.as_ref()))?) }
}

fn unset(paths: &Paths, name: &str) -> anyhow::Result<()> {
    hansard_config::unset(paths, name)?;
    match Key::named(name) {
        Ok(key) => writeln!(stdout(), "{name} = {}", shown(key.get(&Settings::default()).as_ref()))?,
        Err(_) => writeln!(stdout(), "Removed {}", plain(name))?,
    }
    warn_if_still_broken(paths)
}

fn change(key: &str, text: &str) -> anyhow::Result<Change> {
    let change = Key::named(key)?.parse(text)?;
    let change = change.with_canonical_sources(|name| hansard_harnesses::named(name).map(|harness| harness.name()));
    change.map_err(|unknown| anyhow::anyhow!("{key}: {unknown}"))
}

fn save(paths: &Paths, changes: &[Change]) -> anyhow::Result<()> {
    hansard_config::set(paths, changes)?;
    for change in changes {
        writeln!(stdout(), "{} = {}", change.key().name, shown(Some(change.value())))?;
    }
    warn_if_still_broken(paths)
}

/// An edit succeeds beside other mistakes in the file, so point to the next one.
fn warn_if_still_broken(paths: &Paths) -> anyhow::Result<()> {
    if let Err(error) = Settings::load(paths) {
        writeln!(stderr(), "warning: {error}")?;
    }
    Ok(())
}

fn shown(value: Option<&Value>) -> String {
    value.map_or_else(|| "unset".into(), |value| plain(&value.to_string()).into_owned())
}
