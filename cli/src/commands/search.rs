//! `hansard search`

use std::ffi::OsString;
use std::io::Write;
use std::mem::ManuallyDrop;

use clap::Parser;
use clap::error::ErrorKind;
use hansard_archive::{Archive, Exclusions, Hit, Memory, MemoryHit, Role, Search, Selection, Session};
use hansard_config::{Access, Paths, Settings};
use hansard_queue::{Job, Queue};
use hansard_scheduler::{followed_homes, obstacle};
use jiff::Timestamp;
use serde::Serialize;

use crate::Cli;
use crate::options::FilterArgs;
use crate::output::{local_minute, note, plain, print_json, shortened, stdout, uses_colour};

const MARKS: (&str, &str) = ("«", "»");
const COLOUR_MARKS: (&str, &str) = ("\x1b[1;33m", "\x1b[0m");

#[derive(clap::Args)]
pub struct Args {
    /// Words to find in a session; of four or more, most will do. Put a phrase in double quotes to match it as written
    #[arg(required = true)]
    query: Vec<OsString>,
    #[command(flatten)]
    filter: FilterArgs,
    /// Only messages of these kinds
    #[arg(long = "role", value_name = "ROLE", value_delimiter = ',', ignore_case = true)]
    roles: Vec<RoleName>,
    /// Only sessions that have every word as typed
    #[arg(long)]
    exact: bool,
    /// At most this many sessions
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RoleName {
    /// Prompts, and tasks given to subagents
    #[value(alias = "prompt")]
    User,
    /// Replies
    #[value(alias = "reply")]
    Assistant,
    Thinking,
    /// Tool calls
    Command,
    /// Tool results
    Output,
    /// Both tool calls and results
    Tool,
    /// Errors, interruptions and compaction summaries
    System,
    /// Memory and instruction files
    Memory,
}

impl RoleName {
    fn roles(self) -> &'static [Role] {
        match self {
            RoleName::User => &[Role::User],
            RoleName::Assistant => &[Role::Assistant],
            RoleName::Thinking => &[Role::Thinking],
            RoleName::Command => &[Role::Command],
            RoleName::Output => &[Role::Output],
            RoleName::Tool => &[Role::Command, Role::Output],
            RoleName::System => &[Role::System],
            RoleName::Memory => &[Role::Memory],
        }
    }
}

#[derive(Serialize)]
struct Answer<'a> {
    hits: Vec<HitView<'a>>,
    memories: Vec<MemoryView<'a>>,
    complete: bool,
}

#[derive(Serialize)]
struct HitView<'a> {
    snippet: String,
    role: Role,
    time: Option<Timestamp>,
    partial: bool,
    echo: bool,
    #[serde(flatten)]
    session: &'a Session,
}

#[derive(Serialize)]
struct MemoryView<'a> {
    snippet: String,
    partial: bool,
    #[serde(flatten)]
    memory: &'a Memory,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let roles = args.roles.iter().flat_map(|name| name.roles()).copied().collect();
    let search = Search {
        query: query(&args.query),
        filter: args.filter.filter(),
        roles,
        exact: args.exact,
        limit: args.limit,
        ..Search::default()
    };
    // The process ends next, which frees it all sooner than closing would.
    let archive = ManuallyDrop::new(Archive::open(&paths.archive_dir())?);
    let mut found = archive.search(&search)?;
    // "No matches" must mean that there are none, so only then is it worth asking further.
    let is_empty = found.hits.is_empty() && found.memories.is_empty();
    found.complete &= !is_empty || !is_import_held_up(&archive, paths)?;
    if args.json {
        let hits = found.hits.iter().map(|hit| HitView {
            snippet: hit.snippet.marked(MARKS.0, MARKS.1),
            role: hit.role,
            time: hit.time,
            partial: hit.is_partial,
            echo: hit.is_echo,
            session: &hit.session,
        });
        let memories = found.memories.iter().map(|hit| MemoryView {
            snippet: hit.snippet.marked(MARKS.0, MARKS.1),
            partial: hit.is_partial,
            memory: &hit.memory,
        });
        return print_json(&Answer { hits: hits.collect(), memories: memories.collect(), complete: found.complete });
    }
    let (mut out, (open, close)) = (stdout(), if uses_colour() { COLOUR_MARKS } else { MARKS });
    for Hit { session, time, snippet, is_partial, is_echo, .. } in &found.hits {
        let (project, title) =
            (session.project.as_deref().unwrap_or("-"), shortened(session.title.as_deref().unwrap_or_default(), 60));
        let heading = format!(
            "{}  {}  {}  {project}  {title}",
            session.id,
            local_minute(time.or(session.updated_at)),
            session.source
        );
        writeln!(
            out,
            "{}\n    {}{}\n",
            plain(heading.trim_end()),
            label(*is_partial, *is_echo),
            snippet.marked(open, close)
        )?;
    }
    for MemoryHit { memory, snippet, is_partial } in &found.memories {
        let (time, state) =
            (local_minute(memory.newest.saved_at), if memory.newest.deleted { " (deleted)" } else { "" });
        let heading = format!("{}  {time}  memory  {}{state}", memory.id, memory.path.display());
        writeln!(out, "{}\n    {}{}\n", plain(&heading), label(*is_partial, false), snippet.marked(open, close))?;
    }
    out.flush()?;
    if is_empty {
        note("No matches.");
    }
    if !found.complete {
        note("There may be more: not everything could be searched. `hansard status` shows what is waiting.");
    }
    Ok(())
}

fn label(is_partial: bool, is_echo: bool) -> &'static str {
    match (is_partial, is_echo) {
        (true, _) => "(partial) ",
        (_, true) => "(echo) ",
        _ => "",
    }
}

/// Whether there are sessions that were never imported, or whose import waits for the user.
pub fn is_import_held_up(archive: &Archive, paths: &Paths) -> anyhow::Result<bool> {
    if !archive.exists() {
        let settings = Settings::load(paths)?;
        let mut homes = followed_homes(&settings)?;
        homes.retain(|home| obstacle(home, &Access::new(&settings)).is_none());
        return Ok(!archive.plan(&homes, &Selection::All, &Exclusions::new(&settings.exclude))?.is_empty());
    }
    let Some(Ok(queue)) = paths.queue_dir().exists().then(|| Queue::open(&paths.queue_dir())) else { return Ok(false) };
    Ok(queue.is_paused()? && queue.unfinished()?.iter().any(|job| matches!(job.job, Some(Job::Import(_)))))
}

/// Joins the arguments. One that has spaces among others was quoted in the shell, and so is a phrase.
fn query(arguments: &[OsString]) -> String {
    let words = arguments.iter().map(|argument| argument.to_string_lossy().trim().to_owned());
    let is_phrase = |word: &str| arguments.len() > 1 && word.contains(' ') && !word.contains('"');
    words.map(|word| if is_phrase(&word) { format!("\"{word}\"") } else { word }).collect::<Vec<_>>().join(" ")
}

/// Parses a search again after `error`, taking what only looks like an option, such as `-rf` or `->`, as a word.
///
/// A long option beside other words stays an error, because searching for a typo would quietly find the wrong thing.
pub fn with_dashed_words(mut error: clap::Error) -> Result<Cli, clap::Error> {
    let mut arguments: Vec<_> = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect();
    let mut long_option = None;
    let cli = loop {
        if error.kind() != ErrorKind::UnknownArgument || arguments[1] != "search" {
            return Err(long_option.unwrap_or(error));
        }
        let is_refused = |end: &usize| {
            Cli::try_parse_from(&arguments[..=*end]).is_err_and(|error| error.kind() == ErrorKind::UnknownArgument)
        };
        let Some(refused) = (2..arguments.len()).find(is_refused).filter(|index| arguments[*index].starts_with('-'))
        else {
            return Err(error);
        };
        let argument = &mut arguments[refused];
        let is_long = argument
            .strip_prefix("--")
            .is_some_and(|name| name.starts_with(char::is_alphabetic) && !name.contains(' '));
        argument.insert(0, ' ');
        long_option = long_option.or(is_long.then_some(error));
        match Cli::try_parse_from(&arguments) {
            Ok(cli) => break cli,
            Err(next) => error = next,
        }
    };
    match (long_option, &cli.command) {
        (Some(error), Some(super::Command::Search(args))) if args.query.len() > 1 => Err(error),
        _ => Ok(cli),
    }
}
