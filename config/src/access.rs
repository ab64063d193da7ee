//! Keeps out of the folders that macOS protects, where even asking whether a file exists blocks on a dialog.

use std::path::{Component, Path, PathBuf};

use crate::Settings;

const IN_HOME: [&str; 7] = [
    "Documents",
    "Desktop",
    "Downloads",
    "Library/CloudStorage",
    "Library/Mobile Documents",
    "Library/Containers",
    "Library/Group Containers",
];
const DRIVES: [&str; 2] = ["/Volumes", "/Network"];
/// As many as the system follows.
const MOST_LINKS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Access {
    protected: Vec<PathBuf>,
    allowed: Vec<PathBuf>,
}

impl Access {
    pub fn new(settings: &Settings) -> Access {
        Access::in_home(&etcetera::home_dir().unwrap_or_default(), settings)
    }

    fn in_home(home: &Path, settings: &Settings) -> Access {
        let places = IN_HOME.iter().map(|folder| home.join(folder)).chain(DRIVES.map(PathBuf::from));
        Access {
            protected: places.filter(|_| settings.skip_protected).collect(),
            allowed: settings.allowed_folders.clone(),
        }
    }

    /// The protected place that using `path` would enter, unless the user has allowed it.
    ///
    /// It is judged from the path's text, following links one step at a time, so that finding out enters nothing.
    pub fn obstacle(&self, path: &Path) -> Option<&Path> {
        let mut path = path.to_owned();
        for _ in (0..MOST_LINKS).filter(|_| !self.protected.is_empty()) {
            let (mut reached, mut rest) = (PathBuf::new(), path.components());
            path = loop {
                match rest.next()? {
                    Component::ParentDir => _ = reached.pop(),
                    step => reached.push(step),
                }
                let is_allowed = self.allowed.iter().any(|allowed| is_within(&reached.join(rest.as_path()), allowed));
                if let Some(place) = self.protected.iter().find(|place| !is_allowed && is_within(&reached, place)) {
                    return Some(place);
                }
                if let Ok(target) = reached.read_link() {
                    break reached.with_file_name("").join(target).join(rest.as_path());
                }
            };
        }
        None
    }
}

/// A Mac's disk ignores case.
fn is_within(path: &Path, folder: &Path) -> bool {
    let mut steps = path.iter();
    folder.iter().all(|wanted| steps.next().is_some_and(|step| step.eq_ignore_ascii_case(wanted)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn protected_places_are_found_through_links_and_any_spelling_until_allowed() {
        let scratch = tempfile::TempDir::new().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        for (link, target) in [("work", "Documents/work"), ("again", "work"), ("loop", "loop")] {
            std::os::unix::fs::symlink(target, home.join(link)).unwrap();
        }
        let paths = ["documents/a", "again/app", "src/../Documents", "Desktop/a", "Documents2", ".claude", "loop/a"];
        let blocked = |skip_protected, allowed: &[&str]| {
            let allowed_folders = allowed.iter().map(|folder| home.join(folder)).collect();
            let access = Access::in_home(&home, &Settings { skip_protected, allowed_folders, ..Settings::default() });
            paths.into_iter().filter(|path| access.obstacle(&home.join(path)).is_some()).collect::<Vec<_>>()
        };
        assert_eq!(blocked(true, &[]), paths[..4]);
        assert_eq!(blocked(true, &["Documents/work", "Desktop"]), [paths[0], paths[2]]);
        assert_eq!(blocked(false, &[]), [""; 0]);
    }
}
