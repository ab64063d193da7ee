//! `hansard mcp`

use hansard_config::Paths;

use crate::mcp::{host, server};

#[derive(clap::Args)]
pub struct Args {
    /// Be the shared host, which the watcher starts
    #[arg(long, hide = true)]
    pub host: bool,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    if args.host { host::serve(paths) } else { server::serve(paths) }
}
