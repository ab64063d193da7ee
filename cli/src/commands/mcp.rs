//! `hansard mcp`

use hansard_config::Paths;

use crate::mcp::{host, server};

#[derive(clap::Args)]
pub struct Args {
    /// Be the shared host, which the watcher starts
    #[arg(long, hide = true)]
    pub host: bool,
    /// Move to the parent's process group
    #[arg(long, hide = true)]
    in_parents_group: bool,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    if args.in_parents_group {
        hansard_harnesses::process::join_parents_group();
    }
    if args.host { host::serve(paths) } else { server::serve(paths) }
}
