//! A project's message board.

use super::Subject;
use crate::catalogue::Sql;
use crate::catalogue::projects::key_of;
use crate::projects::board::{self, Place, Post};
use crate::projects::{Author, RECORDS, reports};
use crate::query::filter::FROM;
use crate::{Archive, Error, Result};

impl Archive {
    /// The newest posts, or the newest below an id, newest first. A portfolio shows those of all its projects.
    pub fn board(&self, subject: &Subject, before: Option<i64>, limit: usize) -> Result<Vec<Post>> {
        let Some(records) = RECORDS.open(&self.folders.root)? else { return Ok(Vec::new()) };
        let (grouping, mut posts) = (self.grouping()?, Vec::new());
        for place in records.read(board::places)? {
            let key = key_of(&self.db, &place.key)?.unwrap_or_else(|| place.key.clone());
            if grouping.id_of(Some(&key), place.folder.as_deref()).is_some_and(|id| subject.projects.contains(id)) {
                posts.extend(records.read(|db| board::newest(db, &place, before.unwrap_or(i64::MAX), limit))?);
            }
        }
        posts.sort_by_key(|post| -post.id);
        posts.truncate(limit);
        for post in &mut posts {
            let writer = reports::writer(&self.db, post.receipt, post.session.as_deref())?;
            post.session = self.db.value("SELECT public_id FROM sessions WHERE id = ?", [writer])?;
        }
        Ok(posts)
    }

    pub fn post(&self, subject: &Subject, author: &Author, text: &str) -> Result<Post> {
        let place = match subject.clone().single()?.place {
            Some(place) => place,
            None => self.last_place(subject)?,
        };
        RECORDS.create(&self.folders.root)?.write(|db| board::add(db, &place, author, text))
    }

    pub fn delete_post(&self, id: i64) -> Result<()> {
        RECORDS.open(&self.folders.root)?.ok_or(Error::NoSuchPost(id))?.write(|db| board::remove(db, id))
    }

    fn last_place(&self, subject: &Subject) -> Result<Place> {
        let conditions = self.of_projects(&*self.grouping()?, &subject.projects)?;
        let sql = format!(
            "SELECT s.project, s.cwd {FROM} WHERE s.project IS NOT NULL {} ORDER BY updated_at DESC",
            conditions.sql
        );
        let place =
            self.db.first(&sql, conditions.params(), |row| Ok(Place { key: row.get(0)?, folder: row.get(1)? }))?;
        place.ok_or_else(|| Error::EmptyProject(subject.name.clone()))
    }
}
