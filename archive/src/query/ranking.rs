//! Puts the sessions that match a query in order. The order does not depend on how many are wanted, so pages fit.

use std::collections::{HashMap, HashSet};

use hansard_harnesses::Kind;

use super::{Archive, Filter, Role, Search};
use crate::catalogue::contents::{self, Contents};
use crate::catalogue::{SessionId, Sql};
use crate::index::{Candidate, Clause, Query, Ranker, Restriction, literal};
use crate::originals::MEMORY;
use crate::{Result, mask};

/// How many messages are read to find a query's very punctuation: to rank by it, and when quotes demand it.
const READ_TO_RANK: usize = 40;
const READ_TO_MATCH: usize = 5000;
/// How many of the sessions so found are put in order at a time: a page, and one to tell that there are more.
const CONFIRMED_BATCH: usize = 21;
/// How many sessions are first asked of the index. More than a page, as their sizes change their order.
const FIRST_BATCH: usize = 60;

pub struct Ranked {
    pub best: Candidate,
    pub is_memory: bool,
    pub is_partial: bool,
}

pub struct Ranking<'a> {
    archive: &'a Archive,
    ranker: &'a Ranker,
    contents: &'a mut Contents,
    query: &'a Query,
    /// How many sessions are enough. Memories do not count.
    wanted: usize,
    pub ranked: Vec<Ranked>,
    pub is_exhaustive: bool,
}

impl<'a> Ranking<'a> {
    pub fn new(
        archive: &'a Archive,
        ranker: &'a Ranker,
        contents: &'a mut Contents,
        query: &'a Query,
        wanted: usize,
    ) -> Self {
        Ranking { archive, ranker, contents, query, wanted, ranked: Vec::new(), is_exhaustive: true }
    }

    /// A session that asked Hansard about the words, or was told them, repeats them in its prompts and replies too.
    /// So it comes after those that did not.
    pub fn rank(&mut self, search: &Search) -> Result<()> {
        let (allowed, echoes) = (self.restriction(search)?, self.ranker.echoes(self.query)?);
        let mut first_hand = allowed.clone();
        first_hand.without.extend(echoes.keys());
        self.matches(first_hand)?;
        self.askers(&allowed, &echoes)?;
        self.askers(&Restriction { with_echoes: true, ..allowed }, &echoes)
    }

    fn restriction(&self, search: &Search) -> Result<Restriction> {
        let Filter { since, until, .. } = search.filter;
        Ok(Restriction {
            sessions: self.archive.rows_matching(&search.filter)?,
            kinds: Kind::ALL.into_iter().filter(|kind| search.roles.contains(&Role::of(*kind))).collect(),
            seconds: since.or(until).map(|_| {
                since.map_or(i64::MIN, |time| time.as_second())..=until.map_or(i64::MAX, |time| time.as_second())
            }),
            without: search.without.iter().map(|session| session.row).collect(),
            with_echoes: false,
        })
    }

    fn room(&self) -> usize {
        self.wanted.saturating_sub(self.ranked.iter().filter(|ranked| !ranked.is_memory).count())
    }

    /// Adds the matching sessions that have echoes, earliest first: one that asked, found nothing and then did the work
    /// is the source of the others.
    fn askers(&mut self, allowed: &Restriction, echoes: &HashMap<SessionId, Candidate>) -> Result<()> {
        let mut sessions: HashSet<_> = echoes.keys().copied().collect();
        sessions.retain(|session| allowed.sessions.as_ref().is_none_or(|allowed| allowed.contains(session)));
        self.ranked.iter().for_each(|ranked| _ = sessions.remove(&ranked.best.session));
        if sessions.is_empty() || self.room() == 0 {
            return Ok(());
        }
        let (start, wanted) = (self.ranked.len(), std::mem::replace(&mut self.wanted, usize::MAX));
        self.matches(Restriction { sessions: Some(sessions), ..allowed.clone() })?;
        self.wanted = wanted;
        self.ranked[start..].sort_by_cached_key(|ranked| self.ranker.second(&echoes[&ranked.best.session]).ok());
        Ok(())
    }

    /// A more exact kind of match always ranks above a less exact one, which is only looked for if there is room.
    fn matches(&mut self, mut allowed: Restriction) -> Result<()> {
        let (query, ranker) = (self.query, self.ranker);
        for strict in query.clauses.iter().filter(|clause| clause.is_strict()) {
            let is_alone = query.clauses.len() == 1;
            let mut unread = ranker.best_messages(&strict.exact(), &allowed, READ_TO_MATCH)?;
            let read_all = unread.len() < READ_TO_MATCH;
            if is_alone {
                self.take_confirmed(unread, &[strict], &mut allowed)?;
                self.is_exhaustive &= read_all || self.room() == 0;
                return Ok(());
            }
            self.is_exhaustive &= read_all;
            let matches = self.confirmed(&mut unread, &[strict], usize::MAX)?;
            allowed.sessions = Some(matches.iter().map(|candidate| candidate.session).collect());
        }
        if query.whole.literal.is_some() {
            // Quotes around clauses are not part of what is looked for, so then the clauses are confirmed one by one.
            let (words, literals) = match query.clauses.iter().any(Clause::is_quoted) {
                true => (query.every_clause(Clause::exact), query.clauses.iter().collect()),
                false => (query.whole.exact(), vec![&query.whole]),
            };
            if literals.iter().any(|clause| clause.literal.is_some()) {
                self.take_confirmed(ranker.best_messages(&words, &allowed, READ_TO_RANK)?, &literals, &mut allowed)?;
            }
        }
        for tier in query.within_a_message() {
            self.take_batches(&mut allowed, |allowed, batch| ranker.best(&tier, allowed, batch))?;
        }
        if query.clauses.len() > 1 {
            self.take_batches(&mut allowed, |allowed, batch| ranker.best_across_messages(query, allowed, batch))?;
        }
        Ok(())
    }

    fn take_batches(
        &mut self,
        allowed: &mut Restriction,
        best: impl Fn(&Restriction, usize) -> Result<Vec<Candidate>>,
    ) -> Result<()> {
        let mut batch = FIRST_BATCH;
        while self.room() > 0 {
            let candidates = best(allowed, batch)?;
            let is_last = candidates.len() < batch;
            self.take(candidates, allowed)?;
            if is_last {
                break;
            }
            batch *= 4;
        }
        Ok(())
    }

    fn take_confirmed(
        &mut self,
        mut unread: Vec<Candidate>,
        clauses: &[&Clause],
        allowed: &mut Restriction,
    ) -> Result<()> {
        while self.room() > 0 && !unread.is_empty() {
            let matches = self.confirmed(&mut unread, clauses, CONFIRMED_BATCH)?;
            self.take(matches, allowed)?;
        }
        Ok(())
    }

    /// Reads messages until `wanted` sessions have one with every literal. Those of other sessions stay in `unread`.
    fn confirmed(&mut self, unread: &mut Vec<Candidate>, clauses: &[&Clause], wanted: usize) -> Result<Vec<Candidate>> {
        let (db, mut matches, mut sessions) = (&self.archive.db, Vec::new(), HashSet::new());
        for candidate in std::mem::take(unread) {
            if sessions.contains(&candidate.session) {
                continue;
            }
            if matches.len() >= wanted {
                unread.push(candidate);
                continue;
            }
            let Some(row) = contents::find(db, candidate.session, self.ranker.key(&candidate)?)? else { continue };
            let text = literal::form(&mask(&contents::or_gap(self.contents.message(db, &row), &row)?.text));
            if clauses.iter().filter_map(|clause| clause.literal.as_ref()).all(|literal| text.contains(literal)) {
                sessions.insert(candidate.session);
                matches.push(candidate);
            }
        }
        Ok(matches)
    }

    /// A giant session mentions everything, so its best message counts for less. Of equals, the newer session wins.
    fn take(&mut self, candidates: Vec<Candidate>, allowed: &mut Restriction) -> Result<()> {
        let mut scored = Vec::new();
        for best in candidates {
            allowed.without.insert(best.session);
            let sql =
                "SELECT messages, updated_at, source = ?2 FROM sessions WHERE id = ?1 AND (listed OR source = ?2)";
            let session: Option<(u32, Option<i64>, bool)> =
                self.archive.db.first(sql, (best.session, MEMORY), |row| row.try_into())?;
            scored.extend(session.map(|(messages, updated_at, is_memory)| {
                let score = best.score / (1.0 + 0.2 * (messages as f32).ln_1p());
                (score, updated_at, Ranked { best, is_memory, is_partial: false })
            }));
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        self.ranked.extend(scored.into_iter().map(|(_, _, ranked)| ranked));
        Ok(())
    }
}
