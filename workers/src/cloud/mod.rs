//! Fetches a cloud service's changed conversations into its spool, from which an ordinary import takes them.

mod pass;
mod spool;

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use hansard_archive::{Control, Exclusions};
use hansard_config::{Account, Paths};
use hansard_harnesses::cloud::{self, Service};
use hansard_queue::{CloudTime, Import, Job, JobId, Lane, Priority, Queue, Refresh, Verdict};
use jiff::Timestamp;

use crate::{Pulse, Reached, Workshop};
use pass::Pass;
pub use spool::Spool;

/// After this long, what was fetched is handed to an import, and any other job that is due gets a turn.
const SLICE: Duration = Duration::from_secs(3);
/// A service that asks for a longer wait is waited for in the queue.
const LONGEST_WAIT_IN_PLACE: Duration = Duration::from_secs(15);
/// A refusal can end without a new key, as when a plan is renewed.
const AFTER_REFUSAL: Duration = Duration::from_hours(24);

/// The refreshes that have given way to other jobs. One that is lost with its worker starts again from the first page.
#[derive(Default)]
pub struct Passes(HashMap<JobId, Pass>);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{cause}; to give a new key, run: hansard cloud enable {short_name}")]
    Refused { cause: cloud::Error, short_name: &'static str },
    #[error("too many requests; the service wants none before {0:.0}")]
    Held(Timestamp),
    #[error("stopped after {} minutes", cloud::TIME_LIMIT.as_secs() / 60)]
    OutOfTime,
    #[error("{count} could not be fetched; the first was {first}")]
    Incomplete { count: usize, first: String },
    #[error("{}: {cause}", path.display())]
    Spool { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Service(#[from] cloud::Error),
    #[error(transparent)]
    Account(#[from] hansard_config::Error),
    /// Apart from the worker's own error of this kind, which would have this lane write to the archive.
    #[error(transparent)]
    Archive(#[from] hansard_archive::Error),
    #[error(transparent)]
    Queue(#[from] hansard_queue::Error),
}

impl Error {
    pub fn verdict(&self, source: &str) -> Verdict {
        let error = format!("{source}: {self}");
        match self {
            Error::Refused { .. } => Verdict::NotBefore(after(AFTER_REFUSAL), error),
            Error::Held(until) => Verdict::NotBefore(*until, error),
            _ => Verdict::Failed(error),
        }
    }
}

fn after(wait: Duration) -> Timestamp {
    Timestamp::now().checked_add(wait).unwrap_or(Timestamp::MAX)
}

pub fn run(refresh: &Refresh, workshop: &mut Workshop, pulse: &Pulse) -> Result<Reached, crate::Error> {
    let Some(service) = cloud::service(&refresh.source) else {
        return Err(crate::Error::NoService(refresh.source.clone()));
    };
    let exclusions = &workshop.exclusions();
    let (paths, queue, passes) = (&workshop.paths, &workshop.queue, &mut workshop.passes.0);
    let unfinished = queue.unfinished()?;
    passes.retain(|job, _| unfinished.iter().any(|record| record.id == *job));

    let mut pass = passes.remove(&pulse.job);
    let result = Turn { service, every_page: refresh.every_page, paths, exclusions, queue, pulse }.take(&mut pass);
    match &result {
        Ok(Reached::Checkpoint | Reached::EndOfTurn) | Err(Error::Held(_)) => {
            passes.extend(pass.map(|pass| (pulse.job, pass)));
        }
        Err(Error::Refused { .. }) => {
            queue.set_cloud_time(service.source, CloudTime::Refused, Some(Timestamp::now()))?
        }
        Err(Error::Archive(error)) if error.needs_new_catalogue() => drop(queue.push(&Job::Index, Priority::Routine)?),
        _ => {}
    }
    result.map_err(|error| crate::Error::Cloud(service.source, error))
}

/// Deletes the spooled files that an import has archived. They are plain text, and nothing else would.
pub fn tidy_after(import: &Import, workshop: &Workshop) -> Result<(), crate::Error> {
    for root in &import.roots {
        let spool = cloud::service(&root.source).map(|service| Spool::new(&workshop.paths, service));
        if let Some(spool) = spool.filter(|spool| spool.home.dir == root.dir) {
            spool
                .tidy(&workshop.exclusions())
                .map_err(|error| crate::Error::Cloud(spool.home.harness.name(), error))?;
        }
    }
    Ok(())
}

/// Deletes the spooled files of sessions that were just forgotten.
pub fn tidy_all(workshop: &Workshop) -> Result<(), crate::Error> {
    cloud::SERVICES.into_iter().try_for_each(|service| {
        let tidied = Spool::new(&workshop.paths, service).tidy(&workshop.exclusions());
        tidied.map_err(|error| crate::Error::Cloud(service.source, error))
    })
}

/// One stay of a job in the worker.
struct Turn<'a> {
    service: &'static Service,
    every_page: bool,
    paths: &'a Paths,
    exclusions: &'a Exclusions,
    queue: &'a Queue,
    pulse: &'a Pulse,
}

impl Turn<'_> {
    fn take(&self, pass: &mut Option<Pass>) -> Result<Reached, Error> {
        let spool = Spool::new(self.paths, self.service);
        loop {
            let reached = self.slice(pass, &spool);
            // Whatever became of the slice, and also for files that an earlier job left.
            if !spool.waiting().is_empty() {
                self.queue.push(&spool.import(), Priority::Routine)?;
            }
            if !matches!(reached, Ok(Reached::EndOfTurn)) || self.queue.has_due(Lane::Tasks)? {
                return reached;
            }
        }
    }

    fn slice(&self, pass: &mut Option<Pass>, spool: &Spool) -> Result<Reached, Error> {
        let source = self.service.source;
        let Some(account) = Account::load(self.paths, source)? else { return Ok(Reached::End) };
        let pass = match pass.take().filter(|pass| pass.account == account) {
            Some(begun) => pass.insert(begun),
            None => pass.insert(Pass::new(self.service, account, self.every_page)?),
        };
        let mut known = spool.known(self.exclusions)?;
        let (start, mut held_until) = (Instant::now(), self.queue.cloud_time(source, CloudTime::HeldUntil)?);
        while start.elapsed() < SLICE {
            // Each request has a limit on silence of its own, so waiting for one is no stall.
            self.pulse.progress(0, 0);
            if self.pulse.should_yield() {
                return Ok(Reached::Checkpoint);
            }
            if let Some(until) = held_until.filter(|until| *until > after(LONGEST_WAIT_IN_PLACE)) {
                return Err(Error::Held(until));
            }
            let may_ask = held_until.is_none_or(|until| until <= Timestamp::now());
            match pass.advance(spool, &mut known, may_ask) {
                Ok(false) => {}
                Ok(true) => {
                    self.queue.set_cloud_time(source, CloudTime::Refused, None)?;
                    self.queue.set_cloud_time(source, CloudTime::Refreshed, Some(Timestamp::now()))?;
                    return pass.outcome().map(|()| Reached::End);
                }
                Err(Error::Held(until)) => {
                    held_until = Some(until);
                    self.queue.set_cloud_time(source, CloudTime::HeldUntil, held_until)?;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(Reached::EndOfTurn)
    }
}
