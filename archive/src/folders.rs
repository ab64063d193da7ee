//! Where things are in the archive's folder.

use std::fs::{self, DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::error::At;
use crate::{Error, Result};

/// The version of everything that cannot be derived: the packs and the databases beside them.
pub const FORMAT: &str = "3";
/// Each later format only adds to these, apart from what the truth database migrates.
const READABLE: [&str; 3] = ["1", "2", FORMAT];

#[derive(Clone, Debug)]
pub struct Folders {
    pub root: PathBuf,
}

impl Folders {
    /// Refuses an archive that a newer release wrote, before anything in it is touched.
    pub fn checked(root: &Path) -> Result<Folders> {
        let folders = Folders { root: root.to_owned() };
        folders.check_format()?;
        Ok(folders)
    }

    pub fn check_format(&self) -> Result<()> {
        match fs::read_to_string(self.format()) {
            Ok(found) if READABLE.contains(&found.trim()) => Ok(()),
            Ok(found) => Err(Error::NewerFormat { dir: self.root.clone(), found: found.trim().to_owned() }),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            Err(error) => Err(error).at(&self.format()),
        }
    }

    pub fn create(&self) -> Result<()> {
        create_private(&self.originals())?;
        if self.format().exists() { Ok(()) } else { self.mark_format() }
    }

    /// From then on an older release refuses the archive, as it would ignore what was forgotten.
    pub fn mark_format(&self) -> Result<()> {
        if !fs::read_to_string(self.format()).is_ok_and(|found| found.trim() == FORMAT) {
            let mut file = tempfile::NamedTempFile::new_in(&self.root).at(&self.root)?;
            writeln!(file, "{FORMAT}").and_then(|()| file.as_file().sync_all()).at(file.path())?;
            file.persist(self.format()).map_err(|failure| failure.error).at(&self.format())?;
            sync_folder(&self.root)?;
        }
        Ok(())
    }

    fn format(&self) -> PathBuf {
        self.root.join("format")
    }

    pub fn writer_lock(&self) -> PathBuf {
        self.root.join("writer.lock")
    }

    pub fn truth(&self) -> PathBuf {
        self.root.join("truth.db")
    }

    pub fn originals(&self) -> PathBuf {
        self.root.join("originals")
    }

    /// Holds the catalogue and the index, which are only ever replaced together.
    pub fn derived(&self) -> PathBuf {
        self.root.join("derived")
    }

    pub fn catalogue(&self) -> PathBuf {
        self.derived().join("catalogue.db")
    }

    pub fn catalogue_identity(&self) -> Option<u64> {
        self.catalogue().metadata().ok().map(|found| found.ino())
    }

    pub fn index(&self) -> PathBuf {
        self.derived().join("index")
    }

    pub fn ensure_room(&self, reserve: u64) -> Result<()> {
        let free = free_space(&self.root)?;
        if free < reserve { Err(Error::LowSpace { free, reserve }) } else { Ok(()) }
    }
}

/// The bytes that are free on a folder's disk.
pub fn free_space(folder: &Path) -> Result<u64> {
    let disk = nix::sys::statvfs::statvfs(folder).map_err(std::io::Error::from).at(folder)?;
    #[allow(clippy::useless_conversion, reason = "these are 32 bits wide on macOS")]
    Ok(u64::from(disk.blocks_available()) * u64::from(disk.fragment_size()))
}

pub fn create_private(folder: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).at(folder)
}

pub fn sync_folder(folder: &Path) -> Result<()> {
    File::open(folder).and_then(|folder| folder.sync_all()).at(folder)
}

pub fn remove_folder(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error).at(folder),
        _ => Ok(()),
    }
}

/// An agent's home as it is stored: under `~` where it can be, so that it restores for another user name.
pub fn portable(dir: &Path) -> String {
    let inside = std::env::home_dir().and_then(|home| Some(Path::new("~").join(dir.strip_prefix(home).ok()?)));
    inside.as_deref().unwrap_or(dir).components().collect::<PathBuf>().to_string_lossy().into_owned()
}

/// The reverse of [`portable`], with `base` standing in for both the user's home and the root folder if given.
pub fn localised(stored: &str, base: Option<&Path>) -> PathBuf {
    let path = Path::new(stored);
    match (path.strip_prefix("~"), base) {
        (Ok(inside), Some(base)) => base.join(inside),
        (Ok(inside), None) => std::env::home_dir().unwrap_or_default().join(inside),
        (Err(_), Some(base)) => base.join(stored.trim_start_matches('/')),
        (Err(_), None) => path.to_owned(),
    }
}
