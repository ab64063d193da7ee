//! `hansard doctor`

use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::ensure;
use hansard_config::{Access, Paths, Settings};
use hansard_queue::{Queue, State};
use hansard_scheduler::{Login, RELEASE, Wish, followed_homes, obstacle};
use indicatif::DecimalBytes;
use serde::Serialize;

use super::status::{self, Report};
use super::watcher::describe_login;
use crate::output::{counted, plain, print_json, quoted, stdout};

const WATCH_LIMIT: &str = "/proc/sys/fs/inotify/max_user_watches";
const MORE_WATCHES: &str =
    "sudo sysctl fs.inotify.max_user_watches=1048576 fs.inotify.max_user_instances=1024 && hansard watcher restart";

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    ok: bool,
    detail: String,
    /// The command that mends it.
    fix: Option<String>,
}

fn fine(check: &'static str, detail: impl Into<String>) -> Finding {
    Finding { check, ok: true, detail: detail.into(), fix: None }
}

fn problem(check: &'static str, detail: impl Into<String>, fix: impl Into<String>) -> Finding {
    Finding { check, ok: false, detail: detail.into(), fix: Some(fix.into()) }
}

/// The problems, or one line to say that there are none.
fn or_fine(
    problems: impl IntoIterator<Item = Finding>,
    check: &'static str,
    detail: impl Into<String>,
) -> Vec<Finding> {
    Some(problems.into_iter().collect::<Vec<_>>())
        .filter(|found| !found.is_empty())
        .unwrap_or_else(|| vec![fine(check, detail)])
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let findings = examine(paths)?;
    if args.json {
        print_json(&findings)?;
    } else {
        let mut out = stdout();
        for Finding { check, ok, detail, fix } in &findings {
            writeln!(out, "{:<8} {check:<14} {}", if *ok { "ok" } else { "PROBLEM" }, plain(detail))?;
            fix.iter().try_for_each(|fix| writeln!(out, "{:<23} run: {}", "", plain(fix)))?;
        }
        out.flush()?;
    }
    let problems = findings.iter().filter(|finding| !finding.ok).count();
    ensure!(problems == 0, "{} found", counted(problems as u64, "problem"));
    Ok(())
}

fn examine(paths: &Paths) -> anyhow::Result<Vec<Finding>> {
    let mut findings = vec![match Command::new("git").arg("--version").output() {
        Ok(output) if output.status.success() => fine("dependencies", String::from_utf8_lossy(&output.stdout).trim()),
        _ => problem(
            "dependencies",
            "git is missing, so Claude Code sessions get no remote",
            "xcode-select --install, or sudo apt install git",
        ),
    }];
    let settings = match Settings::load(paths)
        .map_err(anyhow::Error::from)
        .and_then(|settings| Ok(followed_homes(&settings).map(|_| settings)?))
    {
        Ok(settings) => settings,
        Err(error) => {
            return Ok(findings
                .into_iter()
                .chain([problem(
                    "settings",
                    format!("{error:#}"),
                    format!("$EDITOR {}", quoted(&paths.settings_file())),
                )])
                .collect());
        }
    };
    findings.push(disk(paths, &settings));
    match status::report(paths) {
        Ok(report) => {
            findings.extend(
                [
                    sources(&report, &settings),
                    watches(&report, &settings)?,
                    archive(&report),
                    queue(paths, &report)?,
                    service(&report),
                ]
                .into_iter()
                .flatten(),
            );
        }
        Err(error) => findings.push(problem("archive", format!("{error:#}"), "hansard rebuild")),
    }
    Ok(findings)
}

fn disk(paths: &Paths, settings: &Settings) -> Finding {
    let reserve = settings.free_space_reserve;
    match paths.archive_dir().ancestors().find_map(|folder| hansard_archive::free_space(folder).ok()).unwrap_or(0) {
        free if free >= reserve => fine("disk", format!("{} free", DecimalBytes(free))),
        free => problem(
            "disk",
            format!(
                "{} free, so imports pause until there are {}; make room, or lower the reserve",
                DecimalBytes(free),
                DecimalBytes(reserve)
            ),
            format!("hansard config set imports.freeSpaceReserveMb {} && hansard import", free >> 21),
        ),
    }
}

fn sources(report: &Report, settings: &Settings) -> Vec<Finding> {
    let found = report
        .sources
        .iter()
        .filter(|source| source.found)
        .map(|source| fine("sources", format!("{} in {}", source.source, source.folder.display())));
    let mut findings: Vec<_> = found.collect();
    if findings.is_empty() {
        findings.push(problem("sources", "no followed agent has a folder here yet", "hansard config sources edit"));
    }
    for place in &report.waiting_for_access {
        let allowed: Vec<_> =
            settings.allowed_folders.iter().chain([place]).map(|folder| folder.to_string_lossy()).collect();
        let list = serde_json::to_string(&allowed).unwrap_or_default();
        let fix = format!("hansard config set access.allowedFolders {}", quoted(Path::new(&list)));
        findings.push(problem(
            "sources",
            format!("waiting for access to {}; macOS asks once it is allowed here", place.display()),
            fix,
        ));
    }
    let failing = report.failures.iter().map(|failure| format!("{}: {}", failure.path.display(), failure.error));
    findings.extend(
        failing.map(|detail| problem("sources", format!("{detail}; mend or remove it first"), "hansard import")),
    );
    findings
}

fn watches(report: &Report, settings: &Settings) -> anyhow::Result<Vec<Finding>> {
    let (homes, access) = (followed_homes(settings)?, Access::new(settings));
    let needed: u64 =
        homes.iter().filter(|home| obstacle(home, &access).is_none()).map(|home| home.count_folders()).sum();
    let limit = std::fs::read_to_string(WATCH_LIMIT).ok().and_then(|text| text.trim().parse::<u64>().ok());
    let detail = format!(
        "{} to watch{}",
        counted(needed, "folder"),
        limit.map_or(String::new(), |limit| format!(", of a limit of {limit}"))
    );
    let too_many = limit.filter(|limit| needed > *limit).map(|_| problem("watch limits", &detail, MORE_WATCHES));
    let polled = report.watcher.report.polled.iter().map(|polled| {
        let fix = if polled.reason.contains("limit") || polled.reason.contains("open files") {
            MORE_WATCHES
        } else {
            "hansard watcher restart"
        };
        problem("watch limits", format!("{} is polled, because {}", polled.folder.display(), polled.reason), fix)
    });
    Ok(or_fine(too_many.into_iter().chain(polled), "watch limits", &detail))
}

fn archive(report: &Report) -> Vec<Finding> {
    let unreadable = report
        .archive
        .unreadable_packs
        .iter()
        .map(|pack| problem("archive", format!("{} cannot be read", pack.display()), "hansard verify"));
    let paused = report
        .search_paused
        .then(|| problem("archive", "search updates are paused", "hansard config set search.paused false"));
    or_fine(unreadable.chain(paused), "archive", counted(report.archive.files, "file"))
}

fn queue(paths: &Paths, report: &Report) -> anyhow::Result<Vec<Finding>> {
    let jobs = if paths.queue_dir().exists() { Queue::open_checked(&paths.queue_dir())?.all()? } else { Vec::new() };
    let failing = jobs.iter().filter(|job| matches!(job.state, State::Retrying | State::Failed)).map(|job| {
        let detail =
            format!("{} job {} is {}: {}", job.kind, job.id, job.state, job.error.as_deref().unwrap_or_default());
        problem("queue", detail, format!("hansard jobs retry {}", job.id))
    });
    let paused = report.jobs.paused.then(|| problem("queue", "jobs are paused", "hansard jobs resume"));
    Ok(or_fine(
        paused.into_iter().chain(failing.take(10)),
        "queue",
        format!("{} unfinished", jobs.iter().filter(|job| !job.state.is_finished()).count()),
    ))
}

fn service(report: &Report) -> Vec<Finding> {
    let Report { watcher, login, .. } = report;
    let slowest = watcher.report.slowest_steps.as_deref().unwrap_or("no pass has finished yet");
    let mut findings = vec![match watcher.report.skipped_ticks {
        0 => fine("watcher ticks", slowest),
        skipped => problem(
            "watcher ticks",
            format!("a pass has outlasted {}; before it, {slowest}", counted(skipped.into(), "tick")),
            "hansard watcher logs --follow",
        ),
    }];
    findings.push(match (watcher.running, watcher.wish) {
        (true, _) if watcher.version.as_deref() != Some(RELEASE) => {
            problem("watcher", watcher.describe(), "hansard watcher adopt")
        }
        (true, _) if watcher.program.as_ref().is_some_and(|program| !program.exists()) => {
            problem("watcher", format!("{}, which is gone", watcher.describe()), "hansard watcher adopt")
        }
        (true, _) if let Some(trouble) = &watcher.report.worker_trouble => {
            problem("watcher", format!("its workers keep dying ({trouble})"), "hansard watcher restart")
        }
        (true, _) => fine("watcher", watcher.describe()),
        (false, Wish::NeverStarted) => {
            problem("watcher", "has never been started, so nothing new is archived", "hansard init")
        }
        (false, _) => problem("watcher", "is not running, so nothing new is archived", "hansard watcher start"),
    });
    findings.push(match login.state {
        Login::Lost | Login::Blocked => {
            problem("start at login", describe_login(login), "hansard watcher login enable")
        }
        Login::On | Login::Off | Login::Taken | Login::Unavailable => fine("start at login", describe_login(login)),
    });
    findings
}
