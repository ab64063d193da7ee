//! Turns Claude Code's content blocks into readable text, and tells who wrote it.

use std::borrow::Cow;

use super::records::{Block, Outcome};
use crate::json::{self, Arguments, Blocks, Field, tagged};
use crate::{Kind, LineCount};

/// Context that the program or an editor puts before what the person typed.
const INJECTED: [&str; 3] = ["ide_opened_file", "ide_selection", "system-reminder"];

/// The text of some content, and how many images it has.
pub fn flatten<'a>(content: Blocks<'a, Block<'a>>) -> (Cow<'a, str>, u32) {
    if let Field::Text(text) = content {
        return (text, 0);
    }
    let mut images = 0;
    let text = json::join(content.objects().flat_map(|block| {
        images += u32::from(block.kind.str() == "image");
        let document = block.source.object().filter(|source| source.kind.str() == "text");
        let document = document.and_then(|source| serde_json::from_str::<Field>(source.data?.get()).ok());
        [block.title, block.url, block.text, document.unwrap_or_default()].into_iter().filter_map(Field::text)
    }));
    (text, images)
}

/// Sorts text that has the user's role. Whatever the program did not wrap in its tags is of the kind `otherwise`.
pub fn sort_user_text(text: Cow<'_, str>, otherwise: Kind) -> (Kind, Cow<'_, str>) {
    let own = without_injected(&text);
    let inside = |tag| tagged(own, tag).unwrap_or_default();
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| own.starts_with(prefix));
    let both = |first, second| json::join([inside(first).into(), inside(second).into()]).into_owned().into();
    if starts(&["<command-name>", "<command-message>"]) {
        let command = format!("{} {}", inside("command-name"), inside("command-args"));
        (Kind::UserCommand, command.trim().to_owned().into())
    } else if starts(&["<bash-input>"]) {
        (Kind::UserCommand, format!("! {}", inside("bash-input")).into())
    } else if starts(&["<bash-stdout>", "<bash-stderr>"]) {
        (Kind::ToolResult, both("bash-stdout", "bash-stderr"))
    } else if starts(&["<local-command-stdout>", "<local-command-stderr>"]) {
        (Kind::Notice, both("local-command-stdout", "local-command-stderr"))
    } else if starts(&["[Request interrupted by user", "<task-notification>"]) {
        (Kind::Notice, text)
    } else if own.len() == text.len() {
        (otherwise, text)
    } else {
        (otherwise, own.to_owned().into())
    }
}

fn without_injected(mut text: &str) -> &str {
    while let Some(rest) = INJECTED.iter().find_map(|tag| {
        let opened = text.trim_start().strip_prefix('<')?.strip_prefix(tag)?.strip_prefix('>')?;
        Some(opened.split_once(&format!("</{tag}>"))?.1)
    }) {
        text = rest.trim_start();
    }
    text
}

/// A call's input as text, and for an edit the lines that it asks to change.
pub fn describe_call(tool: &str, input: &Arguments) -> (String, Option<LineCount>) {
    let replacements = match tool {
        "Edit" => std::slice::from_ref(input),
        "MultiEdit" => input.get("edits").map_or(&[][..], Arguments::items),
        "Write" => return (input.readable(), Some(LineCount::of_new_file(input.str("content")))),
        "NotebookEdit" => return (input.readable(), Some(LineCount::of_new_file(input.str("new_source")))),
        _ => return (input.readable(), None),
    };
    let (mut text, mut lines) = (input.str("file_path").to_owned(), LineCount::default());
    for replacement in replacements {
        let (old, new) = (replacement.str("old_string"), replacement.str("new_string"));
        lines += LineCount::of_replacement(old, new);
        for (sign, line) in old.lines().map(|line| ("\n-", line)).chain(new.lines().map(|line| ("\n+", line))) {
            text.extend([sign, line]);
        }
    }
    (text, Some(lines))
}

/// The lines that an edit really changed, if this is the outcome of one.
pub fn changed_lines(outcome: Outcome) -> Option<LineCount> {
    if !outcome.file_path.is_present() {
        return None;
    }
    if outcome.kind.str() == "create" {
        return Some(LineCount::of_new_file(outcome.content.str()));
    }
    outcome.structured_patch.is_present().then(|| {
        let lines: Vec<_> = outcome.structured_patch.objects().flat_map(|hunk| hunk.lines.list()).collect();
        LineCount::of_hunks(lines.iter().map(Field::str))
    })
}
