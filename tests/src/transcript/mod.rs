//! Writes sessions as the agents do, and keeps their true figures.

mod claude;
mod codex;
mod log;
mod object;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;

use self::claude::Claude;
use self::codex::{Codex, History};
use self::log::Log;
use crate::records::{Tokens, Totals};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Claude,
    /// Paginated history, with tools called from JavaScript: what Codex writes by default.
    Codex,
    /// Legacy history, with tools called directly.
    CodexLegacy,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::CodexLegacy];
}

/// How a session begins.
#[derive(Clone, Debug)]
pub struct Opening {
    pub format: Format,
    pub cwd: String,
    /// Sets the session in the past, the time of its file too. Without it, records carry the present time.
    pub started: Option<Timestamp>,
    /// Decides the session's id and every id in it.
    pub seed: u64,
}

impl Opening {
    pub fn new(format: Format) -> Self {
        Self { format, cwd: "/home/ada/src/orchard".to_owned(), started: None, seed: fastrand::u64(..) }
    }
}

/// One session's file. Steps gather in memory, and each [`save`](Self::save) appends them.
pub struct Transcript {
    path: PathBuf,
    log: Log,
    layout: Box<dyn Layout + Send + Sync>,
    totals: Totals,
    saved: u64,
    usage: Tokens,
    thinking: Option<String>,
}

/// How one agent records the steps of a conversation.
trait Layout {
    /// Where the file lies under the home folder.
    fn path(&self, log: &Log) -> PathBuf;
    fn context(&mut self, log: &mut Log, text: &str);
    fn prompt(&mut self, log: &mut Log, text: &str, image_base64: Option<&str>);
    fn reply(&mut self, log: &mut Log, response: Response, text: &str);
    fn command(&mut self, log: &mut Log, response: Response, command: &str, output: &str);
    fn read(&mut self, log: &mut Log, response: Response, file: &str, content: &str);
    fn edit(&mut self, log: &mut Log, response: Response, edit: Edit);
}

/// What comes with every answer of the model, be it a reply or a tool call.
struct Response {
    thinking: Option<String>,
    usage: Tokens,
}

struct Edit<'a> {
    file: &'a str,
    old: &'a str,
    new: &'a str,
}

impl Edit<'_> {
    fn diff_lines(&self) -> Vec<String> {
        let removed = self.old.lines().map(|line| format!("-{line}"));
        removed.chain(self.new.lines().map(|line| format!("+{line}"))).collect()
    }
}

impl Transcript {
    /// What each answer costs until [`usage`](Self::usage) says otherwise. Primes show up any mix-up of the kinds.
    pub const USAGE: Tokens = Tokens { input: 13, cache_read: 4001, cache_write: 307, output: 89 };

    pub fn new(home: &Path, opening: Opening) -> Self {
        let mut log = Log::new(opening.cwd, opening.started, opening.seed);
        let layout: Box<dyn Layout + Send + Sync> = match opening.format {
            Format::Claude => Box::new(Claude::default()),
            Format::Codex => Box::new(Codex::open(&mut log, History::Paginated)),
            Format::CodexLegacy => Box::new(Codex::open(&mut log, History::Legacy)),
        };
        let path = home.join(layout.path(&log));
        Self { path, log, layout, totals: Totals::default(), saved: 0, usage: Self::USAGE, thinking: None }
    }

    /// The agent's id for the session, which Hansard calls its `native_id`.
    pub fn id(&self) -> &str {
        &self.log.session_id
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The true figures of every step so far.
    pub fn totals(&self) -> Totals {
        self.totals
    }

    /// The bytes of every step so far, saved or not.
    pub fn size(&self) -> u64 {
        self.saved + self.log.unsaved.len() as u64
    }

    /// The time that the session has reached.
    pub fn time(&self) -> Timestamp {
        self.log.now()
    }

    /// Brings a session that was set in the past to the present time.
    pub fn resume(&mut self) -> &mut Self {
        self.log.clock = None;
        self
    }

    /// Lets time pass in a session that is set in the past.
    pub fn wait(&mut self, seconds: i64) -> &mut Self {
        self.log.clock = self.log.clock.map(|clock| clock + jiff::SignedDuration::from_secs(seconds));
        self
    }

    /// Sets what each of the model's following answers costs.
    pub fn usage(&mut self, usage: Tokens) -> &mut Self {
        self.usage = usage;
        self
    }

    /// Adds reasoning to the model's next answer.
    pub fn think(&mut self, text: &str) -> &mut Self {
        self.thinking = Some(text.to_owned());
        self
    }

    /// Instructions that the program gives the model, which are no part of the conversation.
    pub fn context(&mut self, text: &str) -> &mut Self {
        self.layout.context(&mut self.log, text);
        self
    }

    pub fn prompt(&mut self, text: &str) -> &mut Self {
        self.totals.user_messages += 1;
        self.layout.prompt(&mut self.log, text, None);
        self
    }

    pub fn prompt_with_image(&mut self, text: &str, image: &[u8]) -> &mut Self {
        self.totals.user_messages += 1;
        self.layout.prompt(&mut self.log, text, Some(&BASE64_STANDARD.encode(image)));
        self
    }

    /// The answer that ends a turn.
    pub fn reply(&mut self, text: &str) -> &mut Self {
        let response = self.respond();
        self.layout.reply(&mut self.log, response, text);
        self
    }

    pub fn command(&mut self, command: &str, output: &str) -> &mut Self {
        let response = self.call_tool();
        self.layout.command(&mut self.log, response, command, output);
        self
    }

    /// The model reads a file, whose path is relative to the session's folder.
    pub fn read(&mut self, file: &str, content: &str) -> &mut Self {
        let (response, file) = (self.call_tool(), self.absolute(file));
        self.layout.read(&mut self.log, response, &file, content);
        self
    }

    /// The model replaces every line of `old` with the lines of `new`.
    pub fn edit(&mut self, file: &str, old: &str, new: &str) -> &mut Self {
        let (response, file) = (self.call_tool(), self.absolute(file));
        self.totals.lines_removed += old.lines().count() as u64;
        self.totals.lines_added += new.lines().count() as u64;
        self.layout.edit(&mut self.log, response, Edit { file: &file, old, new });
        self
    }

    /// Any bytes, with no line end added: damage, or a record that has no method here.
    pub fn raw(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.log.unsaved.extend_from_slice(bytes.as_ref());
        self
    }

    /// Appends the unsaved steps to the file.
    pub fn save(&mut self) -> &mut Self {
        let unsaved = self.take_unsaved();
        fs::create_dir_all(self.path.parent().expect("a file has a folder")).expect("the home folder is writable");
        let mut file = File::options().create(true).append(true).open(&self.path).expect("a transcript can be opened");
        file.write_all(&unsaved).expect("a transcript can be written");
        self.saved += unsaved.len() as u64;
        if let Some(clock) = self.log.clock {
            let time = clock.try_into().expect("the system can hold the session's time");
            file.set_modified(time).expect("a transcript's time can be set");
        }
        self
    }

    /// Takes the unsaved steps away, so that a test can put them back in pieces with [`raw`](Self::raw).
    pub fn take_unsaved(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.log.unsaved)
    }

    fn respond(&mut self) -> Response {
        self.totals.tokens += self.usage;
        Response { thinking: self.thinking.take(), usage: self.usage }
    }

    fn call_tool(&mut self) -> Response {
        self.totals.tool_calls += 1;
        self.respond()
    }

    fn absolute(&self, file: &str) -> String {
        format!("{}/{file}", self.log.cwd)
    }
}
