//! A worker's own files are for their owner alone, while the programs that it starts get the user's umask.

use std::sync::OnceLock;

use nix::sys::stat::{Mode, umask};

/// Makes this process's files private, the first time that it is called, and returns the umask from before.
pub fn users() -> Mode {
    static USERS: OnceLock<Mode> = OnceLock::new();
    *USERS.get_or_init(|| umask(Mode::S_IRWXG | Mode::S_IRWXO))
}
