//! Start at login and coming back after a crash, with stand-ins for the two service managers and with none.

use std::fs;
use std::path::PathBuf;

use hansard_tests::{Finished, Format, Opening, Sandbox, Transcript, run, wait_for, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

struct Manager {
    program: &'static str,
    script: &'static str,
    file: &'static str,
    log_in: &'static [&'static str],
}

const SYSTEMD: Manager = Manager {
    program: "systemctl",
    script: include_str!("systemctl"),
    file: ".config/systemd/user/hansard.service",
    log_in: &["--user", "log-in"],
};
const LAUNCHD: Manager = Manager {
    program: "launchctl",
    script: include_str!("launchctl"),
    file: "Library/LaunchAgents/dev.hansard.watcher.plist",
    log_in: &["log-in"],
};

impl Manager {
    /// A sandbox that has this manager, and where its login file would be.
    fn sandbox(&self) -> (Sandbox, PathBuf) {
        let sandbox = Sandbox::new();
        sandbox.install(self.program, self.script);
        let file = sandbox.home().join(self.file);
        (sandbox, file)
    }
}

/// Runs a command as a user would, who has not told Hansard to leave its services alone.
fn as_user(sandbox: &Sandbox, command: &str) -> Finished {
    run(sandbox.hansard(&command.split(' ').collect::<Vec<_>>()).env_remove("HANSARD_KEEP_SERVICES"))
}

fn login(sandbox: &Sandbox) -> Value {
    sandbox.run(&["watcher", "login", "status", "--json"]).json::<Value>()["state"].take()
}

fn end_watcher(sandbox: &Sandbox, signal: Signal) -> u32 {
    let pid = sandbox.watcher_status().pid.unwrap();
    kill(Pid::from_raw(pid as i32), signal).unwrap();
    wait_until("the watcher has ended", || sandbox.watcher_status().pid != Some(pid));
    pid
}

#[test]
fn a_manager_starts_the_watcher_at_login_and_after_a_crash_but_not_after_a_stop() {
    for manager in [SYSTEMD, LAUNCHD] {
        let (sandbox, _) = manager.sandbox();
        let log_in = || run(sandbox.command(manager.program).args(manager.log_in)).success();
        run(sandbox.hansard(&["init"]).env("CODEX_HOME", "elsewhere/.codex")).success();
        assert_eq!(login(&sandbox), "on");

        end_watcher(&sandbox, Signal::SIGKILL);
        wait_until("the manager has started it again", || sandbox.watcher_status().running);
        assert!(fs::read_to_string(sandbox.home().join("manager/calls")).unwrap().contains("restarted"));

        sandbox.run(&["watcher", "stop"]).success();
        as_user(&sandbox, "status").success();
        assert!(!sandbox.watcher_status().running);
        log_in();
        // The service has no shell profile, and follows the home that `init` saw all the same.
        let mut session = Transcript::new(&sandbox.home().join("elsewhere"), Opening::new(Format::Codex));
        session.prompt("mulberry").save();
        sandbox.wait_until_found("mulberry", session.id());

        let pid = sandbox.watcher_status().pid;
        sandbox.run(&["watcher", "login", "disable"]).success();
        as_user(&sandbox, "status").success();
        assert_eq!((login(&sandbox), sandbox.watcher_status().pid), (json!("off"), pid));
        assert!(sandbox.run(&["watcher", "restart"]).success().contains("running under"));
        sandbox.run(&["watcher", "stop"]).success();
        log_in();
        assert!(!sandbox.home().join("manager/active").exists());
    }
}

#[test]
fn a_lost_login_item_is_put_back_and_one_that_the_system_blocks_is_reported() {
    for manager in [SYSTEMD, LAUNCHD] {
        let (sandbox, file) = manager.sandbox();
        sandbox.run(&["watcher", "login", "enable"]).success();
        fs::remove_file(&file).unwrap();
        sandbox.run(&["stats"]).success();
        assert_eq!(login(&sandbox), "lost");
        as_user(&sandbox, "stats").success();
        assert_eq!((login(&sandbox), file.exists(), sandbox.watcher_status().running), (json!("on"), true, false));

        sandbox.write("manager/blocked", "");
        assert!(as_user(&sandbox, "status").success().contains("blocked"));
        assert!(sandbox.run(&["watcher", "start"]).success().contains("detached"));
        sandbox.run(&["watcher", "login", "enable"]).success();
        assert_eq!(login(&sandbox), "on");
    }
}

#[test]
fn another_hansard_home_leaves_the_users_service_alone() {
    for (manager, first) in [(SYSTEMD, "init"), (LAUNCHD, "init"), (LAUNCHD, "watcher start")] {
        let (sandbox, _) = manager.sandbox();
        as_user(&sandbox, first).success();
        let before = (sandbox.watcher_status().pid, login(&sandbox));
        for (command, succeeds) in
            [("init", true), ("watcher login enable", false), ("watcher login disable", true), ("watcher stop", true)]
        {
            let finished = run(sandbox
                .hansard(&command.split(' ').collect::<Vec<_>>())
                .env("HANSARD_HOME", sandbox.home().join("other")));
            drop(if succeeds { finished.success() } else { finished.failure() });
        }
        assert_eq!((sandbox.watcher_status().pid, login(&sandbox)), before);
    }
}

#[test]
fn start_at_login_outlives_lost_state_and_can_be_turned_off_without_the_manager() {
    for manager in [SYSTEMD, LAUNCHD] {
        let (sandbox, file) = manager.sandbox();
        sandbox.run(&["init"]).success();
        fs::remove_file(sandbox.hansard_home().join("run/service.json")).unwrap();
        sandbox.run(&["watcher", "restart"]).success();
        assert_eq!(login(&sandbox), "on");
        sandbox.run(&["watcher", "login", "enable"]).success();
        sandbox.install(manager.program, "#!/bin/sh\nexit 1\n");
        sandbox.run(&["watcher", "login", "disable"]).success();
        assert!(!file.exists());
    }
}

#[test]
fn a_slip_in_the_settings_stops_no_watcher_and_leaves_the_last_good_ones_in_force() {
    let sandbox = Sandbox::new();
    sandbox.run(&["config", "set", "search.paused", "true"]).success();
    sandbox.run(&["watcher", "start"]).success();
    fs::write(sandbox.hansard_home().join("settings.toml"), "oops = [").unwrap();
    assert!(sandbox.run(&["watcher", "restart"]).failure().contains("settings.toml"));
    end_watcher(&sandbox, Signal::SIGKILL);
    // A revived watcher must not keep the caller's other descriptors open either, or this would never end.
    run(sandbox
        .command("sh")
        .args(["-c", r#""$0" stats 3>&1 | cat"#])
        .arg(sandbox.binary())
        .env_remove("HANSARD_KEEP_SERVICES"))
    .success();
    sandbox.transcript(Format::Claude).prompt("mulberry").save();
    wait_until("the session is imported", || sandbox.stats().sessions == 1 && sandbox.jobs().is_empty());
    assert_eq!(sandbox.search("mulberry").hits, []);
}

#[test]
fn with_no_manager_the_next_command_brings_back_a_crashed_watcher_and_only_one() {
    let sandbox = Sandbox::new();
    as_user(&sandbox, "status").success();
    assert!(!sandbox.hansard_home().exists(), "nothing starts before it is asked to");
    assert!(sandbox.run(&["init"]).success().contains("Start at login is unavailable"));
    sandbox.run(&["watcher", "login", "enable"]).failure();

    end_watcher(&sandbox, Signal::SIGKILL);
    sandbox.run(&["stats"]).success();
    assert!(!sandbox.watcher_status().running, "HANSARD_KEEP_SERVICES is 0");
    std::thread::scope(|scope| (0..10).for_each(|_| _ = scope.spawn(|| as_user(&sandbox, "stats").success())));
    let starts = || sandbox.run(&["watcher", "logs"]).success().matches("started as process").count();
    assert_eq!(wait_for("the start is logged", || Some(starts()).filter(|starts| *starts > 1)), 2);

    end_watcher(&sandbox, Signal::SIGTERM);
    as_user(&sandbox, "stats").success();
    assert!(!sandbox.watcher_status().running, "SIGTERM is a deliberate stop");
}

#[test]
fn protected_folders_wait_until_they_are_allowed() {
    let sandbox = Sandbox::new();
    let app = sandbox.home().join("Documents/app");
    run(sandbox.command("git").arg("init").arg(&app)).success();
    run(sandbox.command("git").current_dir(&app).args(["remote", "add", "origin", "git@example.com:ada/app"]))
        .success();
    let mut open =
        Transcript::new(sandbox.home(), Opening { cwd: app.display().to_string(), ..Opening::new(Format::Claude) });
    open.prompt("mulberry").save();
    Transcript::new(&sandbox.home().join("Desktop"), Opening::new(Format::Codex)).prompt("mulberry").save();
    std::os::unix::fs::symlink("Desktop/.codex", sandbox.home().join(".codex")).unwrap();

    sandbox.run(&["config", "set", "access.skipProtected", "true"]).success();
    sandbox.import();
    assert_eq!(
        sandbox.sessions().into_iter().map(|session| session.project).collect::<Vec<_>>(),
        [Some(app.display().to_string())]
    );
    let waiting = || sandbox.run(&["status", "--json"]).json::<Value>()["waiting_for_access"].take();
    assert_eq!(waiting(), json!([sandbox.home().join("Desktop"), sandbox.home().join("Documents")]));

    sandbox.run(&["config", "set", "access.allowedFolders", "~/Desktop,~/Documents"]).success();
    sandbox.import();
    assert_eq!((sandbox.sessions().len(), waiting()), (2, json!([])));
    assert_eq!(sandbox.session(open.id()).unwrap().project.unwrap(), "example.com/ada/app");
}

#[test]
fn each_problem_that_doctor_finds_is_mended_by_the_command_that_it_gives() {
    let (sandbox, _) = SYSTEMD.sandbox();
    sandbox.transcript(Format::Claude).prompt("mulberry").save();
    for command in ["watcher login enable", "jobs pause", "config set search.paused true"] {
        sandbox.run(&command.split(' ').collect::<Vec<_>>()).success();
    }
    fs::remove_file(sandbox.home().join("manager/enabled")).unwrap();
    let output = sandbox.hansard(&["doctor", "--json"]).output().unwrap();
    let findings: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
    let fixes: Vec<_> = findings.iter().filter_map(|finding| finding["fix"].as_str()).collect();
    assert_eq!((output.status.code(), fixes.len()), (Some(1), 4), "{fixes:?}");
    for fix in fixes {
        sandbox.run(&fix.split(' ').skip(1).collect::<Vec<_>>()).success();
    }
    let report = sandbox.run(&["doctor"]).success();
    for check in ["dependencies", "sources", "watch limits", "disk", "queue", "watcher ticks", "start at login"] {
        assert!(report.contains(check), "{report}");
    }
}

/// Installs the login item for a copy of the binary in a folder of this name, which is also its `HANSARD_HOME`.
fn login_item_in(manager: &Manager, folder: &str) -> (Sandbox, PathBuf, PathBuf) {
    let (sandbox, file) = manager.sandbox();
    let folder = sandbox.home().join(folder);
    fs::create_dir(&folder).unwrap();
    run(sandbox.command("cp").arg(sandbox.binary()).arg(&folder)).success();
    run(sandbox.command(folder.join("hansard")).args(["watcher", "login", "enable"]).env("HANSARD_HOME", &folder))
        .success();
    (sandbox, file, folder)
}

const ODD_FOLDERS: [&str; 2] = ["50% <of> it & é", r#"a "b" 'c' \d $HOME %h"#];

#[test]
#[ignore = "needs systemd-analyze"]
fn systemd_accepts_the_unit_whatever_the_paths() {
    for name in ODD_FOLDERS {
        let (sandbox, unit, folder) = login_item_in(&SYSTEMD, name);
        let mut verify = sandbox.command("systemd-analyze");
        verify.args(["verify", "--user", "--man=no"]).arg(unit).env("XDG_RUNTIME_DIR", sandbox.home());
        let output = verify.output().unwrap();
        let complaints = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !complaints.contains("hansard.service"), "{complaints}");
        // At this level it prints the unit as it understood it.
        let understood = run(verify.env("SYSTEMD_LOG_LEVEL", "debug")).success();
        assert!(understood.contains(&format!("Environment: HANSARD_HOME={}\n", folder.display())), "{understood}");
    }
}

#[test]
#[ignore = "needs python3, for its plist parser"]
fn the_plist_parses_whatever_the_paths() {
    for name in ODD_FOLDERS {
        let (sandbox, plist, folder) = login_item_in(&LAUNCHD, name);
        let to_json = "import json, plistlib, sys; print(json.dumps(plistlib.load(open(sys.argv[1], 'rb'))))";
        let agent: Value = run(std::process::Command::new("python3").args(["-c", to_json]).arg(plist)).json();
        assert_eq!(agent["ProgramArguments"], json!([folder.join("hansard"), "watcher", "start", "--foreground"]));
        assert_eq!(
            (&agent["EnvironmentVariables"]["HANSARD_HOME"], &agent["KeepAlive"]),
            (&json!(folder), &json!({"SuccessfulExit": false}))
        );
        drop(sandbox);
    }
}
