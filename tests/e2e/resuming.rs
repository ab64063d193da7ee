//! `hansard resume`, with a stand-in for the agent.

use std::fs;

use hansard_tests::{Format, Opening, Sandbox, Transcript};

#[test]
fn a_deleted_session_is_restored_and_reopened_in_its_folder_and_home() {
    let sandbox = Sandbox::new();
    sandbox.install("codex", "#!/bin/sh\nprintf '%s|' \"$PWD\" \"$CODEX_HOME\" \"$@\"\n");
    let (folder, other_home) = (sandbox.home().join("it's $here"), sandbox.home().join("work"));
    let home = other_home.join(".codex");
    sandbox.run(&["config", "set", "imports.extraHomes", &format!("codex={}", home.display())]).success();
    let mut session =
        Transcript::new(&other_home, Opening { cwd: folder.display().to_string(), ..Opening::new(Format::Codex) });
    session.prompt("Hello").reply("Hi.").save();
    sandbox.import();
    let bytes = fs::read(session.path()).unwrap();
    fs::remove_dir_all(&home).unwrap();

    assert!(sandbox.run(&["resume", session.id()]).failure().contains("is gone"));
    fs::create_dir(&folder).unwrap();
    let expected = format!("{}|{}|resume|{}|", folder.display(), home.display(), session.id());
    assert_eq!(sandbox.run(&["resume", session.id(), "--", "-m", "a b"]).success(), format!("{expected}-m|a b|"));
    assert_eq!(fs::read(session.path()).unwrap(), bytes);
    let printed = sandbox.run(&["resume", session.id(), "--print"]).success();
    assert_eq!(hansard_tests::run(sandbox.command("sh").args(["-c", &printed])).success(), expected);
}
