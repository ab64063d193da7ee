//! The system's service manager. It is chosen at run time, by which one answers.

use std::path::PathBuf;
use std::{fs, io};

use hansard_config::ServiceFile;

use super::launchd::Launchd;
use super::state::State;
use super::systemd::Systemd;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Login {
    On,
    Off,
    /// The user wants it, but the manager no longer has it.
    Lost,
    /// Turned off in the system's settings, which only the user may undo.
    Blocked,
    /// The user's one service runs the watcher of another `HANSARD_HOME`.
    Taken,
    /// There is no service manager.
    Unavailable,
}

pub trait Manager {
    fn name(&self) -> &'static str;

    /// The service file that is read at login.
    fn login_file(&self) -> PathBuf;

    /// Writes the service file and turns start at login on or off. A running watcher is left alone.
    fn install(&self, file: &ServiceFile, at_login: bool) -> io::Result<()>;

    /// Undoes [`Login::Blocked`].
    fn unblock(&self) -> io::Result<()> {
        Ok(())
    }

    /// On, off or blocked.
    fn login(&self) -> io::Result<Login>;

    fn start(&self) -> io::Result<()>;

    /// Also calls off a restart that is pending after a crash.
    fn stop(&self) -> io::Result<()>;

    /// Whether it runs the service now, or will start it again by itself.
    fn is_active(&self) -> bool;

    /// Where the service file can be.
    fn files(&self) -> Vec<PathBuf> {
        vec![self.login_file()]
    }

    /// Whether the user's one service is taken by another `HANSARD_HOME`. A masked unit reads as empty.
    fn serves_another_home(&self, file: &ServiceFile) -> bool {
        let mut texts = self.files().into_iter().filter_map(|path| fs::read_to_string(path).ok());
        texts.any(|text| !text.is_empty() && !file.is_for_same_home(&text))
    }
}

/// Finding the program is not enough: containers, `sudo` and SSH sessions have it, with nothing behind it.
pub fn find(state: &State) -> Option<Box<dyn Manager>> {
    let systemd = Systemd::connect(state).map(|manager| Box::new(manager) as _);
    systemd.or_else(|| Launchd::connect().map(|manager| Box::new(manager) as _))
}
