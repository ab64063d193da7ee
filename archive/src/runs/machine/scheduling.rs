//! Gives the slots to the runs that want a turn.

use super::{Limits, Machine, next};
use crate::runs::{Id, Run, Turn};

impl Machine {
    /// Follows every command. Afterwards nothing is left that could happen without another.
    pub fn settle(&mut self, limits: Limits) {
        let is_void =
            |run: &&Run| run.turn.as_ref().is_some_and(|turn| turn.started_at.is_none()) && !self.may_start(run);
        for id in Vec::from_iter(self.runs.values().filter(is_void).map(|run| run.id)) {
            self.run_mut(id).turn = None;
        }
        self.finish_idle_helpers();

        // Coordinators go first, and then whoever has waited longest.
        let waiting = self.runs.values().filter(|run| run.turn.is_none() && self.may_start(run));
        let mut waiting: Vec<_> = waiting
            .map(|run| (!run.is_coordinator(), self.queued(run.id).next().map(|first| first.id), run.id))
            .collect();
        waiting.sort_unstable();
        for (is_helper, _, id) in waiting {
            let busy = || self.runs.values().filter(|run| run.turn.is_some());
            let (all, helpers) = (busy().count() as u32, busy().filter(|run| !run.is_coordinator()).count() as u32);
            // Helpers leave a slot free, so that a coordinator can answer the user.
            if all < limits.slots && !(is_helper && helpers >= (limits.slots - 1).max(1)) {
                self.run_mut(id).turn = Some(Turn { id: next(&mut self.counters.turn), ..Turn::default() });
            }
        }
    }

    /// Each run whose turn has a slot and waits for a worker, with that turn.
    pub fn admitted(&self) -> Vec<(Id, Id)> {
        let turns = self.runs.values().filter_map(|run| Some((run.id, run.turn.as_ref()?)));
        turns.filter(|(_, turn)| turn.started_at.is_none()).map(|(run, turn)| (run, turn.id)).collect()
    }

    /// Whether a crew holds a slot or waits for one.
    pub fn is_busy(&self, crew: Id) -> bool {
        self.runs.values().any(|run| run.crew == crew && (run.turn.is_some() || self.may_start(run)))
    }

    fn may_start(&self, run: &Run) -> bool {
        !self.crew_of(run).is_paused && self.wants_turn(run)
    }
}
