//! The MCP server, as agents call it.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use hansard_tests::mcp::{Recall, values};
use hansard_tests::{Format, Sandbox, Transcript, wait_until};
use serde_json::{Value, json};

use crate::projects::session_in;

const BUDGET: usize = 12_000;

/// As Codex calls: with the session's id in each request.
fn recall(sandbox: &Sandbox, folder: &str, session: Option<&Transcript>) -> Recall {
    let folder = sandbox.write(format!("{folder}/file"), "").parent().unwrap().to_owned();
    let mut recall = Recall::start(sandbox.hansard(&["mcp"]).current_dir(folder), "codex-mcp-client");
    recall.meta = json!({ "threadId": session.map(Transcript::id) });
    recall
}

fn id(sandbox: &Sandbox, session: &Transcript) -> String {
    sandbox.session(session.id()).unwrap().id
}

fn sections(sandbox: &Sandbox, project: &str) -> Value {
    let overview: Value = sandbox.run(&["projects", "show", project, "--json"]).json();
    let sections = overview["sections"].as_array().unwrap();
    assert_eq!(
        overview["conversations"],
        sections.iter().map(|section| section["count"].as_u64().unwrap()).sum::<u64>()
    );
    let ids = |section: &Value| {
        section["conversations"].as_array().unwrap().iter().map(|one| one["native_id"].clone()).collect()
    };
    let filled = sections.iter().filter(|section| section["count"] != 0);
    filled.map(|section| (section["standing"].as_str().unwrap().to_owned(), Value::Array(ids(section)))).collect()
}

#[test]
fn a_hit_is_read_in_pages_that_are_masked_within_the_budget_and_leave_nothing_out() {
    let sandbox = Sandbox::new();
    let (mut session, key) = (sandbox.transcript(Format::Claude), format!("sk-ant-api03-{}", "aB3".repeat(30)));
    (0..40).for_each(|turn| {
        _ = session.prompt(&format!("ask{turn}. {}", "é ".repeat(300))).reply(&format!("\x1b[2Jsay{turn}."))
    });
    let output = format!("{} medlar {key} {} quince", "before ".repeat(3000), "after ".repeat(3000));
    session.command("make", &output).reply("Done.").save();
    sandbox.write(".claude/CLAUDE.md", format!("Plant medlar trees with {key}"));
    sandbox.import();
    sandbox.run(&["memory", "backup"]).success();
    let mut recall = recall(&sandbox, "app", None);
    let mut call = |tool, arguments| {
        let answer = recall.call(tool, arguments);
        assert!(answer.chars().count() <= BUDGET && !answer.contains("aB3aB3") && !answer.contains('\x1b'), "{answer}");
        answer
    };

    let found = call("search", json!({ "query": "medlar", "project": "", "agent": null }));
    let ([session, memory], at) = (values(&found, "id").try_into().unwrap(), values(&found, "at")[0]);
    assert!(call("read", json!({ "id": memory })).contains("Plant medlar trees with [masked]"));
    let around = call("read", json!({ "id": session, "at": at, "find": "MEDLAR" }));
    assert!(around.contains("say39.") && around.contains("medlar [masked]"), "{around}");
    let (mut rest, number) = (around.clone(), values(&around, "from")[0].parse::<i64>().unwrap());
    while let Some(skip) = values(&rest, "skip").first() {
        rest = call("read", json!({ "id": session, "from": number, "skip": skip.parse::<u64>().unwrap() }));
    }
    assert!(rest.contains("after  quince"), "{rest}");

    let (mut all, mut from) = (String::new(), 1);
    while !all.ends_with("That is the end.") {
        let page = call("read", json!({ "id": session, "from": from }));
        from = values(&page, "from").last().map_or(0, |next| next.parse().unwrap());
        all += &page;
    }
    (0..40).for_each(|turn| {
        assert_eq!(
            [format!("ask{turn}."), format!("say{turn}.")].map(|word| all.matches(&word).count().min(2)),
            [1 + usize::from(turn == 0), 1]
        )
    });
}

#[test]
fn pages_of_a_search_have_each_session_once() {
    let sandbox = Sandbox::new();
    (0..45)
        .for_each(|_| _ = sandbox.transcript(Format::Codex).prompt(&format!("medlar {}", "pear ".repeat(200))).save());
    sandbox.import();
    let (mut recall, mut seen, mut offset) = (recall(&sandbox, "app", None), Vec::new(), Some(0));
    while let Some(start) = offset {
        let page = recall.call("search", json!({ "query": "medlar", "limit": 1000, "offset": start }));
        assert!(page.chars().count() <= BUDGET);
        seen.extend(values(&page, "id").into_iter().map(str::to_owned));
        offset = values(&page, "offset").first().map(|next| next.parse::<u64>().unwrap());
    }
    assert_eq!((seen.len(), BTreeSet::from_iter(&seen).len()), (45, 45));
}

#[test]
fn neither_earlier_recall_nor_the_caller_crowds_out_the_source() {
    let sandbox = Sandbox::new();
    let mut source = sandbox.transcript(Format::Claude);
    (0..50).for_each(|_| _ = source.prompt("Go on").reply("Going."));
    source.command("make", &format!("{} the timeout of medlar is 9", "noise ".repeat(200))).save();
    sandbox.import();
    let earlier = recall(&sandbox, "app", None).call("search", json!({ "query": "medlar timeout" }));
    for format in Format::ALL.into_iter().cycle().take(30) {
        let mut echo = sandbox.transcript(format);
        echo.prompt("medlar timeout")
            .command("hansard search medlar timeout", &earlier)
            .reply("The medlar timeout is 9.")
            .save();
    }
    let mut own = sandbox.transcript(Format::Codex);
    own.prompt("medlar timeout").save();
    sandbox.import();
    for _ in 0..2 {
        let (mut recall, own_id) = (recall(&sandbox, "app", Some(&own)), id(&sandbox, &own));
        let found = recall.call("search", json!({ "query": "medlar timeout", "limit": 20 }));
        assert!(values(&found, "id")[0] == id(&sandbox, &source) && !found.contains(&own_id), "{found}");
        assert!(recall.call("search", json!({ "query": "medlar timeout", "include_own": true })).contains(&own_id));
        fs::remove_dir_all(sandbox.hansard_home().join("archive/derived/index")).unwrap();
        sandbox.import();
    }
}

#[test]
fn a_cleared_conversation_is_no_longer_the_caller_s_own() {
    let sandbox = Sandbox::new();
    let first = session_in(&sandbox, "app");
    sandbox.import();
    let mut recall = Recall::start(sandbox.hansard(&["mcp"]).env("CLAUDE_CODE_SESSION_ID", first.id()), "claude-code");
    assert!(recall.call("search", json!({ "query": "quince" })).contains("No matches"));
    session_in(&sandbox, "app");
    sandbox.import();
    assert_eq!(values(&recall.call("search", json!({ "query": "quince" })), "id"), [id(&sandbox, &first)]);
}

#[test]
fn reports_and_pins_put_each_conversation_in_one_group() {
    let sandbox = Sandbox::new();
    let mut sessions = [(); 5].map(|()| session_in(&sandbox, "app"));
    for (session, status) in sessions.iter().zip(["done", "blocked", "working"]) {
        recall(&sandbox, "app", Some(session)).call("report_status", json!({ "status": status, "note": "Which pot?" }));
    }
    // This agent does not say which session it is, so only its transcript can.
    let receipt = recall(&sandbox, "app", None).call("report_status", json!({ "status": "needs_review" }));
    sessions[3].command("report", &receipt).save();
    sandbox.import();
    let ids = sessions.each_ref().map(|session| session.id().to_owned());
    assert_eq!(
        sections(&sandbox, "app"),
        json!({ "waiting": [ids[3], ids[1]], "working": [ids[2]], "resolved": [ids[0]], "recent": [ids[4]] })
    );
    assert!(recall(&sandbox, "app", None).call("recent_work", json!({})).contains("blocked: Which pot?"));

    sandbox.run(&["projects", "pin", &ids[0]]).success();
    sessions[1].prompt("The red one").save();
    sandbox.import();
    sandbox.run(&["rebuild"]).success();
    assert_eq!(
        sections(&sandbox, "app"),
        json!({ "pinned": [ids[0]], "waiting": [ids[3]], "working": [ids[2]], "recent": [ids[1], ids[4]] })
    );
    assert_eq!(sandbox.all_jobs().iter().filter(|job| job.kind == "notify").count(), 2);

    sandbox.run(&["forget", "--yes", &ids[0], &ids[1], &ids[2]]).success();
    assert_eq!(sandbox.places_that_hold("Which pot?"), [] as [std::path::PathBuf; 0]);
}

#[test]
fn a_board_is_its_project_s_own_and_is_read_in_pages() {
    let sandbox = Sandbox::new();
    let author = session_in(&sandbox, "app");
    sandbox.import();
    let (mut here, mut elsewhere) = (recall(&sandbox, "app", Some(&author)), recall(&sandbox, "new", None));
    (0..5).for_each(|post| {
        drop(here.call("post_to_board", json!({ "text": format!("note{post} {}", "x".repeat(7000)) })))
    });
    sandbox.run(&["projects", "post", "--project", "app", "DB_PASSWORD=hunter2hunter2"]).success();
    assert!(elsewhere.call("read_board", json!({})).contains("no posts"));
    let (mut all, mut before) = (String::new(), Some(0));
    while let Some(number) = before {
        let page = elsewhere.call("read_board", json!({ "project": "app", "before": number }));
        before = values(&page, "before").first().map(|number| number.parse::<i64>().unwrap());
        all += &page;
    }
    assert!(
        (0..5).all(|post| all.matches(&format!("note{post}")).count() == 1) && all.contains(&id(&sandbox, &author))
    );
    assert!(all.contains("DB_PASSWORD=[masked]") && sandbox.places_that_hold("hunter2").is_empty());
}

#[test]
fn a_bad_call_gets_an_error_that_names_the_cause() {
    let sandbox = Sandbox::new();
    let mut recall = recall(&sandbox, "app", None);
    assert_eq!(recall.request("tools/list", json!({}))["tools"].as_array().unwrap().len(), 7);
    for (tool, arguments, cause) in [
        ("search", json!({}), "query"),
        ("search", json!({ "query": "?!" }), "no word"),
        ("search", json!({ "query": "a", "sinse": "1d" }), "sinse"),
        ("search", json!({ "query": "a", "since": "soon" }), "`since` is no time"),
        ("search", json!({ "query": "a", "agent": "nobody" }), "unknown source"),
        ("search", json!({ "query": "a ".repeat(3000) }), "limit is 2000"),
        ("read", json!({ "id": "f00" }), "no session or memory"),
        ("recent_work", json!({ "project": "nothing" }), "no project"),
        ("blame", json!({ "path": "." }), "is a folder"),
        ("report_status", json!({ "status": "tired" }), "needs_review"),
        ("post_to_board", json!({ "text": " " }), "empty"),
        ("post_to_board", json!({ "text": "x".repeat(8001) }), "limit is 8000"),
        ("rm", json!({}), "read_board"),
    ] {
        let error = recall.try_call(tool, arguments).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    assert!(recall.call("search", json!({ "query": "a" })).contains("No matches"));
}

#[test]
fn sessions_share_the_watcher_s_host_and_go_on_without_it() {
    let sandbox = Sandbox::new();
    let (mut one, mut other) = (recall(&sandbox, "app", None), recall(&sandbox, "app", None));
    let (watcher, mut session) = (sandbox.start_watcher(), sandbox.transcript(Format::Claude));
    let host = || sandbox.run(&["recall", "status", "--json"]).json::<Value>()["host"]["pid"].as_u64();
    let socket = sandbox.hansard_home().join("run/recall.sock");
    wait_until("the socket is there", || socket.exists());
    assert_eq!((host(), socket.metadata().unwrap().permissions().mode() & 0o777), (None, 0o600));
    let mut finds_next = |recall: &mut Recall, word: &str| {
        session.prompt(word).save();
        if !sandbox.watcher_status().running {
            sandbox.import();
        }
        wait_until("recall finds it", || {
            recall.call("search", json!({ "query": word })).contains(&format!("«{word}»"))
        });
    };
    finds_next(&mut one, "medlar");
    let first = host().expect("a call starts the host");
    sandbox.run(&["rebuild"]).success();
    finds_next(&mut other, "quince");
    assert_eq!(host(), Some(first));
    if cfg!(target_os = "linux") {
        let archive = sandbox.hansard_home().join("archive").to_string_lossy().into_owned();
        wait_until("the idle host has let go of the archive", || {
            let files = std::fs::read_dir(format!("/proc/{first}/fd")).unwrap().flatten();
            !files.filter_map(|file| file.path().read_link().ok()).any(|path| path.starts_with(&archive))
                && !std::fs::read_to_string(format!("/proc/{first}/maps")).unwrap().contains(&archive)
        });
    }

    hansard_tests::run(sandbox.command("kill").args(["-9", &first.to_string()])).success();
    finds_next(&mut one, "damson");
    wait_until("a new host answers", || {
        !one.call("search", json!({ "query": "damson" })).is_empty() && host().is_some_and(|pid| pid != first)
    });
    watcher.kill();
    wait_until("the host has ended with its watcher", || host().is_none());
    finds_next(&mut other, "bullace");
}
