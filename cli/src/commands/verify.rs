//! `hansard verify`

use std::io::{Write, stdout};

use anyhow::{Context, bail, ensure};
use hansard_archive::{Archive, Control};
use hansard_config::Paths;
use hansard_queue::Job;
use indicatif::{DecimalBytes, ProgressBar};

use crate::output::{counted, note, plain, print_json};
use crate::waiting::Waiter;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

struct Bar(ProgressBar);

impl Control for Bar {
    fn should_yield(&self) -> bool {
        false
    }

    fn progress(&self, done: u64, total: u64) {
        self.0.set_length(total);
        self.0.set_position(done);
    }
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let check = || Archive::open(&paths.archive_dir())?.verify(&Bar(ProgressBar::no_length()));
    let found = check()?;
    if args.json {
        print_json(&found)?;
    } else {
        for file in &found.damaged_files {
            writeln!(
                stdout(),
                "{}",
                plain(&format!("damaged: {}, version {}: {}", file.path.display(), file.version, file.cause))
            )?;
        }
        found.other_damage.iter().try_for_each(|cause| writeln!(stdout(), "damaged: {}", plain(cause)))?;
        let verdict = if found.is_sound() { ": all are intact" } else { "" };
        writeln!(
            stdout(),
            "Checked {} ({}){verdict}.",
            counted(found.versions, "file version"),
            DecimalBytes(found.bytes)
        )?;
    }
    if found.is_sound() {
        return Ok(());
    }
    mend(paths).context("the archive is damaged, and mending it did not run")?;
    let left = check()?;
    ensure!(!left.is_sound(), "the archive was damaged, and has been mended from the agents' files");
    for file in &left.damaged_files {
        note(&format!(
            "not mended, as its source no longer has those bytes: {}, version {}",
            file.path.display(),
            file.version
        ));
    }
    bail!("the archive is damaged; put the source files or a backup of the packs back, and run this again")
}

pub fn mend(paths: &Paths) -> anyhow::Result<()> {
    let mut waiter = Waiter::new(paths)?;
    [Job::Verify, Job::Index].iter().try_for_each(|job| waiter.run(job, "Mending"))
}
