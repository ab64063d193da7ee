//! `hansard worker`, which the watcher and waiting commands run.

use hansard_config::Paths;
use hansard_queue::Lane;
use hansard_scheduler::{OTHER_RELEASE, RELEASE, watcher_pid};
use hansard_workers::Parent;

#[derive(clap::Args)]
pub struct Args {
    lane: Lane,
    /// The release of the process that started this one
    #[arg(long)]
    release: String,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    if args.release != RELEASE {
        std::process::exit(OTHER_RELEASE.into());
    }
    paths.create()?;
    crate::logging::start(paths, false);
    let parent = match watcher_pid(paths) {
        Some(pid) if pid == std::os::unix::process::parent_id() => Parent::Watcher,
        Some(_) => Parent::CommandBesideWatcher,
        None => Parent::Command,
    };
    let result = hansard_workers::run(paths, args.lane, parent).map_err(anyhow::Error::from);
    result.inspect_err(|error| tracing::error!("the {} worker cannot go on: {error:#}", args.lane))
}
