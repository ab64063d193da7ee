//! Searches the messages, and gives one hit for each session.

use hansard_harnesses::Kind;
use jiff::Timestamp;
use serde::Serialize;

use super::ranking::Ranking;
use super::{Archive, Filter, Memory, Session, timestamp};
use crate::catalogue::contents::{self, Contents, Located};
use crate::catalogue::marks::Mark;
use crate::index::{self, Query, Ranker, Snippet};
use crate::{Error, Result, mask, writer};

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
    Memory,
}

impl Role {
    const OF_SESSIONS: [Role; 6] =
        [Role::User, Role::Assistant, Role::Thinking, Role::Command, Role::Output, Role::System];

    pub fn of(kind: Kind) -> Role {
        match kind {
            Kind::Prompt | Kind::Task | Kind::UserCommand => Role::User,
            Kind::Reply => Role::Assistant,
            Kind::Thinking => Role::Thinking,
            Kind::ToolCall => Role::Command,
            Kind::ToolResult => Role::Output,
            Kind::Notice | Kind::Title => Role::System,
            Kind::Memory => Role::Memory,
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
    /// Those that rank among the sessions found, or all that match if only memories were asked for.
    pub memories: Vec<MemoryHit>,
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

#[derive(Debug)]
pub struct MemoryHit {
    pub memory: Memory,
    pub snippet: Snippet,
}

/// Each with its best message.
#[derive(Default)]
struct Found {
    sessions: Vec<(Located, Session)>,
    memories: Vec<(Located, Memory)>,
}

impl Archive {
    pub fn search(&self, search: &Search) -> Result<Hits> {
        let query = Query::parse(&search.query)?;
        // Asked before the index is opened, so that the index can only be ahead of the answer.
        let complete = !writer::is_behind(&self.db, false)? && Mark::FilesLeft.get(&self.db)? == 0;
        if !self.exists || query.clauses.is_empty() || search.limit == 0 {
            return Ok(Hits { hits: Vec::new(), memories: Vec::new(), complete });
        }
        let mut contents = Contents::new(&self.folders.originals());
        let (found, is_exhaustive) = index::guarded(|| {
            let ranker = Ranker::open(&self.folders.index())?;
            // One transaction spares locking the catalogue for each look-up.
            let _snapshot = self.db.unchecked_transaction()?;
            let (mut found, is_exhaustive) = self.best(&ranker, &mut contents, search, &query)?;
            let roles =
                Role::OF_SESSIONS.into_iter().filter(|role| search.roles.is_empty() || search.roles.contains(role));
            let without_memories = Search { roles: roles.collect(), ..search.clone() };
            // Memories take no session's place.
            let is_short = !found.memories.is_empty() && found.memories.len() + found.sessions.len() == search.limit;
            if is_short && !without_memories.roles.is_empty() {
                found.sessions = self.best(&ranker, &mut contents, &without_memories, &query)?.0.sessions;
            }
            Ok((found, is_exhaustive))
        })?;
        let mut snippet = |row: &Located| {
            let message = contents::or_gap(contents.message(&self.db, row), row)?;
            Ok::<_, Error>(Snippet::of(&mask(&message.text), &query))
        };
        let memories =
            found.memories.into_iter().map(|(row, memory)| Ok(MemoryHit { memory, snippet: snippet(&row)? }));
        let memories = memories.collect::<Result<_>>()?;
        let hits = found.sessions.into_iter().map(|(row, session)| {
            Ok(Hit { session, role: Role::of(row.kind), time: timestamp(row.time), snippet: snippet(&row)? })
        });
        Ok(Hits { hits: hits.collect::<Result<_>>()?, memories, complete: complete && is_exhaustive })
    }

    /// Also returns whether every match could be checked.
    fn best(&self, ranker: &Ranker, contents: &mut Contents, search: &Search, query: &Query) -> Result<(Found, bool)> {
        let (mut ranking, mut found) = (Ranking::new(self, ranker, contents, search)?, Found::default());
        for candidate in ranking.rank(query, search.limit)? {
            // A message can have left the catalogue and not yet the index.
            match contents::find(&self.db, candidate.session, ranker.key(&candidate)?)? {
                Some(row) if row.kind == Kind::Memory => {
                    found.memories.extend(self.memory_by_row(candidate.session)?.map(|memory| (row, memory)));
                }
                row => found.sessions.extend(row.zip(self.session_by_row(candidate.session)?)),
            }
        }
        Ok((found, ranking.is_exhaustive))
    }
}
