//! Memory backup.

use std::fs;
use std::path::PathBuf;

use hansard_tests::{Format, Opening, Sandbox, Transcript};
use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, Deserialize, PartialEq)]
struct Memory {
    id: String,
    path: PathBuf,
    agents: Vec<String>,
    project: Option<String>,
    version: u32,
    deleted: bool,
}

fn back_up(sandbox: &Sandbox) -> Vec<Memory> {
    sandbox.run(&["memory", "backup"]).success();
    sandbox.run(&["memory", "list", "--json"]).json()
}

#[test]
fn each_change_and_deletion_is_a_version_that_can_be_shown_compared_and_restored() {
    let sandbox = Sandbox::new();
    let key = format!("sk-ant-api03-{}", "a1B2".repeat(20));
    let first = format!("Prefer tabs.\r\nThe key is {key}\r\n");
    let file = sandbox.write(".claude/CLAUDE.md", &first);
    back_up(&sandbox);
    sandbox.write(&file, &first);
    assert_eq!(back_up(&sandbox)[0].version, 1, "the same bytes are no new version");
    sandbox.write(&file, "Prefer spaces.\n");
    back_up(&sandbox);
    fs::remove_file(&file).unwrap();
    back_up(&sandbox);
    let listed = back_up(&sandbox);
    assert_eq!(listed.iter().map(|memory| (memory.version, memory.deleted)).collect::<Vec<_>>(), [(3, true)]);

    sandbox.run(&["rebuild"]).success();
    assert_eq!(sandbox.run(&["memory", "list", "--json"]).json::<Vec<Memory>>(), listed);
    let id = &listed[0].id[..6];
    assert_eq!(sandbox.run(&["memory", "history", id, "--json"]).json::<Vec<Value>>().len(), 3);
    assert_eq!(sandbox.run(&["memory", "show", "CLAUDE.md"]).success(), "Prefer spaces.\n");
    assert!(sandbox.run(&["memory", "show", id, "--version", "3"]).failure().contains("deleted"));
    assert!(sandbox.run(&["memory", "show", id, "--version", "1", "--reveal"]).success().contains(&key));
    let diff = sandbox.run(&["memory", "diff", id, "--to", "2"]).success();
    assert!(
        diff.contains("\n-Prefer tabs.\n") && diff.contains("\n+Prefer spaces.\n") && !diff.contains(&key),
        "{diff}"
    );

    sandbox.run(&["restore", "--all"]).success();
    assert!(!file.exists(), "restoring sessions must not bring back an instruction that the user deleted");
    sandbox.run(&["memory", "restore", id, "--version", "1"]).success();
    sandbox.run(&["memory", "restore", id]).failure();
    assert_eq!(fs::read_to_string(&file).unwrap(), first);
    assert_eq!(back_up(&sandbox)[0].version, 4);
    sandbox.write(&file, first + "And one more.\n");
    assert!(sandbox.run(&["memory", "restore", id]).failure().contains("could not be restored"));
}

#[test]
fn memories_belong_to_their_projects_and_are_found_beside_sessions() {
    let sandbox = Sandbox::new();
    let root =
        sandbox.write("app/AGENTS.md", "Water the medlars.").with_file_name("").components().collect::<PathBuf>();
    hansard_tests::run(sandbox.command("git").args(["init", "-q"]).arg(&root)).success();
    sandbox.write("app/web/.claude/rules/style/css.md", "No medlars in stylesheets.");
    let secret = sandbox.write(".ssh/id_test", "plantedcredential");
    std::os::unix::fs::symlink(secret, root.join("CLAUDE.md")).unwrap();
    sandbox.write(".codex/memories/phase2_workspace_diff.md", "scratch");
    let cwd = root.join("web").display().to_string();
    let mut session = Transcript::new(sandbox.home(), Opening { cwd, ..Opening::new(Format::Claude) });
    let learned = sandbox.write(session.path().with_file_name("memory/MEMORY.md"), "Medlars ripen late.");
    assert_eq!(back_up(&sandbox).iter().map(|memory| &memory.project).collect::<Vec<_>>(), [&None]);

    session.prompt("Tell me of medlars").save();
    sandbox.import();
    let (listed, project) = (back_up(&sandbox), Some(root.display().to_string()));
    let paths = [learned, root.join("AGENTS.md"), root.join("web/.claude/rules/style/css.md")];
    assert_eq!(listed.iter().map(|memory| &memory.path).collect::<Vec<_>>(), paths.each_ref());
    assert!(listed.iter().all(|memory| memory.project == project && memory.version == 1), "{listed:?}");
    assert_eq!(listed[1].agents, ["codex-cli"]);
    assert_eq!(sandbox.places_that_hold("plantedcredential"), Vec::<PathBuf>::new());
    assert_eq!((sandbox.sessions().len(), sandbox.stats().sessions), (1, 1));

    sandbox.run(&["rebuild"]).success();
    let found = |more: &[&str]| {
        let answer: Value = sandbox.run(&[&["search", "--json", "medlars"], more].concat()).json();
        ["hits", "memories"].map(|list| answer[list].as_array().unwrap().len())
    };
    assert_eq!([found(&[]), found(&["--project", "app"]), found(&["--project", "other"])], [[1, 3], [1, 3], [0, 0]]);
    assert_eq!([found(&["--role", "memory"]), found(&["--role", "user"])], [[0, 3], [1, 0]]);
    assert_eq!(found(&["--limit", "1"])[0], 1);
}

#[test]
fn a_file_that_is_too_large_is_named_and_the_rest_are_kept() {
    let sandbox = Sandbox::new();
    sandbox.write(".codex/AGENTS.md", "Be brief.");
    let large = sandbox.write(".codex/memories/raw_memories.md", vec![b'x'; 17 << 20]);
    assert!(
        sandbox.run(&["memory", "backup"]).failure().contains("raw_memories.md: cannot be read: a memory file may")
    );
    fs::remove_file(large).unwrap();
    assert_eq!(back_up(&sandbox).len(), 1);
}
