//! A query of several words, of which a session need not have all, but for those in quotes.

use tantivy::Term;

use super::query::{Clause, Query};
use super::{Ranker, TEXT, english};
use crate::Result;

/// A shorter query is taken to be keywords, each of which is meant.
const LEAST_CLAUSES: usize = 4;
/// Only the rarest are looked for. Each has a bit in a [`TopicSet`].
const MOST_TOPICS: usize = 24;
/// What a word that occurs nowhere weighs, as a share of one that occurs once. It tells that the answer may not be there.
const UNKNOWN_WEIGHT: f32 = 0.5;

pub type TopicSet = u32;

/// A word of the question.
pub struct Topic {
    /// Those of its forms that the index has.
    pub forms: Vec<String>,
    /// The rarer, the more.
    pub weight: f32,
}

pub struct Question {
    pub topics: Vec<Topic>,
    /// Of the topics, and of the words that occur nowhere.
    pub weight: f32,
}

impl Question {
    /// `None` unless the query can match in part.
    pub fn of(query: &Query, ranker: &Ranker) -> Result<Option<Question>> {
        if query.clauses.len() < LEAST_CLAUSES || query.clauses.iter().all(Clause::is_quoted) {
            return Ok(None);
        }
        let messages = ranker.searcher.num_docs() as f32;
        let rarity = |count: u64| (1.0 + messages / count as f32).ln();
        let (mut topics, mut seen, mut unknown) = (Vec::new(), std::collections::HashSet::new(), 0.0);
        for word in query.whole.words.iter().map(|word| &word.text) {
            if english::is_function_word(word) || seen.contains(word) {
                continue;
            }
            let (mut forms, mut count) = (Vec::new(), 0);
            for form in english::forms(word) {
                let found = ranker.searcher.doc_freq(&Term::from_field_text(TEXT, &form))?;
                count += found;
                forms.extend((found > 0).then(|| form.clone()));
                seen.insert(form);
            }
            // The numbers in an error differ from one time to the next.
            let share = if word.starts_with(|c: char| c.is_ascii_digit()) { 0.3 } else { 1.0 };
            match count {
                0 => unknown += share * UNKNOWN_WEIGHT * rarity(1),
                _ => topics.push(Topic { forms, weight: share * rarity(count) }),
            }
        }
        topics.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        topics.truncate(MOST_TOPICS);
        let weight = unknown + topics.iter().map(|topic| topic.weight).sum::<f32>();
        Ok((topics.len() >= 2).then_some(Question { topics, weight }))
    }

    pub fn weight_of(&self, set: TopicSet) -> f32 {
        members(set).map(|topic| self.topics[topic].weight).sum()
    }
}

pub fn members(mut set: TopicSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = set.trailing_zeros() as usize;
        set = set.checked_sub(1)? & set;
        Some(lowest)
    })
}
