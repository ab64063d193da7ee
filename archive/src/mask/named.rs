//! Secrets that are known by the name they are given, as in `DB_PASSWORD=…`, `"api_key": "…"` or `--token …`.

use std::ops::Range;

use super::{Finding, is_key_byte, is_placeholder, is_words, only_if, run};

const QUOTES: [char; 4] = ['"', '\'', '`', '\\'];
const LONGEST_NAME: usize = 64;

/// Endings of names, without `_` and `-`, with the least length of a value that is taken for a secret.
const SURE_NAMES: [(&str, usize); 10] = [
    ("password", 6),
    ("passwd", 6),
    ("passphrase", 6),
    ("secret", 10),
    ("secretkey", 10),
    ("token", 16),
    ("apikey", 16),
    ("accesskey", 16),
    ("accountkey", 16),
    ("privatekey", 16),
];
/// Any other name, such as `cache_key`, needs a value this long that looks random and is no hash.
const LEAST_RANDOM: usize = 24;

pub fn value(text: &str, trigger: Range<usize>) -> Finding {
    let end = run(text, trigger.end, is_key_byte).end;
    let before = text[..trigger.start].bytes().rev().take(LONGEST_NAME).take_while(|byte| is_key_byte(*byte)).count();
    let name = &text[trigger.start - before..end];
    let (opened, is_assigned) = after_sign(&text[end..], name.starts_with("--")).ok_or(end)?;
    let rest = opened.trim_start_matches(QUOTES);
    let (start, is_quoted) = (text.len() - rest.len(), rest.len() < opened.len());
    let least = least_length(name);
    let has_spaces = is_quoted && least == Some(6);
    let ends = |c: char| {
        c == '\n' || c.is_whitespace() && !has_spaces || QUOTES.contains(&c) || !is_quoted && ",;&)}".contains(c)
    };
    let value = rest.split(ends).next().unwrap_or_default();

    // Unquoted, a value can be code or a sentence, unless it is written as an environment variable is.
    let is_variable = is_assigned && !text[end..].starts_with(' ') && !name.contains(|c: char| c.is_ascii_lowercase());
    let is_literal = is_quoted && rest[value.len()..].starts_with(QUOTES) || is_variable;
    let is_random = !is_words(value) && !value.contains(['(', '[']);
    let is_secret = match least {
        Some(least) => value.len() >= least && (is_literal || is_random),
        None => {
            let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
            let is_opaque =
                value.bytes().all(|byte| is_key_byte(byte) || b"+/=".contains(&byte)) && !value.starts_with('/');
            let is_mixed = has(u8::is_ascii_digit) && has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase);
            value.len() >= LEAST_RANDOM
                && is_random
                && is_opaque
                && (is_mixed || name.to_ascii_lowercase().contains("secret"))
        }
    };
    only_if(is_secret && !is_placeholder(value), start..start + value.len())
}

fn least_length(name: &str) -> Option<usize> {
    let plain: String = name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
    let sure = SURE_NAMES.iter().find(|(ending, _)| plain.ends_with(ending)).map(|(_, least)| *least);
    sure.or(name.ends_with("_PASS").then_some(6)).or(name.ends_with("_KEY").then_some(16))
}

/// The text from the value on, and whether a sign rather than a space came before it.
fn after_sign(after_name: &str, is_option: bool) -> Option<(&str, bool)> {
    const SPACES: [char; 2] = [' ', '\t'];
    let closed = after_name.trim_start_matches(QUOTES).trim_start_matches(']').trim_start_matches(SPACES);
    let Some(rest) = closed.strip_prefix(['=', ':']) else {
        return after_name
            .strip_prefix(' ')
            .filter(|rest| is_option && !rest.starts_with('-'))
            .map(|rest| (rest, false));
    };
    let rest =
        rest.strip_prefix(['=', '>']).filter(|rest| rest.starts_with(' ')).unwrap_or(rest).trim_start_matches(SPACES);
    let after_type = rest.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '&').strip_prefix(" = ");
    Some((after_type.filter(|_| closed.starts_with(':')).unwrap_or(rest), true))
}
