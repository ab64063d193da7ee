//! A worker's own files are for their owner alone, while the programs that it starts get the user's umask.

use std::sync::OnceLock;

use nix::sys::stat::{Mode, umask};

const PRIVATE: Mode = Mode::S_IRWXG.union(Mode::S_IRWXO);

/// The umask that this process started with. Reading it means setting it, so the first call must come before any thread.
pub fn users() -> Mode {
    static USERS: OnceLock<Mode> = OnceLock::new();
    *USERS.get_or_init(|| {
        let users = umask(PRIVATE);
        umask(users);
        users
    })
}

pub fn make_private() {
    users();
    umask(PRIVATE);
}
