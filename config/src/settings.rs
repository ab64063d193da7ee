use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::paths::expand_tilde;
use crate::{Error, Key, Paths, file};

pub(crate) const MEGABYTE: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub sources: Selection,
    pub extra_homes: Vec<ExtraHome>,
    /// Absolute folders, and names of projects.
    pub exclude: Vec<String>,
    pub look_back_days: u32,
    /// For logs that only grow.
    pub append: Window,
    /// For files that an agent writes anew.
    pub rewrite: Window,
    /// For an agent's SQLite database.
    pub database: Window,
    pub search_paused: bool,
    /// In bytes.
    pub free_space_reserve: u64,
    /// `None` until the user has chosen.
    pub track_usage: Option<bool>,
    /// Whether to stay out of the folders that macOS protects, but for those that are allowed.
    pub skip_protected: bool,
    pub allowed_folders: Vec<PathBuf>,
    pub notify: Notify,
    pub coordinator: Coordinator,
    pub helpers: Helpers,
    /// The agents that work may continue in.
    pub handoff_agents: Selection,
}

/// In the agent's own names. What is `None` is left to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coordinator {
    pub harness: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub speed: Option<String>,
    pub helper_budget: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Helpers {
    pub enabled: bool,
    pub max_depth: u32,
    /// Coordinators' turns count too.
    pub concurrency: u32,
}

/// Whether notices go to the desktop, and which kinds are sent at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Notify {
    pub desktop: bool,
    pub runs: bool,
    pub sessions: bool,
    pub limits: bool,
    pub failures: bool,
}

/// The sources to follow. This crate knows no agent, so it does not check their names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selection {
    Automatic,
    Custom(Vec<String>),
}

/// An agent's folder to follow besides its usual one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExtraHome {
    pub source: String,
    pub dir: PathBuf,
}

/// A changed file is imported once it has been `quiet`, or `longest` after its first change, whichever comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub quiet: Duration,
    pub longest: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sources: Selection::Automatic,
            extra_homes: Vec::new(),
            exclude: Vec::new(),
            look_back_days: 30,
            append: Window { quiet: Duration::from_millis(100), longest: Duration::from_secs(1) },
            rewrite: Window { quiet: Duration::from_secs(2), longest: Duration::from_secs(10) },
            database: Window { quiet: Duration::from_secs(5), longest: Duration::from_secs(30) },
            search_paused: false,
            free_space_reserve: 500 * MEGABYTE,
            track_usage: None,
            skip_protected: cfg!(target_os = "macos"),
            allowed_folders: Vec::new(),
            coordinator: Coordinator { helper_budget: 32, ..Coordinator::default() },
            helpers: Helpers { enabled: true, max_depth: 3, concurrency: 4 },
            handoff_agents: Selection::Automatic,
            notify: Notify { desktop: true, runs: true, sessions: true, limits: true, failures: true },
        }
    }
}

impl Settings {
    /// The defaults, overlaid with the settings file if there is one.
    pub fn load(paths: &Paths) -> Result<Self, Error> {
        Self::read(paths.settings_file())
    }

    /// The settings as they were when the watcher last accepted them. A slip in the file must not stop archiving.
    pub fn last_good(paths: &Paths) -> Option<Self> {
        Some(paths.last_good_settings()).filter(|file| file.exists()).and_then(|file| Self::read(file).ok())
    }

    fn read(file: PathBuf) -> Result<Self, Error> {
        let mut settings = Self::default();
        for (name, item) in file::entries(file::read(&file)?.as_table()) {
            Key::named(&name)
                .and_then(|key| key.load(item, &mut settings))
                .map_err(|problem| Error::InFile { file: file.clone(), problem })?;
        }
        Ok(settings)
    }
}

impl ExtraHome {
    /// Reads `SOURCE=FOLDER`. A relative folder is refused, since each process would resolve it differently.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (source, dir) = text.split_once('=')?;
        let (source, dir) = (source.trim(), expand_tilde(Path::new(dir.trim()))?);
        (!source.is_empty() && dir.is_absolute()).then(|| Self { source: source.into(), dir })
    }
}

impl fmt::Display for ExtraHome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.source, self.dir.display())
    }
}
