//! Prints a coordinator's conversation, and follows it.

use std::io::{Write, stdout};
use std::thread;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use hansard_archive::runs::{CoordinatorState, Entry, EntryKind, Id, Machine};

use super::{Desk, hindrance};
use crate::output::{local_time, note, plain, plain_lines, print_json, shortened};

const LOOK_EVERY: Duration = Duration::from_millis(25);

#[derive(clap::Args)]
pub struct Args {
    /// Keep printing as it goes on
    #[arg(long, short)]
    follow: bool,
    /// How many of the last entries to print
    #[arg(long, short = 'n', value_name = "N", default_value_t = 400)]
    limit: usize,
    /// Print JSON; with --follow, one entry a line
    #[arg(long)]
    json: bool,
}

pub fn run(desk: &Desk, args: &Args) -> anyhow::Result<()> {
    let entries = match desk.look()?.zip(desk.archive.runs()?) {
        Some(((crew, _), runs)) => runs.log(crew, 0, args.limit)?,
        None => Vec::new(),
    };
    if args.json && !args.follow {
        return print_json(&entries);
    }
    if entries.is_empty() {
        note("Nothing has been said yet.");
    }
    let print = |entry: &Entry| {
        if args.json { Ok(writeln!(stdout(), "{}", serde_json::to_string(entry)?)?) } else { print_entry(entry) }
    };
    entries.iter().try_for_each(print)?;
    if args.follow { follow(desk, entries.last().map_or(0, |entry| entry.id), print, |_, _| Ok(false)) } else { Ok(()) }
}

/// Until nothing more happens without the user.
pub fn wait_for_rest(desk: &Desk, after: i64) -> anyhow::Result<()> {
    follow(desk, after, print_entry, |crew, machine| {
        let problem = machine.runs[&crew].problem();
        match machine.coordinator_state(crew) {
            _ if machine.open_decisions(crew).next().is_some() => {
                note("Waiting on you; `hansard coordinator status` shows what for.")
            }
            CoordinatorState::NotSent | CoordinatorState::Waiting => bail!("{}", problem.unwrap_or_default()),
            _ if machine.is_busy(crew) => {
                return hindrance(&desk.paths)?.map_or(Ok(false), |why| bail!("the message is queued, but {why}"));
            }
            CoordinatorState::Paused => bail!("the work was paused or stopped; `hansard coordinator resume` goes on"),
            _ => problem.map_or(Ok(()), |problem| Err(anyhow!("{problem}")))?,
        }
        Ok(true)
    })
}

fn follow(
    desk: &Desk,
    mut after: i64,
    print: impl Fn(&Entry) -> anyhow::Result<()>,
    is_over: impl Fn(Id, &Machine) -> anyhow::Result<bool>,
) -> anyhow::Result<()> {
    while desk.look()?.is_none() {
        thread::sleep(LOOK_EVERY * 10);
    }
    let (runs, mut version, mut state) = (desk.archive.runs()?.context("the coordinator is gone")?, None, None);
    loop {
        if version.replace(runs.version()?) != version {
            // The state first, so that no entry that led to it is missed.
            state = desk.look()?;
            for entry in runs.log(state.as_ref().context("the coordinator is gone")?.0, after, usize::MAX)? {
                print(&entry)?;
                after = entry.id;
            }
        }
        if state.as_ref().map_or(Ok(false), |(crew, machine)| is_over(*crew, machine))? {
            return Ok(());
        }
        thread::sleep(LOOK_EVERY);
    }
}

pub fn print_entry(Entry { at, kind, about, text, .. }: &Entry) -> anyhow::Result<()> {
    let about = about.unwrap_or_default();
    let heading = match kind {
        EntryKind::Tool => return Ok(writeln!(stdout(), "  · {}", plain(&shortened(text, 160)))?),
        EntryKind::Started => return Ok(writeln!(stdout(), "  + Thread {about}: {}", plain(&shortened(text, 140)))?),
        EntryKind::User => "You".to_owned(),
        EntryKind::Task => "Task".to_owned(),
        EntryKind::Result => "Result".to_owned(),
        EntryKind::Reply => "Reply".to_owned(),
        EntryKind::Asked => format!("Decision {about}"),
        EntryKind::Decided => format!("You, on decision {about}"),
        EntryKind::Notice => "Notice".to_owned(),
    };
    Ok(writeln!(stdout(), "── {heading} · {} ──\n{}", local_time(*at), plain_lines(text.trim_end()))?)
}
