//! `hansard sessions`

use hansard_archive::Archive;
use hansard_config::Paths;
use hansard_harnesses::Relation;

use crate::options::FilterArgs;
use crate::output::{local_minute, note, print_json, shortened, table};

const USUAL_LIMIT: usize = 50;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    list: List,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List sessions, the most recently active first
    List(List),
}

#[derive(clap::Args)]
struct List {
    /// Every session, subagents too
    #[arg(long)]
    all: bool,
    /// At most this many [default: 50, or no limit with --all]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    filter: FilterArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let list = args.command.map_or(args.list, |Command::List(list)| list);
    let limit = list.limit.or((!list.all).then_some(USUAL_LIMIT));
    let sessions = Archive::open(&paths.archive_dir())?.sessions(&list.filter.filter(), list.all, limit)?;
    if list.json {
        return print_json(&sessions);
    }
    if sessions.is_empty() {
        note("No sessions. `hansard status` shows what has been archived.");
        return Ok(());
    }
    let rows = sessions.iter().map(|session| {
        let mark = match session.relation {
            Some(Relation::Subagent) => "[subagent] ",
            Some(Relation::Fork) => "[fork] ",
            None => "",
        };
        vec![
            session.id.clone(),
            local_minute(session.updated_at),
            session.source.clone(),
            shortened(session.project.as_deref().and_then(|project| project.rsplit('/').next()).unwrap_or("-"), 24),
            session.user_messages.to_string(),
            crate::output::lines(session.lines_added, session.lines_removed),
            format!("{mark}{}", shortened(session.title.as_deref().unwrap_or_default(), 60)),
        ]
    });
    table(&["ID", "ACTIVE", "SOURCE", "PROJECT", "PROMPTS", "LINES", "TITLE"], rows.collect())?;
    if list.limit.is_none() && limit == Some(sessions.len()) {
        note("These are the newest; --all lists every session.");
    }
    Ok(())
}
