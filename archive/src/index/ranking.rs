//! Finds each session's best message for a query.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::Path;

use hansard_harnesses::{Key, Kind};
use tantivy::columnar::Column;
use tantivy::query::{BooleanQuery, EnableScoring, TermQuery};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, IndexReader, ReloadPolicy, Searcher, SegmentReader};

use super::query::{Clause, IndexQuery, Query};
use super::{ECHO_BIT, ECHOES, KEY, KIND_BITS, ORIGIN, TIME, english, session_term};
use crate::Result;
use crate::catalogue::SessionId;

/// Up to so many, it is quicker to look for a common word in each than to go through all that have it.
const FEW_SESSIONS: usize = 200;

/// Which messages may match.
#[derive(Clone, Default)]
pub struct Restriction {
    pub sessions: Option<HashSet<SessionId>>,
    /// Empty means all.
    pub kinds: Vec<Kind>,
    pub seconds: Option<RangeInclusive<i64>>,
    /// Such as those that a better kind of match has found already.
    pub without: HashSet<SessionId>,
    pub with_echoes: bool,
}

#[derive(Clone, Copy)]
pub struct Candidate {
    pub session: SessionId,
    pub score: f32,
    pub is_echo: bool,
    pub(super) segment: usize,
    pub(super) doc: DocId,
}

pub struct Ranker {
    pub(super) searcher: Searcher,
}

/// What people wrote says most about a session, and what tools printed least. None is above 1.
pub(super) fn weight(kind: Kind) -> f32 {
    match kind {
        Kind::Title | Kind::Memory | Kind::Prompt | Kind::Task | Kind::UserCommand => 1.0,
        Kind::Reply => 0.9,
        Kind::ToolCall => 0.8,
        Kind::Thinking | Kind::ToolResult => 0.7,
        Kind::Notice => 0.6,
    }
}

impl Ranker {
    pub fn open(dir: &Path) -> Result<Ranker> {
        let reader: IndexReader = super::open(dir)?
            .reader_builder()
            .reload_policy(ReloadPolicy::Manual)
            .doc_store_cache_num_blocks(0)
            .try_into()?;
        Ok(Ranker { searcher: reader.searcher() })
    }

    pub fn key(&self, candidate: &Candidate) -> Result<Key> {
        self.value(KEY, candidate).map(Key)
    }

    pub fn second(&self, candidate: &Candidate) -> Result<i64> {
        self.value(TIME, candidate)
    }

    fn value(&self, column: &str, candidate: &Candidate) -> Result<i64> {
        let values = self.searcher.segment_readers()[candidate.segment].fast_fields().i64(column)?;
        Ok(values.first(candidate.doc).unwrap_or_default())
    }

    /// Each session's best echo that has every clause.
    pub fn echoes(&self, query: &Query) -> Result<HashMap<SessionId, Candidate>> {
        if self.searcher.doc_freq(&session_term(ECHOES))? == 0 {
            return Ok(HashMap::new());
        }
        let echoes = Box::new(TermQuery::new(session_term(ECHOES), IndexRecordOption::Basic));
        let both: IndexQuery = Box::new(BooleanQuery::intersection(vec![echoes, query.every_clause(Clause::loose)]));
        self.collect(&both, &Restriction { with_echoes: true, ..Restriction::default() }, None, usize::MAX, by_session)
    }

    /// The `wanted` sessions with the best single message, best first.
    pub fn best(&self, query: &IndexQuery, restriction: &Restriction, wanted: usize) -> Result<Vec<Candidate>> {
        let mut best: Vec<_> = self.collect(query, restriction, None, wanted, by_session)?.into_values().collect();
        keep_best(&mut best, wanted);
        Ok(best)
    }

    /// The `wanted` best messages, of whichever sessions, best first.
    pub fn best_messages(
        &self,
        query: &IndexQuery,
        restriction: &Restriction,
        wanted: usize,
    ) -> Result<Vec<Candidate>> {
        let each_alone = |candidate: &Candidate| (candidate.segment as i64) << 32 | i64::from(candidate.doc);
        let mut best: Vec<_> = self.collect(query, restriction, None, wanted, each_alone)?.into_values().collect();
        keep_best(&mut best, wanted);
        Ok(best)
    }

    /// Sessions that have every clause somewhere, each with its best message for the rarest clause.
    pub fn best_across_messages(
        &self,
        query: &Query,
        restriction: &Restriction,
        wanted: usize,
    ) -> Result<Vec<Candidate>> {
        let mut survivors: Option<HashMap<SessionId, Candidate>> = None;
        for clause in self.rarest_first(query) {
            // A word like `the` adds next to nothing to a score, and is in most messages.
            if let (Some(survivors), [word]) = (&mut survivors, &clause.words[..])
                && survivors.len() <= FEW_SESSIONS
                && english::is_function_word(&word.text)
            {
                let having = self.having(clause, restriction, survivors.keys().copied().collect())?;
                survivors.retain(|session, _| having.contains(session));
                continue;
            }
            let mut matches = self.collect(&clause.loose(), restriction, survivors.as_ref(), usize::MAX, by_session)?;
            for (session, found) in &mut matches {
                if let Some(earlier) = survivors.as_ref().and_then(|survivors| survivors.get(session)) {
                    *found = Candidate { score: earlier.score + found.score, ..*earlier };
                }
            }
            if survivors.insert(matches).is_empty() {
                break;
            }
        }
        let mut best = survivors.unwrap_or_default().into_values().collect();
        keep_best(&mut best, wanted);
        Ok(best)
    }

    pub(super) fn rarest_first<'q>(&self, query: &'q Query) -> Vec<&'q Clause> {
        let mut clauses: Vec<_> = query.clauses.iter().collect();
        clauses.sort_by_cached_key(|clause| clause.terms().filter_map(|term| self.searcher.doc_freq(&term).ok()).min());
        clauses
    }

    /// The best message of at least the best `wanted` groups. Messages that cannot beat those are skipped, whole blocks at a time.
    fn collect(
        &self,
        query: &IndexQuery,
        restriction: &Restriction,
        among: Option<&HashMap<SessionId, Candidate>>,
        wanted: usize,
        group: impl Fn(&Candidate) -> i64,
    ) -> Result<HashMap<i64, Candidate>> {
        let scoring = query.weight(EnableScoring::enabled_from_searcher(&self.searcher))?;
        let mut best = HashMap::<SessionId, Candidate>::new();
        let (mut threshold, mut changes) = (0.0, 0);
        for (segment, reader) in self.searcher.segment_readers().iter().enumerate() {
            // Most segments have no match for a rare word, and then their columns are never opened.
            let mut columns = None;
            scoring.for_each_pruning(threshold, reader, &mut |doc, score| {
                let Ok(columns) = columns.get_or_insert_with(|| Columns::open(reader, restriction.seconds.is_some()))
                else {
                    return f32::MAX;
                };
                let origin @ Origin { session, kind, is_echo } = columns.origin(doc);
                let score = score * weight(kind);
                let candidate = Candidate { session, score, is_echo, segment, doc };
                if score > threshold
                    && among.is_none_or(|among| among.contains_key(&session))
                    && best.get(&group(&candidate)).is_none_or(|known| score > known.score)
                    && !reader.is_deleted(doc)
                    && restriction.allows(origin, || columns.time(doc))
                {
                    best.insert(group(&candidate), candidate);
                    changes += 1;
                    if changes >= wanted / 2 && best.len() >= wanted {
                        let mut scores: Vec<_> = best.values().map(|candidate| candidate.score).collect();
                        threshold = *scores.select_nth_unstable_by(wanted - 1, |a, b| b.total_cmp(a)).1;
                        best.retain(|_, candidate| candidate.score >= threshold);
                        changes = 0;
                    }
                }
                threshold
            })?;
            columns.transpose()?;
        }
        Ok(best)
    }
}

impl Restriction {
    pub fn allows_session(&self, session: SessionId) -> bool {
        self.sessions.as_ref().is_none_or(|sessions| sessions.contains(&session)) && !self.without.contains(&session)
    }

    pub(super) fn allows(&self, Origin { session, kind, is_echo }: Origin, time: impl FnOnce() -> i64) -> bool {
        (self.with_echoes || !is_echo)
            && (self.kinds.is_empty() || self.kinds.contains(&kind))
            && self.allows_session(session)
            && self.seconds.as_ref().is_none_or(|seconds| seconds.contains(&time()))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub(super) session: SessionId,
    pub(super) kind: Kind,
    pub(super) is_echo: bool,
}

pub(super) struct Columns {
    origins: Column<i64>,
    times: Option<Column<i64>>,
}

impl Columns {
    pub(super) fn open(reader: &SegmentReader, with_times: bool) -> tantivy::Result<Columns> {
        let fields = reader.fast_fields();
        Ok(Columns { origins: fields.i64(ORIGIN)?, times: with_times.then(|| fields.i64(TIME)).transpose()? })
    }

    pub(super) fn origin(&self, doc: DocId) -> Origin {
        let origin = self.origins.first(doc).unwrap_or_default();
        let kind = Kind::ALL.get((origin & (ECHO_BIT - 1)) as usize).copied().unwrap_or(Kind::Notice);
        Origin { session: origin >> KIND_BITS, kind, is_echo: origin & ECHO_BIT != 0 }
    }

    pub(super) fn time(&self, doc: DocId) -> i64 {
        self.times.as_ref().and_then(|times| times.first(doc)).unwrap_or_default()
    }
}

fn by_session(candidate: &Candidate) -> i64 {
    candidate.session
}

pub(super) fn keep_best(candidates: &mut Vec<Candidate>, wanted: usize) {
    candidates.sort_by(|a, b| {
        b.score.total_cmp(&a.score).then((a.session, a.segment, a.doc).cmp(&(b.session, b.segment, b.doc)))
    });
    candidates.truncate(wanted);
}
