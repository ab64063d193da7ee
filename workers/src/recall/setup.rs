//! Install, uninstall and status.

use std::path::{Path, PathBuf};

use hansard_config::Paths;
use hansard_harnesses::mcp::{self, Found};
use hansard_harnesses::{Harness, Home};
use serde::Serialize;

use super::ledger::{Ledger, Record};
use super::target::Target;
use super::{Error, launch};

pub struct Setup<'a> {
    pub paths: &'a Paths,
    /// This program, by the path that will outlast an upgrade.
    pub program: &'a Path,
    pub agents: &'a [&'static dyn Harness],
    /// Every home that those agents may have.
    pub homes: &'a [Home],
}

/// About one settings file, or an agent that has none.
#[derive(Debug, Serialize)]
pub struct Report<T> {
    pub source: &'static str,
    pub agent: &'static str,
    pub state: T,
    pub file: Option<PathBuf>,
    /// What is wrong with the file.
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Installed,
    /// It was installed, and has disappeared.
    Missing,
    NotInstalled,
    StalePath,
    Disabled,
    NameTaken,
    Unreadable,
    NoMcp,
    AgentAbsent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Added,
    Updated,
    Removed,
    Unchanged,
    Failed,
    NoMcp,
    AgentAbsent,
}

impl Setup<'_> {
    pub fn status(&self) -> Result<Vec<Report<State>>, Error> {
        let program = self.program.to_string_lossy();
        let unreached = Unreached { no_mcp: State::NoMcp, absent: State::AgentAbsent, failed: State::Unreadable };
        self.each(Ledger::read(self.paths)?, unreached, |target, _| {
            Ok(target.settings(&program, true).look().map(|found| match found {
                Found::Nothing if !target.is_present() => State::AgentAbsent,
                Found::Nothing if target.is_wanted() => State::Missing,
                Found::Nothing => State::NotInstalled,
                Found::Other => State::NameTaken,
                Found::Ours { is_off: true, .. } => State::Disabled,
                Found::Ours { program, .. } if launch::is_gone(&program) => State::StalePath,
                Found::Ours { .. } => State::Installed,
            }))
        })
    }

    pub fn install(&self, dry_run: bool) -> Result<Vec<Report<Outcome>>, Error> {
        let launch = launch::here(self.program, self.paths)?;
        self.each(self.ledger(dry_run)?, OUTCOMES, |target, ledger| {
            if !target.is_present() {
                return Ok(Ok(Outcome::AgentAbsent));
            }
            let settings = target.settings(&launch.program, dry_run);
            let (found, made) = match settings.look().and_then(|found| Ok((found, settings.install(&launch)?))) {
                Ok(done) => done,
                Err(problem) => return Ok(Err(problem)),
            };
            ledger.replace(target.record.as_ref(), Some(target.installed(launch.clone(), made)))?;
            Ok(Ok(match (found, made) {
                (_, None) => Outcome::Unchanged,
                (Found::Nothing, _) => Outcome::Added,
                _ => Outcome::Updated,
            }))
        })
    }

    pub fn uninstall(&self, dry_run: bool) -> Result<Vec<Report<Outcome>>, Error> {
        let program = self.program.to_string_lossy();
        let mut emptied = Vec::new();
        let reports = self.each(self.ledger(dry_run)?, OUTCOMES, |target, ledger| {
            // First, so that the job leaves the file alone whatever happens next.
            let leaving = target.record.clone().map(|record| Record { is_wanted: false, ..record });
            ledger.replace(target.record.as_ref(), leaving.clone())?;
            let removed = target.settings(&program, dry_run).uninstall(target.made());
            if removed.is_ok() && !dry_run {
                emptied.push((target.made(), target.file.clone()));
                ledger.replace(leaving.as_ref(), None)?;
            }
            Ok(removed.map(|removed| if removed { Outcome::Removed } else { Outcome::Unchanged }))
        })?;
        // Last and in reverse, as a folder that was made for one agent may hold the next one's.
        emptied.iter().rev().for_each(|(made, file)| made.remove_folders(file));
        Ok(reports)
    }

    fn ledger(&self, dry_run: bool) -> Result<Ledger, Error> {
        if dry_run { Ledger::read(self.paths) } else { Ledger::lock(self.paths) }
    }

    /// A problem with one agent's file goes into its report. Only one with the ledger stops the rest.
    fn each<T: Copy>(
        &self,
        mut ledger: Ledger,
        unreached: Unreached<T>,
        mut act: impl FnMut(&Target, &mut Ledger) -> Result<Result<T, mcp::Error>, Error>,
    ) -> Result<Vec<Report<T>>, Error> {
        let mut reports = Vec::new();
        for &harness in self.agents {
            let report =
                |state, file, problem| Report { source: harness.name(), agent: harness.label(), state, file, problem };
            let targets = Target::all_of(harness, self.homes, &ledger.records);
            if targets.is_empty() {
                let state = if harness.mcp_servers().is_some() { unreached.absent } else { unreached.no_mcp };
                reports.push(report(state, None, None));
            }
            for target in targets {
                reports.push(match act(&target, &mut ledger)? {
                    Ok(state) => report(state, Some(target.file), None),
                    Err(problem) => report(unreached.failed, Some(target.file), Some(problem.to_string())),
                });
            }
        }
        Ok(reports)
    }
}

/// What to report where there is no file to act on.
struct Unreached<T> {
    no_mcp: T,
    absent: T,
    failed: T,
}

const OUTCOMES: Unreached<Outcome> =
    Unreached { no_mcp: Outcome::NoMcp, absent: Outcome::AgentAbsent, failed: Outcome::Failed };
