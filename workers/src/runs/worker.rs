//! The worker of the runs lane. Each job is one turn, and several run at once.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use hansard_archive::runs::{Ending, Id};
use hansard_config::Paths;
use hansard_queue::{Context, Job, Verdict};

use super::turn::Turn;
use super::{Dispatcher, Result, worktree};

pub struct Worker {
    paths: Paths,
    /// The turns that this process is seeing to. Any other that has begun is an orphan, as a lane has one worker.
    live: Mutex<HashSet<Id>>,
}

impl Worker {
    pub fn new(paths: Paths) -> Worker {
        Worker { paths, live: Mutex::default() }
    }

    /// A job is only a wake-up. One that is tried again finds its turn over, and runs nothing.
    pub fn handle(&self, job: &Job, context: &Context) -> Verdict {
        let outcome = Dispatcher::open(&self.paths).and_then(|dispatcher| {
            let mut live = self.live();
            dispatcher.end_orphans(|turn| live.contains(&turn))?;
            let Job::Run { run, turn } = *job else { return Ok(None) };
            if !live.insert(turn) {
                return Ok(None);
            }
            drop(live);
            let problem = carry_out(&dispatcher, context, run, turn);
            self.live().remove(&turn);
            problem
        });
        match outcome {
            Ok(None) => Verdict::Done,
            Ok(Some(problem)) => Verdict::Abort(problem),
            Err(error) => {
                tracing::warn!("{} job {} failed: {error}", job.kind(), context.id());
                Verdict::Failed(error.to_string())
            }
        }
    }

    fn live(&self) -> MutexGuard<'_, HashSet<Id>> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Returns why the turn failed, if it did.
fn carry_out(dispatcher: &Dispatcher, context: &Context, id: Id, turn: Id) -> Result<Option<String>> {
    let token = dispatcher.runs.new_token(id)?;
    if let Some(started) = dispatcher.change(&[id], |machine| Ok(machine.begin(id, turn, token.hash())))? {
        let ending =
            catch_unwind(AssertUnwindSafe(|| Turn { dispatcher, context, started: &started, token: &token }.run()));
        let ending =
            match ending.unwrap_or_else(|_| Ok(Ending::Failed("Hansard panicked; its log has more".to_owned()))) {
                // A stop of the whole session or service reaches the agent as well.
                Err(error) if context.is_stopping() => Ending::CutOff(error.to_string()),
                ending => ending.unwrap_or_else(|error| Ending::Failed(error.to_string())),
            };
        dispatcher.end_turn(id, turn, ending)?;
        if let Err(error) = worktree::tidy(dispatcher, started.crew.id) {
            tracing::warn!("worktrees were not tidied: {error}");
        }
    }
    let machine = dispatcher.runs.machine(&[id])?;
    Ok(machine.run(id).ok().filter(|run| run.last_turn == Some(turn)).and_then(|run| run.problem()).map(str::to_owned))
}
