//! Recognises Hansard's own answers in a transcript. They only repeat what is archived elsewhere.

use hansard_harnesses::{Kind, Message};
use memchr::memmem::find;

/// Every answer of a recall tool starts with this.
pub const RECALL_MARK: &str = "[hansard recall]";
/// Follows the mark, and is followed by a number that tells which session a report or a post came from.
pub const RECEIPT_MARK: &str = " receipt ";
/// Agents wrap a tool's answer in a little text of their own.
const WRAPPING: usize = 400;
/// The commands that print archived text.
const READERS: [&str; 7] = ["search", "show", "export", "blame", "sessions", "projects", "memory"];

/// Whether a message shows by itself that it is a call to Hansard or an answer. An answer to such a call is one too.
pub fn is_echo(message: &Message) -> bool {
    let is_our_tool = || message.tool.as_deref().is_some_and(|tool| tool.contains("hansard"));
    match message.kind {
        Kind::ToolCall => is_our_tool() || message.files.is_empty() && calls_us(&message.text),
        Kind::ToolResult => {
            let command = message.text.strip_prefix("$ ").and_then(|run| run.lines().next());
            is_our_tool() || answer(&message.text).is_some() || command.is_some_and(calls_us)
        }
        _ => false,
    }
}

pub fn receipt(message: &Message) -> Option<i64> {
    let rest = answer(&message.text).filter(|_| message.kind == Kind::ToolResult)?.strip_prefix(RECEIPT_MARK)?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// What follows the mark.
fn answer(text: &str) -> Option<&str> {
    let start = find(&text.as_bytes()[..text.len().min(WRAPPING)], RECALL_MARK.as_bytes())?;
    Some(&text[start + RECALL_MARK.len()..])
}

fn calls_us(text: &str) -> bool {
    memchr::memmem::find_iter(text.as_bytes(), "hansard").any(|at| {
        let (before, after) = (&text[..at], &text[at + "hansard".len()..]);
        let word = before.trim_end_matches(' ');
        let starts_command =
            word.is_empty() || word.ends_with(['\n', '&', ';', '|', '(', '"', '\'']) || before.ends_with('/');
        let verb = after.strip_prefix(' ').and_then(|rest| rest.split(|c: char| !c.is_ascii_lowercase()).next());
        before.ends_with("mcp__") || starts_command && verb.is_some_and(|verb| READERS.contains(&verb))
    })
}

#[cfg(test)]
mod tests {
    use hansard_harnesses::Key;

    use super::*;

    #[test]
    fn a_call_to_hansard_is_an_echo_and_talk_of_it_is_not() {
        let echo = |kind, text: &str| is_echo(&Message::new(Key(0), kind, text));
        for call in ["hansard search x", "cd a && ~/bin/hansard show 3f", "text(await tools.mcp__hansard__search({}))"]
        {
            assert!(echo(Kind::ToolCall, call), "{call}");
            assert!(!echo(Kind::Prompt, call), "{call}");
        }
        for other in
            ["echo run hansard search", "hansard import", "cd ~/src/hansard && cargo test", "ls /hansard showy"]
        {
            assert!(!echo(Kind::ToolCall, other), "{other}");
        }
        assert!(echo(Kind::ToolResult, "$ hansard search x\nfound"));
        assert!(echo(Kind::ToolResult, r#"{"content":[{"text":"[hansard recall] 2 sessions"#));
    }

    #[test]
    fn only_an_answer_s_own_receipt_counts() {
        let of = |text: &str| receipt(&Message::new(Key(0), Kind::ToolResult, text));
        assert_eq!(of("<wrapped>[hansard recall] receipt 77\\nNoted."), Some(77));
        assert_eq!(of("[hansard recall] Session 3f\n[hansard recall] receipt 77"), None);
    }
}
