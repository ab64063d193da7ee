//! Ends a turn, and decides from the agent's own transcript which of its messages arrived.

use hansard_archive::runs::{Ending, Id, Machine, Message, Run, Sender};
use hansard_harnesses::{headless, named, process};

use super::{Dispatcher, Result, prompts};

impl Dispatcher {
    /// For a turn whose processes are gone.
    pub(super) fn end_turn(&self, id: Id, turn: Id, ending: Ending) -> Result<()> {
        let machine = self.runs.machine(&[id])?;
        let Ok(run) = machine.run(id) else { return Ok(()) };
        let mut received = Vec::new();
        for message in machine.sent(id) {
            if matches!(ending, Ending::Completed(_)) || self.has_received(run, message)? {
                received.push(message.id);
            }
        }
        self.change(&[id], |machine| Ok(machine.end(id, turn, ending, &received)))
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
