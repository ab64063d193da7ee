//! Finds the sessions that edited a file.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use hansard_harnesses::{Figure, Key};
use jiff::Timestamp;
use serde::Serialize;

use super::filter::FROM;
use super::sessions::UNRECORDED;
use super::{Archive, Filter, Session, timestamp};
use crate::catalogue::calls::file_name;
use crate::catalogue::{SessionId, Sql};
use crate::{Result, git};

/// What one session did to a file.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Blame {
    pub session: Session,
    /// Where the file was in the last edit, which can be in another checkout.
    pub path: PathBuf,
    pub edits: u64,
    /// In this file alone. `None` where the agent does not tell.
    pub lines_added: Option<u64>,
    pub lines_removed: Option<u64>,
    pub last_edit_at: Option<Timestamp>,
    /// The message with the last edit.
    #[serde(skip)]
    pub key: Key,
}

struct Edit {
    session: SessionId,
    project: Option<String>,
    folder: PathBuf,
    written: String,
    key: Key,
    time: Option<i64>,
    lines: Option<(u64, u64)>,
}

/// The file that is asked about.
struct Target {
    /// As given, and with links followed.
    paths: Vec<PathBuf>,
    /// Its project's key, and its path in a checkout.
    in_project: Option<(String, PathBuf)>,
}

impl Archive {
    /// The latest edit first. A full path also means the same file in the project's other checkouts and worktrees. A
    /// relative one means every file whose path ends so. Edits that failed do not count.
    pub fn blame(&self, file: &Path, filter: &Filter, limit: usize) -> Result<Vec<Blame>> {
        let (file, mut tops) = (git::tidied(file), HashMap::new());
        let (target, mut found) = (self.target(&file)?, Vec::<(Edit, PathBuf, u64)>::new());
        let mut places = HashMap::new();
        for edit in self.edits_named(&file, filter)? {
            let path = git::tidied(&edit.folder.join(&edit.written));
            let mut is_meant = target.paths.iter().any(|own| path.ends_with(own));
            if let Some((key, inside)) = target.in_project.as_ref().filter(|(_, inside)| path.ends_with(inside)) {
                let top = path.ancestors().nth(inside.components().count()).unwrap_or(&path);
                is_meant = is_meant
                    || match tops.entry((top.to_owned(), edit.session)) {
                        Entry::Occupied(known) => *known.get(),
                        Entry::Vacant(new) => *new.insert(self.is_checkout_of(key, top, &edit)?),
                    };
            }
            match places.get(&edit.session).filter(|_| is_meant) {
                Some(place) => {
                    let (last, _, edits): &mut (Edit, _, _) = &mut found[*place];
                    last.lines = last.lines.zip(edit.lines).map(|(sum, more)| (sum.0 + more.0, sum.1 + more.1));
                    *edits += 1;
                }
                None if is_meant && found.len() < limit => {
                    places.insert(edit.session, found.len());
                    found.push((edit, path, 1));
                }
                None => {}
            }
        }
        let mut blames = Vec::new();
        for (Edit { session, key, time, lines, .. }, path, edits) in found {
            let ((lines_added, lines_removed), last_edit_at) = (lines.unzip(), timestamp(time));
            let blame = |session| Blame { session, path, edits, lines_added, lines_removed, last_edit_at, key };
            blames.extend(self.session_by_row(session)?.map(blame));
        }
        Ok(blames)
    }

    /// Where an agent's files tell no lines, an edit counts unless it is known to have failed.
    fn edits_named(&self, file: &Path, filter: &Filter) -> Result<Vec<Edit>> {
        let mut conditions = self.conditions(filter)?;
        let name = conditions.bind(file_name(&file.to_string_lossy()));
        let since = conditions.bind(filter.since.map_or(i64::MIN, Timestamp::as_millisecond));
        let until = conditions.bind(filter.until.map_or(i64::MAX, Timestamp::as_millisecond));
        let sql = format!(
            "SELECT s.id, s.project, coalesce(s.cwd, ''), e.path, e.key, coalesce(m.time, s.updated_at) AS at, e.added, e.removed
             FROM edits e CROSS JOIN messages m USING (session, key) CROSS JOIN {} WHERE e.name = {name} AND s.id = e.session
                 AND m.owned AND (confirmed OR {UNRECORDED} & {}) AND coalesce(at, 0) BETWEEN {since} AND {until} {}
             ORDER BY at DESC, m.start DESC",
            FROM.trim_start_matches("FROM "),
            Figure::Lines as u8,
            conditions.sql
        );
        self.db.all(&sql, conditions.params(), |row| {
            let (session, project, folder, written, key, time, added, removed): (_, _, String, _, _, _, Option<_>, _) =
                row.try_into()?;
            Ok(Edit {
                session,
                project,
                folder: folder.into(),
                written,
                key: Key(key),
                time,
                lines: added.zip(removed),
            })
        })
    }

    fn target(&self, file: &Path) -> Result<Target> {
        let Some(folder) = file.parent().filter(|_| file.is_absolute()) else {
            return Ok(Target { paths: vec![file.to_owned()], in_project: None });
        };
        // The file, and folders above it, may have been deleted.
        let existing = folder.ancestors().find(|above| above.is_dir()).unwrap_or(folder);
        let resolved =
            existing.canonicalize().ok().zip(file.strip_prefix(existing).ok()).map(|(real, rest)| real.join(rest));
        let real = resolved.unwrap_or_else(|| file.to_owned());
        let on_disk = real.ancestors().skip(1).find(|above| above.join(".git").exists());
        let top =
            self.top_of(&real)?.into_iter().chain(on_disk.map(Path::to_owned)).max_by_key(|top| top.as_os_str().len());
        let key = top.as_ref().map(|top| self.place_of(&top.to_string_lossy())).transpose()?.map(|place| place.key);
        let inside = top.and_then(|top| Some(real.strip_prefix(top).ok()?.to_owned()));
        Ok(Target { in_project: key.zip(inside), paths: vec![file.to_owned(), real] })
    }

    /// Whether a folder was the top of one of a project's checkouts for an edit, whose session may have run elsewhere.
    fn is_checkout_of(&self, key: &str, top: &Path, edit: &Edit) -> Result<bool> {
        let (known, is_ours) = (self.top_of(top)?, edit.project.as_deref() == Some(key));
        if known.as_deref() == Some(top) || top.join(".git").exists() {
            let ran_there = self.top_of(&edit.folder)?.as_deref() == Some(top);
            return Ok(if ran_there { is_ours } else { self.place_of(&top.to_string_lossy())?.key == key });
        }
        // It was gone before git could be asked.
        let is_worktree = top.parent().is_some_and(|above| above.to_string_lossy().ends_with("worktrees"));
        Ok(is_ours && (is_worktree || known.is_none() && edit.folder.starts_with(top)))
    }

    /// The known checkout or worktree that a path is in.
    fn top_of(&self, path: &Path) -> Result<Option<PathBuf>> {
        let sql = "SELECT top FROM sightings WHERE substr(?1 || '/', 1, length(top) + 1) = top || '/' ORDER BY length(top) DESC";
        Ok(self.db.value::<String>(sql, [path.to_string_lossy()])?.map(PathBuf::from))
    }
}
