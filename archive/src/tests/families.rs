//! Forks and subagents copy their parents' messages, and each message must count once.

use hansard_harnesses::Relation;
use proptest::prelude::*;

use super::*;

struct Member {
    /// Under the home folder.
    path: PathBuf,
    text: String,
    id: String,
    parent: Option<(Relation, String)>,
    /// The word in its own prompt.
    word: String,
    truth: hansard_tests::Totals,
}

impl Member {
    fn new(format: Format, seed: u64, turns: usize) -> Member {
        let scratch = Scratch::new();
        let mut transcript = scratch.transcript(format, seed);
        (0..turns).for_each(|number| turn(&mut transcript, &format!("{seed}x{number}")));
        let text = String::from_utf8(transcript.take_unsaved()).unwrap();
        let path = transcript.path().strip_prefix(scratch.home()).unwrap().to_owned();
        Member {
            path,
            text,
            id: transcript.id().to_owned(),
            parent: None,
            word: format!("asked{seed}x0"),
            truth: transcript.totals(),
        }
    }

    /// A Claude Code fork of `parent` as it was when it held `history`. Older releases leave no mark.
    fn claude_fork(parent: &Member, history: &str, seed: u64, marked: bool) -> Member {
        let own = Member::new(Format::Claude, seed, 1);
        let mark = if marked { format!(r#""requestSessionId":"{}","#, parent.id) } else { String::new() };
        let copy = |line: &str| {
            let mark = if line.contains("requestSessionId") { "" } else { &mark };
            line.replace(&format!(r#""sessionId":"{}""#, parent.id), &format!(r#"{mark}"sessionId":"{}""#, own.id))
        };
        let text = history.split_inclusive('\n').map(copy).collect::<String>() + &own.text;
        Member { text, parent: Some((Relation::Fork, parent.id.clone())), ..own }
    }

    /// A side question, which replays its parent's history.
    fn claude_subagent(parent: &Member, seed: u64) -> Member {
        let mut own = Member::new(Format::Claude, seed, 1);
        own.truth.user_messages = 0;
        let text = (parent.text.clone() + &own.text)
            .replace(&own.id, &parent.id)
            .replace(r#""isSidechain":false"#, r#""isSidechain":true"#);
        let (id, path) =
            (format!("agent-a{seed}"), parent.path.with_extension("").join(format!("subagents/agent-a{seed}.jsonl")));
        Member { path, text, id, parent: Some((Relation::Subagent, parent.id.clone())), ..own }
    }

    fn codex_fork(parent: &Member, history: &str, seed: u64) -> Member {
        let own = Member::new(Format::CodexLegacy, seed, 1);
        let (header, rest) = own.text.split_once('\n').unwrap();
        let header = header.replace(r#""cwd""#, &format!(r#""forked_from_id":"{}","cwd""#, parent.id));
        Member { text: format!("{header}\n{history}{rest}"), parent: Some((Relation::Fork, parent.id.clone())), ..own }
    }
}

/// Each parent goes on after it is forked.
fn family(marked: bool) -> Vec<Member> {
    let claude = Member::new(Format::Claude, 1, 3);
    let fork = Member::claude_fork(&claude, &Member::new(Format::Claude, 1, 2).text, 2, marked);
    let grandchild = Member::claude_fork(&fork, &fork.text, 3, marked);
    let subagent = Member::claude_subagent(&claude, 4);
    let codex = Member::new(Format::CodexLegacy, 5, 2);
    let codex_fork = Member::codex_fork(&codex, &Member::new(Format::CodexLegacy, 5, 1).text, 6);
    let codex_grandchild = Member::codex_fork(&codex_fork, &codex_fork.text, 7);
    vec![claude, fork, grandchild, subagent, codex, codex_fork, codex_grandchild]
}

fn assert_true_figures(scratch: &Scratch, family: &[Member]) {
    for member in family {
        let session = scratch.session(&member.id);
        let tokens = session.tokens.unwrap();
        let found = (
            session.user_messages,
            session.tool_calls.unwrap(),
            session.lines_removed.unwrap(),
            tokens.output as u64,
            tokens.cache_read as u64,
        );
        let truth = member.truth;
        assert_eq!(
            found,
            (truth.user_messages, truth.tool_calls, truth.lines_removed, truth.tokens.output, truth.tokens.cache_read),
            "{}",
            member.word
        );
        assert_eq!(session.relation.zip(session.parent), member.parent, "{}", member.word);
        assert!(session.title.unwrap().ends_with(&member.word));
        assert_eq!(scratch.find(&member.word), [member.id.as_str()]);
    }
    let outputs: u64 = family.iter().map(|member| member.truth.tokens.output).sum();
    assert_eq!(scratch.archive().totals().unwrap().totals.tokens.unwrap().output as u64, outputs);
}

proptest! {
    #![proptest_config(seeded(16))]

    /// Each file arrives in two parts, and all the parts in any order.
    #[test]
    fn figures_are_the_same_in_every_import_order_and_after_a_rebuild(
        marked in any::<bool>(),
        order in Just((0..7).chain(0..7).collect::<Vec<usize>>()).prop_shuffle(),
        cut in 0.0..1.0,
        imports_after in prop::collection::vec(prop::bool::weighted(0.7), 14),
    ) {
        let (family, mut scratch, mut at_once) = (family(marked), Scratch::new(), Scratch::new());
        for (step, index) in order.iter().enumerate() {
            let bytes = family[*index].text.as_bytes();
            let end = if order[..step].contains(index) { bytes.len() } else { (bytes.len() as f64 * cut) as usize };
            write(&scratch.home().join(&family[*index].path), &bytes[..end]);
            if imports_after[step] {
                scratch.import();
            }
        }
        scratch.import();
        assert_true_figures(&scratch, &family);

        family.iter().for_each(|member| write(&at_once.home().join(&member.path), &member.text));
        at_once.import();
        prop_assert_eq!(scratch.contents(), at_once.contents());
        scratch.rebuild();
        assert_true_figures(&scratch, &family);
        prop_assert_eq!(scratch.contents(), at_once.contents());
    }
}

#[test]
fn a_fork_holds_its_copies_until_the_parent_arrives() {
    let (family, mut scratch) = (family(true), Scratch::new());
    write(&scratch.home().join(&family[1].path), &family[1].text);
    scratch.import();
    assert_eq!(scratch.find(&family[0].word), [family[1].id.as_str()]);
    assert_eq!(scratch.session(&family[1].id).user_messages, 3);

    write(&scratch.home().join(&family[0].path), &family[0].text);
    scratch.import();
    assert_true_figures(&scratch, &family[..2]);
}

#[test]
fn a_rebuild_of_recent_sessions_gives_the_same_figures() {
    let (family, mut scratch) = (family(false), Scratch::new());
    family.iter().for_each(|member| write(&scratch.home().join(&member.path), &member.text));
    scratch.import();
    let (before, since) = (scratch.contents(), scratch.session(&family[6].id).updated_at.unwrap());
    scratch.writer().reset_since(since).unwrap();
    assert_eq!(scratch.archive().status().unwrap().files_to_refresh, 1);
    scratch.catch_up();
    assert_eq!(scratch.contents(), before);
    assert_true_figures(&scratch, &family);
}

#[test]
fn unrelated_sessions_that_say_the_same_things_both_count() {
    let mut scratch = Scratch::new();
    for (format, seed) in Format::ALL.into_iter().chain(Format::ALL).zip(1..) {
        scratch.transcript(format, seed).prompt("continue").reply("ok").prompt("continue").reply("ok").save();
    }
    scratch.import();
    assert!(
        scratch.contents().sessions.iter().all(|(session, messages)| session.user_messages == 2 && messages.len() == 4)
    );
    assert_eq!(scratch.find("continue").len(), 6);
}

#[test]
fn a_codex_subagent_with_a_sealed_task_gets_it_from_its_parent_where_that_can_be_read() {
    let line = |kind: &str, payload: serde_json::Value| {
        format!("{}\n", serde_json::json!({"timestamp": "2026-09-01T10:00:00Z", "type": kind, "payload": payload}))
    };
    let id = |number: u32| format!("00000000-0000-4000-8000-{number:012}");
    let mut scratch = Scratch::new();
    let path = |number| scratch.home().join(format!(".codex/sessions/rollout-2026-{}.jsonl", id(number)));
    let (parent_path, mut parent) = (path(0), line("session_meta", serde_json::json!({"id": id(0)})));
    for (number, asked, received) in [
        (1, "Count the quokkas", "gAAAAsealed"),
        (2, "gAAAAsealed", "gAAAAsealed"),
        (3, "Feed the tapir", "Feed the tapir"),
    ] {
        let arguments = serde_json::json!({"task_name": "helper", "message": asked}).to_string();
        parent += &line(
            "response_item",
            serde_json::json!({"type": "function_call", "name": "spawn_agent", "call_id": number.to_string(), "arguments": arguments}),
        );
        let item =
            serde_json::json!({"type": "SubAgentActivity", "id": number.to_string(), "agent_thread_id": id(number)});
        parent += &line("event_msg", serde_json::json!({"type": "item_completed", "item": item}));
        let content = serde_json::json!([{"text": "Payload:\n"}, {"encrypted_content": received}]);
        let child = line("session_meta", serde_json::json!({"id": id(number), "parent_thread_id": id(0)}))
            + &line("response_item", serde_json::json!({"type": "agent_message", "content": content}))
            + &line("event_msg", serde_json::json!({"type": "agent_message", "message": "Done."}));
        write(&path(number), child);
    }
    scratch.import();
    write(&parent_path, parent);
    scratch.import();
    let tasks = |number| {
        let (archive, session) = (scratch.archive(), scratch.session(&id(number)));
        let messages = archive.messages(&session, false).unwrap().map(Result::unwrap);
        messages
            .filter(|message| message.kind == hansard_harnesses::Kind::Task)
            .map(|message| message.text)
            .collect::<Vec<_>>()
    };
    assert_eq!(tasks(1), ["message: Count the quokkas\ntask_name: helper"]);
    assert_eq!((tasks(2).len(), tasks(3)), (0, vec!["Payload:\nFeed the tapir".to_owned()]));
    assert_eq!(scratch.find("quokkas"), [id(1), id(0)]);
    let contents = scratch.contents();
    scratch.rebuild();
    assert_eq!(scratch.contents(), contents);
}
