//! The watcher beside the real Claude Code, Codex, Gemini CLI and OpenCode, in the releases that `package.json` pins.

pub mod agents;
mod coordinators;
mod drivers;
mod recall;

use hansard_tests::model::{Answer, ScriptedModel};
use hansard_tests::{Sandbox, Tokens, Totals, run, wait_until};

use self::agents::{Agent, Claude, Codex, Gemini, OpenCode};

/// One word from each of the first turn's prompt, reply, command and output. No two places share a word.
const WORDS: [&str; 4] = ["medlars", "bletting", "nyznanp", "almanac"];

#[test]
#[ignore = "needs the pinned claude on PATH, which .ci/run installs"]
fn claude_is_archived_as_it_talks_and_resumes_after_a_restore() {
    archive_then_restore::<Claude>();
}

#[test]
#[ignore = "needs the pinned codex on PATH, which .ci/run installs"]
fn codex_is_archived_as_it_talks_and_resumes_after_a_restore() {
    archive_then_restore::<Codex>();
}

#[test]
#[ignore = "needs the pinned gemini on PATH, which .ci/run installs"]
fn gemini_is_archived_as_it_talks_and_resumes_after_a_restore() {
    archive_then_restore::<Gemini>();
}

#[test]
#[ignore = "needs the pinned opencode on PATH, which .ci/run installs"]
fn opencode_is_archived_as_it_talks_and_resumes_after_a_restore() {
    archive_then_restore::<OpenCode>();
}

fn archive_then_restore<A: Agent>() {
    let sandbox = Sandbox::new();
    let model = ScriptedModel::start();
    A::assert_pinned_version(&sandbox, &model);
    // The agent has never run here, so the watcher must also notice its folder appear.
    let watcher = sandbox.start_watcher();

    model.script(first_answers());
    let id = A::session_id(&run(&mut A::turn(&sandbox, &model, None, "When are the medlars ripe?")).success());
    for word in WORDS {
        sandbox.wait_until_found(word, &id);
    }
    wait_for_totals(
        &sandbox,
        &id,
        Totals { user_messages: 1, tool_calls: 1, tokens: model.served(), ..Totals::default() },
    );

    A::lose(&sandbox, &model, &id);
    let mut resume = A::turn(&sandbox, &model, Some(&id), "And the quinces?");
    let refusal = run(&mut resume).failure();
    assert!(refusal.contains(A::NO_SUCH_SESSION), "the agent should have lost the session: {refusal}");

    sandbox.run(&["restore", &id]).success();
    let mut requests = model.take_requests();
    model.script([last_answer()]);
    assert_eq!(A::session_id(&run(&mut resume).success()), id);
    let resumed = model.take_requests();
    for word in WORDS {
        assert!(resumed.iter().any(|request| request.body.contains(word)), "the model was not reminded of {word}");
    }

    // What was restored carries on the same session, and nothing in it is counted twice.
    sandbox.wait_until_found("membrillo", &id);
    wait_for_totals(
        &sandbox,
        &id,
        Totals { user_messages: 2, tool_calls: 1, tokens: model.served(), ..Totals::default() },
    );
    assert_eq!(sandbox.sessions().len(), 1);
    assert_eq!(sandbox.sessions()[0].cwd.as_deref(), sandbox.home().join("orchard").to_str());
    assert!(watcher.stop().success());

    requests.extend(resumed);
    let outside: Vec<_> = requests.iter().map(|request| &request.target).filter(|to| !to.starts_with('/')).collect();
    assert!(outside.is_empty(), "the agent tried to reach {outside:?}");
}

fn first_answers() -> [Answer; 2] {
    let look = Answer {
        thinking: Some("A book will know.".to_owned()),
        text: Some("I will look it up.".to_owned()),
        // The output is the word in ROT13, so that it can only come from running the command.
        command: Some("echo nyznanp | tr a-z n-za-m".to_owned()),
        usage: Tokens { input: 17, cache_read: 2003, cache_write: 401, output: 59 },
        ..Answer::default()
    };
    let reply = Answer {
        text: Some("In November, after bletting.".to_owned()),
        usage: Tokens { input: 29, cache_read: 3001, cache_write: 113, output: 71 },
        ..Answer::default()
    };
    [look, reply]
}

fn last_answer() -> Answer {
    Answer {
        text: Some("In October, in time for membrillo.".to_owned()),
        usage: Tokens { input: 43, cache_read: 5003, cache_write: 151, output: 97 },
        ..Answer::default()
    }
}

/// Usage can be written after the words that it paid for, so it may lag behind a search.
fn wait_for_totals(sandbox: &Sandbox, id: &str, expected: Totals) {
    let totals = || sandbox.session(id).expect("a session that search finds is listed").totals;
    wait_until("the last answer's usage is imported", || totals().tokens.output >= expected.tokens.output);
    assert_eq!(totals(), expected);
}
