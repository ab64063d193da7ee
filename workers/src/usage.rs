//! Samples plan usage. A round runs beside the lane, so that a slow agent holds up no other job.

use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{fs, io};

use hansard_archive::usage::{Hold, Taken, Usage, Warning, activity};
use hansard_archive::{Control, mask};
use hansard_config::Paths;
use hansard_harnesses::Home;
use hansard_harnesses::limits::{self, Conditions, Gap, Meter, Outcome};
use hansard_queue::{Job, JobId, Notice, NoticeKind, Priority, Queue, SourceRoot};
use jiff::Timestamp;

use crate::{Error, Pulse, Reached, Workshop, import};

const TURN: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(5);

/// They outlast the turns of their jobs. Only one is unfinished at a time.
static ROUNDS: Mutex<BTreeMap<JobId, JoinHandle<Result<(), Error>>>> = Mutex::new(BTreeMap::new());

pub fn run(roots: &[SourceRoot], workshop: &mut Workshop, pulse: &Pulse) -> Result<Reached, Error> {
    let (mut rounds, start) = (ROUNDS.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
    while start.elapsed() < TURN {
        if !rounds.values().all(JoinHandle::is_finished) {
            thread::sleep(LOOK_EVERY);
        } else if let Some(round) = rounds.remove(&pulse.job) {
            return round.join().unwrap_or_else(|panic| resume_unwind(panic)).map(|()| Reached::End);
        } else if workshop.settings.track_usage == Some(true) {
            let mut homes = import::homes(roots)?;
            homes.retain(|home| pulse.may_enter(&home.dir));
            let (paths, queue) = (workshop.paths.clone(), workshop.queue.clone());
            rounds.insert(pulse.job, thread::spawn(move || round(&homes, &paths, &queue)));
        } else {
            return Ok(Reached::End);
        }
    }
    Ok(Reached::EndOfTurn)
}

fn round(homes: &[Home], paths: &Paths, queue: &Queue) -> Result<(), Error> {
    let (usage, now) = (Usage::at(&paths.archive_dir()), Timestamp::now());
    let folder = &paths.run_dir().join("probe");
    let failure = |error: io::Error| hansard_archive::Failure { path: folder.clone(), error: error.to_string() };
    let _ = fs::remove_dir_all(folder);
    fs::create_dir_all(folder).map_err(|error| Error::File(failure(error)))?;
    let taken = thread::scope(|scope| {
        let mut looks = Vec::new();
        for (home, meter) in homes.iter().filter_map(|home| Some((home, home.harness.meter()?))) {
            let hold = usage.hold_on(home)?;
            looks.push(scope.spawn(move || look(home, meter, &hold, folder, paths, now)));
        }
        let taken = looks.into_iter().map(|look| look.join().unwrap_or_else(|panic| resume_unwind(panic)));
        Ok::<Vec<_>, Error>(taken.collect())
    })?;
    for warning in usage.record(&taken, now)? {
        queue.push(&Job::Notify(notice(warning)), Priority::Requested)?;
    }
    Ok(())
}

fn look(home: &Home, meter: &dyn Meter, hold: &Hold, folder: &Path, paths: &Paths, now: Timestamp) -> Taken {
    let conditions = Conditions { folder, umask: crate::umask::users(), refused: hold.refused.as_deref() };
    let outcome = match hold.gap(now) {
        Some(gap) => Outcome { account: None, credential: None, result: Err(gap) },
        None => limits::sample(meter, &home.dir, &conditions),
    };
    let mut taken = Taken { home: home.clone(), outcome, activity: None };
    if meter.counts_activity() && taken.outcome.result.is_ok() {
        match activity(&paths.archive_dir(), home.harness.name(), now) {
            Ok(None) => taken.outcome.result = Err(Gap::NothingArchived),
            Ok(counts) => taken.activity = counts,
            Err(error) => taken.outcome.result = Err(Gap::Failed(error.to_string())),
        }
    }
    taken
}

fn notice(Warning { key, harness, account, window }: Warning) -> Notice {
    let title = format!("{}: {}% of the {} limit is used", harness.label(), window.used_percent.floor(), window.name);
    let reset = window.resets_at.map_or("No reset time is given.".to_owned(), |time| {
        time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("It resets on %F at %R.").to_string()
    });
    let body = account.map_or(reset.clone(), |account| format!("Account {account}. {reset}"));
    Notice { kind: NoticeKind::Limit, key, title: mask(&title).into_owned(), body: mask(&body).into_owned() }
}
