//! Searches the messages, and gives one hit for each session.

use std::borrow::Borrow;
use std::ops::Range;

use hansard_harnesses::{Key, Kind};
use jiff::Timestamp;
use serde::Serialize;

use super::ranking::{Ranked, Ranking};
use super::{Archive, Filter, Memory, Session, timestamp};
use crate::catalogue::contents::{self, Contents, Located};
use crate::catalogue::marks::Mark;
use crate::index::{self, Query, Question, Ranker, Snippet, Warm};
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
    Memory,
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
    /// Whether even a long query must match in full.
    pub exact: bool,
    /// Sessions to leave out, such as the one that asks.
    pub without: Vec<Session>,
    /// How many of the best to pass over. While the index stays the same, so does the order, whatever the limit.
    pub offset: usize,
    pub limit: usize,
}

impl Search {
    fn places(&self) -> Range<usize> {
        self.offset..self.offset.saturating_add(self.limit)
    }
}

impl Default for Search {
    fn default() -> Search {
        let (query, filter, roles, without) = Default::default();
        Search { query, filter, roles, exact: false, without, offset: 0, limit: 20 }
    }
}

#[derive(Debug)]
pub struct Hits {
    /// Best first.
    pub hits: Vec<Hit>,
    /// Those that rank among the sessions found, or all that match if only memories were asked for.
    pub memories: Vec<MemoryHit>,
    /// Whether a later page has anything.
    pub more: bool,
    /// False while sessions are waiting to be imported or indexed, or if a quoted phrase had too many near misses to check.
    pub complete: bool,
}

#[derive(Debug)]
pub struct Hit {
    pub session: Session,
    /// Of the matching message, as are the role and the time.
    pub key: Key,
    pub role: Role,
    pub time: Option<Timestamp>,
    pub snippet: Snippet,
    /// Whether the message is a call to Hansard or its answer.
    pub is_echo: bool,
    /// Whether the session has only some of the query's words, or other forms of them.
    pub is_partial: bool,
}

#[derive(Debug)]
pub struct MemoryHit {
    pub memory: Memory,
    pub snippet: Snippet,
    pub is_partial: bool,
}

enum Owner {
    Session(Box<Session>),
    Memory(Memory),
}

impl Archive {
    pub fn search(&self, search: &Search) -> Result<Hits> {
        self.search_with(search, || Ranker::open(&self.folders.index()))
    }

    /// As [`Archive::search`], but opening the index again only if it has changed.
    pub fn search_warm(&self, search: &Search, warm: &mut Warm) -> Result<Hits> {
        self.search_with(search, || warm.ranker(&self.folders.index()))
    }

    fn search_with<R: Borrow<Ranker>>(&self, search: &Search, open: impl FnOnce() -> Result<R>) -> Result<Hits> {
        let query = Query::parse(&search.query)?;
        // Asked before the index is opened, so that the index can only be ahead of the answer.
        let complete = !writer::is_behind(&self.db, false)? && Mark::FilesLeft.get(&self.db)? == 0;
        let mut found = Hits { hits: Vec::new(), memories: Vec::new(), more: false, complete };
        if !self.exists || query.clauses.is_empty() || search.limit == 0 {
            return Ok(found);
        }
        let mut contents = Contents::new(&self.folders.originals());
        let (page, question) = index::guarded(|| {
            let ranker = open()?;
            // One transaction spares locking the catalogue for each look-up.
            let _snapshot = self.db.unchecked_transaction()?;
            let ranker = ranker.borrow();
            let question = if search.exact { None } else { Question::of(&query, ranker)? };
            let mut ranking = Ranking::new(self, ranker, &mut contents, &query, search.places().end.saturating_add(1));
            ranking.rank(search, question.as_ref())?;
            found.complete &= ranking.is_exhaustive;
            Ok((self.page(ranker, ranking.ranked, search.places(), &mut found.more)?, question))
        })?;
        for (ranked, row, owner) in page {
            let message = contents::or_gap(contents.message(&self.db, &row), &row)?;
            let (text, is_partial) = (mask(&message.text), ranked.is_partial);
            let snippet = match &question {
                Some(question) if ranked.is_passage => Snippet::of_question(&text, question),
                _ => Snippet::of(&text, &query),
            };
            match owner {
                Owner::Memory(memory) => found.memories.push(MemoryHit { memory, snippet, is_partial }),
                Owner::Session(session) => found.hits.push(Hit {
                    session: *session,
                    key: row.key,
                    role: Role::of(row.kind),
                    time: timestamp(row.time),
                    snippet,
                    is_echo: ranked.best.is_echo,
                    is_partial,
                }),
            }
        }
        Ok(found)
    }

    /// The messages to show. Notes whether there are `more` after them.
    fn page(
        &self,
        ranker: &Ranker,
        ranked: Vec<Ranked>,
        places: Range<usize>,
        more: &mut bool,
    ) -> Result<Vec<(Ranked, Located, Owner)>> {
        let (mut page, mut sessions) = (Vec::new(), 0);
        for (overall, ranked) in ranked.into_iter().enumerate() {
            // Memories take no session's place.
            let place = if ranked.is_memory { overall } else { sessions };
            sessions += usize::from(!ranked.is_memory);
            *more |= place >= places.end;
            if !places.contains(&place) {
                continue;
            }
            // A message can have left the catalogue and not yet the index.
            let row = contents::find(&self.db, ranked.best.session, ranker.key(&ranked.best)?)?;
            let owner = match ranked.is_memory {
                true => self.memory_by_row(ranked.best.session)?.map(Owner::Memory),
                false => self.session_by_row(ranked.best.session)?.map(Box::new).map(Owner::Session),
            };
            page.extend(row.zip(owner).map(|(row, owner)| (ranked, row, owner)));
        }
        Ok(page)
    }
}
