//! Notices when an agent that is not installed may have made its folder.
//!
//! Most agents are absent, and they have some fifty homes between them. Those would all appear in the same few folders,
//! so only these are looked at.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The nearest folder that exists above each absent home, with when its entries last changed.
#[derive(Default)]
pub struct Absent(BTreeMap<PathBuf, SystemTime>);

impl Absent {
    /// A home that has appeared meanwhile counts as a change at the next look.
    pub fn add(&mut self, home: &Path) {
        let Some((above, time)) = home.ancestors().find_map(|above| Some((above, modified(above)?))) else { return };
        self.0.entry(above.to_owned()).or_insert(if above == home { SystemTime::UNIX_EPOCH } else { time });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn may_have_appeared(&self) -> bool {
        self.0.iter().any(|(folder, time)| modified(folder) != Some(*time))
    }
}

fn modified(folder: &Path) -> Option<SystemTime> {
    folder.metadata().ok().filter(|found| found.is_dir())?.modified().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_home_is_noticed_however_deep_it_lies() {
        let scratch = tempfile::TempDir::new().unwrap();
        std::fs::File::open(scratch.path()).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        let (mut absent, home) = (Absent::default(), scratch.path().join("a/b/c"));
        absent.add(&home);
        assert!(!absent.may_have_appeared());
        std::fs::create_dir_all(&home).unwrap();
        assert!(absent.may_have_appeared());

        let mut late = Absent::default();
        late.add(&home);
        assert!(late.may_have_appeared());
    }
}
