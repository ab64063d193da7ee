//! What sessions report of their own state.

use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::{Author, checked_text, new_receipt};
use crate::Result;
use crate::catalogue::{SessionId, Sql};

pub const LONGEST_NOTE: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReportedState {
    Working,
    Blocked,
    NeedsReview,
    Done,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Report {
    pub state: ReportedState,
    pub note: String,
    pub at: Timestamp,
    #[serde(skip)]
    pub receipt: i64,
    #[serde(skip)]
    pub(crate) session: Option<String>,
}

impl ReportedState {
    const ALL: [ReportedState; 4] = [Self::Working, Self::Blocked, Self::NeedsReview, Self::Done];

    pub fn name(self) -> &'static str {
        match self {
            Self::Working => "working",
            Self::Blocked => "blocked",
            Self::NeedsReview => "needs review",
            Self::Done => "done",
        }
    }
}

pub fn add(db: &Connection, author: &Author, state: ReportedState, note: &str) -> Result<Report> {
    let (note, receipt, at) = (checked_text("note", note, LONGEST_NOTE)?, new_receipt(db)?, Timestamp::now());
    let values = params![receipt, at.as_millisecond(), author.session, state.name(), note];
    db.run("INSERT INTO reports VALUES (?, ?, ?, ?, ?)", values)?;
    Ok(Report { state, note, at, receipt, session: author.session.clone() })
}

/// Oldest first.
pub fn all(db: &Connection) -> Result<Vec<Report>> {
    let rows = db.all("SELECT receipt, at, session, state, note FROM reports ORDER BY at", [], |row| row.try_into())?;
    let report = |(receipt, at, session, state, note): (_, _, _, String, _)| {
        let state = ReportedState::ALL.into_iter().find(|known| known.name() == state)?;
        Some(Report { state, note, at: Timestamp::from_millisecond(at).ok()?, receipt, session })
    };
    Ok(rows.into_iter().filter_map(report).collect())
}

/// The session that wrote a report or a post, once it is archived. `claimed` is the id that it gave for itself.
pub fn writer(catalogue: &Connection, receipt: i64, claimed: Option<&str>) -> Result<Option<SessionId>> {
    let sql = "SELECT coalesce(
        (SELECT session FROM receipts CROSS JOIN messages USING (session, key) WHERE number = ?1 AND owned ORDER BY time),
        (SELECT id FROM sessions WHERE native_id = ?2 AND listed ORDER BY parent IS native_id))";
    catalogue.value(sql, params![receipt, claimed])
}
