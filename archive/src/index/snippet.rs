//! Cuts the part of a message that shows why it matched.

use std::collections::VecDeque;
use std::fmt::Write;
use std::ops::Range;

use super::query::{Clause, Query};
use super::question::Question;
use super::words;

/// In bytes, before white space is folded.
const LEAD: usize = 60;
const LENGTH: usize = 240;
const LONGEST_MARK: usize = 600;
/// How far the punctuation of a query can reach beyond its words.
const MARGIN: usize = 8;
/// Enough to choose from, however often a long message repeats the words.
const MOST_MATCHES: usize = 2000;

/// One line of text, in pieces that did or did not match.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snippet {
    pieces: Vec<(String, bool)>,
}

struct Match {
    range: Range<usize>,
    /// Which clause, counting the whole query as one more; or which topic of a question.
    clause: usize,
    exact: bool,
}

/// Follows one clause through the words of a text.
struct Finder<'q> {
    clause: &'q Clause,
    spellings: Vec<Vec<usize>>,
    /// Matches under way: where each began, how many words it has, and a bit for each spelling that it still fits.
    open: VecDeque<(usize, usize, u8)>,
}

impl Snippet {
    pub(crate) fn of(text: &str, query: &Query) -> Snippet {
        let mut matches = find(text, query);
        matches.sort_by_key(|found| (found.range.start, std::cmp::Reverse(found.range.end)));
        Snippet::around(text, &matches, best_start(&matches, query.clauses.len(), |_| 1.0))
    }

    /// Shows where the weightiest words of a question stand together.
    pub(crate) fn of_question(text: &str, question: &Question) -> Snippet {
        let (topics, mut matches) = (&question.topics, Vec::new());
        let mut counts = vec![0; topics.len()];
        words::for_each(text, |word| {
            let topic = topics.iter().position(|topic| topic.forms.iter().any(|form| word.spelling.is(form)));
            if let Some(clause) = topic.filter(|topic| counts[*topic] <= MOST_MATCHES / topics.len()) {
                counts[clause] += 1;
                matches.push(Match { range: word.range, clause, exact: true });
            }
        });
        Snippet::around(text, &matches, best_start(&matches, topics.len(), |topic| topics[topic].weight))
    }

    fn around(text: &str, matches: &[Match], focus: Option<&Match>) -> Snippet {
        let focus = focus.map_or(0..0, |found| found.range.clone());
        let start = start_of_word(text, focus.start.saturating_sub(LEAD), focus.start);
        let end = text.floor_char_boundary((start + LENGTH).max(focus.end.min(focus.start + LONGEST_MARK)));

        let (mut snippet, mut at) = (Snippet::default(), start);
        snippet.push(if start > 0 { "…" } else { "" }, false);
        for found in matches.iter().filter(|found| found.range.start < end) {
            if found.range.start >= at {
                snippet.push(&text[at..found.range.start], false);
                at = text.floor_char_boundary(found.range.end.min(found.range.start + LONGEST_MARK));
                snippet.push(&text[found.range.start..at], true);
            }
        }
        snippet.push(text[at..end.max(at)].trim_end(), false);
        snippet.push(if text[end.max(at)..].trim_start().is_empty() { "" } else { "…" }, false);
        snippet
    }

    /// The text, with each match between `open` and `close`. It holds no control characters.
    pub fn marked(&self, open: &str, close: &str) -> String {
        self.pieces.iter().fold(String::new(), |mut line, (text, is_match)| {
            let (open, close) = if *is_match { (open, close) } else { ("", "") };
            let _ = write!(line, "{open}{text}{close}");
            line
        })
    }

    fn push(&mut self, text: &str, is_match: bool) {
        let mut folded = String::with_capacity(text.len());
        for c in text.chars() {
            if !c.is_whitespace() && !c.is_control() {
                folded.push(c);
            } else if !(folded.ends_with(' ') || folded.is_empty() && self.pieces.is_empty()) {
                folded.push(' ');
            }
        }
        if !folded.is_empty() {
            self.pieces.push((folded, is_match));
        }
    }
}

fn find(text: &str, query: &Query) -> Vec<Match> {
    let whole = (query.clauses.len() > 1).then_some(&query.whole);
    let finder = |clause| Finder { clause, spellings: Clause::spellings(clause), open: VecDeque::new() };
    let mut finders: Vec<_> = query.clauses.iter().chain(whole).map(finder).collect();
    let mut counts = vec![[0; 2]; finders.len()];
    let mut matches = Vec::new();
    words::for_each(text, |word| {
        for (clause, Finder { clause: Clause { words, literal, .. }, spellings, open }) in
            finders.iter_mut().enumerate()
        {
            if word.spelling.is(&words[0].text) {
                open.push_back((word.range.start, 0, u8::MAX));
            }
            open.retain_mut(|(start, length, fits)| {
                if word.step == words::ALTERNATIVE && *length > 0 {
                    return true;
                }
                let fitting =
                    spellings.iter().enumerate().filter(|(_, steps)| *length == 0 || steps[*length] == word.step);
                *fits &= fitting.fold(0, |bits, (index, _)| bits | 1 << index);
                if *fits == 0 || !word.spelling.is(&words[*length].text) {
                    return false;
                }
                *length += 1;
                let is_literal = |literal: &String| {
                    let around = text.floor_char_boundary(start.saturating_sub(MARGIN))
                        ..text.ceil_char_boundary(word.range.end + MARGIN);
                    super::literal::form(&text[around]).contains(literal)
                };
                let exact = *length == words.len() && *fits & 1 == 1 && literal.as_ref().is_none_or(is_literal);
                let count = &mut counts[clause][usize::from(exact)];
                if *length == words.len() && *count < MOST_MATCHES / query.clauses.len() + 1 {
                    *count += 1;
                    matches.push(Match { range: *start..word.range.end, clause, exact });
                }
                *length < words.len()
            });
        }
    });
    matches
}

/// The match that has the whole query, else the most weight of clauses soon after it, spelt most exactly; the earliest
/// of equals.
fn best_start(matches: &[Match], whole: usize, weight: impl Fn(usize) -> f32) -> Option<&Match> {
    let merit = |index: usize| {
        let first = &matches[index];
        let near = matches[index..].iter().take_while(|other| other.range.start < first.range.start + LENGTH - LEAD);
        let mut clauses: Vec<_> = near.map(|other| other.clause).filter(|clause| *clause != whole).collect();
        clauses.sort_unstable();
        clauses.dedup();
        // The bits of positive numbers are in the order of the numbers.
        (first.clause == whole, clauses.into_iter().map(&weight).fold(0.0, |sum, one| sum + one).to_bits(), first.exact)
    };
    (0..matches.len()).rev().max_by_key(|index| merit(*index)).map(|index| &matches[index])
}

/// The first place from `earliest` on where a word starts, as long as that is no later than `latest`.
fn start_of_word(text: &str, earliest: usize, latest: usize) -> usize {
    let earliest = text.ceil_char_boundary(earliest);
    match text[earliest..latest].find([' ', '\n', '\t']) {
        Some(space) if earliest > 0 => earliest + space + 1,
        _ => earliest,
    }
}
