use std::io::{Write, stdout};

use hansard_archive::{Archive, Filter, Memory};
use hansard_config::{Paths, Settings};
use hansard_scheduler::{followed_homes, memory_backup};

use crate::Partial;
use crate::output::{counted, note};
use crate::waiting::Waiter;

pub fn run(paths: &Paths) -> anyhow::Result<()> {
    let settings = Settings::load(paths)?;
    followed_homes(&settings)?;
    let before = Archive::open(&paths.archive_dir())?.memories(&Filter::default())?;
    Waiter::new(paths)?.run(&memory_backup(&settings), "Backing up memories")?;

    let archive = Archive::open(&paths.archive_dir())?;
    let after = archive.memories(&Filter::default())?;
    let is_changed = |new: &&Memory| !before.iter().any(|old| old.id == new.id && old.newest == new.newest);
    let (deleted, saved): (Vec<_>, Vec<_>) = after.iter().filter(is_changed).partition(|memory| memory.newest.deleted);
    let (all, saved) = (counted(after.len() as u64, "memory file"), counted(saved.len() as u64, "new version"));
    writeln!(stdout(), "{all} backed up: {saved}, {} newly deleted.", deleted.len())?;

    let failures = archive.memory_failures()?;
    failures.iter().for_each(|failure| note(&format!("{}: {}", failure.path.display(), failure.error)));
    match failures.len() as u64 {
        0 => Ok(()),
        count => Err(Partial(format!("{} could not be backed up", counted(count, "file"))).into()),
    }
}
