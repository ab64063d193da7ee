//! Backs up the agents' memory and instruction files: a version for each change, and one for each deletion.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use hansard_harnesses::{Harness, Home, MemoryFile, MemorySearch, Owner, SourceReader};
use jiff::Timestamp;
use rusqlite::Connection;

use crate::catalogue::contents::Contents;
use crate::catalogue::versions::{self, VersionRow};
use crate::catalogue::{self, aliases, problems};
use crate::exclusions::Judge;
use crate::folders::{localised, portable};
use crate::forget::{Sort, Tombstone, tombstones};
use crate::originals::{Addition, MEMORY, MemoryNote, Version};
use crate::{Control, Error, Exclusions, Failure, Options, Outcome, Result, Writer, import};

/// A larger file is no note, and is reported instead of kept.
const LARGEST_MEMORY: u64 = 16 << 20;

impl Writer {
    /// `homes` are those of the followed agents, whether or not they exist.
    pub fn back_up_memories(
        &mut self,
        homes: &[Home],
        exclusions: &Exclusions,
        options: Options,
        control: &dyn Control,
    ) -> Result<Outcome> {
        self.folders.ensure_room(options.reserve)?;
        self.purge(control)?;
        let Some(found) = find(&self.db, homes, control)? else { return Ok(Outcome::default()) };
        let mut backup = Backup {
            db: &self.db,
            contents: Contents::new(&self.folders.originals()),
            known: versions::newest_of_source(&self.db, MEMORY)?
                .into_iter()
                .map(|row| (row.version.name.clone(), row))
                .collect(),
            added: Vec::new(),
            aliases: HashMap::new(),
        };
        let (mut judge, mut failures) = (Judge::new(exclusions, &self.db, control), Vec::new());
        catalogue::lazily(&self.db, || {
            for (path, file) in found {
                control.progress(0, 0);
                let (folder, stored) = (backup.folder(&file.owner)?, backup.known.remove(&portable(&path)));
                let is_excluded = match (&folder, &file.owner) {
                    (Some(folder), _) => judge.excludes(folder, None)?,
                    // Its project may be an excluded one, whose folder the archive never learns.
                    (None, owner) => *owner != Owner::User && may_be_excluded(&self.db, owner, exclusions)?,
                };
                if is_excluded {
                    continue;
                }
                match backup.compare(&path, &file, folder, stored) {
                    Err(error @ Error::Source(_)) => failures.push(Failure { path, error: error.to_string() }),
                    compared => compared?,
                }
            }
            problems::set_memory_failures(&self.db, &failures)
        })?;
        backup.note_deletions(control);
        let added = backup.added;
        if !added.is_empty() {
            self.rewrite_packs(&[], &[], &added)?;
            // A version whose project has become known is no longer than it was, and so is not pending by itself.
            for Addition { version, .. } in &added {
                versions::parse_last_again(&self.db, version)?;
            }
        }
        let outcome = import::parse_pending(self, options, control)?;
        self.tidy()?;
        Ok(Outcome { failures, ..outcome })
    }
}

/// `None` if it gave way to other work.
fn find(db: &Connection, homes: &[Home], control: &dyn Control) -> Result<Option<BTreeMap<PathBuf, MemoryFile>>> {
    let may_enter = |folder: &Path| control.may_enter(folder);
    let mut search = MemorySearch::new(&may_enter);
    homes.iter().filter(|home| control.may_enter(&home.dir)).for_each(|home| search.in_home(home));
    let is_followed = |harness: &&dyn Harness| {
        harness.file_in_projects().is_some() || homes.iter().any(|home| home.harness.name() == harness.name())
    };
    let harnesses: Vec<_> = hansard_harnesses::all().iter().copied().filter(is_followed).collect();
    let mut seen = BTreeSet::new();
    for folder in catalogue::folders::all(db)?.iter().map(Path::new) {
        control.progress(0, 0);
        if control.should_yield() {
            return Ok(None);
        }
        if folder.is_absolute() && control.may_enter(folder) && folder.is_dir() {
            let to_root = folder.ancestors().position(|above| above.join(".git").exists()).unwrap_or(0);
            for folder in folder.ancestors().take(to_root + 1).filter(|folder| seen.insert(folder.to_path_buf())) {
                search.in_project(folder, &harnesses);
            }
        }
    }
    // Many agents read a file such as AGENTS.md, and only those on this machine are worth naming.
    let is_here = |agent: &&str| homes.iter().any(|home| home.harness.name() == *agent && home.is_in_use());
    for file in search.found.values_mut().filter(|file| file.agents.iter().any(is_here)) {
        file.agents.retain(is_here);
    }
    Ok(Some(search.found))
}

fn may_be_excluded(db: &Connection, owner: &Owner, exclusions: &Exclusions) -> Result<bool> {
    let Owner::Alias { source, alias } = owner else { return Ok(false) };
    let harness = hansard_harnesses::named(source)?;
    let is_named = |folder: &String| harness.folder_aliases(folder).contains(alias);
    Ok(exclusions.may_cover_alias(harness, alias)
        || !exclusions.is_empty() && catalogue::folders::left_out(db)?.iter().any(is_named))
}

struct Backup<'a> {
    db: &'a Connection,
    contents: Contents,
    /// The newest version of each memory that has not been found yet, by its name.
    known: HashMap<String, VersionRow>,
    added: Vec<Addition>,
    aliases: HashMap<&'static str, HashMap<String, String>>,
}

impl Backup<'_> {
    fn folder(&mut self, owner: &Owner) -> Result<Option<String>> {
        Ok(match owner {
            Owner::User => None,
            Owner::Project(folder) => Some(folder.to_string_lossy().into_owned()),
            Owner::Alias { source, alias } => {
                if !self.aliases.contains_key(source) {
                    self.aliases.insert(source, aliases::of_source(self.db, hansard_harnesses::named(source)?)?);
                }
                self.aliases[source].get(alias).cloned()
            }
        })
    }

    fn compare(
        &mut self,
        path: &Path,
        file: &MemoryFile,
        folder: Option<String>,
        stored: Option<VersionRow>,
    ) -> Result<()> {
        let mut source = SourceReader::open(path, false).map_err(Error::Source)?;
        let (fingerprint, number) = (source.fingerprint(), stored.as_ref().map_or(0, |row| row.version.number) + 1);
        let live = stored.filter(|row| row.version.memory.as_ref().is_some_and(|note| !note.is_deleted));
        let mut bytes = Vec::new();
        let is_untouched = live.as_ref().is_some_and(|row| row.version.fingerprint == fingerprint);
        if fingerprint.size > LARGEST_MEMORY {
            let cause = format!("a memory file may have {} MiB at most", LARGEST_MEMORY >> 20);
            return Err(Error::Source(io::Error::other(cause)));
        } else if !is_untouched {
            source.read_to_end(&mut bytes).map_err(Error::Source)?;
        }
        let is_same =
            |row: &VersionRow| is_untouched || self.contents.whole(self.db, row).is_ok_and(|old| old == bytes);
        if let Some(VersionRow { file: id, mut version, .. }) = live.filter(is_same) {
            version.fingerprint = fingerprint;
            match &mut version.memory {
                Some(note) if note.folder.is_none() && folder.is_some() => {
                    note.folder = folder;
                    self.added.push(Addition { version, bytes: Vec::new() });
                }
                _ if is_untouched => {}
                _ => drop(versions::save(self.db, id, &version)?),
            }
            return Ok(());
        }
        for tombstone in Tombstone::of_memory(&portable(path), &bytes) {
            if tombstones::has(self.db, Sort::Contents, tombstone)? {
                return Ok(());
            }
        }
        let agents = file.agents.iter().map(|agent| (*agent).to_owned()).collect();
        let is_text = !bytes.contains(&0);
        let version = Version {
            source: MEMORY.to_owned(),
            name: portable(path),
            number,
            home: portable(path.parent().unwrap_or(path)),
            relative: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            length: bytes.len() as u64,
            fingerprint,
            whole: true,
            memory: Some(MemoryNote {
                agents,
                folder,
                seen_at: Timestamp::now().as_millisecond(),
                is_deleted: false,
                is_text,
            }),
            ..Version::default()
        };
        self.added.push(Addition { version, bytes });
        Ok(())
    }

    /// A file that was only not looked for, as when its agent is no longer followed, is not taken for deleted.
    fn note_deletions(&mut self, control: &dyn Control) {
        for VersionRow { version, .. } in std::mem::take(&mut self.known).into_values() {
            let path = localised(&version.name, None);
            let is_gone = control.may_enter(&path) && path.try_exists().is_ok_and(|exists| !exists);
            if let Some(note) = version.memory.clone().filter(|note| is_gone && !note.is_deleted) {
                let memory = Some(MemoryNote { seen_at: Timestamp::now().as_millisecond(), is_deleted: true, ..note });
                let version = Version { number: version.number + 1, length: 0, memory, ..version };
                self.added.push(Addition { version, bytes: Vec::new() });
            }
        }
    }
}
