//! Keeps the socket of the shared recall host, and starts that host when an agent calls.
//!
//! The host gets the socket as its standard output. It ends when it has been idle, or when its standard input closes,
//! so an idle watcher pays nothing for it.

use std::fs::{self, Permissions};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

/// After the host has failed. Callers answer for themselves meanwhile.
const PAUSE: Duration = Duration::from_secs(1);

pub struct Host {
    socket: PathBuf,
}

impl Host {
    /// Fails where the socket's path is longer than the system allows, about 100 bytes.
    pub fn listen(socket: PathBuf, program: &Path) -> io::Result<Host> {
        // Only the holder of the watcher's lock gets here, so one that exists was left by a crash.
        let _ = fs::remove_file(&socket);
        let (listener, program) = (UnixListener::bind(&socket)?, program.to_owned());
        fs::set_permissions(&socket, Permissions::from_mode(0o600))?;
        thread::spawn(move || {
            loop {
                if poll(&mut [PollFd::new(listener.as_fd(), PollFlags::POLLIN)], PollTimeout::NONE).is_ok()
                    && let Err(error) = run(&program, &listener)
                {
                    tracing::warn!("the recall host failed: {error}");
                    thread::sleep(PAUSE);
                    // The caller has given up by now, and must not start it again.
                    let _ = listener.set_nonblocking(true).and_then(|()| listener.accept());
                }
            }
        });
        Ok(Host { socket })
    }

    pub fn is_reachable(&self) -> bool {
        self.socket.exists()
    }
}

fn run(program: &Path, listener: &UnixListener) -> io::Result<()> {
    let mut command = Command::new(program);
    command.args(["mcp", "--host"]).process_group(0).stdin(Stdio::piped()).stdout(OwnedFd::from(listener.try_clone()?));
    let mut host = command.spawn()?;
    // Waiting would close it.
    let _lifeline = host.stdin.take();
    let status = host.wait()?;
    if status.success() { Ok(()) } else { Err(io::Error::other(status.to_string())) }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.socket);
    }
}
