//! Hides secrets. Everything that is indexed or shown passes through [`mask`], as a whole message.

mod escapes;
mod named;
mod shapes;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use shapes::{RULES, secret};

const MASKED: &str = "[masked]";
const LONG_RUN: usize = 512;

static TRIGGERS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    // The other kinds of automaton take longer to build than a search takes to run.
    AhoCorasick::builder()
        .kind(Some(AhoCorasickKind::NoncontiguousNFA))
        .match_kind(MatchKind::LeftmostLongest)
        .build(RULES.iter().map(|(trigger, _)| trigger))
        .expect("the triggers are few and short")
});

/// What a rule finds at a trigger: a secret, or how far it looked in vain.
type Finding = Result<Range<usize>, usize>;

/// Also drops colour codes, which would hide a secret from the rules and a word from search.
pub fn mask(text: &str) -> Cow<'_, str> {
    let text = escapes::strip(text);
    with_secrets_hidden(&text).map_or(text, Cow::Owned)
}

fn with_secrets_hidden(text: &str) -> Option<String> {
    let (mut masked, mut copied, mut at) = (String::new(), 0, 0);
    let mut looked = [0; RULES.len()];
    while let Some(found) = TRIGGERS.find(aho_corasick::Input::new(text).range(at..)) {
        let rule = found.pattern().as_usize();
        at = found.start() + 1;
        if found.start() < looked[rule] {
            continue;
        }
        match secret(text, found.range(), RULES[rule].1) {
            Ok(secret) => {
                masked.extend([&text[copied..secret.start], MASKED]);
                (copied, at) = (secret.end, secret.end);
            }
            // Looking again at each trigger inside a long run would take quadratic time.
            Err(end) if end - found.start() > LONG_RUN => looked[rule] = end - LONG_RUN,
            Err(_) => {}
        }
    }
    (!masked.is_empty()).then(|| masked + &text[copied..])
}

fn only_if(is_secret: bool, range: Range<usize>) -> Finding {
    if is_secret { Ok(range) } else { Err(range.end) }
}

/// The bytes from `from` on that are all `allowed`.
fn run(text: &str, from: usize, allowed: impl Fn(u8) -> bool) -> Range<usize> {
    from..from + text[from..].bytes().take_while(|byte| allowed(*byte)).count()
}

fn is_key_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// Whether this is an identifier or prose rather than random characters: short words with few digits or capitals.
fn is_words(value: &str) -> bool {
    value.split(|c: char| !c.is_alphanumeric()).all(|word| {
        let humps = word
            .as_bytes()
            .windows(2)
            .filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
            .count();
        let has_digits = word.len() > 4 && word.contains(|c: char| c.is_ascii_digit());
        !has_digits && word.len() < 16 * (humps + 1) && humps * 4 <= word.len()
    })
}

/// Whether this stands for a secret that is kept elsewhere.
fn is_placeholder(value: &str) -> bool {
    let is_variable = value
        .strip_prefix('$')
        .is_some_and(|name| name.starts_with(['{', '(']) || name.bytes().all(is_key_byte) && is_words(name));
    let is_template = [("<", ">"), ("{", "}"), ("%", "s"), ("%", "%"), ("***", "*")]
        .iter()
        .any(|(start, end)| value.starts_with(start) && value.ends_with(end));
    is_variable || is_template || value == MASKED
}
