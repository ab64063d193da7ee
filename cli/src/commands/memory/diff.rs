use std::io::Write;
use std::time::Duration;

use hansard_archive::{Archive, Error};
use similar::TextDiff;

use super::Which;
use crate::output::{note, plain_lines, stdout};

/// After this the diff is still right, but may be longer than it has to be.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// The older version [default: the one before the newer]
    #[arg(long, value_name = "N")]
    from: Option<u32>,
    /// The newer version [default: the newest]
    #[arg(long, value_name = "N")]
    to: Option<u32>,
    /// Leave secrets unmasked
    #[arg(long)]
    reveal: bool,
}

pub fn run(args: &Args, archive: &Archive) -> anyhow::Result<()> {
    let memory = archive.memory(&args.which.memory)?;
    let to = args.to.unwrap_or(memory.newest.version);
    let from = args.from.unwrap_or(to.saturating_sub(1));
    let side = |number| match (number > 0).then(|| archive.memory_text(&memory, Some(number), args.reveal)) {
        None | Some(Err(Error::DeletedVersion(_))) => Ok(("/dev/null".to_owned(), String::new())),
        Some(text) => text.map(|text| (format!("{} (version {number})", memory.path.display()), text)),
    };
    let ((old_name, old), (new_name, new)) = (side(from)?, side(to)?);
    if old == new {
        note("No difference shows. There may be one in a masked secret, or in bytes that are not UTF-8.");
    }
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(&old, &new);
    let mut out = stdout();
    write!(out, "{}", plain_lines(&diff.unified_diff().header(&old_name, &new_name).to_string()))?;
    Ok(out.flush()?)
}
