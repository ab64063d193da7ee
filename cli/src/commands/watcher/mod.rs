//! `hansard watcher`

mod control;
mod login;
mod logs;
mod status;

use std::path::PathBuf;

use hansard_config::Paths;

pub use control::start;
pub use login::{describe as describe_login, set as set_login};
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
        /// Leave the terminal's session
        #[arg(long, hide = true, requires = "foreground")]
        detached: bool,
        /// The path of this program, from the watcher that hands over to it
        #[arg(long, hide = true, requires = "foreground")]
        successor: Option<PathBuf>,
    },
    /// Stop the watcher, once it has committed its current import
    Stop,
    /// Stop the watcher if it runs, then start it
    Restart,
    /// Move the watcher, and start at login, to this copy of Hansard
    Adopt,
    /// Start the watcher when you log in
    #[command(subcommand)]
    Login(login::Command),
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

impl Args {
    pub fn is_status(&self) -> bool {
        matches!(self.command, Command::Status { .. })
    }
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    match args.command {
        Command::Start { foreground: true, detached, successor } => control::run_here(paths, detached, successor),
        Command::Adopt => control::adopt(paths),
        Command::Login(command) => login::run(command, paths),
        Command::Start { .. } => start(paths),
        Command::Stop => control::stop(paths),
        Command::Restart => control::restart(paths),
        Command::Status { json } => status::run(paths, json),
        Command::Logs { follow } => logs::run(paths, follow),
    }
}
