//! Sees a refresh through, and the import that follows it.

use std::collections::HashSet;
use std::io::{Write, stdout};

use anyhow::{bail, ensure};
use hansard_archive::Archive;
use hansard_config::{Account, Paths, Settings};
use hansard_harnesses::cloud::{Service, SnapshotPath};
use hansard_queue::{CloudTime, Job, JobId, JobRecord, Priority, Queue, Refresh, State};
use hansard_scheduler::enabled_services;
use hansard_workers::Spool;
use jiff::Timestamp;

use crate::Partial;
use crate::output::{counted, note};
use crate::waiting::{Paused, Waiter};

/// An error when no service is on.
pub fn enabled(paths: &Paths) -> anyhow::Result<Vec<&'static Service>> {
    let services: Vec<_> = enabled_services(paths).collect();
    ensure!(!services.is_empty(), "no cloud service is on; to turn one on, run: hansard cloud enable SERVICE");
    Ok(services)
}

pub fn require_enabled(services: &[&Service], paths: &Paths) -> anyhow::Result<()> {
    match services.iter().find(|service| !Account::exists(paths, service.source)) {
        Some(off) => bail!("{} is off; to turn it on, run: hansard cloud enable {}", off.source, off.short_name),
        None => Ok(()),
    }
}

/// Asks for every page now, in place of any refresh that is backing off.
pub fn queue_refresh(service: &Service, queue: &Queue) -> anyhow::Result<JobId> {
    cancel(service, queue, |record| record.state == State::Retrying)?;
    for pushed in [CloudTime::Sweep, CloudTime::Glance] {
        queue.set_cloud_time(service.source, pushed, Some(Timestamp::now()))?;
    }
    let job = Job::Cloud(Refresh { source: service.source.to_owned(), every_page: true });
    Ok(queue.push_now(&job, Priority::Requested)?)
}

pub fn cancel(service: &Service, queue: &Queue, is_meant: impl Fn(&JobRecord) -> bool) -> anyhow::Result<()> {
    for record in queue.unfinished()?.iter().filter(|record| record.refreshes(service.source) && is_meant(record)) {
        match queue.cancel(record.id) {
            Ok(_) | Err(hansard_queue::Error::CannotCancel { .. }) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// Returns once what was fetched is searchable. One service that fails does not stop the others.
pub fn refresh(services: &[&'static Service], paths: &Paths) -> anyhow::Result<()> {
    require_enabled(services, paths)?;
    let mut waiter = Waiter::new(paths)?;
    let mut errors = Vec::new();
    for service in services {
        match refresh_one(service, paths, &mut waiter) {
            Err(error) if error.is::<Paused>() => writeln!(stdout(), "{} was not refreshed: {error}.", service.source)?,
            Err(error) if error.is::<hansard_archive::Error>() => return Err(error),
            result => errors.extend(result.err()),
        }
    }
    let is_partial = errors.len() < services.len();
    let Some(last) = errors.pop() else { return Ok(()) };
    errors.iter().for_each(|error| note(&format!("{error:#}")));
    Err(if is_partial { Partial(format!("{last:#}")).into() } else { last })
}

fn refresh_one(service: &'static Service, paths: &Paths, waiter: &mut Waiter) -> anyhow::Result<()> {
    let (spool, open) = (Spool::new(paths, service), || Archive::open(&paths.archive_dir()));
    let import = |waiter: &mut Waiter| match spool.waiting().is_empty() && !waiter.has_job(&spool.import())? {
        true => Ok(()),
        false => waiter.run(&spool.import(), "Importing"),
    };
    let before = open()?.paths_of(service.source)?;
    import(waiter)?;
    let job = queue_refresh(service, waiter.queue())?;
    let fetched = waiter.finish(job, "Fetching");
    // What came before a failure is archived all the same.
    import(waiter)?;
    if open()?.is_behind(Settings::load(paths)?.search_paused)? {
        waiter.run(&Job::Index, "Indexing")?;
    }
    let after = open()?.paths_of(service.source)?;
    let changed: HashSet<_> =
        after.difference(&before).filter_map(|path| Some(SnapshotPath::parse(path)?.id)).collect();
    if !changed.is_empty() {
        writeln!(stdout(), "{}: imported {}.", service.source, counted(changed.len() as u64, "conversation"))?;
    } else if fetched.is_ok() {
        writeln!(stdout(), "{}: nothing new.", service.source)?;
    }
    fetched
}
