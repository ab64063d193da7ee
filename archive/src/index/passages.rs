//! Finds each session's best passage for a question: its best message, with what was said around that time.

use std::collections::HashMap;

use tantivy::fieldnorm::FieldNormReader;
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, SegmentReader, Term};

use super::TEXT;
use super::question::{Question, TopicSet, members};
use super::ranking::{Candidate, Columns, Ranker, Restriction, keep_best, weight};
use crate::Result;
use crate::catalogue::SessionId;

/// Shares of the question's weight: what a message needs to count at all, and a passage to match.
const LEAST_OF_MESSAGE: f32 = 0.04;
const LEAST_OF_PASSAGE: f32 = 0.2;
/// An echo with this share is about the same thing. An agent seldom passes a question on word for word.
const LEAST_OF_ECHO: f32 = 0.5;
/// A message this many seconds from the best one counts half.
const NEAR: f32 = 240.0;
/// What a word counts in another message than the best, however near.
const APART: f32 = 0.8;
/// A message of this many words counts half, as a long one has some of the words by chance.
const LONG: f32 = 200.0;
/// How many sessions' passages are scored, going by their best messages.
const MOST_SESSIONS: usize = 200;

#[derive(Default)]
pub struct Passages {
    /// Best first, each with its best message.
    pub found: Vec<Candidate>,
    /// For each session that has one, an echo about the question.
    pub echoes: HashMap<SessionId, Candidate>,
}

/// A message that has some of the topics. Small, as there can be very many.
struct Mention {
    segment: u32,
    doc: DocId,
    topics: TopicSet,
    /// From 0 to 1, by its length and kind.
    strength: f32,
}

impl Ranker {
    pub fn passages(&self, question: &Question, allowed: &Restriction) -> Result<Passages> {
        let mut sessions = foldhash::HashMap::<SessionId, (Candidate, Vec<Mention>)>::default();
        let (mut echoes, mut columns, mut sets) = (HashMap::new(), Vec::new(), Vec::new());
        for (segment, reader) in self.searcher.segment_readers().iter().enumerate() {
            mark_topics(reader, question, &mut sets)?;
            let (lengths, column) = (reader.get_fieldnorms_reader(TEXT)?, Columns::open(reader, true)?);
            for (doc, &topics) in (0..).zip(&sets).filter(|(_, topics)| **topics != 0) {
                let share = question.weight_of(topics) / question.weight;
                if share < LEAST_OF_MESSAGE || reader.is_deleted(doc) {
                    continue;
                }
                let origin = column.origin(doc);
                let length = FieldNormReader::id_to_fieldnorm(lengths.fieldnorm_id(doc)) as f32;
                let strength = weight(origin.kind) * LONG / (LONG + length);
                let message = Candidate {
                    session: origin.session,
                    score: share * strength,
                    is_echo: origin.is_echo,
                    segment,
                    doc,
                };
                if origin.is_echo && share >= LEAST_OF_ECHO {
                    echoes.entry(origin.session).or_insert(message);
                } else if allowed.allows(origin, || column.time(doc)) {
                    let (best, mentions) = sessions.entry(origin.session).or_insert((message, Vec::new()));
                    if message.score > best.score {
                        *best = message;
                    }
                    mentions.push(Mention { segment: segment as u32, doc, topics, strength });
                }
            }
            columns.push(column);
        }
        let (mut askers, mut found): (Vec<_>, Vec<_>) =
            sessions.values().map(|(best, _)| *best).partition(|best| echoes.contains_key(&best.session));
        keep_best(&mut found, MOST_SESSIONS);
        found.append(&mut askers);
        found.retain_mut(|best| {
            let score = score(question, best, &sessions[&best.session].1, &columns);
            score.map(|score| best.score = score).is_some()
        });
        keep_best(&mut found, usize::MAX);
        Ok(Passages { found, echoes })
    }
}

/// Leaves in `sets` the topics of each of the segment's messages.
fn mark_topics(reader: &SegmentReader, question: &Question, sets: &mut Vec<TopicSet>) -> tantivy::Result<()> {
    sets.clear();
    sets.resize(reader.max_doc() as usize, 0);
    let words = reader.inverted_index(TEXT)?;
    for (bit, topic) in question.topics.iter().enumerate() {
        for form in &topic.forms {
            let term = Term::from_field_text(TEXT, form);
            let Some(mut postings) = words.read_block_postings(&term, IndexRecordOption::Basic)? else { continue };
            while !postings.docs().is_empty() {
                postings.docs().iter().for_each(|doc| sets[*doc as usize] |= 1 << bit);
                postings.advance();
            }
        }
    }
    Ok(())
}

/// Each topic counts once, where it is strongest and nearest to the `best` message. `None` if too few are near.
fn score(question: &Question, best: &Candidate, mentions: &[Mention], columns: &[Columns]) -> Option<f32> {
    let time = columns[best.segment].time(best.doc);
    let (mut strengths, mut near) = ([0.0f32; TopicSet::BITS as usize], 0);
    for mention in mentions {
        let seconds = columns[mention.segment as usize].time(mention.doc).abs_diff(time) as f32;
        let is_best = (mention.segment as usize, mention.doc) == (best.segment, best.doc);
        let strength = mention.strength * if is_best { 1.0 } else { APART * NEAR / (NEAR + seconds) };
        members(mention.topics).for_each(|topic| strengths[topic] = strengths[topic].max(strength));
        near |= if seconds <= NEAR { mention.topics } else { 0 };
    }
    let matches = near.count_ones() >= 2 && question.weight_of(near) >= LEAST_OF_PASSAGE * question.weight;
    let sum: f32 = question.topics.iter().zip(strengths).map(|(topic, strength)| topic.weight * strength).sum();
    // One short message with nearly every word is no chance, however large its session.
    matches.then_some(sum * (1.0 + best.score.powi(4)))
}
