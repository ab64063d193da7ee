//! SIGKILLs at random moments while sessions grow. `HANSARD_TEST_KILLS` and `HANSARD_TEST_SEED` make a longer run.

use std::process::{Child, Stdio};
use std::time::Duration;
use std::{fs, thread};

use fastrand::Rng;
use hansard_tests::corpus::Author;
use hansard_tests::{Format, Opening, Sandbox, Stats, Transcript, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

fn spawn(sandbox: &Sandbox, arguments: &[&str]) -> Child {
    sandbox.hansard(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// Returns whether it was still running.
fn end(child: &mut Child) -> bool {
    let was_running = child.try_wait().unwrap().is_none();
    child.kill().and_then(|()| child.wait()).unwrap();
    was_running
}

#[test]
fn nothing_is_lost_or_counted_twice_whatever_is_killed_when() {
    let (sandbox, seed) = (Sandbox::new(), setting("HANSARD_TEST_SEED", 1));
    let (mut rng, mut author) = (Rng::with_seed(seed), Author::new(seed));
    let opening = |number: u64| Opening { seed: seed * 100 + number, ..Opening::new(Format::ALL[number as usize % 3]) };
    let mut sessions: Vec<_> = (0..6).map(|number| Transcript::new(sandbox.home(), opening(number))).collect();
    // Short windows keep the worker busy, so that kills land inside its work.
    sandbox.run(&["config", "set", "watcher.appendQuietMs", "1"]).success();
    let start_watcher = || spawn(&sandbox, &["watcher", "start", "--foreground"]);
    let (mut watcher, mut kills, mut words) = (start_watcher(), 0, Vec::new());

    while kills < setting("HANSARD_TEST_KILLS", 40) {
        let (index, word) = (rng.usize(..sessions.len()), format!("sloe{}", words.len()));
        let session = &mut sessions[index];
        let size = session.size() + rng.u64(..30_000);
        author.turn(session.prompt(&word), size);
        // The last line is half-written until the kill is over.
        let bytes = session.take_unsaved();
        let (first, rest) = bytes.split_at(rng.usize(..=bytes.len()));
        session.raw(first).save();
        words.push((word, index));

        let arguments = [
            &["import"][..],
            &["import"],
            &["import"],
            &["jobs", "run", "compact"],
            &["rebuild", "--since", "1h"],
            &["rebuild"],
        ];
        let mut command = spawn(&sandbox, arguments[if rng.u8(..8) == 0 { rng.usize(3..6) } else { 0 }]);
        thread::sleep(Duration::from_micros(rng.u64(..90_000)));
        kills += u64::from(match rng.u8(..4) {
            0 => end(&mut std::mem::replace(&mut watcher, start_watcher())),
            1 => end(&mut command),
            _ => sandbox
                .watcher_status()
                .workers
                .iter()
                .any(|worker| kill(Pid::from_raw(worker.pid as i32), Signal::SIGKILL).is_ok()),
        });
        session.raw(rest).save();
        end(&mut command);
        if watcher.try_wait().unwrap().is_some() {
            watcher = start_watcher();
        }
    }
    end(&mut watcher);
    wait_until("no worker is left behind", || sandbox.watcher_status().workers.is_empty());

    sessions.iter_mut().for_each(|session| _ = session.prompt("the end").save());
    sandbox.import();
    assert_eq!(sandbox.stats(), sessions.iter().map(Transcript::totals).sum::<Stats>());
    for (word, index) in &words {
        let found = sandbox.search(word);
        assert_eq!((found.native_ids(), found.complete), (vec![sessions[*index].id()], true), "{word}");
    }
    sandbox.run(&["verify"]).success();
    sandbox.run(&["restore", "--all", "--to", "restored"]).success();
    for session in &sessions {
        let restored = sandbox.home().join("restored").join(session.path().strip_prefix(sandbox.home()).unwrap());
        assert!(fs::read(restored).unwrap() == fs::read(session.path()).unwrap(), "{:?}", session.path());
        assert_eq!(sandbox.session(session.id()).unwrap().totals, session.totals());
    }
}
