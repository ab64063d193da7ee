//! Counts an edit's lines from its call, for the tools of Cursor and of Devin, whose arguments are alike.

use serde::{Deserialize, Serialize};

use crate::json::Arguments;
use crate::lines::OpenEdits;
use crate::{Fact, Figure, LineCount};

const EDIT_TOOLS: [&str; 17] = [
    "ApplyPatch",
    "Delete",
    "Edit",
    "EditNotebook",
    "MultiEdit",
    "StrReplace",
    "Write",
    "apply_patch",
    "create",
    "delete_file",
    "edit",
    "edit_file",
    "edit_file_v2",
    "edit_notebook",
    "multi_edit",
    "search_replace",
    "write",
];

/// Edits that have no result yet: those whose calls tell their size, and those whose calls do not.
#[derive(Default, Serialize, Deserialize)]
pub struct Edits {
    sized: OpenEdits,
    of_unknown_size: OpenEdits,
}

impl Edits {
    pub fn note_call(&mut self, tool: &str, call_id: &str, input: &Arguments) {
        match is_edit(tool).then(|| asked_lines(input)) {
            Some(Some(lines)) => self.sized.open(call_id, lines),
            Some(None) => self.of_unknown_size.open(call_id, LineCount::default()),
            None => {}
        }
    }

    /// What the call changed. Where that cannot be told, adds a fact to say so.
    pub fn note_result(&mut self, call_id: &str, failed: bool, facts: &mut Vec<Fact>) -> LineCount {
        if self.of_unknown_size.close(call_id).is_some() && !failed {
            facts.push(Fact::Unrecorded(Figure::Lines));
        }
        self.sized.close(call_id).filter(|_| !failed).unwrap_or_default()
    }
}

pub fn is_edit(tool: &str) -> bool {
    EDIT_TOOLS.contains(&tool)
}

/// The lines that an edit asks to change, where its arguments tell.
pub fn asked_lines(input: &Arguments) -> Option<LineCount> {
    if let Some(edits) = input.get("edits") {
        return edits.items().iter().try_fold(LineCount::default(), |mut sum, edit| {
            sum += asked_lines(edit)?;
            Some(sum)
        });
    }
    if let Some(patch) = [input.0.str(), input.str("patch")].into_iter().find(|patch| patch.starts_with("*** Begin")) {
        return (!patch.contains("\n*** Delete File:")).then(|| LineCount::of_hunks(patch.lines()));
    }
    match (input.get("new_string"), input.get("contents").or(input.get("content"))) {
        (Some(new), _) => Some(LineCount::of_replacement(input.str("old_string"), new.0.str())),
        (None, contents) => Some(LineCount::of_new_file(contents?.0.str())),
    }
}
