//! The job: puts back entries that have disappeared, and mends those whose program has.

use std::env;
use std::path::{Path, PathBuf};

use hansard_harnesses::mcp::{self, Found, Launch};
use hansard_harnesses::named;

use super::launch;
use super::ledger::{Ledger, Record};
use super::target::Target;
use crate::{Pulse, Reached, Workshop};

pub fn run(workshop: &mut Workshop, _: &Pulse) -> Result<Reached, crate::Error> {
    let mut ledger = Ledger::lock(&workshop.paths)?;
    let access = workshop.access();
    for record in ledger.records.clone() {
        if !record.is_wanted || [&record.file, &record.home].iter().any(|path| access.obstacle(path).is_some()) {
            continue;
        }
        let Some(target) = named(&record.source).ok().and_then(|harness| Target::recorded(harness, &record)) else {
            continue;
        };
        let mut launch = record.launch.clone();
        if launch::is_gone(&launch.program) {
            // While an upgrade has removed it, the next pass does the mending.
            let Some(program) = own_program() else { continue };
            launch.program = launch::literal(&program)?;
        }
        match mend(&target, launch) {
            Ok(None) => {}
            Ok(mended) => {
                tracing::info!("mended the recall entry in {}", target.file.display());
                ledger.replace(Some(&record), mended)?;
            }
            // Trying again sooner would not help, and `hansard recall status` shows it.
            Err(problem) => tracing::warn!("{} {problem}", target.file.display()),
        }
    }
    Ok(Reached::End)
}

/// The new record, if the file was changed.
fn mend(target: &Target, launch: Launch) -> Result<Option<Record>, mcp::Error> {
    let settings = target.settings(&launch.program, false);
    let made = match settings.look()? {
        Found::Nothing if target.is_present() && target.file.parent().is_some_and(Path::is_dir) => {
            settings.install(&launch)?
        }
        Found::Ours { program, .. } if launch::is_gone(&program) => {
            settings.set_program(&launch.program)?;
            None
        }
        _ => return Ok(None),
    };
    Ok(Some(target.installed(launch, made)))
}

/// The watcher starts its workers by the path that outlasts upgrades, while `current_exe` follows links.
fn own_program() -> Option<PathBuf> {
    let started_as = env::args_os().next().map(PathBuf::from);
    started_as.into_iter().chain(env::current_exe()).find(|path| names_a_program_for_others(path))
}

/// To an agent, `/proc/self/exe` would be the agent itself.
fn names_a_program_for_others(path: &Path) -> bool {
    path.is_absolute() && !path.starts_with("/proc") && path.is_file()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_path_that_holds_for_other_processes_goes_into_their_settings() {
        assert!(names_a_program_for_others(&env::current_exe().unwrap()));
        for path in ["/proc/self/exe", "Cargo.toml", "/usr/bin/hansard (deleted)"] {
            assert!(!names_a_program_for_others(Path::new(path)), "{path}");
        }
    }
}
