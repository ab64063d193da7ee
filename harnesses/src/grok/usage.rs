//! Tokens, which are recorded once a turn.
//!
//! A turn's figures include those of the subagents that it started and saw finish, and the parent's file does not tell
//! their share. So that they count once, the parent also has an empty request under each such subagent's key, which
//! makes the subagent's own record a copy.

use std::collections::HashSet;
use std::mem::take;

use super::records::{Counts, Event, Update};
use crate::{Fact, Figure, Key, Record, Tokens, Usage};

#[derive(Default)]
pub struct Meter {
    /// For a turn that has only totals.
    model: String,
    /// Each subagent that is at work, with the prompt that started it.
    running: Vec<(Key, Key)>,
    finished: Vec<(Key, Key)>,
    /// The subagents whose first turn this file holds.
    seen: HashSet<Key>,
}

impl Meter {
    pub fn set_model(&mut self, model: &str) {
        if !model.is_empty() {
            model.clone_into(&mut self.model);
        }
    }

    pub fn spawned(&mut self, update: &Update) {
        self.running.push((Key::of(update.child_session_id.str()), Key::of(update.parent_prompt_id.str())));
    }

    pub fn finished(&mut self, update: &Update) {
        let child = Key::of(update.child_session_id.str());
        self.finished.extend(self.running.extract_if(.., |(running, _)| *running == child));
    }

    pub fn turn_completed(&mut self, key: Key, event: Event, record: &mut Record) {
        let prompt = Key::of(event.prompt_id());
        let included = take(&mut self.finished).into_iter().filter(|(_, started_by)| *started_by == prompt);
        let included: Vec<_> = included.map(|(child, _)| child).collect();
        // An event's id begins with the session that it happened in.
        let session = event.meta.event_id.str().rsplit_once('-').map(|(session, _)| Key::of(session));
        let key = session.filter(|session| event.is_of_subagent() && self.seen.insert(*session)).unwrap_or(key);

        let Some(mut totals) = event.update.usage.object() else { return };
        record.facts.extend(totals.usage_is_incomplete.is_true().then_some(Fact::Unrecorded(Figure::Tokens)));
        let rows = take(&mut totals.model_usage).object().map_or(Vec::new(), |rows| rows.0);
        let mut rows: Vec<_> =
            rows.into_iter().filter_map(|(model, counts)| Some((model.string()?, counts.object()?))).collect();
        if rows.is_empty() {
            rows.push((self.model.clone(), totals));
        }
        record.facts.extend(included.iter().copied().map(Fact::Landmark));
        for (model, counts) in rows {
            let usage = |key: Key, tokens| Usage { key: key.with(&model), model: model.clone().into(), tokens };
            record.usage.push(usage(key, tokens(&counts)));
            record.usage.extend(included.iter().map(|child| usage(*child, Tokens::default())));
        }
    }
}

fn tokens(counts: &Counts) -> Tokens {
    let (cache_read, cache_write) = (counts.cached_read_tokens.count(), counts.cache_creation_tokens.count());
    Tokens::of_whole_prompt(counts.input_tokens.count(), cache_read, cache_write, counts.output_tokens.count())
}
