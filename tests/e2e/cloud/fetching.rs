//! What is fetched, and what becomes of it.

use std::fs;

use serde_json::json;

use super::server::Response;
use super::*;

#[test]
fn every_page_is_archived_and_then_only_what_has_changed() {
    for service in Service::ALL {
        // Copilot's pages are full until the last.
        let count = if service == Service::Copilot { 51 } else { 5 };
        let (sandbox, server) = (Sandbox::new(), serve(service, count));
        let printed = enable(&sandbox, &server, KEY).success();
        assert!(printed.contains(&format!("{}: imported {count} conversations.", service.source())), "{printed}");
        assert_eq!(ids(&sandbox), server.take_fetched());
        assert_eq!(sandbox.search("answer0talk000").native_ids(), ["talk000"]);
        let session = &sessions(&sandbox)[0];
        assert_eq!((&session["source"], &session["title"]), (&service.source().into(), &"About talk000".into()));
        assert_eq!(session["tool_calls"].is_null(), service != Service::Copilot, "{session}");
        assert!(session["lines_added"].is_null() && session["tokens"].is_null() && session["updated_at"].is_string());

        assert!(refresh(&sandbox).success().contains("nothing new"));
        assert_eq!(server.take_fetched(), [""; 0], "{service:?}");

        // The oldest is on the last page, and its messages come to fill several.
        for _ in 0..2 {
            server.state().conversations[0].add_turn();
            assert!(refresh(&sandbox).success().contains("imported 1 conversation."));
            assert_eq!(server.take_fetched(), ["talk000"]);
        }
        let expected = server.state().conversations[0].messages.clone();
        assert_eq!(said(&sandbox, "talk000"), expected, "{service:?}");
        assert_eq!(sessions(&sandbox)[0]["user_messages"], 3);

        assert_eq!(spooled(&sandbox), [""; 0].map(PathBuf::from));
        let before = sessions(&sandbox);
        fs::remove_dir_all(sandbox.hansard_home().join("archive/derived")).unwrap();
        sandbox.run(&["rebuild"]).success();
        assert_eq!((sessions(&sandbox), said(&sandbox, "talk000")), (before, expected));
        refresh(&sandbox).success();
        assert_eq!(server.take_fetched(), [""; 0], "{service:?}");
    }
}

#[test]
fn empty_replies_never_replace_what_is_archived() {
    for service in Service::ALL {
        let (sandbox, server) = archived(service, 1);
        let before = (sessions(&sandbox), said(&sandbox, "talk000"));
        let whole = {
            let conversations = &mut server.state().conversations;
            conversations[0].add_turn();
            conversations.push(Conversation::new(1));
            let whole = conversations.clone();
            conversations.iter_mut().for_each(|conversation| conversation.messages.clear());
            whole
        };
        let changes_nothing = || {
            assert!(refresh(&sandbox).success().contains("nothing new"), "{service:?}");
            assert_eq!((sessions(&sandbox), said(&sandbox, "talk000")), before);
        };
        changes_nothing();
        for (is_everywhere, status, body) in [(false, 200, ""), (false, 200, "{}"), (false, 404, ""), (true, 200, "{}")]
        {
            server.interfere(move |request| {
                (is_everywhere || request.path.contains("talk")).then(|| Response::new(status, body))
            });
            changes_nothing();
        }

        // The list is as it was, and the messages are asked for again all the same.
        server.interfere(|_| None);
        server.state().conversations = whole.clone();
        refresh(&sandbox).success();
        for conversation in whole {
            assert_eq!(said(&sandbox, &conversation.id), conversation.messages, "{service:?}");
        }
    }
}

#[test]
fn a_conversation_that_shrinks_or_is_deleted_stays_whole() {
    for service in Service::ALL {
        let (sandbox, server) = archived(service, 2);
        server.state().conversations[0].add_turn();
        refresh(&sandbox).success();
        let mut expected = {
            let conversations = &mut server.state().conversations;
            conversations.pop();
            conversations[0].updated += 1;
            let expected = conversations[0].messages.clone();
            conversations[0].messages.truncate(2);
            expected
        };
        refresh(&sandbox).success();
        let mut kept = said(&sandbox, "talk000");
        kept.sort();
        expected.sort();
        assert_eq!((kept, ids(&sandbox).len()), (expected, 2), "{service:?}");
    }
}

#[test]
fn devin_takes_other_peoples_sessions_only_when_asked() {
    let (sandbox, server) = (Sandbox::new(), serve(Service::Devin, 3));
    server.state().conversations[1].user = "user-grace";
    let without_user = ["cloud", "enable", "devin", "--url", &server.url(), "--org", services::ORGANIZATION];
    assert!(with_input(&sandbox, &without_user, KEY).failure().contains("--user"));
    assert!(server.state().requests.is_empty());

    enable(&sandbox, &server, KEY).success();
    assert_eq!(server.take_fetched(), ["talk000", "talk002"]);
    assert_eq!(ids(&sandbox), ["talk000", "talk002"]);
    with_input(&sandbox, &[&without_user[..], &["--user", "everyone"]].concat(), KEY).success();
    assert_eq!(ids(&sandbox).len(), 3);
}

#[test]
fn what_cannot_be_imported_yet_waits_privately_and_in_order() {
    let (sandbox, server) = archived(Service::Codex, 1);
    sandbox.run(&["config", "set", "imports.freeSpaceReserveMb", "1000000"]).success();
    server.state().conversations[0].add_turn();
    refresh(&sandbox).failure();
    let [file] = &spooled(&sandbox)[..] else { panic!("{:?}", spooled(&sandbox)) };
    let modes: Vec<_> = file.ancestors().take(5).map(mode).collect();
    assert_eq!(modes, [0o600, 0o700, 0o700, 0o700, 0o700]);

    server.state().conversations[0].add_turn();
    sandbox.run(&["config", "unset", "imports.freeSpaceReserveMb"]).success();
    refresh(&sandbox).success();
    let expected = server.state().conversations[0].messages.clone();
    assert_eq!((said(&sandbox, "talk000"), spooled(&sandbox).len()), (expected, 0));
}

#[test]
fn a_forgotten_or_excluded_conversation_is_neither_kept_nor_fetched_again() {
    let (sandbox, server) = archived(Service::Cursor, 2);
    sandbox.run(&["forget", "talk000", "--yes"]).success();
    sandbox.run(&["exclude", "add", "example/app"]).success();
    server.state().conversations[0].add_turn();
    server.state().conversations.push(Conversation::new(2));
    server.take_fetched();
    for fetched in [&["talk002"][..], &[]] {
        refresh(&sandbox).success();
        assert_eq!(server.take_fetched(), fetched);
    }
    assert_eq!(ids(&sandbox), ["talk001"]);
    for word in ["answer0talk000", "answer0talk002"] {
        assert_eq!(sandbox.places_that_hold(word), Vec::<PathBuf>::new(), "{word}");
    }
}

#[test]
fn a_jules_session_without_activities_is_archived_and_asked_for_again() {
    for status in [200, 404] {
        let (sandbox, server) = (Sandbox::new(), serve(Service::Jules, 1));
        server.interfere(move |request| request.path.contains("talk").then(|| Response::new(status, "{}")));
        enable(&sandbox, &server, KEY).success();
        assert_eq!(said(&sandbox, "talk000"), ["ask0talk000"]);
        assert!(refresh(&sandbox).success().contains("nothing new"));
        server.interfere(|_| None);
        refresh(&sandbox).success();
        assert_eq!(said(&sandbox, "talk000"), ["ask0talk000", "answer0talk000"]);
    }
}

#[test]
fn a_patch_among_a_jules_sessions_outputs_comes_last() {
    let (sandbox, server) = (Sandbox::new(), serve(Service::Jules, 1));
    let mut entry = Service::Jules.entry(&server.state().conversations[0]);
    entry["outputs"] = json!([{"pullRequest": {}}, {"changeSet": {"gitPatch": {"unidiffPatch": "+quince"}}}]);
    server.interfere(move |request| (request.path == "sessions").then(|| Response::json(json!({"sessions": [entry]}))));
    enable(&sandbox, &server, KEY).success();
    assert_eq!(said(&sandbox, "talk000"), ["ask0talk000", "answer0talk000", "+quince"]);
    assert_eq!(sandbox.search("quince").native_ids(), ["talk000"]);
}

#[test]
fn codex_turns_without_ids_or_times_count_once_each() {
    let (sandbox, server) = (Sandbox::new(), serve(Service::Codex, 0));
    enable(&sandbox, &server, KEY).success();
    let polls = [
        ("Fix the port", Some("Done."), 1),
        ("continue", None, 1),
        ("continue", Some("Two."), 2),
        ("continue", Some("Three."), 3),
        ("continue", Some("Three."), 3),
    ];
    for (updated, (prompt, reply, prompts)) in (1_790_000_400..).zip(polls) {
        server.interfere(move |request| {
            let items = |text: &str| json!([{"type": "message", "content": [{"content_type": "text", "text": text}]}]);
            Some(Response::json(match request.path.as_str() {
                "wham/tasks/list" => {
                    json!({"items": [{"id": "t1", "created_at": 1_790_000_000, "updated_at": updated}]})
                }
                _ => json!({"current_user_turn": {"input_items": items(prompt)},
                    "current_assistant_turn": {"output_items": reply.map(items)}}),
            }))
        });
        refresh(&sandbox).success();
        let session = &sessions(&sandbox)[0];
        assert_eq!(session["user_messages"], prompts);
        let started: jiff::Timestamp = session["started_at"].as_str().unwrap().parse().unwrap();
        assert_eq!(started.as_second(), 1_790_000_000);
        assert!(said(&sandbox, "t1").contains(&prompt.to_owned()));
    }
}
