use std::time::Duration;

use jiff::Timestamp;
use nix::time::ClockId;

/// The clock that stops while the machine sleeps. `CLOCK_MONOTONIC` means the opposite on the two systems.
#[cfg(target_os = "macos")]
const AWAKE: ClockId = ClockId::from_raw(nix::libc::CLOCK_UPTIME_RAW);
#[cfg(not(target_os = "macos"))]
const AWAKE: ClockId = ClockId::CLOCK_MONOTONIC;

/// One moment on both clocks. Cron times are wall time; waits and limits are awake time, which never jumps.
#[derive(Clone, Copy, Debug)]
pub struct Now {
    pub wall: Timestamp,
    pub awake: Duration,
}

impl Now {
    pub fn system() -> Now {
        Now { wall: Timestamp::now(), awake: AWAKE.now().expect("every system has this clock").into() }
    }
}
