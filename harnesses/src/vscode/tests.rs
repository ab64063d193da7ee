use serde_json::{Value, json};

use super::VsCode;
use crate::testing::{Read, read, read_file};
use crate::{Fact, Figure, Harness, Kind, TitleRank};

const DOCUMENT: &str = "workspaceStorage/ab/chatSessions/s.json";
const LOG: &str = "workspaceStorage/ab/chatSessions/s.jsonl";

fn request(id: &str, text: &str, response: Value) -> Value {
    json!({"requestId": id, "timestamp": 5, "message": {"text": text}, "response": response})
}

fn document(requests: &[Value]) -> Read {
    read(&VsCode, DOCUMENT, &[json!({"creationDate": 1, "requests": requests})])
}

fn terminal() -> Value {
    let data = json!({
        "commandLine": {"original": "make"},
        "terminalCommandOutput": {"text": "oops"},
        "terminalCommandState": {"exitCode": 2},
    });
    json!({"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolSpecificData": data})
}

fn rounds() -> Value {
    let call = json!({"id": "c1", "name": "run_in_terminal", "arguments": "{\"command\": \"make\"}"});
    let tree =
        json!({"node": {"children": [{"text": "oops"}, {"children": [{"text": "more", "lineBreakBefore": true}]}]}});
    json!({"metadata": {
        "toolCallRounds": [{"response": "", "toolCalls": [call]}, {"response": "It fails.", "toolCalls": []}],
        "toolCallResults": {"c1": {"content": [{"value": tree}]}},
        "promptTokens": 900,
        "outputTokens": 9,
    }})
}

#[test]
fn only_chats_are_walked_and_kept() {
    for other in [
        "settings.json",
        "globalStorage/state.vscdb",
        "workspaceStorage/ab/state.vscdb",
        "workspaceStorage/ab/x/s.json",
    ] {
        assert_eq!(VsCode.classify(other), None);
    }
    assert_eq!(
        VsCode.classify(LOG).unwrap(),
        VsCode.classify("globalStorage/emptyWindowChatSessions/s.jsonl").unwrap()
    );
    let folders = ["workspaceStorage/ab", "workspaceStorage/ab/chatSessions", "workspaceStorage/ab/redhat.java"];
    assert_eq!(folders.map(|folder| VsCode.skips(folder)), [false, false, true]);
}

#[test]
fn a_workspace_names_its_folder() {
    let facts = |opened| read(&VsCode, "workspaceStorage/ab/workspace.json", &[opened]).facts;
    let alias = [Fact::AliasOf { alias: "ab".into(), folder: "/my app".into() }];
    assert_eq!(facts(json!({"folder": "file:///my%20app"})), alias);
    assert_eq!(facts(json!({"workspace": "file:///my%20app/all.code-workspace"})), alias);
    assert_eq!(facts(json!({"workspace": "file:///Code/Workspaces/1/workspace.json"})), []);
}

#[test]
fn parts_are_joined_into_replies() {
    let response = json!([
        {"kind": "thinking", "value": "Hm."},
        {"value": "See "},
        {"kind": "inlineReference", "inlineReference": {"path": "/a.c"}},
        {"value": " first."},
        terminal(),
        {"kind": "toolInvocationSerialized", "toolId": "read", "subAgentInvocationId": "u0"},
        {"value": "\n```\n"}, {"kind": "textEditGroup"}, {"value": "\n```\n"},
    ]);
    let read = document(&[request("a", "Why?", response)]);
    let expected = [
        (Kind::Prompt, "Why?"),
        (Kind::Thinking, "Hm."),
        (Kind::Reply, "See `/a.c` first."),
        (Kind::ToolCall, "make"),
        (Kind::ToolResult, "oops"),
    ];
    assert_eq!(read.said(), expected);
    assert!(read.messages[4].1.failed);
    assert_eq!(read.facts, [Fact::Unrecorded(Figure::Lines), Fact::FolderAlias("ab".into())]);
}

#[test]
fn rounds_take_the_place_of_parts_under_the_same_keys() {
    let mut request = request("a", "Build", json!([terminal(), {"value": "It f"}]));
    let running = document(std::slice::from_ref(&request));
    request["result"] = rounds();
    let finished = document(&[request]);
    let expected = [
        (Kind::Prompt, "Build"),
        (Kind::ToolCall, "make"),
        (Kind::ToolResult, "oops\nmore"),
        (Kind::Reply, "It fails."),
    ];
    assert_eq!(finished.said(), expected);
    let keys = |read: &Read| read.messages.iter().map(|(_, message)| message.key).collect::<Vec<_>>();
    assert_eq!(keys(&running), keys(&finished));
}

#[test]
fn a_failed_request_keeps_what_was_shown() {
    let mut request = request("a", "Build", json!([{"value": "Half"}]));
    request["result"] = rounds();
    request["result"]["errorDetails"] = json!({"message": "Canceled"});
    assert_eq!(
        document(&[request]).said(),
        [(Kind::Prompt, "Build"), (Kind::Reply, "Half"), (Kind::Notice, "Canceled")]
    );
}

#[test]
fn buttons_and_slash_commands_are_no_prompts() {
    let [mut button, mut slash] = [request("a", "Continue", json!([])), request("b", "/fix it", json!([]))];
    (button["confirmation"], slash["slashCommand"]) = ("Continue".into(), json!({"name": "fix"}));
    assert_eq!(document(&[button, slash]).said(), [(Kind::Notice, "Continue"), (Kind::UserCommand, "/fix it")]);
}

#[test]
fn a_log_is_replayed_and_keeps_rewound_requests() {
    let log = [
        json!({"kind": 0, "v": {"requests": [request("a", "One", json!([{"value": "Kept."}, {"value": "Cut."}]))]}}),
        json!({"kind": 2, "k": ["requests", 0, "response"], "i": 1, "v": [terminal()]}),
        json!({"kind": 2, "k": ["requests"], "v": [request("b", "Two", json!([{"value": "Rewound."}]))]}),
        json!({"kind": 2, "k": ["requests"], "i": 1}),
        json!({"kind": 2, "k": ["requests"], "v": [request("c", "Two", json!([]))]}),
        json!({"kind": 1, "k": ["requests", 1, "result"], "v": rounds()}),
        json!({"kind": 3, "k": ["requests", 1, "result"]}),
        json!({"kind": 2, "k": ["requests", 1, "response"], "v": [{"value": "Last."}]}),
        json!({"kind": 2, "k": ["requests", 9, "response"], "v": [{"value": "Nowhere."}]}),
        json!({"kind": 1, "k": ["inputState", "inputText"], "v": "Unsent"}),
        json!({"kind": 1, "k": ["customTitle"], "v": "Jam"}),
    ];
    let text = log.map(|line| format!("{line}\r\n")).concat() + "\n{\"kind\": 2, \"k\": [\"req";
    let read = read_file(&VsCode, LOG, &text);
    let expected = [
        (Kind::Title, "Jam"),
        (Kind::Prompt, "One"),
        (Kind::Reply, "Kept."),
        (Kind::ToolCall, "make"),
        (Kind::ToolResult, "oops"),
        (Kind::Prompt, "Two"),
        (Kind::Reply, "Rewound."),
        (Kind::Prompt, "Two"),
        (Kind::Reply, "Last."),
    ];
    assert_eq!(read.said(), expected);
    assert!(read.facts.contains(&Fact::Title(TitleRank::Chosen, "Jam".into())));
}

#[test]
fn parts_need_no_kind_and_rounds_without_replies_only_repeat_them() {
    let parts = json!([{"toolId": "read", "toolCallId": "c"}, {"value": "See "}, {"inlineReference": {"path": "/a"}}]);
    let mut request = request("a", "Why?", parts);
    request["result"] = json!({"metadata": {"toolCallRounds": [{"toolCalls": [{"id": "c", "name": "read"}]}]}});
    assert_eq!(document(&[request]).said(), [(Kind::Prompt, "Why?"), (Kind::ToolCall, ""), (Kind::Reply, "See `/a`")]);
}

#[test]
fn tokens_count_unless_a_request_called_the_model_several_times() {
    let [mut resolved, mut plain, mut long] = ["a", "b", "c"].map(|id| request(id, "Go", json!([])));
    resolved["result"] = json!({"metadata": {"promptTokens": 900, "outputTokens": 9, "resolvedModel": "real"}});
    (plain["result"], plain["modelId"]) = (json!({"metadata": {"promptTokens": 7, "outputTokens": 1}}), "asked".into());
    long["result"] = rounds();
    let read = document(&[resolved.clone(), plain]);
    let usage: Vec<_> = read.usage.iter().map(|(_, model, it)| (&**model, it.input, it.output)).collect();
    assert_eq!(usage, [("real", 900, 9), ("asked", 7, 1)]);
    let unknown = Fact::Unrecorded(Figure::Tokens);
    assert!(!read.facts.contains(&unknown) && document(&[resolved, long]).facts.contains(&unknown));
}
