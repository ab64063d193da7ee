//! The system's service manager. It is chosen at run time, by which one answers.

use std::path::PathBuf;
use std::{fs, io};

use hansard_config::{Paths, ServiceFile};

use super::launchd::Launchd;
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

    /// Whether the user's one service file is taken by another `HANSARD_HOME`.
    fn serves_another_home(&self, file: &ServiceFile) -> bool {
        fs::read_to_string(self.login_file()).is_ok_and(|text| !file.is_for_same_home(&text))
    }
}

/// Finding the program is not enough: containers, `sudo` and SSH sessions have it, with nothing behind it.
pub fn find(paths: &Paths) -> Option<Box<dyn Manager>> {
    let systemd = Systemd::connect().map(|manager| Box::new(manager) as _);
    systemd.or_else(|| Launchd::connect(paths).map(|manager| Box::new(manager) as _))
}
