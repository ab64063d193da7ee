use serde_json::{Value, json};

use super::Copilot;
use crate::Kind::*;
use crate::testing::{Read, read, read_file};
use crate::{Fact, Figure, Harness, Relation, SessionName, Start, TitleRank, Tokens};

const EVENTS: &str = "session-state/one/events.jsonl";

fn session(mut events: Vec<Value>) -> Read {
    events.iter_mut().enumerate().for_each(|(index, event)| event["id"] = json!(format!("e{index}")));
    read(&Copilot, EVENTS, &events)
}

fn event(kind: &str, data: Value) -> Value {
    json!({"type": kind, "timestamp": "2026-01-02T03:04:05Z", "data": data})
}

fn of_subagent(kind: &str, data: Value) -> Value {
    let mut event = event(kind, data);
    event["agentId"] = json!("child");
    event
}

fn counts(times: i64) -> Value {
    json!({"model": "m", "inputTokens": 115 * times, "cacheReadTokens": 100 * times, "cacheWriteTokens": 5 * times,
        "outputTokens": 50 * times, "reasoningTokens": 7})
}

fn shutdown(times: i64) -> Value {
    event("session.shutdown", json!({"modelMetrics": {"m": {"usage": counts(times)}}}))
}

fn assert_usage(found: &Read, multiples: &[i64]) {
    let one = Tokens { input: 10, cache_read: 100, cache_write: 5, cache_write_1h: 0, output: 50 };
    let counted: Vec<_> = found.usage.iter().map(|(_, model, tokens)| (model.as_str(), *tokens)).collect();
    assert_eq!(counted, multiples.iter().map(|times| ("m", one.times(*times))).collect::<Vec<_>>());
}

#[test]
fn each_thing_is_read_once_and_injected_text_is_left_out() {
    let call = json!({"toolCallId": "c", "name": "bash", "arguments": {"command": "ls"}});
    let found = session(vec![
        event("system.message", json!({"content": "You are an assistant"})),
        event("user.message", json!({"content": "Look", "transformedContent": "<now/>Look"})),
        event("user.message", json!({"content": "A skill", "source": "skill-pdf"})),
        event("user.message", json!({"content": "Keep going", "isAutopilotContinuation": true})),
        event("assistant.message", json!({"content": "Yes", "reasoningText": "Hm", "toolRequests": [call]})),
        event("assistant.reasoning", json!({"content": "Hm"})),
        event("tool.execution_start", call.clone()),
        event(
            "tool.execution_complete",
            json!({"success": true, "shellExecution": {"exitCode": 2}, "result": {"content": "no"}}),
        ),
        event("tool.user_requested", json!({"arguments": {"command": "pwd"}})),
        event("session.error", json!({"message": "400 no"})),
    ]);
    let expected = [
        (Prompt, "Look"),
        (Thinking, "Hm"),
        (Reply, "Yes"),
        (ToolCall, "ls"),
        (ToolResult, "no"),
        (UserCommand, "! pwd"),
        (Notice, "400 no"),
    ];
    assert_eq!(found.said(), expected);
    assert!(found.messages[4].1.failed);
}

#[test]
fn records_and_compactions_count_and_then_totals_do_not() {
    let compaction = event("session.compaction_complete", json!({"compactionTokensUsed": counts(2)}));
    assert_usage(
        &session(vec![event("session.usage_record", json!({"usage": counts(1)})), compaction, shutdown(1)]),
        &[1, 2],
    );
}

#[test]
fn older_totals_count_once_whether_or_not_they_carry_across_a_resume() {
    let reply = |times: i64| event("assistant.message", json!({"outputTokens": 50 * times}));
    assert_usage(&session(vec![reply(1), shutdown(1), reply(2), shutdown(3), shutdown(3)]), &[1, 2]);
    assert_usage(&session(vec![reply(1), shutdown(1), reply(2), shutdown(2)]), &[1, 2]);
    assert_usage(&session(vec![reply(1)]), &[]);
    let is_partial = |events| session(events).facts.contains(&Fact::Unrecorded(Figure::Tokens));
    assert!(is_partial(vec![reply(1), reply(2), shutdown(2)]) && !is_partial(vec![reply(1), reply(2), shutdown(3)]));
}

#[test]
fn a_diff_counts_only_for_an_edit_that_succeeded() {
    let diff = json!({"detailedContent": "\ndiff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1,2 @@\n-a\n+b\n+c\n"});
    let results = [
        json!({"success": true, "result": diff}),
        json!({"success": true, "result": diff, "fileEdits": [{"kind": "edit"}]}),
        json!({"success": false, "result": diff, "fileEdits": [{"kind": "edit"}]}),
        json!({"success": true, "toolTelemetry": {"metrics": {"linesAdded": 4, "linesRemoved": 3}}}),
    ];
    assert_eq!(session(results.map(|data| event("tool.execution_complete", data)).into()).edits(), [(2, 1), (4, 3)]);
}

#[test]
fn a_subagent_is_a_session_of_its_own() {
    let context = json!({"cwd": "/app", "branch": "main", "repository": "ada/app", "repositoryHost": "git.example"});
    let found = session(vec![
        event("session.start", json!({"context": context})),
        event("assistant.message", json!({"toolRequests": [{"toolCallId": "c", "name": "task"}]})),
        of_subagent("subagent.started", json!({"toolCallId": "c"})),
        of_subagent("user.message", json!({"content": "List them", "source": "agent-one"})),
        of_subagent("subagent.completed", json!({"toolCallId": "c"})),
    ]);
    assert_eq!(found.said()[1], (Task, "List them"));
    assert_eq!((&found.messages[0].0, &found.messages[1].0), (&None, &Some(SessionName::new("child"))));
    let [cwd, branch, remote] = ["/app", "main", "https://git.example/ada/app"].map(|text| Some(text.to_owned()));
    let start = Start { cwd, branch, remote };
    let expected = [
        Fact::Start(start.clone()),
        Fact::Start(start),
        Fact::Parent(Relation::Subagent, "one".to_owned()),
        Fact::Assigns { call: found.messages[0].1.key, subagent: "child".to_owned() },
    ];
    assert_eq!(found.facts, expected);
    assert_eq!(Copilot.resume("child", EVENTS), None);
    assert_eq!(Copilot.resume("one", EVENTS).unwrap().command, ["copilot", "--resume", "one"]);
}

#[test]
fn a_fork_names_its_parent_and_leaves_it_its_subagents() {
    let [parent, fork] = [1, 2].map(|number| format!("0198c0de-0000-4000-8000-00000000000{number}"));
    let info = |message: String| event("session.info", json!({"infoType": "fork", "message": message}));
    let found = session(vec![
        json!({"type": "session.start", "timestamp": "2026-01-03T00:00:00Z"}),
        of_subagent("user.message", json!({"content": "List them", "source": format!("agent-{parent}")})),
        info(format!("Forked from \"A (b)\" ({parent}) as \"A (fork)\" ({fork}).")),
        info(format!("Forked this session into \"C\" ({fork}).")),
    ]);
    assert_eq!(
        found.facts[1..],
        [Fact::Parent(Relation::Subagent, parent.clone()), Fact::Parent(Relation::Fork, parent)]
    );
}

#[test]
fn the_title_is_read_in_each_form_that_yaml_gives_it() {
    let facts = |yaml| read_file(&Copilot, "session-state/one/workspace.yaml", yaml).facts;
    let title = |rank, text: &str| [Fact::Title(rank, text.to_owned())];
    assert_eq!(
        facts("client_name: cli\r\nname: 'It''s: mine'\r\nuser_named: true\r\n"),
        title(TitleRank::Chosen, "It's: mine")
    );
    assert_eq!(facts("name: >-\n  A long\n  one\nuser_named: false\n"), title(TitleRank::Generated, "A long one"));
    assert_eq!(facts("summary_count: 0\nsummary: \"A \\\"b\\\"\"\n"), title(TitleRank::Generated, "A \"b\""));
    assert_eq!(facts("name: |-\n  A prompt\n  name: of two lines\n"), []);
}

#[test]
fn settings_and_working_state_are_not_kept() {
    let state =
        ["session.db", "inuse.7.lock", "rewind-file-snapshots/a.md"].map(|file| format!("session-state/one/{file}"));
    for other in state.iter().map(String::as_str).chain(["config.json", "mcp-config.json", "session-store.db"]) {
        assert_eq!(Copilot.classify(other), None, "{other}");
    }
    for kept in [EVENTS, "session-state/one.jsonl", "session-state/one/checkpoints/001.md"] {
        assert_eq!(Copilot.classify(kept).unwrap().session, Some(SessionName::new("one")));
    }
}

#[test]
fn a_workspace_without_times_still_tells_the_place() {
    let yaml = "cwd: /jam\nrepository: ada/jam\nbranch: main\n";
    let [cwd, branch, remote] = ["/jam", "main", "https://github.com/ada/jam"].map(|text| Some(text.to_owned()));
    let found = crate::testing::read_file(&Copilot, "session-state/s/workspace.yaml", yaml);
    assert_eq!(found.facts, [Fact::Start(Start { cwd, branch, remote })]);
}
