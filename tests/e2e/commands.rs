//! What the commands print, and how they refuse bad input.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use hansard_tests::{Format, Opening, Sandbox, Transcript};
use serde_json::Value;

const KEY: &str = "Mn34Bv56Cx78Zl90Kj12Hg34Fd56Sa78";

fn with_session() -> (Sandbox, Transcript) {
    let sandbox = Sandbox::new();
    let mut session = sandbox.transcript(Format::Claude);
    session.prompt(&format!("Ripen the pears with ghp_{KEY}")).think("Slowly.");
    session.command("cat notes --no-pager", "\x1b]0;title\x07\x08```\n# <script>").edit(
        "pear.rs",
        "hard\n",
        "soft\nsweet\n",
    );
    session.reply("They are ripe.").save();
    sandbox.import();
    (sandbox, session)
}

#[test]
fn commands_on_an_empty_home_succeed_and_create_nothing() {
    let sandbox = Sandbox::new();
    for command in [
        "",
        "status --json",
        "sessions list",
        "search pears",
        "stats",
        "verify",
        "import",
        "watcher status",
        "restore --all",
    ] {
        sandbox.run(&command.split_whitespace().collect::<Vec<_>>()).success();
    }
    assert!(!sandbox.hansard_home().exists());
}

#[test]
fn show_takes_any_unique_start_of_either_id_and_masks_unless_told_not_to() {
    let (sandbox, session) = with_session();
    let ours = sandbox.sessions().remove(0).id;
    for id in [&ours[..6], &session.id()[..8], &session.id().to_uppercase()] {
        let text = sandbox.run(&["show", id]).success();
        let places = ["Ripen the pears with [masked]", "Slowly.", "cat notes", "+sweet", "They are ripe."]
            .map(|part| text.rfind(part).expect(part));
        assert!(places.is_sorted() && !text.contains(KEY) && !text.contains('\x1b'), "{text}");
    }
    assert!(sandbox.run(&["show", &ours, "--reveal"]).success().contains(KEY));
    assert!(sandbox.run(&["show", "nothing"]).failure().contains("no session has the id"));
}

#[test]
fn an_export_is_masked_and_keeps_text_as_text() {
    let (sandbox, session) = with_session();
    let markdown = sandbox.run(&["export", session.id()]).success();
    assert!(markdown.starts_with("# Ripen the pears with \\[masked\\]\n"), "{markdown}");
    assert!(markdown.contains("````text\n\u{fffd}```\n# <script>\n````"), "{markdown}");

    sandbox.run(&["export", session.id(), "-o", "out.json"]).success();
    let text = fs::read_to_string(sandbox.home().join("out.json")).unwrap();
    let json: Value = serde_json::from_str(&text).unwrap();
    assert_eq!((&json["session"]["lines_added"], &json["messages"][1]["text"]), (&2.into(), &"Slowly.".into()));
    assert!(!text.contains(KEY));
    assert!(sandbox.run(&["export", session.id(), "-o", "out.json"]).failure().contains("exists"));
}

#[test]
fn search_takes_options_anywhere_and_words_that_look_like_options() {
    let (sandbox, _) = with_session();
    let hits = |arguments: &[&str]| sandbox.run(arguments).json::<Value>()["hits"].as_array().unwrap().len();
    assert_eq!(hits(&["search", "ripen", "pears", "--json", "--role", "user"]), 1);
    assert_eq!(hits(&["search", "--json", "ripen", "--source", "codex"]), 0);
    for dashed in [&["--no-pager"][..], &["-> ripe"], &["cat", "-no-pager", "---"]] {
        assert_eq!(hits(&[&["search"], dashed, &["--json"]].concat()), 1, "{dashed:?}");
    }
    assert_eq!(hits(&["search", "--json", "ripe", "pears the"]), 0);
    assert!(sandbox.run(&["search", "RIPE"]).success().contains("They are «ripe»."));
}

#[test]
fn a_bad_flag_or_setting_names_what_is_allowed_and_changes_nothing() {
    let sandbox = Sandbox::new();
    for (command, expected) in [
        ("import --source clod", "claude, codex-cli"),
        ("import --since 01/02/2026", "30d"),
        ("search pears --role boss", "assistant"),
        ("search pears --sorce claude", "--source"),
        ("config set imports.defaultSinceDays soon", "imports.defaultSinceDays"),
        ("config set imports.defaultSinceDay 9", "imports.defaultSinceDays"),
        ("config setup --watch-sources claude,clod", "claude, codex-cli"),
        ("jobs run nothing", "prune-jobs"),
    ] {
        let message = sandbox.run(&command.split(' ').collect::<Vec<_>>()).failure();
        assert!(message.contains(expected), "{command}: {message}");
    }
    assert!(!sandbox.hansard_home().join("settings.toml").exists());
}

#[test]
fn the_git_remote_is_remembered_without_its_password_after_the_folder_is_gone() {
    let sandbox = Sandbox::new();
    for command in ["init -q app", "-C app remote add origin https://ada:opensesame@example.com/ada/app.git"] {
        hansard_tests::run(sandbox.command("git").args(command.split(' '))).success();
    }
    let folder = sandbox.home().join("app");
    Transcript::new(sandbox.home(), Opening { cwd: folder.display().to_string(), ..Opening::new(Format::Claude) })
        .prompt("hello")
        .save();
    sandbox.import();
    fs::remove_dir_all(folder).unwrap();
    sandbox.run(&["rebuild"]).success();
    assert_eq!(sandbox.sessions()[0].project.as_deref(), Some("example.com/ada/app"));
}

#[test]
fn originals_and_restored_files_are_for_their_owner_alone() {
    let (sandbox, session) = with_session();
    fs::remove_file(session.path()).unwrap();
    sandbox.run(&["restore", session.id()]).success();
    let pack = fs::read_dir(sandbox.hansard_home().join("archive/originals")).unwrap().next().unwrap().unwrap().path();
    for file in [session.path(), &pack, &sandbox.hansard_home().join("archive/derived/catalogue.db")] {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600, "{file:?}");
    }
}

#[test]
fn completions_cover_the_options_of_subcommands() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish"] {
        assert!(sandbox.run(&["completions", shell]).success().contains("explain-skips"), "{shell}");
    }
}

#[test]
fn sources_says_what_is_installed_watched_archived_and_failing() {
    let sandbox = Sandbox::new();
    sandbox.transcript(Format::Claude).prompt("Hello").save();
    sandbox.write(".local/share/opencode/opencode.db", "This is no database. ".repeat(100));
    sandbox.write(".gemini/antigravity/installation_id", "");
    sandbox.run(&["import"]).failure();
    sandbox.run(&["config", "set", "imports.sources", "claude,gemini"]).success();
    let _watcher = sandbox.start_watcher();
    let sources: Vec<serde_json::Value> = sandbox.run(&["sources", "--json"]).json();
    let state = |name: &str| {
        let source = sources.iter().find(|source| source["source"] == name).unwrap();
        let failing = source["failing"].as_array().unwrap().len();
        (source["installed"] == true, source["watched"] == true, source["sessions"].as_u64().unwrap(), failing)
    };
    let expected = [(true, true, 1, 0), (true, false, 0, 1), (false, false, 0, 0), (false, false, 0, 0)];
    assert_eq!(["claude", "opencode", "gemini", "jules"].map(state), expected);
    assert!(sandbox.run(&["sources"]).success().contains("not followed, failing"));
}

#[test]
fn aider_is_found_in_a_project_that_another_agent_ran_in() {
    let sandbox = Sandbox::new();
    let history = sandbox.write(
        "app/.aider.chat.history.md",
        "# aider chat started at 2026-09-21 14:13:20\n\n#### Feed the tapir\n\nFed.\n",
    );
    let opening = Opening { cwd: history.parent().unwrap().display().to_string(), ..Opening::new(Format::Claude) };
    Transcript::new(sandbox.home(), opening).prompt("Hello").save();
    sandbox.import();
    assert_eq!(sandbox.search("tapir").hits.len(), 1);
}
