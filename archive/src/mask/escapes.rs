//! Drops the escape sequences with which programs colour their output.

use std::borrow::Cow;

/// As it is, and as it stands in JSON that a tool printed.
const ESCAPES: [&str; 2] = ["\x1b", r"\u001b"];
const LONGEST_TITLE: usize = 2048;

pub fn strip(text: &str) -> Cow<'_, str> {
    ESCAPES.into_iter().fold(Cow::Borrowed(text), |text, escape| {
        if !text.contains(escape) {
            return text;
        }
        let mut parts = text.split(escape);
        let first = parts.next().unwrap_or_default().to_owned();
        Cow::Owned(parts.fold(first, |kept, part| match after_sequence(part) {
            Some(rest) => kept + rest,
            None => kept + escape + part,
        }))
    })
}

/// What is left of `text`, which follows an escape, once the sequence has ended.
fn after_sequence(text: &str) -> Option<&str> {
    let (kind, rest) = text.split_at_checked(1)?;
    match kind {
        "[" => rest.trim_start_matches(|c| matches!(c, '0'..='?')).strip_prefix(|c| matches!(c, '@'..='~')),
        "(" => rest.strip_prefix('B'),
        // A title or a link ends with a bell, or with another escape and a backslash.
        "]" => rest
            .split_once('\x07')
            .map_or(Some("").filter(|_| rest.len() < LONGEST_TITLE && !rest.contains('\n')), |(_, after)| Some(after)),
        "\\" => Some(rest),
        _ => None,
    }
}
