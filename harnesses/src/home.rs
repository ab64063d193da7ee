//! Finds the files in an agent's home folder.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use walkdir::WalkDir;

use crate::source::COMPRESSED;
use crate::{FileInfo, Fingerprint, Harness, Layout, RowsPath, SourceReader};

/// A folder in which an agent keeps its data, such as `~/.claude`.
#[derive(Clone)]
pub struct Home {
    pub harness: &'static dyn Harness,
    pub dir: PathBuf,
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    /// The path under the home, without the ending of a compressed file.
    pub relative: String,
    pub compressed: bool,
    pub info: FileInfo,
    pub fingerprint: Fingerprint,
}

#[derive(Debug)]
pub enum Entry {
    File(SourceFile),
    /// A file that holds no conversation.
    Other(PathBuf),
    Unreadable(PathBuf, io::Error),
}

impl Home {
    /// The folders to watch at every depth. The home itself needs watching only for its own entries.
    pub fn folders(&self) -> impl Iterator<Item = PathBuf> + '_ {
        self.harness.folders().iter().map(|folder| self.dir.join(folder))
    }

    pub fn is_in_use(&self) -> bool {
        if self.harness.shares_home() { self.folders().any(|folder| folder.is_dir()) } else { self.dir.is_dir() }
    }

    /// How many folders a watch on this home covers.
    pub fn count_folders(&self) -> u64 {
        let walks = self.folders().flat_map(|folder| WalkDir::new(folder).follow_links(true));
        walks.flatten().filter(|entry| entry.file_type().is_dir()).count() as u64 + u64::from(self.dir.is_dir())
    }

    /// Visits every file. A folder that does not exist is simply empty.
    pub fn walk(&self, visit: &mut dyn FnMut(Entry)) {
        self.visit_all(WalkDir::new(&self.dir).max_depth(1), visit);
        self.folders().for_each(|folder| self.walk_under(&folder, visit));
    }

    pub fn walk_under(&self, folder: &Path, visit: &mut dyn FnMut(Entry)) {
        self.visit_all(WalkDir::new(folder).follow_links(true), visit);
    }

    fn visit_all(&self, walk: WalkDir, visit: &mut dyn FnMut(Entry)) {
        let is_wanted = |entry: &walkdir::DirEntry| {
            !entry.file_type().is_dir() || !self.relative(entry.path()).is_some_and(|dir| self.harness.skips(dir))
        };
        for found in walk.into_iter().filter_entry(is_wanted) {
            match found {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => self.entry(entry.path()).into_iter().for_each(&mut *visit),
                Err(error) => {
                    let path = error.path().unwrap_or(&self.dir).to_owned();
                    // A loop of links has no cause of its own, and its files are found the direct way.
                    if let Some(cause) = error.into_io_error().filter(|cause| cause.kind() != io::ErrorKind::NotFound) {
                        visit(Entry::Unreadable(path, cause));
                    }
                }
            }
        }
    }

    /// What is at `path`, or `None` if there is nothing to read there.
    pub fn entry(&self, path: &Path) -> Option<Entry> {
        let Some((relative, compressed, info)) = self.identify(path) else {
            return Some(Entry::Other(path.to_owned()));
        };
        if compressed && self.dir.join(relative).exists() {
            return None;
        }
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_file() => {
                let mut fingerprint = Fingerprint::of(&metadata);
                if let Some(store) = self.harness.store(relative).filter(|_| info.layout == Layout::Store) {
                    store.companions(path).iter().for_each(|companion| fingerprint.include(companion));
                }
                Some(Entry::File(SourceFile { relative: relative.to_owned(), compressed, info, fingerprint }))
            }
            Ok(_) => Some(Entry::Other(path.to_owned())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => Some(Entry::Unreadable(path.to_owned(), error)),
        }
    }

    /// What a file at `path` would be, from the path alone.
    pub fn classify(&self, path: &Path) -> Option<FileInfo> {
        self.identify(path).map(|(_, _, info)| info)
    }

    /// The agent's file that stands for `path`: a database for its log and its exported rows, else the path itself.
    pub fn main_file(&self, path: &Path) -> PathBuf {
        let store = self.relative(path).and_then(|relative| {
            let store = relative.strip_suffix("-wal").or_else(|| Some(RowsPath::parse(relative)?.store))?;
            (self.harness.classify(store)?.layout == Layout::Store).then_some(store)
        });
        store.map_or_else(|| path.to_owned(), |store| self.dir.join(store))
    }

    pub fn path(&self, file: &SourceFile) -> PathBuf {
        self.dir.join(format!("{}{}", file.relative, if file.compressed { COMPRESSED } else { "" }))
    }

    pub fn open(&self, file: &SourceFile) -> io::Result<SourceReader> {
        SourceReader::open(&self.path(file), file.compressed)
    }

    fn relative<'p>(&self, path: &'p Path) -> Option<&'p str> {
        path.strip_prefix(&self.dir).ok()?.to_str()
    }

    fn identify<'p>(&self, path: &'p Path) -> Option<(&'p str, bool, FileInfo)> {
        let relative = self.relative(path)?;
        let plain = relative.strip_suffix(COMPRESSED).filter(|plain| plain.ends_with(".jsonl"));
        let relative = plain.unwrap_or(relative);
        Some((relative, plain.is_some(), self.harness.classify(relative)?))
    }
}

impl PartialEq for Home {
    fn eq(&self, other: &Home) -> bool {
        self.harness.name() == other.harness.name() && self.dir == other.dir
    }
}

impl fmt::Debug for Home {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} at {}", self.harness.name(), self.dir.display())
    }
}
