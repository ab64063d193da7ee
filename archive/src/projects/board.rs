//! Messages that people and agents leave for each other in a project.

use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde::Serialize;

use super::{Author, checked_text, new_receipt};
use crate::catalogue::Sql;
use crate::{Error, Result};

pub const LONGEST_POST: usize = 8000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Post {
    pub id: i64,
    pub at: Timestamp,
    pub author: String,
    /// Our id of the session that wrote it, once that is archived.
    pub session: Option<String>,
    pub text: String,
    #[serde(skip)]
    pub receipt: i64,
}

/// A post, or a coordinator, is placed as a session is, so it follows its project through any regrouping and back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
pub struct Place {
    pub key: String,
    pub folder: Option<String>,
}

pub fn add(db: &Connection, place: &Place, author: &Author, text: &str) -> Result<Post> {
    let text = checked_text("post", text, LONGEST_POST)?;
    if text.is_empty() {
        return Err(Error::Empty("post"));
    }
    let (receipt, at) = (new_receipt(db)?, Timestamp::now());
    let values = params![receipt, at.as_millisecond(), author.session, author.name, place.key, place.folder, text];
    db.run("INSERT INTO posts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", values)?;
    Ok(Post { id: db.last_insert_rowid(), at, author: author.name.clone(), session: None, text, receipt })
}

/// Each place that has posts.
pub fn places(db: &Connection) -> Result<Vec<Place>> {
    db.all("SELECT DISTINCT project, folder FROM posts", [], |row| Ok(Place { key: row.get(0)?, folder: row.get(1)? }))
}

/// The newest posts below an id. Their `session` is still the id that the author claimed.
pub fn newest(db: &Connection, place: &Place, before: i64, limit: usize) -> Result<Vec<Post>> {
    let sql = "SELECT id, at, author, session, text, receipt FROM posts WHERE project = ? AND folder IS ? AND id < ?
        ORDER BY id DESC LIMIT ?";
    db.all(sql, params![place.key, place.folder, before, limit.min(i64::MAX as usize)], |row| {
        let (id, at, author, session, text, receipt) = row.try_into()?;
        Ok(Post { id, at: Timestamp::from_millisecond(at).unwrap_or_default(), author, session, text, receipt })
    })
}

pub fn remove(db: &Connection, id: i64) -> Result<()> {
    if db.run("DELETE FROM posts WHERE id = ?", [id])? == 0 { Err(Error::NoSuchPost(id)) } else { Ok(()) }
}
