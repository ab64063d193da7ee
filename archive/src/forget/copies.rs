//! Leaves the copies of forgotten messages out of a fork's file.

use std::ops::Range;
use std::sync::Arc;

use hansard_harnesses::{Fact, Harness, Kind, Layout, Parser, Record, read_record, records_in};

use super::shared_files::lines;
use super::{Tombstone, Tombstones};

/// Agents repeat a prompt in their bookkeeping cut short, so it is known by this many characters of its start.
const ECHO: usize = 60;

pub struct CopySieve {
    pub harness: &'static dyn Harness,
    pub relative: String,
    pub contents: Arc<Tombstones>,
}

/// What a record holds.
#[derive(Default)]
struct Seen {
    has_copy: bool,
    has_own: bool,
    has_forgotten_title: bool,
    /// Such a record is the fork's own heading, whatever else it says.
    names_folder: bool,
    /// The starts of its copied prompts and replies, in the form of [`flattened`].
    echoes: Vec<String>,
}

impl CopySieve {
    pub fn sift(&self, bytes: &[u8]) -> Vec<u8> {
        match self.harness.describe(&self.relative).map(|info| info.layout) {
            Some(Layout::Lines) => self.with_usage_unchanged(bytes, &self.lines_to_drop(bytes)),
            Some(Layout::Whole) => self.emptied(bytes),
            _ => bytes.to_vec(),
        }
    }

    fn parser(&self, state: Option<&[u8]>) -> Box<dyn Parser> {
        self.harness.parser(&self.relative, state).expect("a parser reads the state that it has just saved")
    }

    fn look(&self, parser: &mut dyn Parser, bytes: &[u8]) -> Seen {
        let is_forgotten = |key| self.contents.contains(&Tombstone::key(self.harness.name(), key));
        let mut seen = Seen::default();
        read_record(parser, bytes, &mut |Record { messages, usage, facts, .. }| {
            let (titles, said): (Vec<_>, Vec<_>) = messages.iter().partition(|message| message.kind == Kind::Title);
            for key in said.iter().map(|message| message.key).chain(usage.iter().map(|usage| usage.key)) {
                *if is_forgotten(key) { &mut seen.has_copy } else { &mut seen.has_own } = true;
            }
            let copies =
                said.iter().filter(|one| matches!(one.kind, Kind::Prompt | Kind::Reply) && is_forgotten(one.key));
            seen.echoes.extend(copies.filter_map(|message| echo(&message.text)));
            seen.has_forgotten_title |= titles.iter().any(|title| is_forgotten(title.key))
                || facts.iter().any(|fact| matches!(fact, Fact::TitleAt(key, _) if is_forgotten(*key)));
            seen.names_folder |= facts.iter().any(|fact| matches!(fact, Fact::Start(_)));
        });
        seen
    }

    /// Copied records, the bookkeeping between them, and any other that repeats their text.
    fn lines_to_drop(&self, bytes: &[u8]) -> Vec<bool> {
        let mut parser = self.parser(None);
        let seen: Vec<_> = lines(bytes).map(|line| self.look(&mut *parser, line)).collect();
        let echoes = aho_corasick::AhoCorasick::new(seen.iter().flat_map(|seen| &seen.echoes));
        let echoes = echoes.expect("the starts of a session's messages are far below the limits");
        let (mut dropped, mut last_copy) = (Vec::new(), None);
        for (index, (line, seen)) in lines(bytes).zip(&seen).enumerate() {
            let is_echo = || seen.has_forgotten_title || echoes.is_match(&flattened(&String::from_utf8_lossy(line)));
            if seen.has_own {
                last_copy = None;
            } else if seen.has_copy {
                dropped[last_copy.replace(index).unwrap_or(index)..].fill(true);
            }
            dropped.push(!seen.has_own && (seen.has_copy || !seen.names_folder && is_echo()));
        }
        dropped
    }

    /// A record that only repeats a running total would count as a request once the records before it are gone.
    fn with_usage_unchanged(&self, bytes: &[u8], dropped: &[bool]) -> Vec<u8> {
        let (mut of_all, mut of_kept, mut kept) = (self.parser(None), self.parser(None), Vec::new());
        let has_usage = |parser: &mut dyn Parser, line| {
            let mut found = false;
            read_record(parser, line, &mut |record| found |= !record.usage.is_empty());
            found
        };
        for (line, is_dropped) in lines(bytes).zip(dropped) {
            let had_usage = has_usage(&mut *of_all, line);
            if *is_dropped {
                continue;
            }
            let before = of_kept.state();
            match has_usage(&mut *of_kept, line) && !had_usage {
                true => of_kept = self.parser(Some(&before)),
                false => kept.extend_from_slice(line),
            }
        }
        kept
    }

    /// In a document each copied record becomes an empty object, so that the rest stays valid.
    fn emptied(&self, bytes: &[u8]) -> Vec<u8> {
        let mut parser = self.parser(None);
        let mut copies: Vec<Range<usize>> = records_in(&mut *parser, bytes).unwrap_or_default();
        copies.retain(|range| {
            matches!(self.look(&mut *parser, &bytes[range.clone()]), Seen { has_copy: true, has_own: false, .. })
        });
        copies.sort_by_key(|range| range.start);
        let (mut kept, mut done) = (Vec::new(), 0);
        for range in copies {
            if let Some(between) = bytes.get(done..range.start) {
                let end: &[u8] = if bytes[range.clone()].ends_with(b"\n") { b"{}\n" } else { b"{}" };
                kept.extend([between, end].concat());
            }
            done = done.max(range.end);
        }
        kept.extend_from_slice(&bytes[done..]);
        kept
    }
}

/// With the quote that opens it as a JSON string, and for a short text the one that closes it.
fn echo(text: &str) -> Option<String> {
    let quoted = serde_json::to_string(Some(text.trim()).filter(|text| !text.is_empty())?).ok()?;
    Some(flattened(&quoted).chars().take(ECHO).collect())
}

/// JSON with one space for each run of spaces and escaped line ends.
fn flattened(json: &str) -> String {
    let spaced = ["\\n", "\\r", "\\t"].iter().fold(json.to_owned(), |json, escape| json.replace(escape, " "));
    spaced.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl std::fmt::Debug for CopySieve {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "copies in {}", self.relative)
    }
}
