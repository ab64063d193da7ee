//! Hansard alone, on histories of a size or shape that break a naive archiver.

mod appends;
mod first_import;
mod rewrites;
mod shapes;
mod sizes;

use anyhow::{Result, ensure};
use hansard_tests::{Sandbox, Transcript};

pub use self::appends::{append, many_appends};
pub use self::first_import::first_import;
pub use self::rewrites::rewrites;
pub use self::shapes::{long_line, repeated_images};
pub use self::sizes::{huge_file, large_home, many_sessions};
use crate::subject::Subject;

/// Fails unless a restore gives back every byte of the session's file.
fn check_restore(sandbox: &Sandbox, hansard: &Subject, transcript: &Transcript) -> Result<()> {
    const FOLDER: &str = "restored";
    hansard.run(&["restore", transcript.id(), "--to", FOLDER])?;
    let restored = sandbox.home().join(FOLDER).join(transcript.path().strip_prefix(sandbox.home())?);
    let same = sandbox.command("cmp").arg(transcript.path()).arg(restored).status()?.success();
    ensure!(same, "the restored file differs from the original");
    Ok(())
}
