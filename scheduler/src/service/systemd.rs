//! `systemctl --user`.

use std::io;
use std::path::PathBuf;
use std::process::Command;

use hansard_config::{SYSTEMD_UNIT, ServiceFile};

use super::manager::{Login, Manager};
use super::state::{State, write_if_changed};

pub struct Systemd {
    unit: PathBuf,
}

fn systemctl(arguments: &[&str]) -> io::Result<String> {
    crate::briefly::run(Command::new("systemctl").arg("--user").args(arguments))
}

impl Systemd {
    pub fn connect(state: &State) -> Option<Systemd> {
        systemctl(&["show-environment"]).ok()?;
        let chosen = state.environment.get("XDG_CONFIG_HOME").map(PathBuf::from);
        let config = chosen.or_else(|| Some(std::env::home_dir()?.join(".config")))?;
        Some(Systemd { unit: config.join("systemd/user").join(SYSTEMD_UNIT) })
    }

    fn property(&self, name: &str) -> io::Result<String> {
        let shown = systemctl(&["show", "-p", name, SYSTEMD_UNIT])?;
        Ok(shown.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('=')).unwrap_or_default().to_owned())
    }
}

impl Manager for Systemd {
    fn name(&self) -> &'static str {
        "systemd"
    }

    fn login_file(&self) -> PathBuf {
        self.unit.clone()
    }

    fn install(&self, file: &ServiceFile, at_login: bool) -> io::Result<()> {
        let login = self.login()?;
        // Masking puts a link in the unit's place, and writing the unit would undo that.
        if login == Login::Blocked {
            return Ok(());
        }
        if write_if_changed(&self.unit, &file.systemd())? {
            systemctl(&["daemon-reload"])?;
        }
        match (at_login, self.login()?) {
            (true, Login::Off) => systemctl(&["enable", SYSTEMD_UNIT]).map(drop),
            (false, Login::On) => systemctl(&["disable", SYSTEMD_UNIT]).map(drop),
            _ => Ok(()),
        }
    }

    fn unblock(&self) -> io::Result<()> {
        systemctl(&["unmask", SYSTEMD_UNIT]).map(drop)
    }

    fn login(&self) -> io::Result<Login> {
        Ok(match self.property("UnitFileState")?.as_str() {
            "enabled" if self.unit.exists() => Login::On,
            "masked" | "masked-runtime" => Login::Blocked,
            _ => Login::Off,
        })
    }

    fn is_active(&self) -> bool {
        self.property("ActiveState").is_ok_and(|state| state.starts_with("activ"))
    }

    fn start(&self) -> io::Result<()> {
        systemctl(&["start", SYSTEMD_UNIT]).map(drop)
    }

    fn stop(&self) -> io::Result<()> {
        if self.unit.exists() { systemctl(&["stop", SYSTEMD_UNIT]).map(drop) } else { Ok(()) }
    }
}
