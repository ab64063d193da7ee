//! Ends a turn, and decides from the agent's own transcript which of its messages arrived.

use hansard_archive::runs::{Ending, Entry, EntryKind, Id, Machine, Message, Run, Sender};
use hansard_harnesses::{headless, named, process};

use super::{Dispatcher, Result, prompts};

/// More entries than a turn has before the agent says anything.
const LATEST: usize = 100;

impl Dispatcher {
    /// For a turn whose processes are gone.
    pub(super) fn end_turn(&self, id: Id, turn: Id, mut ending: Ending) -> Result<()> {
        let machine = self.runs.machine(&[id])?;
        let Ok(run) = machine.run(id) else { return Ok(()) };
        let mut received = Vec::new();
        for message in machine.sent(id) {
            if matches!(ending, Ending::Completed(_)) || self.has_acted_on(run, message)? {
                received.push(message.id);
                continue;
            }
            match self.has_received(run, message) {
                Ok(has_received) => received.extend(has_received.then_some(message.id)),
                // The turn must end all the same. After a failure the message is not sent again unasked.
                Err(error) => {
                    let (Ending::Failed(reason) | Ending::CutOff(reason)) = &ending else { continue };
                    ending = Ending::Failed(format!("{reason}, and its transcript cannot be read: {error}"));
                }
            }
        }
        self.apply(&[id], |machine| machine.end(id, turn, ending, &received))
    }

    /// Whether the agent has said or done anything in the turn that this request began. Its transcript may not show
    /// that: a prompt can look like the agent's own markup, or be unsaved yet.
    fn has_acted_on(&self, run: &Run, message: &Message) -> Result<bool> {
        let began_turn = run.turn.as_ref().is_some_and(|turn| turn.started_at == message.sent_at);
        if !began_turn || matches!(message.from, Sender::ResultOf(_)) {
            return Ok(false);
        }
        let is_own =
            |entry: &&Entry| matches!(entry.kind, EntryKind::User | EntryKind::Task) && entry.about == Some(message.id);
        let entries = self.runs.log(run.id, 0, LATEST)?;
        let mut since = entries.iter().rev().take_while(|entry| !is_own(entry));
        Ok(since.any(|entry| matches!(entry.kind, EntryKind::Reply | EntryKind::Tool | EntryKind::Asked)))
    }

    /// The user's own words carry no id, and are known by their text and time.
    fn has_received(&self, run: &Run, message: &Message) -> Result<bool> {
        let Some(conversation) = run.conversations.last() else { return Ok(false) };
        let (since, text) = match message.from {
            Sender::User => (message.sent_at, message.text.clone()),
            _ => (None, prompts::delivery(&self.runs, message)),
        };
        Ok(headless::received(named(&conversation.source)?, &conversation.native_id, since, &text)? == Some(true))
    }

    /// Ends the turns that have begun and are not `is_live`, as their worker has died.
    pub(super) fn end_orphans(&self, is_live: impl Fn(Id) -> bool) -> Result<()> {
        let machine: Machine = self.change(&[], |machine| Ok(machine.clone()))?;
        for run in machine.runs.values() {
            let Some(turn) = run.turn.as_ref().filter(|turn| turn.started_at.is_some() && !is_live(turn.id)) else {
                continue;
            };
            // It could otherwise write a message into its transcript just after that was found to lack it.
            process::end_marked(|mark| self.runs.token(mark).is_some_and(|token| token.opens(run)));
            self.end_turn(run.id, turn.id, Ending::CutOff("its worker died during its turn".to_owned()))?;
        }
        Ok(())
    }
}
