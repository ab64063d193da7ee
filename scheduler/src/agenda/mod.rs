//! Decides which imports are due. It looks at file times but keeps no clock, so tests hand it any time they like.

mod settling;
mod source;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::time::Duration;

use hansard_config::Settings;
use hansard_harnesses::{Entry, Home, Writing};
use hansard_queue::{Import, Job, JobId, Priority, Queue, Scope};

use crate::{Now, Result, root_of};
use settling::Settling;
pub use source::Coverage;
use source::Source;

/// Up to this many files that settle together get a job each, so that one that fails or is slow holds no other up.
const MOST_SINGLE_JOBS: usize = 8;
/// More changes than this at once are a copy or a restore, not live work.
const MOST_LIVE_FILES: usize = 64;

pub struct Agenda {
    settings: Settings,
    sources: Vec<Source>,
    settling: Settling,
    /// The passes that were pushed since [`Agenda::take_passes`], with the names of their sources.
    passes: Vec<(String, JobId)>,
}

impl Agenda {
    pub fn new(settings: Settings) -> Agenda {
        Agenda { settings, sources: Vec::new(), settling: Settling::default(), passes: Vec::new() }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn homes(&self) -> impl Iterator<Item = (&Home, &Coverage)> {
        self.sources.iter().map(|source| (&source.home, &source.coverage))
    }

    /// Follows `homes` from now on. Each is checked once [`Agenda::cover`] says that it exists.
    pub fn follow(&mut self, settings: Settings, homes: Vec<Home>) {
        let looks_further = settings.look_back_days > self.settings.look_back_days;
        self.settings = settings;
        self.sources.retain(|source| homes.contains(&source.home));
        self.sources.iter_mut().for_each(|source| source.needs_pass |= looks_further);
        for home in homes {
            if !self.sources.iter().any(|source| source.home == home) {
                self.sources.push(Source::new(home));
            }
        }
    }

    /// `may_have_missed` means that files could have changed with no event.
    pub fn cover(&mut self, home: &Home, coverage: Coverage, may_have_missed: bool, now: Now) {
        if let Some(source) = self.sources.iter_mut().find(|source| source.home == *home) {
            source.cover(coverage, may_have_missed, now);
        }
    }

    pub fn check_everything(&mut self) {
        self.sources.iter_mut().for_each(|source| source.needs_pass = true);
    }

    pub fn written(&mut self, path: &Path, now: Now) {
        for source in &mut self.sources {
            let path = &source.home.main_file(path);
            if let Some(info) = source.home.classify(path) {
                let window = match info.writing {
                    Writing::Appends => self.settings.append,
                    Writing::Rewrites => self.settings.rewrite,
                    Writing::Database => self.settings.database,
                };
                source.signalled(path, now);
                self.settling.changed(path, window, now.awake);
            }
        }
    }

    /// A new folder can be filled before it is watched, or arrive full.
    pub fn appeared(&mut self, path: &Path, now: Now) {
        let mut files = vec![path.to_owned()];
        for source in self.sources.iter().filter(|source| source.home.folders().any(|folder| path.starts_with(folder)))
        {
            source.home.walk_under(path, &mut |entry| {
                if let Entry::File(file) = entry {
                    files.push(source.home.path(&file));
                }
            });
        }
        files.iter().for_each(|file| self.written(file, now));
    }

    /// The awake time at which [`Agenda::push_due`] next has something to do.
    pub fn next_deadline(&self) -> Option<Duration> {
        self.sources.iter().filter_map(Source::next_deadline).chain(self.settling.next_deadline()).min()
    }

    pub fn push_due(&mut self, queue: &Queue, now: Now) -> Result<()> {
        let found: Vec<_> = self.sources.iter_mut().flat_map(|source| source.check(now)).collect();
        found.iter().for_each(|path| self.written(path, now));
        let settled = self.settling.take_due(queue, now)?;
        self.push_files(queue, &settled)?;
        // One job for them all, so that the newest sessions come first whichever agent wrote them.
        let is_due = |source: &Source| source.needs_pass && source.coverage != Coverage::Missing;
        let roots: Vec<_> =
            self.sources.iter().filter(|source| is_due(source)).map(|source| root_of(&source.home)).collect();
        if !roots.is_empty() {
            let name = roots.iter().map(|root| root.source.as_str()).collect::<Vec<_>>().join(" and ");
            let pass = Import { roots, scope: Scope::LastDays(self.settings.look_back_days), explicit: false };
            self.passes.push((name, queue.push(&Job::Import(pass), Priority::Routine)?));
            self.sources.iter_mut().for_each(|source| source.needs_pass &= !is_due(source));
        }
        Ok(())
    }

    /// For a watcher that is stopping: the changes that were still settling wait in the queue instead.
    pub fn push_rest(&mut self, queue: &Queue) -> Result<()> {
        let rest = self.settling.take_all();
        self.push_files(queue, &rest)
    }

    pub fn take_passes(&mut self) -> Vec<(String, JobId)> {
        std::mem::take(&mut self.passes)
    }

    fn push_files(&mut self, queue: &Queue, paths: &[PathBuf]) -> Result<()> {
        for source in &mut self.sources {
            let mut own: Vec<_> = paths.iter().filter(|path| source.note_pushed(path)).cloned().collect();
            own.sort();
            if own.len() > MOST_LIVE_FILES {
                source.needs_pass = true;
            } else if own.len() > MOST_SINGLE_JOBS {
                queue.push(&import(&source.home, Scope::Files(own)), Priority::Live)?;
            } else {
                for path in own {
                    let job = queue.push(&import(&source.home, Scope::Files(vec![path.clone()])), Priority::Live)?;
                    self.settling.pushed(path, job);
                }
            }
        }
        Ok(())
    }
}

fn import(home: &Home, scope: Scope) -> Job {
    Job::Import(Import { roots: vec![root_of(home)], scope, explicit: false })
}
