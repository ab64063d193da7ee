//! Asks the system for file events, and keeps those requests in step with the folders that exist.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hansard_harnesses::Home;
use notify::event::ModifyKind;
use notify::{Config, ErrorKind, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use crate::Now;
use crate::agenda::Coverage;

/// How long a home is polled, as well as watched, after its events have proved incomplete: four checks.
const DISTRUST: Duration = Duration::from_secs(125);

#[derive(Debug)]
pub enum Change {
    Written(PathBuf),
    /// Created or moved, and possibly a folder.
    Appeared(PathBuf),
    Removed(PathBuf),
    /// Events were dropped, or some folders are not being watched.
    Lost(String),
}

/// Tells a folder from another that later took its name, and perhaps its inode.
type Identity = (u64, Option<SystemTime>);

pub struct Events {
    watcher: Result<RecommendedWatcher, String>,
    /// With why the watch failed, if it did.
    watches: HashMap<PathBuf, (Identity, Option<String>)>,
    /// Folders whose events are not relied on, with the reason and the awake time until which that lasts.
    distrusted: HashMap<PathBuf, (String, Duration)>,
}

impl Events {
    pub fn new(send: impl Fn(Change) + Send + 'static) -> Events {
        let translate = move |event: notify::Result<notify::Event>| match event {
            // A folder that vanished before it could be watched holds nothing.
            Err(error) if matches!(error.kind, ErrorKind::PathNotFound | ErrorKind::WatchNotFound) => {}
            Err(error) => send(Change::Lost(explain(&error))),
            Ok(event) if event.need_rescan() => send(Change::Lost("the system dropped file events".to_owned())),
            Ok(event) => event.paths.into_iter().for_each(|path| match event.kind {
                EventKind::Access(_) => {}
                EventKind::Remove(_) => send(Change::Removed(path)),
                EventKind::Create(_) | EventKind::Modify(ModifyKind::Name(_)) => send(Change::Appeared(path)),
                _ => send(Change::Written(path)),
            }),
        };
        // Without events for reads, or each import would wake the scheduler.
        let watcher = RecommendedWatcher::new(translate, Config::default().with_event_kinds(EventKindMask::CORE));
        Events {
            watcher: watcher.map_err(|error| explain(&error)),
            watches: HashMap::new(),
            distrusted: HashMap::new(),
        }
    }

    /// Watches whichever of a home's folders exist now. Also returns whether any of them is newly watched.
    pub fn cover(&mut self, home: &Home, now: Now) -> (Coverage, bool) {
        if !self.is_watched(&home.dir) && identity(&home.dir).is_none() {
            return (Coverage::Missing, false);
        }
        self.distrusted.retain(|_, (_, until)| now.awake < *until);
        let wanted = home.folders().map(|folder| (folder, RecursiveMode::Recursive));
        let mut is_new = false;
        let mut failure = None;
        for (folder, mode) in [(home.dir.clone(), RecursiveMode::NonRecursive)].into_iter().chain(wanted) {
            let identity = identity(&folder);
            if identity != self.watches.get(&folder).map(|(known, _)| *known) {
                if self.is_watched(&folder) {
                    self.distrusted
                        .insert(folder.clone(), (format!("{} was replaced", folder.display()), now.awake + DISTRUST));
                }
                self.forget(&folder);
                if let Some(identity) = identity {
                    let failure = self.watch(&folder, mode);
                    self.watches.insert(folder.clone(), (identity, failure));
                    is_new = true;
                }
            }
            failure = failure.or(self.watches.get(&folder).and_then(|(_, failure)| failure.clone()));
            failure = failure.or(self.distrusted.get(&folder).map(|(reason, _)| reason.clone()));
        }
        let coverage = match failure {
            _ if !self.watches.contains_key(&home.dir) => Coverage::Missing,
            Some(reason) => Coverage::Polled(reason),
            None => Coverage::Events,
        };
        (coverage, is_new)
    }

    fn watch(&mut self, folder: &Path, mode: RecursiveMode) -> Option<String> {
        let watcher = match &mut self.watcher {
            Ok(watcher) => watcher,
            Err(reason) => return Some(reason.clone()),
        };
        let error = watcher.watch(folder, mode).err()?;
        // The watches that it did get are of more use to other programs.
        let _ = watcher.unwatch(folder);
        Some(explain(&error))
    }

    pub fn is_watched(&self, folder: &Path) -> bool {
        self.watches.contains_key(folder)
    }

    /// For a watched folder that was removed or moved. Another in its place can have the same inode.
    pub fn recheck(&mut self, folder: &Path) {
        let is_same = |known: &Identity| known.1.is_some() && Some(*known) == identity(folder);
        if let Some((known, _)) = self.watches.get_mut(folder).filter(|(known, _)| !is_same(known)) {
            *known = (0, None);
        }
    }

    /// Starts every watch afresh, and polls meanwhile.
    pub fn distrust_all(&mut self, reason: &str, now: Now) {
        self.distrusted
            .extend(self.watches.keys().map(|folder| (folder.clone(), (reason.to_owned(), now.awake + DISTRUST))));
        self.forget_where(|_, _| true);
    }

    fn forget(&mut self, folder: &Path) {
        if let (Some(_), Ok(watcher)) = (self.watches.remove(folder), &mut self.watcher) {
            let _ = watcher.unwatch(folder);
        }
    }

    /// Drops the watches that `should_go` picks by their folder and by whether they failed.
    pub fn forget_where(&mut self, should_go: impl Fn(&Path, bool) -> bool) {
        let going = self.watches.iter().filter(|(folder, (_, failure))| should_go(folder, failure.is_some()));
        going.map(|(folder, _)| folder.clone()).collect::<Vec<_>>().iter().for_each(|folder| self.forget(folder));
    }
}

fn identity(folder: &Path) -> Option<Identity> {
    folder.metadata().ok().filter(|found| found.is_dir()).map(|found| (found.ino(), found.created().ok()))
}

fn explain(error: &notify::Error) -> String {
    match error.kind {
        ErrorKind::MaxFilesWatch => {
            "the system's limit on watched folders (fs.inotify.max_user_watches) is reached".to_owned()
        }
        _ => error.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lost_events_a_replaced_folder_and_a_lack_of_watches_each_fall_back_to_polling() {
        let scratch = tempfile::TempDir::new().unwrap();
        let home = Home { harness: hansard_harnesses::all()[0], dir: scratch.path().join("home") };
        let (mut events, folder) = (Events::new(|_| {}), home.folders().next().unwrap());
        let after = |seconds| Now { awake: Duration::from_secs(seconds), ..Now::system() };
        let polled = |reason: &str| (Coverage::Polled(reason.to_owned()), true);
        assert_eq!(events.cover(&home, after(0)), (Coverage::Missing, false));
        std::fs::create_dir_all(&folder).unwrap();
        assert_eq!(events.cover(&home, after(0)), (Coverage::Events, true));

        events.distrust_all("events were lost", after(0));
        assert_eq!(events.cover(&home, after(0)), polled("events were lost"));
        assert_eq!(events.cover(&home, after(200)), (Coverage::Events, false));

        std::fs::rename(&folder, scratch.path().join("old")).unwrap();
        std::fs::create_dir(&folder).unwrap();
        assert_eq!(events.cover(&home, after(200)), polled(&format!("{} was replaced", folder.display())));

        let mut starved = Events { watcher: Err("too many open files".to_owned()), ..Events::new(|_| {}) };
        assert_eq!(starved.cover(&home, after(0)), polled("too many open files"));
    }
}
