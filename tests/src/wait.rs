//! Waiting for a condition, in place of sleeping for a guessed time.

use std::thread;
use std::time::{Duration, Instant};

/// Long enough that only a fault reaches it, however busy the machine is.
pub(crate) const DEADLINE: Duration = Duration::from_secs(120);

const PAUSE: Duration = Duration::from_millis(20);

/// Polls until `condition` holds. `what` completes the sentence "gave up waiting until".
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// Polls until `attempt` gives a value, and returns it.
#[track_caller]
pub fn wait_for<T>(what: &str, attempt: impl FnMut() -> Option<T>) -> T {
    let Some(value) = poll(attempt) else { panic!("gave up waiting until {what}, after {DEADLINE:?}") };
    value
}

/// Gives `None` at the deadline, for callers that must not panic.
pub(crate) fn poll<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let value = attempt();
        if value.is_some() || start.elapsed() > DEADLINE {
            return value;
        }
        thread::sleep(PAUSE);
    }
}
