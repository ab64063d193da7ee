//! What every command does for a watcher that has died, or derived data that is lost.

use hansard_archive::Error;
use hansard_config::Paths;
use hansard_queue::Job;
use hansard_scheduler::Service;
use hansard_workers::runs::Identity;

use crate::commands::Command;
use crate::output::note;
use crate::waiting::Waiter;

/// Where that cannot be told, no run can be working either, and the commands that mend things must not be barred.
pub fn is_inside_a_run(paths: &Paths) -> bool {
    Identity::of_this_process(paths).is_ok_and(|who| who != Identity::User)
}

/// Whether a run asks for what only the user may.
pub fn is_barred(command: &Command, paths: &Paths) -> bool {
    match command {
        // It starts any program, so a user who allowed a run `hansard` would have allowed it everything.
        Command::Keep(_) => Identity::of_ancestors(paths).is_ok_and(|who| who != Identity::User),
        _ => !command.is_open_to_runs() && is_inside_a_run(paths),
    }
}

pub fn keep_watcher_alive(command: &Command, paths: &Paths) {
    let thorough = match command {
        Command::Watcher(args) if args.is_status() => true,
        Command::Mcp(args) if args.host => return,
        Command::Status(_) | Command::Doctor(_) => true,
        Command::Watcher(_)
        | Command::Init(_)
        | Command::Worker(_)
        | Command::Keep(_)
        | Command::Release
        | Command::Completions(_) => {
            return;
        }
        _ => false,
    };
    // A watcher that a run started would be a part of that run, and end with it.
    if std::env::var_os(hansard_harnesses::headless::RUN_VARIABLE).is_some() {
        return;
    }
    match Service::new(paths).keep_alive(thorough) {
        Ok(Some(_)) => note("The watcher had stopped by itself, and has been started again."),
        Ok(None) => {}
        Err(error) => note(&format!("The watcher needs attention: {error}")),
    }
}

/// If `result` failed for want of a catalogue or index, has those remade from the originals and runs `again`.
pub fn with_repairs<T>(
    paths: &Paths,
    mut result: anyhow::Result<T>,
    again: impl Fn() -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    // A worker replaces what is missing as it opens the archive. Damage further in takes a rebuild.
    for jobs in [&[Job::Index][..], &[Job::Rebuild { since: None }, Job::Index]] {
        match result.as_ref().err().and_then(|error| error.downcast_ref::<Error>()) {
            Some(Error::OlderCatalogue) if jobs.len() > 1 => break,
            Some(error) if error.needs_new_catalogue() => {}
            _ => break,
        }
        if jobs.len() == 1 {
            note("Remaking the catalogue and the search index from the originals.");
        }
        let mut waiter = Waiter::new(paths)?;
        jobs.iter().try_for_each(|job| waiter.run(job, "Rebuilding"))?;
        drop(waiter);
        result = again();
    }
    result
}
