//! The `read` tool.

use anyhow::{Context, ensure};
use hansard_archive::{Archive, Error, Memory, Session, StoredMessage};
use hansard_harnesses::{Key, Kind};

use super::answer::{Answer, describe};
use super::tools::Read;
use crate::commands::heading;

/// How many messages before the one that was asked for are shown with it.
const LEAD: usize = 2;
/// In characters. The message that was asked for gets the most, and what tools printed the least.
const OF_CHOSEN: usize = 7000;
const OF_SPEECH: usize = 1500;
const OF_OTHERS: usize = 400;
const BEFORE_FOUND: usize = 300;

pub(super) fn read(asked: &Read, archive: &Archive) -> anyhow::Result<String> {
    match archive.session(&asked.id) {
        Err(Error::NoSuchSession(_)) => match archive.memory(&asked.id) {
            Err(Error::NoSuchMemory(_)) => {
                anyhow::bail!("no session or memory has the id {:?}; `search` gives ids", asked.id)
            }
            memory => of_memory(asked, &memory?, archive),
        },
        session => of_session(asked, &session?, archive),
    }
}

fn of_session(asked: &Read, session: &Session, archive: &Archive) -> anyhow::Result<String> {
    let mut conversation = archive.conversation(session)?;
    let count = conversation.len();
    let (first, chosen) =
        match (asked.from.filter(|from| *from != 0), asked.at.as_deref().map(str::trim).filter(|at| !at.is_empty())) {
            (Some(from), _) => {
                let index =
                    if from < 0 { count.saturating_sub(from.unsigned_abs() as usize) } else { from as usize - 1 };
                ensure!(index < count.max(1), "there is no message {from}; the last is {count}");
                (index, index)
            }
            (None, Some(at)) => {
                let key = u64::from_str_radix(at, 16).ok().context("`at` must be as a search result gave it")?;
                // A title matches too, and is no message.
                let index = conversation.position(Key(key as i64)).unwrap_or(0);
                (index.saturating_sub(LEAD), index)
            }
            (None, None) => (0, 0),
        };
    let parent = session
        .parent
        .as_ref()
        .map(|parent| format!("\nIt was started from id={parent}, and only its own messages follow."));
    let mut answer = Answer::new(&format!("{} · {count} messages{}", describe(session), parent.unwrap_or_default()));
    let mut next = first;
    while next < count {
        let message = conversation.get(next, false)?;
        let (skip, most) = match message.kind {
            _ if next == chosen => (start(&message.text, asked), OF_CHOSEN),
            Kind::Prompt | Kind::Task | Kind::Reply => (0, OF_SPEECH),
            _ => (0, OF_OTHERS),
        };
        if !answer.add(&shown(next + 1, &message, skip, most, next == chosen)) {
            break;
        }
        next += 1;
    }
    Ok(answer.end([Some(if next < count {
        format!("To read on: from={}", next + 1)
    } else {
        "That is the end.".to_owned()
    })]))
}

fn shown(number: usize, message: &StoredMessage, skip: usize, most: usize, is_chosen: bool) -> String {
    let text = match message.is_echo && message.kind == Kind::ToolResult && !is_chosen {
        true => "(an earlier answer from Hansard)".to_owned(),
        false => part(message.text.trim_end(), skip, most, &format!("from={number} ")),
    };
    format!("#{number} {}\n{text}", crate::output::shortened(&heading(message), 200))
}

fn of_memory(asked: &Read, memory: &Memory, archive: &Archive) -> anyhow::Result<String> {
    let text = archive.memory_text(memory, None, false)?;
    let state = if memory.newest.deleted { ", since deleted" } else { "" };
    let mut answer = Answer::new(&format!("id={} · memory{state} · {}", memory.id, memory.path.display()));
    answer.add(&part(&text, start(&text, asked), answer.room() - 100, ""));
    Ok(answer.end([]))
}

/// In characters.
fn start(text: &str, asked: &Read) -> usize {
    let found = || {
        let at = text.to_ascii_lowercase().find(&asked.find.as_deref()?.trim().to_ascii_lowercase())?;
        Some(text[..at].chars().count()).filter(|at| *at > OF_CHOSEN / 2).map(|at| at - BEFORE_FOUND)
    };
    asked.skip.filter(|skip| *skip > 0).or_else(found).unwrap_or(0)
}

/// Says what is left out, and how to get the rest.
fn part(text: &str, skip: usize, most: usize, place: &str) -> String {
    let mut characters = text.chars().skip(skip);
    let (taken, left) = (characters.by_ref().take(most).collect::<String>(), characters.count());
    let before = if skip > 0 { format!("[{skip} characters before]… ") } else { String::new() };
    let after = if left > 0 { format!(" …[{left} more: {place}skip={}]", skip + most) } else { String::new() };
    format!("{before}{taken}{after}")
}
