//! Compares text with a query character by character, for the punctuation that the index does not hold.

use super::words;

/// The text with its words folded, each run of space as one, and one kind of quote.
pub fn form(text: &str) -> String {
    fn push_between(out: &mut String, between: &str) {
        for c in between.chars() {
            match c {
                _ if c.is_whitespace() && out.ends_with(' ') => {}
                _ if c.is_whitespace() => out.push(' '),
                '‘' | '’' => out.push('\''),
                '“' | '”' => out.push('"'),
                _ => out.push(c),
            }
        }
    }
    let (mut out, mut at) = (String::with_capacity(text.len()), 0);
    words::for_each(text, |word| {
        if word.step != words::ALTERNATIVE {
            push_between(&mut out, &text[std::mem::replace(&mut at, word.range.end)..word.range.start]);
            out.push_str(&word.spelling.text());
        }
    });
    push_between(&mut out, &text[at..]);
    out
}

/// The [`form`] of a part of a query, if it has punctuation that the index cannot tell from other punctuation.
pub fn of_query(text: &str) -> Option<String> {
    Some(form(text.trim())).filter(|form| form.contains(|c: char| c.is_ascii_punctuation() && c != '_'))
}
