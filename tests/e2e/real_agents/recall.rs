//! The real Claude Code and Codex find each other's words through recall.

use hansard_tests::model::{Answer, ScriptedModel};
use hansard_tests::{Sandbox, run, wait_until};
use serde_json::{Value, json};

use super::agents::{Agent, Claude, Codex};

#[test]
#[ignore = "needs the pinned claude and codex on PATH, which .ci/run installs"]
fn claude_recalls_what_codex_said() {
    recalls::<Codex, Claude>("claude");
}

#[test]
#[ignore = "needs the pinned claude and codex on PATH, which .ci/run installs"]
fn codex_recalls_what_claude_said() {
    recalls::<Claude, Codex>("codex-cli");
}

fn recalls<Teller: Agent, Asker: Agent>(asking_source: &str) {
    let (sandbox, model) = (Sandbox::new(), ScriptedModel::start());
    [".claude/projects/.keep", ".codex/sessions/.keep"].into_iter().for_each(|file| drop(sandbox.write(file, "")));
    sandbox.run(&["recall", "install"]).success();
    let _watcher = sandbox.start_watcher();
    let say = |text: &str| Answer { text: Some(text.to_owned()), ..Answer::default() };
    let call = |tool, arguments| Answer { recall: Some((tool, arguments)), ..Answer::default() };

    model.script([say("Medlars are ripe after bletting.")]);
    let told = Teller::session_id(&run(&mut Teller::turn(&sandbox, &model, None, "Tell me of fruit")).success());
    sandbox.wait_until_found("bletting", &told);
    // The asker's own session is archived, and is the better match.
    model.script([say("I will see about medlars.")]);
    let asker = Asker::session_id(&run(&mut Asker::turn(&sandbox, &model, None, "Medlars, ownword?")).success());
    sandbox.wait_until_found("ownword", &asker);
    let ids = [&told, &asker].map(|id| sandbox.session(id).expect("it was found").id);

    model.take_requests();
    model.script([
        call("search", json!({ "query": "medlars" })),
        call("post_to_board", json!({ "text": "Picking today" })),
        call("report_status", json!({ "status": "needs_review" })),
        say("Found."),
    ]);
    run(&mut Asker::turn(&sandbox, &model, Some(&asker), "Go on")).success();
    let after_search = model.take_requests().into_iter().find(|request| request.body.contains("[hansard recall]"));
    let seen = after_search.expect("the model was given an answer").body;
    assert!(seen.contains("are ripe after bletting") && seen.contains(&ids[0]) && !seen.contains(&ids[1]), "{seen}");

    sandbox.wait_until_found("found", &asker);
    assert_eq!(sandbox.search("ripe after bletting").native_ids(), [&told, &asker]);
    wait_until("the asker waits on the user", || {
        let overview: Value = sandbox.run(&["projects", "show", "orchard", "--json"]).json();
        overview["sections"][1]["conversations"][0]["native_id"] == *asker
    });
    let board: Value = sandbox.run(&["projects", "board", "orchard", "--json"]).json();
    assert_eq!([&board[0]["author"], &board[0]["session"]], [asking_source, &ids[1]]);
}
