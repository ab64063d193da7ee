//! Puts the sessions that match a query in order. The order does not depend on how many are wanted, so pages fit.

mod partial;
mod punctuation;

use std::collections::{HashMap, HashSet};

use hansard_harnesses::Kind;

use super::{Archive, Filter, Role, Search};
use crate::Result;
use crate::catalogue::contents::Contents;
use crate::catalogue::{SessionId, Sql};
use crate::index::{Candidate, Passages, Query, Question, Ranker, Restriction};
use crate::originals::MEMORY;

/// How many sessions are first asked of the index. More than a page, as their sizes change their order.
const FIRST_BATCH: usize = 60;

pub struct Ranked {
    pub best: Candidate,
    pub is_memory: bool,
    /// Whether it was found as a question's passage, whose best message may have other forms of the words.
    pub is_passage: bool,
    pub is_partial: bool,
    score: f32,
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
    pub fn rank(&mut self, search: &Search, question: Option<&Question>) -> Result<()> {
        let allowed = self.restriction(search)?;
        let Passages { mut found, mut echoes } = match question {
            Some(question) => self.ranker.passages(question, &self.having_quotes(allowed.clone())?)?,
            None => Passages::default(),
        };
        echoes.extend(self.ranker.echoes(self.query)?);
        echoes.retain(|session, _| allowed.allows_session(*session));
        let of_askers = found.extract_if(.., |best| echoes.contains_key(&best.session)).collect();

        let mut first_hand = allowed.clone();
        first_hand.without.extend(echoes.keys());
        let mut passages = self.best_passages(found, &allowed)?;
        let weak = if echoes.is_empty() { Vec::new() } else { partial::take_weak(&mut passages) };
        self.matches(first_hand, passages)?;
        if !echoes.is_empty() && self.room() > 0 {
            self.askers(&allowed, &echoes, self.as_passages(self.in_order(of_askers)?, &allowed)?)?;
            self.ranked.extend(weak);
            self.askers(&Restriction { with_echoes: true, ..allowed }, &echoes, Vec::new())?;
        }
        Ok(())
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
    fn askers(
        &mut self,
        allowed: &Restriction,
        echoes: &HashMap<SessionId, Candidate>,
        passages: Vec<Ranked>,
    ) -> Result<()> {
        let mut sessions: HashSet<_> = echoes.keys().copied().collect();
        self.ranked.iter().for_each(|ranked| _ = sessions.remove(&ranked.best.session));
        if sessions.is_empty() || self.room() == 0 {
            return Ok(());
        }
        let (start, wanted) = (self.ranked.len(), std::mem::replace(&mut self.wanted, usize::MAX));
        self.matches(Restriction { sessions: Some(sessions), ..allowed.clone() }, passages)?;
        self.wanted = wanted;
        self.ranked[start..].sort_by_cached_key(|ranked| self.ranker.second(&echoes[&ranked.best.session]).ok());
        Ok(())
    }

    /// A more exact kind of match always ranks above a less exact one, which is only looked for if there is room.
    fn matches(&mut self, mut allowed: Restriction, mut passages: Vec<Ranked>) -> Result<()> {
        let (query, ranker) = (self.query, self.ranker);
        if !self.take_punctuated(&mut allowed)? {
            return Ok(());
        }
        if query.clauses.len() > 1 {
            self.take_batches(&mut allowed, |allowed, batch| ranker.best(&query.whole.exact(), allowed, batch))?;
        }
        if self.room() > 0 {
            passages.retain(|ranked| allowed.without.insert(ranked.best.session));
            self.ranked.append(&mut passages);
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

    fn take(&mut self, candidates: Vec<Candidate>, allowed: &mut Restriction) -> Result<()> {
        allowed.without.extend(candidates.iter().map(|best| best.session));
        self.ranked.extend(self.in_order(candidates)?);
        Ok(())
    }

    /// A giant session mentions everything, so its best message counts for less. Of equals, the newer session wins.
    fn in_order(&self, candidates: Vec<Candidate>) -> Result<Vec<Ranked>> {
        let mut scored = Vec::new();
        for best in candidates {
            let sql =
                "SELECT messages, updated_at, source = ?2 FROM sessions WHERE id = ?1 AND (listed OR source = ?2)";
            let session: Option<(u32, Option<i64>, bool)> =
                self.archive.db.first(sql, (best.session, MEMORY), |row| row.try_into())?;
            scored.extend(session.map(|(messages, updated_at, is_memory)| {
                let score = best.score / (1.0 + 0.2 * (messages as f32).ln_1p());
                (Ranked { best, is_memory, is_passage: false, is_partial: false, score }, updated_at)
            }));
        }
        scored.sort_by(|a, b| b.0.score.total_cmp(&a.0.score).then(b.1.cmp(&a.1)));
        Ok(scored.into_iter().map(|(ranked, _)| ranked).collect())
    }
}
