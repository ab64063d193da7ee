use serde_json::{Value, json};

use super::*;
use crate::testing::{self, Read};
use crate::{Key, Kind, Relation, Start};

const PATH: &str = "conversations/c1/1-00000000000000aa.jsonl";

fn read(source: &str, lines: &[Value]) -> Read {
    testing::read(service(source).unwrap(), PATH, lines)
}

fn times(source: &str, lines: &[Value]) -> Vec<Option<i64>> {
    let mut parser = service(source).unwrap().parser(PATH, None).unwrap();
    lines.iter().map(|line| parser.parse(&line.to_string()).unwrap().time).collect()
}

fn start(remote: &str, branch: Option<&str>) -> Fact {
    Fact::Start(Start { cwd: None, branch: branch.map(str::to_owned), remote: Some(remote.to_owned()) })
}

#[test]
fn any_id_is_one_folder_and_names_its_file() {
    for (id, is_unfinished) in [("bc-1", false), ("../../a b/é.jsonl", true), ("..", false)] {
        let path = SnapshotPath { id: id.to_owned(), fetched: 17, stamp: Key(-5), is_unfinished };
        let relative = path.to_string();
        assert_eq!((relative.split('/').count(), relative.matches('.').count()), (3, 1));
        assert_eq!(SERVICES[0].classify(&relative).unwrap().name, id);
        assert_eq!(SnapshotPath::parse(&relative), Some(path));
    }
    for other in ["draft", "conversations/a/notes.jsonl", "conversations/a/b/1-aa.jsonl", "keys/a/1-aa.jsonl"] {
        assert_eq!(SERVICES[0].classify(other), None);
    }
}

#[test]
fn an_answer_of_many_lines_is_kept_as_one() {
    let value = serde_json::value::RawValue::from_string("{\r\n  \"b\": \" x\\n \",\n  \"a\": 1.50\n}".into()).unwrap();
    assert_eq!(Snapshot::about("message", &value).text, "{\"message\":{\"b\": \" x\\n \",\"a\": 1.50}}\n");
}

#[test]
fn times_come_as_seconds_milliseconds_or_text() {
    let of = |text| time(&serde_json::from_str(text).unwrap());
    for text in ["1790000000.5", "1790000000500", "\"1790000000.5\"", "\"2026-09-21T14:13:20.5Z\""] {
        assert_eq!(of(text), Some(1_790_000_000_500), "{text}");
    }
    assert_eq!(["0", "-1", "1e300", "null", "\"NaN\""].map(of), [None; 5]);
}

#[test]
fn cursors_messages_take_the_times_of_their_runs() {
    let at = |second: u8| format!("1970-01-01T00:00:{second:02}Z");
    let said = |id, kind, text| json!({"message": {"id": id, "type": kind, "text": text}});
    let lines = [
        json!({"agent": {"name": "Port", "createdAt": at(1), "updatedAt": at(9), "branchName": "cursor/port",
            "repos": [{"url": "github.com/example/app"}]}}),
        json!({"run": {"createdAt": at(5), "updatedAt": at(6)}}),
        json!({"run": {"createdAt": at(2), "updatedAt": at(3)}}),
        said("a", "user_message", "Again"),
        said("b", "assistant_message", "Done."),
        said("c", "user_message", "Again"),
        said("d", "assistant_message", "Done."),
        said("e", "user_message", "No run yet"),
    ];
    assert_eq!(times("cursor-cloud", &lines)[3..], [2000, 3000, 5000, 6000, 9000].map(Some));
    let read = read("cursor-cloud", &lines);
    let turn = [(Kind::Prompt, "Again"), (Kind::Reply, "Done.")];
    assert_eq!(read.said()[1..5], [turn, turn].concat());
    assert!(read.facts.contains(&start("https://github.com/example/app", Some("cursor/port"))));
}

#[test]
fn a_devin_session_that_another_started_has_a_task_and_no_prompt() {
    let said = |id, source, text| json!({"message": {"event_id": id, "source": source, "message": text}});
    let session = json!({"session": {"parent_session_id": "p1",
        "pull_requests": [{"pr_url": "https://github.com/example/app/pull/3"}]}});
    let read =
        read("devin-cloud", &[session, said("1", "user", "Do"), said("2", "devin", "Did"), said("3", "user", "More")]);
    assert_eq!(read.said(), [(Kind::Task, "Do"), (Kind::Reply, "Did"), (Kind::Prompt, "More")]);
    assert!(read.facts.contains(&Fact::Parent(Relation::Subagent, "p1".into())));
    assert!(read.facts.contains(&start("https://github.com/example/app", None)));
}

#[test]
fn jules_shows_its_first_prompt_and_each_patch_once() {
    let patch = json!({"changeSet": {"gitPatch": {"unidiffPatch": "+port"}}});
    let command = json!({"bashOutput": {"command": "make", "output": "no rule", "exitCode": 2}});
    let steps = json!([{"title": "Look", "description": "At the config"}, {"title": "Fix"}]);
    let activities = [
        json!({"name": "1", "userMessaged": {"userMessage": "Fix it"}}),
        json!({"name": "2", "planGenerated": {"plan": {"steps": steps}}}),
        json!({"name": "3", "planApproved": {}}),
        json!({"name": "4", "progressUpdated": {"title": "Edited"}, "artifacts": [patch, command]}),
        json!({"name": "5", "userMessaged": {"userMessage": "Fix it"}}),
        json!({"name": "6", "sessionFailed": {"reason": "Out of time"},
            "artifacts": [patch, {"media": {"mimeType": "image/png", "data": "AAAA"}}]}),
    ];
    let context = json!({"source": "sources/github/example/app", "githubRepoContext": {"startingBranch": "main"}});
    let mut lines = vec![json!({"session": {"prompt": "Fix it", "sourceContext": context}})];
    lines.extend(activities.map(|activity| json!({"activity": activity})));
    let read = read("jules", &lines);
    let expected = [
        (Kind::Prompt, "Fix it"),
        (Kind::Reply, "1. Look\nAt the config\n2. Fix"),
        (Kind::Reply, "Edited"),
        (Kind::ToolResult, "+port"),
        (Kind::ToolResult, "$ make\nno rule"),
        (Kind::Prompt, "Fix it"),
        (Kind::Notice, "Out of time"),
        (Kind::ToolResult, ""),
    ];
    assert_eq!(read.said(), expected);
    assert_eq!((read.messages[4].1.failed, read.messages[7].1.images), (true, 1));
    assert!(read.facts.contains(&start("https://github.com/example/app", Some("main"))));
}

#[test]
fn a_copilot_call_that_is_logged_twice_counts_once_and_set_up_not_at_all() {
    let chunk = |delta| json!({"log": {"id": "r1", "choices": [{"delta": delta}]}});
    let call = |id, name, arguments| json!([{"id": id, "function": {"name": name, "arguments": arguments}}]);
    let lines = [
        json!({"session": {"error": {"message": "Cancelled"}}}),
        chunk(json!({"content": "Cloned", "tool_calls": call("s", "run_setup", "{}")})),
        chunk(json!({"role": "assistant", "content": "Testing."})),
        chunk(json!({"reasoning_text": "Why", "tool_calls": call("t", "bash", r#"{"command":"make test"}"#)})),
        chunk(json!({"reasoning_text": "Why", "content": "ok", "tool_calls": call("t", "bash", "{}")})),
        json!({"log": "[DONE]"}),
    ];
    let read = read("copilot-cloud", &lines);
    let expected = [
        (Kind::Notice, "Cancelled"),
        (Kind::Reply, "Testing."),
        (Kind::Thinking, "Why"),
        (Kind::ToolCall, "make test"),
        (Kind::ToolResult, "ok"),
    ];
    assert_eq!(read.said(), expected);
    let result = &read.messages[4].1;
    assert_eq!((result.tool.as_deref(), result.call_id.as_deref()), (Some("bash"), Some("t")));
    assert_eq!(read.facts, [Fact::Unrecorded(Figure::Lines)]);
}

#[test]
fn a_copilot_call_without_ids_counts_once_each_time_that_it_is_made() {
    let calls = json!([{"function": {"name": "bash", "arguments": r#"{"command":"make"}"#}}]);
    let chunk = |output| json!({"log": {"choices": [{"delta": {"reasoning_text": "Why", "content": output, "tool_calls": calls}}]}});
    let read = read("copilot-cloud", &[None, Some("failed"), None, Some("ok")].map(chunk));
    let run = |output| [(Kind::Thinking, "Why"), (Kind::ToolCall, "make"), (Kind::ToolResult, output)];
    assert_eq!(read.said(), [run("failed"), run("ok")].concat());
}

#[test]
fn a_codex_turn_shows_each_reply_and_diff_once() {
    let text = |text| json!([{"content_type": "text", "text": text}]);
    let logged = |role, part| json!({"author": {"role": role}, "content": {"parts": [part]}});
    let lines = [
        json!({"current_user_turn": {"id": "u", "input_items": [{"role": "user", "content": text("Fix it")},
            {"role": "system", "content": text("Be brief")}]}}),
        json!({"current_assistant_turn": {"id": "a", "error": {"code": "APPLY_FAILED"},
            "worklog": {"messages": [logged("assistant", "Looking."), logged("system", "Rules"), logged("assistant", "Done.")]},
            "output_items": [{"content": text("Done.")}, {"type": "pr", "output_diff": {"diff": "+port"}}]}}),
        json!({"current_diff_task_turn": {"id": "d", "output_items": [{"type": "output_diff", "diff": "+port"}]}}),
    ];
    let expected = [
        (Kind::Prompt, "Fix it"),
        (Kind::Reply, "Looking."),
        (Kind::Reply, "Done."),
        (Kind::ToolResult, "+port"),
        (Kind::Notice, "APPLY_FAILED"),
    ];
    assert_eq!(read("codex-cloud", &lines).said(), expected);
}
