//! `hansard blame`

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use hansard_archive::Archive;
use hansard_config::{Paths, expand_tilde};

use crate::options::FilterArgs;
use crate::output::{lines, local_minute, note, print_json, shortened, table};

#[derive(clap::Args)]
pub struct Args {
    /// A file. If there is none at that path, every file whose path ends so
    path: PathBuf,
    #[command(flatten)]
    filter: FilterArgs,
    /// At most this many sessions
    #[arg(long, short = 'n', value_name = "N", default_value_t = 50)]
    limit: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let file = blame_path(&std::env::current_dir()?, &args.path)?;
    let mut found =
        Archive::open(&paths.archive_dir())?.blame(&file, &args.filter.filter(), args.limit.saturating_add(1))?;
    if found.drain(args.limit.min(found.len())..).count() > 0 {
        note("These are the latest; --limit shows more.");
    }
    if args.json {
        return print_json(&found);
    }
    if found.is_empty() {
        note("No archived session edited that file. Changes made by shell commands are not seen.");
        return Ok(());
    }
    let has_one_path = found.iter().all(|blame| blame.path == file);
    let rows = found.iter().map(|blame| {
        let cells = [
            blame.session.id.clone(),
            local_minute(blame.last_edit_at),
            blame.session.source.clone(),
            blame.edits.to_string(),
            lines(blame.lines_added, blame.lines_removed),
            shortened(blame.session.title.as_deref().unwrap_or_default(), 60),
        ];
        cells.into_iter().chain((!has_one_path).then(|| blame.path.display().to_string())).collect()
    });
    table(
        &["ID", "EDITED", "SOURCE", "EDITS", "LINES", "TITLE", "FILE"][..7 - usize::from(has_one_path)],
        rows.collect(),
    )
}

/// In full if the file is there or the path says where it was. Otherwise it stays relative, and so stands for an ending.
pub fn blame_path(from: &Path, typed: &Path) -> anyhow::Result<PathBuf> {
    let full = from.join(expand_tilde(typed).context("there is no home folder for ~ to stand for")?);
    ensure!(typed.file_name().is_some() && !full.is_dir(), "{} is a folder, and blame takes a file", full.display());
    let is_placed = full.exists() || ["/", "~", ".", ".."].iter().any(|start| typed.starts_with(start));
    Ok(if is_placed { full } else { typed.to_owned() })
}
