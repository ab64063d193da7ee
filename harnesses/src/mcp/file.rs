//! Reads and replaces an agent's settings file, which the agent may be writing too.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, fchown};
use std::path::{Path, PathBuf};

use super::document::Document;
use super::{Error, Found, Launch, Made, NAME, Servers, Switch};

const ATTEMPTS: usize = 10;
const MOST_LINKS: usize = 40;

/// One file in which an agent lists its servers. It need not exist.
pub struct SettingsFile<'a> {
    pub servers: &'a Servers,
    pub path: &'a Path,
    /// Programs that are Hansard, whatever they are named.
    pub own: Vec<&'a str>,
    /// Changes are worked out, and not written.
    pub dry_run: bool,
}

impl SettingsFile<'_> {
    pub fn look(&self) -> Result<Found, Error> {
        let document = self.parse(read(self.path)?.as_deref())?;
        Ok(match self.servers.find(&document, &self.own)? {
            Found::Ours { program, is_off } => {
                let is_off = is_off || self.servers.switches.iter().any(|switch| self.is_off(switch, &document));
                Found::Ours { program, is_off }
            }
            other => other,
        })
    }

    /// Adds the entry or brings it up to date. `None` if it already was.
    pub fn install(&self, launch: &Launch) -> Result<Option<Made>, Error> {
        let folders = self.path.ancestors().skip(1).take_while(|folder| !folder.exists()).count();
        let mut made = Made::default();
        let changed = self.edit(false, |document, found| match found {
            Found::Nothing => {
                made = Made { folders, file: !self.path.exists(), ..self.servers.add(document, launch)? };
                Ok(())
            }
            Found::Ours { .. } => self.servers.update(document, launch),
            Found::Other => Err(Error::Taken),
        })?;
        Ok(changed.then_some(made))
    }

    /// Changes only the program of an entry that is ours. Returns whether it did.
    pub fn set_program(&self, program: &str) -> Result<bool, Error> {
        self.edit(false, |document, found| match found {
            Found::Ours { .. } => self.servers.set_program(document, program),
            Found::Nothing | Found::Other => Ok(()),
        })
    }

    /// Returns whether there was an entry of ours. Folders are left for [`Made::remove_folders`].
    pub fn uninstall(&self, made: Made) -> Result<bool, Error> {
        self.edit(made.file, |document, mut found| {
            // Each of the agent's tables may have one.
            while matches!(found, Found::Ours { .. }) {
                self.servers.remove(document, made)?;
                found = self.servers.find(document, &self.own)?;
            }
            Ok(())
        })
    }

    fn parse(&self, text: Option<&str>) -> Result<Document, Error> {
        Document::parse(self.servers.syntax, text.unwrap_or_default())
    }

    fn is_off(&self, switch: &Switch, document: &Document) -> bool {
        let beside = |name| self.parse(read(&self.path.with_file_name(name)).ok()?.as_deref()).ok()?.get(switch.keys);
        let value = switch.file.map_or_else(|| document.get(switch.keys), beside).unwrap_or_default();
        value == false || value.as_array().is_some_and(|names| names.iter().any(|name| name == NAME))
    }

    /// Starts again if the file changes meanwhile. Returns whether the text is a new one.
    fn edit(
        &self,
        deletes_if_empty: bool,
        mut change: impl FnMut(&mut Document, Found) -> Result<(), Error>,
    ) -> Result<bool, Error> {
        let mut lock = None;
        for _ in 0..ATTEMPTS {
            let old = read(self.path)?;
            let mut document = self.parse(old.as_deref())?;
            let found = self.servers.find(&document, &self.own)?;
            change(&mut document, found)?;
            let new = document.text();
            if new == old.as_deref().unwrap_or_default() {
                return Ok(false);
            }
            if fs::metadata(self.path).is_ok_and(|found| found.permissions().readonly()) {
                return Err(Error::ReadOnly);
            }
            if self.dry_run {
                return Ok(true);
            }
            let folder = self.path.parent().unwrap_or(self.path);
            DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(Error::Write)?;
            if let (Some(kind), None) = (self.servers.lock, &lock) {
                lock = Some(kind.take(self.path)?);
            }
            let new = Some(new.as_str()).filter(|new| !(deletes_if_empty && new.is_empty()));
            if replace(&behind_links(self.path), old.as_deref(), new).map_err(Error::Write)? {
                return Ok(true);
            }
        }
        Err(Error::Busy)
    }
}

fn read(path: &Path) -> Result<Option<String>, Error> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        // Opening a pipe would wait for ever, and a link to /dev/null must not be replaced.
        Ok(found) if !found.is_file() => Err(Error::Read(io::Error::other("it is not a regular file"))),
        _ => fs::read_to_string(path).map(Some).map_err(Error::Read),
    }
}

/// Unlike `canonicalize`, also for a link whose file is yet to be made.
fn behind_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MOST_LINKS).last().unwrap_or_default()
}

/// Writes or deletes the file in one step, unless it no longer holds `old`.
fn replace(path: &Path, old: Option<&str>, new: Option<&str>) -> io::Result<bool> {
    let is_unchanged = || fs::read_to_string(path).ok().as_deref() == old;
    let Some(new) = new else { return if is_unchanged() { fs::remove_file(path).map(|()| true) } else { Ok(false) } };
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(new.as_bytes())?;
    if let Ok(before) = fs::metadata(path) {
        // Only root may give a file away, and a group may be one that we are not in.
        let _ = fchown(draft.as_file(), Some(before.uid()), Some(before.gid()));
        draft.as_file().set_permissions(before.permissions())?;
    }
    draft.as_file().sync_all()?;
    if !is_unchanged() {
        return Ok(false);
    }
    // Some agents move their file aside for a moment while they replace it.
    match if old.is_some() { draft.persist(path) } else { draft.persist_noclobber(path) } {
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(false),
        written => written.map(|_| true).map_err(io::Error::from),
    }
}
