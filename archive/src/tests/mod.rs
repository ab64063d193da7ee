//! The archive through its public API, on transcripts in scratch folders.

mod damage;
mod families;
mod pieces;
mod projects;
mod questions;
mod search;
mod stores;
mod versions;
mod work;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hansard_harnesses::Home;
use hansard_tests::{Format, Opening, Transcript};
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

use crate::{
    Archive, By, Control, Filter, Options, Outcome, RestoredAs, Search, Selection, Session, Start, Stats, StatsQuery,
    StoredMessage, Unattended, Writer,
};

const AFRESH: Start = Start { afresh: true, must_not_migrate: false };

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 50, ..Config::default() }
}

struct Scratch {
    writer: Option<Writer>,
    root: TempDir,
}

/// Everything that an archive says.
#[derive(Debug, PartialEq)]
struct Contents {
    sessions: Vec<(Session, Vec<StoredMessage>)>,
    stats: Stats,
    breakdowns: [Stats; 3],
}

/// Asks to yield at every `self.0`th chance.
struct Impatient(usize, AtomicUsize);

impl Control for Impatient {
    fn should_yield(&self) -> bool {
        (self.1.fetch_add(1, Relaxed) + 1).is_multiple_of(self.0) || self.0 == 1
    }

    fn progress(&self, _: u64, _: u64) {}
}

impl Scratch {
    fn new() -> Scratch {
        Scratch { writer: None, root: TempDir::new().unwrap() }
    }

    fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    fn dir(&self) -> PathBuf {
        self.root.path().join("archive")
    }

    fn homes(&self) -> Vec<Home> {
        let home = |(source, folder)| Home {
            harness: hansard_harnesses::named(source).unwrap(),
            dir: self.home().join(folder),
        };
        let editor = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
        let editor = format!("{editor}/Cursor/User/globalStorage");
        let others = [
            ("opencode", ".local/share/opencode"),
            ("cline", ".cline/data"),
            ("cursor", ".cursor"),
            ("cursor", &editor),
        ];
        [("claude", ".claude"), ("codex", ".codex")].into_iter().chain(others).map(home).collect()
    }

    /// The same seed gives the same bytes, in any scratch home.
    fn transcript(&self, format: Format, seed: u64) -> Transcript {
        let started = jiff::Timestamp::from_second(1_780_000_000 + 3600 * seed as i64).ok();
        Transcript::new(&self.home(), Opening { started, seed, ..Opening::new(format) })
    }

    fn writer(&mut self) -> &mut Writer {
        let dir = self.dir();
        self.writer.get_or_insert_with(|| Writer::open(&dir, Start::default()).unwrap())
    }

    fn import_with(&mut self, options: Options, control: &dyn Control) -> Outcome {
        let homes = self.homes();
        let plan = self.writer().plan(&homes, &Selection::All, &Default::default(), &Unattended).unwrap();
        self.writer().import(plan, options, control).unwrap()
    }

    fn import(&mut self) -> Outcome {
        let outcome = self.import_with(Options::default(), &Unattended);
        self.catch_up();
        outcome
    }

    fn catch_up(&mut self) {
        assert!(self.writer().catch_up(Options::default(), &Unattended).unwrap().finished);
    }

    /// Remakes everything derived, with the sources gone.
    fn rebuild(&mut self) {
        fs::remove_dir_all(self.home()).unwrap();
        self.writer = None;
        self.writer = Some(Writer::open(&self.dir(), AFRESH).unwrap());
        self.catch_up();
    }

    fn archive(&self) -> Archive {
        Archive::open(&self.dir()).unwrap()
    }

    fn contents(&self) -> Contents {
        let archive = self.archive();
        let with_messages = |session: Session| {
            let messages = archive.messages(&session, false).unwrap().collect::<Result<_, _>>().unwrap();
            (Session { row: 0, ..session }, messages)
        };
        let sessions =
            archive.sessions(&Filter::default(), true, None).unwrap().into_iter().map(with_messages).collect();
        let prices = hansard_config::prices::Prices::default();
        let query =
            |by| StatsQuery { filter: Filter::default(), by: Some(by), zone: jiff::tz::TimeZone::UTC, prices: &prices };
        let breakdowns = [By::Day, By::Project, By::Tool].map(|by| archive.stats(&query(by)).unwrap());
        Contents { sessions, stats: archive.totals().unwrap(), breakdowns }
    }

    fn session(&self, id: &str) -> Session {
        self.archive().session(id).unwrap()
    }

    /// The native ids of the sessions found, best first.
    fn find(&self, query: &str) -> Vec<String> {
        let found = self.archive().search(&everywhere(query)).unwrap();
        assert!(found.complete);
        found.hits.into_iter().map(|hit| hit.session.native_id).collect()
    }

    /// The bytes that a restore gives for a session that has one file.
    fn restored(&self, id: &str, version: Option<u32>) -> Vec<u8> {
        let to = TempDir::new().unwrap();
        let files = self.archive().restore(&self.session(id), version, Some(to.path())).unwrap();
        assert_eq!(files.iter().map(|file| &file.outcome).collect::<Vec<_>>(), [&RestoredAs::Written]);
        fs::read(&files[0].path).unwrap()
    }

    fn packs(&self) -> Vec<PathBuf> {
        let mut packs: Vec<_> =
            fs::read_dir(self.dir().join("originals")).unwrap().map(|entry| entry.unwrap().path()).collect();
        packs.sort();
        packs
    }

    fn stored_bytes(&self) -> u64 {
        self.packs().iter().map(|pack| pack.metadata().unwrap().len()).sum()
    }
}

fn everywhere(query: &str) -> Search {
    Search { query: query.to_owned(), ..Search::default() }
}

fn write(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

/// One turn with every kind of step. Its words are `asked<name>`, `ran<name>` and `said<name>`.
fn turn(transcript: &mut Transcript, name: &str) {
    transcript.prompt(&format!("Grüße 日本語 asked{name}")).think("Let me see.");
    transcript.command("make check", &format!("ran{name}\n")).edit("src/a.rs", "one\ntwo\n", "three\n");
    transcript.reply(&format!("Done: said{name}"));
}

/// Bytes that do not compress.
fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

/// Words that compress about as prose does.
fn prose(seed: u64, words: usize) -> String {
    noise(seed, words * 2).chunks(2).map(|pair| format!("w{} ", u16::from(pair[0]) * u16::from(pair[1] % 8))).collect()
}
