//! Searches the messages, and gives one hit for each session.

use hansard_harnesses::Kind;
use jiff::Timestamp;
use serde::Serialize;

use super::ranking::Ranking;
use super::{Archive, Filter, Session, timestamp};
use crate::catalogue::contents::{self, Contents};
use crate::catalogue::marks::Mark;
use crate::index::{self, Query, Ranker, Snippet};
use crate::{Result, mask, writer};

/// Who a message is from, as people filter by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    User,
    Assistant,
    Thinking,
    /// A tool call.
    Command,
    /// A tool's result.
    Output,
    System,
}

impl Role {
    pub fn of(kind: Kind) -> Role {
        match kind {
            Kind::Prompt | Kind::Task | Kind::UserCommand => Role::User,
            Kind::Reply => Role::Assistant,
            Kind::Thinking => Role::Thinking,
            Kind::ToolCall => Role::Command,
            Kind::ToolResult => Role::Output,
            Kind::Notice | Kind::Title => Role::System,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Search {
    pub query: String,
    /// Its times apply to the matching message.
    pub filter: Filter,
    /// Empty means all.
    pub roles: Vec<Role>,
    pub limit: usize,
}

#[derive(Debug)]
pub struct Hits {
    /// Best first.
    pub hits: Vec<Hit>,
    /// False while sessions are waiting to be imported or indexed, or if a quoted phrase had too many near misses to check.
    pub complete: bool,
}

#[derive(Debug)]
pub struct Hit {
    pub session: Session,
    pub role: Role,
    pub time: Option<Timestamp>,
    pub snippet: Snippet,
}

impl Archive {
    pub fn search(&self, search: &Search) -> Result<Hits> {
        let query = Query::parse(&search.query)?;
        // Asked before the index is opened, so that the index can only be ahead of the answer.
        let complete = !writer::is_behind(&self.db, false)? && Mark::FilesLeft.get(&self.db)? == 0;
        if !self.exists || query.clauses.is_empty() || search.limit == 0 {
            return Ok(Hits { hits: Vec::new(), complete });
        }
        let mut contents = Contents::new(&self.folders.originals());
        let (found, is_exhaustive) = index::guarded(|| {
            let ranker = Ranker::open(&self.folders.index())?;
            // One transaction spares locking the catalogue for each look-up.
            let _snapshot = self.db.unchecked_transaction()?;
            let mut ranking = Ranking::new(self, &ranker, &mut contents, search)?;
            let mut found = Vec::new();
            for candidate in ranking.rank(&query, search.limit)? {
                // A message can have left the catalogue and not yet the index.
                let row = contents::find(&self.db, candidate.session, ranker.key(&candidate)?)?;
                found.extend(row.zip(self.session_by_row(candidate.session)?));
            }
            Ok((found, ranking.is_exhaustive))
        })?;
        let hits = found.into_iter().map(|(row, session)| {
            let message = contents::or_gap(contents.message(&self.db, &row), &row)?;
            Ok(Hit {
                session,
                role: Role::of(row.kind),
                time: timestamp(row.time),
                snippet: Snippet::of(&mask(&message.text), &query),
            })
        });
        Ok(Hits { hits: hits.collect::<Result<_>>()?, complete: complete && is_exhaustive })
    }
}
