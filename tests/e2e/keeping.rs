//! Control over what is kept: `forget` and `exclude`.

use std::fs;
use std::path::PathBuf;

use hansard_tests::samples::json_lines;
use hansard_tests::{Format, Opening, Sandbox, Transcript, run};
use serde_json::{Value, json};

fn session_in(sandbox: &Sandbox, format: Format, cwd: &str, word: &str) -> Transcript {
    let mut transcript = Transcript::new(sandbox.home(), Opening { cwd: cwd.to_owned(), ..Opening::new(format) });
    transcript.prompt(&format!("Find the {word}")).command("ls", &format!("{word}.txt")).reply("Found.").save();
    transcript
}

fn append(sandbox: &Sandbox, file: &str, line: Value) {
    let before = fs::read_to_string(sandbox.home().join(file)).unwrap_or_default();
    sandbox.write(file, before + &json_lines([line]));
}

#[track_caller]
fn assert_no_trace(sandbox: &Sandbox, word: &str) {
    assert_eq!(sandbox.places_that_hold(word), Vec::<PathBuf>::new(), "{word}");
    assert!(sandbox.search(word).hits.is_empty());
}

#[test]
fn forgetting_clears_shared_and_side_files_and_nothing_brings_it_back() {
    let sandbox = Sandbox::new();
    let mut claude = session_in(&sandbox, Format::Claude, "/work/app", "zebrafinch");
    let mut codex = session_in(&sandbox, Format::Codex, "/work/app", "quagga");
    let kept = session_in(&sandbox, Format::Claude, "/work/app", "marmot");
    let side = claude.path().with_extension("").join("tool-results/big.txt");
    sandbox.write(side, "zebrafinch output");
    let history = ".claude/history.jsonl";
    append(&sandbox, history, json!({"display": "Find the zebrafinch", "project": "/work/app"}));
    append(&sandbox, history, json!({"display": "/model zebrafinch", "sessionId": claude.id()}));
    append(&sandbox, history, json!({"display": "Find the marmot", "sessionId": kept.id()}));
    append(&sandbox, ".codex/session_index.jsonl", json!({"id": codex.id(), "thread_name": "The quagga hunt"}));
    sandbox.import();
    assert!(!sandbox.places_that_hold("zebrafinch").is_empty());

    assert!(sandbox.run(&["forget", claude.id()]).failure().contains("--yes"));
    assert_eq!(sandbox.sessions().len(), 3);
    sandbox.run(&["forget", claude.id(), codex.id(), "--yes"]).success();
    ["zebrafinch", "quagga"].iter().for_each(|word| assert_no_trace(&sandbox, word));
    assert_eq!(sandbox.stats(), [kept.totals()].into_iter().sum());

    claude.prompt("More zebrafinch").save();
    codex.prompt("More quagga").save();
    append(&sandbox, history, json!({"display": "More zebrafinch", "sessionId": claude.id()}));
    append(&sandbox, history, json!({"display": "More marmot", "sessionId": kept.id()}));
    for lost in ["derived", "truth.db"] {
        sandbox.import();
        let lost = sandbox.hansard_home().join("archive").join(lost);
        fs::remove_dir_all(&lost).or_else(|_| fs::remove_file(&lost)).unwrap();
        sandbox.run(&["rebuild"]).success();
    }
    sandbox.import();
    ["zebrafinch", "quagga"].iter().for_each(|word| assert_no_trace(&sandbox, word));
    sandbox.run(&["verify"]).success();
    sandbox.run(&["restore", "--all", "--to", "copy"]).success();
    let restored = fs::read_to_string(sandbox.home().join("copy").join(history)).unwrap();
    assert_eq!(restored.lines().map(|line| line.contains("marmot")).collect::<Vec<_>>(), [true, true]);
    assert_eq!(sandbox.search("marmot").native_ids(), [kept.id()]);
}

#[test]
fn a_fork_keeps_its_own_messages_and_images_and_loses_its_copies() {
    let sandbox = Sandbox::new();
    let image: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take(20_000).collect();
    let mut parent = sandbox.transcript(Format::Claude);
    parent.prompt_with_image("Look at\nthe zebrafinch", &image).reply("A zebrafinch indeed.").save();
    let echo = json!({"type": "last-prompt", "lastPrompt": "Look at the zebrafinch"});
    let copied = fs::read_to_string(parent.path()).unwrap() + &json_lines([echo]);
    let mut fork = sandbox.transcript(Format::Claude);
    fork.take_unsaved();
    fork.raw(&copied).prompt_with_image("And the marmot?", &image).reply("Asleep.").save();
    sandbox.import();
    assert_eq!(sandbox.session(fork.id()).unwrap().parent.as_deref(), Some(parent.id()));

    sandbox.run(&["forget", parent.id(), "--yes"]).success();
    let mut later = sandbox.transcript(Format::Claude);
    later.take_unsaved();
    later.raw(&copied).prompt("And the tapir?").reply("Out.").save();
    for _ in 0..2 {
        sandbox.import();
        sandbox.run(&["rebuild"]).success();
        [&mut fork, &mut later].into_iter().for_each(|session| _ = session.prompt("Wake it").reply("Awake.").save());
    }
    sandbox.import();
    assert_no_trace(&sandbox, "zebrafinch");
    [fork, later]
        .iter()
        .for_each(|session| assert_eq!(sandbox.session(session.id()).unwrap().totals, session.totals()));
    sandbox.run(&["verify"]).success();
}

#[test]
fn a_project_is_forgotten_with_its_memories_and_an_unclear_name_is_refused() {
    let sandbox = Sandbox::new();
    let [one, other] = ["one/app", "other/app"].map(|name| sandbox.home().join(name).display().to_string());
    sandbox.write("one/app/CLAUDE.md", "Feed the zebrafinch.");
    session_in(&sandbox, Format::Claude, &one, "zebrafinch");
    let kept = session_in(&sandbox, Format::Claude, &other, "marmot");
    append(&sandbox, ".claude/history.jsonl", json!({"display": "An older zebrafinch", "project": one}));
    sandbox.import();
    sandbox.run(&["memory", "backup"]).success();

    assert!(sandbox.run(&["forget", "--project", "app", "--yes"]).failure().contains("several projects"));
    assert!(sandbox.run(&["forget", "--project", "", "--yes"]).failure().contains("needs a name"));
    sandbox.run(&["forget", "--project", "one/app", "--yes"]).success();
    session_in(&sandbox, Format::Claude, &one, "newcomer");
    sandbox.import();
    sandbox.run(&["memory", "backup"]).success();
    assert_no_trace(&sandbox, "zebrafinch");
    assert_eq!(sandbox.search("marmot").native_ids(), [kept.id()]);
    assert_eq!(sandbox.search("newcomer").hits.len(), 1);

    for (text, versions) in [("Feed the zebrafinch.\nAnd the cat.", 0), ("Begin again.", 1)] {
        sandbox.write("one/app/CLAUDE.md", text);
        sandbox.run(&["memory", "backup"]).success();
        assert_eq!(sandbox.run(&["memory", "list", "--json"]).json::<Vec<Value>>().len(), versions, "{text}");
    }
}

#[test]
fn nothing_of_an_excluded_folder_or_project_is_stored_until_the_rule_goes() {
    let sandbox = Sandbox::new();
    let clone = sandbox.write("clone/CLAUDE.md", "Mind the quagga.").with_file_name("");
    for arguments in [&["init", "-q"][..], &["remote", "add", "origin", "git@example.com:acme/Secret.git"]] {
        run(sandbox.command("git").arg("-C").arg(&clone).args(arguments)).success();
    }
    sandbox.run(&["exclude", "add", "/work/private"]).success();
    sandbox.run(&["exclude", "add", "https://example.com/acme/secret"]).success();

    let below = session_in(&sandbox, Format::Claude, "/work/private/deep", "zebrafinch");
    sandbox.write(below.path().with_extension("").join("tool-results/big.txt"), "zebrafinch output");
    sandbox.write(below.path().with_file_name("memory/MEMORY.md"), "The zebrafinch sings.");
    sandbox.write(
        below.path().with_file_name("early.jsonl"),
        json_lines([json!({"type": "queue-operation", "content": "zebrafinch"})]),
    );
    let by_remote = session_in(&sandbox, Format::Claude, clone.to_str().unwrap(), "quagga");
    let codex = session_in(&sandbox, Format::Codex, "/work/private", "okapi");
    let kept = session_in(&sandbox, Format::Codex, "/work/private-not", "marmot");
    append(
        &sandbox,
        ".claude/history.jsonl",
        json!({"display": "quagga", "project": clone, "sessionId": by_remote.id()}),
    );
    for (id, text) in [(codex.id(), "okapi"), ("no-file-yet", "okapi"), (kept.id(), "typedmarmot")] {
        append(&sandbox, ".codex/history.jsonl", json!({"session_id": id, "text": text}));
    }
    sandbox.import();
    sandbox.run(&["memory", "backup"]).success();
    ["zebrafinch", "quagga", "okapi"].iter().for_each(|word| assert_no_trace(&sandbox, word));
    assert!(!sandbox.places_that_hold("typedmarmot").is_empty());
    assert_eq!(sandbox.sessions().len(), 1);
    assert!(sandbox.run(&["import"]).success().starts_with("Nothing new"));

    sandbox.run(&["exclude", "remove", "/work/private"]).success();
    sandbox.import();
    assert_eq!(sandbox.search("okapi").native_ids(), [codex.id()]);
    assert_no_trace(&sandbox, "quagga");
    assert!(!sandbox.places_that_hold("\"text\":\"okapi\"").is_empty(), "its line in the shared file is taken in too");
    assert!(sandbox.run(&["exclude", "add", "/work/private"]).success().contains("still has 2 sessions"));
}

#[test]
fn a_folder_is_the_same_by_any_spelling_and_the_hint_forgets_what_was_counted() {
    let sandbox = Sandbox::new();
    let (real, link) = (sandbox.home().join("real"), sandbox.home().join("link"));
    fs::create_dir_all(real.join("below")).unwrap();
    std::os::unix::fs::symlink(&real, &link).unwrap();
    for folder in [&real, &link.join("below")] {
        session_in(&sandbox, Format::Claude, folder.to_str().unwrap(), "zebrafinch");
    }
    sandbox.import();
    let answer = sandbox.run(&["exclude", "add", "~/link/../real/"]).success();
    assert!(answer.contains("still has 2 sessions"), "{answer}");
    sandbox.run(&["forget", "--yes", "--project", answer.split_whitespace().last().unwrap()]).success();
    session_in(&sandbox, Format::Codex, link.to_str().unwrap(), "zebrafinch");
    sandbox.import();
    assert_no_trace(&sandbox, "zebrafinch");
    sandbox.run(&["exclude", "remove", "./real"]).success();
}

#[test]
fn a_pack_that_cannot_be_read_is_named_and_holds_up_no_forgetting() {
    let sandbox = Sandbox::new();
    let session = session_in(&sandbox, Format::Claude, "/work/app", "zebrafinch");
    sandbox.import();
    let originals = sandbox.hansard_home().join("archive/originals");
    let backup = fs::read_dir(&originals).unwrap().next().unwrap().unwrap().path();
    let (saved, broken) = (fs::read(&backup).unwrap(), originals.join("1-broken.pack"));
    fs::write(&broken, "no pack").unwrap();
    assert!(sandbox.run(&["forget", session.id(), "--yes"]).failure().contains("1-broken.pack"));
    assert_no_trace(&sandbox, "zebrafinch");

    fs::write(&broken, saved).unwrap();
    sandbox.run(&["rebuild"]).success();
    assert_no_trace(&sandbox, "zebrafinch");
}

#[test]
fn a_damaged_shared_file_holds_up_no_forgetting_and_is_archived_again() {
    let sandbox = Sandbox::new();
    append(&sandbox, ".claude/history.jsonl", json!({"display": "An old marmot"}));
    sandbox.import();
    let pack = fs::read_dir(sandbox.hansard_home().join("archive/originals")).unwrap().next().unwrap().unwrap().path();
    let mut bytes = fs::read(&pack).unwrap();
    bytes[12] ^= 1;
    fs::write(pack, bytes).unwrap();
    let session = session_in(&sandbox, Format::Claude, "/work/app", "zebrafinch");
    sandbox.import();
    sandbox.run(&["forget", session.id(), "--yes"]).success();
    sandbox.import();
    assert_no_trace(&sandbox, "zebrafinch");
    assert!(!sandbox.places_that_hold("An old marmot").is_empty());
    sandbox.run(&["verify"]).success();
}
