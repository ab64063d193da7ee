use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};

use crate::Error;

/// A file in the archive's folder that exists while any run has a turn or waits for one.
pub const RUNS_BUSY: &str = "runs.busy";
const OWNER_ONLY: u32 = 0o700;

/// The folders that Hansard writes to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Paths {
    config: PathBuf,
    data: PathBuf,
    state: PathBuf,
}

impl Paths {
    /// Everything under `HANSARD_HOME` when that is set, else the platform's folders. Creates nothing.
    pub fn from_env() -> Result<Self, Error> {
        if let Some(home) = std::env::var_os("HANSARD_HOME").filter(|home| !home.is_empty()) {
            // Absolute, because workers and the watcher run in other working directories.
            let home = expand_tilde(Path::new(&home)).ok_or(Error::NoHome)?;
            return std::path::absolute(home).map(Self::at).map_err(Error::Home);
        }
        let platform = choose_native_strategy().map_err(|_| Error::NoHome)?;
        Ok(Self {
            config: platform.config_dir().join("hansard"),
            data: platform.data_dir().join("hansard"),
            state: platform.state_dir().unwrap_or_else(|| platform.data_dir()).join("hansard"),
        })
    }

    /// Everything under one folder.
    pub fn at(dir: impl AsRef<Path>) -> Self {
        let dir = dir.as_ref();
        Self { config: dir.into(), data: dir.into(), state: dir.into() }
    }

    pub fn settings_file(&self) -> PathBuf {
        self.config.join("settings.toml")
    }

    pub fn prices_file(&self) -> PathBuf {
        self.config.join("prices.toml")
    }

    /// The agents that recall was installed in. It exists only while there are any.
    pub fn recall_file(&self) -> PathBuf {
        self.data.join("recall.json")
    }

    pub fn recall_socket(&self) -> PathBuf {
        self.run_dir().join("recall.sock")
    }

    pub fn last_good_settings(&self) -> PathBuf {
        self.run_dir().join("last-good-settings.toml")
    }

    pub fn archive_dir(&self) -> PathBuf {
        self.data.join("archive")
    }

    /// Where helpers get git worktrees of their own.
    pub fn worktrees_dir(&self) -> PathBuf {
        self.data.join("worktrees")
    }

    pub fn queue_dir(&self) -> PathBuf {
        self.data.join("queue")
    }

    /// Where fetched conversations wait for their import, in a folder for each source.
    pub fn cloud_dir(&self) -> PathBuf {
        self.data.join("cloud")
    }

    /// Not beside the settings, which people keep in repositories.
    pub(crate) fn keys_dir(&self) -> PathBuf {
        self.data.join("keys")
    }

    pub fn logs_dir(&self) -> PathBuf {
        self.state.join("logs")
    }

    /// Locks and the watcher's state. Not under `XDG_RUNTIME_DIR`: a shell, cron and ssh must agree on one lock.
    pub fn run_dir(&self) -> PathBuf {
        self.state.join("run")
    }

    /// Makes the folders, for their owner alone. An existing `HANSARD_HOME` is the user's, and keeps its own mode.
    pub fn create(&self) -> io::Result<()> {
        for dir in [self.archive_dir(), self.queue_dir(), self.logs_dir(), self.run_dir()] {
            create_private(&dir)
                .and_then(|()| close_to_others(&dir))
                .map_err(|error| io::Error::new(error.kind(), format!("cannot create {}: {error}", dir.display())))?;
        }
        Ok(())
    }

    pub(crate) fn create_config_dir(&self) -> io::Result<&Path> {
        create_private(&self.config).map(|()| self.config.as_path())
    }
}

pub(crate) fn create_private(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(OWNER_ONLY).create(dir)
}

/// A folder that was copied or unpacked from a backup often comes back readable by all.
fn close_to_others(dir: &Path) -> io::Result<()> {
    if fs::metadata(dir)?.permissions().mode() & 0o077 != 0 {
        fs::set_permissions(dir, Permissions::from_mode(OWNER_ONLY))?;
    }
    Ok(())
}

/// `None` when the path starts with `~` and there is no home folder.
pub fn expand_tilde(path: &Path) -> Option<PathBuf> {
    match path.strip_prefix("~") {
        Ok(rest) => etcetera::home_dir().ok().map(|home| home.join(rest)),
        Err(_) => Some(path.into()),
    }
}
