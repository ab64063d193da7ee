//! `hansard status`

use std::io::Write;
use std::path::PathBuf;

use hansard_archive::{Archive, Failure, Problem, Status};
use hansard_config::{Paths, Settings};
use hansard_queue::{Queue, State};
use hansard_scheduler::followed_homes;
use indicatif::DecimalBytes;
use serde::Serialize;

use super::watcher::WatcherStatus;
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
struct Report {
    watcher: WatcherStatus,
    folder: PathBuf,
    sessions: u64,
    archive: Status,
    sources: Vec<SourceReport>,
    search_paused: bool,
    jobs: Jobs,
    failures: Vec<Failure>,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
struct SourceReport {
    source: &'static str,
    folder: PathBuf,
    found: bool,
    sessions: u64,
}

#[derive(Default, Serialize)]
struct Jobs {
    paused: bool,
    unfinished: u64,
    /// The errors of those that are backing off.
    errors: Vec<String>,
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

fn report(paths: &Paths) -> anyhow::Result<Report> {
    let (settings, archive) = (Settings::load(paths)?, Archive::open(&paths.archive_dir())?);
    let stats = archive.stats(&[])?;
    let sources = followed_homes(&settings)?.into_iter().map(|home| {
        let source = home.harness.name();
        let sessions =
            stats.sources.iter().find(|stats| stats.source == source).map_or(0, |stats| stats.totals.sessions);
        SourceReport { source, found: home.dir.is_dir(), folder: home.dir, sessions }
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
        archive: archive.status()?,
        sources: sources.collect(),
        search_paused: settings.search_paused,
        jobs,
        failures: archive.failures()?,
        problems: archive.problems()?,
    })
}

fn lines(report: &Report) -> Vec<(&'static str, String)> {
    let Report { archive, jobs, .. } = report;
    let mut lines = vec![("Watcher", report.watcher.describe())];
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
    for source in &report.sources {
        let state = if source.found { "" } else { " (not there)" };
        lines.push((
            source.source,
            format!("{}, {}{state}", counted(source.sessions, "session"), source.folder.display()),
        ));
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
    let waiting = [("Import", archive.files_to_import), ("Archive refresh", archive.files_to_refresh)];
    lines.extend(
        waiting
            .into_iter()
            .filter(|(_, files)| *files > 0)
            .map(|(name, files)| (name, format!("{} to go", counted(files, "file")))),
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
