//! Projects: which one a session is in, and what the user and their agents have said of them.

pub mod board;
mod choices;
mod grouping;
mod identity;
pub mod purge;
pub mod reports;

pub use choices::{Choice, Choices, Subject};
pub use grouping::{Grouping, Rule};
pub use identity::{Identities, Sighting};

use crate::records::Layout;

pub const RECORDS: Layout = Layout {
    file: "projects.db",
    migrations: &["
        CREATE TABLE changes (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, summary TEXT NOT NULL);
        CREATE TABLE choices (change INTEGER, subject TEXT, value TEXT, PRIMARY KEY (change, subject)) WITHOUT ROWID;
        CREATE TABLE pins (session TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;
        CREATE TABLE reports (receipt INTEGER PRIMARY KEY, at INTEGER NOT NULL, session TEXT, state TEXT NOT NULL, note TEXT NOT NULL);
        CREATE TABLE posts (id INTEGER PRIMARY KEY AUTOINCREMENT, receipt INTEGER NOT NULL, at INTEGER NOT NULL, session TEXT,
            author TEXT NOT NULL, project TEXT NOT NULL, folder TEXT, text TEXT NOT NULL);
        CREATE INDEX posts_by_place ON posts (project, folder);"],
};

/// Who wrote a report or a post, as far as they can tell themselves.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Author {
    /// An agent's name, or `user`.
    pub name: String,
    /// The agent's own id for the session. A receipt that turns up in a transcript is believed before it.
    pub session: Option<String>,
}

/// A number for the answer to a report or a post. The session whose transcript has that answer is the one that wrote it.
fn new_receipt(db: &rusqlite::Connection) -> crate::Result<i64> {
    Ok(db.query_row("SELECT random() & 0xffffffffffff", [], |row| row.get(0))?)
}

/// Text that people and agents write is kept masked, as it has no original.
fn checked_text(what: &'static str, text: &str, limit: usize) -> crate::Result<String> {
    match text.trim().chars().count() {
        found if found > limit => Err(crate::Error::TooLong { what, found, limit }),
        _ => Ok(crate::mask(&text.trim().replace("\r\n", "\n")).into_owned()),
    }
}
