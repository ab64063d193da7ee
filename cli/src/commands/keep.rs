//! `hansard keep`, under which agents are run.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::Context;
use hansard_harnesses::process::{Keeping, keep};

#[derive(clap::Args)]
pub struct Args {
    /// The program's umask, in decimal
    #[arg(long)]
    umask: Option<u16>,
    /// How long the program gets to end by itself once standard input has closed
    #[arg(long, default_value_t = 0)]
    grace_ms: u64,
    /// Give the program no input
    #[arg(long)]
    no_input: bool,
    /// Every process with this value of HANSARD_RUN is the program's
    #[arg(long)]
    owns_mark: bool,
    program: OsString,
    arguments: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let Args { umask, grace_ms, no_input, owns_mark, program, arguments } = args;
    let failure = format!("{} cannot be started", program.display());
    let grace = Duration::from_millis(grace_ms);
    let keeping = Keeping { program, arguments, umask, grace, passes_input: !no_input, owns_mark };
    std::process::exit(keep(&keeping).context(failure)?)
}
