use serde_json::{Value, json};

use super::Qwen;
use crate::Kind::*;
use crate::testing::{Read, read, read_file};
use crate::{Fact, Harness, Relation, SessionName, Start, TitleRank, Tokens};

const CHAT: &str = "projects/-app/chats/one.jsonl";
const SUBAGENT: &str = "projects/-app/subagents/one/agent-explore-c1.jsonl";

/// Gives each line the fields that all have.
fn transcript(relative: &str, mut lines: Vec<Value>) -> Read {
    for (index, line) in lines.iter_mut().enumerate() {
        line["uuid"] = json!(format!("u{index}"));
        (line["cwd"], line["gitBranch"]) = (json!("/app"), json!("main"));
    }
    read(&Qwen, relative, &lines)
}

fn message(kind: &str, parts: Value) -> Value {
    json!({"type": kind, "message": {"parts": parts}})
}

fn system(subtype: &str, payload: Value) -> Value {
    json!({"type": "system", "subtype": subtype, "systemPayload": payload})
}

fn call(id: &str, name: &str, args: Value) -> Value {
    message("assistant", json!([{"functionCall": {"id": id, "name": name, "args": args}}]))
}

fn result(id: &str, response: Value, outcome: Value) -> Value {
    let parts = [json!({"functionResponse": {"id": id, "response": response}})];
    json!({"type": "tool_result", "message": {"role": "user", "parts": parts}, "toolCallResult": outcome})
}

#[test]
fn prompts_are_told_from_commands_notices_and_what_was_added_to_them() {
    let texts = |texts: &[&str]| Value::from_iter(texts.iter().map(|text| json!({"text": text})));
    let found = transcript(
        CHAT,
        vec![
            message("user", texts(&["Read @a", "\n--- Content from referenced files ---", "body"])),
            message("user", texts(&["Again", "<qwen:user-prompt-submit-context>\nhook"])),
            json!({"type": "user", "subtype": "mid_turn_user_message", "provenance": "real_user",
                "message": {"parts": texts(&["[Sent meanwhile] Stop"])}, "systemPayload": {"displayText": "Stop"}}),
            json!({"type": "user", "provenance": "system", "message": {"parts": texts(&["A task ended"])}}),
            system("slash_command", json!({"phase": "invocation", "rawCommand": "/compress"})),
            system("slash_command", json!({"phase": "result", "rawCommand": "/compress"})),
            system(
                "chat_compression",
                json!({"compressedHistory": [{"parts": texts(&["So far"])}, {"parts": texts(&["Ok"])}]}),
            ),
            system(
                "ui_telemetry",
                json!({"uiEvent": {"event.name": "qwen-code.api_error", "error_message": "400 no"}}),
            ),
            system("custom_title", json!({"customTitle": "Mine", "titleSource": "manual"})),
        ],
    );
    let expected = [
        (Prompt, "Read @a"),
        (Prompt, "Again"),
        (Prompt, "Stop"),
        (Notice, "A task ended"),
        (UserCommand, "/compress"),
        (Notice, "So far"),
        (Notice, "400 no"),
        (Title, "Mine"),
    ];
    assert_eq!(found.said(), expected);
    let start = Start { cwd: Some("/app".to_owned()), branch: Some("main".to_owned()), remote: None };
    assert_eq!(found.facts, [Fact::Start(start), Fact::Title(TitleRank::Chosen, "Mine".to_owned())]);
}

#[test]
fn output_includes_thoughts_from_any_provider_and_telemetry_adds_nothing() {
    let reply = |candidates| {
        let counts = json!({"promptTokenCount": 110, "cachedContentTokenCount": 100, "thoughtsTokenCount": 7,
            "candidatesTokenCount": candidates, "totalTokenCount": 160});
        json!({"type": "assistant", "model": "m", "message": {"parts": []}, "usageMetadata": counts})
    };
    let event = json!({"event.name": "qwen-code.api_response", "input_token_count": 110, "output_token_count": 50});
    let found = transcript(CHAT, vec![system("ui_telemetry", json!({"uiEvent": event})), reply(50), reply(43)]);
    let tokens = Tokens { input: 10, cache_read: 100, output: 50, ..Tokens::default() };
    let counted: Vec<_> = found.usage.iter().map(|(_, model, tokens)| (model.as_str(), *tokens)).collect();
    assert_eq!(counted, [("m", tokens); 2]);
}

#[test]
fn edits_count_from_the_diff_or_in_a_subagent_from_the_call() {
    let write = |id| call(id, "write_file", json!({"content": "a\nb\nc\n"}));
    let shown = json!({"status": "success", "resultDisplay": {"fileDiff": "--- a\n+++ a\n@@ -1,1 +1,2 @@\n a\n+b\n"}});
    let found = transcript(
        SUBAGENT,
        vec![
            message("user", json!([{"text": "Write it"}])),
            write("1"),
            result("1", json!({"output": "Wrote"}), shown),
            write("2"),
            result("2", json!({"error": "Denied"}), json!({})),
            write("3"),
            result("3", json!({"output": "Wrote"}), json!({})),
        ],
    );
    assert_eq!(found.edits(), [(1, 0), (3, 0)]);
    assert_eq!((found.said()[0], found.said()[4]), ((Task, "Write it"), (ToolResult, "Denied")));
    assert!(found.messages[4].1.failed);
    assert!(found.facts.contains(&Fact::Parent(Relation::Subagent, "one".to_owned())));
}

#[test]
fn a_fork_names_its_parent_and_its_copies_keep_their_keys() {
    let original = message("user", json!([{"text": "Hello"}]));
    let mut copy = original.clone();
    copy["forkedFrom"] = json!({"sessionId": "one", "messageUuid": "u0"});
    let fork = transcript("projects/-app/chats/two.jsonl", vec![copy, original.clone()]);
    assert_eq!(fork.messages.len(), 2);
    assert_eq!(fork.messages[0].1.key, transcript(CHAT, vec![original]).messages[0].1.key);
    assert!(fork.facts.contains(&Fact::Parent(Relation::Fork, "one".to_owned())));
}

#[test]
fn a_call_through_another_tool_has_its_real_name() {
    let found = transcript(CHAT, vec![call("1", "tool_call", json!({"name": "mcp__a__b", "arguments": {"q": "x"}}))]);
    assert_eq!((found.said(), found.messages[0].1.tool.as_deref()), (vec![(ToolCall, "q: x")], Some("mcp__a__b")));
}

#[test]
fn only_transcripts_and_the_details_of_subagents_are_kept() {
    for other in
        ["settings.json", "usage_record.jsonl", "projects/-app/chats/one.runtime.json", "projects/-app/memory/a.jsonl"]
    {
        assert_eq!(Qwen.classify(other), None, "{other}");
    }
    assert_eq!(Qwen.classify("projects/-other/chats/archive/one.jsonl"), Qwen.classify(CHAT));
    let details = SUBAGENT.replace(".jsonl", ".meta.json");
    for file in [SUBAGENT, &details] {
        assert_eq!(Qwen.classify(file).unwrap().session, Some(SessionName::within("explore-c1", "one")));
    }
    assert_eq!(read_file(&Qwen, &details, r#"{"description": "Look"}"#).said(), [(Title, "Look")]);
    assert_eq!(Qwen.resume("explore-c1", SUBAGENT), None);
}
