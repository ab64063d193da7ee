//! `hansard recall install`, `uninstall` and `status`, and the job that keeps the entries in place.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, SystemTime};

use hansard_tests::model::ScriptedModel;
use hansard_tests::{Sandbox, run, wait_until};
use serde_json::{Value, json};

use crate::real_agents::agents::{Agent, Claude, Codex, Gemini, OpenCode};

const APPS: &str = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
const SECRET: &str = "made-up-secret";

fn with_homes(homes: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    homes.iter().for_each(|home| fs::create_dir_all(sandbox.home().join(home)).unwrap());
    sandbox
}

fn text(sandbox: &Sandbox, file: &str) -> String {
    fs::read_to_string(sandbox.home().join(file)).unwrap()
}

fn json_in(sandbox: &Sandbox, file: &str) -> Value {
    serde_json::from_str(&text(sandbox, file)).unwrap()
}

/// Every file and folder of the home.
fn tree(sandbox: &Sandbox) -> BTreeMap<PathBuf, Option<String>> {
    let entries = walkdir::WalkDir::new(sandbox.home()).into_iter().flatten();
    entries.map(|entry| (entry.path().to_owned(), fs::read_to_string(entry.path()).ok())).collect()
}

fn states(sandbox: &Sandbox, sources: &str) -> Vec<String> {
    let status: Value = sandbox.run(&["recall", "status", "--json", sources]).json();
    status["agents"].as_array().unwrap().iter().map(|agent| agent["state"].as_str().unwrap().to_owned()).collect()
}

fn install(sandbox: &Sandbox) {
    sandbox.run(&["recall", "install"]).success();
}

fn repair(sandbox: &Sandbox) {
    sandbox.run(&["jobs", "run", "recall"]).success();
}

#[test]
fn every_agent_gets_an_entry_and_uninstalling_leaves_no_trace() {
    let extension = |name| format!("{APPS}/Code/User/globalStorage/{name}");
    let zed = if cfg!(target_os = "macos") { format!("{APPS}/Zed/threads") } else { ".local/share/zed/threads".into() };
    let dotted = ".claude .codex .cursor .gemini/tmp .gemini/antigravity .gemini/antigravity-cli .copilot .qwen .pi/agent \
                  .cline/data .grok/sessions .factory .kimi-code";
    let shared = ["opencode", "kilo", "devin/cli", "goose/sessions", "amp"].map(|name| format!(".local/share/{name}"));
    let others = [extension("rooveterinaryinc.roo-cline"), extension("kilocode.kilo-code"), zed];
    let homes: Vec<_> = dotted.split_whitespace().chain(shared.iter().chain(&others).map(String::as_str)).collect();
    let sandbox = with_homes(&homes);
    sandbox.write(".codex/config.toml", "\u{feff}# mine\r\nmodel = 'x'");
    sandbox.write(".config/opencode/opencode.jsonc", "{\n\t// mine\n\t\"mcp\": {},\n}\n");
    let before = tree(&sandbox);

    assert!(sandbox.run(&["recall", "install", "--dry-run"]).success().contains("would be added"));
    assert_eq!(tree(&sandbox), before);
    assert!(!sandbox.hansard_home().join("recall.json").exists());

    install(&sandbox);
    let status: Value = sandbox.run(&["recall", "status", "--json"]).json();
    for agent in status["agents"].as_array().unwrap() {
        assert_eq!(agent["state"], if agent["source"] == "aider" { "no_mcp" } else { "installed" }, "{agent}");
    }
    assert_eq!(states(&sandbox, "antigravity").len(), 1, "its homes share one file");
    let (program, env) = (sandbox.binary(), json!({ "HANSARD_HOME": sandbox.hansard_home() }));
    let entry = json!({ "command": program, "args": ["mcp"], "env": env, "exposure": "direct" });
    assert_eq!(json_in(&sandbox, ".pi/agent/mcp.json"), json!({ "mcpServers": { "hansard": entry } }));
    assert!(text(&sandbox, ".codex/config.toml").contains("default_tools_approval_mode = \"approve\"\r\n"));
    assert!(!sandbox.home().join(".config/opencode/opencode.json").exists());

    let installed = tree(&sandbox);
    install(&sandbox);
    sandbox.run(&["recall", "uninstall", "--dry-run"]).success();
    assert_eq!(tree(&sandbox), installed);

    sandbox.run(&["recall", "uninstall"]).success();
    assert_eq!(tree(&sandbox), before);
    assert!(!sandbox.hansard_home().join("recall.json").exists());
}

#[test]
fn nothing_is_made_for_an_absent_agent() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run(&["recall", "install"]).success().contains("No agent"));
    let named = sandbox.run(&["recall", "install", "claude", "aider"]);
    assert!(named.stdout.contains("agent not found") && named.stdout.contains("takes no MCP servers"));
    assert_eq!(named.status.code(), Some(1));
    assert!(sandbox.run(&["recall", "install", "clod"]).failure().contains("unknown source"));
    assert_eq!(tree(&sandbox).len(), 1);
}

#[test]
fn moved_and_extra_homes_are_served_and_remembered() {
    let sandbox = with_homes(&["moved-claude", "moved-codex", "work", ".local/share/opencode"]);
    let before = tree(&sandbox);
    sandbox.run(&["config", "set", "imports.extraHomes", "claude=~/work"]).success();
    let variables = [("CLAUDE_CONFIG_DIR", "moved-claude"), ("CODEX_HOME", "moved-codex")];
    run(sandbox.hansard(&["recall", "install"]).envs(variables)).success();
    for file in ["moved-claude/.claude.json", "work/.claude.json", "moved-codex/config.toml"] {
        assert!(text(&sandbox, file).contains("hansard"), "{file}");
    }

    fs::remove_file(sandbox.home().join("moved-claude/.claude.json")).unwrap();
    repair(&sandbox);
    assert_eq!(states(&sandbox, "claude,codex"), ["installed"; 3]);
    sandbox.run(&["recall", "uninstall"]).success();
    assert_eq!(tree(&sandbox), before);
}

#[test]
fn the_entry_carries_the_variables_that_move_our_folders() {
    let sandbox = with_homes(&[".claude"]);
    let data = sandbox.home().join("data");
    let env = || json_in(&sandbox, ".claude.json")["mcpServers"]["hansard"]["env"].clone();
    run(sandbox.hansard(&["recall", "install"]).env_remove("HANSARD_HOME").env("XDG_DATA_HOME", &data)).success();
    assert_eq!(env(), json!({ "XDG_DATA_HOME": data }));
    run(sandbox.hansard(&["recall", "install"]).env("HANSARD_HOME", "data").env("XDG_DATA_HOME", &data)).success();
    assert_eq!(env(), json!({ "HANSARD_HOME": data }));
    let refusal = run(sandbox.hansard(&["recall", "install"]).env("HANSARD_HOME", "${KEY}")).failure();
    assert!(refusal.contains("start variables"), "{refusal}");
}

#[test]
fn a_bad_file_is_named_and_left_alone_while_the_others_go_on() {
    let sandbox = with_homes(&[".claude", ".copilot/mcp-config.json"]);
    let other = json!({ "mcpServers": { "hansard": { "command": "npx", "args": ["parliament", SECRET] } } });
    let files = [
        (".codex/config.toml", format!("a = 1\nkey = {SECRET}\n"), "is not valid TOML at line 2"),
        (".qwen/settings.json", format!("{{\"key\": {SECRET}}}"), "is not valid JSON at line 1"),
        (".factory/mcp.json", json!({ "mcpServers": [SECRET] }).to_string(), "has something other than a table"),
        (".cursor/mcp.json", other.to_string(), "already has a server named hansard"),
        (".pi/agent/mcp.json", "{}".to_owned(), "is read-only"),
    ];
    files.iter().for_each(|(file, text, _)| _ = sandbox.write(file, text));
    fs::set_permissions(sandbox.home().join(".pi/agent/mcp.json"), Permissions::from_mode(0o444)).unwrap();

    let installed = sandbox.run(&["recall", "install"]);
    assert_eq!(installed.status.code(), Some(3));
    assert_eq!(
        states(&sandbox, "claude,codex,cursor,copilot"),
        ["installed", "unreadable", "name_taken", "unreadable"]
    );
    for done in [&installed, &sandbox.run(&["recall", "status"]), &sandbox.run(&["recall", "uninstall"])] {
        assert!(!done.stdout.contains(SECRET) && !done.stderr.contains(SECRET), "{done}");
    }
    for (file, before, problem) in files {
        assert!(installed.stderr.contains(&format!("{file} {problem}")), "{installed}");
        assert_eq!(text(&sandbox, file), before);
    }
    assert!(sandbox.places_that_hold(SECRET).is_empty());
}

#[test]
fn links_and_modes_are_kept() {
    let sandbox = with_homes(&[".claude", ".codex"]);
    let real = sandbox.write("dotfiles/config.toml", "model = 'x'\n");
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    symlink("../dotfiles/config.toml", sandbox.home().join(".codex/config.toml")).unwrap();
    symlink("dotfiles/not-yet.json", sandbox.home().join(".claude.json")).unwrap();
    let before = tree(&sandbox);

    install(&sandbox);
    for (file, mode) in [("dotfiles/config.toml", 0o640), ("dotfiles/not-yet.json", 0o600)] {
        assert!(text(&sandbox, file).contains("hansard"));
        assert_eq!(sandbox.home().join(file).metadata().unwrap().mode() & 0o777, mode);
    }
    sandbox.run(&["recall", "uninstall"]).success();
    assert_eq!(tree(&sandbox), before);
}

#[test]
fn a_write_under_the_agents_lock_is_waited_for_and_kept() {
    for (home, file, owner) in
        [(".claude", ".claude.json", None), (".cline/data", ".cline/data/settings/cline_mcp_settings.json", Some("a"))]
    {
        let sandbox = with_homes(&[home, &format!("{file}.lock")]);
        let lock = sandbox.home().join(format!("{file}.lock"));
        owner.iter().for_each(|owner| fs::write(lock.join(owner), "").unwrap());
        sandbox.write(file, "{}");
        let mut installing = sandbox.hansard(&["recall", "install"]).stdout(Stdio::null()).spawn().unwrap();
        wait_until("the command has begun", || sandbox.hansard_home().join("run/recall.lock").exists());
        thread::sleep(Duration::from_millis(200));
        assert_eq!(text(&sandbox, file), "{}");
        sandbox.write(file, r#"{"startups": 2}"#);
        fs::rename(&lock, sandbox.home().join("released")).unwrap();

        assert!(installing.wait().unwrap().success());
        let settings = json_in(&sandbox, file);
        assert!(settings["startups"] == 2 && settings["mcpServers"]["hansard"].is_object(), "{settings}");
        assert!(!lock.exists());
    }
}

#[test]
fn a_lock_that_a_crash_left_is_taken_over() {
    let sandbox = with_homes(&[".claude", ".claude.json.lock"]);
    let lock = fs::File::open(sandbox.home().join(".claude.json.lock")).unwrap();
    lock.set_modified(SystemTime::now() - Duration::from_mins(1)).unwrap();
    install(&sandbox);
    assert_eq!(states(&sandbox, "claude"), ["installed"]);
}

#[test]
fn the_job_puts_back_only_what_was_installed_and_is_still_wanted() {
    let sandbox = with_homes(&[".claude", ".codex", ".qwen", ".copilot", ".factory"]);
    install(&sandbox);
    let stamps = || {
        let files = [sandbox.home().join(".claude.json"), sandbox.hansard_home().join("recall.json")];
        files.map(|file| file.metadata().map(|found| (found.ino(), found.modified().unwrap())).unwrap())
    };
    let before = stamps();
    repair(&sandbox);
    assert_eq!(stamps(), before, "nothing is written while all is well");

    sandbox.write(".claude.json", r#"{"startups": 2}"#);
    sandbox.run(&["recall", "uninstall", "codex"]).success();
    fs::remove_dir_all(sandbox.home().join(".copilot")).unwrap();
    fs::create_dir_all(sandbox.home().join(".pi/agent")).unwrap();
    // An uninstall that fails still says what the user wants.
    sandbox.write(".qwen/settings.json", "{");
    sandbox.run(&["recall", "uninstall", "qwen"]).failure();
    sandbox.write(".qwen/settings.json", "{}");
    sandbox.write(".factory/mcp.json", "{");
    assert_eq!(states(&sandbox, "claude"), ["missing"]);

    repair(&sandbox);
    assert_eq!(
        states(&sandbox, "claude,codex,copilot,qwen,pi,droid"),
        ["installed", "not_installed", "agent_absent", "not_installed", "not_installed", "unreadable"]
    );
    sandbox.run(&["recall", "uninstall", "claude"]).success();
    assert_eq!(text(&sandbox, ".claude.json"), r#"{"startups": 2}"#);
}

#[test]
fn the_job_follows_a_program_that_moved_and_keeps_what_the_user_added() {
    let sandbox = with_homes(&[".codex", ".gemini/tmp"]);
    let link = sandbox.home().join(".local/bin/hansard");
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    symlink(sandbox.binary(), &link).unwrap();
    install(&sandbox);
    let edited = text(&sandbox, ".codex/config.toml").replace("\"approve\"", "'prompt'") + "enabled = false # mine\n";
    assert!(edited.contains(link.to_str().unwrap()), "the link outlasts an upgrade: {edited}");
    sandbox.write(".codex/config.toml", &edited);
    fs::remove_file(&link).unwrap();
    assert_eq!(states(&sandbox, "codex,gemini"), ["disabled", "stale_path"]);

    repair(&sandbox);
    assert_eq!(states(&sandbox, "codex,gemini"), ["disabled", "installed"]);
    install(&sandbox);
    let [old, new] = [&link, sandbox.binary()].map(|path: &Path| path.to_str().unwrap());
    assert_eq!(text(&sandbox, ".codex/config.toml"), edited.replace(old, new));

    sandbox.write(".gemini/mcp-server-enablement.json", r#"{"hansard": {"enabled": false}}"#);
    assert_eq!(states(&sandbox, "gemini"), ["disabled"]);
}

/// What the real agent lists after an install. Uninstalling must then leave it with no such server.
fn listed_by<A: Agent>(home: &str, variables: &[(&str, &str)]) -> String {
    let (sandbox, model) = (with_homes(&[home]), ScriptedModel::start());
    let list = || {
        let listed = run(A::command(&sandbox, &model).envs(variables.iter().copied()).args(["mcp", "list"]));
        assert!(listed.status.success(), "{listed}");
        listed.stdout + &listed.stderr
    };
    // Claude Code starts no server in a folder that it does not trust.
    let project = sandbox.home().join("orchard").display().to_string();
    sandbox.write(".claude.json", json!({ "projects": { project: { "hasTrustDialogAccepted": true } } }).to_string());
    let program = sandbox.binary().to_str().unwrap();
    install(&sandbox);
    let listed = list();
    assert!(listed.contains(program), "{listed}");
    sandbox.run(&["recall", "uninstall"]).success();
    assert!(!list().contains(program));
    listed
}

const QUIET_CLAUDE: [(&str, &str); 1] = [("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")];

#[test]
#[ignore = "needs the pinned claude on PATH, which .ci/run installs"]
fn claude_connects() {
    let listed = listed_by::<Claude>(".claude", &QUIET_CLAUDE);
    assert!(listed.contains("Connected"), "{listed}");
}

#[test]
#[ignore = "needs the pinned codex on PATH, which .ci/run installs"]
fn codex_lists_the_server() {
    let listed = listed_by::<Codex>(".codex", &[]);
    assert!(listed.contains("enabled") && listed.contains("HANSARD_HOME"), "{listed}");
}

#[test]
#[ignore = "needs the pinned gemini on PATH, which .ci/run installs"]
fn gemini_connects() {
    let listed = listed_by::<Gemini>(".gemini/tmp", &[("GEMINI_CLI_TRUST_WORKSPACE", "true")]);
    assert!(listed.contains("Connected"), "{listed}");
}

#[test]
#[ignore = "needs the pinned opencode on PATH, which .ci/run installs"]
fn opencode_connects() {
    let offline = [("OPENCODE_DISABLE_MODELS_FETCH", "1"), ("npm_config_offline", "true")];
    let listed = listed_by::<OpenCode>(".local/share/opencode", &offline);
    assert!(listed.contains("connected"), "{listed}");
}

#[test]
#[ignore = "needs the pinned claude on PATH, which .ci/run installs"]
fn nothing_that_claude_writes_meanwhile_is_lost() {
    let (sandbox, model) = (with_homes(&[".claude"]), ScriptedModel::start());
    sandbox.write(".claude.json", "{}");
    let names = ["one", "two", "three", "four", "five", "six"];
    let is_done = AtomicBool::new(false);
    let added = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                install(&sandbox);
                sandbox.run(&["recall", "uninstall"]).success();
            }
        });
        let add = |name| ["mcp", "add", "--scope", "user", name, "--", "true"];
        let added = names.map(|name| Claude::command(&sandbox, &model).envs(QUIET_CLAUDE).args(add(name)).output());
        is_done.store(true, Relaxed);
        added
    });
    assert!(added.into_iter().all(|output| output.unwrap().status.success()));
    let servers = &json_in(&sandbox, ".claude.json")["mcpServers"];
    assert!(names.iter().all(|name| servers[name].is_object()) && servers["hansard"].is_null(), "{servers}");
}
