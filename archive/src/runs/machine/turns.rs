//! What a worker tells of a turn.

use hansard_harnesses::headless::Choice;

use super::helpers::kept;
use super::{Effect, Machine};
use crate::mask;
use crate::runs::{Conversation, Crew, EntryKind, Halt, Id, Message, Run, Sender};

/// A message whose turn is cut off this often before it arrives is not tried again unasked.
const MOST_TRIES: u32 = 3;

/// All that a worker needs for a turn.
#[derive(Clone, Debug)]
pub struct Started {
    pub run: Run,
    pub crew: Crew,
    /// One message, or several results.
    pub messages: Vec<Message>,
}

impl Started {
    /// The task of a helper that was stopped before it got it, and is now told to go on.
    pub fn missed_task(&self) -> Option<&str> {
        let has_it = self.run.conversations.iter().any(|conversation| conversation.has_begun)
            || self.messages.iter().any(|message| kept(&message.text) == self.run.task);
        (!self.run.is_coordinator() && !has_it).then_some(&self.run.task)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// With its last reply.
    Completed(Option<String>),
    Failed(String),
    /// Through no fault of the run's: its worker was stopped, or died.
    CutOff(String),
}

impl Machine {
    /// `None` if the turn no longer has its slot, or was begun before.
    pub fn begin(&mut self, id: Id, turn: Id, token_hash: String) -> Option<Started> {
        let (now, brief) = (self.now, self.crew_of(self.runs.get(&id)?).brief_version);
        let own = self.run_mut(id).turn.as_mut().filter(|own| own.id == turn && own.started_at.is_none())?;
        (own.started_at, own.token_hash, own.brief) = (Some(now), token_hash, brief);
        let run = self.run_mut(id);
        if run.halt.take() == Some(Halt::Done) {
            // Its parent has had it.
            run.result = None;
        }
        let is_result = |message: &&Message| matches!(message.from, Sender::ResultOf(_));
        let results = self.queued(id).take_while(is_result).count();
        let messages = self.take(self.queued(id).take(results.max(1)).map(|message| message.id).collect());
        Some(Started { run: self.runs[&id].clone(), crew: self.crew_of(&self.runs[&id]).clone(), messages })
    }

    /// The messages that are to join a turn that is running.
    pub fn take_steering(&mut self, id: Id) -> Vec<Message> {
        let steering = self.steering(id).map(|message| message.id).collect();
        self.take(steering)
    }

    pub fn steering(&self, id: Id) -> impl Iterator<Item = &Message> {
        let may_steer = self.check_live(id).is_ok_and(|run| !self.crew_of(run).is_paused);
        self.queued(id).filter(move |message| message.steers && may_steer)
    }

    fn take(&mut self, ids: Vec<Id>) -> Vec<Message> {
        let take = |id| {
            let message = self.outbox.get_mut(&id).expect("it is queued");
            (message.sent_at, message.tries) = (Some(self.now), message.tries + 1);
            let message = message.clone();
            let kind = match message.from {
                Sender::User => EntryKind::User,
                Sender::Run(_) => EntryKind::Task,
                Sender::ResultOf(_) => EntryKind::Result,
            };
            self.log(message.to, kind, Some(id), &message.text);
            message
        };
        ids.into_iter().map(take).collect()
    }

    /// Noted before anything is sent, so that the transcript can be found after a crash.
    pub fn opened(&mut self, id: Id, source: &str, native_id: &str, choice: Choice) {
        let conversations = &mut self.run_mut(id).conversations;
        let before = conversations.pop_if(|last| !last.has_begun || last.native_id == native_id);
        let has_begun = before.is_some_and(|before| before.has_begun);
        conversations.push(Conversation {
            source: source.to_owned(),
            native_id: native_id.to_owned(),
            choice,
            has_begun,
        });
    }

    /// The turn's processes are gone. Of the messages that it was given, `received` are in the transcript.
    pub fn end(&mut self, id: Id, turn: Id, ending: Ending, received: &[Id]) {
        let Some(turn) =
            self.runs.get_mut(&id).and_then(|run| run.turn.take_if(|own| own.id == turn && own.started_at.is_some()))
        else {
            return;
        };
        let mut tries = 0;
        for message in Vec::from_iter(self.sent(id).cloned()) {
            self.outbox.remove(&message.id);
            if !received.contains(&message.id) {
                tries = tries.max(message.tries);
                self.effects.push(Effect::Unlog(message.id));
                if !message.is_discarded {
                    self.outbox.insert(message.id, Message { sent_at: None, ..message });
                }
            }
        }
        let run = self.run_mut(id);
        run.last_turn = Some(turn.id);
        run.decisions.retain(|pending| pending.request.is_none() && matches!(ending, Ending::Completed(_)));
        if !received.is_empty() {
            run.brief_seen = turn.brief;
            run.conversations.last_mut().into_iter().for_each(|conversation| conversation.has_begun = true);
        }
        match ending {
            _ if turn.is_cancelled => {}
            Ending::Completed(reply) => {
                run.result = reply.as_deref().map(kept).or(run.result.take());
                // At once, or the reply to its next message would take this one's place.
                if self.has_answered(&self.runs[&id]) {
                    self.finish(id);
                }
            }
            // The agent never saw it, so to send it again is not to run anything again.
            Ending::CutOff(_) if received.is_empty() && tries < MOST_TRIES => {}
            Ending::CutOff(reason) if run.is_coordinator() && !received.is_empty() => {
                self.fail(id, turn.id, Halt::Interrupted, &reason)
            }
            Ending::Failed(reason) | Ending::CutOff(reason) => {
                let halt = if run.is_coordinator() && received.is_empty() { Halt::NotSent } else { Halt::Failed };
                self.fail(id, turn.id, halt, &reason);
            }
        }
    }

    fn fail(&mut self, id: Id, turn: Id, halt: fn(String) -> Halt, reason: &str) {
        let reason = mask(reason.trim().trim_end_matches('.')).into_owned();
        self.hold(id, halt(reason.clone()));
        let what =
            if matches!(self.runs[&id].halt, Some(Halt::NotSent(_))) { "did not get its message" } else { "failed" };
        self.log(id, EntryKind::Notice, None, &format!("{} {what}: {reason}.", self.runs[&id].name()));
        self.notify(id, format!("turn {turn}"), what, &reason);
        let rest = if self.children(id).any(|child| self.is_open(child)) {
            " Its own helpers go on, and their results wait for it."
        } else {
            ""
        };
        self.tell_parent(
            id,
            format!("failed: {reason}. It keeps its context, and goes on only if it is sent a message.{rest}"),
        );
    }
}
