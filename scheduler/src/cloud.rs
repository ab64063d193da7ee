//! When each cloud service that is turned on is refreshed. No key is read here.

use std::time::Duration;

use hansard_config::{Account, Paths};
use hansard_harnesses::cloud::{SERVICES, Service};
use hansard_queue::{CloudTime, Error, Job, Priority, Queue, Refresh};
use jiff::Timestamp;

pub fn enabled_services(paths: &Paths) -> impl Iterator<Item = &'static Service> {
    SERVICES.into_iter().filter(|service| Account::exists(paths, service.source))
}

/// When a refresh was last pushed, and when the next is due.
pub fn cloud_runs(service: &Service, queue: &Queue) -> Result<(Option<Timestamp>, Timestamp), Error> {
    let (now, mut last, mut next) = (Timestamp::now(), None, Timestamp::MAX);
    for (which, period) in periods(service) {
        let pushed = queue.cloud_time(service.source, which)?;
        (last, next) = (last.max(pushed), next.min(next_after(pushed, period, now)));
    }
    Ok((last, next))
}

pub(crate) fn push_due(paths: &Paths, queue: &Queue, now: Timestamp) -> Result<(), Error> {
    for service in enabled_services(paths) {
        let source = service.source;
        // In both cases the job that met the trouble is still in the queue, and knows when to try again.
        let waits = queue.cloud_time(source, CloudTime::Refused)?.is_some()
            || queue.cloud_time(source, CloudTime::HeldUntil)?.is_some_and(|until| until > now);
        let unfinished = queue.unfinished()?;
        if waits && unfinished.iter().any(|record| record.refreshes(source)) {
            continue;
        }
        let mut has_pushed = false;
        for (which, period) in periods(service) {
            if next_after(queue.cloud_time(source, which)?, period, now) > now {
                continue;
            }
            queue.set_cloud_time(source, which, Some(now))?;
            let job = Job::Cloud(Refresh { source: source.to_owned(), every_page: which == CloudTime::Sweep });
            if !has_pushed && !unfinished.iter().any(|record| record.job.as_ref() == Some(&job)) {
                queue.push(&job, Priority::Idle)?;
                has_pushed = true;
            }
        }
    }
    Ok(())
}

/// The sweep is first, as it makes a glance at the same time needless.
fn periods(service: &Service) -> impl Iterator<Item = (CloudTime, Duration)> {
    let glance = service.glance_every.map(|period| (CloudTime::Glance, period));
    [(CloudTime::Sweep, service.sweep_every)].into_iter().chain(glance)
}

/// The next whole multiple of the period, so that late ticks do not add up.
fn next_after(last: Option<Timestamp>, period: Duration, now: Timestamp) -> Timestamp {
    let seconds = period.as_secs().cast_signed();
    // A last run in the future means that the clock was put back.
    let next = last.filter(|last| *last <= now).map(|last| (last.as_second() / seconds + 1) * seconds);
    next.and_then(|next| Timestamp::from_second(next).ok()).unwrap_or(now)
}

#[cfg(test)]
mod tests {
    use hansard_config::Secret;

    use super::*;

    /// The jobs of twelve hours of ticks, each of which is cancelled at once.
    fn pushed_with(sources: &[&str]) -> Vec<Refresh> {
        let scratch = tempfile::TempDir::new().unwrap();
        let paths = Paths::at(scratch.path());
        let queue = Queue::open(&paths.queue_dir()).unwrap();
        let account = Account { key: Secret::new("made-up-key").unwrap(), url: None, organization: None, user: None };
        sources.iter().for_each(|source| account.save(&paths, source).unwrap());
        let mut pushed = Vec::new();
        for tick in 0..12 * 120 {
            push_due(&paths, &queue, Timestamp::from_second(86_400 + tick * 30).unwrap()).unwrap();
            for record in queue.unfinished().unwrap() {
                queue.cancel(record.id).unwrap();
                let Some(Job::Cloud(refresh)) = record.job else { panic!("{record:?}") };
                pushed.push(refresh);
            }
        }
        pushed
    }

    #[test]
    fn cursor_is_due_every_minute_and_the_others_every_six_hours() {
        assert_eq!(pushed_with(&[]), []);
        let pushed = pushed_with(&SERVICES.map(|service| service.source));
        let counts = SERVICES.map(|service| {
            let own = || pushed.iter().filter(|refresh| refresh.source == service.source);
            (service.short_name, own().count(), own().filter(|refresh| refresh.every_page).count())
        });
        assert_eq!(counts, [("cursor", 720, 12), ("devin", 2, 2), ("jules", 2, 2), ("copilot", 2, 2), ("codex", 2, 2)]);
    }
}
