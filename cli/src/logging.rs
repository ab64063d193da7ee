//! The log that the watcher and its workers share.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use hansard_config::Paths;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::output::plain;

/// At this size the log becomes `watcher.log.1`, in place of the one before.
const LARGEST: u64 = 5 << 20;

pub fn file(paths: &Paths) -> PathBuf {
    paths.logs_dir().join("watcher.log")
}

/// Sends this process's log lines and panics to the log, and with `echo` to standard error too.
pub fn start(paths: &Paths, echo: bool) {
    let log = Log { file: file(paths), echo };
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(move || log.clone());
    tracing_subscriber::registry().with(lines).with(Targets::new().with_target("hansard", LevelFilter::INFO)).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}

#[derive(Clone)]
struct Log {
    file: PathBuf,
    echo: bool,
}

/// Each call is one entry. The file is opened anew each time, so any process can rotate it under the others.
impl Write for Log {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        let line = format!("{}\n", plain(&hansard_archive::mask(String::from_utf8_lossy(entry).trim_end())));
        if self.echo {
            let _ = io::stderr().write_all(line.as_bytes());
        }
        if fs::metadata(&self.file).is_ok_and(|log| log.len() >= LARGEST) {
            let _ = fs::rename(&self.file, self.file.with_added_extension("1"));
        }
        // A full disk must not turn each lost line into a complaint on standard error.
        let _ = File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&self.file)
            .and_then(|mut log| log.write_all(line.as_bytes()));
        Ok(entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
