//! `hansard show`

use std::io::Write;

use hansard_archive::{Archive, Session, StoredMessage};
use hansard_config::Paths;
use hansard_harnesses::{Kind, Relation};

use crate::output::{self, counted, local_minute, local_time, plain, plain_lines, stdout, uses_colour};

#[derive(clap::Args)]
pub struct Args {
    /// Our id, the agent's own, or the start of either
    id: String,
    /// Show secrets instead of masking them
    #[arg(long)]
    pub reveal: bool,
    /// Print JSON, as `export --format json` does
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let archive = Archive::open(&paths.archive_dir())?;
    let (session, mut out) = (archive.session(&args.id)?, stdout());
    if args.json {
        super::export::write_json(&archive, &session, args.reveal, &mut out)?;
        return Ok(out.flush()?);
    }
    let (bold, reset) = if uses_colour() { ("\x1b[1m", "\x1b[0m") } else { ("", "") };
    writeln!(out, "{bold}{}{reset}", plain(session.title.as_deref().unwrap_or("Untitled")))?;
    for (name, value) in details(&archive, &session)? {
        writeln!(out, "{name:<9} {}", plain(&value))?;
    }
    for message in archive.messages(&session, args.reveal)? {
        let message = message?;
        writeln!(out, "\n{bold}── {} ──{reset}\n{}", plain(&heading(&message)), plain_lines(message.text.trim_end()))?;
    }
    Ok(out.flush()?)
}

/// What is known of a session, as labelled lines.
pub fn details(archive: &Archive, session: &Session) -> anyhow::Result<Vec<(&'static str, String)>> {
    let relation = |session: &Session| if session.relation == Some(Relation::Subagent) { "Subagent" } else { "Fork" };
    let work = [
        Some(counted(session.user_messages, "prompt")),
        session.tool_calls.map(|calls| counted(calls, "tool call")),
        session.lines_added.map(|_| format!("{} lines", output::lines(session.lines_added, session.lines_removed))),
    ];
    let known = [
        ("Id", Some(format!("{} ({} {})", session.id, session.source, session.native_id))),
        (
            "Parent",
            session.parent.as_ref().map(|parent| {
                format!("{parent}, of which this is a {}; its own messages follow", relation(session).to_lowercase())
            }),
        ),
        ("Continues", session.continues.clone()),
        ("Folder", session.cwd.clone()),
        ("Remote", session.git_remote.clone()),
        ("Branch", session.git_branch.clone()),
        ("Time", Some(format!("{} to {}", local_minute(session.started_at), local_minute(session.updated_at)))),
        ("Work", Some(work.into_iter().flatten().collect::<Vec<_>>().join(", "))),
    ];
    let mut lines: Vec<_> = known.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    for used in archive.tokens_by_model(session)? {
        lines.push((
            "Tokens",
            format!("{}: {}", used.model.as_deref().unwrap_or("unknown model"), output::tokens(Some(used.tokens))),
        ));
    }
    for child in archive.children(session)? {
        lines.push((relation(&child), format!("{} {}", child.id, child.title.as_deref().unwrap_or_default())));
    }
    for later in archive.continuations(session)? {
        lines.push(("Continued", format!("in {} ({})", later.id, later.source)));
    }
    Ok(lines)
}

pub fn heading(message: &StoredMessage) -> String {
    let speaker = match message.kind {
        Kind::Prompt => "User",
        Kind::Task => "From another agent",
        Kind::UserCommand => "User command",
        Kind::Reply => "Assistant",
        Kind::Thinking => "Thinking",
        Kind::ToolCall => "Tool call",
        Kind::ToolResult => "Tool result",
        Kind::Notice | Kind::Title | Kind::Memory => "Notice",
    };
    let parts = [
        Some(speaker.to_owned()),
        message.tool.clone(),
        message.failed.then(|| "failed".to_owned()),
        (message.lines_added + message.lines_removed > 0)
            .then(|| format!("+{} -{}", message.lines_added, message.lines_removed)),
        (message.images > 0).then(|| counted(message.images.into(), "image")),
        message.time.map(local_time),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
