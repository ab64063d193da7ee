//! Runs one claimed job through the handler.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{Context, Error, Job, JobId, Queue, StopSignal, Verdict, attempt};

type Handler = Box<dyn Fn(&Job, &Context) -> Verdict + Send + Sync>;

pub(super) struct Runner {
    pub queue: Queue,
    pub stop: StopSignal,
    pub handler: Handler,
}

impl Runner {
    pub fn run(&self, id: JobId) -> Result<(), Error> {
        if self.stop.is_stopped() {
            // The worker gives the claim back as it ends.
            return Ok(());
        }
        let Some(job) = self.queue.write(|db| attempt::begin(db, id))? else { return Ok(()) };
        let context = Context::new(id, self.queue.clone(), self.stop.clone());
        let verdict = catch_unwind(AssertUnwindSafe(|| (self.handler)(&job, &context)))
            .unwrap_or_else(|panic| Verdict::Failed(format!("panicked: {}", message(&*panic))));
        self.queue.write(|db| attempt::finish(db, id, &verdict))?;
        if id.is_multiple_of(crate::prune::PRUNE_EVERY) { self.queue.prune().map(drop) } else { Ok(()) }
    }
}

fn message(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
