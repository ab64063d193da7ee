//! Searches the messages, and gives one hit for each session.

use std::collections::HashSet;

use hansard_harnesses::Kind;
use jiff::Timestamp;
use serde::Serialize;

use super::{Archive, Filter, Session, timestamp};
use crate::catalogue::Sql;
use crate::catalogue::contents::{self, Contents};
use crate::catalogue::marks::Mark;
use crate::index::{Candidate, Query, Ranker, Restriction, Snippet};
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
}

impl Role {
    pub fn of(kind: Kind) -> Role {
        match kind {
            Kind::Prompt | Kind::Task | Kind::UserCommand => Role::User,
            Kind::Reply => Role::Assistant,
            Kind::Thinking => Role::Thinking,
            Kind::ToolCall => Role::Command,
            Kind::ToolResult => Role::Output,
            Kind::Notice => Role::System,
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
    /// False while sessions are waiting to be imported or indexed.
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
        let ranker = Ranker::open(&self.folders.index())?;
        let mut found = Vec::new();
        // One transaction spares locking the catalogue for each look-up.
        let snapshot = self.db.unchecked_transaction()?;
        for candidate in self.rank(&ranker, &query, search)? {
            // A message can have left the catalogue and not yet the index.
            let row = contents::find(&self.db, candidate.session, ranker.key(&candidate)?)?;
            found.extend(row.zip(self.session_by_row(candidate.session)?));
        }
        drop(snapshot);
        let mut contents = Contents::new(&self.folders.originals());
        let hits = found.into_iter().map(|(row, session)| {
            let snippet = match contents.message(&self.db, &row) {
                Err(Error::Damaged(_)) => Snippet::of("(the stored text is damaged; see `hansard verify`)", &query),
                message => Snippet::of(&mask(&message?.text), &query),
            };
            Ok(Hit { session, role: Role::of(row.kind), time: timestamp(row.time), snippet })
        });
        Ok(Hits { hits: hits.collect::<Result<_>>()?, complete })
    }

    /// A more exact kind of match always ranks above a less exact one, which is only looked for if there is room.
    fn rank(&self, ranker: &Ranker, query: &Query, search: &Search) -> Result<Vec<Candidate>> {
        let Filter { since, until, .. } = search.filter;
        let mut restriction = Restriction {
            sessions: self.rows_matching(&search.filter)?,
            kinds: Kind::ALL.into_iter().filter(|kind| search.roles.contains(&Role::of(*kind))).collect(),
            seconds: since.or(until).map(|_| {
                since.map_or(i64::MIN, |time| time.as_second())..=until.map_or(i64::MAX, |time| time.as_second())
            }),
            found: HashSet::new(),
        };
        let across_messages = (query.clauses.len() > 1).then_some(None);
        let mut ranked = Vec::new();
        for tier in query.within_a_message().into_iter().map(Some).chain(across_messages) {
            // More than will be shown, as the size of their sessions changes their order.
            let wanted = (search.limit - ranked.len()).saturating_mul(2).saturating_add(20);
            let candidates = match tier {
                Some(tier) => ranker.best(&tier, &restriction, wanted)?,
                None => ranker.best_across_messages(query, &restriction, wanted)?,
            };
            restriction.found.extend(candidates.iter().map(|candidate| candidate.session));
            ranked.extend(self.favour_focus(candidates)?);
            if ranked.len() >= search.limit {
                break;
            }
        }
        ranked.truncate(search.limit);
        Ok(ranked)
    }

    /// A giant session mentions everything, so its best message counts for less. Of equals, the newer session wins.
    fn favour_focus(&self, candidates: Vec<Candidate>) -> Result<Vec<Candidate>> {
        let mut scored = Vec::new();
        for candidate in candidates {
            let sql = "SELECT messages, updated_at FROM sessions WHERE id = ?";
            let (messages, updated_at): (u32, Option<i64>) =
                self.db.first(sql, [candidate.session], |row| row.try_into())?.unwrap_or_default();
            scored.push((candidate.score / (1.0 + 0.2 * (messages as f32).ln_1p()), updated_at, candidate));
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        Ok(scored.into_iter().map(|(_, _, candidate)| candidate).collect())
    }
}
