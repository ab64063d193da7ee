//! Makes a helper's git worktree, and removes it once it is sure to hold no work.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use hansard_archive::Archive;
use hansard_archive::runs::{Id, Run, Worktree};
use hansard_harnesses::process::is_in_use;

use super::{Dispatcher, Error, Result};

/// So that a worktree is not removed just as a turn begins in it.
static CHANGING: Mutex<()> = Mutex::new(());

pub fn check_origin(folder: &str) -> Result<()> {
    git(folder, &["rev-parse", "--verify", "HEAD"])
        .map(drop)
        .map_err(|_| Error::Worktree(format!("{folder} is in no repository that has a commit")))
}

/// While its branch exists, a worktree that is gone was deleted by someone else, and may have held work.
pub fn make(dispatcher: &Dispatcher, run: &Run) -> Result<()> {
    if run.worktree.is_none() {
        return Ok(());
    }
    let _changing = CHANGING.lock().unwrap_or_else(PoisonError::into_inner);
    let machine = dispatcher.runs.machine(&[run.id])?;
    // It may start from the worktree of a run above, which may have been removed too.
    let line = std::iter::successors(Some(run), |run| machine.runs.get(&run.parent?)).flat_map(|run| &run.worktree);
    let missing = Vec::from_iter(line.take_while(|worktree| !Path::new(&worktree.path).exists()));
    for Worktree { path, branch, origin } in missing.into_iter().rev() {
        if git(origin, &["rev-parse", "--verify", &format!("refs/heads/{branch}")]).is_err() {
            git(origin, &["worktree", "add", "--quiet", "-b", branch, path, "HEAD"]).map_err(Error::Worktree)?;
        }
    }
    Ok(())
}

/// Looks at the worktrees of a crew in which no run is at work or could be asked to go on with it.
pub fn tidy(dispatcher: &Dispatcher, crew: Id) -> Result<()> {
    let _changing = CHANGING.lock().unwrap_or_else(PoisonError::into_inner);
    let machine = dispatcher.runs.machine(&[crew])?;
    for run in machine.below(crew).into_iter().rev() {
        let Some(worktree) = machine.own_worktree(run).filter(|own| Path::new(&own.path).is_dir()) else { continue };
        let is_busy = |run: &&Run| machine.is_open(run) || run.turn.is_some() || run.problem().is_some();
        let is_needed = machine.below(run.id).iter().chain([&run]).any(is_busy);
        // Git must still be able to tell the archive which project the conversation was in.
        if is_needed
            || Archive::open(&dispatcher.paths.archive_dir())?.session_of(run)?.is_none()
            || holds_work(worktree)
        {
            continue;
        }
        let common = git(&worktree.path, &["rev-parse", "--path-format=absolute", "--git-common-dir"])
            .map_err(Error::Worktree)?;
        for removal in [["worktree", "remove", &worktree.path], ["branch", "-D", &worktree.branch]] {
            git(common.trim_end(), &removal).map_err(Error::Worktree)?;
        }
    }
    Ok(())
}

/// Any file that git does not have, even an ignored one, a commit that no other branch has, or a process. What cannot
/// be told counts as work.
fn holds_work(Worktree { path, branch, .. }: &Worktree) -> bool {
    let (own, spared) = (format!("refs/heads/{branch}"), format!("--exclude={branch}"));
    let files = git(path, &["status", "--porcelain", "--ignored", "--untracked-files=all", "--ignore-submodules=none"]);
    let commits = git(path, &["rev-list", "-1", "HEAD", &own, "--not", &spared, "--branches", "--remotes"]);
    [files, commits].iter().any(|found| found.as_deref() != Ok("")) || is_in_use(Path::new(path))
}

fn git(folder: &str, arguments: &[&str]) -> Result<String, String> {
    let output = Command::new("git")
        .arg("-C")
        .arg(folder)
        .args(arguments)
        .stdin(Stdio::null())
        .output()
        .map_err(|error| error.to_string())?;
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr).trim().to_owned()) }
}
