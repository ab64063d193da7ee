//! What the user has chosen about projects, kept as a log so that any change can be undone.

use std::collections::BTreeMap;

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::catalogue::Sql;

/// A *group* is a project that the user has named. Its id stays the same when it is renamed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    /// Of a group. The value is the name.
    Name(String),
    /// A project's key. The value is its group.
    Member(String),
    /// A pattern for folders. The value is their group.
    Rule(String),
    /// Its name in lower case. The value is the name as typed.
    Portfolio(String),
    /// A portfolio, and a key or a group in it. The value is empty.
    InPortfolio(String, String),
}

/// No value takes the choice back.
pub type Choice = (Subject, Option<String>);

/// The last value of each subject that has one.
#[derive(Default)]
pub struct Choices(pub BTreeMap<Subject, String>);

impl Choices {
    pub fn load(db: &Connection) -> Result<Choices> {
        let mut choices = BTreeMap::new();
        for (subject, value) in Choices::log(db)? {
            match value {
                Some(value) => choices.insert(subject, value),
                None => choices.remove(&subject),
            };
        }
        Ok(Choices(choices))
    }

    /// Oldest first.
    pub fn log(db: &Connection) -> Result<Vec<Choice>> {
        db.all("SELECT subject, value FROM choices ORDER BY change", [], |row| {
            let subject = serde_json::from_str(row.get_ref(0)?.as_str()?);
            Ok((subject.map_err(|error| rusqlite::types::FromSqlError::Other(error.into()))?, row.get(1)?))
        })
    }

    /// Logs those of `wanted` that differ from these as one change. Of two with one subject the later counts.
    pub fn change(&self, db: &Connection, summary: &str, wanted: Vec<Choice>) -> Result<()> {
        let mut wanted = BTreeMap::from_iter(wanted);
        wanted.retain(|subject, value| self.0.get(subject) != value.as_ref());
        if !wanted.is_empty() {
            let now = jiff::Timestamp::now().as_millisecond();
            db.run("INSERT INTO changes (at, summary) VALUES (?, ?)", params![now, summary])?;
        }
        let change = db.last_insert_rowid();
        wanted.iter().try_for_each(|(subject, value)| {
            db.run("INSERT INTO choices VALUES (?, ?, ?)", params![change, subject.encoded(), value]).map(drop)
        })
    }

    /// Returns the summary of the change that was taken back.
    pub fn undo(db: &Connection) -> Result<Option<String>> {
        db.run("DELETE FROM choices WHERE change = (SELECT max(id) FROM changes)", [])?;
        db.value("DELETE FROM changes WHERE id = (SELECT max(id) FROM changes) RETURNING summary", [])
    }

    /// Takes a subject out of the whole log. The summaries of its changes go too, as they name it.
    pub fn erase(db: &Connection, subject: &Subject) -> Result<()> {
        let sql = "UPDATE changes SET summary = 'a change to a forgotten project' WHERE id IN (SELECT change FROM choices WHERE subject = ?)";
        db.run(sql, [subject.encoded()])?;
        db.run("DELETE FROM choices WHERE subject = ?", [subject.encoded()])?;
        db.run("DELETE FROM changes WHERE id NOT IN (SELECT change FROM choices)", []).map(drop)
    }
}

impl Subject {
    fn encoded(&self) -> String {
        serde_json::to_string(self).expect("a subject is plain text")
    }
}
