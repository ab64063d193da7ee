//! `hansard sources`

use std::io::{Write, stdout};
use std::path::PathBuf;

use hansard_archive::{Archive, Failure, Filter};
use hansard_config::{Access, Account, Paths, Settings};
use hansard_harnesses::{Harness, cloud};
use hansard_scheduler::{followed_sources, homes_of, obstacle, watcher_pid};
use jiff::Timestamp;
use serde::Serialize;

use crate::output::{counted, local_minute, plain, print_json, table};

#[derive(clap::Args)]
pub struct Args {
    /// Also list the agents that are not on this machine
    #[arg(long)]
    all: bool,
    /// Print JSON, of every source
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Source {
    source: &'static str,
    name: &'static str,
    cloud: bool,
    /// Whether it has a folder here, or in the cloud is turned on.
    installed: bool,
    /// Whether the settings ask for it.
    followed: bool,
    /// Whether a running watcher follows it and may read it.
    watched: bool,
    waiting_for_access: bool,
    folders: Vec<PathBuf>,
    sessions: u64,
    last_activity: Option<Timestamp>,
    failing: Vec<Failure>,
    damaged_lines: u64,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let sources = gather(paths)?;
    if args.json {
        return print_json(&sources);
    }
    let (shown, others): (Vec<_>, Vec<_>) =
        sources.iter().partition(|source| args.all || source.installed || source.sessions > 0);
    let rows = shown.iter().map(|source| {
        let folders: Vec<_> = source.folders.iter().map(|folder| folder.to_string_lossy()).collect();
        let (sessions, last) = (source.sessions.to_string(), local_minute(source.last_activity));
        vec![source.source.into(), source.name.into(), state(source), sessions, last, folders.join(", ")]
    });
    match shown.is_empty() {
        true => writeln!(stdout(), "No agent has a folder on this machine yet.")?,
        false => table(&["SOURCE", "AGENT", "STATE", "SESSIONS", "LAST ACTIVITY", "FOLDERS"], rows.collect())?,
    }
    for source in &shown {
        for Failure { path, error } in &source.failing {
            writeln!(stdout(), "{}", plain(&format!("{} is failing: {}: {error}", source.source, path.display())))?;
        }
        if source.damaged_lines > 0 {
            let lines = counted(source.damaged_lines, "damaged line");
            writeln!(stdout(), "{} has {lines}; `hansard status --problems` lists them", source.source)?;
        }
    }
    if !others.is_empty() {
        writeln!(
            stdout(),
            "Not here or not turned on: {}",
            others.iter().map(|source| source.source).collect::<Vec<_>>().join(", ")
        )?;
    }
    Ok(())
}

fn state(source: &Source) -> String {
    let state = match source {
        Source { installed: false, cloud: true, .. } => "off",
        Source { installed: false, .. } => "not installed",
        Source { followed: false, .. } => "not followed",
        Source { waiting_for_access: true, .. } => "waiting for access",
        Source { watched: false, .. } => "no watcher",
        Source { .. } => "watched",
    };
    if source.failing.is_empty() { state.to_owned() } else { format!("{state}, failing") }
}

fn gather(paths: &Paths) -> anyhow::Result<Vec<Source>> {
    let (settings, archive) = (Settings::load(paths)?, Archive::open(&paths.archive_dir())?);
    let (access, followed, has_watcher) =
        (Access::new(&settings), followed_sources(&settings)?, watcher_pid(paths).is_some());
    let (stats, failures, problems) = (archive.totals()?, archive.failures()?, archive.problems()?);
    let describe = |harness: &'static dyn Harness| {
        let (source, service) = (harness.name(), cloud::service(harness.name()));
        let mut homes = homes_of(&[harness], &settings)?;
        homes.extend(archive.homes_in_projects(&[harness], |folder| access.obstacle(folder).is_none())?);
        homes.retain(|home| obstacle(home, &access).is_some() || home.is_in_use());
        let waiting_for_access = homes.iter().any(|home| obstacle(home, &access).is_some());
        let is_own = |path: &PathBuf| {
            homes.iter().any(|home| {
                home.classify(&home.main_file(path)).is_some() || home.folders().any(|folder| path.starts_with(folder))
            })
        };
        let installed = !homes.is_empty() || service.is_some() && Account::exists(paths, source);
        let followed = if service.is_some() { installed } else { followed.iter().any(|other| other.name() == source) };
        let sessions =
            stats.sources.iter().find(|stats| stats.source == source).map_or(0, |stats| stats.totals.sessions);
        let own = Filter { sources: vec![source.to_owned()], ..Filter::default() };
        let newest = (sessions > 0).then(|| archive.sessions(&own, true, Some(1))).transpose()?;
        let mut failing: Vec<_> = failures.iter().filter(|failure| is_own(&failure.path)).cloned().collect();
        failing.extend(service.map(|service| super::cloud::failure(service, paths)).transpose()?.flatten());
        Ok(Source {
            source,
            name: harness.label(),
            cloud: service.is_some(),
            installed,
            followed,
            watched: installed && followed && has_watcher && !waiting_for_access,
            waiting_for_access,
            sessions,
            last_activity: newest.and_then(|sessions| sessions.first()?.updated_at),
            failing,
            damaged_lines: problems
                .iter()
                .filter(|problem| problem.is_damage && is_own(&problem.path))
                .map(|problem| problem.count)
                .sum(),
            folders: homes.iter().map(|home| home.dir.clone()).collect(),
        })
    };
    hansard_harnesses::every().map(describe).collect()
}
