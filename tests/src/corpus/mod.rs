//! A made-up history of Claude Code and Codex sessions, of any size, with its true figures.

mod author;
mod plan;
mod words;

use std::num::NonZero;
use std::path::Path;
use std::sync::Mutex;
use std::thread;

use fastrand::Rng;
use jiff::SignedDuration;

pub use self::author::{Author, Planted};
pub use self::plan::Plan;
pub use self::words::COMMON_WORDS;
use self::words::{rare_word, zipf};
use crate::records::Stats;
use crate::{Format, Opening, Transcript};

const FORMATS: [Format; 5] = [Format::Claude, Format::Codex, Format::Claude, Format::CodexLegacy, Format::Claude];
const PROJECTS: [&str; 12] = [
    "orchard", "ledger", "tram-map", "kiln", "almanac", "pantry", "relay", "loom", "tide", "atlas", "forge", "dotfiles",
];
const HISTORY: SignedDuration = SignedDuration::from_hours(180 * 24);
/// A session is saved in pieces of this size, so that a huge one needs no more memory than a small one.
const SAVE_BYTES: u64 = 1 << 20;

/// As many sessions as one search returns.
pub const BATCH_SIZE: usize = 20;

pub struct Corpus {
    /// Newest first. The first is a Claude Code session.
    pub sessions: Vec<Written>,
}

pub struct Written {
    pub format: Format,
    pub transcript: Transcript,
    /// In the last turn, so finding one shows that the session was read to its end.
    pub planted: Planted,
    /// Shared by each [`BATCH_SIZE`] sessions in a row, so that one search tells which of them are indexed.
    pub batch_word: String,
}

impl Corpus {
    /// Writes the plan's sessions under `home`, on every core.
    pub fn write(home: &Path, plan: &Plan) -> Self {
        let mut rng = Rng::with_seed(plan.seed);
        let seeds: Vec<u64> = plan.sizes.iter().map(|_| rng.u64(..)).collect();
        let batch_words: Vec<String> = plan.sizes.chunks(BATCH_SIZE).map(|_| rare_word(&mut rng)).collect();

        let mut sessions: Vec<Option<Written>> = seeds.iter().map(|_| None).collect();
        let slots = Mutex::new(sessions.iter_mut().enumerate());
        let next_slot = || slots.lock().expect("no thread panics with the lock").next();
        thread::scope(|scope| {
            for _ in 0..thread::available_parallelism().map_or(1, NonZero::get) {
                scope.spawn(|| {
                    while let Some((index, slot)) = next_slot() {
                        *slot = Some(write_session(home, plan, index, seeds[index], &batch_words[index / BATCH_SIZE]));
                    }
                });
            }
        });
        Self { sessions: sessions.into_iter().flatten().collect() }
    }

    pub fn bytes(&self) -> u64 {
        self.sessions.iter().map(|session| session.transcript.size()).sum()
    }

    /// What `hansard stats` should say.
    pub fn stats(&self) -> Stats {
        self.sessions.iter().map(|session| session.transcript.totals()).sum()
    }
}

fn write_session(home: &Path, plan: &Plan, index: usize, seed: u64, batch_word: &str) -> Written {
    let mut rng = Rng::with_seed(seed);
    let (size, format) = (plan.sizes[index], FORMATS[index % FORMATS.len()]);
    let age = SignedDuration::from_hours(1) + HISTORY.mul_f64(index as f64 / plan.sizes.len() as f64);
    // No session gains a kilobyte as slowly as in a second, so it ends before its age and never in the future.
    let length = SignedDuration::from_millis(size.cast_signed());
    let cwd = format!("/home/ada/src/{}", zipf(&mut rng, &PROJECTS));
    let opening = Opening { format, cwd, started: Some(plan.now - age - length), seed: rng.u64(..) };

    let mut transcript = Transcript::new(home, opening);
    let mut author = Author::new(rng.u64(..));
    // Every session starts with the same instructions, which must not make it match their words.
    transcript.context(&Author::new(0).prose(size.min(100_000) as usize / 50));
    let mut saved = 0;
    loop {
        author.turn(&mut transcript, size);
        if transcript.size() >= size {
            break;
        }
        if transcript.size() - saved >= SAVE_BYTES {
            saved = transcript.save().size();
        }
    }
    let planted = author.planted_turn(&mut transcript, batch_word);
    transcript.save();
    Written { format, transcript, planted, batch_word: batch_word.to_owned() }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn files(plan: &Plan) -> (Corpus, Vec<String>) {
        let home = tempfile::tempdir().unwrap();
        let corpus = Corpus::write(home.path(), plan);
        let files =
            corpus.sessions.iter().map(|session| fs::read_to_string(session.transcript.path()).unwrap()).collect();
        (corpus, files)
    }

    #[test]
    fn the_seed_decides_every_byte() {
        let plan = Plan::even(5, 30_000, 1);
        assert_eq!(files(&plan).1, files(&plan).1);
        assert_ne!(files(&plan).1, files(&Plan { seed: 2, ..plan }).1);
    }

    #[test]
    fn a_planted_word_is_in_one_session_only() {
        let (corpus, files) = files(&Plan::even(10, 10_000, 1));
        for (index, session) in corpus.sessions.iter().enumerate() {
            for word in session.planted.all() {
                let holders: Vec<usize> = (0..files.len()).filter(|&other| files[other].contains(word)).collect();
                assert_eq!(holders, [index]);
            }
        }
    }

    /// The benchmark's disk figures mean nothing on text that packs much better or worse than real sessions do.
    #[test]
    fn it_has_the_planned_size_and_compresses_like_real_sessions() {
        let (corpus, files) = files(&Plan::history(8_000_000, 670_000, 1));
        let size: usize = files.iter().map(String::len).sum();
        assert_eq!(corpus.bytes(), size as u64);
        assert!((8_000_000..8_400_000).contains(&size), "{size} bytes");

        let frames = files.iter().flat_map(|file| file.as_bytes().chunks(256 << 10));
        let packed: usize = frames.map(|frame| zstd::bulk::compress(frame, 1).unwrap().len()).sum();
        assert!((27..34).contains(&(100 * packed / size)), "{packed} of {size} bytes");
    }
}
