//! Finds the settings files of the agents that are here.

use std::path::{Path, PathBuf};

use hansard_harnesses::mcp::{Found, Launch, Made, Servers, SettingsFile};
use hansard_harnesses::{Harness, Home};

use super::ledger::Record;

/// One list of servers, which several homes of an agent may share.
pub struct Target {
    pub home: Home,
    pub file: PathBuf,
    pub record: Option<Record>,
    servers: Servers,
}

impl Target {
    /// Those of the homes in use, and those that were installed in, perhaps under other variables.
    pub fn all_of(harness: &'static dyn Harness, homes: &[Home], records: &[Record]) -> Vec<Target> {
        let Some(servers) = harness.mcp_servers() else { return Vec::new() };
        let records = records.iter().filter(|record| record.source == harness.name());
        let mut targets: Vec<_> = records.filter_map(|record| Target::recorded(harness, record)).collect();
        for home in homes.iter().filter(|home| home.harness.name() == harness.name()) {
            let files = (servers.files)(&home.dir);
            let is_known = targets.iter().any(|target| files.contains(&target.file));
            if let Some(file) = choose(&servers, &files).filter(|_| !is_known) {
                let target = Target { home: home.clone(), file, record: None, servers: servers.clone() };
                targets.extend(Some(target).filter(Target::is_present));
            }
        }
        targets
    }

    pub fn recorded(harness: &'static dyn Harness, record: &Record) -> Option<Target> {
        let servers = harness.mcp_servers()?;
        let files = (servers.files)(&record.home);
        // The user may have renamed the file to another that the agent reads.
        let renamed = (!record.file.exists() && files.contains(&record.file)).then(|| choose(&servers, &files));
        let file = renamed.flatten().unwrap_or_else(|| record.file.clone());
        Some(Target { home: Home { harness, dir: record.home.clone() }, file, record: Some(record.clone()), servers })
    }

    pub fn is_present(&self) -> bool {
        self.home.is_in_use() || self.file.exists()
    }

    pub fn is_wanted(&self) -> bool {
        self.record.as_ref().is_some_and(|record| record.is_wanted)
    }

    pub fn settings<'t>(&'t self, program: &'t str, dry_run: bool) -> SettingsFile<'t> {
        let own = self.record.iter().map(|record| record.launch.program.as_str()).chain([program]).collect();
        SettingsFile { servers: &self.servers, path: &self.file, own, dry_run }
    }

    pub fn made(&self) -> Made {
        self.record.as_ref().map(|record| record.made).unwrap_or_default()
    }

    /// The record after an install that made this much more.
    pub fn installed(&self, launch: Launch, made: Option<Made>) -> Record {
        Record {
            source: self.home.harness.name().to_owned(),
            home: self.home.dir.clone(),
            file: self.file.clone(),
            launch,
            made: made.map_or(self.made(), |made| self.made().and(made)),
            is_wanted: true,
        }
    }
}

/// The file that has an entry of our name, or else the first that exists, or else the first.
fn choose(servers: &Servers, files: &[PathBuf]) -> Option<PathBuf> {
    let has_entry = |path: &Path| {
        SettingsFile { servers, path, own: Vec::new(), dry_run: true }.look().is_ok_and(|found| found != Found::Nothing)
    };
    let existing: Vec<_> = files.iter().filter(|file| file.exists()).collect();
    let later = existing.iter().skip(1).find(|file| has_entry(file));
    later.or(existing.first()).copied().or(files.first()).cloned()
}
