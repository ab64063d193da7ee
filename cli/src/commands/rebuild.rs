//! `hansard rebuild`

use std::io::{Write, stdout};

use hansard_archive::{Archive, Error, Unattended};
use hansard_config::{Paths, Settings};
use hansard_queue::Job;

use crate::Partial;
use crate::options::{self, Bound};
use crate::output::counted;
use crate::waiting::Waiter;

#[derive(clap::Args)]
pub struct Args {
    /// Only sessions that were active since then: 30d, 2026-12-31 or all
    #[arg(long, value_name = "TIME", value_parser = options::since)]
    since: Option<Bound>,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let settings = Settings::load(paths)?;
    if let Err(error @ Error::NewerFormat { .. }) = Archive::open(&paths.archive_dir()) {
        return Err(error.into());
    }
    let mut waiter = Waiter::new(paths)?;
    waiter.run(&Job::Rebuild { since: args.since.and_then(|bound| bound.0) }, "Reading packs")?;
    waiter.run(&Job::Index, "Rebuilding")?;
    // Parsing has met damage, which is best mended at once.
    let is_suspect = waiter.has_job(&Job::Verify)?;
    drop(waiter);
    let archive = Archive::open(&paths.archive_dir())?;
    if is_suspect || !archive.status()?.unreadable_packs.is_empty() {
        super::verify::mend(paths)?;
        if !archive.verify(&Unattended)?.is_sound() {
            return Err(
                Partial("rebuilt from what can be read; `hansard verify` names what is damaged".to_owned()).into()
            );
        }
    }
    let sessions = archive.totals()?.totals.sessions;
    writeln!(stdout(), "Rebuilt. The archive has {}.", counted(sessions, "session"))?;
    if settings.search_paused {
        writeln!(
            stdout(),
            "Search updates are paused: the index is filled after `hansard config set search.paused false`."
        )?;
    }
    Ok(())
}
