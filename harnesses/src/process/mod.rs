//! Runs agents so that none of their processes is left behind.
//!
//! Agents put their shell commands in sessions of their own, so a process group does not hold them. Each agent runs
//! under a keeper, `hansard keep`, which outlives whoever started it just long enough to end them all.

mod child;
mod keeper;
mod table;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub use child::{Child, Error, Printed, keep_with};
pub use keeper::{Keeping, join_parents_group, keep};
pub use table::{end_marked, is_in_use, marks, marks_above};

/// Marks the processes of a run.
pub const RUN_VARIABLE: &str = "HANSARD_RUN";

/// Where a program is on the `PATH`.
pub fn locate(program: impl AsRef<Path>) -> Option<PathBuf> {
    let can_run =
        |path: &PathBuf| path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0);
    let folders = std::env::var_os("PATH")?;
    let found = std::env::split_paths(&folders).map(|folder| folder.join(&program)).find(can_run)?;
    std::path::absolute(found).ok()
}
