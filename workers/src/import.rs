//! Archives the files that differ, and makes them searchable.

use std::time::Duration;

use hansard_archive::{Archive, Control, Selection};
use hansard_harnesses::{Home, UnknownSource, named};
use hansard_queue::{Import, Job, Priority, Scope, SourceRoot};

use crate::{Error, Pulse, Reached, Workshop};

/// A live change with more to read than this is a backfill, and gives way to other live changes as one does.
const MOST_LIVE_BYTES: u64 = 32 << 20;

pub fn run(import: &Import, workshop: &mut Workshop, pulse: &Pulse) -> Result<Reached, Error> {
    let (mut homes, options) = (homes(&import.roots)?, workshop.options());
    let exclusions = workshop.exclusions();
    homes.retain(|home| home.folders().all(|folder| pulse.may_enter(&folder)));
    let plan = workshop.writer()?.plan(&homes, &selection(import), &exclusions, pulse)?;
    if pulse.priority == Priority::Live && plan.bytes() > MOST_LIVE_BYTES {
        workshop.queue.push(&Job::Import(import.clone()), Priority::Routine)?;
        return Ok(Reached::End);
    }
    // The archive is new, or was deleted while the watcher ran, and the watcher cannot know.
    if let Some(scope) = workshop.routine_scope().filter(|_| plan.lacks_first_pass) {
        workshop.queue.push(&Job::Import(Import { scope, ..import.clone() }), Priority::Routine)?;
    }
    let mut outcome = workshop.writer()?.import(plan, options, pulse)?;
    let work = outcome.work;
    if work.files > 1 {
        tracing::info!("imported {} files: {} bytes read, {} stored", work.files, work.bytes_read, work.bytes_stored);
    }
    workshop.note(work)?;
    workshop.follow_up()?;
    if matches!(&import.scope, Scope::Files(files) if files.len() == 1) && !outcome.failures.is_empty() {
        return Err(Error::File(outcome.failures.remove(0)));
    }
    // Each file that failed goes on as a job of its own, so that only it backs off.
    for failure in outcome.failures {
        tracing::warn!("{}: {}", failure.path.display(), failure.error);
        if let Some(home) = homes.iter().find(|home| home.classify(&home.main_file(&failure.path)).is_some()) {
            let root = SourceRoot { source: home.harness.name().to_owned(), dir: home.dir.clone() };
            let scope = Scope::Files(vec![home.main_file(&failure.path)]);
            let alone = Import { roots: vec![root], scope, explicit: false };
            workshop.queue.push(&Job::Import(alone), Priority::Routine)?;
        }
    }
    Ok(Reached::end_if(outcome.finished))
}

/// Queues a pass over the projects in which an agent keeps its history. Nothing watches those folders.
pub fn push_for_projects(workshop: &Workshop, pulse: &Pulse) -> Result<(), Error> {
    let Some(scope) = workshop.routine_scope() else { return Ok(()) };
    // A name that is no source is for the watcher to report, and must not fail this job.
    let followed = hansard_scheduler::followed_sources(&workshop.settings).unwrap_or_default();
    let homes =
        Archive::open(&workshop.paths.archive_dir())?.homes_in_projects(&followed, |folder| pulse.may_enter(folder))?;
    let roots: Vec<_> =
        homes.into_iter().map(|home| SourceRoot { source: home.harness.name().to_owned(), dir: home.dir }).collect();
    if !roots.is_empty() {
        workshop.queue.push(&Job::Import(Import { roots, scope, explicit: false }), Priority::Routine)?;
    }
    Ok(())
}

/// How long the scheduler's import may run before others get their turn. A person's runs to its end.
pub fn time_limit(import: &Import) -> Option<Duration> {
    homes(&import.roots).ok()?.iter().map(|home| home.harness.time_limit()).max().filter(|_| !import.explicit)
}

/// A job for each home of one of the scheduler's imports, and none for any other job.
pub fn by_source(job: &Job) -> Vec<Job> {
    let Job::Import(import @ Import { explicit: false, .. }) = job else { return Vec::new() };
    import.roots.iter().map(|root| Job::Import(Import { roots: vec![root.clone()], ..import.clone() })).collect()
}

pub fn selection(import: &Import) -> Selection {
    match &import.scope {
        Scope::All => Selection::All,
        Scope::LastDays(days) => Selection::Window { days: *days, honour_backoff: !import.explicit },
        Scope::Since(since) => Selection::Since(*since),
        Scope::Files(paths) => Selection::Files(paths.clone()),
    }
}

pub fn homes(roots: &[SourceRoot]) -> Result<Vec<Home>, UnknownSource> {
    roots.iter().map(|root| Ok(Home { harness: named(&root.source)?, dir: root.dir.clone() })).collect()
}
