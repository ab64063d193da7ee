//! Splits text into the words that are indexed and searched for.
//!
//! A word is a run of letters and digits, in lower case and without accents. In scripts that are written without
//! spaces every character is a word, and a phrase query then finds any run of them.
//!
//! Positions advance by an amount that tells what stood between two words. So one phrase query can tell
//! `order_timeout` from `order timeout`, at no cost in index terms, while `timeout` finds both.

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// No step is the sum of two others, so a phrase never matches across a third word.
pub const JOINED: usize = 3;
pub const SPACED: usize = 4;
pub const PUNCTUATED: usize = 5;

/// Longer words are indexed and found by this many of their first bytes.
const LONGEST_WORD: usize = 64;

const UNDERSCORE: u8 = 1;
const SPACE: u8 = 2;
const PUNCTUATION: u8 = 4;
const ASCII_WORD: u8 = 8;
const NOT_ASCII: u8 = 16;

const CLASSES: [u8; 256] = {
    let mut classes = [NOT_ASCII; 256];
    let mut byte = 0u8;
    while byte < 128 {
        classes[byte as usize] = match byte {
            b'_' => UNDERSCORE,
            0..=b' ' => SPACE,
            _ if byte.is_ascii_alphanumeric() => ASCII_WORD,
            _ => PUNCTUATION,
        };
        byte += 1;
    }
    classes
};

#[derive(Clone, Default)]
pub struct Splitter(Token);

impl Tokenizer for Splitter {
    type TokenStream<'a> = Words<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Words<'a> {
        self.0.position = 0;
        Words { text, at: 0, word: &mut self.0 }
    }
}

pub struct Words<'a> {
    text: &'a str,
    at: usize,
    word: &'a mut Token,
}

impl Words<'_> {
    fn class(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).map(|byte| CLASSES[usize::from(*byte)])
    }

    fn next_char(&self) -> Option<char> {
        self.text[self.at..].chars().next()
    }

    /// Moves to the next word, and returns the classes of what it passed.
    #[inline]
    fn skip_separators(&mut self) -> Option<u8> {
        let mut passed = 0;
        loop {
            match self.class()? {
                ASCII_WORD => return Some(passed),
                NOT_ASCII => {
                    let c = self.next_char()?;
                    if c.is_alphanumeric() || stands_alone(c) {
                        return Some(passed);
                    }
                    passed |= if c.is_whitespace() { SPACE } else { PUNCTUATION };
                    self.at += c.len_utf8();
                }
                class => {
                    passed |= class;
                    self.at += 1;
                }
            }
        }
    }

    #[cold]
    fn read_beyond_ascii(&mut self) {
        let start = self.at;
        if let Some(first) = self.next_char().filter(|c| stands_alone(*c) && self.word.text.is_empty()) {
            self.at += first.len_utf8();
            while let Some(c) = self.next_char().filter(|c| completes_character(*c)) {
                self.at += c.len_utf8();
            }
            let character = self.text[start..self.at].nfkc().filter(|c| !is_ignored(*c));
            return self.word.text.extend(character.take(LONGEST_WORD / 4));
        }
        while let Some(c) =
            self.next_char().filter(|c| (c.is_alphanumeric() || is_combining_mark(*c)) && !stands_alone(*c))
        {
            self.at += c.len_utf8();
            decompose_compatible(c, |part| part.to_lowercase().for_each(|lower| fold(lower, &mut self.word.text)));
        }
    }
}

impl TokenStream for Words<'_> {
    #[inline]
    fn advance(&mut self) -> bool {
        let Some(passed) = self.skip_separators() else { return false };
        let start = self.at;
        while self.class() == Some(ASCII_WORD) {
            self.at += 1;
        }
        self.word.text.clear();
        self.word.text.push_str(&self.text[start..self.at.min(start + LONGEST_WORD)]);
        self.word.text.make_ascii_lowercase();
        if self.class() == Some(NOT_ASCII) {
            self.read_beyond_ascii();
        }
        (self.word.offset_from, self.word.offset_to) = (start, self.at);
        self.word.position += match passed {
            0 | UNDERSCORE => JOINED,
            _ if passed & SPACE != 0 => SPACED,
            _ => PUNCTUATED,
        };
        true
    }

    fn token(&self) -> &Token {
        self.word
    }

    fn token_mut(&mut self) -> &mut Token {
        self.word
    }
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

pub fn split(text: &str) -> Vec<Token> {
    let mut words = Vec::new();
    Splitter::default().token_stream(text).process(&mut |word| words.push(word.clone()));
    words
}
