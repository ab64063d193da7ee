//! `hansard import`

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use hansard_archive::{Archive, Error, Exclusions, Plan, SkipReason};
use hansard_config::{Access, Paths, Settings};
use hansard_harnesses::Home;
use hansard_harnesses::cloud::service;
use hansard_queue::{Import, Job, Scope};
use hansard_scheduler::{followed_sources, homes_of, obstacle, root_of};
use indicatif::DecimalBytes;

use super::cloud;
use super::status::describe_problem;
use crate::Partial;
use crate::options::{self, Bound, Source};
use crate::output::{counted, note, plain, stdout};
use crate::waiting::{Paused, Waiter};

/// `hansard status --problems` has them all.
const MOST_PROBLEMS_SHOWN: usize = 20;

#[derive(clap::Args, Default)]
pub struct Args {
    /// Only these sources, whether or not the watcher follows them
    #[arg(long = "source", value_name = "SOURCE", value_parser = options::source, value_delimiter = ',')]
    sources: Vec<Source>,
    /// Only sessions written since then: 30d, 2026-12-31 or all [default: all the first time, then the look-back window]
    #[arg(long, value_name = "TIME", value_parser = options::since)]
    since: Option<Bound>,
    /// List what would be imported, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Say why each file or line is left out
    #[arg(long)]
    explain_skips: bool,
}

pub fn run(mut args: Args, paths: &Paths) -> anyhow::Result<()> {
    let services: Vec<_> = args.sources.iter().filter_map(|source| service(source.0.name())).collect();
    if services.is_empty() {
        return import_homes(args, paths);
    }
    cloud::require_enabled(&services, paths)?;
    let refreshed = match args.dry_run {
        true => services.iter().try_for_each(|service| Ok(writeln!(stdout(), "Would refresh {}.", service.source)?)),
        false => cloud::refresh(&services, paths),
    };
    args.sources.retain(|source| service(source.0.name()).is_none());
    if !args.sources.is_empty() {
        import_homes(args, paths)?;
    }
    refreshed
}

fn import_homes(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let settings = Settings::load(paths)?;
    let sources = match args.sources.as_slice() {
        [] => followed_sources(&settings)?,
        sources => sources.iter().map(|source| source.0).collect(),
    };
    let (access, open) = (Access::new(&settings), || Archive::open(&paths.archive_dir()));
    let in_projects =
        |archive: &Archive| archive.homes_in_projects(&sources, |folder| access.obstacle(folder).is_none());
    let mut homes = homes_of(&sources, &settings)?;
    homes.retain(|home| {
        let waits = |place: &&Path| {
            note(&format!("{home:?} waits for access to {}; `hansard doctor` says how to allow it", place.display()))
        };
        obstacle(home, &access).inspect(waits).is_none() && !home.dir.try_exists().is_ok_and(|exists| !exists)
    });
    let scope = match args.since {
        None => Scope::LastDays(settings.look_back_days),
        Some(Bound(since)) => since.map_or(Scope::All, Scope::Since),
    };
    let archive = open()?;
    let projects = in_projects(&archive)?;
    homes.extend(projects.iter().cloned());
    let import = Import { roots: homes.iter().map(root_of).collect(), scope, explicit: true };
    let look = if args.dry_run || args.explain_skips { Archive::plan } else { Archive::glance };
    let plan = look(&archive, &homes, &hansard_workers::selection(&import), &Exclusions::new(&settings.exclude))?;
    let before = archive.odometer()?;
    let (mut summary, is_behind) = (Summary::of(&plan, &args)?, archive.is_behind(settings.search_paused)?);
    drop((plan, archive));
    if args.dry_run {
        return report_problems(&open()?, |path| args.explain_skips && is_in(&homes, path), usize::MAX)
            .map_err(Into::into);
    }

    let has_work = summary.has_work;
    if has_work || is_behind {
        // The sessions that were just imported can name projects in which other agents keep their history.
        let then = || {
            let roots = in_projects(&open()?)?.iter().filter(|home| !projects.contains(home)).map(root_of).collect();
            Ok(Import { roots, ..import.clone() })
        };
        match work(paths, has_work.then_some(&import), then, settings.search_paused) {
            Err(error) if error.is::<Paused>() => return Ok(writeln!(stdout(), "Nothing was imported: {error}.")?),
            result => result?,
        }
    }
    let mut out = stdout();
    if has_work || args.explain_skips {
        let archive = open()?;
        if summary.has_stores {
            let (files, bytes) = archive.odometer()?;
            (summary.files, summary.bytes) = (files.saturating_sub(before.0), bytes.saturating_sub(before.1));
        }
        let is_concerned = |path: &PathBuf| match args.explain_skips {
            true => is_in(&homes, path),
            false => {
                summary.files > 0
                    && homes
                        .iter()
                        .any(|home| summary.paths.contains(&home.main_file(path)) || summary.paths.contains(path))
            }
        };
        report_problems(&archive, is_concerned, if args.explain_skips { usize::MAX } else { MOST_PROBLEMS_SHOWN })?;
        let failures: Vec<_> = archive.failures()?.into_iter().filter(|failure| is_in(&homes, &failure.path)).collect();
        failures.iter().for_each(|failure| note(&format!("{}: {}", failure.path.display(), failure.error)));
        if !failures.is_empty() {
            return Err(Partial(format!(
                "{} could not be read; everything else was imported",
                counted(failures.len() as u64, "file")
            ))
            .into());
        }
    }
    writeln!(out, "{}", summary.line("Imported"))?;
    if settings.search_paused {
        writeln!(
            out,
            "Search updates are paused: new sessions are found only after `hansard config set search.paused false`."
        )?;
    }
    Ok(out.flush()?)
}

fn work(
    paths: &Paths,
    import: Option<&Import>,
    then: impl Fn() -> anyhow::Result<Import>,
    search_paused: bool,
) -> anyhow::Result<()> {
    let mut waiter = Waiter::new(paths)?;
    let has_imported =
        import.map(|import| waiter.run(&Job::Import(import.clone()), "Importing")).transpose()?.is_some();
    if let Some(more) = has_imported.then(then).transpose()?.filter(|more| !more.roots.is_empty()) {
        waiter.run(&Job::Import(more), "Importing")?;
    }
    if !has_imported || Archive::open(&paths.archive_dir())?.is_behind(search_paused)? {
        waiter.run(&Job::Index, "Indexing")?;
    }
    Ok(())
}

/// What is kept of a plan while the worker makes and runs its own.
struct Summary {
    has_work: bool,
    /// Whether a database has changed, of which only the import learns how much.
    has_stores: bool,
    files: u64,
    bytes: u64,
    /// How many files were left out, and why.
    skipped: String,
    paths: HashSet<PathBuf>,
}

impl Summary {
    /// Also prints what `--dry-run` and `--explain-skips` ask for.
    fn of(plan: &Plan, args: &Args) -> anyhow::Result<Summary> {
        let mut out = stdout();
        let mut print = |what: &str, path: &PathBuf| writeln!(out, "{what}: {}", plain(&path.to_string_lossy()));
        for skip in plan.skipped.iter().filter(|_| args.explain_skips) {
            let reason = match skip.reason {
                SkipReason::Unchanged => "skipped, unchanged",
                SkipReason::TooOld => "skipped, too old (--since all takes it)",
                SkipReason::NotConversation => "skipped, not a conversation file",
                SkipReason::BackingOff => "skipped, failed lately",
                SkipReason::Forgotten => "skipped, forgotten",
                SkipReason::Excluded => "skipped, excluded",
            };
            print(reason, &skip.path)?;
        }
        let count = |reason| plan.skipped.iter().filter(|skip| skip.reason == reason).count() as u64;
        let reasons = [
            (SkipReason::Unchanged, "unchanged"),
            (SkipReason::TooOld, "too old (--since all takes them)"),
            (SkipReason::Excluded, "excluded"),
        ];
        let skipped = reasons.into_iter().filter(|(reason, _)| count(*reason) > 0);
        let files = plan.files.iter().map(|planned| planned.home.dir.join(&planned.file.relative));
        let summary = Summary {
            has_work: !plan.is_empty(),
            has_stores: !plan.changed_stores.is_empty(),
            files: plan.files.len() as u64,
            bytes: plan.bytes(),
            skipped: skipped.map(|(reason, name)| format!("; {} {name}", counted(count(reason), "file"))).collect(),
            paths: files.chain(plan.changed_stores.iter().cloned()).collect(),
        };
        if args.dry_run {
            plan.files.iter().try_for_each(|planned| {
                print(if planned.is_new { "new" } else { "changed" }, &planned.home.path(&planned.file))
            })?;
            plan.unreadable.iter().try_for_each(|failure| print(&failure.error, &failure.path))?;
            writeln!(out, "{}", summary.line("Would import"))?;
        }
        out.flush()?;
        Ok(summary)
    }

    fn line(&self, verb: &str) -> String {
        match self.files {
            0 => format!("Nothing new to import{}.", self.skipped),
            files => format!("{verb} {} ({}){}.", counted(files, "file"), DecimalBytes(self.bytes), self.skipped),
        }
    }
}

fn is_in(homes: &[Home], path: &Path) -> bool {
    homes.iter().any(|home| path.starts_with(&home.dir))
}

fn report_problems(archive: &Archive, is_concerned: impl Fn(&PathBuf) -> bool, most: usize) -> Result<(), Error> {
    let mut problems = archive.problems()?;
    problems.retain(|problem| is_concerned(&problem.path));
    problems.sort_by_key(|problem| !problem.is_damage);
    problems.iter().take(most).for_each(|problem| note(&describe_problem(problem)));
    if problems.len() > most {
        note(&format!("and {} more; `hansard status --problems` lists them", problems.len() - most));
    }
    Ok(())
}
