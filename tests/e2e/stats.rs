//! Figures by day, project, agent, model and tool, and their cost.

use std::fs;

use hansard_tests::corpus::{Corpus, Plan};
use hansard_tests::{Format, Opening, Sandbox, Tokens, Transcript, run};
use jiff::Timestamp;
use serde_json::{Value, json};

fn stats(sandbox: &Sandbox, zone: &str, arguments: &[&str]) -> Value {
    run(sandbox.hansard(&["stats", "--json"]).args(arguments).env("TZ", zone)).json()
}

fn groups(stats: &Value, figure: &str) -> Value {
    let groups = stats["groups"].as_array().unwrap().iter();
    groups
        .map(|group| (group["name"].as_str().unwrap().to_owned(), group.pointer(figure).cloned().unwrap_or_default()))
        .collect()
}

fn starting(sandbox: &Sandbox, time: &str) -> Transcript {
    Transcript::new(sandbox.home(), Opening { started: Some(time.parse().unwrap()), ..Opening::new(Format::Claude) })
}

#[test]
fn a_session_that_runs_past_midnight_is_in_both_local_days() {
    let sandbox = Sandbox::new();
    // Records are 250 ms apart, so the second prompt is the first after midnight in Kathmandu.
    starting(&sandbox, "2026-03-01T18:14:59.3Z")
        .prompt("One")
        .reply("1")
        .prompt("Two")
        .edit("a", "x\n", "y\nz\n")
        .reply("2")
        .save();
    sandbox.import();
    let days = stats(&sandbox, "<+0545>-5:45", &["--by", "day"]);
    for (figure, expected) in [
        ("/conversations", [1, 1]),
        ("/user_messages", [1, 1]),
        ("/tokens/output", [89, 178]),
        ("/lines_added", [0, 2]),
    ] {
        assert_eq!(groups(&days, figure), json!({ "2026-03-01": expected[0], "2026-03-02": expected[1] }), "{figure}");
    }
    assert_eq!(days["conversations"], 1);
    assert_eq!(groups(&stats(&sandbox, "UTC", &["--by", "day"]), "/user_messages"), json!({ "2026-03-01": 2 }));
    assert_eq!(stats(&sandbox, "<+0545>-5:45", &["--since", "2026-03-02"])["tokens"]["output"], 178);
    assert_eq!(groups(&stats(&sandbox, "UTC", &["--by", "tool"]), "/lines_added"), json!({ "Edit": 2 }));
}

#[test]
fn every_breakdown_and_every_cut_in_time_adds_up_to_the_whole() {
    let sandbox = Sandbox::new();
    let corpus = Corpus::write(sandbox.home(), &Plan::history(2_000_000, 200_000, 5));
    sandbox.import();
    let whole = stats(&sandbox, "UTC", &[]);
    let of_messages = ["/user_messages", "/tool_calls", "/lines_added", "/lines_removed"];
    let of_requests = ["/tokens/input", "/tokens/cache_read", "/tokens/cache_write", "/tokens/output", "/cost_usd"];
    let all = [&of_messages[..], &of_requests].concat();
    let adds_up = |parts: &[Value], figures: &[&str], what: &str| {
        for figure in figures {
            let sum: f64 = parts.iter().filter_map(|part| part.pointer(figure)?.as_f64()).sum();
            let expected = whole.pointer(figure).and_then(Value::as_f64).filter(|total| *total > 0.0).expect(figure);
            assert!((sum - expected).abs() < 1e-4, "{figure} by {what}: {sum} is not {expected}");
        }
    };
    for (by, figures) in
        [("day", &all[..]), ("project", &all), ("agent", &all), ("model", &of_requests), ("tool", &of_messages[1..])]
    {
        let broken_down = stats(&sandbox, "EST5EDT", &["--by", by]);
        assert_eq!(broken_down["sources"], whole["sources"], "{by}");
        adds_up(broken_down["groups"].as_array().unwrap(), figures, by);
    }
    let mut rng = fastrand::Rng::with_seed(3);
    for session in corpus.sessions.iter().take(8) {
        let cut = session.transcript.time().as_millisecond() - rng.i64(0..8000);
        let [before, from] = [cut - 1, cut].map(|time| Timestamp::from_millisecond(time).unwrap().to_string());
        let parts = [stats(&sandbox, "UTC", &["--until", &before]), stats(&sandbox, "UTC", &["--since", &from])];
        adds_up(&parts, &all, &from);
    }
}

#[test]
fn cost_follows_the_price_of_the_day_and_of_the_prompt_and_is_never_zero_for_want_of_one() {
    let sandbox = Sandbox::new();
    let (short, long) =
        (Tokens { input: 100_000, output: 1000, ..Tokens::default() }, Tokens { input: 300_000, ..Tokens::default() });
    let mut files = Vec::new();
    for (day, model) in [("2026-03-01", "house-model"), ("2026-04-01", "house-model"), ("2026-04-02", "mystery")] {
        let mut session = starting(&sandbox, &format!("{day}T12:00:00Z"));
        session.prompt("Go").usage(short).reply("Short").usage(long).reply("Long").save();
        files.push((session.path().to_owned(), model));
    }
    for (file, model) in files {
        fs::write(&file, fs::read_to_string(&file).unwrap().replace("claude-sonnet-4-5", model)).unwrap();
    }
    sandbox.import();
    let unpriced = stats(&sandbox, "UTC", &[]);
    assert_eq!((&unpriced["cost_usd"], &unpriced["unpriced"]), (&Value::Null, &json!(["house-model", "mystery"])));
    let shown = sandbox.run(&["stats"]).success();
    assert!(shown.contains("unpriced") && !shown.contains('$'), "{shown}");

    let price = |extra: &str, input| format!("[[house-model]]\n{extra}\ninput = {input}\noutput = 10\n");
    let prices = [
        price("", 1),
        price("above = 200000", 2),
        price("since = 2026-03-15", 5),
        price("since = 2026-03-15\nabove = 200000", 5),
    ];
    fs::write(sandbox.hansard_home().join("prices.toml"), prices.concat()).unwrap();
    let days = stats(&sandbox, "UTC", &["--by", "day"]);
    assert_eq!(groups(&days, "/cost_usd"), json!({ "2026-03-01": 0.71, "2026-04-01": 2.01, "2026-04-02": null }));
    assert_eq!(stats(&sandbox, "UTC", &[])["cost_usd"], 2.72);
    assert!(sandbox.run(&["stats"]).success().contains("$2.72 + unpriced"));
    assert!(sandbox.run(&["stats", "--repo", "example.com/no/such"]).failure().contains("no project"));
}

#[test]
#[ignore = "needs the pinned ccusage on PATH, which .ci/run installs"]
fn tokens_equal_those_of_ccusage_day_by_day() {
    let sandbox = Sandbox::new();
    Corpus::write(sandbox.home(), &Plan::history(5_000_000, 200_000, 9));
    sandbox.import();
    let theirs: Value =
        run(sandbox.command("ccusage").args(["claude", "daily", "--json", "--offline", "--timezone", "Asia/Kolkata"]))
            .json();
    let ours = stats(&sandbox, "<+0530>-5:30", &["--by", "day", "--source", "claude"]);
    let names = [
        ("inputTokens", "input"),
        ("cacheReadTokens", "cache_read"),
        ("cacheCreationTokens", "cache_write"),
        ("outputTokens", "output"),
    ];
    for (their_name, our_name) in names {
        let days = theirs["daily"]
            .as_array()
            .unwrap()
            .iter()
            .map(|day| (day["date"].as_str().unwrap().to_owned(), day[their_name].clone()));
        assert_eq!(groups(&ours, &format!("/tokens/{our_name}")), days.collect::<Value>(), "{our_name}");
    }
    assert!(ours["groups"].as_array().unwrap().len() > 5);
}

#[test]
fn a_task_s_tokens_go_to_the_models_that_its_other_file_names_whichever_comes_first() {
    const START: i64 = 1_790_000_000_000;
    let request = |(second, output): (i64, u64)| {
        let counts = json!({ "tokensIn": 1, "tokensOut": output }).to_string();
        json!({ "ts": START + 1000 * second, "type": "say", "say": "api_req_started", "text": counts })
    };
    let mut shown = vec![json!({ "ts": START, "type": "say", "say": "text", "text": "Prune" })];
    shown.extend([(1, 1), (2, 10), (3, 100)].map(request));
    for (is_timed, models, expected) in [
        (true, ["oak", "oak", "elm"], json!([["elm", 100], ["oak", 11]])),
        (false, ["oak", "oak", "oak"], json!([["oak", 111]])),
        (false, ["oak", "oak", "elm"], json!([["unknown", 111]])),
    ] {
        let sent = (1..).zip(models).map(|(second, model)| {
            let details = format!("<environment_details>\n<model>{model}</model>\n</environment_details>");
            json!({ "role": "user", "content": details, "ts": is_timed.then_some(START + 1000 * second + 200) })
        });
        let files = [("ui_messages", json!(shown)), ("api_conversation_history", json!(Vec::from_iter(sent)))];
        for order in [[0, 1], [1, 0]] {
            let sandbox = Sandbox::new();
            for (name, content) in order.map(|nth| &files[nth]) {
                sandbox.write(format!(".cline/data/tasks/7/{name}.json"), content.to_string());
                sandbox.import();
            }
            let stats: Value = sandbox.run(&["stats", "--json", "--by", "model"]).json();
            let groups = stats["groups"].as_array().unwrap().iter();
            assert_eq!(
                Value::from_iter(groups.map(|group| json!([group["name"], group["tokens"]["output"]]))),
                expected
            );
        }
    }
}
