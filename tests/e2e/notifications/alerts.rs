use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener};

use hansard_tests::Format;

use super::*;

/// Runs the scheduled look and whatever it pushes, and returns all that was shown so far.
fn look(sandbox: &Sandbox) -> Vec<String> {
    sandbox.run(&["jobs", "run", "alerts"]).success();
    for job in sandbox.jobs().iter().filter(|job| job.kind == "notify") {
        sandbox.run(&["jobs", "wait", &job.id.to_string()]).success();
    }
    shown(sandbox)
}

#[test]
fn a_job_that_keeps_failing_is_told_once_in_each_episode() {
    let sandbox = with_desktop();
    sandbox.transcript(Format::Claude).prompt("hello").save();
    sandbox.import();
    let format = sandbox.hansard_home().join("archive/format");
    let (good, import) = (fs::read(&format).unwrap(), || sandbox.run(&["jobs", "run", "import"]));
    for episodes in [0, 1] {
        fs::write(&format, "999\n").unwrap();
        for told in [0, 0, 1, 1] {
            import().failure();
            assert_eq!(look(&sandbox).len(), episodes + told);
        }
        fs::write(&format, &good).unwrap();
        import().success();
        assert_eq!(look(&sandbox).len(), episodes + 1);
    }
    assert!(shown(&sandbox)[0].starts_with("Hansard's import job keeps failing|"));
}

#[test]
fn a_refused_key_is_told_at_the_first_look() {
    let (sandbox, service) = (with_desktop(), TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap());
    let url = format!("http://{}", service.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in service.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = stream.write_all(b"HTTP/1.1 401 No\r\nconnection: close\r\n\r\n");
        }
    });
    let key = sandbox.write("key", "madeupmadeup");
    sandbox.run(&["cloud", "enable", "jules", "--url", &url, "--key-file", key.to_str().unwrap()]).failure();
    assert!(matches!(&look(&sandbox)[..], [notice] if notice.contains("hansard cloud enable jules")));
    assert_eq!(look(&sandbox).len(), 1);
}

#[test]
fn files_that_keep_failing_are_one_notice() {
    let sandbox = with_desktop();
    for number in 1..=3 {
        let name = format!("rollout-2026-06-01T11-00-00-0197a1b2-0000-7000-8000-00000000000{number}.jsonl.zst");
        sandbox.write(format!(".codex/sessions/2026/06/01/{name}"), "not compressed");
    }
    for told in [0, 1, 1, 1] {
        sandbox.run(&["import", "--since", "all"]).failure();
        retry(&sandbox).failure();
        assert_eq!(look(&sandbox).len(), told);
    }
    let notice = &shown(&sandbox)[0];
    assert!(notice.starts_with("Hansard cannot archive some conversations|") && notice.contains("and 2 more"));
}

#[test]
fn lack_of_space_is_one_notice_however_many_jobs_fail_over_it() {
    let sandbox = with_desktop();
    sandbox.transcript(Format::Claude).prompt("hello").save();
    for told in [1, 2] {
        sandbox.run(&["config", "set", "imports.freeSpaceReserveMb", "1000000000"]).success();
        for _ in 0..3 {
            sandbox.run(&["import", "--since", "all"]).failure();
            assert_eq!(look(&sandbox).len(), told);
        }
        sandbox.run(&["config", "set", "imports.freeSpaceReserveMb", "0"]).success();
        assert_eq!(look(&sandbox).len(), told);
    }
    assert!(shown(&sandbox)[0].starts_with("Hansard is out of disk space|imports are paused"));
}

#[test]
fn a_schedule_that_is_off_has_no_next_run() {
    let sandbox = Sandbox::new();
    let is_off =
        || sandbox.run(&["jobs", "stats"]).success().lines().any(|it| it.starts_with("usage") && it.ends_with("off"));
    assert!(is_off());
    sandbox.run(&["config", "set", "usage.track", "true"]).success();
    assert!(!is_off());
}
