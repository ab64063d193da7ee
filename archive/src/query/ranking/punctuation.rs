//! Reads messages to find a query's very punctuation, which the index does not hold.

use std::collections::HashSet;

use super::Ranking;
use crate::catalogue::contents;
use crate::index::{Candidate, Clause, Restriction, literal};
use crate::{Result, mask};

/// How many messages are read to find a query's very punctuation: to rank by it, and when quotes demand it.
const READ_TO_RANK: usize = 40;
const READ_TO_MATCH: usize = 5000;
/// How many of the sessions so found are put in order at a time: a page, and one to tell that there are more.
const CONFIRMED_BATCH: usize = 21;

impl Ranking<'_> {
    /// Adds the sessions that have it, and narrows `allowed` to what quotes demand. Returns whether others may match.
    pub(super) fn take_punctuated(&mut self, allowed: &mut Restriction) -> Result<bool> {
        let (query, ranker) = (self.query, self.ranker);
        if let [strict] = &query.clauses[..]
            && strict.is_strict()
        {
            let unread = ranker.best_messages(&strict.exact(), allowed, READ_TO_MATCH)?;
            let read_all = unread.len() < READ_TO_MATCH;
            self.take_confirmed(unread, &[strict], allowed)?;
            self.is_exhaustive &= read_all || self.room() == 0;
            return Ok(false);
        }
        for strict in query.clauses.iter().filter(|clause| clause.is_strict()) {
            self.narrow_to(strict, allowed)?;
        }
        if query.whole.literal.is_some() {
            // Quotes around clauses are not part of what is looked for, so then the clauses are confirmed one by one.
            let (words, literals) = match query.clauses.iter().any(Clause::is_quoted) {
                true => (query.every_clause(Clause::exact), query.clauses.iter().collect()),
                false => (query.whole.exact(), vec![&query.whole]),
            };
            if literals.iter().any(|clause| clause.literal.is_some()) {
                self.take_confirmed(ranker.best_messages(&words, allowed, READ_TO_RANK)?, &literals, allowed)?;
            }
        }
        Ok(true)
    }

    /// Leaves only the sessions that have all that is in quotes.
    pub(super) fn having_quotes(&mut self, mut allowed: Restriction) -> Result<Restriction> {
        for quoted in self.query.clauses.iter().filter(|clause| clause.is_quoted()) {
            self.narrow_to(quoted, &mut allowed)?;
        }
        Ok(allowed)
    }

    fn narrow_to(&mut self, quoted: &Clause, allowed: &mut Restriction) -> Result<()> {
        let matches = if quoted.is_strict() {
            let mut unread = self.ranker.best_messages(&quoted.exact(), allowed, READ_TO_MATCH)?;
            self.is_exhaustive &= unread.len() < READ_TO_MATCH;
            self.confirmed(&mut unread, &[quoted], usize::MAX)?
        } else {
            self.ranker.best(&quoted.exact(), allowed, usize::MAX)?
        };
        allowed.sessions = Some(matches.iter().map(|candidate| candidate.session).collect());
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
}
