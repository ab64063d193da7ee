//! Other releases: of the program, and of what it stores.

use std::fs;
use std::path::{Path, PathBuf};

use hansard_tests::records::Session;
use hansard_tests::{Format, Sandbox, files_under, run, wait_until};
use serde_json::Value;

fn watcher_program(sandbox: &Sandbox) -> Option<PathBuf> {
    sandbox.run(&["watcher", "status", "--json"]).json::<Value>()["program"].as_str().map(PathBuf::from)
}

/// A program that says it is this release, and leaves all else to the real binary.
fn release(sandbox: &Sandbox, release: &str, more: &str) -> String {
    let greeting = sandbox.run(&["release"]).success();
    let greeting = greeting.rsplit_once(' ').unwrap().0;
    format!(
        "#!/bin/sh\n[ \"$1\" = release ] && exec echo '{greeting} {release}'\n{more}\nexec '{}' \"$@\"\n",
        sandbox.binary().display()
    )
}

#[test]
fn the_watcher_moves_to_a_newer_build_and_to_no_other() {
    let sandbox = Sandbox::new();
    let mut session = sandbox.transcript(Format::Claude);
    for (script, moves) in [
        (release(&sandbox, "0.0.1", ""), false),
        ("#!/bin/sh\necho hansard 99.0.0\n".to_owned(), false),
        (release(&sandbox, "99.0.0", ""), true),
    ] {
        let installed = sandbox.install("hansard", &script);
        let watcher = sandbox.start_watcher();
        let word = format!("quince{}", session.size());
        session.prompt(&word).save();
        sandbox.wait_until_found(&word, session.id());
        wait_until("it runs the right build", || {
            watcher_program(&sandbox).is_some_and(|program| (program == installed) == moves)
        });
        assert_eq!(sandbox.watcher_status().pid, Some(watcher.pid()));
    }
}

#[test]
fn a_worker_of_another_release_makes_the_watcher_hand_over() {
    // Until it has run a watcher of its own, the new build's workers find that they are of another release.
    let mismatched =
        r#"[ "$1" = watcher ] && touch "$HOME/moved"; [ -e "$HOME/moved" ] || set -- worker archive --release other"#;
    for is_replaced_during_start in [true, false] {
        let sandbox = Sandbox::new();
        let upgrade = || sandbox.install("copy", &release(&sandbox, "0.2.0", mismatched));
        let program = sandbox.install("copy", &release(&sandbox, "0.1.0", ""));
        if is_replaced_during_start {
            upgrade();
        }
        let _watcher = hansard_tests::Background::start(
            sandbox.hansard(&["watcher", "start", "--foreground", "--successor"]).arg(&program),
        );
        if !is_replaced_during_start {
            wait_until("the watcher runs", || sandbox.watcher_status().running);
            upgrade();
        }
        let mut session = sandbox.transcript(Format::Claude);
        session.prompt("quince").save();
        sandbox.wait_until_found("quince", session.id());
        wait_until("the watcher has moved", || {
            let log = sandbox.run(&["watcher", "logs"]).success();
            log.contains("moving to") && log.matches("started as process").count() == 2
        });
    }
}

#[test]
fn adopt_moves_the_watcher_to_the_copy_that_runs_it() {
    let sandbox = Sandbox::new();
    run(sandbox.command("cp").arg(sandbox.binary()).arg("copy")).success();
    let copy = sandbox.home().join("copy");
    sandbox.run(&["watcher", "start"]).success();
    run(sandbox.command(&copy).args(["watcher", "adopt"])).success();
    assert_eq!(watcher_program(&sandbox), Some(copy));
}

#[test]
fn an_archive_from_a_newer_release_is_refused_untouched() {
    let sandbox = Sandbox::new();
    let mut session = sandbox.transcript(Format::Claude);
    session.prompt("quince").save();
    sandbox.import();
    let archive = sandbox.hansard_home().join("archive");
    fs::write(archive.join("format"), "99\n").unwrap();
    let before = files_under(&archive);
    session.prompt("medlar").save();
    for command in ["import", "rebuild", "verify", "search quince", "jobs run import", "status"] {
        assert!(
            sandbox.run(&command.split(' ').collect::<Vec<_>>()).failure().contains("upgrade Hansard"),
            "{command}"
        );
    }
    assert!(files_under(&archive) == before);
}

/// Each folder in `tests/archives` is what a release stored: its truth, and in `home` the files that it must restore.
#[test]
fn an_archive_of_each_released_format_opens_whole() {
    let stored: Vec<_> = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("archives"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!stored.is_empty());
    for folder in stored {
        let sandbox = with_archive(&folder);
        let mut sessions: Vec<Session> =
            sandbox.run(&["sessions", "list", "--source", "claude,codex", "--json"]).json();
        sessions.sort_by(|a, b| a.source.cmp(&b.source));
        let summary: Vec<_> = sessions
            .iter()
            .map(|session| (session.totals.user_messages, session.project.as_deref().unwrap()))
            .collect();
        assert_eq!(summary, [(3, "example.com/ada/jam"), (1, "/home/ada/orchard")], "{folder:?}");
        assert_eq!(sandbox.search("gooseberry redcurrant").hits.len(), 1);
        sandbox.run(&["verify"]).success();
        sandbox.run(&["restore", "--all"]).success();
        run(sandbox.command("diff").arg("-r").arg(folder.join("home")).arg(sandbox.home())).success();
    }
}

#[test]
fn format_2_keeps_its_memories_rows_earlier_versions_and_tombstones() {
    let sandbox = with_archive(&Path::new(env!("CARGO_MANIFEST_DIR")).join("archives/format-2"));
    assert_eq!(sandbox.search("cloudberry").native_ids(), ["ses_1"]);
    assert_eq!(sandbox.run(&["memory", "show", "CLAUDE.md", "--version", "1"]).success(), "Stir often.\n");
    sandbox.run(&["restore", "T-1", "--version", "1"]).success();
    let first = fs::read_to_string(sandbox.home().join(".local/share/amp/threads/T-1.json")).unwrap();
    assert!(first.contains(r#""v": 1"#), "{first}");

    sandbox.write(
        ".claude/projects/-home-ada-jam/forgotten.jsonl",
        r#"{"type":"user","uuid":"u","message":{"content":"sloe"}}"#,
    );
    sandbox.import();
    assert!(sandbox.search("sloe").hits.is_empty());
}

#[test]
fn format_3_keeps_its_grouping_board_pins_coordinator_and_usage() {
    let sandbox = with_archive(&Path::new(env!("CARGO_MANIFEST_DIR")).join("archives/format-3"));
    for (command, kept) in [
        ("projects show preserves", "Pinned (1)"),
        ("projects show jam", "blocked: Which pan?"),
        ("projects rule", "/home/ada/pantry*"),
        ("projects board jam", "Jars are in the shed"),
        ("coordinator brief --project kitchen", "Less sugar"),
        ("coordinator status --project kitchen", "Queued 2: Label the jars"),
        ("coordinator log --project kitchen", "no login here"),
        ("usage history --since all", "codex-cli"),
    ] {
        let printed = sandbox.run(&Vec::from_iter(command.split(' '))).success();
        assert!(printed.contains(kept), "{command}: {printed}");
    }
}

fn with_archive(folder: &Path) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.hansard_home()).unwrap();
    run(sandbox.command("cp").arg("-R").arg(folder.join("archive")).arg(sandbox.hansard_home())).success();
    sandbox
}
