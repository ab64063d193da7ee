//! The commands for projects and stats, and each recall tool, on a small history and two large ones.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use hansard_tests::Sandbox;
use hansard_tests::corpus::{COMMON_WORDS, Corpus, Plan};
use hansard_tests::mcp::{Recall, values};
use serde_json::{Value, json};

use crate::figures::time;
use crate::subject::{RUNS, Subject, median_time};
use crate::table::Table;
use crate::tools::Peer;
use crate::{Bench, MB};

const PROJECT: &str = "orchard";
const RARE: &str = "Recall: `search`, a rare word";
const COMMON: &str = "Recall: `search`, a common word";
const BY_DAY: &str = "`stats --by day`";

type Times = Vec<(String, f64)>;

pub fn run(bench: &Bench) -> Result<()> {
    let (megabytes, many) = (bench.options.megabytes, bench.scaled(50_000) as usize);
    let plans = [bench.history(10 * MB), bench.history(megabytes * MB), Plan::even(many, 1, bench.options.seed)];
    let (mut columns, mut peer) = (Vec::new(), BTreeMap::new());
    for (index, plan) in plans.iter().enumerate() {
        let (sandbox, corpus) = bench.home(plan);
        columns.push(of_hansard(&sandbox, &corpus)?);
        if index == 1 && !bench.options.without.contains(&Peer::Agentsview) {
            peer = of_agentsview(&sandbox, &corpus)?;
        }
    }
    let names = [
        "10 MB".to_owned(),
        format!("{megabytes} MB"),
        format!("{many} sessions"),
        format!("agentsview, {megabytes} MB"),
    ];
    let mut table = Table::new(format!("Queries, seed {}", bench.options.seed), &names.each_ref().map(String::as_str));
    for (row, (label, _)) in columns[0].iter().enumerate() {
        let theirs = peer.get(label.as_str()).map_or("-".to_owned(), |seconds| time(*seconds));
        table.row(label, columns.iter().map(|column| time(column[row].1)).chain([theirs]));
    }
    table.print();
    Ok(())
}

fn of_hansard(sandbox: &Sandbox, corpus: &Corpus) -> Result<Times> {
    let hansard = Subject::hansard(sandbox);
    hansard.import()?;
    let (_watcher, mut times) = (hansard.watch()?, Times::new());
    let largest = corpus
        .sessions
        .iter()
        .max_by_key(|session| session.transcript.size())
        .expect("there are sessions")
        .transcript
        .id();
    let shown: Value = sandbox.run(&["show", corpus.sessions[0].transcript.id(), "--json"]).json();
    let edit = shown["messages"].as_array().into_iter().flatten().find(|message| message["tool"] == "Edit");
    let file = edit.and_then(|edit| edit["text"].as_str()?.lines().next()).unwrap_or("main.rs");
    for command in [
        "stats",
        "stats --by day",
        "stats --by tool",
        "stats --since 30d --by model",
        "stats --repo PROJECT",
        "projects list",
        "projects show PROJECT",
        "blame FILE",
    ] {
        let words = command.split(' ').map(|word| {
            [("PROJECT", PROJECT), ("FILE", file)]
                .iter()
                .find(|(name, _)| *name == word)
                .map_or(word, |(_, value)| value)
        });
        times.push((format!("`{command}`"), hansard.median_run(&words.chain(["--json"]).collect::<Vec<_>>())?));
    }
    let command = |word: &str| hansard.run(&["search", "--json", word]);
    times.push(("`search`, a rare word".to_owned(), median_time(rare_words(corpus), |(word, _)| command(word))?));
    times.push(("`search`, a common word".to_owned(), median_time(COMMON_WORDS.repeat(2), command)?));

    let start = || Recall::start(&mut sandbox.hansard(&["mcp"]), "benchmark");
    times.push(("Recall: starting and ending".to_owned(), median_time(0..RUNS, |_| Ok(start()))?));
    let mut recall = start();
    recall.call("search", json!({ "query": "warm" }));
    // As many hits as the command gives.
    let mut search = |word: &str| {
        let answer = recall.call("search", json!({ "query": word, "limit": 20 }));
        ensure!(!values(&answer, "id").is_empty(), "recall finds nothing for {word}");
        Ok(())
    };
    times.push((RARE.to_owned(), median_time(rare_words(corpus), |(word, _)| search(word))?));
    times.push((COMMON.to_owned(), median_time(COMMON_WORDS.repeat(2), search)?));
    for (label, tool, arguments) in [
        ("`read`, the end of the largest session", "read", json!({ "id": largest, "from": -10 })),
        ("`recent_work`", "recent_work", json!({ "project": PROJECT })),
        ("`blame`", "blame", json!({ "path": file })),
        ("`post_to_board`", "post_to_board", json!({ "project": PROJECT, "text": "Picking today" })),
        ("`read_board`", "read_board", json!({ "project": PROJECT })),
        ("`report_status`", "report_status", json!({ "status": "done" })),
    ] {
        times.push((format!("Recall: {label}"), median_time(0..RUNS, |_| Ok(recall.call(tool, arguments.clone())))?));
    }
    Ok(times)
}

/// Through its own MCP server, with its daemon running. Empty if it is not installed.
fn of_agentsview(sandbox: &Sandbox, corpus: &Corpus) -> Result<BTreeMap<&'static str, f64>> {
    let Some(program) = Peer::Agentsview.program() else { return Ok(BTreeMap::new()) };
    let peer = Subject::new(sandbox, Peer::Agentsview.tool(), &program);
    peer.import()?;
    let (_daemon, mut recall) = (peer.watch()?, Recall::start(&mut peer.command(&["mcp"]), "benchmark"));
    let mut search =
        |word: &str| recall.call("search_sessions", json!({ "query": word, "limit": 20, "include_active": true }));
    search("warm");
    let rare = median_time(rare_words(corpus), |(word, id)| {
        ensure!(search(word).contains(id), "agentsview misses the prompt with {word}");
        Ok(())
    })?;
    let common = median_time(COMMON_WORDS.repeat(2), |word| Ok(search(word)))?;
    let by_day = peer.token_report(corpus)?.into_values().sum();
    Ok(BTreeMap::from([(RARE, rare), (COMMON, common), (BY_DAY, by_day)]))
}

/// Each with the id of the session that has it.
fn rare_words(corpus: &Corpus) -> impl Iterator<Item = (&str, &str)> {
    let sessions = corpus.sessions.iter().step_by(corpus.sessions.len() / RUNS + 1);
    sessions.map(|session| (session.planted.prompt.as_str(), session.transcript.id()))
}
