//! `hansard watcher logs`

use std::fs::File;
use std::io::{self, stdout};
use std::os::unix::fs::MetadataExt;
use std::thread;
use std::time::Duration;

use hansard_config::Paths;

use crate::output::note;

const LOOK_EVERY: Duration = Duration::from_millis(200);

pub fn run(paths: &Paths, follow: bool) -> anyhow::Result<()> {
    let path = crate::logging::file(paths);
    if !path.exists() {
        note("Nothing has been logged yet.");
    }
    let mut open: Option<File> = None;
    loop {
        let current = File::open(&path).ok();
        let inode = |file: &Option<File>| Some(file.as_ref()?.metadata().ok()?.ino());
        // After a rotation, the rest of the old file comes before the new one.
        print_rest(&mut open)?;
        if inode(&current) != inode(&open) {
            open = current;
            print_rest(&mut open)?;
        }
        if !follow {
            return Ok(());
        }
        thread::sleep(LOOK_EVERY);
    }
}

fn print_rest(file: &mut Option<File>) -> io::Result<()> {
    file.iter_mut().try_for_each(|file| io::copy(file, &mut stdout()).map(drop))
}
