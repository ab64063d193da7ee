//! `hansard restore`

use std::io::Write;
use std::path::PathBuf;

use hansard_archive::{Archive, Restored, RestoredAs};
use hansard_config::Paths;

use crate::Partial;
use crate::output::{counted, note, plain, print_json, stdout};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true))]
pub struct Args {
    /// Our id, the agent's own, or the start of either
    #[arg(group = "what")]
    id: Option<String>,
    /// Restore every archived file
    #[arg(long, group = "what")]
    all: bool,
    /// Write under this folder instead of the home folder
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
    /// An older version of the session's transcript, counting from 1
    #[arg(long, value_name = "N", conflicts_with = "all")]
    version: Option<u32>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let archive = Archive::open(&paths.archive_dir())?;
    let files = match &args.id {
        Some(id) => archive.restore(&archive.session(id)?, args.version, args.to.as_deref())?,
        None => archive.restore_all(args.to.as_deref())?,
    };
    report(&files, args.all, args.json)
}

/// `is_all` means that everything was asked for, and then only what needs attention is named.
pub fn report(files: &[Restored], is_all: bool, json: bool) -> anyhow::Result<()> {
    let count = |wanted: fn(&RestoredAs) -> bool| files.iter().filter(|file| wanted(&file.outcome)).count() as u64;
    if json {
        print_json(&files)?;
    } else {
        let mut out = stdout();
        for file in files {
            if let Some(fuller) = file.fuller_version {
                note(&format!(
                    "{}: version {fuller} holds more messages than version {}; --version {fuller} restores it",
                    file.path.display(),
                    file.version
                ));
            }
            let outcome = match &file.outcome {
                RestoredAs::Written | RestoredAs::AlreadyThere if is_all => continue,
                RestoredAs::Written => "restored".to_owned(),
                RestoredAs::AlreadyThere => "already there".to_owned(),
                RestoredAs::KeptExisting => {
                    "not overwritten, as a different file exists (--to restores elsewhere)".to_owned()
                }
                RestoredAs::Failed(error) => format!("failed ({error})"),
            };
            writeln!(out, "{}", plain(&format!("{outcome}: {}", file.path.display())))?;
        }
        let (written, there) =
            (count(|outcome| *outcome == RestoredAs::Written), count(|outcome| *outcome == RestoredAs::AlreadyThere));
        writeln!(out, "Restored {}; {there} already there.", counted(written, "file"))?;
        out.flush()?;
    }
    // With --all, files that the agents have since written anew are to be expected.
    let kept = if is_all { 0 } else { count(|outcome| *outcome == RestoredAs::KeptExisting) };
    match kept + count(|outcome| matches!(outcome, RestoredAs::Failed(_))) {
        0 => Ok(()),
        missed => Err(Partial(format!("{} could not be restored", counted(missed, "file"))).into()),
    }
}
