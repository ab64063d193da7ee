//! The agents whose own programs are asked.

use std::fs;

use hansard_tests::{Background, Sandbox, run, wait_until};
use serde_json::json;

use super::{assert_gap, history, refresh, summary, tracking};

/// It notes its umask, what its folder holds and the home that it was given.
const CLAUDE: &str = r#"#!/bin/sh
if [ "$1" = auth ]; then cat "${CLAUDE_CONFIG_DIR:-$HOME/.claude}/status"; exit; fi
echo "$(umask) [$(ls -A)] ${CLAUDE_CONFIG_DIR##*/}" >> "$HOME/calls"
read -r request
echo '{"type":"control_response","response":{"subtype":"success","request_id":"usage","response":
{"subscription_type":"max","rate_limits":{"five_hour":{"utilization":12}}}}}' | tr -d '\n'
echo
cat
"#;

fn sign_in_to_claude(sandbox: &Sandbox, home: &str, email: Option<&str>) {
    sandbox.write(format!("{home}/status"), json!({"loggedIn": email.is_some(), "email": email}).to_string());
}

fn calls(sandbox: &Sandbox) -> Vec<String> {
    let text = fs::read_to_string(sandbox.home().join("calls")).unwrap_or_default();
    let mut calls: Vec<_> = text.lines().map(str::to_owned).collect();
    calls.sort();
    calls
}

fn is_running(pid: &str) -> bool {
    let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

#[test]
fn nothing_is_sampled_without_consent() {
    let sandbox = Sandbox::new();
    sandbox.install("claude", CLAUDE);
    sign_in_to_claude(&sandbox, ".claude", Some("ann@example.com"));
    sandbox.run(&["jobs", "run", "usage"]).success();
    assert!(sandbox.run(&["usage", "--refresh"]).failure().contains("config setup --track-usage"));
    assert!(sandbox.run(&["usage"]).success().contains("config setup --track-usage"));
    assert_eq!((calls(&sandbox), history(&sandbox)), (vec![], vec![]));
}

#[test]
fn each_home_is_asked_and_an_account_in_two_is_one() {
    let sandbox = tracking();
    sandbox.install("claude", CLAUDE);
    for (home, email) in [(".claude", Some("ann")), ("again", Some("ann")), ("work", Some("bob\x1b")), ("out", None)] {
        sign_in_to_claude(&sandbox, home, email);
    }
    sandbox.run(&["config", "set", "imports.extraHomes", "claude=~/again,claude=~/work,claude=~/out"]).success();
    let script = r#"umask 027; exec "$0" usage --refresh --json"#;
    let report = run(sandbox.command("sh").args(["-c", script]).arg(sandbox.binary())).json();
    assert_eq!(summary(&report), ["claude, ann, max, 5-hour 12.0", "claude, bob\x1b, max, 5-hour 12.0"]);
    assert_eq!(
        [&report["unsampled"][0]["reason"], &report["unsampled"][0]["failed"]],
        [&json!("not signed in"), &json!(false)]
    );
    let umask = if cfg!(target_os = "linux") { "0027" } else { "0022" };
    assert_eq!(calls(&sandbox), ["", "again", "work"].map(|home| format!("{umask} [] {home}")));
    assert_eq!(history(&sandbox).len(), 2);
    assert!(!sandbox.run(&["usage"]).success().contains('\x1b'));
}

#[test]
fn antigravity_is_asked_only_when_that_cannot_be_a_prompt() {
    let sandbox = tracking();
    let script = "#!/bin/sh\n[ $1 = --version ] && exec cat ~/version\necho asked >> ~/calls\ncat ~/reply\n";
    sandbox.install("agy", script);
    for home in ["antigravity-cli", "antigravity"] {
        sandbox.write(format!(".gemini/{home}/settings.json"), "{}");
    }
    sandbox.write("version", "1.1.9\n");
    assert_gap(&refresh(&sandbox), "1.1.11 or later");
    assert_eq!(calls(&sandbox).len(), 0);

    sandbox.write("version", "1.1.11\n");
    sandbox.write("reply", r#"{"status":"SUCCESS","num_turns":1,"response":"Usage of what?"}"#);
    (0..2).for_each(|_| assert_gap(&refresh(&sandbox), "for a prompt"));
    assert_eq!(calls(&sandbox).len(), 1);

    let group = json!({"name": "Gemini", "buckets": [{"window": "5h", "remaining_fraction": 0.75}]});
    sandbox.write("reply", format!("{:#}", json!({"command": {"data": {"groups": [group]}}})));
    sandbox.run(&["config", "setup", "--track-usage"]).success();
    assert_eq!(summary(&refresh(&sandbox)), ["antigravity, -, -, 5-hour (Gemini) 25.0"]);
}

#[test]
fn an_agent_that_hangs_holds_up_no_other_job_and_ends_with_the_worker() {
    let sandbox = tracking();
    sandbox.install("codex", "#!/bin/sh\nsleep 600 &\necho $! > ~/pid.new\nmv ~/pid.new ~/pid\nwait\n");
    sandbox.write(".codex/config.toml", "");
    let command = Background::start(&mut sandbox.hansard(&["usage", "--refresh"]));
    wait_until("the agent runs", || sandbox.home().join("pid").exists());
    let pid = fs::read_to_string(sandbox.home().join("pid")).unwrap();
    sandbox.run(&["jobs", "run", "prune-jobs"]).success();
    assert!(is_running(&pid));
    command.kill();
    wait_until("the agent's processes have ended", || !is_running(&pid));
}
