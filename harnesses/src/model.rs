//! What every agent's records are turned into.

use std::borrow::Cow;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Identifies a message or a model request among related sessions. A copy has the key of its original.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(pub i64);

impl Key {
    pub fn of(text: &str) -> Key {
        Key::default().with(text)
    }

    pub fn with(self, text: &str) -> Key {
        Key(xxh3_64_with_seed(text.as_bytes(), self.0 as u64) as i64)
    }

    pub fn nth(self, number: u64) -> Key {
        Key(xxh3_64_with_seed(&number.to_le_bytes(), self.0 as u64) as i64)
    }
}

/// Identifies a session within its source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SessionName {
    /// The agent's own id.
    pub native_id: String,
    /// Tells apart sessions whose own id is short or shared. Empty for most.
    pub scope: String,
}

impl SessionName {
    pub fn new(native_id: &str) -> SessionName {
        SessionName::within(native_id, "")
    }

    pub fn within(native_id: &str, scope: &str) -> SessionName {
        SessionName { native_id: native_id.to_owned(), scope: scope.to_owned() }
    }
}

/// Everything that one raw record says.
#[derive(Debug, Default)]
pub struct Record<'a> {
    /// `None` means the session of the file itself.
    pub session: Option<SessionName>,
    /// Milliseconds since 1970.
    pub time: Option<i64>,
    pub messages: Vec<Message<'a>>,
    pub usage: Vec<Usage<'a>>,
    pub facts: Vec<Fact>,
    /// The record's type, when the parser has never heard of it.
    pub unknown: Option<String>,
}

#[derive(Debug)]
pub struct Message<'a> {
    pub key: Key,
    pub kind: Kind,
    pub text: Cow<'a, str>,
    pub tool: Option<Cow<'a, str>>,
    /// Pairs a tool's result with its call.
    pub call_id: Option<Cow<'a, str>>,
    pub failed: bool,
    pub images: u32,
    /// What a successful edit changed.
    pub lines: LineCount,
    /// What a call is to edit. A result has them only where it is the better record.
    pub files: Vec<EditedFile>,
    /// In a log of updates: takes the place of what the file said earlier under this key. Otherwise the first stands.
    pub revises: bool,
}

impl<'a> Message<'a> {
    pub fn new(key: Key, kind: Kind, text: impl Into<Cow<'a, str>>) -> Message<'a> {
        let (text, lines, files) = (text.into(), LineCount::default(), Vec::new());
        Message { key, kind, text, tool: None, call_id: None, failed: false, images: 0, lines, files, revises: false }
    }

    /// `None` for blank text, which is no message.
    pub fn said(key: Key, kind: Kind, text: impl Into<Cow<'a, str>>) -> Option<Message<'a>> {
        Some(Message::new(key, kind, text)).filter(|message| !message.text.trim().is_empty())
    }

    pub fn into_owned(self) -> Message<'static> {
        let own = |text: Cow<'a, str>| Cow::Owned(text.into_owned());
        Message { text: own(self.text), tool: self.tool.map(own), call_id: self.call_id.map(own), ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EditedFile {
    /// As the agent wrote it, so it can be relative to the session's folder.
    pub path: String,
    /// Where the edit tells them file by file.
    pub lines: Option<LineCount>,
}

/// The numbers are stored in the catalogue and the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Written by a person for the model. Only these count as user messages.
    Prompt = 0,
    /// What another agent asked of this one, or told it.
    Task = 1,
    /// A slash or shell command that the person typed.
    UserCommand = 2,
    Reply = 3,
    Thinking = 4,
    /// The model's own call. Only these count as tool calls.
    ToolCall = 5,
    ToolResult = 6,
    /// From the program: an error, an interruption, a summary of compacted history.
    Notice = 7,
    /// A title that the session has or had. It is searchable, but no part of the conversation.
    Title = 8,
    /// The text of a memory or instruction file.
    Memory = 9,
}

impl Kind {
    pub const ALL: [Kind; 10] = [
        Kind::Prompt,
        Kind::Task,
        Kind::UserCommand,
        Kind::Reply,
        Kind::Thinking,
        Kind::ToolCall,
        Kind::ToolResult,
        Kind::Notice,
        Kind::Title,
        Kind::Memory,
    ];

    pub fn is_conversation(self) -> bool {
        !matches!(self, Kind::Title | Kind::Memory)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineCount {
    pub added: u32,
    pub removed: u32,
}

impl AddAssign for LineCount {
    fn add_assign(&mut self, other: LineCount) {
        self.added = self.added.saturating_add(other.added);
        self.removed = self.removed.saturating_add(other.removed);
    }
}

/// One model request. Of several with the same key, the one with the most output is right.
#[derive(Debug)]
pub struct Usage<'a> {
    pub key: Key,
    /// Empty when the agent did not record it.
    pub model: Cow<'a, str>,
    pub tokens: Tokens,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// Without the cache figures.
    pub input: i64,
    pub cache_read: i64,
    pub cache_write: i64,
    /// The part of `cache_write` that is kept for an hour, which costs more.
    #[serde(skip_serializing, default)]
    pub cache_write_1h: i64,
    /// With reasoning.
    pub output: i64,
}

impl Tokens {
    pub fn total(self) -> i64 {
        self.input + self.cache_read + self.cache_write + self.output
    }

    pub fn times(self, factor: i64) -> Tokens {
        let Tokens { input, cache_read, cache_write, cache_write_1h, output } = self;
        let [input, cache_read, cache_write, cache_write_1h, output] =
            [input, cache_read, cache_write, cache_write_1h, output].map(|count| count * factor);
        Tokens { input, cache_read, cache_write, cache_write_1h, output }
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Tokens) {
        self.input += other.input;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
        self.cache_write_1h += other.cache_write_1h;
        self.output += other.output;
    }
}

/// Something that a record says about its session.
#[derive(Debug, PartialEq, Eq)]
pub enum Fact {
    Start(Start),
    Title(TitleRank, String),
    /// A title for whichever session has the message with this key.
    TitleAt(Key, String),
    /// The parent's native id.
    Parent(Relation, String),
    /// The agent needs the files of the session with this native id to resume this one.
    PointsInto(String),
    /// Sessions that share a landmark may hold copies of each other's messages.
    Landmark(Key),
    /// A landmark that is known to be no copy. Two sessions that both have it so are alike by chance, and no relatives.
    OwnLandmark(Key),
    /// The session's folder is known only by this name: a hash, a slug or a folder that a side file explains.
    FolderAlias(String),
    /// What a [`Fact::FolderAlias`] stands for. The record needs no session.
    AliasOf {
        alias: String,
        folder: String,
    },
    /// For a session whose requests name no model: the one from the request under way at a time, in milliseconds.
    Model {
        name: String,
        from: Option<i64>,
    },
    /// The session's files do not tell this figure.
    Unrecorded(Figure),
    /// This session's message with the key `call` gave a subagent its task.
    Assigns {
        call: Key,
        subagent: String,
    },
}

/// The numbers are bits that the catalogue stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    ToolCalls = 1,
    Lines = 2,
    /// Needed only where some usage is recorded and the rest is not.
    Tokens = 4,
}

/// Where a session began.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Start {
    pub cwd: Option<String>,
    pub branch: Option<String>,
    pub remote: Option<String>,
}

impl Fact {
    pub fn started_in(cwd: impl Into<String>) -> Fact {
        Fact::Start(Start { cwd: Some(cwd.into()), ..Start::default() })
    }
}

/// A higher rank wins, and within a rank the later title.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TitleRank {
    Generated = 1,
    /// A side file's copy of the user's title, which can lag behind the transcript.
    CopyOfChosen = 2,
    Chosen = 3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Relation {
    Subagent = 1,
    Fork = 2,
}
