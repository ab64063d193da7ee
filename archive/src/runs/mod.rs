//! Coordinators and their helpers: the rules, in [`Machine`], and the database that its state is kept in.
//!
//! A *run* is one agent's conversation, and a *turn* one process of that agent. A project's *crew* is its coordinator,
//! which is a run, and the tree of helper runs below it. The crew and its coordinator have the same id.

mod log;
mod machine;
mod state;
mod store;
mod token;
mod views;

use std::path::Path;

use rusqlite::Connection;

use crate::Result;
use crate::catalogue::projects::key_of;
use crate::catalogue::{SessionId, Sql, json_list};
pub use log::{Entry, EntryKind};
pub use machine::{Actor, Effect, Ending, Limits, Machine, NewHelper, Refusal, Started};
pub use state::{Conversation, Crew, Halt, Id, Message, Pending, Run, Sender, Turn, Worktree};
pub use store::{LAYOUT, Runs};
pub use token::Token;
pub use views::{CoordinatorState, ThreadState};

/// Ends every prompt that Hansard writes for a run, and is followed by the delivery's id and `]`.
pub const DELIVERY_MARK: &str = "[hansard delivery ";
/// Starts the prompt of a conversation that continues another, and is followed by that one's id and `]`.
pub const HANDOFF_MARK: &str = "[hansard handoff from ";

/// Whether a prompt came from another run or from Hansard, and so is no message of the user's.
pub(crate) fn is_delivery(prompt: &str) -> bool {
    prompt.trim_end().rsplit('\n').next().is_some_and(|last| last.starts_with(DELIVERY_MARK) && last.ends_with(']'))
}

/// The id of the session that a prompt says it continues.
pub(crate) fn continued(prompt: &str) -> Option<&str> {
    let last = prompt.lines().take(3).find_map(|line| line.strip_prefix(HANDOFF_MARK))?;
    last.strip_suffix(']')
}

/// Removes what runs said in sessions that are to be forgotten, and with `whole_projects` the crews of their projects.
pub(crate) fn purge(archive: &Path, catalogue: &Connection, doomed: &[SessionId], whole_projects: bool) -> Result<()> {
    let Some(runs) = Runs::open(archive)? else { return Ok(()) };
    let sql = "SELECT source, native_id, project FROM sessions WHERE id IN (SELECT value FROM json_each(?))";
    let doomed: Vec<(String, String, Option<String>)> =
        catalogue.all(sql, [json_list(doomed)], |row| row.try_into())?;
    runs.purge(
        |source, native_id| doomed.iter().any(|(own_source, own_id, _)| own_source == source && own_id == native_id),
        |crew, has_conversations| {
            let key = key_of(catalogue, &crew.place.key)?;
            Ok(whole_projects
                && !has_conversations
                && doomed.iter().any(|(.., project)| key.is_some() && *project == key))
        },
    )
}
