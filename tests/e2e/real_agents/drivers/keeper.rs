//! The keeper, with shell scripts for agents.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use hansard_harnesses::process::{Child, Error, RUN_VARIABLE, end_marked, is_in_use, marks};
use hansard_tests::{Background, Sandbox, run, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::sys::stat::Mode;
use nix::unistd::Pid;
use serde_json::{Value, json};

use super::stage::in_sandbox;

/// Starts processes that try to get away, and returns once each has made its file. They all work in `strays`.
const STRAYS: &str = r#"
mkdir -p strays && cd strays
stray() { name=$1; shift; "$@" sh -c "trap '' TERM HUP; : > $name; exec sleep 600" </dev/null & }
alone() { exec perl -MPOSIX -e 'setsid; exec @ARGV' "$@"; }
stray plain env
stray bare alone env -i
(stray orphan alone)
until [ -e plain ] && [ -e bare ] && [ -e orphan ]; do sleep 0.01; done
"#;

fn later() -> Instant {
    Instant::now() + Duration::from_mins(1)
}

fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]).env(RUN_VARIABLE, format!("keeper-{}", std::process::id()));
    command
}

fn start(script: &str) -> Child {
    Child::start_with_grace(&shell(script), Mode::empty(), Duration::ZERO).unwrap()
}

/// With the keeper's pid.
fn with_strays(home: &Path) -> (Child, Pid) {
    let _ = fs::remove_dir_all(home.join("strays"));
    let mut child = start(&format!("{STRAYS} trap '' TERM; echo $PPID; while :; do echo chatter; sleep 0.01; done"));
    let keeper = child.receive(later(), Value::is_number).unwrap().as_i64().unwrap();
    assert!(is_in_use(home) && is_in_use(&home.join("strays")));
    (child, Pid::from_raw(keeper as i32))
}

#[test]
fn a_program_is_heard_through_noise_and_its_end_is_explained() {
    let Some(home) = in_sandbox(|_| Vec::new()) else { return };
    let mut child = start(r#"sleep 600 & read -r line; echo noise; printf '{}\n%s\n' "$line"; seq 9999 >&2; exit 7"#);
    child.send(&json!({"id": 1, "text": "a\nb"}));
    assert_eq!(child.receive(later(), |message| message["id"] == 1).unwrap()["text"], "a\nb");
    let error = child.receive(later(), |_| true).unwrap_err().to_string();
    assert!(error.contains("exit code 7") && error.ends_with("9999") && error.len() < 2000, "{error}");

    let mask = Mode::from_bits_truncate(0o027);
    assert!(Child::run(&shell("cat; umask"), mask, later()).unwrap().output.ends_with("027\n"));
    // It neither inherits blocked signals nor shares a group with its keeper.
    let error = start("kill 0; echo 1").receive(later(), |_| true).unwrap_err().to_string();
    assert!(error.contains("signal 15"), "{error}");
    assert!(matches!(Child::start(&Command::new("no-such-agent"), mask), Err(Error::NotFound(_))));
    assert!(matches!(Child::start(shell("").current_dir(home.join("gone")), mask), Err(Error::NoFolder(_))));
}

#[test]
fn nothing_is_left_when_it_is_dropped_or_the_keeper_is_signalled() {
    let Some(home) = in_sandbox(|_| Vec::new()) else { return };
    let (mut child, _) = with_strays(&home);
    assert!(matches!(child.receive(Instant::now() + Duration::from_millis(50), |_| true), Err(Error::Late(_))));
    // More than a pipe holds, for a program that does not read.
    child.send(&json!("x".repeat(1 << 20)));
    drop(child);
    assert!(!is_in_use(&home.join("strays")));

    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let (mut child, keeper) = with_strays(&home);
        kill(keeper, signal).unwrap();
        assert!(matches!(child.receive(later(), |_| true), Err(Error::Ended { .. })));
        assert!(!is_in_use(&home.join("strays")), "{signal}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn nothing_is_left_when_the_program_exits_even_orphans_without_a_mark() {
    let sandbox = Sandbox::new();
    let script = format!("{STRAYS} (stray lost alone env -i); until [ -e lost ]; do sleep 0.01; done");
    run(&mut sandbox.hansard(&["keep", "--grace-ms=600000", "--", "sh", "-c", &script])).success();
    assert!(sandbox.home().join("strays/lost").exists() && !is_in_use(sandbox.home()));
}

#[test]
fn nothing_is_left_when_whoever_started_it_is_killed() {
    let sandbox = Sandbox::new();
    let mut starter = sandbox.command("sleep").arg("600").stdout(Stdio::piped()).spawn().unwrap();
    let mut keeper = sandbox.hansard(&["keep", "--owns-mark", "--", "sh", "-c", &format!("{STRAYS} : > ready; wait")]);
    keeper.env(RUN_VARIABLE, sandbox.home()).stdin(starter.stdout.take().unwrap());
    let mut keeper = keeper.spawn().unwrap();
    wait_until("the strays run", || sandbox.home().join("strays/ready").exists());
    starter.kill().unwrap();
    starter.wait().unwrap();
    keeper.wait().unwrap();
    assert!(!is_in_use(sandbox.home()));
}

#[test]
fn only_the_marks_that_are_meant_are_ended() {
    let sandbox = Sandbox::new();
    let meant = sandbox.home().to_str().unwrap();
    let script = format!("{STRAYS} : > ready; wait");
    let _marked = Background::start(sandbox.command("sh").args(["-c", &script]).env(RUN_VARIABLE, meant));
    let mut other = Background::start(sandbox.command("sleep").arg("600").env(RUN_VARIABLE, format!("{meant}2")));
    let mut unmarked = Background::start(sandbox.command("sleep").arg("600"));
    wait_until("the strays run", || sandbox.home().join("strays/ready").exists());
    end_marked(|mark| mark == meant);
    assert!(!is_in_use(&sandbox.home().join("strays")) && other.is_running() && unmarked.is_running());
}

#[test]
fn a_command_cannot_drop_its_mark_and_does_not_end_itself() {
    if let Ok(mark) = env::var("EXPECTED_MARK") {
        end_marked(|found| found == mark);
        return assert_eq!(marks().first(), Some(&mark));
    }
    let sandbox = Sandbox::new();
    let mut shell = sandbox.command("sh");
    shell.args(["-c", r#"env -u HANSARD_RUN "$@"; exit $?"#, "sh"]).arg(env::current_exe().unwrap());
    shell.args([std::thread::current().name().unwrap(), "--exact"]);
    shell.envs([RUN_VARIABLE, "EXPECTED_MARK"].map(|name| (name, sandbox.home())));
    assert!(run(&mut shell).success().contains("1 passed"));
}
