//! Makes the worker give way to whatever the user is doing.

use nix::libc;

const NICENESS: libc::c_int = 10;

/// Failure is ignored: it can only mean that the priority is lower already.
#[expect(unsafe_code, reason = "nix wraps neither call")]
pub fn lower() {
    // SAFETY: these calls take only integers, and change only how this process is scheduled.
    unsafe {
        libc::setpriority(libc::PRIO_PROCESS, 0, NICENESS);
        // The lowest level of the best-effort class. The idle class can starve, which would look like a stall.
        #[cfg(target_os = "linux")]
        libc::syscall(libc::SYS_ioprio_set, 1, 0, 2 << 13 | 7);
        #[cfg(target_os = "macos")]
        libc::setpriority(libc::PRIO_DARWIN_PROCESS, 0, libc::PRIO_DARWIN_BG);
    }
}
