//! `hansard jobs`

mod control;
mod list;
mod run;
mod show;
mod stats;
mod view;

use hansard_config::Paths;
use hansard_queue::{JobId, Queue};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    list: list::Args,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List jobs, with why each waits and when it runs next
    List(list::Args),
    /// Show a job and all of its attempts
    Show {
        id: JobId,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Run a job again that failed, was cancelled or is backing off
    Retry {
        #[arg(required_unless_present = "failed")]
        id: Option<JobId>,
        /// Retry every job that failed or is backing off
        #[arg(long, conflicts_with = "id")]
        failed: bool,
    },
    /// Cancel a job, also one that is running
    Cancel { id: JobId },
    /// Hold all jobs until you resume
    Pause,
    /// Let jobs run again
    Resume,
    /// Run a scheduled task now
    Run(run::Args),
    /// Wait for one job, or for all of them
    Wait { id: Option<JobId> },
    /// Remove old finished jobs
    Prune {
        /// Only count them
        #[arg(long)]
        dry_run: bool,
    },
    /// Count jobs by kind, and show when scheduled tasks run next
    Stats {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let queue = &Queue::open(&paths.queue_dir())?;
    match args.command.unwrap_or(Command::List(args.list)) {
        Command::List(args) => list::run(&args, paths, queue),
        Command::Show { id, json } => show::run(id, json, paths, queue),
        Command::Retry { id, .. } => control::retry(id, paths, queue),
        Command::Cancel { id } => control::cancel(id, paths, queue),
        Command::Pause => control::pause(queue),
        Command::Resume => control::resume(paths, queue),
        Command::Run(args) => run::task(&args, paths, queue),
        Command::Wait { id: Some(id) } => run::wait_for(id, paths, queue),
        Command::Wait { id: None } => run::wait_for_all(paths, queue),
        Command::Prune { dry_run } => control::prune(dry_run, queue),
        Command::Stats { json } => stats::run(json, paths, queue),
    }
}
