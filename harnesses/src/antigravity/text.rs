//! Picks facts out of the prose in a step's content.

use crate::LineCount;

const TIME_LINES: [&str; 2] = ["Created At: ", "Completed At: "];
/// Some builds indent the lines of a command's report by this.
const INDENT: &str = "\t\t\t\t";

/// What was typed, without the metadata that follows it.
pub fn request(content: &str) -> &str {
    let enclosed = content.split_once("<USER_REQUEST>").map(|(_, rest)| rest);
    enclosed.map_or(content, |rest| rest.rsplit_once("</USER_REQUEST>").map_or(rest, |(typed, _)| typed)).trim()
}

/// The sender and text of a message from another agent or a background task.
pub fn letter(content: &str) -> Option<(&str, &str)> {
    let header = content.split_once("[Message] timestamp=")?.1;
    let (header, text) = header.split_once("content=")?;
    let sender = header.split_whitespace().find_map(|word| word.strip_prefix("sender=")).unwrap_or_default();
    Some((sender, text.rsplit_once("</SYSTEM_MESSAGE>").map_or(text, |(text, _)| text).trim()))
}

pub fn is_conversation_id(text: &str) -> bool {
    text.len() == 36 && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// A tool's result, without the times that open it.
pub fn output(mut content: &str) -> String {
    while TIME_LINES.iter().any(|start| content.starts_with(start)) {
        content = content.split_once('\n').map_or("", |(_, rest)| rest);
    }
    match content.trim_start_matches('\n').strip_prefix(INDENT) {
        Some(report) => report.replacen(&format!("\n{INDENT}"), "\n", 2).trim_end().to_owned(),
        None => content.trim_start_matches('\n').trim_end().to_owned(),
    }
}

/// A command that fails is a step that is done all the same.
pub fn reports_failure(output: &str) -> bool {
    output.starts_with("The command failed with exit code")
        || output.starts_with("Encountered error in step execution")
        || output.strip_prefix("The command exited with code ").is_some_and(|code| !code.starts_with('0'))
}

pub fn diff_lines(output: &str) -> Option<LineCount> {
    let (diff, _) = output.split_once("[diff_block_start]")?.1.rsplit_once("[diff_block_end]")?;
    Some(LineCount::of_hunks(diff.lines()))
}

/// The conversations that a call of `invoke_subagent` started. Its quotes may still be escaped.
pub fn subagents(output: &str) -> impl Iterator<Item = &str> {
    let values = output
        .split("conversationId")
        .skip(1)
        .filter_map(|rest| rest.split(['"', '\\', ':', ' ']).find(|word| !word.is_empty()));
    values.filter(|id| is_conversation_id(id))
}
