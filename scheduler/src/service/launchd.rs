//! `launchctl`, in the user's login session.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{fs, io, thread};

use hansard_config::{LAUNCHD_LABEL, ServiceFile};

use super::manager::{Login, Manager};
use super::state::write_if_changed;

/// Loading fails for a moment after unloading.
const LOAD_TRIES: u32 = 10;
const BETWEEN_TRIES: Duration = Duration::from_millis(300);

pub struct Launchd {
    domain: String,
    target: String,
    agent: PathBuf,
    /// Loaded by hand while start at login is off. Disabling the job instead would forbid that too.
    spare: PathBuf,
}

fn launchctl(arguments: &[&str]) -> io::Result<String> {
    crate::briefly::run(Command::new("launchctl").args(arguments))
}

impl Launchd {
    pub fn connect() -> Option<Launchd> {
        let (domain, name) = (format!("gui/{}", nix::unistd::getuid()), format!("{LAUNCHD_LABEL}.plist"));
        launchctl(&["print-disabled", &domain]).ok()?;
        let library = std::env::home_dir()?.join("Library");
        let [agent, spare] =
            ["LaunchAgents", "Application Support/hansard"].map(|folder| library.join(folder).join(&name));
        Some(Launchd { target: format!("{domain}/{LAUNCHD_LABEL}"), domain, agent, spare })
    }
}

impl Manager for Launchd {
    fn name(&self) -> &'static str {
        "launchd"
    }

    fn login_file(&self) -> PathBuf {
        self.agent.clone()
    }

    fn install(&self, file: &ServiceFile, at_login: bool) -> io::Result<()> {
        let (wanted, unwanted) = if at_login { (&self.agent, &self.spare) } else { (&self.spare, &self.agent) };
        write_if_changed(wanted, &file.launchd())?;
        if unwanted.exists() { fs::remove_file(unwanted) } else { Ok(()) }
    }

    fn unblock(&self) -> io::Result<()> {
        launchctl(&["enable", &self.target]).map(drop)
    }

    fn login(&self) -> io::Result<Login> {
        let listing = launchctl(&["print-disabled", &self.domain])?;
        let state = listing.lines().find_map(|line| line.trim().strip_prefix(&format!("\"{LAUNCHD_LABEL}\" => ")));
        Ok(match state {
            // Before macOS 13 it says `true`.
            Some("disabled" | "true") => Login::Blocked,
            _ if self.agent.exists() => Login::On,
            _ => Login::Off,
        })
    }

    fn is_active(&self) -> bool {
        launchctl(&["print", &self.target]).is_ok()
    }

    fn files(&self) -> Vec<PathBuf> {
        vec![self.agent.clone(), self.spare.clone()]
    }

    /// Loads the job anew, as a loaded one keeps the file that it was loaded from.
    fn start(&self) -> io::Result<()> {
        self.stop()?;
        let file = if self.agent.exists() { &self.agent } else { &self.spare };
        let load = || launchctl(&["bootstrap", &self.domain, &file.to_string_lossy()]).map(drop);
        (1..LOAD_TRIES).fold(load(), |result, _| {
            result.or_else(|_| {
                thread::sleep(BETWEEN_TRIES);
                load()
            })
        })
    }

    fn stop(&self) -> io::Result<()> {
        if self.is_active() { launchctl(&["bootout", &self.target]).map(drop) } else { Ok(()) }
    }
}
