//! Tells what a person typed from the other text that has the user's role.

use std::borrow::Cow;

use super::parts::{self, Content};
use crate::Kind;
use crate::json::Field;

/// How the program's own words to the model begin.
const INJECTED: [&str; 5] = [
    "<session_context>",
    "[System: ",
    "System: Potential loop detected",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
];
const SHELL_COMMAND: &str = "I ran the following shell command:\n```sh\n";
const SHELL_OUTPUT: &str = "\n```\n\nThis produced the following result:\n```\n";

pub struct Typed<'a> {
    pub kind: Kind,
    pub text: Cow<'a, str>,
    pub images: u32,
    /// Of a `!` command.
    pub output: Option<String>,
}

/// Whether this is the description of the project with which every history opens.
pub fn opens_history(content: &Content) -> bool {
    let Field::List(parts) = content else { return false };
    matches!(parts.first(), Some(Field::Object(part)) if part.text.str().starts_with(INJECTED[0]))
}

pub fn sort<'a>(content: Content<'a>, shown: Content<'a>) -> Option<Typed<'a>> {
    let mut sent = parts::list(content);
    // Tool results are read from their calls.
    let answers_tools = sent.iter().any(|part| part.function_response.is_present());
    let images = if answers_tools { 0 } else { parts::images(&sent) };
    for part in &mut sent {
        let hooked = part.text.str().strip_prefix("<hook_context>").and_then(|rest| rest.split_once("</hook_context>"));
        if let Some((_, rest)) = hooked {
            part.text = Field::Text(rest.trim_start().to_owned().into());
        }
    }
    let (sent, shown) = (parts::text(sent), parts::text(parts::list(shown)));
    // When the program urges the model on, it repeats the prompt as the text to show.
    let is_urging = sent == "Please continue." && !shown.is_empty() && shown != sent;
    if is_urging || INJECTED.iter().any(|start| sent.starts_with(start)) || sent.trim().is_empty() && images == 0 {
        return None;
    }
    if let Some((command, output)) = sent.strip_prefix(SHELL_COMMAND).and_then(|rest| rest.split_once(SHELL_OUTPUT)) {
        let output = Some(output.strip_suffix("\n```").unwrap_or(output).to_owned());
        return Some(Typed { kind: Kind::UserCommand, text: format!("! {command}").into(), images, output });
    }
    let text = if shown.is_empty() { sent } else { shown };
    let is_summary =
        text.trim_start().starts_with("<state_snapshot>") || text.trim_end().ends_with("</state_snapshot>");
    let kind = match text.strip_prefix('/').and_then(|rest| rest.split_whitespace().next()) {
        _ if is_summary || answers_tools => Kind::Notice,
        Some(command) if !command.contains(['/', '.']) => Kind::UserCommand,
        _ => Kind::Prompt,
    };
    Some(Typed { kind, text, images, output: None })
}
