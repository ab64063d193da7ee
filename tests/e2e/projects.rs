//! Which project a session is in, the user's grouping, and the files that sessions edited.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use hansard_tests::{Format, Opening, Sandbox, Transcript};
use serde_json::{Value, json};

/// Claude Code reports no remote, so all that is known of such a session comes from its folder.
pub fn session_in(sandbox: &Sandbox, folder: impl AsRef<Path>) -> Transcript {
    let cwd = sandbox.home().join(folder).to_str().unwrap().to_owned();
    let mut session = Transcript::new(sandbox.home(), Opening { cwd, ..Opening::new(Format::Claude) });
    session.prompt("Graft the quince").reply("Grafted.").save();
    session
}

fn projects(sandbox: &Sandbox, arguments: &str) -> hansard_tests::Finished {
    sandbox.run(&["projects"].into_iter().chain(arguments.split(' ')).collect::<Vec<_>>())
}

/// The conversations of each project, with `~` for the home folder. The listing of sessions must agree.
#[track_caller]
fn counts(sandbox: &Sandbox) -> Value {
    let short = |name: &str| name.replace(sandbox.home().to_str().unwrap(), "~");
    let listed: Vec<Value> = projects(sandbox, "list --json").json();
    let counts = listed
        .iter()
        .map(|project| (short(project["name"].as_str().unwrap()), project["conversations"].as_u64().unwrap()));
    let (counts, mut of_sessions) = (BTreeMap::from_iter(counts), BTreeMap::new());
    sandbox
        .sessions()
        .into_iter()
        .for_each(|session| *of_sessions.entry(short(&session.project.unwrap())).or_default() += 1);
    assert_eq!(of_sessions, counts.clone().into_iter().filter(|(_, count)| *count > 0).collect());
    json!(counts)
}

#[test]
fn worktrees_clones_links_and_spellings_are_one_project_even_when_gone() {
    let sandbox = Sandbox::new();
    let app = sandbox.repository("src/app", Some("git@example.com:Ada/App.git"));
    sandbox.repository("work/second", Some("https://EXAMPLE.com/ada/app/"));
    sandbox.repository("work/by-nickname", Some("git@example.com-work:ada/app.git"));
    sandbox.git(sandbox.home(), &["clone", "-q", "src/app", "local-clone"]);
    std::os::unix::fs::symlink(&app, sandbox.home().join("link")).unwrap();
    for worktree in ["../app-beside", ".claude/worktrees/inside", "../../far/deleted-early"] {
        sandbox.git(&app, &["worktree", "add", "-q", worktree]);
    }
    fs::remove_dir_all(sandbox.home().join("far")).unwrap();
    let there = [
        "src/app",
        "src/app/src",
        "src/app-beside",
        "src/app/.claude/worktrees/inside",
        "work/second",
        "work/by-nickname",
        "local-clone",
        "link",
    ];
    let never_seen = ["far/deleted-early/src", "src/app/gone/deep", "src/app.worktrees/x", ".codex/worktrees/3f2a/app"];
    there.into_iter().chain(never_seen).chain(["src/app-notes"]).for_each(|folder| drop(session_in(&sandbox, folder)));
    let cwd = "/elsewhere/app".to_owned();
    Transcript::new(sandbox.home(), Opening { cwd, ..Opening::new(Format::Codex) }).prompt("Prune").save();
    sandbox.import();
    let expected = json!({ "example.com/Ada/App": 13, "~/src/app-notes": 1 });
    assert_eq!(counts(&sandbox), expected);

    ["src", "work", "local-clone"]
        .into_iter()
        .for_each(|folder| fs::remove_dir_all(sandbox.home().join(folder)).unwrap());
    sandbox.run(&["rebuild"]).success();
    assert_eq!(counts(&sandbox), expected);
    for spelling in
        ["app", "ADA/app", "https://example.com/ada/app.git", "git@example.com:ada/app", app.to_str().unwrap()]
    {
        assert_eq!(
            sandbox.run(&["stats", "--json", "--repo", spelling]).json::<Value>()["conversations"],
            13,
            "{spelling}"
        );
    }
}

#[test]
fn a_repository_stays_one_project_when_it_moves_or_changes_its_remote_and_a_new_one_in_its_place_is_another() {
    let sandbox = Sandbox::new();
    let step = |folder: &str, expected: Value| {
        session_in(&sandbox, folder);
        sandbox.import();
        assert_eq!(counts(&sandbox), expected);
    };
    let (first, moved) = (sandbox.repository("draft", None), sandbox.home().join("app"));
    step("draft", json!({ "~/draft": 1 }));
    projects(&sandbox, "post --project draft Hello").success();
    fs::rename(first, &moved).unwrap();
    step("app", json!({ "~/app": 2 }));
    sandbox.git(&moved, &["remote", "add", "origin", "git@example.com:ada/app.git"]);
    step("app/src", json!({ "example.com/ada/app": 3 }));
    projects(&sandbox, "rename app Orchard").success();
    sandbox.git(&moved, &["remote", "set-url", "origin", "git@example.com:ada/renamed.git"]);
    step("app", json!({ "Orchard": 4 }));
    assert!(projects(&sandbox, "board orchard").success().contains("Hello"));

    fs::rename(&moved, sandbox.home().join("put-away")).unwrap();
    sandbox.repository("app", Some("git@example.com:ada/other.git"));
    step("app", json!({ "Orchard": 4, "example.com/ada/other": 1 }));
    sandbox.run(&["rebuild"]).success();
    assert_eq!(counts(&sandbox), json!({ "Orchard": 4, "example.com/ada/other": 1 }));
    assert_eq!(sandbox.run(&["stats", "--json", "--repo", "ada/other"]).json::<Value>()["conversations"], 1);
    sandbox.run(&["forget", "--project", "ada/other", "--yes"]).success();
    assert_eq!(counts(&sandbox), json!({ "Orchard": 4 }));
}

#[test]
fn a_clone_of_a_folder_is_in_its_project_however_the_folder_was_spelled() {
    let sandbox = Sandbox::new();
    let app = sandbox.repository("app", None);
    for (origin, clone) in [("../app", "../a"), (".git", "../b"), (".", "../c"), ("../a", "../of-a")] {
        sandbox.git(&app, &["clone", "-q", origin, clone]);
    }
    sandbox.repository("by-hand", Some("../app"));
    sandbox.repository("far/stranger", Some("../app"));
    ["app", "a", "b", "c", "of-a", "by-hand", "far/stranger"]
        .into_iter()
        .for_each(|folder| drop(session_in(&sandbox, folder)));
    sandbox.import();
    assert_eq!(counts(&sandbox), json!({ "~/app": 6, "~/far/app": 1 }));
}

#[test]
fn a_part_that_is_detached_takes_its_name_along() {
    let sandbox = Sandbox::new();
    ["web", "api", "docs"].into_iter().for_each(|folder| drop(session_in(&sandbox, folder)));
    sandbox.import();
    for (command, expected) in [
        ("combine web api docs", json!({ "~/web": 3 })),
        ("detach web", json!({ "~/web": 1, "~/api": 2 })),
        ("detach docs", json!({ "~/web": 1, "~/api": 1, "~/docs": 1 })),
        ("detach api", json!({ "~/web": 1, "~/api": 1, "~/docs": 1 })),
        ("rule add ~/docs web", json!({ "~/web": 2, "~/api": 1 })),
        ("detach web", json!({ "~/web": 1, "~/api": 1, "~/docs/**": 1 })),
    ] {
        projects(&sandbox, command).success();
        assert_eq!(counts(&sandbox), expected, "{command}");
    }
}

#[test]
fn dotfiles_in_the_home_folder_and_a_shared_template_join_nothing() {
    let sandbox = Sandbox::new();
    sandbox.git(sandbox.home(), &["init", "-q"]);
    sandbox.write("notes/a", "");
    ["notes", "gone"].into_iter().for_each(|folder| drop(session_in(&sandbox, folder)));
    for name in ["one", "two"] {
        let folder = sandbox.repository(name, Some("git@example.com:all/template.git"));
        session_in(&sandbox, name);
        sandbox.import();
        sandbox.git(&folder, &["remote", "set-url", "origin", &format!("git@example.com:ada/{name}.git")]);
        session_in(&sandbox, name);
        sandbox.import();
    }
    assert_eq!(
        counts(&sandbox),
        json!({ "example.com/ada/one": 2, "example.com/ada/two": 2, "~/gone": 1, "~/notes": 1 })
    );
}

#[test]
fn grouping_changes_no_conversation_and_every_step_can_be_undone() {
    let sandbox = Sandbox::new();
    ["web", "api", "api", "acme-a/x", "acme-b"].into_iter().for_each(|folder| drop(session_in(&sandbox, folder)));
    sandbox.import();
    let (totals, mut before) = (sandbox.stats(), Vec::new());
    let steps = [
        ("rename web Front", json!({ "Front": 1, "~/api": 2, "~/acme-a/x": 1, "~/acme-b": 1 })),
        ("combine front ./api --name Shop", json!({ "Shop": 3, "~/acme-a/x": 1, "~/acme-b": 1 })),
        ("rule add ~/acme-* Acme", json!({ "Shop": 3, "Acme": 2 })),
        ("rule add ~/acme-a/x shop", json!({ "Shop": 4, "Acme": 1 })),
        ("detach api", json!({ "Shop": 2, "Acme": 1, "~/api": 2 })),
        ("combine Acme Shop", json!({ "Acme": 3, "~/api": 2 })),
        ("undo acme", json!({ "~/web": 1, "~/api": 2, "~/acme-a/x": 1, "~/acme-b": 1 })),
    ];
    for (command, expected) in steps {
        before.push(counts(&sandbox));
        projects(&sandbox, command).success();
        assert_eq!((counts(&sandbox), sandbox.stats()), (expected.clone(), totals), "{command}");
        for (name, count) in expected.as_object().unwrap() {
            assert_eq!(
                projects(&sandbox, &format!("show {name} --json")).json::<Value>()["conversations"],
                *count,
                "{name}"
            );
            assert_eq!(
                sandbox.run(&["stats", "--json", "--project", name]).json::<Value>()["conversations"],
                *count,
                "{name}"
            );
        }
    }
    sandbox.run(&["rebuild"]).success();
    while let Some(expected) = before.pop() {
        projects(&sandbox, "undo").success();
        assert_eq!(counts(&sandbox), expected);
    }
    assert!(projects(&sandbox, "undo").failure().contains("no change"));
}

#[test]
fn a_portfolio_follows_its_projects_and_has_no_board_of_its_own() {
    let sandbox = Sandbox::new();
    ["web", "api", "docs"].into_iter().for_each(|folder| drop(session_in(&sandbox, folder)));
    sandbox.import();
    let size = || projects(&sandbox, "show work --json").json::<Value>()["conversations"].clone();
    for (command, expected) in [
        ("rename web Front", None),
        ("portfolio add Work Front api", Some(2)),
        ("combine docs api", Some(3)),
        ("undo Front", Some(3)),
        ("portfolio remove work web", Some(2)),
    ] {
        projects(&sandbox, command).success();
        assert_eq!(expected.map(|_| size()), expected.map(Value::from), "{command}");
    }
    for (command, cause) in [
        ("post --project work Hello", "is a portfolio"),
        ("rename web WORK", "another project or portfolio"),
        ("rename nothing x", "no project is called"),
        ("rename web /tmp", "taken for a folder"),
        ("combine api docs", "one project already"),
        ("rule add relative x", "must be a folder"),
        ("rule remove /x", "no rule"),
        ("undo web", "has not been renamed"),
        ("portfolio remove work web", "is not in the portfolio"),
    ] {
        assert!(projects(&sandbox, command).failure().contains(cause), "{command}");
    }
    assert_eq!(
        sandbox.run(&["search", "quince", "--project", "work", "--json"]).json::<Value>()["hits"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn forgetting_a_project_by_its_name_leaves_nothing_of_it() {
    let sandbox = Sandbox::new();
    let pinned = session_in(&sandbox, "hushone");
    ["hushtwo", "kept"].into_iter().for_each(|folder| drop(session_in(&sandbox, folder)));
    sandbox.import();
    for command in [
        "combine hushone hushtwo --name Hushname",
        "post --project hushname hushpost",
        "post --project kept Stays",
        "portfolio add All hushname kept",
        &format!("pin {}", pinned.id()),
    ] {
        projects(&sandbox, command).success();
    }
    assert!(sandbox.run(&["exclude", "add", "Hushname"]).failure().contains("hushtwo"));
    sandbox.run(&["forget", "--project", "Hushname", "--yes"]).success();
    assert_eq!(counts(&sandbox), json!({ "~/kept": 1 }));
    let holders = ["hushone", "hushtwo", "Hushname", "hushpost"].map(|word| sandbox.places_that_hold(word)).concat();
    assert!(holders.iter().all(|path| !path.starts_with(sandbox.hansard_home().join("archive"))), "{holders:?}");
    assert!(projects(&sandbox, "board all").success().contains("Stays"));
}

#[test]
fn blame_finds_a_file_in_every_checkout_of_its_project_and_no_namesake() {
    let sandbox = Sandbox::new();
    let app = sandbox.repository("app", Some("git@example.com:ada/app.git"));
    sandbox.git(&app, &["worktree", "add", "-q", "../beside"]);
    let mut sessions = ["app/src", "beside", "other", "app"].map(|folder| session_in(&sandbox, folder));
    sessions[0].edit("lib.rs", "a\n", "b\nc\n").edit("lib.rs", "d\n", "e\n").save();
    sessions[1].edit("src/lib.rs", "a\nb\n", "c\n").save();
    sessions[2].edit("src/lib.rs", "a\n", "b\n").save();
    sessions[3].read("src/lib.rs", "old").edit("vendor/src/lib.rs", "a\n", "b\n").save();
    let mut codex =
        Transcript::new(sandbox.home(), Opening { cwd: "/gone/app".to_owned(), ..Opening::new(Format::Codex) });
    codex.prompt("Prune").edit("src/lib.rs", "a\n", "").save();
    sandbox.import();
    let blame = |path: &str| {
        let found: Vec<Value> = sandbox.run(&["blame", path, "--json"]).json();
        let row = |blame: &Value| {
            (
                blame["session"]["native_id"].as_str().unwrap().to_owned(),
                json!([blame["edits"], blame["lines_added"], blame["lines_removed"]]),
            )
        };
        json!(found.iter().map(row).collect::<BTreeMap<_, _>>())
    };
    let expected = json!({ sessions[0].id(): [2, 3, 2], sessions[1].id(): [1, 1, 2], codex.id(): [1, 0, 1] });
    assert_eq!([blame("app/src/lib.rs"), blame("./beside/../beside/src/lib.rs")], [expected.clone(), expected]);
    assert_eq!(blame("src/lib.rs").as_object().unwrap().len(), 5);
    assert_eq!(blame("ib.rs"), json!({}));
    assert!(sandbox.run(&["blame", "app"]).failure().contains("is a folder"));
}

#[test]
fn blame_sees_edits_in_a_checkout_that_the_session_did_not_start_in() {
    let sandbox = Sandbox::new();
    let app = sandbox.repository("app", Some("git@example.com:ada/app.git"));
    sandbox.git(&app, &["worktree", "add", "-q", "../beside"]);
    sandbox.repository("stranger", None);
    let edits = [
        ("app", "../beside/src/lib.rs", true),
        ("app", ".claude/worktrees/deleted/src/lib.rs", true),
        ("notes", "../beside/src/lib.rs", true),
        ("app.worktrees/deleted/src", "lib.rs", true),
        ("app", "../stranger/src/lib.rs", false),
        ("app/gone", "src/lib.rs", false),
    ];
    let sessions =
        edits.map(|(folder, path, _)| session_in(&sandbox, folder).edit(path, "a\n", "b\n").save().id().to_owned());
    sandbox.import();
    let found = sandbox.run(&["blame", "app/src/lib.rs", "--json"]).success().to_owned();
    assert_eq!(sessions.map(|id| found.contains(&id)), edits.map(|(.., is_found)| is_found));
}

#[test]
fn a_deleted_worktree_is_in_the_project_that_its_agent_made_it_from() {
    let sandbox = Sandbox::new();
    let app = sandbox.repository("app", Some("git@example.com:ada/app.git"));
    session_in(&sandbox, "app");
    let summary = json!({ "info": { "cwd": "/gone/x1" }, "source_workspace_dir": app.join("src") });
    sandbox.write(".grok/sessions/x/s1/summary.json", summary.to_string());
    sandbox.write(".grok/sessions/x/s1/chat_history.jsonl", "{\"type\":\"assistant\",\"content\":\"Done.\"}\n");
    sandbox.run(&["exclude", "add", "ada/app"]).success();
    sandbox.import();
    assert_eq!(projects(&sandbox, "list --json").json::<Value>(), json!([]));
    sandbox.run(&["exclude", "remove", "ada/app"]).success();
    sandbox.import();
    assert_eq!(projects(&sandbox, "show ada/app --json").json::<Value>()["conversations"], 2);
}
