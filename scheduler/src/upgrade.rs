//! Notices a newer build of Hansard, for the watcher to move to.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use hansard_harnesses::Fingerprint;

pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// `hansard release` prints this and then its release. Another program that is called `hansard` does not.
pub const RELEASE_GREETING: &str = "Hansard watcher protocol 1, release ";

pub struct Upgrades {
    program: PathBuf,
    /// Each candidate is asked for its release only when its file has changed.
    seen: HashMap<PathBuf, Fingerprint>,
    /// The build to move to, once nothing is running.
    pub target: Option<PathBuf>,
}

impl Upgrades {
    pub fn new(program: &Path) -> Upgrades {
        let seen = fingerprint(program).map(|found| (program.to_owned(), found)).into_iter().collect();
        Upgrades { program: program.to_owned(), seen, target: None }
    }

    /// For when a worker has shown that our file is not the one we run. It may have been replaced before we first saw it.
    pub fn look_afresh(&mut self) {
        self.seen.remove(&self.program);
        self.look();
    }

    pub fn look(&mut self) {
        let is_gone = !self.program.exists();
        let mut best = None;
        for candidate in [self.program.clone()].into_iter().chain(installed()) {
            let Some(found) = fingerprint(&candidate) else { continue };
            if self.seen.insert(candidate.clone(), found) == Some(found) && !is_gone {
                continue;
            }
            // Workers are started from our own path, so whatever replaces it is taken, newer or not.
            let is_own = candidate == self.program;
            let release =
                release_of(&candidate).filter(|release| is_own || is_gone || Some(release) > numbers(RELEASE).as_ref());
            best = best.max(release.map(|release| (release, is_own, candidate)));
        }
        if let Some((_, _, program)) = best {
            tracing::info!("moving to {} once no job is running", program.display());
            self.target = Some(program);
        }
    }
}

/// This program, by a path that survives upgrades: a package manager's link rather than its versioned folder.
pub fn own_program() -> PathBuf {
    let program = std::env::current_exe().unwrap_or_else(|_| "hansard".into());
    let real = program.canonicalize().ok();
    installed().find(|candidate| real.is_some() && candidate.canonicalize().ok() == real).unwrap_or(program)
}

fn installed() -> impl Iterator<Item = PathBuf> {
    let on_path: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let usual = std::env::home_dir().into_iter().flat_map(|home| [home.join(".cargo/bin"), home.join(".local/bin")]);
    on_path.into_iter().chain(usual).filter(|folder| folder.is_absolute()).map(|folder| folder.join("hansard"))
}

fn fingerprint(program: &Path) -> Option<Fingerprint> {
    // Not the change time, which moves when the file merely gains a link.
    program.metadata().ok().map(|found| Fingerprint { changed: 0, ..Fingerprint::of(&found) })
}

fn release_of(program: &Path) -> Option<Vec<u64>> {
    numbers(crate::briefly::run(Command::new(program).arg("release")).ok()?.strip_prefix(RELEASE_GREETING)?)
}

/// Without a suffix such as `-rc.1`.
fn numbers(release: &str) -> Option<Vec<u64>> {
    release.trim().split(['-', '+']).next()?.split('.').map(|number| number.parse().ok()).collect()
}
