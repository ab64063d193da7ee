//! The tools about a project's work: what was done, who edited a file, how the caller stands, and the board.

use hansard_archive::{Archive, Blame, Conversation, Filter, Post, ReportedState, Session};
use hansard_config::Paths;
use hansard_queue::{Job, Notice, NoticeKind, Priority, Queue};
use hansard_workers::runs::Identity;

use super::answer::{Answer, describe};
use super::{Caller, tools};
use crate::commands::blame_path;
use crate::output::{counted, lines, local_minute, shortened};

/// Of each section, so that all five fit in one answer.
const CONVERSATIONS: usize = 8;
const MEMORIES: usize = 10;
const PAGE: usize = 15;

pub(super) fn recent(asked: &tools::RecentWork, caller: &Caller, archive: &Archive) -> anyhow::Result<String> {
    let (subject, offset) = (caller.project(archive, asked.project.as_deref())?, asked.offset.unwrap_or(0));
    let own = caller.claim.as_ref().map(|claim| archive.claimed(claim)).transpose()?.flatten();
    let memories = archive.memories(&subject.filter())?;
    let overview = archive.overview(subject, offset, CONVERSATIONS)?;
    let mut answer =
        Answer::new(&format!("{}: {}", overview.subject.name, counted(overview.conversations, "conversation")));
    // The next page starts where the section that got least far has stopped.
    let mut next = None;
    for section in overview.sections.iter().filter(|section| !section.conversations.is_empty()) {
        answer.add(&format!("## {} ({})", section.standing.label(), section.count));
        let reached =
            offset + answer.add_all(section.conversations.iter().map(|listed| conversation(listed, own.as_ref())));
        next = next.into_iter().chain((reached < section.count as usize).then_some(reached.max(offset + 1))).min();
    }
    let current: Vec<_> = memories.iter().filter(|memory| !memory.newest.deleted && offset == 0).collect();
    if !current.is_empty() {
        let listed =
            current.iter().take(MEMORIES).map(|memory| format!("\nid={} · {}", memory.id, memory.path.display()));
        answer.add(&format!("## Memories ({}){}", current.len(), listed.collect::<String>()));
    }
    Ok(answer.end([next.map(more)]))
}

fn conversation(Conversation { session, report }: &Conversation, own: Option<&Session>) -> String {
    let mark = if own.is_some_and(|own| own.id == session.id) { " (this session)" } else { "" };
    let changed = (session.lines_added > Some(0) || session.lines_removed > Some(0))
        .then(|| format!(" · {}", lines(session.lines_added, session.lines_removed)));
    let report = report.as_ref().map(|report| format!("\n{}: {}", report.state.name(), shortened(&report.note, 150)));
    format!("{}{}{mark}{}", describe(session), changed.unwrap_or_default(), report.unwrap_or_default())
}

pub(super) fn blame(asked: &tools::Blame, caller: &Caller, archive: &Archive) -> anyhow::Result<String> {
    let (file, offset) = (blame_path(&caller.folder, asked.path.trim().as_ref())?, asked.offset.unwrap_or(0));
    let found = archive.blame(&file, &Filter::default(), offset.saturating_add(PAGE + 1))?;
    let mut answer = Answer::new(match found.is_empty() {
        true => "No archived session edited that file. Changes made by shell commands are not seen.",
        false => "The latest edit first. Pass an id and its `at` to `read`.",
    });
    let edits = |Blame { session, edits, lines_added, lines_removed, last_edit_at, key, path }: &Blame| {
        let (edits, lines) = (counted(*edits, "edit"), lines(*lines_added, *lines_removed));
        let path = shortened(&path.to_string_lossy(), 200);
        format!(
            "{}\nat={:x} {edits} of {path}, lines {lines}, last {}",
            describe(session),
            key.0,
            local_minute(*last_edit_at)
        )
    };
    let reached = offset + answer.add_all(found.iter().skip(offset).take(PAGE).map(edits));
    Ok(answer.end([(reached < found.len()).then(|| more(reached))]))
}

fn more(offset: usize) -> String {
    format!("There are more: offset={offset}")
}

pub(super) fn report(
    asked: &tools::ReportStatus,
    caller: &Caller,
    archive: &Archive,
    paths: &Paths,
) -> anyhow::Result<String> {
    let (state, need) = match asked.status {
        tools::Status::Blocked => (ReportedState::Blocked, Some("is blocked")),
        tools::Status::NeedsReview => (ReportedState::NeedsReview, Some("needs your review")),
        tools::Status::Done => (ReportedState::Done, None),
        tools::Status::Working => (ReportedState::Working, None),
    };
    let report = archive.report(&caller.author(archive)?, state, asked.note.as_deref().unwrap_or_default())?;
    if let Some(need) = need {
        let project = caller.project(archive, None)?.name;
        let title = format!("{} {need} in {}", caller.agent, project.rsplit('/').next().unwrap_or(&project));
        // A session that says the same thing again, as a model in a loop does, is told of once.
        let key = format!("session {}", archive.first_of_run(&report)?);
        paths.create()?;
        let notice = Notice { kind: NoticeKind::Session, key, title, body: report.note.clone() };
        Queue::open(&paths.queue_dir())?.push(&Job::Notify(notice), Priority::Live)?;
    }
    Ok(Answer::receipt(report.receipt, &format!("Noted: {}.", state.name())))
}

pub(super) fn read_board(asked: &tools::ReadBoard, caller: &Caller, archive: &Archive) -> anyhow::Result<String> {
    let subject = caller.project(archive, asked.project.as_deref())?;
    let posts = archive.board(&subject, asked.before.filter(|before| *before > 0), PAGE + 1)?;
    let mut answer =
        Answer::new(&format!("The board of {}{}", subject.name, if posts.is_empty() { " has no posts." } else { ":" }));
    let post = |Post { id, at, author, session, text, .. }: &Post| {
        let session = session.as_ref().map(|id| format!(" · id={id}")).unwrap_or_default();
        format!("#{id} {author} · {}{session}\n{text}", local_minute(Some(*at)))
    };
    let shown = answer.add_all(posts.iter().take(PAGE).map(post));
    Ok(answer.end([posts.get(shown).map(|older| format!("There are older ones: before={}", older.id + 1))]))
}

pub(super) fn post(
    asked: &tools::PostToBoard,
    caller: &Caller,
    archive: &Archive,
    paths: &Paths,
) -> anyhow::Result<String> {
    let subject = caller.project(archive, asked.project.as_deref())?;
    let subject = Identity::of_this_process(paths)?.hold_to_project(
        archive,
        subject,
        asked.project.as_deref().is_some_and(|name| !["", "."].contains(&name.trim())),
    )?;
    let post = archive.post(&subject, &caller.author(archive)?, &asked.text)?;
    Ok(Answer::receipt(post.receipt, &format!("Posted as #{} on the board of {}.", post.id, subject.name)))
}
