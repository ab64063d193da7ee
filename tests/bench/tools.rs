//! How each tool is asked to do the same work.

use std::env;
use std::path::PathBuf;

use clap::ValueEnum;

pub type Arguments = &'static [&'static str];

/// A tool's command lines. The query follows the arguments of a search, which lists 20 sessions at most.
pub struct Tool {
    pub name: &'static str,
    pub import: Option<Arguments>,
    /// Its fastest search.
    pub search: Option<Arguments>,
    /// Its most thorough search.
    pub full_search: Option<Arguments>,
    pub token_report: Option<Arguments>,
    pub watch: Option<Arguments>,
    /// Where it keeps its data, under the home folder, unless that is `HANSARD_HOME`.
    pub data: Option<&'static str>,
    pub environment: &'static [(&'static str, &'static str)],
    /// Added to `environment` for an import.
    pub import_environment: &'static [(&'static str, &'static str)],
}

const NO_COMMANDS: Tool = Tool {
    name: "",
    import: None,
    search: None,
    full_search: None,
    token_report: None,
    watch: None,
    data: None,
    environment: &[],
    import_environment: &[],
};

pub const HANSARD: Tool = Tool {
    name: "Hansard",
    import: Some(&["import", "--since", "all"]),
    search: Some(&["search", "--json"]),
    full_search: Some(&["search", "--json"]),
    token_report: Some(&["stats", "--json"]),
    watch: Some(&["watcher", "start", "--foreground"]),
    ..NO_COMMANDS
};

const AGENTSVIEW: Tool = Tool {
    name: "agentsview",
    import: Some(&["sync"]),
    search: Some(&["session", "search", "--json", "--fts", "--limit", "20"]),
    full_search: Some(&["session", "search", "--json", "--limit", "20"]),
    token_report: Some(&["usage", "daily", "--all", "--json", "--offline"]),
    watch: Some(&["serve", "--port", "0", "--no-browser", "--no-update-check"]),
    data: Some(".agentsview"),
    environment: &[("AGENTSVIEW_TELEMETRY_ENABLED", "0"), ("AGENTSVIEW_DISABLE_UPDATE_CHECK", "1")],
    // Or it would hand the import to a server that it leaves running.
    import_environment: &[("AGENTSVIEW_NO_DAEMON", "1")],
};

const FAST_RESUME: Tool = Tool {
    name: "fast-resume",
    // It has no command for this, but any listing brings its index up to date.
    import: Some(&["--json", "--limit", "1"]),
    search: Some(&["--json", "--no-refresh", "--limit", "20"]),
    full_search: Some(&["--json", "--no-refresh", "--limit", "20"]),
    data: Some(".cache/fast-resume"),
    ..NO_COMMANDS
};

const CCUSAGE: Tool = Tool { name: "ccusage", token_report: Some(&["daily", "--json", "--offline"]), ..NO_COMMANDS };

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Peer {
    Agentsview,
    FastResume,
    Ccusage,
}

impl Peer {
    pub fn tool(self) -> &'static Tool {
        match self {
            Self::Agentsview => &AGENTSVIEW,
            Self::FastResume => &FAST_RESUME,
            Self::Ccusage => &CCUSAGE,
        }
    }

    /// Its program, if that is on `PATH`.
    pub fn program(self) -> Option<PathBuf> {
        let name = if self == Self::FastResume { "fr" } else { self.tool().name };
        let found = env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file());
        std::path::absolute(found?).ok()
    }
}
