//! One made-up conversation in each form that an agent writes, for the checks that every source must pass.

mod aider;
mod amp;
mod antigravity;
mod claude_and_codex;
mod cline;
mod copilot;
pub mod cursor;
mod devin;
mod droid;
mod gemini;
mod goose;
mod grok;
mod kimi;
pub mod opencode;
mod pi;
mod qwen;
mod vscode;
mod zed;

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use md5::{Digest, Md5};

use crate::Tokens;

/// Planted wherever an agent keeps a credential. It has no shape that masking would know.
pub const SECRET: &str = "plantedcredential";
pub const CWD: &str = "/work/sample app";
/// What each turn's edit replaces and what it writes: two lines added and one removed.
pub const OLD_TEXT: &str = "keep\nold\n";
pub const NEW_TEXT: &str = "keep\nnew\nnewer\n";
/// What the requests of each turn come to, in our terms.
pub const TOKENS: Tokens = Tokens { input: 100, cache_read: 1000, cache_write: 0, output: 50 };

pub struct Sample {
    pub source: &'static str,
    /// Tells apart the forms of one source.
    pub form: &'static str,
    /// Writes a conversation under a home folder at its usual place on this system, as the agent would have left it
    /// after these turns, and returns the file that holds the messages. Called again, it brings the conversation to
    /// the new turns, be they more, fewer or changed. Other conversations are left alone. It also plants [`SECRET`].
    pub write: fn(home: &Path, chat: &Chat) -> PathBuf,
    pub records: Records,
}

/// What a form tells besides the prompts and replies.
#[derive(Clone, Copy)]
pub struct Records {
    pub cwd: bool,
    pub tool_calls: bool,
    pub tool_output: bool,
    pub lines: bool,
    pub tokens: bool,
}

impl Records {
    pub const ALL: Records = Records { cwd: true, tool_calls: true, tool_output: true, lines: true, tokens: true };
}

#[derive(Clone)]
pub struct Chat {
    /// Different in each conversation.
    pub number: u32,
    pub cwd: String,
    pub turns: Vec<Turn>,
}

/// A prompt, a shell command with its output, one edit that succeeds, and a reply: two tool calls in all.
#[derive(Clone)]
pub struct Turn {
    /// Unique among all conversations, to make ids from.
    pub number: u32,
    /// Turns are a minute apart.
    pub time: Timestamp,
    pub prompt: String,
    pub command: String,
    pub output: String,
    pub reply: String,
}

impl Chat {
    /// The words of its turn T are `askedNxT`, `ranNxT`, `printedNxT` and `saidNxT`.
    pub fn new(number: u32, turns: u32) -> Chat {
        let mut chat = Chat { number, cwd: CWD.to_owned(), turns: Vec::new() };
        (0..turns).for_each(|_| chat.add_turn());
        chat
    }

    pub fn add_turn(&mut self) {
        let (chat, turn) = (self.number, self.turns.len() as u32);
        self.turns.push(Turn {
            number: chat * 10_000 + turn,
            time: self.started() + jiff::SignedDuration::from_mins(i64::from(turn) + 1),
            prompt: format!("Grüße, \"日本語\": asked{chat}x{turn}"),
            command: format!("make ran{chat}x{turn}"),
            output: format!("first line\nprinted{chat}x{turn}"),
            reply: format!("That is done: said{chat}x{turn}"),
        });
    }

    /// A UUID, for the agents that take one.
    pub fn id(&self) -> String {
        format!("{0:08x}-0000-4000-8000-{0:012x}", self.number)
    }

    /// MD5, in hexadecimal.
    pub fn hashed_cwd(&self) -> String {
        hex::encode(Md5::digest(&self.cwd))
    }

    pub fn started(&self) -> Timestamp {
        Timestamp::from_second(1_790_000_000 + 600 * i64::from(self.number)).expect("the time is in range")
    }

    pub fn updated(&self) -> Timestamp {
        self.turns.last().map_or(self.started(), |turn| turn.time)
    }
}

pub fn all() -> Vec<&'static Sample> {
    let modules = [
        claude_and_codex::SAMPLES,
        cursor::SAMPLES,
        opencode::SAMPLES,
        gemini::SAMPLES,
        copilot::SAMPLES,
        qwen::SAMPLES,
        pi::SAMPLES,
        cline::SAMPLES,
        antigravity::SAMPLES,
        devin::SAMPLES,
        grok::SAMPLES,
        vscode::SAMPLES,
        goose::SAMPLES,
        zed::SAMPLES,
        amp::SAMPLES,
        droid::SAMPLES,
        kimi::SAMPLES,
        aider::SAMPLES,
    ];
    modules.into_iter().flatten().collect()
}

/// Writes a file and the folders above it, unless it has these contents already.
pub fn put(path: PathBuf, contents: impl AsRef<[u8]>) -> PathBuf {
    if fs::read(&path).ok().as_deref() != Some(contents.as_ref()) {
        fs::create_dir_all(path.parent().expect("a file has a folder")).expect("the home folder is writable");
        fs::write(&path, contents).expect("the home folder is writable");
    }
    path
}

pub fn json_lines(lines: impl IntoIterator<Item = serde_json::Value>) -> String {
    lines.into_iter().map(|line| format!("{line}\n")).collect()
}

/// Opens or creates a database in WAL mode. `schema` runs when it is new.
pub fn database(path: &Path, schema: &str) -> rusqlite::Connection {
    fs::create_dir_all(path.parent().expect("a file has a folder")).expect("the home folder is writable");
    let db = rusqlite::Connection::open(path).expect("the database opens");
    db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF").expect("the database is sound");
    if !db.prepare("SELECT 1 FROM sqlite_schema").and_then(|mut tables| tables.exists([])).expect("it is sound") {
        db.execute_batch(schema).expect("the schema is valid");
    }
    db
}

/// Where desktop apps keep their data under a home folder.
pub fn app_data(home: &Path) -> PathBuf {
    home.join(if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" })
}
