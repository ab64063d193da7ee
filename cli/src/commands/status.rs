//! `hansard status`

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use hansard_archive::{Archive, Failure, Problem, Status};
use hansard_config::{Access, Paths, Settings};
use hansard_queue::{Queue, State};
use hansard_scheduler::{LoginStatus, Service, followed_homes, obstacle};
use indicatif::DecimalBytes;
use serde::Serialize;

use super::watcher::{WatcherStatus, describe_login};
use crate::output::{counted, local_minute, plain, print_json, stdout};

#[derive(clap::Args, Default)]
pub struct Args {
    /// List every damaged line and unknown record, with its file
    #[arg(long)]
    problems: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
pub struct Report {
    pub watcher: WatcherStatus,
    pub login: LoginStatus,
    pub waiting_for_access: BTreeSet<PathBuf>,
    folder: PathBuf,
    sessions: u64,
    pub archive: Status,
    pub sources: Vec<SourceReport>,
    pub search_paused: bool,
    pub jobs: Jobs,
    pub failures: Vec<Failure>,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
pub struct SourceReport {
    pub source: &'static str,
    pub folder: PathBuf,
    pub found: bool,
    sessions: u64,
}

#[derive(Default, Serialize)]
pub struct Jobs {
    pub paused: bool,
    unfinished: u64,
    /// The errors of those that are backing off.
    pub errors: Vec<String>,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let report = report(paths)?;
    if args.json {
        return print_json(&report);
    }
    let mut out = stdout();
    for (name, text) in lines(&report) {
        writeln!(out, "{name:<16} {}", plain(&text))?;
    }
    for problem in report.problems.iter().filter(|_| args.problems) {
        writeln!(out, "{}", plain(&describe_problem(problem)))?;
    }
    Ok(out.flush()?)
}

pub fn report(paths: &Paths) -> anyhow::Result<Report> {
    let (settings, archive) = (Settings::load(paths)?, Archive::open(&paths.archive_dir())?);
    let (stats, status, access) = (archive.totals()?, archive.status()?, Access::new(&settings));
    let homes = followed_homes(&settings)?;
    let places = homes.iter().filter_map(|home| obstacle(home, &access));
    let waiting_for_access = places
        .chain(status.waiting_folders.iter().filter_map(|folder| access.obstacle(folder)))
        .map(Path::to_owned)
        .collect();
    let sources = homes.into_iter().map(|home| {
        let source = home.harness.name();
        let sessions =
            stats.sources.iter().find(|stats| stats.source == source).map_or(0, |stats| stats.totals.sessions);
        SourceReport {
            source,
            found: obstacle(&home, &access).is_some() || home.is_in_use(),
            folder: home.dir,
            sessions,
        }
    });
    let mut jobs = Jobs::default();
    if paths.queue_dir().exists() {
        let queue = Queue::open(&paths.queue_dir())?;
        let unfinished = queue.unfinished()?;
        (jobs.paused, jobs.unfinished) = (queue.is_paused()?, unfinished.len() as u64);
        jobs.errors =
            unfinished.into_iter().filter(|job| job.state == State::Retrying).filter_map(|job| job.error).collect();
    }
    Ok(Report {
        watcher: WatcherStatus::read(paths),
        folder: paths.archive_dir(),
        sessions: stats.totals.sessions,
        archive: status,
        login: Service::new(paths).login()?,
        waiting_for_access,
        sources: sources.collect(),
        search_paused: settings.search_paused,
        jobs,
        failures: [archive.failures()?, archive.memory_failures()?].concat(),
        problems: archive.problems()?,
    })
}

fn lines(report: &Report) -> Vec<(&'static str, String)> {
    let Report { archive, jobs, .. } = report;
    let mut lines = vec![("Watcher", report.watcher.describe())];
    lines.extend(report.watcher.notes());
    lines.push(("Start at login", describe_login(&report.login)));
    lines.push((
        "Archive",
        match archive.files {
            0 => "empty; `hansard init` starts archiving".to_owned(),
            files => format!(
                "{} in {}, {} in {}",
                counted(report.sessions, "session"),
                counted(files, "file"),
                DecimalBytes(archive.stored_bytes),
                report.folder.display()
            ),
        },
    ));
    lines.extend(archive.last_activity.map(|time| ("Last activity", local_minute(Some(time)))));
    for homes in report.sources.chunk_by(|one, next| one.source == next.source) {
        let found: Vec<_> = homes.iter().filter(|home| home.found).map(|home| home.folder.to_string_lossy()).collect();
        let place = if found.is_empty() { "not on this machine".to_owned() } else { found.join(" and ") };
        if homes[0].sessions > 0 || !found.is_empty() {
            lines.push((homes[0].source, format!("{}, {place}", counted(homes[0].sessions, "session"))));
        }
    }
    let behind = counted(archive.sessions_to_index, "session");
    lines.push((
        "Search",
        match (report.search_paused, archive.sessions_to_index) {
            (true, _) => {
                format!("updates are paused, {behind} behind; `hansard config set search.paused false` resumes them")
            }
            (false, 0) if archive.files_to_import + archive.files_to_refresh == 0 => "up to date".to_owned(),
            (false, 0) => "catching up".to_owned(),
            (false, _) => format!("{behind} behind"),
        },
    ));
    lines.extend(
        (archive.files_to_import > 0)
            .then(|| ("Import", format!("{} to go", counted(archive.files_to_import, "file")))),
    );
    lines.extend(
        report.waiting_for_access.iter().map(|place| {
            ("Waiting", format!("for access to {}; `hansard doctor` says how to allow it", place.display()))
        }),
    );
    lines.extend(
        archive
            .unreadable_packs
            .iter()
            .map(|pack| ("Damaged", format!("{} cannot be read, so what it holds is missing", pack.display()))),
    );
    let paused = if jobs.paused { "; paused until `hansard jobs resume`" } else { "" };
    lines.push(("Jobs", format!("{} unfinished{paused}", jobs.unfinished)));
    let of_files = |error: &&String| !report.failures.iter().any(|failure| error.ends_with(&failure.error));
    lines.extend(jobs.errors.iter().filter(of_files).take(3).map(|error| ("Failing", error.clone())));
    lines.extend(
        report.failures.iter().map(|failure| ("Failing", format!("{}: {}", failure.path.display(), failure.error))),
    );
    let count = |is_damage| {
        report.problems.iter().filter(|problem| problem.is_damage == is_damage).map(|problem| problem.count).sum()
    };
    if !report.problems.is_empty() {
        let (damaged, unknown) = (counted(count(true), "damaged line"), counted(count(false), "unknown record"));
        lines.push(("Not read", format!("{damaged} and {unknown}, kept in the originals; --problems lists them")));
    }
    lines
}

pub fn describe_problem(problem: &Problem) -> String {
    let more = if problem.count > 1 { format!(" ({} in all)", problem.count) } else { String::new() };
    format!("{}:{}: {}{more}", problem.path.display(), problem.line, problem.detail)
}
