//! Puts a question's passages in order. Here a session with most of the words close together can beat one with all.

use super::{Ranked, Ranking};
use crate::Result;
use crate::index::{Candidate, Restriction};

/// A passage that scores less than this share of the best one is noise.
const LEAST_OF_BEST: f32 = 0.5;
const MOST_PASSAGES: usize = 40;
/// How many partial matches stay ahead of the sessions that asked Hansard.
const STRONG_PARTIALS: usize = 3;

impl Ranking<'_> {
    pub(super) fn best_passages(&self, found: Vec<Candidate>, allowed: &Restriction) -> Result<Vec<Ranked>> {
        let mut ranked = self.in_order(found)?;
        let least = ranked.first().map_or(0.0, |best| best.score * LEAST_OF_BEST);
        ranked.retain(|ranked| ranked.score >= least);
        ranked.truncate(MOST_PASSAGES);
        self.as_passages(ranked, allowed)
    }

    pub(super) fn as_passages(&self, ranked: Vec<Ranked>, allowed: &Restriction) -> Result<Vec<Ranked>> {
        let sessions = ranked.iter().map(|ranked| ranked.best.session).collect();
        let whole = self.ranker.having_every_clause(self.query, allowed, sessions)?;
        let marked =
            |ranked: Ranked| Ranked { is_passage: true, is_partial: !whole.contains(&ranked.best.session), ..ranked };
        Ok(ranked.into_iter().map(marked).collect())
    }
}

/// Removes the partial matches after the first few, and returns them.
pub fn take_weak(passages: &mut Vec<Ranked>) -> Vec<Ranked> {
    let mut partials = 0;
    let is_weak = |ranked: &mut Ranked| {
        partials += usize::from(ranked.is_partial);
        ranked.is_partial && partials > STRONG_PARTIALS
    };
    passages.extract_if(.., is_weak).collect()
}
