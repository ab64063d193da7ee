//! Tells which of some sessions match at all, without going through every message that has a common word.

use std::collections::HashSet;

use tantivy::query::EnableScoring;
use tantivy::schema::IndexRecordOption;
use tantivy::{DocSet, TERMINATED, TantivyError};

use super::query::{Clause, Query};
use super::ranking::{Columns, Ranker, Restriction};
use super::{SESSION, session_term};
use crate::Result;
use crate::catalogue::SessionId;

impl Ranker {
    pub fn having_every_clause(
        &self,
        query: &Query,
        allowed: &Restriction,
        mut sessions: HashSet<SessionId>,
    ) -> Result<HashSet<SessionId>> {
        if sessions.is_empty() {
            return Ok(sessions);
        }
        for clause in self.rarest_first(query) {
            sessions = self.having(clause, allowed, sessions)?;
            if sessions.is_empty() {
                break;
            }
        }
        Ok(sessions)
    }

    pub(super) fn having(
        &self,
        clause: &Clause,
        allowed: &Restriction,
        mut unknown: HashSet<SessionId>,
    ) -> Result<HashSet<SessionId>> {
        let weight = clause.loose().weight(EnableScoring::disabled_from_searcher(&self.searcher))?;
        let mut found = HashSet::new();
        for reader in self.searcher.segment_readers() {
            let (index, mut lists) = (reader.inverted_index(SESSION)?, Vec::new());
            for &session in &unknown {
                let messages = index
                    .read_postings(&session_term(session), IndexRecordOption::Basic)
                    .map_err(TantivyError::from)?;
                lists.extend(messages.map(|messages| (session, messages)));
            }
            if lists.is_empty() {
                continue;
            }
            let (mut matches, columns) =
                (weight.scorer(reader, 1.0)?, Columns::open(reader, allowed.seconds.is_some())?);
            // The matches and the sessions' messages leap past each other.
            while let Some(first) = (0..lists.len()).min_by_key(|list| lists[*list].1.doc()) {
                let (session, messages) = &mut lists[first];
                let doc = messages.doc();
                if doc == TERMINATED || matches.doc() < doc && matches.seek(doc) == TERMINATED {
                    break;
                } else if matches.doc() > doc {
                    messages.seek(matches.doc());
                } else if !reader.is_deleted(doc) && allowed.allows(columns.origin(doc), || columns.time(doc)) {
                    found.extend(unknown.take(session));
                    lists.swap_remove(first);
                } else {
                    messages.advance();
                }
            }
        }
        Ok(found)
    }
}
