//! Asks the system for file events, and keeps those requests in step with the folders that exist.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hansard_harnesses::Home;
use notify::event::{CreateKind, ModifyKind};
use notify::{Config, ErrorKind, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use crate::agenda::Coverage;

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
                EventKind::Create(CreateKind::File) => send(Change::Written(path)),
                EventKind::Create(_) | EventKind::Modify(ModifyKind::Name(_)) => send(Change::Appeared(path)),
                _ => send(Change::Written(path)),
            }),
        };
        // Without events for reads, or each import would wake the scheduler.
        let watcher = RecommendedWatcher::new(translate, Config::default().with_event_kinds(EventKindMask::CORE));
        Events { watcher: watcher.map_err(|error| explain(&error)), watches: HashMap::new() }
    }

    /// Watches whichever of a home's folders exist now. Also returns whether any of them is newly watched.
    pub fn cover(&mut self, home: &Home) -> (Coverage, bool) {
        let wanted = home.folders().map(|folder| (folder, RecursiveMode::Recursive));
        let mut is_new = false;
        let mut failure = None;
        for (folder, mode) in [(home.dir.clone(), RecursiveMode::NonRecursive)].into_iter().chain(wanted) {
            let identity =
                folder.metadata().ok().filter(|found| found.is_dir()).map(|found| (found.ino(), found.created().ok()));
            if identity != self.watches.get(&folder).map(|(known, _)| *known) {
                self.forget(&folder);
                if let Some(identity) = identity {
                    let failure = self.watch(&folder, mode);
                    self.watches.insert(folder.clone(), (identity, failure));
                    is_new = true;
                }
            }
            failure = failure.or(self.watches.get(&folder).and_then(|(_, failure)| failure.clone()));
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

    pub fn forget(&mut self, folder: &Path) {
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

fn explain(error: &notify::Error) -> String {
    match error.kind {
        ErrorKind::MaxFilesWatch => {
            "the system's limit on watched folders (fs.inotify.max_user_watches) is reached".to_owned()
        }
        _ => error.to_string(),
    }
}
