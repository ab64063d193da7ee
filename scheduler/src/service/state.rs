//! What the user wants of the watcher. Until this file exists, no command starts or installs anything.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use hansard_config::Paths;
use serde::{Deserialize, Serialize};

/// Besides the agents' own. None of them is a secret.
const VARIABLES: [&str; 5] = ["PATH", "HANSARD_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub program: PathBuf,
    pub environment: BTreeMap<String, String>,
    /// `None` leaves it as the manager has it.
    pub login: Option<bool>,
    pub stopped: Option<Stopped>,
    /// The service file that starts the watcher at login, for noticing cheaply that it is gone.
    pub login_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stopped {
    ByCommand,
    /// A shutdown sends the same signal as a person does, so this lasts only for the boot with this id.
    BySignal {
        boot: String,
    },
}

impl State {
    /// For running `program` as this process would.
    pub fn here(program: &Path, paths: &Paths) -> State {
        let value = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let mut environment: BTreeMap<_, _> =
            variables().filter_map(|name| Some((name.to_owned(), value(name)?))).collect();
        // A service has another working folder, so relative paths are resolved now.
        for (name, value) in environment.iter_mut().filter(|(name, _)| *name != "PATH") {
            let folder = if name == "HANSARD_HOME" {
                paths.run_dir().parent().map(Path::to_owned)
            } else {
                std::path::absolute(&*value).ok()
            };
            *value = folder.map_or(value.clone(), |folder| folder.to_string_lossy().into_owned());
        }
        State { program: program.to_owned(), environment, login: None, stopped: None, login_file: None }
    }

    /// `None` also when the file is unreadable: then nothing is started until the user asks.
    pub fn read(paths: &Paths) -> Option<State> {
        serde_json::from_slice(&fs::read(file(paths)).ok()?).ok()
    }

    pub fn save(&self, paths: &Paths) -> io::Result<()> {
        write_if_changed(&file(paths), &serde_json::to_string_pretty(self)?).map(drop)
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.as_ref().is_some_and(|stopped| [Stopped::ByCommand, Stopped::by_signal()].contains(stopped))
    }

    /// The program, with the recorded environment in place of whatever the calling shell has.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        variables().for_each(|name| _ = command.env_remove(name));
        command.envs(&self.environment).current_dir("/");
        command
    }
}

impl Stopped {
    pub fn by_signal() -> Stopped {
        let on_macos = |_| crate::briefly::run(Command::new("/usr/sbin/sysctl").args(["-n", "kern.bootsessionuuid"]));
        Stopped::BySignal {
            boot: fs::read_to_string("/proc/sys/kernel/random/boot_id").or_else(on_macos).unwrap_or_default(),
        }
    }
}

fn variables() -> impl Iterator<Item = &'static str> {
    VARIABLES.into_iter().chain(hansard_harnesses::all().iter().flat_map(|harness| harness.home_variables()).copied())
}

fn file(paths: &Paths) -> PathBuf {
    paths.run_dir().join("service.json")
}

/// Held while the state is changed or acted on, so that ten commands at once start one watcher.
pub fn lock(paths: &Paths) -> io::Result<File> {
    paths.create()?;
    let lock = File::options().append(true).create(true).open(paths.run_dir().join("service.lock"))?;
    lock.lock().map(|()| lock)
}

/// Replaces a file in one step. Returns whether its text changed.
pub fn write_if_changed(path: &Path, text: &str) -> io::Result<bool> {
    if fs::read_to_string(path).is_ok_and(|old| old == text) {
        return Ok(false);
    }
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    Ok(true)
}
