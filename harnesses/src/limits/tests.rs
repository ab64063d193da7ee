use std::process::Command;
use std::time::{Duration, Instant};

use nix::sys::stat::Mode;
use serde_json::{Value, json};

use super::child::{Child, Error};
use super::{Gap, Reading};

pub fn figures(reading: Result<Reading, Gap>) -> Vec<String> {
    reading.unwrap().windows.iter().map(|window| format!("{} {}", window.name, window.used_percent)).collect()
}

/// Whatever takes the place of any part of an answer, the result is a gap or windows that can be stored and read back.
pub fn survives_odd_values(answer: &Value, read: impl Fn(&Value) -> Result<Reading, Gap>) {
    let odd = json!([null, true, -1, 0, 1e308, u64::MAX, "", "NaN", "inf", "99999999999h", "\u{1b}", [], [1], {}]);
    let mut pointers = vec![String::new()];
    while let Some(pointer) = pointers.pop() {
        match answer.pointer(&pointer).unwrap() {
            Value::Object(members) => pointers.extend(members.keys().map(|key| format!("{pointer}/{key}"))),
            Value::Array(items) => pointers.extend((0..items.len()).map(|index| format!("{pointer}/{index}"))),
            _ => {}
        }
        for value in odd.as_array().unwrap() {
            let mut changed = answer.clone();
            *changed.pointer_mut(&pointer).unwrap() = value.clone();
            for window in read(&changed).map(|reading| reading.windows).unwrap_or_default() {
                assert!(window.used_percent >= 0.0, "{changed}");
                assert_eq!(serde_json::from_value(json!(window)).ok(), Some(window), "{changed}");
            }
        }
    }
}

fn shell(script: &str) -> Child {
    Child::start(Command::new("sh").args(["-c", script]), Mode::from_bits_truncate(0o027)).unwrap()
}

fn later() -> Instant {
    Instant::now() + Duration::from_mins(1)
}

#[test]
fn a_child_is_heard_through_noise_and_its_end_is_noticed_despite_what_it_left_running() {
    let mut child =
        shell(r#"sleep 600 & read -r line; echo noise; echo '{}'; echo '{"id":1}' >&2; printf '%s\n' "$line""#);
    child.send(&json!({"id": 1, "text": "a\nb"})).unwrap();
    assert_eq!(child.receive(later(), |message| message["id"] == 1).unwrap()["text"], "a\nb");
    assert!(matches!(child.receive(later(), |_| true), Err(Error::Ended(_))));
    assert!(shell("cat; umask").printed(later()).unwrap().output.ends_with("027\n"));
    assert!(matches!(Child::start(&mut Command::new("no-such-agent"), Mode::empty()), Err(Error::NotFound(_))));
}

#[test]
fn a_child_that_is_late_and_deaf_to_signals_is_ended() {
    let mut child = shell("trap '' TERM; echo $$; while :; do echo chatter; sleep 0.01; done");
    let pid = child.receive(later(), Value::is_number).unwrap().as_i64().unwrap();
    assert!(matches!(child.receive(Instant::now() + Duration::from_millis(50), |_| true), Err(Error::Late(_))));
    drop(child);
    assert!(nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid as i32), None).is_err());
}
