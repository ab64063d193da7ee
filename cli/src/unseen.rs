//! Asks for a secret at a terminal, without showing it.

use std::io::{BufRead, Write, stderr, stdin};

use nix::sys::termios::{LocalFlags, SetArg, tcgetattr, tcsetattr};

pub fn ask_unseen(question: &str, answer: &mut Vec<u8>) -> anyhow::Result<usize> {
    let usual = tcgetattr(stdin())?;
    let mut quiet = usual.clone();
    quiet.local_flags.remove(LocalFlags::ECHO);
    quiet.local_flags.insert(LocalFlags::ECHONL);
    tcsetattr(stdin(), SetArg::TCSANOW, &quiet)?;
    let read = write!(stderr(), "{question}").and_then(|()| stdin().lock().read_until(b'\n', answer));
    tcsetattr(stdin(), SetArg::TCSANOW, &usual)?;
    Ok(read?)
}
