//! What the user does to a crew, and the messages that runs send each other.

use super::{Actor, Machine, Refusal, checked, next};
use crate::projects::board::Place;
use crate::runs::{Crew, EntryKind, Halt, Id, Run, Sender};

const LONGEST_BRIEF: usize = 8000;

impl Machine {
    pub fn found_crew(&mut self, place: Place) -> Id {
        let (id, brief) = (next(&mut self.counters.run), String::new());
        let crew =
            Crew { id, place, brief, brief_version: 0, is_paused: false, gave_way_to: None, inherited_helpers: 0 };
        self.crews.insert(id, crew);
        self.runs.insert(id, Run { id, crew: id, created_at: self.now, ..Run::default() });
        id
    }

    /// Where the coordinator works from its next turn on.
    pub fn set_folder(&mut self, crew: Id, folder: String) {
        self.run_mut(crew).folder = Some(folder);
    }

    /// It is sent with the next message. A blank one removes it.
    pub fn set_brief(&mut self, crew: Id, brief: &str) -> Result<(), Refusal> {
        let brief = match checked("brief", brief, LONGEST_BRIEF) {
            Err(Refusal::Empty(_)) => String::new(),
            brief => brief?,
        };
        let crew = self.crew_mut(crew);
        crew.brief_version += u32::from(crew.brief != brief);
        crew.brief = brief;
        Ok(())
    }

    pub fn send(&mut self, actor: Actor, to: Id, text: &str, steers: bool) -> Result<Id, Refusal> {
        self.check_reach(actor, to)?;
        let text = Machine::check_message(text)?;
        let from = match actor {
            Actor::User if self.crew_of(&self.runs[&to]).is_paused => return Err(Refusal::Paused),
            Actor::User => Sender::User,
            Actor::Run(id) => Sender::Run(id),
        };
        if actor == Actor::User {
            // Whatever the user says next is the answer to a question that the agent did not wait on.
            self.run_mut(to).decisions.retain(|pending| pending.request.is_some());
        }
        Ok(self.post(to, from, text, steers))
    }

    pub fn discard(&mut self, crew: Id, id: Id) -> Result<(), Refusal> {
        let to = self.queued_by_user(crew).find(|message| message.id == id).ok_or(Refusal::NoSuchMessage(id))?.to;
        self.outbox.remove(&id);
        if matches!(self.runs[&to].halt, Some(Halt::NotSent(_))) && self.queued(to).next().is_none() {
            self.run_mut(to).halt = None;
        }
        Ok(())
    }

    pub fn pause(&mut self, crew: Id) {
        self.crew_mut(crew).is_paused = true;
    }

    /// This is also the user's word to go on after the coordinator has failed.
    pub fn resume(&mut self, crew: Id) {
        self.crew_mut(crew).is_paused = false;
        self.run_mut(crew).halt = None;
    }

    pub fn stop_all(&mut self, crew: Id) {
        self.pause(crew);
        self.stop_tree(crew);
        self.log(crew, EntryKind::Notice, None, "All work was stopped, and scheduling is paused.");
    }

    /// Ends only the turn that is running.
    pub fn cancel_turn(&mut self, id: Id, turn: Id) -> Result<(), Refusal> {
        match self.run(id)? {
            run if run.turn.as_ref().is_none_or(|own| own.id != turn) => {}
            run if run.is_coordinator() => {
                self.cancel(id);
                self.discard_where(|message| {
                    message.to == id && message.sent_at.is_some() && message.from == Sender::User
                });
                self.hold(id, Halt::Failed("its job was cancelled".to_owned()));
            }
            _ => self.stop(Actor::User, id)?,
        }
        Ok(())
    }

    /// Of the crews of one project, all but one stop for as long as their projects are combined.
    pub fn keep(&mut self, kept: Id, others: &[Id]) {
        for other in others {
            self.stop_all(*other);
            self.crew_mut(*other).gave_way_to = Some(kept);
        }
        self.crew_mut(kept).gave_way_to = None;
        self.inherit(kept, others);
    }

    /// Counts the helpers of `others`, and of no other crew, towards the budget of `kept`.
    pub fn inherit(&mut self, kept: Id, others: &[Id]) {
        self.crew_mut(kept).inherited_helpers = others.iter().map(|other| self.below(*other).len() as u32).sum();
    }
}
