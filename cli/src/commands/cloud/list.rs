use std::io::{Write, stdout};

use hansard_archive::Failure;
use hansard_config::{Account, Paths};
use hansard_harnesses::cloud::{SERVICES, Service};
use hansard_queue::{CloudTime, Queue, State};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::output::{local_minute, print_json, table};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row {
    service: &'static str,
    source: &'static str,
    enabled: bool,
    every_seconds: u32,
    url: String,
    organization: Option<String>,
    user: Option<String>,
    last_refresh: Option<Timestamp>,
    /// Of trouble that has not ended.
    last_error: Option<String>,
}

pub fn run(args: &Args, paths: &Paths) -> anyhow::Result<()> {
    let queue = paths.queue_dir().exists().then(|| Queue::open(&paths.queue_dir())).transpose()?;
    let rows = SERVICES.into_iter().map(|service| row(service, paths, queue.as_ref()));
    let rows = rows.collect::<anyhow::Result<Vec<_>>>()?;
    if args.json {
        return print_json(&rows);
    }
    table(&["SERVICE", "SOURCE", "STATE", "EVERY", "LAST REFRESH", "LAST ERROR"], rows.iter().map(cells).collect())?;
    if rows.iter().all(|row| !row.enabled) {
        writeln!(stdout(), "To turn one on, run: hansard cloud enable SERVICE")?;
    } else if hansard_scheduler::watcher_pid(paths).is_none() {
        writeln!(stdout(), "Refreshes need the watcher. To start it, run: hansard watcher start")?;
    }
    Ok(())
}

/// The trouble that a service is in, with its address for a path.
pub fn failure(service: &Service, paths: &Paths) -> anyhow::Result<Option<Failure>> {
    let queue = paths.queue_dir().exists().then(|| Queue::open(&paths.queue_dir())).transpose()?;
    let Row { url, last_error, .. } = row(service, paths, queue.as_ref())?;
    Ok(last_error.map(|error| Failure { path: url.into(), error }))
}

fn row(service: &Service, paths: &Paths, queue: Option<&Queue>) -> anyhow::Result<Row> {
    let (source, enabled) = (service.source, Account::exists(paths, service.source));
    let (account, damage) = match Account::load(paths, source) {
        Ok(account) => (account, None),
        Err(error) => (None, Some(error.to_string())),
    };
    let (url, organization, user) =
        account.map(|account| (account.url, account.organization, account.user)).unwrap_or_default();
    let mut jobs = queue.filter(|_| enabled).map(Queue::all).transpose()?.unwrap_or_default();
    jobs.retain(|job| job.refreshes(source));
    let troubled = jobs.iter().find(|job| job.state == State::Retrying).or(jobs.first());
    Ok(Row {
        service: service.short_name,
        source,
        enabled,
        every_seconds: service.glance_every.unwrap_or(service.sweep_every).as_secs().try_into()?,
        url: url.unwrap_or_else(|| service.url.to_owned()),
        organization,
        user,
        last_refresh: queue.map(|queue| queue.cloud_time(source, CloudTime::Refreshed)).transpose()?.flatten(),
        last_error: damage.or_else(|| troubled?.error.clone()),
    })
}

fn cells(row: &Row) -> Vec<String> {
    let state = if row.enabled { "on" } else { "off" };
    let every = format!("{:#}", SignedDuration::from_secs(row.every_seconds.into()));
    let error = row.last_error.as_deref().unwrap_or_default().trim_start_matches(&format!("{}: ", row.source));
    [row.service, row.source, state, &every, &local_minute(row.last_refresh), error].map(str::to_owned).into()
}
