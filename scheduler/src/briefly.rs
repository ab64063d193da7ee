//! Runs another program without letting it hang us.

use std::io;
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

const PATIENCE: Duration = Duration::from_secs(8);

/// Its standard output if it succeeds, and otherwise an error with what it complained of.
pub fn run(command: &mut Command) -> io::Result<String> {
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (pid, (sender, ended)) = (Pid::from_raw(child.id() as i32), mpsc::channel());
    thread::spawn(move || sender.send(child.wait_with_output()));
    let Ok(output) = ended.recv_timeout(PATIENCE) else {
        let _ = kill(pid, Signal::SIGKILL);
        return Err(io::Error::other(format!("{command:?} gave no answer in {} seconds", PATIENCE.as_secs())));
    };
    let Output { status, stdout, stderr } = output?;
    match status.success() {
        true => Ok(String::from_utf8_lossy(&stdout).into_owned()),
        false => {
            Err(io::Error::other(format!("{command:?} failed ({status}): {}", String::from_utf8_lossy(&stderr).trim())))
        }
    }
}
