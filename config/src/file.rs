//! Reads and replaces the settings file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use toml_edit::{DocumentMut, Item, Table};

use crate::{Error, Paths};

/// A missing file reads as an empty one.
pub(crate) fn read(file: &Path) -> Result<DocumentMut, Error> {
    let text = match fs::read_to_string(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        text => text.map_err(|source| Error::Read { file: file.into(), source })?,
    };
    let text = text.trim_start_matches('\u{feff}');
    text.parse().map_err(|source| Error::Syntax { file: file.into(), source: Box::new(source) })
}

/// Every entry under its full name: `section.name`, or just `name` outside a section.
pub(crate) fn entries(root: &Table) -> Vec<(String, &Item)> {
    let mut entries = Vec::new();
    for (outer, item) in root {
        match item.as_table_like() {
            Some(section) => entries.extend(section.iter().map(|(name, item)| (format!("{outer}.{name}"), item))),
            None => entries.push((outer.into(), item)),
        }
    }
    entries
}

/// Applies `edit` to the file as one step: readers see the old or the new file, and other editors wait their turn.
pub(crate) fn update(paths: &Paths, edit: impl FnOnce(&mut DocumentMut) -> Result<(), Error>) -> Result<(), Error> {
    let file = paths.settings_file();
    let unwritable = |source| Error::Write { file: file.clone(), source };
    // The lock is on the folder, because each edit replaces the file.
    let folder = paths.create_config_dir().and_then(File::open).map_err(unwritable)?;
    folder.lock().map_err(unwritable)?;

    let mut document = read(&file)?;
    edit(&mut document)?;
    replace(&file, &document.to_string()).map_err(unwritable)
}

pub(crate) fn replace(file: &Path, text: &str) -> io::Result<()> {
    // Write through a symbolic link, which is how dotfile managers install settings.
    let file = fs::canonicalize(file).unwrap_or_else(|_| file.into());
    let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(Path::new(".")))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(file)?;
    Ok(())
}
