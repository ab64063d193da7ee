//! How much is archived, what is still to do, and what went wrong.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use super::{Archive, timestamp};
use crate::catalogue::marks::Mark;
use crate::catalogue::problems::DAMAGE;
use crate::catalogue::{Sql, folders, packs};
use crate::folders::localised;
use crate::originals::{HISTORY, pack_path, read_manifest};
use crate::{Failure, Result};

#[derive(Debug, Serialize)]
pub struct Status {
    pub files: u64,
    /// Of the originals, after compression.
    pub stored_bytes: u64,
    pub last_activity: Option<Timestamp>,
    /// Files that a pass has found and not yet imported.
    pub files_to_import: u64,
    /// Archived files that wait to be parsed, after a rebuild or an upgrade.
    pub files_to_refresh: u64,
    pub sessions_to_index: u64,
    /// Packs that cannot say what they hold, so that it is missing from everything.
    pub unreadable_packs: Vec<PathBuf>,
    /// Folders in which git has not been asked for the repository, as the user has not allowed entering them.
    pub waiting_folders: Vec<PathBuf>,
}

/// Something in an archived file that could not be read. The file's bytes are kept all the same.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Problem {
    pub path: PathBuf,
    pub line: u64,
    pub detail: String,
    /// How many lines it stands for, of which `line` is the first.
    pub count: u64,
    /// False for records of a type that this release does not know.
    pub is_damage: bool,
}

impl Archive {
    pub fn status(&self) -> Result<Status> {
        let count = |sql| self.db.value(sql, []).map(Option::unwrap_or_default);
        let dir = self.folders.originals();
        let unknown = packs::unknown(&self.db, &dir)?.into_iter();
        let unreadable = unknown.filter(|name| read_manifest(&dir, name).is_err()).map(|name| pack_path(&dir, &name));
        Ok(Status {
            unreadable_packs: unreadable.filter(|path| path.exists()).collect(),
            waiting_folders: folders::waiting(&self.db)?.into_iter().map(PathBuf::from).collect(),
            files: self.db.value("SELECT count(*) FROM files f WHERE source != ? AND EXISTS (SELECT 1 FROM versions WHERE file = f.id)", [HISTORY])?.unwrap_or(0),
            stored_bytes: count("SELECT sum(size) FROM packs")?,
            last_activity: timestamp(self.db.value("SELECT max(updated_at) FROM sessions", [])?),
            files_to_import: Mark::FilesLeft.get(&self.db)?,
            files_to_refresh: self.files_to_refresh()?,
            sessions_to_index: count("SELECT count(DISTINCT session) FROM backlog")?,
        })
    }

    pub fn files_to_refresh(&self) -> Result<u64> {
        let sql = "SELECT count(*) FROM (SELECT file FROM versions WHERE pending UNION SELECT file FROM versions WHERE stale)";
        Ok(self.db.value(sql, [])?.unwrap_or(0))
    }

    pub fn problems(&self) -> Result<Vec<Problem>> {
        let sql = "SELECT home, relative, line, detail, count, kind = ?1 FROM problems p CROSS JOIN versions v
                ON v.file = p.file AND v.number = (SELECT max(number) FROM versions WHERE file = p.file)
            UNION ALL SELECT home, relative, lines + 1, 'the last line is half-written', 1, 1 FROM versions v
                WHERE parsed < length AND NOT pending AND number = (SELECT max(number) FROM versions WHERE file = v.file)
            ORDER BY 1, 2, 3";
        self.db.all(sql, [DAMAGE], |row| {
            let (home, relative, line, detail, count, is_damage): (String, String, _, _, _, _) = row.try_into()?;
            Ok(Problem { path: localised(&home, None).join(relative), line, detail, count, is_damage })
        })
    }

    /// The files and folders that could not be read at the last try.
    pub fn failures(&self) -> Result<Vec<Failure>> {
        self.select_failures(false)
    }

    /// The same for memory files.
    pub fn memory_failures(&self) -> Result<Vec<Failure>> {
        self.select_failures(true)
    }

    fn select_failures(&self, of_memory: bool) -> Result<Vec<Failure>> {
        self.db.all("SELECT path, error FROM failures WHERE of_memory = ?", [of_memory], |row| {
            Ok(Failure { path: row.get::<_, String>(0)?.into(), error: row.get(1)? })
        })
    }
}
