//! One module for each command.

mod blame;
mod cloud;
mod completions;
mod config;
mod coordinator;
mod doctor;
mod exclude;
mod export;
mod forget;
mod handoff;
mod import;
mod init;
mod jobs;
mod keep;
mod mcp;
mod memory;
mod notify;
mod prices;
mod projects;
mod rebuild;
mod recall;
mod restore;
mod resume;
mod search;
mod sessions;
mod show;
mod sources;
mod stats;
mod status;
pub mod threads;
mod usage;
mod verify;
mod watcher;
mod worker;

use std::io::Write;

use hansard_config::Paths;
use hansard_scheduler::{RELEASE, RELEASE_GREETING};

pub use blame::blame_path;
pub use search::{is_import_held_up, with_dashed_words};
pub use show::heading;

// Building every command's options would be a fifth of the time of a search.
#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Archive what is on this machine, and keep doing so in the background
    Init(init::Args),
    /// Show what is archived and whether the watcher runs
    Status(status::Args),
    /// Find sessions by what was said or done in them
    Search(search::Args),
    /// List archived sessions
    Sessions(sessions::Args),
    /// List, name and group projects, and see what each needs
    Projects(projects::Args),
    /// Talk to a project's coordinator, and decide what it asks
    Coordinator(coordinator::Args),
    /// List, read and stop the helpers of a project's coordinator
    Threads(threads::Args),
    /// Print a conversation
    Show(show::Args),
    /// Write a conversation as Markdown or JSON
    Export(export::Args),
    /// Find the sessions that edited a file
    Blame(blame::Args),
    /// Show conversations, messages, lines, tokens and cost, in total or broken down
    Stats(stats::Args),
    /// Show the prices behind estimated costs
    Prices(prices::Args),
    /// Show plan limits and their history
    Usage(usage::Args),
    /// Archive new and changed sessions now
    Import(import::Args),
    /// Archive the conversations of cloud agents
    Cloud(cloud::Args),
    /// Put original files back, so that their agent can resume them
    Restore(restore::Args),
    /// Reopen a session in its own agent, restoring it first if need be
    Resume(resume::Args),
    /// Continue a session in another agent
    Handoff(handoff::Args),
    /// Show which agents are installed, watched, archived and failing
    Sources(sources::Args),
    /// Back up, read and restore the agents' memory and instruction files
    Memory(memory::Args),
    /// Let agents search the archive, by adding Hansard to their MCP servers
    Recall(recall::Args),
    /// Serve recall to an agent, over MCP on standard input and output
    Mcp(mcp::Args),
    /// Keep folders or projects out of the archive
    Exclude(exclude::Args),
    /// Remove sessions, memories or a project from the archive for good
    Forget(forget::Args),
    /// Remake the catalogue and the search index from the originals
    Rebuild(rebuild::Args),
    /// Check every original against its checksum, and mend what can be
    Verify(verify::Args),
    /// Look for problems, and say what mends each
    Doctor(doctor::Args),
    /// Start, stop and inspect the background process
    Watcher(watcher::Args),
    /// Inspect and control background work
    Jobs(jobs::Args),
    /// Show and test notifications
    Notify(notify::Args),
    /// Read and change settings
    Config(config::Args),
    /// Print a shell completion script
    Completions(completions::Args),
    #[command(hide = true)]
    Worker(worker::Args),
    #[command(hide = true)]
    Keep(keep::Args),
    /// Tell a running watcher which release this is
    #[command(hide = true)]
    Release,
}

impl Default for Command {
    fn default() -> Command {
        Command::Status(status::Args::default())
    }
}

impl Command {
    /// Whether a coordinator or a helper may run it. Anything else could approve its own calls, raise its limits or
    /// reach beyond its project. Threads check for themselves how far a run reaches.
    pub fn is_open_to_runs(&self) -> bool {
        match self {
            Command::Search(_) | Command::Sessions(_) | Command::Blame(_) | Command::Stats(_) | Command::Prices(_) => {
                true
            }
            Command::Status(_)
            | Command::Sources(_)
            | Command::Doctor(_)
            | Command::Completions(_)
            | Command::Release => true,
            Command::Threads(_) | Command::Mcp(_) | Command::Worker(_) => true,
            Command::Show(args) => !args.reveal,
            Command::Coordinator(args) => args.only_reads(),
            Command::Projects(args) => args.only_reads(),
            _ => false,
        }
    }

    pub fn run(self, paths: &Paths) -> anyhow::Result<()> {
        match self {
            Command::Init(args) => init::run(args, paths),
            Command::Status(args) => status::run(args, paths),
            Command::Search(args) => search::run(args, paths),
            Command::Sessions(args) => sessions::run(args, paths),
            Command::Show(args) => show::run(args, paths),
            Command::Export(args) => export::run(args, paths),
            Command::Stats(args) => stats::run(args, paths),
            Command::Usage(args) => usage::run(args, paths),
            Command::Prices(args) => prices::run(args, paths),
            Command::Recall(args) => recall::run(args, paths),
            Command::Notify(args) => notify::run(args, paths),
            Command::Projects(args) => projects::run(args, paths),
            Command::Blame(args) => blame::run(args, paths),
            Command::Mcp(args) => mcp::run(args, paths),
            Command::Keep(args) => keep::run(args),
            Command::Threads(args) => threads::run(args, paths),
            Command::Coordinator(args) => coordinator::run(args, paths),
            Command::Handoff(args) => handoff::run(args, paths),
            Command::Import(args) => import::run(args, paths),
            Command::Cloud(args) => cloud::run(args, paths),
            Command::Restore(args) => restore::run(args, paths),
            Command::Resume(args) => resume::run(args, paths),
            Command::Sources(args) => sources::run(args, paths),
            Command::Memory(args) => memory::run(args, paths),
            Command::Exclude(args) => exclude::run(args, paths),
            Command::Forget(args) => forget::run(args, paths),
            Command::Rebuild(args) => rebuild::run(args, paths),
            Command::Verify(args) => verify::run(args, paths),
            Command::Doctor(args) => doctor::run(args, paths),
            Command::Release => Ok(writeln!(std::io::stdout(), "{RELEASE_GREETING}{RELEASE}")?),
            Command::Watcher(args) => watcher::run(args, paths),
            Command::Jobs(args) => jobs::run(args, paths),
            Command::Config(args) => config::run(args, paths),
            Command::Completions(args) => completions::run(args),
            Command::Worker(args) => worker::run(args, paths),
        }
    }
}
