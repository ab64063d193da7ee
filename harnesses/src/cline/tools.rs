//! Reads the calls and results of the CLI's tools.

use crate::LineCount;
use crate::blocks::{self, Outcome};
use crate::json::Arguments;

/// A replacement's result has its diff, so only new files and insertions are counted from the call.
pub fn edit(tool: &str, input: &Arguments) -> Option<LineCount> {
    let (text, is_insertion) =
        (input.str("new_text"), input.get("insert_line").is_some_and(|line| line.0.is_present()));
    match tool {
        // A final line break in inserted text makes one more line, which is empty.
        "editor" if is_insertion => Some(LineCount { added: text.split('\n').count() as u32, removed: 0 }),
        "editor" => Some(LineCount::of_new_file(text)),
        "apply_patch" => Some(blocks::lines_of_patch(input)),
        _ => None,
    }
}

/// The built-in tools give `{query, result, error, success}`: a list of them, or one written into a string.
pub fn outcome(content: Arguments) -> Outcome {
    let embedded = blocks::embedded(&content);
    let results = embedded.as_ref().map_or(content.items(), std::slice::from_ref);
    let mut outcome = Outcome::default();
    if !results.is_empty() && results.iter().all(|result| result.get("query").is_some()) {
        for result in results {
            result.get("result").into_iter().for_each(|value| outcome.add(value));
            if !result.str("result").contains(result.str("error")) {
                outcome.add_text(result.str("error"));
            }
            outcome.failed |= result.is_false("success");
            outcome.lines = result.str("result").strip_prefix("Edited ").and_then(lines_of_diff);
        }
    } else if let Some(from_server) = embedded.as_ref().filter(|result| result.get("content").is_some()) {
        from_server.get("content").into_iter().for_each(|blocks| outcome.add(blocks));
        outcome.failed = from_server.is_true("isError");
    } else if let Some(from_subagent) = embedded.as_ref().filter(|result| result.get("finishReason").is_some()) {
        outcome.add_text(from_subagent.str("text"));
    } else {
        drop(embedded);
        return Outcome::plain(content);
    }
    outcome
}

/// A long diff ends with `... diff truncated (3 more removed, 4 more added lines) ...`.
fn lines_of_diff(result: &str) -> Option<LineCount> {
    let (_, diff) = result.split_once("\n```diff\n")?;
    let mut lines = LineCount::of_hunks(diff.lines());
    if let Some(note) = diff.lines().find_map(|line| line.strip_prefix("... diff truncated (")) {
        let mut numbers = note.split(' ').filter_map(|word| word.parse().ok());
        lines += LineCount { removed: numbers.next()?, added: numbers.next()? };
    }
    Some(lines)
}
