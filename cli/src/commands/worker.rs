//! `hansard worker`, which the watcher and waiting commands run.

use hansard_config::Paths;
use hansard_queue::Lane;

#[derive(clap::Args)]
pub struct Args {
    lane: Lane,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    paths.create()?;
    crate::logging::start(paths, false);
    let result = hansard_workers::run(paths, args.lane).map_err(anyhow::Error::from);
    result.inspect_err(|error| tracing::error!("the {} worker cannot go on: {error:#}", args.lane))
}
