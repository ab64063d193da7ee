//! Lost and damaged files, a full disk, and workers that crash or hang.

use std::path::{Path, PathBuf};
use std::{fs, thread};

use hansard_tests::corpus::Author;
use hansard_tests::{Background, Format, Sandbox, Stats, Transcript, run, wait_for, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

fn imported() -> (Sandbox, Transcript) {
    let sandbox = Sandbox::new();
    let mut session = sandbox.transcript(Format::Claude);
    session.prompt("bilberry").command("ls", "cloudberry").reply("Picked.").save();
    sandbox.import();
    (sandbox, session)
}

fn file_ending(folder: &Path, ending: &str) -> PathBuf {
    let mut paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.find(|path| path.extension().is_some_and(|found| found == ending)).unwrap()
}

/// Overwrites all but the first `kept` bytes.
fn scribble(path: &Path, kept: usize) {
    let mut bytes = fs::read(path).unwrap();
    bytes[kept..].fill(0x55);
    fs::write(path, bytes).unwrap();
}

type Harm = fn(&Path);

const DELETIONS: [Harm; 3] = [
    |home| fs::remove_dir_all(home.join("queue")).unwrap(),
    |home| fs::remove_file(home.join("archive/derived/catalogue.db")).unwrap(),
    |home| fs::remove_dir_all(home.join("archive/derived/index")).unwrap(),
];

#[test]
fn any_command_remakes_a_deleted_or_damaged_queue_catalogue_or_index() {
    let damage: [Harm; 5] = [
        |home| scribble(&home.join("queue/jobs.db"), 0),
        |home| scribble(&home.join("archive/derived/catalogue.db"), 0),
        |home| scribble(&home.join("archive/derived/catalogue.db"), 16 * 4096),
        |home| scribble(&file_ending(&home.join("archive/derived/index"), "term"), 0),
        |home| fs::remove_file(file_ending(&home.join("archive/derived/index"), "idx")).unwrap(),
    ];
    for harm in DELETIONS.into_iter().chain(damage) {
        let (sandbox, session) = imported();
        fs::remove_file(session.path()).unwrap();
        harm(sandbox.hansard_home());
        assert_eq!(sandbox.search("cloudberry").native_ids(), [session.id()]);
        sandbox.transcript(Format::Codex).prompt("cloudberry").save();
        sandbox.import();
        assert_eq!((sandbox.search("cloudberry").hits.len(), sandbox.stats().tool_calls), (2, 1));
    }
}

#[test]
fn verify_finds_and_remakes_an_index_that_is_quietly_wrong() {
    let (sandbox, session) = imported();
    let positions = file_ending(&sandbox.hansard_home().join("archive/derived/index"), "pos");
    let mut bytes = fs::read(&positions).unwrap();
    bytes[1] ^= 1;
    fs::write(&positions, bytes).unwrap();
    sandbox.run(&["verify"]).success();
    assert!(!positions.exists());
    assert_eq!(sandbox.search("bilberry").native_ids(), [session.id()]);
}

#[test]
fn a_running_watcher_carries_on_when_its_queue_catalogue_or_index_is_deleted() {
    let (sandbox, mut session) = imported();
    let watcher = sandbox.start_watcher();
    for (number, harm) in DELETIONS.into_iter().enumerate() {
        wait_until("the watcher is idle", || sandbox.jobs().is_empty());
        harm(sandbox.hansard_home());
        session.prompt(&format!("dewberry{number}")).save();
        sandbox.wait_until_found(&format!("bilberry dewberry{number}"), session.id());
    }
    assert!(watcher.stop().success());
    sandbox.import();
    assert_eq!(sandbox.sessions()[0].totals, session.totals());
}

#[test]
fn a_watcher_takes_a_deleted_lock_again_and_ends_when_all_its_data_is_removed() {
    let (sandbox, mut session) = imported();
    let mut watcher = sandbox.start_watcher();
    wait_until("the watcher is idle", || sandbox.all_jobs().len() > 2 && sandbox.jobs().is_empty());
    fs::remove_dir_all(sandbox.hansard_home().join("run")).unwrap();
    session.prompt("dewberry").save();
    sandbox.wait_until_found("dewberry", session.id());
    assert_eq!(sandbox.watcher_status().pid, Some(watcher.pid()));

    wait_until("the watcher is idle", || sandbox.jobs().is_empty());
    fs::remove_dir_all(sandbox.hansard_home()).unwrap();
    session.prompt("gone").save();
    wait_until("the watcher ends", || !watcher.is_running());
    assert!(!sandbox.hansard_home().join("archive").exists());
}

#[test]
fn a_watcher_archives_everything_again_when_the_archive_is_deleted() {
    let (sandbox, old) = imported();
    let _watcher = sandbox.start_watcher();
    wait_until("the watcher is idle", || sandbox.all_jobs().len() > 2 && sandbox.jobs().is_empty());
    fs::remove_dir_all(sandbox.hansard_home().join("archive")).unwrap();
    sandbox.transcript(Format::Claude).prompt("dewberry").save();
    sandbox.wait_until_found("bilberry", old.id());
}

#[test]
fn verify_names_a_damaged_original_and_mends_it_while_its_source_exists() {
    let (sandbox, session) = imported();
    let (pack, bytes) =
        (file_ending(&sandbox.hansard_home().join("archive/originals"), "pack"), fs::read(session.path()).unwrap());
    scribble(&pack, 20);
    fs::remove_file(session.path()).unwrap();
    assert!(
        sandbox
            .run(&["verify"])
            .failure()
            .contains(&format!("no longer has those bytes: {}", session.path().display()))
    );
    assert!(
        sandbox.run(&["restore", session.id()]).failure().contains("could not be restored") && !session.path().exists()
    );

    fs::write(session.path(), &bytes).unwrap();
    assert!(sandbox.run(&["verify"]).failure().contains("has been mended"));
    sandbox.run(&["verify"]).success();
    fs::remove_file(session.path()).unwrap();
    sandbox.run(&["restore", session.id()]).success();
    assert_eq!(fs::read(session.path()).unwrap(), bytes);
}

#[test]
fn the_watcher_keeps_a_session_whose_source_is_cut_rewritten_moved_and_deleted() {
    let (sandbox, session) = imported();
    let _watcher = sandbox.start_watcher();
    let (text, moved) = (
        fs::read_to_string(session.path()).unwrap(),
        sandbox.write(".claude/projects/other/x", "").with_file_name(session.path().file_name().unwrap()),
    );
    let prompt =
        |word: &str| format!("{{\"type\":\"user\",\"uuid\":\"{word}\",\"message\":{{\"content\":\"{word}\"}}}}\n");
    fs::write(session.path(), text.lines().next().unwrap().to_owned() + "\n" + &prompt("cut")).unwrap();
    sandbox.wait_until_found("cut cloudberry", session.id());
    fs::rename(session.path(), &moved).unwrap();
    fs::write(&moved, prompt("rewritten") + &text).unwrap();
    sandbox.wait_until_found("cut rewritten", session.id());
    fs::remove_file(&moved).unwrap();
    sandbox.run(&["restore", session.id()]).success();
    assert_eq!(fs::read_to_string(moved).unwrap(), prompt("rewritten") + &text);
    assert_eq!(
        (sandbox.stats().sessions, sandbox.stats().user_messages, sandbox.stats().tokens),
        (1, 3, session.totals().tokens)
    );
}

/// A session whose import runs `git`, which this script stands in for.
fn with_git(sandbox: &Sandbox, script: &str) -> Transcript {
    sandbox.install("git", script);
    let cwd = sandbox.write("app/.git", "").parent().unwrap().display().to_string();
    Transcript::new(sandbox.home(), hansard_tests::Opening { cwd, ..hansard_tests::Opening::new(Format::Claude) })
}

#[test]
fn a_job_that_always_crashes_backs_off_while_other_files_go_on() {
    let (sandbox, mut healthy) = imported();
    let _watcher = sandbox.start_watcher();
    wait_until("the first pass is over", || {
        sandbox.all_jobs().iter().filter(|job| job.kind == "import" && job.state == "done").count() == 2
    });
    let mut poison = with_git(&sandbox, "#!/bin/sh\nkill -9 $PPID\n");
    poison.prompt("baneberry").save();
    let job = wait_for("the job backs off", || sandbox.jobs().into_iter().find(|job| job.state == "retrying"));
    assert!(job.error.unwrap().contains("the worker died"));
    healthy.prompt("dewberry").save();
    sandbox.wait_until_found("dewberry", healthy.id());
    sandbox.install("git", "#!/bin/sh\nexit 1\n");
    sandbox.import();
    assert_eq!(sandbox.search("baneberry").native_ids(), [poison.id()]);
}

#[test]
fn ten_commands_at_once_all_succeed_and_count_everything_once() {
    let (sandbox, mut author) = (Sandbox::new(), Author::new(1));
    let sessions = Format::ALL.map(|format| {
        let mut session = sandbox.transcript(format);
        author.turn(&mut session, 300_000);
        session.save();
        session
    });
    let commands = [
        "import",
        "import --since all",
        "import --source codex",
        "rebuild",
        "watcher start",
        "search the",
        "stats",
        "status",
        "import",
        "watcher start",
    ];
    thread::scope(|scope| {
        commands.map(|command| scope.spawn(|| sandbox.run(&command.split(' ').collect::<Vec<_>>()).success())).map(drop)
    });
    sandbox.import();
    assert_eq!(sandbox.stats(), sessions.iter().map(Transcript::totals).sum::<Stats>());
    sandbox.run(&["verify"]).success();
}

#[test]
#[ignore = "waits out the real one-minute limit"]
fn a_frozen_worker_is_replaced() {
    let (sandbox, mut session) = imported();
    let _watcher = sandbox.start_watcher();
    wait_until("the worker is idle", || sandbox.jobs().is_empty() && !sandbox.watcher_status().workers.is_empty());
    let frozen = sandbox.watcher_status().workers[0].pid;
    kill(Pid::from_raw(frozen as i32), Signal::SIGSTOP).unwrap();
    session.prompt("dewberry").save();
    sandbox.wait_until_found("dewberry", session.id());
    assert!(sandbox.run(&["watcher", "logs"]).success().contains(&format!("worker {frozen} has not answered")));
}

#[test]
#[ignore = "waits out the real one-minute limit"]
fn an_import_that_stalls_is_stopped_and_logged_and_others_go_on() {
    let sandbox = Sandbox::new();
    with_git(&sandbox, "#!/bin/sh\nwhile kill -0 $PPID; do sleep 1; done\n").prompt("baneberry").save();
    let _watcher = sandbox.start_watcher();
    wait_until("a tick is skipped", || {
        sandbox.run(&["watcher", "logs"]).success().contains("tick skipped: previous tick still running")
    });
    let job = wait_for("the job backs off", || sandbox.jobs().into_iter().find(|job| job.state == "retrying"));
    assert_eq!(job.error.unwrap(), "no progress for 60 seconds");
    sandbox.install("git", "#!/bin/sh\nexit 1\n");
    let mut session = sandbox.transcript(Format::Codex);
    session.prompt("dewberry").save();
    sandbox.wait_until_found("dewberry", session.id());
    wait_until("the tick ends", || {
        sandbox.run(&["watcher", "logs"]).success().contains("skipped intervals; slowest steps: import claude")
    });
}

#[test]
#[ignore = "needs Linux's unshare and nsenter, to mount a small disk"]
fn a_full_disk_loses_nothing_and_imports_go_on_when_there_is_room() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.hansard_home()).unwrap();
    let mount = r#"mount -t tmpfs -o size=24m tmpfs "$HANSARD_HOME" && touch mounted && exec sleep 600"#;
    let disk = Background::start(sandbox.command("unshare").args(["--mount", "--map-root-user", "sh", "-c", mount]));
    wait_until("the disk is mounted", || sandbox.home().join("mounted").exists());
    let on_disk = |script: &str| {
        let mut command = sandbox.command("nsenter");
        command
            .args([
                "--mount",
                "--user",
                "--preserve-credentials",
                "--target",
                &disk.pid().to_string(),
                "sh",
                "-c",
                script,
            ])
            .arg(sandbox.binary());
        command
    };
    let (mut session, mut author) = (sandbox.transcript(Format::Claude), Author::new(1));
    session.prompt("bilberry").save();
    assert!(run(&mut on_disk(r#""$0" import"#)).failure().contains("kept in reserve"));
    run(&mut on_disk(r#""$0" config set imports.freeSpaceReserveMb 0 && "$0" import"#)).success();

    // With each amount of room, another write is the one that fails.
    let failures = (0..14).filter(|round| {
        let size = session.size() + 200_000;
 author.turn(session.prompt(&format!("sloe{round}")), size);
        session.save();
        let script = format!(r#"cd "$HANSARD_HOME"; cat /dev/zero >filler; truncate -s -{}K filler; "$0" import; code=$?; rm filler; exit $code"#, round * 40);
        let has_failed = !on_disk(&script).output().unwrap().status.success();
        let found = run(&mut on_disk(&format!(r#""$0" import && "$0" search --json sloe{round}"#))).success();
        assert!(found.contains(session.id()) && found.contains(r#""complete": true"#), "{found}");
        has_failed
    });
    assert!(failures.count() > 5);
    assert_eq!(run(&mut on_disk(r#""$0" stats --json"#)).json::<Stats>(), [session.totals()].into_iter().sum());
    let check = format!(
        r#""$0" verify && "$0" restore --all --to "$HOME/back" && diff -r "$HOME/back/.claude" "{}/.claude""#,
        sandbox.home().display()
    );
    run(&mut on_disk(&check)).success();
}
