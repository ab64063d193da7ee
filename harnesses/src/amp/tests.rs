use serde_json::{Value, json};

use super::Amp;
use crate::testing::{Read, read};
use crate::{Fact, Harness, Key, Kind, Start, TitleRank};

fn thread(id: &str, messages: &[Value]) -> Read {
    read(&Amp, &format!("threads/{id}.json"), &[json!({"id": id, "created": 1, "messages": messages})])
}

fn said(role: &str, text: &str) -> Value {
    json!({"role": role, "content": [{"type": "text", "text": text}]})
}

fn keys(read: &Read) -> Vec<Key> {
    read.messages.iter().map(|(_, message)| message.key).collect()
}

#[test]
fn only_threads_are_kept() {
    assert!(Amp.classify("threads/T-1.json").is_some());
    for other in ["secrets.json", "history.jsonl", "threads/T-1.json.tmp", "threads/T-1/secrets.json"] {
        assert_eq!(Amp.classify(other), None);
    }
}

#[test]
fn a_stub_gives_its_place_and_title() {
    let tree = json!({"uri": "file:///my%20app", "repository": {"url": "u", "ref": "refs/heads/a/b"}});
    let read = read(&Amp, "threads/T-1.json", &[json!({"title": "Jam", "env": {"initial": {"trees": [tree]}}})]);
    let start = Start { cwd: Some("/my app".into()), branch: Some("a/b".into()), remote: Some("u".into()) };
    assert_eq!(read.facts, [Fact::Start(start), Fact::Title(TitleRank::Generated, "Jam".into())]);
}

#[test]
fn a_repeated_or_edited_prompt_is_another_message() {
    let turns =
        |second| [said("user", "Go"), said("assistant", "Done"), said("user", second), said("assistant", "Done")];
    let (before, after) = (thread("T-1", &turns("Go")), thread("T-1", &turns("Stop")));
    assert_eq!(before.said(), [(Kind::Prompt, "Go"), (Kind::Reply, "Done")].repeat(2));
    let same: Vec<_> = keys(&before).into_iter().zip(keys(&after)).map(|(one, other)| one == other).collect();
    assert_eq!(same, [true, true, false, false]);
    assert!(before.usage.is_empty());
}

#[test]
fn a_copy_has_the_keys_of_its_original_only_if_its_prompt_has_a_time() {
    let mut turn = [said("user", "Go"), said("assistant", "Done")];
    assert_ne!(keys(&thread("T-1", &turn))[1], keys(&thread("T-2", &turn))[1]);
    turn[0]["meta"] = json!({"sentAt": 5});
    assert_eq!(keys(&thread("T-1", &turn)), keys(&thread("T-2", &turn)));
}

#[test]
fn openai_models_write_no_cache() {
    let reply = |model| {
        let usage = json!({"model": model, "inputTokens": 0, "cacheCreationInputTokens": 70, "outputTokens": 5});
        json!({"role": "assistant", "content": [], "usage": usage})
    };
    let read = thread("T-1", &[reply("gpt-5"), reply("claude-opus-4-5")]);
    let inputs: Vec<_> = read.usage.iter().map(|(_, _, tokens)| (tokens.input, tokens.cache_write)).collect();
    assert_eq!(inputs, [(70, 0), (0, 70)]);
    assert_ne!(read.usage[0].0, read.usage[1].0);
}

#[test]
fn runs_give_output_failure_and_lines() {
    let ran = |tool: &str, input: Value, run: Value| {
        [
            json!({"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": tool, "input": input}]}),
            json!({"role": "user", "content": [{"type": "tool_result", "toolUseID": "c", "run": run}]}),
        ]
    };
    let edit = || json!({"old_str": "a", "new_str": "b"});
    let diff = "```diff\n--- f\n+++ f\n@@ -1,2 +1,2 @@\n-a\n-a\n+b\n+b\n```";
    let steps = [
        ran("Bash", json!({"cmd": "make"}), json!({"status": "done", "result": {"output": "oops", "exitCode": 2}})),
        ran("edit_file", edit(), json!({"status": "done", "result": {"diff": diff}})),
        ran("edit_file", edit(), json!({"status": "error", "error": {"message": "No match"}})),
        ran("edit_file", edit(), json!({"status": "blocked-on-user"})),
        ran("create_file", json!({"content": "1\n"}), json!({"status": "done", "result": "Created"})),
    ];
    let read = thread("T-1", &steps.concat());
    let results = read.messages.iter().skip(1).step_by(2).map(|(_, result)| (&*result.text, result.failed));
    let expected = [("oops", true), (diff, false), ("No match", true), ("", false), ("Created", false)];
    assert_eq!(results.collect::<Vec<_>>(), expected);
    assert_eq!(read.edits(), [(2, 2), (1, 0)]);
}

#[test]
fn a_thread_may_have_any_id() {
    assert!(Amp.classify("threads/t2.json").is_some() && Amp.classify("threads/.t2.json").is_none());
}
