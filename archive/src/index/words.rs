//! Splits text into the words that are indexed and searched for.
//!
//! A word is a run of letters and digits, in lower case and without accents. In scripts that are written without
//! spaces every character is a word, and a phrase query then finds any run of them.
//!
//! Positions advance by an amount that tells what stood between two words. So one phrase query can tell
//! `order_timeout` from `order timeout`, at no cost in index terms, while `timeout` finds both.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// No step is the sum of two others, so a phrase never matches across a third word.
pub const JOINED: usize = 3;
pub const SPACED: usize = 4;
pub const PUNCTUATED: usize = 5;

/// The step of a second reading of the word before. In `one\ntwo`, as JSON and scripts write it, `ntwo` is also `two`.
pub const ALTERNATIVE: usize = 0;

/// Longer words are indexed and found by this many of their first bytes.
const LONGEST_WORD: usize = 64;

const UNDERSCORE: u8 = 1;
const SPACE: u8 = 2;
const PUNCTUATION: u8 = 4;
const ASCII_WORD: u8 = 8;
const NOT_ASCII: u8 = 16;
const BACKSLASH: u8 = 32;

const CLASSES: [u8; 256] = {
    let mut classes = [NOT_ASCII; 256];
    let mut byte = 0u8;
    while byte < 128 {
        classes[byte as usize] = match byte {
            b'_' => UNDERSCORE,
            b'\\' => PUNCTUATION | BACKSLASH,
            0..=b' ' => SPACE,
            _ if byte.is_ascii_alphanumeric() => ASCII_WORD,
            _ => PUNCTUATION,
        };
        byte += 1;
    }
    classes
};

/// A word's text. Nearly all are short, and handling those as numbers is what makes indexing fast.
#[derive(Clone, Copy)]
pub enum Spelling<'a> {
    /// Up to 16 bytes, the first lowest, and then zeros.
    Short(u128),
    Long(&'a str),
}

impl Spelling<'_> {
    fn of(text: &str) -> Spelling<'_> {
        if text.len() <= 16 { Spelling::Short(first_bytes(text.as_bytes())) } else { Spelling::Long(text) }
    }

    pub fn is(self, text: &str) -> bool {
        match self {
            Spelling::Short(bytes) => text.len() == short_length(bytes) && bytes == first_bytes(text.as_bytes()),
            Spelling::Long(long) => long == text,
        }
    }

    pub fn text(self) -> String {
        match self {
            Spelling::Short(bytes) => String::from_utf8_lossy(&bytes.to_le_bytes()[..short_length(bytes)]).into_owned(),
            Spelling::Long(text) => text.to_owned(),
        }
    }
}

pub fn short_length(bytes: u128) -> usize {
    16 - bytes.leading_zeros() as usize / 8
}

/// The first 16 bytes as a number, padded with zeros.
#[inline]
pub fn first_bytes(bytes: &[u8]) -> u128 {
    u128::from_le_bytes(bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 16];
        padded[..bytes.len()].copy_from_slice(bytes);
        padded
    }))
}

pub struct Word<'a> {
    pub spelling: Spelling<'a>,
    /// How far its position is from that of the word before.
    pub step: usize,
    /// Where it is in the text.
    pub range: Range<usize>,
}

#[inline]
pub fn for_each(text: &str, mut visit: impl FnMut(Word)) {
    let (mut at, mut folded) = (0, String::new());
    while let Some((start, passed)) = next_word(text, at) {
        let window = first_bytes(&text.as_bytes()[start..]);
        let length = ascii_word_length(window);
        let spelling = if length < 16 && text.as_bytes().get(start + length).is_none_or(u8::is_ascii) {
            at = start + length;
            // Digits have the bit of lower case already.
            Spelling::Short((window | each_byte(0x20)) & ((1 << (8 * length)) - 1))
        } else {
            at = read_any_word(text, start, &mut folded);
            Spelling::of(&folded)
        };
        let step = if passed & SPACE != 0 {
            SPACED
        } else if passed & PUNCTUATION != 0 {
            PUNCTUATED
        } else {
            JOINED
        };
        visit(Word { spelling, step, range: start..at });
        if passed & BACKSLASH != 0 && matches!(text.as_bytes()[start - 1..at], [b'\\', b'n' | b't' | b'r', _, ..]) {
            read_any_word(text, start + 1, &mut folded);
            visit(Word { spelling: Spelling::of(&folded), step: ALTERNATIVE, range: start + 1..at });
        }
    }
}

/// Where the next word starts, and the classes of what comes before it.
#[inline]
fn next_word(text: &str, mut at: usize) -> Option<(usize, u8)> {
    let mut passed = 0;
    loop {
        match CLASSES[usize::from(*text.as_bytes().get(at)?)] {
            ASCII_WORD => return Some((at, passed)),
            NOT_ASCII => {
                let c = text[at..].chars().next()?;
                if c.is_alphanumeric() && !is_ignored(c) || stands_alone(c) {
                    return Some((at, passed));
                }
                passed |= if c.is_whitespace() { SPACE } else { PUNCTUATION };
                at += c.len_utf8();
            }
            class => {
                passed |= class;
                at += 1;
            }
        }
    }
}

const fn each_byte(byte: u8) -> u128 {
    u128::from_le_bytes([byte; 16])
}

/// How many of the first bytes are ASCII letters or digits. All 16 are tested at once, as a loop would mispredict the
/// end of nearly every word.
#[inline]
fn ascii_word_length(window: u128) -> usize {
    // Adding to a 7-bit byte sets its top bit exactly when it is at least `least`.
    let at_least = |bytes: u128, least: u8| (bytes & each_byte(0x7f)) + each_byte(0x80 - least);
    let between = |bytes: u128, first: u8, last: u8| at_least(bytes, first) & !at_least(bytes, last + 1);
    let in_word = (between(window, b'0', b'9') | between(window | each_byte(0x20), b'a', b'z')) & !window;
    (!in_word & each_byte(0x80)).trailing_zeros() as usize / 8
}

/// Folds the word at `start`, of any length or script, and returns where it ends.
#[cold]
fn read_any_word(text: &str, start: usize, folded: &mut String) -> usize {
    let rest = &text[start..];
    folded.clear();
    if let Some(after) = rest.strip_prefix(stands_alone) {
        let end = text.len() - after.trim_start_matches(completes_character).len();
        folded.extend(text[start..end].nfkc().filter(|c| !is_ignored(*c)).take(LONGEST_WORD / 4));
        return end;
    }
    let is_in_word =
        |c: char| c.is_ascii_alphanumeric() || (c.is_alphanumeric() || is_combining_mark(c)) && !stands_alone(c);
    let word = &rest[..rest.find(|c| !is_in_word(c)).unwrap_or(rest.len())];
    for c in word.chars().take(2 * LONGEST_WORD) {
        decompose_compatible(c, |part| part.to_lowercase().for_each(|lower| fold(lower, folded)));
    }
    start + word.len()
}

fn fold(c: char, word: &mut String) {
    if word.len() >= LONGEST_WORD || is_ignored(c) {
        return;
    }
    // These letters have no decomposition, but people type them without their marks all the same.
    match c {
        'ß' => word.push_str("ss"),
        'æ' => word.push_str("ae"),
        'œ' => word.push_str("oe"),
        'ø' => word.push('o'),
        'ł' => word.push('l'),
        'đ' => word.push('d'),
        'ı' => word.push('i'),
        'ς' => word.push('σ'),
        _ => word.push(c),
    }
}

/// Accents, and selectors that only pick how a character is drawn.
fn is_ignored(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}' | '\u{fe00}'..='\u{fe0f}')
}

/// Thai, Lao, Burmese, Khmer, Chinese, Japanese and Korean letters, and emoji.
fn stands_alone(c: char) -> bool {
    match u32::from(c) {
        0x2600..=0x27BF | 0x1F300..=0x1FAFF => true,
        0xE00..=0xEFF | 0x1000..=0x11FF | 0x1780..=0x17FF | 0x3005..=0x9FFF | 0xAC00..=0xD7FF | 0xF900..=0xFAFF => {
            c.is_alphanumeric()
        }
        0xFF66..=0xFFDC | 0x20000..=0x3FFFF => c.is_alphanumeric(),
        _ => false,
    }
}

/// Marks, the later parts of a decomposed Korean syllable, and half-width voicing marks.
fn completes_character(c: char) -> bool {
    is_combining_mark(c) || matches!(c, '\u{1160}'..='\u{11ff}' | '\u{ff9e}' | '\u{ff9f}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn split(text: &str) -> Vec<String> {
        let mut words = Vec::new();
        for_each(text, |word| words.push(word.spelling.text()));
        words
    }

    #[test]
    fn words_are_folded_and_unspaced_scripts_are_split_by_character() {
        assert_eq!(split("Grüße, NAÏVE nai\u{308}ve Ｆｕｌｌ"), ["grusse", "naive", "naive", "full"]);
        assert_eq!(split(r"one\ntwo C:\temp \n"), ["one", "ntwo", "two", "c", "temp", "emp", "n"]);
        assert_eq!(split("用docker部署。か\u{3099}ｶﾞ🦀"), ["用", "docker", "部", "署", "が", "ガ", "🦀"]);
        assert_eq!(split("\u{1112}\u{1161}\u{11ab}국 हिन्दी"), ["한", "국", "हिन्दी"]);
    }

    proptest! {
        #![proptest_config(crate::tests::seeded(512))]

        #[test]
        fn ascii_splits_as_the_plain_rule_says(text in "([a-zA-Z0-9]{0,20}[[:ascii:]&&[:^alnum:]&&[^\\\\]]){0,8}[a-zA-Z0-9]{0,20}") {
            let plain = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
            prop_assert_eq!(split(&text), plain.map(str::to_lowercase).collect::<Vec<_>>());
        }

        #[test]
        fn any_text_gives_words_in_order(text in "\\PC{0,40}") {
            let mut end = 0;
            for_each(&text, |word| {
                assert!((end <= word.range.start || word.step == ALTERNATIVE) && !text[word.range.clone()].is_empty());
                assert!(word.spelling.is(&word.spelling.text()));
                end = word.range.end;
            });
        }
    }
}
