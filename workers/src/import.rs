//! Archives the files that differ, and makes them searchable.

use std::time::Duration;

use hansard_archive::Selection;
use hansard_harnesses::{Home, UnknownSource, named};
use hansard_queue::{Import, Job, Priority, Scope};

use crate::{Error, Pulse, Reached, Workshop};

/// A live change with more to read than this is a backfill, and gives way to other live changes as one does.
const MOST_LIVE_BYTES: u64 = 32 << 20;

pub fn run(import: &Import, workshop: &mut Workshop, pulse: &Pulse) -> Result<Reached, Error> {
    let (homes, options) = (homes(import)?, workshop.options());
    let plan = workshop.writer()?.plan(&homes, &selection(import))?;
    if pulse.priority == Priority::Live && plan.bytes() > MOST_LIVE_BYTES {
        workshop.queue.push(&Job::Import(import.clone()), Priority::Routine)?;
        return Ok(Reached::End);
    }
    let mut outcome = workshop.writer()?.import(plan, options, pulse)?;
    let work = outcome.work;
    if work.files > 1 {
        tracing::info!("imported {} files: {} bytes read, {} stored", work.files, work.bytes_read, work.bytes_stored);
    }
    workshop.follow_up(options)?;
    if matches!(&import.scope, Scope::Files(files) if files.len() == 1) && !outcome.failures.is_empty() {
        return Err(Error::File(outcome.failures.remove(0)));
    }
    // Each file that failed goes on as a job of its own, so that only it backs off.
    for failure in outcome.failures {
        tracing::warn!("{}: {}", failure.path.display(), failure.error);
        if let Some(index) = homes.iter().position(|home| home.classify(&failure.path).is_some()) {
            let alone = Import {
                roots: vec![import.roots[index].clone()],
                scope: Scope::Files(vec![failure.path]),
                explicit: false,
            };
            workshop.queue.push(&Job::Import(alone), Priority::Routine)?;
        }
    }
    Ok(Reached::end_if(outcome.finished))
}

/// How long the scheduler's import may run before others get their turn. A person's runs to its end.
pub fn time_limit(import: &Import) -> Option<Duration> {
    homes(import).ok()?.iter().map(|home| home.harness.time_limit()).max().filter(|_| !import.explicit)
}

pub fn selection(import: &Import) -> Selection {
    match &import.scope {
        Scope::All => Selection::All,
        Scope::LastDays(days) => Selection::Window { days: *days, honour_backoff: !import.explicit },
        Scope::Since(since) => Selection::Since(*since),
        Scope::Files(paths) => Selection::Files(paths.clone()),
    }
}

fn homes(import: &Import) -> Result<Vec<Home>, UnknownSource> {
    import.roots.iter().map(|root| Ok(Home { harness: named(&root.source)?, dir: root.dir.clone() })).collect()
}
