use serde_json::{Value, json};

use super::Antigravity;
use crate::Kind::*;
use crate::testing::{read, read_file, read_stored};
use crate::{Fact, Figure, Harness, Layout, OpenStore, Relation, SessionName, Tokens, records_in};

const FULL: &str = "brain/c1/.system_generated/logs/transcript_full.jsonl";
const CLIPPED: &str = "brain/c1/.system_generated/logs/transcript.jsonl";
const OTHER_ID: &str = "00000000-0000-4000-8000-00000000000a";

fn step(source: &str, kind: &str, content: &str) -> Value {
    json!({"source": source, "type": kind, "status": "DONE", "created_at": "1970-01-01T00:01:40Z", "content": content})
}

fn with(mut step: Value, name: &str, value: Value) -> Value {
    step[name] = value;
    step
}

fn prompt(text: &str) -> Value {
    let content =
        format!("<USER_REQUEST>\n{text}\n</USER_REQUEST>\n<ADDITIONAL_METADATA>\nNoon\n</ADDITIONAL_METADATA>");
    step("USER_EXPLICIT", "USER_INPUT", &content)
}

fn calls(calls: &[(&str, Value)]) -> Value {
    let calls = calls.iter().map(|(name, args)| json!({"name": name, "args": args}));
    with(step("MODEL", "PLANNER_RESPONSE", ""), "tool_calls", calls.collect())
}

fn result(text: &str) -> Value {
    step("MODEL", "GENERIC", &format!("Created At: then\nCompleted At: now\n{text}"))
}

fn numbered(steps: &[Value]) -> Vec<Value> {
    steps.iter().enumerate().map(|(index, step)| with(step.clone(), "step_index", (2 * index).into())).collect()
}

#[test]
fn only_conversations_are_accepted_and_usage_competes_with_no_transcript() {
    let info = |path| Antigravity.describe(path).map(|info| (info.layout, info.rank));
    assert_eq!([FULL, CLIPPED].map(info), [Some((Layout::Whole, 3)), Some((Layout::Whole, 2))]);
    assert_eq!(info("conversations/c1.db.rows/c1.jsonl"), Some((Layout::Lines, 0)));
    assert_eq!(info("conversations/c1.pb"), Some((Layout::Opaque, 0)));
    for path in ["antigravity-oauth-token", "mcp_config.json", "conversations/c1.db-wal", "brain/c1/scratch/a.md"] {
        assert_eq!(info(path), None, "{path}");
    }
    assert!(Antigravity.skips("brain/c1/scratch") && !Antigravity.skips("brain/c1/.system_generated/tasks"));
    assert!(Antigravity.classify("history.jsonl").unwrap().is_shared);
}

#[test]
fn a_turn_shows_without_what_the_program_added() {
    let steps = numbered(&[
        prompt("Go"),
        step("SYSTEM", "CONVERSATION_HISTORY", ""),
        with(
            calls(&[("run_command", json!({"CommandLine": "make", "toolAction": "Making"}))]),
            "thinking",
            "Hm".into(),
        ),
        result("\n\t\t\t\tThe command failed with exit code: 2\n\t\t\t\tOutput:\n\t\t\t\tno\n\n"),
        step("SYSTEM", "SYSTEM_MESSAGE", "<SYSTEM_MESSAGE>Mind the rules</SYSTEM_MESSAGE>"),
        step("SYSTEM", "CHECKPOINT", "So far"),
        step("MODEL", "PLANNER_RESPONSE", "Done"),
        prompt("Go"),
    ]);
    let read = read(&Antigravity, FULL, &steps);
    let (call, report) = ("CommandLine: make", "The command failed with exit code: 2\nOutput:\nno");
    assert_eq!(read.said()[..4], [(Prompt, "Go"), (Thinking, "Hm"), (ToolCall, call), (ToolResult, report)]);
    assert_eq!(read.said()[4..], [(Notice, "So far"), (Reply, "Done"), (Prompt, "Go")]);
    assert!(read.messages[3].1.failed && read.usage.is_empty());
}

#[test]
fn results_pair_with_calls_in_order_and_a_rejected_edit_counts_nothing() {
    let write = |content| ("write_to_file", json!({"CodeContent": content}));
    let diff = "[diff_block_start]\n@@ -1,2 +1,2 @@\n-- a\n+- b\n - c\n[diff_block_end]\n- not in it";
    let mut steps = numbered(&[
        calls(&[write("1\n"), ("view_file", json!({})), write("1\n2\n"), ("multi_replace_file_content", json!({}))]),
        with(step("SYSTEM", "ERROR_MESSAGE", "Error invalid"), "error", "Bad path".into()),
        result(diff),
        result("Created"),
        result(diff),
        step("SYSTEM", "ERROR_MESSAGE", "Out of quota"),
    ]);
    steps.insert(2, with(steps[2].clone(), "status", "RUNNING".into()));
    let read = read(&Antigravity, FULL, &steps);
    assert_eq!((read.edits(), read.messages.len()), (vec![(2, 0), (1, 1)], 9));
    assert_eq!([read.said()[4], read.said()[8]], [(ToolResult, "Bad path"), (Notice, "Out of quota")]);
}

#[test]
fn the_lesser_transcript_is_decoded_twice_and_a_clipped_edit_is_unknown() {
    let write = calls(&[("write_to_file", json!({"CodeContent": "\"a\\nb\"", "Overwrite": "false"}))]);
    let clipped = with(write.clone(), "truncated_fields", json!(["tool_calls"]));
    let lesser = read(&Antigravity, CLIPPED, &numbered(&[write.clone(), result("Made"), clipped, result("Made")]));
    assert_eq!((lesser.said()[0].1, lesser.edits()), ("CodeContent: a\nb\nOverwrite: false", vec![(2, 0)]));
    assert_eq!(lesser.facts, [Fact::Unrecorded(Figure::Lines)]);
    assert_eq!(read(&Antigravity, FULL, &[write]).said()[0].1, "CodeContent: \"a\\nb\"\nOverwrite: false");
}

#[test]
fn a_step_after_a_rewind_is_another_message() {
    let first = with(prompt("Go"), "step_index", 0.into());
    let again = with(first.clone(), "created_at", "1970-01-01T00:09:00Z".into());
    assert_eq!(read(&Antigravity, FULL, &[first, again]).messages.len(), 2);
}

#[test]
fn a_subagent_and_its_parent_name_each_other() {
    let created = result(&format!("Created the following subagents:\n{{\n  \"conversationId\": \"{OTHER_ID}\"\n}}"));
    let letter = format!("<SYSTEM_MESSAGE>\n[Message] timestamp=now sender={OTHER_ID} content=Look\n</SYSTEM_MESSAGE>");
    let letter = step("SYSTEM", "SYSTEM_MESSAGE", &letter);
    let both = calls(&[("invoke_subagent", json!({})), ("view_file", json!({}))]);
    let parent = read(&Antigravity, FULL, &numbered(&[prompt("Go"), both, created.clone(), created, letter.clone()]));
    let assigns = Fact::Assigns { call: parent.messages[1].1.key, subagent: OTHER_ID.into() };
    assert_eq!(parent.facts[1..3], [assigns, Fact::Parent(Relation::Subagent, "c1".into())]);
    assert_eq!(parent.said()[5], (Notice, "Look"));
    let child = read(&Antigravity, FULL, &[letter]);
    assert_eq!(child.said(), [(Task, "Look")]);
    assert_eq!(child.facts, [Fact::Parent(Relation::Subagent, OTHER_ID.into())]);
}

#[test]
fn the_history_explains_a_first_prompt_of_the_same_text_and_time() {
    let Fact::FolderAlias(alias) = read(&Antigravity, FULL, &[prompt("Go")]).facts.remove(0) else { panic!() };
    let explains = |text, time| {
        let line = json!({"display": text, "timestamp": time, "workspace": "/jam"});
        let wanted = Fact::AliasOf { alias: alias.clone(), folder: "/jam".into() };
        read(&Antigravity, "history.jsonl", &[line]).facts.contains(&wanted)
    };
    assert!(explains("Go", 100_900) && explains("Go", 95_000));
    assert!(!explains("Stop", 100_000) && !explains("Go", 160_000));
}

#[test]
fn side_files_give_named_conversations_their_folders() {
    let line = json!({"display": "Go", "timestamp": 1, "workspace": "/jam", "conversationId": "c2"}).to_string();
    let latest = "{\r\n \"/other\": \"c1\",\r\n \"/jam\": \"c2\"\r\n}";
    for (path, text) in [("history.jsonl", line.as_str()), ("cache/last_conversations.json", latest)] {
        let mut parser = Antigravity.parser(path, None).unwrap();
        let last = records_in(&mut *parser, text.as_bytes()).unwrap().pop().unwrap();
        let record = parser.parse(&text[last]).unwrap();
        assert_eq!((record.session, record.facts), (Some(SessionName::new("c2")), vec![Fact::started_in("/jam")]));
    }
}

#[test]
fn a_task_log_follows_the_transcript_and_documents_stand_in_for_one() {
    let (log, document) = ("brain/c1/.system_generated/tasks/task-3.log", "brain/c1/task.md");
    for (path, rank, unknown_figures) in [(log, 0, 0), (document, 1, 2)] {
        let (read, info) = (read_file(&Antigravity, path, "Some text"), Antigravity.classify(path).unwrap());
        assert_eq!(read.said(), [(ToolResult, "Some text")]);
        assert_eq!((info.rank, read.facts.len()), (rank, unknown_figures));
        assert!(Antigravity.classify(FULL).unwrap().name < info.name);
    }
}

#[test]
fn tokens_come_from_the_database_and_nothing_else_does() {
    let (home, path) = (tempfile::tempdir().unwrap(), "conversations/c1.db");
    std::fs::create_dir(home.path().join("conversations")).unwrap();
    let db = rusqlite::Connection::open(home.path().join(path)).unwrap();
    let schema = "CREATE TABLE gen_metadata (idx, data); CREATE TABLE steps (idx, metadata);
                  INSERT INTO steps VALUES (2, x'0a020807')";
    db.execute_batch(schema).unwrap();
    let field = |tag: &[u8], content: &[u8]| [tag, &[content.len() as u8], content].concat();
    let generation = |usage: &[u8], name: Vec<u8>| {
        let request = [field(&[0x0a], b"the prompt"), field(&[0x22], usage), field(&[0x9a, 1], b"slug"), name];
        [field(&[0x0a], &request.concat()), field(&[0x12], &[2, 3])].concat()
    };
    let generations = [
        Some(generation(&[0x10, 0xac, 0x02, 0x18, 20, 0x28, 7, 0x48, 5], field(&[0xaa, 1], b"Name"))),
        Some(generation(&[0x18, 1], Vec::new())),
        Some(generation(&[], Vec::new())),
        Some(vec![0x0a, 0xff, 0xff]),
        None,
    ];
    for (index, data) in generations.iter().enumerate() {
        db.execute("INSERT INTO gen_metadata VALUES (?, ?)", (index, data)).unwrap();
    }
    let read = read_stored(&Antigravity, home.path(), path, "c1");
    let usage: Vec<_> = read.usage.iter().map(|(_, model, tokens)| (model.as_str(), *tokens)).collect();
    let tokens = |input, cache_read, output| Tokens { input, cache_read, output, ..Tokens::default() };
    assert_eq!(usage, [("Name", tokens(300, 7, 20)), ("slug", tokens(0, 0, 1))]);
    let rows = OpenStore::new(Antigravity.store(path).unwrap(), home.path().join(path)).export("c1").unwrap();
    let rows = String::from_utf8(rows).unwrap();
    assert!(rows.contains("\"seconds\":7") && !rows.contains("prompt") && !rows.contains(&hex::encode("prompt")));
}

#[test]
fn a_log_gives_the_folder_of_a_conversations_project_and_nothing_else() {
    let (root, log) = (tempfile::TempDir::new().unwrap(), "log/cli-1.log");
    let put = |path: &str, text: String| {
        std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
        std::fs::write(root.path().join(path), text).unwrap();
    };
    let project = json!({"projectResources": {"resources": [{"gitFolder": {"folderUri": "file:///my%20jam"}}]}});
    put("config/projects/p1.json", project.to_string());
    let lines =
        format!("I a.go:1] Conversation using project ID: p1\nhush\nI a.go:2] Created conversation {OTHER_ID}\n");
    put("cli/log/cli-1.log", lines);
    let home = root.path().join("cli");
    assert_eq!(read_stored(&Antigravity, &home, log, OTHER_ID).facts, [Fact::started_in("/my jam")]);
    let rows = OpenStore::new(Antigravity.store(log).unwrap(), home.join(log)).export(OTHER_ID).unwrap();
    assert!(!String::from_utf8(rows).unwrap().contains("hush"));
}
