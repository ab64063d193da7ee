//! `hansard projects`

mod board;
mod grouping;
mod view;

use hansard_archive::{Archive, Regroup, Subject};
use hansard_config::Paths;

use crate::options::project_name;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    list: Json,
}

#[derive(clap::Args)]
pub struct Json {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
struct Chosen {
    /// A project's name, remote or folder, or a portfolio [default: the project that you are in]
    #[arg(value_parser = project_name)]
    project: Option<String>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List projects, the most recently active first
    List(Json),
    /// Show a project's or portfolio's conversations, by what they need
    #[command(alias = "overview")]
    Show(view::Show),
    /// List a project's memory files
    Memories {
        #[command(flatten)]
        chosen: Chosen,
        #[command(flatten)]
        output: Json,
    },
    /// Keep a conversation at the top of its project
    Pin { id: String },
    /// Take a pin away
    Unpin { id: String },
    /// Read a project's message board
    Board(board::Read),
    /// Write on a project's message board
    Post(board::Write),
    /// Delete a post, by its number
    Unpost { number: i64 },
    /// Give a project a name of your own
    Rename {
        #[arg(value_parser = project_name)]
        project: String,
        name: String,
    },
    /// Make several projects one. No conversation is moved
    Combine {
        #[arg(required = true, num_args = 2.., value_parser = project_name)]
        projects: Vec<String>,
        /// [default: the first one's]
        #[arg(long)]
        name: Option<String>,
    },
    /// Take one repository or folder out of a combined project
    Detach {
        #[arg(value_parser = project_name)]
        part: String,
    },
    /// Undo the last change, or all naming and grouping of one project. No conversation is deleted
    #[command(alias = "remove")]
    Undo {
        #[arg(value_parser = project_name)]
        project: Option<String>,
    },
    /// Put folders in a project by their path
    #[command(alias = "rules")]
    Rule(grouping::Rules),
    /// Name a set of projects
    #[command(alias = "portfolios")]
    Portfolio(grouping::Portfolios),
}

impl Args {
    pub fn only_reads(&self) -> bool {
        matches!(
            self.command,
            None | Some(Command::List(_) | Command::Show(_) | Command::Memories { .. } | Command::Board(_))
        )
    }
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let archive = &Archive::open(&paths.archive_dir())?;
    let may_regroup = matches!(
        args.command,
        Some(
            Command::Combine { .. }
                | Command::Detach { .. }
                | Command::Undo { .. }
                | Command::Rule(grouping::Rules { command: Some(_), .. })
        )
    );
    match args.command.unwrap_or(Command::List(args.list)) {
        Command::List(Json { json }) => view::list(archive, json),
        Command::Show(show) => view::show(archive, show),
        Command::Memories { chosen, output } => view::memories(archive, &chosen.find(archive)?, output.json),
        Command::Pin { id } => view::pin(archive, &id, true),
        Command::Unpin { id } => view::pin(archive, &id, false),
        Command::Board(read) => board::read(archive, read),
        Command::Post(write) => board::write(archive, write),
        Command::Unpost { number } => board::delete(archive, number),
        Command::Rename { project, name } => grouping::change(archive, Regroup::Rename { project, name }),
        Command::Combine { projects, name } => grouping::change(archive, Regroup::Combine { projects, name }),
        Command::Detach { part } => grouping::change(archive, Regroup::Detach { part }),
        Command::Undo { project: Some(project) } => grouping::change(archive, Regroup::Remove { project }),
        Command::Undo { project: None } => grouping::undo(archive),
        Command::Rule(rules) => grouping::rules(archive, rules),
        Command::Portfolio(portfolios) => grouping::portfolios(archive, portfolios),
    }?;
    if may_regroup { grouping::settle_coordinators(archive, paths) } else { Ok(()) }
}

impl Chosen {
    fn find(&self, archive: &Archive) -> anyhow::Result<Subject> {
        find(archive, self.project.as_deref())
    }
}

/// With none named, the project of the working folder.
pub fn find(archive: &Archive, named: Option<&str>) -> anyhow::Result<Subject> {
    Ok(match named {
        Some(name) => archive.subject(name)?,
        None => archive.project_at(&std::env::current_dir()?)?,
    })
}
