//! Shows a notice through the system's own program. A D-Bus library would add much to the binary for one call.

use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use hansard_queue::Fate;

use super::{Miss, Text, without_markup};

const IS_MAC: bool = cfg!(target_os = "macos");
const PROGRAM: &str = if IS_MAC { "osascript" } else { "notify-send" };
const TIME_LIMIT: Duration = Duration::from_secs(10);
const LOOK_EVERY: Duration = Duration::from_millis(5);
const APPLE_SCRIPT: [&str; 3] =
    ["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"];

pub(super) fn obstacle() -> Option<String> {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let has_bus = env::var_os("XDG_RUNTIME_DIR").is_some_and(|dir| Path::new(&dir).join("bus").exists());
    if !env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|dir| dir.join(PROGRAM).is_file()) {
        Some(format!("{PROGRAM} is not on the PATH"))
    } else if IS_MAC || has_bus || ["DBUS_SESSION_BUS_ADDRESS", "DISPLAY"].into_iter().any(is_set) {
        None
    } else {
        Some("there is no desktop session".into())
    }
}

pub(super) fn show(text: &Text) -> Result<(), Miss> {
    let mut command = Command::new(PROGRAM);
    // What it prints could quote the notice.
    command.args(arguments(text, IS_MAC)).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let reason = match command.spawn().and_then(wait) {
        Ok(Some(status)) if status.success() => return Ok(()),
        Ok(Some(status)) => format!("{PROGRAM} failed ({status})"),
        Ok(None) => {
            return Err(Miss(Fate::Unconfirmed, format!("{PROGRAM} took over {} seconds", TIME_LIMIT.as_secs())));
        }
        Err(error) => format!("{PROGRAM} cannot be run: {error}"),
    };
    Err(obstacle().map_or(Miss(Fate::Retrying, reason), |obstacle| Miss(Fate::Unavailable, obstacle)))
}

fn arguments(Text { title, body }: &Text, is_mac: bool) -> Vec<String> {
    let (options, body) = match is_mac {
        true => (APPLE_SCRIPT.into_iter().flat_map(|line| ["-e", line]).collect(), body.clone()),
        // Only the body is markup, and notify-send itself reads backslashes in it.
        false => (vec!["--app-name=Hansard"], without_markup(body).replace('\\', r"\\")),
    };
    options.into_iter().chain(["--", title, &body]).map(str::to_owned).collect()
}

/// `None` when it had to be killed.
fn wait(mut child: Child) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    while start.elapsed() < TIME_LIMIT {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        thread::sleep(LOOK_EVERY);
    }
    child.kill().and_then(|()| child.wait()).map(|_| None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_never_an_option_a_script_or_markup() {
        let text = Text { title: "-e \"a\" <b>".into(), body: r"<i>C:\new</i> & on".into() };
        let escaped = r"&lt;i&gt;C:\\new&lt;/i&gt; &amp; on";
        assert_eq!(arguments(&text, false), ["--app-name=Hansard", "--", &text.title, escaped]);
        assert_eq!(arguments(&text, true)[2 * APPLE_SCRIPT.len()..], ["--", &text.title, &text.body]);
    }
}
