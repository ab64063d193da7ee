//! `hansard watcher login`

use std::io::{Write, stdout};

use anyhow::ensure;
use hansard_config::Paths;
use hansard_scheduler::{Login, LoginStatus, Service};

use crate::output::{plain, print_json};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Install a systemd user unit or a launchd agent that starts it
    Enable,
    /// Stop starting it at login. A running watcher keeps running
    Disable,
    /// Show whether it starts at login
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(command: Command, paths: &Paths) -> anyhow::Result<()> {
    match command {
        Command::Enable => {
            ensure!(set(paths, true, true)? == Login::On, "start at login was not turned on");
            Ok(())
        }
        Command::Disable => set(paths, false, false).map(drop),
        Command::Status { json: true } => print_json(&Service::new(paths).login()?),
        Command::Status { json: false } => print(&Service::new(paths).login()?),
    }
}

pub fn set(paths: &Paths, wanted: bool, may_take_over: bool) -> anyhow::Result<Login> {
    let status = Service::new(paths).set_login(wanted, may_take_over)?;
    print(&status).map(|()| status.state)
}

fn print(status: &LoginStatus) -> anyhow::Result<()> {
    Ok(writeln!(stdout(), "Start at login is {}", plain(&describe(status)))?)
}

pub fn describe(status: &LoginStatus) -> String {
    let (manager, file) = (status.manager.unwrap_or_default(), status.file.clone().unwrap_or_default());
    match status.state {
        Login::On => format!("enabled, through {manager}: {}", file.display()),
        Login::Off => "disabled".to_owned(),
        Login::Lost => format!("lost: {manager} no longer has it"),
        Login::Blocked => format!(
            "blocked: Hansard is turned off in {manager} (on macOS, under System Settings, General, Login Items)"
        ),
        Login::Taken => format!(
            "taken: {manager} serves another HANSARD_HOME; stop that watcher, and `hansard watcher login enable` takes over"
        ),
        Login::Unavailable => "unavailable: neither a systemd user manager nor launchd answers here".to_owned(),
    }
}
