//! `hansard verify`

use std::io::{Write, stdout};

use anyhow::ensure;
use hansard_archive::{Archive, Control};
use hansard_config::Paths;
use indicatif::{DecimalBytes, ProgressBar};

use crate::output::{counted, plain, print_json};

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
    let found = Archive::open(&paths.archive_dir())?.verify(&Bar(ProgressBar::no_length()))?;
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
        found.damaged_packs.iter().try_for_each(|cause| writeln!(stdout(), "damaged: {}", plain(cause)))?;
        let verdict = if found.is_sound() { ": all are intact" } else { "" };
        writeln!(
            stdout(),
            "Checked {} ({}){verdict}.",
            counted(found.versions, "file version"),
            DecimalBytes(found.bytes)
        )?;
    }
    ensure!(found.is_sound(), "the archive is damaged");
    Ok(())
}
