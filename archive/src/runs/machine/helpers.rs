//! Starting and stopping helpers, and telling their parents how they ended.

use hansard_harnesses::headless::Choice;

use super::{Actor, LONGEST_MESSAGE, Limits, Machine, Refusal, checked, next};
use crate::mask;
use crate::runs::{EntryKind, Halt, Id, Run, Sender, Worktree};

/// In characters. The whole of a longer task or result is in the run's conversation.
const MOST_KEPT: usize = 16_000;

type PlaceWorktree<'a> = &'a dyn Fn(Id, &str) -> Worktree;

pub struct NewHelper {
    pub task: String,
    pub source: String,
    pub choice: Choice,
}

impl Machine {
    /// `worktree` is given the new run's id and its parent's folder. With none, it works where its parent does.
    pub fn start_helper(
        &mut self,
        parent: Id,
        helper: NewHelper,
        limits: Limits,
        worktree: Option<PlaceWorktree>,
    ) -> Result<Id, Refusal> {
        let (above, task) = (self.check_live(parent)?.clone(), checked("task", &helper.task, LONGEST_MESSAGE)?);
        if !limits.helpers_are_on {
            return Err(Refusal::HelpersOff);
        } else if above.depth >= limits.depth {
            return Err(Refusal::Depth(limits.depth));
        } else if self.helpers_used(above.crew) >= limits.budget {
            return Err(Refusal::Budget(limits.budget));
        }
        let id = next(&mut self.counters.run);
        let own = worktree.zip(above.folder.as_deref()).map(|(make, folder)| make(id, folder));
        let run = Run {
            id,
            crew: above.crew,
            parent: Some(parent),
            depth: above.depth + 1,
            created_at: self.now,
            task: kept(&task),
            folder: own.as_ref().map(|own| own.path.clone()).or(above.folder),
            worktree: own.or(above.worktree),
            agent: Some((helper.source, helper.choice)),
            ..Run::default()
        };
        self.runs.insert(id, run);
        self.log(parent, EntryKind::Started, Some(id), &kept(&task));
        self.post(id, Sender::Run(parent), task, false);
        Ok(id)
    }

    pub fn helpers_used(&self, crew: Id) -> u32 {
        self.below(crew).len() as u32 + self.crews[&crew].inherited_helpers
    }

    /// Stops a helper and all below it. Its parent is told, unless it asked for this itself.
    pub fn stop(&mut self, actor: Actor, id: Id) -> Result<(), Refusal> {
        self.check_reach(actor, id)?;
        let parent = self.runs[&id].parent.ok_or(Refusal::NoSuchThread(id))?;
        let is_awaited = self.is_open(&self.runs[&id]) && actor != Actor::Run(parent);
        self.stop_tree(id);
        if is_awaited {
            let by = if let Actor::Run(other) = actor {
                self.runs[&other].name().to_lowercase()
            } else {
                "the user".to_owned()
            };
            self.tell_parent(id, format!("was stopped by {by}. Do not start its work again unless you are asked to."));
        }
        Ok(())
    }

    pub(super) fn stop_tree(&mut self, top: Id) {
        let tree: Vec<_> = [top].into_iter().chain(self.below(top).into_iter().map(|run| run.id)).collect();
        for id in &tree {
            let halt = match &self.runs[id] {
                run if run.is_coordinator() => None,
                run if run.halt == Some(Halt::Done) && !self.is_open(run) => Some(Halt::Done),
                _ => Some(Halt::Stopped),
            };
            self.cancel(*id);
            self.run_mut(*id).halt = halt;
        }
        self.discard_where(|message| tree.contains(&message.to));
    }

    /// A turn that has a process keeps its slot until that has ended.
    pub(super) fn cancel(&mut self, id: Id) {
        let run = self.run_mut(id);
        run.decisions.clear();
        run.turn.take_if(|turn| turn.started_at.is_none());
        run.turn.iter_mut().for_each(|turn| turn.is_cancelled = true);
    }

    /// A helper is done once it has nothing to do and nothing to wait for. That can be the end of its parent's wait too.
    pub(super) fn finish_idle_helpers(&mut self) {
        while let Some(id) =
            self.runs.values().find(|run| self.has_answered(run) && !self.wants_turn(run)).map(|run| run.id)
        {
            self.finish(id);
        }
    }

    /// Whether a helper's last reply is its result, as it waits for no helper of its own and not for the user.
    pub(super) fn has_answered(&self, run: &Run) -> bool {
        let waits = || {
            self.queued(run.id).any(|message| matches!(message.from, Sender::ResultOf(_)))
                || self.children(run.id).any(|child| self.is_open(child))
        };
        !run.is_coordinator() && run.halt.is_none() && run.turn.is_none() && run.decisions.is_empty() && !waits()
    }

    pub(super) fn finish(&mut self, id: Id) {
        let run = &self.runs[&id];
        let result = run.result.clone().unwrap_or_else(|| "(It gave no reply.)".to_owned());
        let more = if self.wants_turn(run) { " with one message, and goes on with the next" } else { "" };
        self.run_mut(id).halt = Some(Halt::Done);
        self.tell_parent(id, format!("is done{more}. Its result:\n\n{result}"));
    }

    /// Nothing that waits for it now can start it again.
    pub(super) fn hold(&mut self, id: Id, halt: Halt) {
        self.run_mut(id).halt = Some(halt);
        self.outbox.values_mut().filter(|message| message.to == id).for_each(|message| message.wakes = false);
    }

    pub(super) fn tell_parent(&mut self, id: Id, how: String) {
        let run = &self.runs[&id];
        let place = self
            .own_worktree(run)
            .map(|own| format!("\n\nAny changes are in its worktree {}, on the branch {}.", own.path, own.branch));
        if let Some(parent) = run.parent {
            self.post(parent, Sender::ResultOf(id), format!("Thread {id} {how}{}", place.unwrap_or_default()), false);
        }
    }
}

/// Masked first, so that no secret is cut in two.
pub(super) fn kept(text: &str) -> String {
    let text = mask(text);
    match text.char_indices().nth(MOST_KEPT) {
        Some((end, _)) => format!("{}\n[cut short here; its conversation has the rest]", &text[..end]),
        None => text.into_owned(),
    }
}
