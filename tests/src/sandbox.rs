//! A scratch home in which programs see none of the developer's sessions, settings or keys.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use nix::sys::signal::Signal;
use tempfile::TempDir;

use crate::binary;
use crate::process::{Background, Finished, run, signal};
use crate::records::{Job, Search, Session, Stats, WatcherStatus};
use crate::transcript::{Format, Opening, Transcript};
use crate::wait::{poll, wait_until};

/// A home folder, a `HANSARD_HOME` beside it, and the means to run programs in them. Dropping it deletes both.
pub struct Sandbox {
    binary: PathBuf,
    home: PathBuf,
    hansard_home: PathBuf,
    temp: PathBuf,
    programs: PathBuf,
    _root: TempDir,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    pub fn new() -> Self {
        Self::with_binary(binary::for_tests())
    }

    pub fn with_binary(binary: &Path) -> Self {
        let root = TempDir::with_prefix("hansard-").expect("a scratch folder can be made");
        // On macOS the temporary folder is behind a link, and file events carry the resolved path.
        let resolved = root.path().canonicalize().expect("the scratch folder exists");
        let [home, hansard_home, temp, programs] = ["home", "hansard", "tmp", "bin"].map(|name| resolved.join(name));
        for folder in [&home, &temp, &programs] {
            fs::create_dir(folder).expect("the scratch folder is writable");
        }
        let sandbox = Self { binary: binary.to_owned(), home, hansard_home, temp, programs, _root: root };
        // No test may reach the developer's own service manager.
        for manager in ["systemctl", "launchctl"] {
            sandbox.install(manager, "#!/bin/sh\nexit 1\n");
        }
        // Nor the desktop.
        for notifier in ["notify-send", "osascript"] {
            sandbox.install(notifier, "#!/bin/sh\n");
        }
        sandbox
    }

    /// Puts a script first on the `PATH`, in place of any of that name.
    pub fn install(&self, name: &str, script: &str) -> PathBuf {
        let (text, path) = (self.temp.join("script"), self.programs.join(name));
        fs::write(&text, script).expect("the scratch folder is writable");
        // Another process writes it: a file that this one had open while a test forked could not be run.
        run(Command::new("sh")
            .args(["-c", r#"cp "$0" "$1.new" && chmod +x "$1.new" && mv "$1.new" "$1""#])
            .args([&text, &path]))
        .success();
        path
    }

    pub fn binary(&self) -> &Path {
        &self.binary
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// It does not exist until Hansard makes it.
    pub fn hansard_home(&self) -> &Path {
        &self.hansard_home
    }

    /// Writes a file, and the folders above it, at a path under the home folder.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().expect("a file has a folder")).expect("the home folder is writable");
        fs::write(&path, contents).expect("the home folder is writable");
        path
    }

    #[track_caller]
    pub fn git(&self, folder: &Path, arguments: &[&str]) {
        let identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"];
        run(self.command("git").current_dir(folder).args(identity).args(arguments)).success();
    }

    /// Makes one with a commit of `src/lib.rs`, at a path under the home folder.
    #[track_caller]
    pub fn repository(&self, path: &str, remote: Option<&str>) -> PathBuf {
        let folder = self.home.join(path);
        self.write(folder.join("src/lib.rs"), "old\n");
        for arguments in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Start"]] {
            self.git(&folder, arguments);
        }
        remote.into_iter().for_each(|url| self.git(&folder, &["remote", "add", "origin", url]));
        folder
    }

    /// A new session in this home. Nothing is on disk until it is saved.
    pub fn transcript(&self, format: Format) -> Transcript {
        Transcript::new(&self.home, Opening::new(format))
    }

    /// Any program, set to run in the home folder with nothing of our environment but most of `PATH`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.home)
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", format!("{}:{}", self.programs.display(), env::var("PATH").unwrap_or_default()))
            .env("HOME", &self.home)
            .env("TMPDIR", &self.temp)
            .env("HANSARD_HOME", &self.hansard_home)
            .envs([("LANG", "C.UTF-8"), ("TZ", "UTC"), ("GIT_CONFIG_NOSYSTEM", "1")])
            // A test decides when the watcher runs, so no command may bring it back.
            .env("HANSARD_KEEP_SERVICES", "0");
        command
    }

    /// `hansard` with these arguments, not yet started.
    pub fn hansard(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&self.binary);
        command.args(arguments);
        command
    }

    /// Runs `hansard` to its end. Say what should have happened with `success`, `failure` or `json`.
    #[must_use]
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Finished {
        run(&mut self.hansard(arguments))
    }

    /// Imports all history.
    #[track_caller]
    pub fn import(&self) {
        self.run(&["import", "--since", "all"]).success();
    }

    #[track_caller]
    pub fn sessions(&self) -> Vec<Session> {
        self.run(&["sessions", "list", "--all", "--json"]).json()
    }

    /// The session that its agent knows by this id, if it has been imported.
    #[track_caller]
    pub fn session(&self, native_id: &str) -> Option<Session> {
        self.sessions().into_iter().find(|session| session.native_id == native_id)
    }

    #[track_caller]
    pub fn search(&self, query: &str) -> Search {
        self.run(&["search", "--json", "--", query]).json()
    }

    #[track_caller]
    pub fn wait_until_found(&self, query: &str, native_id: &str) {
        wait_until(&format!("a search for {query:?} finds {native_id}"), || {
            self.search(query).native_ids().contains(&native_id)
        });
    }

    #[track_caller]
    pub fn stats(&self) -> Stats {
        self.run(&["stats", "--json"]).json()
    }

    /// Hansard's own files that hold a text, as they are or in any zstd frame in them.
    pub fn places_that_hold(&self, text: &str) -> Vec<PathBuf> {
        let holds = |bytes: &[u8]| memchr::memmem::find(bytes, text.as_bytes()).is_some();
        let files = walkdir::WalkDir::new(&self.hansard_home).into_iter().flatten();
        let found = files.filter(|entry| entry.file_type().is_file()).filter(|entry| {
            let bytes = fs::read(entry.path()).unwrap_or_default();
            let mut frames = memchr::memmem::find_iter(&bytes, b"\x28\xb5\x2f\xfd").map(|start| {
                let mut frame = Vec::new();
                let decoder = zstd::Decoder::new(&bytes[start..]).expect("a decoder can be made");
                let _ = decoder.single_frame().read_to_end(&mut frame);
                frame
            });
            holds(&bytes) || frames.any(|frame| holds(&frame))
        });
        found.map(walkdir::DirEntry::into_path).collect()
    }

    /// The jobs that have not finished.
    #[track_caller]
    pub fn jobs(&self) -> Vec<Job> {
        self.run(&["jobs", "list", "--json"]).json()
    }

    #[track_caller]
    pub fn all_jobs(&self) -> Vec<Job> {
        self.run(&["jobs", "list", "--all", "--json"]).json()
    }

    #[track_caller]
    pub fn watcher_status(&self) -> WatcherStatus {
        self.run(&["watcher", "status", "--json"]).json()
    }

    /// Starts the watcher in the foreground, and returns once it reports that it runs.
    #[track_caller]
    pub fn start_watcher(&self) -> Background {
        let mut watcher = Background::start(&mut self.hansard(&["watcher", "start", "--foreground"]));
        wait_until("the watcher runs", || {
            assert!(watcher.is_running(), "the watcher ended by itself");
            self.watcher_status().pid == Some(watcher.pid())
        });
        watcher
    }

    /// The watcher's pid, found without a panic because a failing test asks for it too.
    fn watcher_pid(&self) -> Option<u32> {
        let output = self.hansard(&["watcher", "status", "--json"]).output().ok()?;
        serde_json::from_slice::<WatcherStatus>(&output.stdout).ok().filter(|status| status.running)?.pid
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // The cause of a failure is often in a worker, and its traces are about to be deleted.
        if thread::panicking() {
            for arguments in [&["jobs", "list", "--all"][..], &["watcher", "logs"]] {
                let printed = self.hansard(arguments).output().map(|output| output.stdout).unwrap_or_default();
                eprintln!("--- hansard {}\n{}", arguments.join(" "), String::from_utf8_lossy(&printed));
            }
        }
        // A watcher that a test started in the background has no guard of its own.
        if let Some(pid) = self.watcher_pid() {
            signal(pid, Signal::SIGTERM);
            poll(|| self.watcher_pid().is_none().then_some(()));
        }
    }
}

/// Every file at any depth, with its contents.
pub fn files_under(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.filter_map(|entry| Some((entry.path().to_owned(), fs::read(entry.path()).ok()?))).collect()
}
