//! `hansard import` with no watcher.

use hansard_tests::{Format, Sandbox};

#[test]
fn a_dry_run_explains_itself_and_changes_nothing() {
    let sandbox = Sandbox::new();
    let mut session = sandbox.transcript(Format::Codex);
    session.prompt("plums").save();
    sandbox.write(".codex/auth.json", "{}");
    let report = sandbox.run(&["import", "--dry-run", "--explain-skips"]).success();
    assert!(report.contains(&format!("new: {}", session.path().display())), "{report}");
    assert!(
        report.lines().any(|line| line.starts_with("skipped, not a conversation") && line.ends_with("auth.json")),
        "{report}"
    );
    assert!(!sandbox.hansard_home().exists());
}

#[test]
fn an_import_is_one_job_whose_workers_end_with_it_and_a_rescan_is_none() {
    let sandbox = Sandbox::new();
    sandbox.transcript(Format::Claude).prompt("plums").save();
    sandbox.import();
    assert_eq!(sandbox.watcher_status().workers, []);
    sandbox.import();
    let jobs = sandbox.all_jobs();
    assert_eq!(
        jobs.iter().map(|job| (&*job.kind, &*job.state, job.attempts)).collect::<Vec<_>>(),
        [("import", "done", 1)]
    );
}

#[test]
fn damage_is_reported_with_file_and_line_and_an_unreadable_file_with_its_own_exit_code() {
    let sandbox = Sandbox::new();
    let mut session = sandbox.transcript(Format::Claude);
    session.prompt("plums").raw("{oops\n").prompt("damsons").save();
    let output = sandbox.hansard(&["import"]).output().unwrap();
    assert!(output.status.success());
    assert!(
        String::from_utf8_lossy(&output.stderr)
            .contains(&format!("{}:2: not a valid record", session.path().display()))
    );

    let bad = sandbox.write(".codex/sessions/rollout-bad.jsonl.zst", "not compressed");
    session.prompt("greengages").save();
    let output = sandbox.hansard(&["import"]).output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stderr).contains(&format!("{}: cannot be read", bad.display())));
    assert_eq!(sandbox.search("plums damsons greengages").native_ids(), [session.id()]);
}

#[test]
fn paused_jobs_make_an_import_say_so_and_return_and_its_job_survives() {
    let sandbox = Sandbox::new();
    sandbox.transcript(Format::Claude).prompt("plums").save();
    sandbox.run(&["jobs", "pause"]).success();
    for _ in 0..2 {
        assert!(sandbox.run(&["import"]).success().contains("jobs are paused"));
    }
    assert_eq!(sandbox.jobs().len(), 1);
    assert!(sandbox.run(&["jobs", "list"]).success().contains("paused"));
    sandbox.run(&["jobs", "resume"]).success();
    sandbox.run(&["jobs", "wait"]).success();
    assert_eq!(sandbox.search("plums").hits.len(), 1);
}

#[test]
fn paused_search_keeps_importing_and_says_that_answers_are_incomplete() {
    let sandbox = Sandbox::new();
    sandbox.transcript(Format::Claude).prompt("plums").save();
    sandbox.run(&["config", "set", "search.paused", "true"]).success();
    assert!(sandbox.run(&["import"]).success().contains("Search updates are paused"));
    let found = sandbox.search("plums");
    assert_eq!((sandbox.sessions().len(), found.hits.len(), found.complete), (1, 0, false));
    sandbox.run(&["config", "set", "search.paused", "false"]).success();
    sandbox.import();
    let found = sandbox.search("plums");
    assert_eq!((found.hits.len(), found.complete), (1, true));
}

#[test]
fn an_import_reads_the_home_that_its_own_environment_names_even_through_a_watcher() {
    let sandbox = Sandbox::new();
    let _watcher = sandbox.start_watcher();
    sandbox.write("work/projects/app/s1.jsonl", r#"{"type":"user","message":{"content":"plums"}}"#);
    hansard_tests::run(sandbox.hansard(&["import"]).env("CLAUDE_CONFIG_DIR", sandbox.home().join("work"))).success();
    assert_eq!(sandbox.search("plums").native_ids(), ["s1"]);
}
