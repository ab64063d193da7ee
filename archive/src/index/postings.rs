//! Turns messages into the lists of where each word occurs.
//!
//! tantivy's own collector appends to a list for each word as it goes, which stalls on memory at every word and was
//! 40% of an import. Here each word only gets a number that is appended to one log, and the log is sorted once.

use std::io;

use foldhash::HashMap;
use tantivy::DocId;
use tantivy::postings::FieldSerializer;

use super::words::{self, ALTERNATIVE, JOINED, PUNCTUATED, SPACED, Spelling, first_bytes, short_length};

const STEP_BITS: u32 = 2;
/// Positions run on from one message to the next, and each message starts at a multiple of this. So a small table
/// gives the message of any position.
const ALIGNMENT: u32 = 256;
/// The log is sorted a part of the alphabet at a time, to need less memory on top of its own.
const PASSES: usize = 3;

pub struct Postings {
    /// Two halves take less room than a `u128`, which is aligned to 16 bytes.
    short: HashMap<(u64, u64), u32>,
    long: HashMap<Box<str>, u32>,
    /// For every word in every message: its number, and its step in two bits.
    log: Vec<u32>,
    /// Where each message ends in the log.
    ends: Vec<usize>,
}

/// A distinct word. These sort as their bytes do.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    /// The first 16 bytes, the first highest.
    start: (u64, u64),
    long: Option<Box<str>>,
    number: u32,
}

impl Postings {
    /// Reserves the log's room at once. Untouched memory costs nothing, and growing would leave copies behind.
    pub fn new(memory_limit: usize) -> Postings {
        let (short, long, ends) = Default::default();
        Postings { short, long, log: Vec::with_capacity(memory_limit / 2), ends }
    }

    /// Adds the next message, and returns how many words it has.
    pub fn add(&mut self, text: &str) -> u32 {
        let before = self.log.len();
        words::for_each(text, |word| {
            let next = (self.short.len() + self.long.len()) as u32;
            let number = match word.spelling {
                Spelling::Short(bytes) => *self.short.entry((bytes as u64, (bytes >> 64) as u64)).or_insert(next),
                Spelling::Long(text) => {
                    self.long.get(text).copied().unwrap_or_else(|| *self.long.entry(text.into()).or_insert(next))
                }
            };
            self.log.push(number << STEP_BITS | word.step.saturating_sub(JOINED - 1) as u32);
        });
        self.ends.push(self.log.len());
        (self.log.len() - before) as u32
    }

    pub fn words(&self) -> u64 {
        self.log.len() as u64
    }

    /// About how many bytes it holds.
    pub fn memory(&self) -> usize {
        self.log.len() * 4 + self.short.len() * 48 + self.long.len() * 96
    }

    pub fn write(mut self, out: &mut FieldSerializer) -> io::Result<()> {
        let terms = self.take_terms();
        let mut counts = vec![0u32; terms.len()];
        self.log.iter().for_each(|entry| counts[(entry >> STEP_BITS) as usize] += 1);
        let count = |term: &Term| counts[term.number as usize] as usize;
        let (starts, messages) = self.lay_out();

        let (mut rest, mut positions) = (terms.as_slice(), Vec::new());
        let mut writer = TermWriter { out, starts: &starts, messages: &messages, deltas: Vec::new() };
        while !rest.is_empty() {
            // Words of other passes all go to slot 0, which is quicker than asking whether to store them.
            let (mut slots, mut size, mut taken) = (vec![0u32; terms.len()], 1, 0);
            while taken < rest.len() && size <= self.log.len() / PASSES + 1 {
                slots[rest[taken].number as usize] = size as u32;
                (size, taken) = (size + count(&rest[taken]), taken + 1);
            }
            positions.resize(size, 0);
            self.for_each_position(&starts, |number, position| {
                let slot = &mut slots[number];
                positions[*slot as usize] = position;
                *slot += u32::from(*slot != 0);
            });
            for term in &rest[..taken] {
                let end = slots[term.number as usize] as usize;
                writer.write(term, &positions[end - count(term)..end])?;
            }
            rest = &rest[taken..];
        }
        Ok(())
    }

    fn take_terms(&mut self) -> Vec<Term> {
        let term = |bytes: u128, long, number| Term {
            start: ((bytes as u64).swap_bytes(), ((bytes >> 64) as u64).swap_bytes()),
            long,
            number,
        };
        let short = std::mem::take(&mut self.short).into_iter();
        let short = short.map(|((low, high), number)| term(u128::from(high) << 64 | u128::from(low), None, number));
        let long = std::mem::take(&mut self.long).into_iter();
        let mut terms: Vec<_> =
            short.chain(long.map(|(text, number)| term(first_bytes(text.as_bytes()), Some(text), number))).collect();
        terms.sort_unstable();
        terms
    }

    /// The position at which each message starts, and the message at each multiple of [`ALIGNMENT`].
    fn lay_out(&self) -> (Vec<u32>, Vec<DocId>) {
        let (mut starts, mut messages) = (Vec::new(), Vec::new());
        for (message, entries) in self.messages().enumerate() {
            starts.push(messages.len() as u32 * ALIGNMENT);
            let last: u32 = entries.iter().map(|entry| step(*entry)).sum();
            messages.resize(messages.len() + (last / ALIGNMENT) as usize + 1, message as DocId);
        }
        (starts, messages)
    }

    fn messages(&self) -> impl Iterator<Item = &[u32]> {
        [0].iter().chain(&self.ends).zip(&self.ends).map(|(start, end)| &self.log[*start..*end])
    }

    fn for_each_position(&self, starts: &[u32], mut visit: impl FnMut(usize, u32)) {
        for (entries, mut position) in self.messages().zip(starts.iter().copied()) {
            for entry in entries {
                position += step(*entry);
                visit((entry >> STEP_BITS) as usize, position);
            }
        }
    }
}

fn step(entry: u32) -> u32 {
    [ALTERNATIVE, JOINED, SPACED, PUNCTUATED][entry as usize & ((1 << STEP_BITS) - 1)] as u32
}

struct TermWriter<'w, 's> {
    out: &'w mut FieldSerializer<'s>,
    starts: &'w [u32],
    messages: &'w [DocId],
    deltas: Vec<u32>,
}

impl TermWriter<'_, '_> {
    fn write(&mut self, term: &Term, positions: &[u32]) -> io::Result<()> {
        let message = |position: u32| self.messages[(position / ALIGNMENT) as usize];
        let short = (u128::from(term.start.0) << 64 | u128::from(term.start.1)).to_be_bytes();
        let bytes = term.long.as_deref().map_or(&short[..short_length(u128::from_le_bytes(short))], str::as_bytes);
        // The count only scales the scores that pick each block's best entry, so any number gives the same index.
        self.out.new_term(bytes, 1, true)?;
        for run in positions.chunk_by(|one, next| message(*one) == message(*next)) {
            let doc = message(run[0]);
            let mut before = self.starts[doc as usize];
            self.deltas.clear();
            self.deltas.extend(run.iter().map(|position| position - std::mem::replace(&mut before, *position)));
            self.out.write_doc(doc, run.len() as u32, &self.deltas);
        }
        self.out.close_term()
    }
}
