//! `hansard watcher`

mod control;
mod logs;
mod status;

use hansard_config::Paths;

pub use control::start;
pub use status::WatcherStatus;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Start the watcher in the background
    Start {
        /// Run it in this terminal instead
        #[arg(long)]
        foreground: bool,
    },
    /// Stop the watcher, once it has committed its current import
    Stop,
    /// Stop the watcher if it runs, then start it
    Restart,
    /// Show whether the watcher runs, and its workers
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the watcher's log
    Logs {
        /// Keep printing new entries
        #[arg(long, short)]
        follow: bool,
    },
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    match args.command {
        Command::Start { foreground: true } => control::run_here(paths),
        Command::Start { foreground: false } => start(paths),
        Command::Stop => control::stop(paths),
        Command::Restart => control::stop(paths).and_then(|()| start(paths)),
        Command::Status { json } => status::run(paths, json),
        Command::Logs { follow } => logs::run(paths, follow),
    }
}
