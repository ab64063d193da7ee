//! Puts the sessions that match a query in order.

use std::collections::HashSet;

use hansard_harnesses::Kind;

use super::{Archive, Filter, Role, Search};
use crate::catalogue::Sql;
use crate::catalogue::contents::{self, Contents};
use crate::index::{Candidate, Clause, IndexQuery, Query, Ranker, Restriction, literal};
use crate::originals::MEMORY;
use crate::{Result, mask};

/// How many messages are read to find a query's very punctuation: to rank by it, and when quotes demand it.
const READ_TO_RANK: usize = 40;
const READ_TO_MATCH: usize = 5000;

pub struct Ranking<'a> {
    archive: &'a Archive,
    ranker: &'a Ranker,
    contents: &'a mut Contents,
    restriction: Restriction,
    pub is_exhaustive: bool,
}

impl<'a> Ranking<'a> {
    pub fn new(archive: &'a Archive, ranker: &'a Ranker, contents: &'a mut Contents, search: &Search) -> Result<Self> {
        let Filter { since, until, .. } = search.filter;
        let restriction = Restriction {
            sessions: archive.rows_matching(&search.filter)?,
            kinds: Kind::ALL.into_iter().filter(|kind| search.roles.contains(&Role::of(*kind))).collect(),
            seconds: since.or(until).map(|_| {
                since.map_or(i64::MIN, |time| time.as_second())..=until.map_or(i64::MAX, |time| time.as_second())
            }),
            found: HashSet::new(),
        };
        Ok(Ranking { archive, ranker, contents, restriction, is_exhaustive: true })
    }

    /// A more exact kind of match always ranks above a less exact one, which is only looked for if there is room.
    pub fn rank(&mut self, query: &Query, limit: usize) -> Result<Vec<Candidate>> {
        let mut ranked = Vec::new();
        for strict in query.clauses.iter().filter(|clause| clause.is_strict()) {
            let is_alone = query.clauses.len() == 1;
            let wanted = if is_alone { limit } else { usize::MAX };
            let (matches, read_all) = self.confirmed(&strict.exact(), &[strict], READ_TO_MATCH, wanted)?;
            self.is_exhaustive &= read_all || matches.len() >= wanted;
            if is_alone {
                return self.take(matches, &mut ranked).map(|()| ranked);
            }
            self.restriction.sessions = Some(matches.iter().map(|candidate| candidate.session).collect());
        }
        if query.whole.literal.is_some() {
            // Quotes around clauses are not part of what is looked for, so then the clauses are confirmed one by one.
            let (words, literals) = match query.clauses.iter().any(Clause::is_quoted) {
                true => (query.every_clause(Clause::exact), query.clauses.iter().collect()),
                false => (query.whole.exact(), vec![&query.whole]),
            };
            if literals.iter().any(|clause| clause.literal.is_some()) {
                let (matches, _) = self.confirmed(&words, &literals, READ_TO_RANK, limit)?;
                self.take(matches, &mut ranked)?;
            }
        }
        let across_messages = (query.clauses.len() > 1).then_some(None);
        for tier in query.within_a_message().into_iter().map(Some).chain(across_messages) {
            if ranked.len() >= limit {
                break;
            }
            // More than will be shown, as the size of their sessions changes their order.
            let wanted = (limit - ranked.len()).saturating_mul(2).saturating_add(20);
            let candidates = match tier {
                Some(tier) => self.ranker.best(&tier, &self.restriction, wanted)?,
                None => self.ranker.best_across_messages(query, &self.restriction, wanted)?,
            };
            self.take(candidates, &mut ranked)?;
        }
        ranked.truncate(limit);
        Ok(ranked)
    }

    /// Reads up to `budget` of the best messages for `words`, and keeps each session's first that has every literal.
    /// Also returns whether there were no more to read.
    fn confirmed(
        &mut self,
        words: &IndexQuery,
        clauses: &[&Clause],
        budget: usize,
        wanted: usize,
    ) -> Result<(Vec<Candidate>, bool)> {
        let (db, candidates) = (&self.archive.db, self.ranker.best_messages(words, &self.restriction, budget)?);
        let (mut matches, mut sessions) = (Vec::new(), HashSet::new());
        for candidate in &candidates {
            if matches.len() >= wanted || sessions.contains(&candidate.session) {
                continue;
            }
            let Some(row) = contents::find(db, candidate.session, self.ranker.key(candidate)?)? else { continue };
            let text = literal::form(&mask(&contents::or_gap(self.contents.message(db, &row), &row)?.text));
            if clauses.iter().filter_map(|clause| clause.literal.as_ref()).all(|literal| text.contains(literal)) {
                sessions.insert(candidate.session);
                matches.push(*candidate);
            }
        }
        Ok((matches, candidates.len() < budget))
    }

    /// A giant session mentions everything, so its best message counts for less. Of equals, the newer session wins.
    fn take(&mut self, candidates: Vec<Candidate>, ranked: &mut Vec<Candidate>) -> Result<()> {
        let mut scored = Vec::new();
        for candidate in candidates {
            self.restriction.found.insert(candidate.session);
            let sql = "SELECT messages, updated_at FROM sessions WHERE id = ? AND (listed OR source = ?)";
            let session: Option<(u32, Option<i64>)> =
                self.archive.db.first(sql, (candidate.session, MEMORY), |row| row.try_into())?;
            scored.extend(session.map(|(messages, updated_at)| {
                (candidate.score / (1.0 + 0.2 * (messages as f32).ln_1p()), updated_at, candidate)
            }));
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        ranked.extend(scored.into_iter().map(|(_, _, candidate)| candidate));
        Ok(())
    }
}
