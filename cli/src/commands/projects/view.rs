//! The commands that show projects.

use std::collections::BTreeSet;
use std::io::{Write, stdout};

use hansard_archive::{Archive, Conversation, Overview, Project, Subject, Thread};
use indicatif::HumanCount;

use super::Chosen;
use crate::output::{compact, counted, lines, local_minute, note, plain, print_json, shortened, table};

const FOLDERS_SHOWN: usize = 5;

#[derive(clap::Args)]
pub struct Show {
    #[command(flatten)]
    chosen: Chosen,
    /// At most this many conversations in each group
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Every conversation
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn list(archive: &Archive, json: bool) -> anyhow::Result<()> {
    let projects = archive.projects(None)?;
    if json {
        return print_json(&projects);
    }
    if projects.is_empty() {
        note("No projects. `hansard status` shows what has been archived.");
        return Ok(());
    }
    let row = |project: &Project| {
        vec![
            project.name.clone(),
            HumanCount(project.conversations).to_string(),
            HumanCount(project.user_messages).to_string(),
            compact(project.tokens.total() as u64),
            local_minute(project.last_activity),
            Vec::from_iter(project.agents.iter().map(String::as_str)).join(", "),
        ]
    };
    table(&["PROJECT", "CONVERSATIONS", "MESSAGES", "TOKENS", "ACTIVE", "AGENTS"], projects.iter().map(row).collect())
}

pub fn show(archive: &Archive, show: Show) -> anyhow::Result<()> {
    let overview = archive.overview(show.chosen.find(archive)?, 0, if show.all { usize::MAX } else { show.limit })?;
    if show.json {
        return print_json(&overview);
    }
    print_heading(&overview)?;
    for section in overview.sections.iter().filter(|section| section.count > 0) {
        writeln!(stdout(), "\n{} ({})", section.standing.label(), HumanCount(section.count))?;
        table(
            &["ID", "ACTIVE", "SOURCE", "LINES", "TITLE"],
            section.runs.iter().map(of_run).chain(section.conversations.iter().map(row)).collect(),
        )?;
    }
    if overview.sections.iter().any(|section| section.count > (section.conversations.len() + section.runs.len()) as u64)
    {
        note("These are the newest; --all lists every conversation.");
    }
    Ok(())
}

fn print_heading(Overview { subject, projects, conversations, .. }: &Overview) -> anyhow::Result<()> {
    let active = projects.iter().filter_map(|project| project.last_activity).max();
    let active = active.map(|time| format!(", last active {}", local_minute(Some(time)))).unwrap_or_default();
    writeln!(stdout(), "{}: {}{active}", plain(&subject.name), counted(*conversations, "conversation"))?;
    let all = |part: fn(&Project) -> Vec<&String>| projects.iter().flat_map(part).cloned().collect::<Vec<_>>();
    let (mut folders, mut parts) =
        (all(|project| project.folders.iter().collect()), all(|project| project.parts.iter().collect()));
    let others = folders.drain(FOLDERS_SHOWN.min(folders.len())..).count();
    folders.extend((others > 0).then(|| format!("and {others} more")));
    parts.retain(|_| !subject.is_portfolio && projects.iter().any(|project| project.parts != [project.id.clone()]));
    let lists = [
        ("Projects", if subject.is_portfolio { all(|project| vec![&project.name]) } else { Vec::new() }),
        ("Made of", parts),
        ("Rules", all(|project| project.rules.iter().collect())),
        ("Folders", folders),
        ("Agents", BTreeSet::from_iter(all(|project| project.agents.iter().collect())).into_iter().collect()),
    ];
    for (name, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
        writeln!(stdout(), "{name:<9} {}", plain(&items.join(", ")))?;
    }
    Ok(())
}

fn of_run(thread: &Thread) -> Vec<String> {
    let name = if thread.depth == 0 { "coordinator".to_owned() } else { format!("thread {}", thread.id) };
    vec![
        name,
        local_minute(thread.started_at),
        thread.source.clone().unwrap_or_default(),
        String::new(),
        shortened(thread.line(), 60),
    ]
}

fn row(Conversation { session, report }: &Conversation) -> Vec<String> {
    let report = report.as_ref().map(|report| match report.note.as_str() {
        "" => format!("  [{}]", report.state.name()),
        note => format!("  [{}: {}]", report.state.name(), shortened(note, 100)),
    });
    vec![
        session.id.clone(),
        local_minute(session.updated_at),
        session.source.clone(),
        lines(session.lines_added, session.lines_removed),
        shortened(session.title.as_deref().unwrap_or_default(), 60) + &report.unwrap_or_default(),
    ]
}

pub fn memories(archive: &Archive, subject: &Subject, json: bool) -> anyhow::Result<()> {
    crate::commands::memory::list(&archive.memories(&subject.filter())?, json)
}

pub fn pin(archive: &Archive, id: &str, is_pinned: bool) -> anyhow::Result<()> {
    let session = archive.set_pinned(&archive.session(id)?, is_pinned)?;
    let title = shortened(session.title.as_deref().unwrap_or_default(), 60);
    Ok(writeln!(stdout(), "{} {} {}", if is_pinned { "Pinned" } else { "Unpinned" }, session.id, plain(&title))?)
}
