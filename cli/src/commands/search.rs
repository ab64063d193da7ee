//! `hansard search`

use std::ffi::OsString;
use std::io::Write;

use anyhow::bail;
use hansard_archive::{Archive, Hit, Role, Search, Session};
use hansard_config::Paths;
use jiff::Timestamp;
use serde::Serialize;

use crate::options::FilterArgs;
use crate::output::{local_minute, note, plain, print_json, shortened, stdout, uses_colour};

const MARKS: (&str, &str) = ("«", "»");
const COLOUR_MARKS: (&str, &str) = ("\x1b[1;33m", "\x1b[0m");

#[derive(clap::Args)]
pub struct Args {
    /// Words that must all be in a session. Put a phrase in double quotes to match it as written
    #[arg(required = true, num_args = 1, action = clap::ArgAction::Append, allow_hyphen_values = true)]
    query: Vec<OsString>,
    #[command(flatten)]
    filter: FilterArgs,
    /// Only messages of these kinds
    #[arg(long = "role", value_name = "ROLE", value_delimiter = ',', ignore_case = true)]
    roles: Vec<RoleName>,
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
        }
    }
}

#[derive(Serialize)]
struct Answer<'a> {
    hits: Vec<HitView<'a>>,
    complete: bool,
}

#[derive(Serialize)]
struct HitView<'a> {
    snippet: String,
    role: Role,
    time: Option<Timestamp>,
    #[serde(flatten)]
    session: &'a Session,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let roles = args.roles.iter().flat_map(|name| name.roles()).copied().collect();
    let search = Search { query: query(&args.query)?, filter: args.filter.filter(), roles, limit: args.limit };
    let found = Archive::open(&paths.archive_dir())?.search(&search)?;
    if args.json {
        let hits = found.hits.iter().map(|hit| HitView {
            snippet: hit.snippet.marked(MARKS.0, MARKS.1),
            role: hit.role,
            time: hit.time,
            session: &hit.session,
        });
        return print_json(&Answer { hits: hits.collect(), complete: found.complete });
    }
    let (mut out, (open, close)) = (stdout(), if uses_colour() { COLOUR_MARKS } else { MARKS });
    for Hit { session, time, snippet, .. } in &found.hits {
        let (project, title) =
            (session.project.as_deref().unwrap_or("-"), shortened(session.title.as_deref().unwrap_or_default(), 60));
        let heading = format!(
            "{}  {}  {}  {project}  {title}",
            session.id,
            local_minute(time.or(session.updated_at)),
            session.source
        );
        writeln!(out, "{}\n    {}\n", plain(heading.trim_end()), snippet.marked(open, close))?;
    }
    out.flush()?;
    if found.hits.is_empty() {
        note("No matches.");
    }
    if !found.complete {
        note("Some sessions are not searchable yet; `hansard status` says why.");
    }
    Ok(())
}

/// Joins the arguments. One that has spaces among others was quoted in the shell, and so is a phrase.
fn query(arguments: &[OsString]) -> anyhow::Result<String> {
    let words: Vec<_> = arguments.iter().map(|argument| argument.to_string_lossy()).collect();
    if let [only] = words.as_slice() {
        return Ok(only.to_string());
    }
    // Searching for a mistyped option would quietly find the wrong thing.
    let is_option = |word: &str| {
        word.strip_prefix("--").is_some_and(|name| name.starts_with(char::is_alphabetic) && !name.contains(' '))
    };
    if let Some(option) =
        words.iter().find(|word| is_option(word)).filter(|_| !std::env::args_os().any(|argument| argument == "--"))
    {
        bail!(
            "unknown option {option}; the options are --source, --project, --role, --since, --until, --limit and --json. \
             To search for it, put the query in quotes or after --"
        );
    }
    let quoted = words
        .iter()
        .map(|word| if word.contains(' ') && !word.contains('"') { format!("\"{word}\"") } else { word.to_string() });
    Ok(quoted.collect::<Vec<_>>().join(" "))
}
