//! `hansard memory`

mod backup;
mod diff;

use std::io::Write;
use std::path::PathBuf;

use hansard_archive::{Archive, Memory, MemoryVersion};
use hansard_config::Paths;
use indicatif::DecimalBytes;
use serde::Serialize;

pub use backup::run as back_up;

use super::restore;
use crate::options::FilterArgs;
use crate::output::{local_minute, note, plain_lines, print_json, stdout, table};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Back up every memory and instruction file that has changed
    Backup,
    /// List the memories that are backed up, deleted ones too
    List {
        #[command(flatten)]
        filter: FilterArgs,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a memory
    Show {
        #[command(flatten)]
        which: Which,
        /// An earlier version, counting from 1
        #[arg(long, value_name = "N")]
        version: Option<u32>,
        /// Leave secrets unmasked
        #[arg(long)]
        reveal: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List a memory's versions
    History {
        #[command(flatten)]
        which: Which,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show what changed between two versions
    Diff(diff::Args),
    /// Put a memory back; an existing file is never overwritten
    Restore {
        #[command(flatten)]
        which: Which,
        /// An earlier version, counting from 1
        #[arg(long, value_name = "N")]
        version: Option<u32>,
        /// Write under this folder instead of the home folder
        #[arg(long, value_name = "DIR")]
        to: Option<PathBuf>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(clap::Args)]
struct Which {
    /// Its id or the start of that, or its path or the end of that
    memory: String,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    memory: Memory,
    text: String,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let open = || Archive::open(&paths.archive_dir());
    let find = |which: Which| open().and_then(|archive| Ok((archive.memory(&which.memory)?, archive)));
    match args.command.unwrap_or(Command::List { filter: FilterArgs::default(), json: false }) {
        Command::Backup => back_up(paths),
        Command::List { filter, json } => list(&open()?.memories(&filter.filter())?, json),
        Command::Show { which, version, reveal, json } => {
            let (memory, archive) = find(which)?;
            let text = archive.memory_text(&memory, version, reveal)?;
            if json {
                return print_json(&Shown { memory, text });
            }
            if memory.newest.deleted && version.is_none() {
                note("The file has been deleted. This is its last version.");
            }
            let mut out = stdout();
            Ok(write!(out, "{}", plain_lines(&text)).and_then(|()| out.flush())?)
        }
        Command::History { which, json } => {
            let (memory, archive) = find(which)?;
            let versions = archive.memory_history(&memory)?;
            if json {
                print_json(&versions)
            } else {
                table(&["VERSION", "SAVED", "SIZE"], versions.iter().map(cells).collect())
            }
        }
        Command::Diff(args) => diff::run(&args, &open()?),
        Command::Restore { which, version, to, json } => {
            let (memory, archive) = find(which)?;
            restore::report(&archive.restore_memory(&memory, version, to.as_deref())?, false, json)
        }
    }
}

pub fn list(memories: &[Memory], json: bool) -> anyhow::Result<()> {
    if json {
        return print_json(&memories);
    }
    if memories.is_empty() {
        note("No memories are backed up that match; `hansard memory backup` looks for them now.");
        return Ok(());
    }
    let rows = memories.iter().map(|memory| {
        let place =
            [memory.agents.join(","), memory.project.clone().unwrap_or("-".into()), memory.path.display().to_string()];
        [memory.id.clone()].into_iter().chain(cells(&memory.newest)).chain(place).collect()
    });
    table(&["ID", "VERSION", "SAVED", "SIZE", "AGENTS", "PROJECT", "FILE"], rows.collect())
}

fn cells(version: &MemoryVersion) -> Vec<String> {
    let size = if version.deleted { "deleted".to_owned() } else { DecimalBytes(version.bytes).to_string() };
    vec![version.version.to_string(), local_minute(version.saved_at), size]
}
