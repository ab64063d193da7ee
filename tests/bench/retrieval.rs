//! How often each tool puts the right session first, or among the first five.

use std::path::Path;

use anyhow::{Context, Result};
use hansard_tests::Sandbox;
use hansard_tests::retrieval::{self, Question, Rates, Sort};
use serde_json::Value;

use crate::figures::size;
use crate::subject::Subject;
use crate::table::Table;
use crate::tools::{Arguments, HANSARD, Peer, Tool};
use crate::{Bench, MB};

/// One way to ask a tool. The query follows the arguments, as one more.
struct Way {
    name: &'static str,
    arguments: Arguments,
    /// The array of its answer, and each entry's field that names a session.
    list: &'static str,
    id: &'static str,
}

const OURS: [Way; 2] = [
    Way { name: "Hansard", arguments: &["search", "--json"], list: "hits", id: "native_id" },
    Way { name: "Hansard --exact", arguments: &["search", "--json", "--exact"], list: "hits", id: "native_id" },
];

/// It lists messages, so it is asked for as many as it gives. By default it leaves out sessions with one prompt.
const AGENTSVIEW: [Way; 2] = [
    Way {
        name: "agentsview",
        arguments: &["session", "search", "--json", "--limit=500", "--include-one-shot", "--include-automated"],
        list: "matches",
        id: "session_id",
    },
    Way {
        name: "agentsview --fts",
        arguments: &[
            "session",
            "search",
            "--json",
            "--limit=500",
            "--include-one-shot",
            "--include-automated",
            "--fts",
        ],
        list: "matches",
        id: "session_id",
    },
];

const FAST_RESUME: [Way; 1] =
    [Way { name: "fast-resume", arguments: &["--json", "--no-refresh", "--limit=20"], list: "sessions", id: "id" }];

struct Column {
    name: &'static str,
    /// For each question, the sessions found.
    answers: Vec<Vec<String>>,
}

pub fn run(bench: &Bench) -> Result<()> {
    let (sandbox, corpus) = bench.home(&bench.history(bench.options.megabytes * MB));
    let questions = retrieval::write(sandbox.home(), bench.options.giants, bench.options.seed);
    let mut notes = Vec::new();
    let mut columns = ask(&sandbox, &HANSARD, &bench.binary, &OURS, &questions, &mut notes)?;
    for (peer, ways) in [(Peer::Agentsview, &AGENTSVIEW[..]), (Peer::FastResume, &FAST_RESUME)] {
        match peer.program() {
            _ if bench.options.without.contains(&peer) => {}
            Some(program) => columns.extend(ask(&sandbox, peer.tool(), &program, ways, &questions, &mut notes)?),
            None => notes.push(format!("{} is not installed.", peer.tool().name)),
        }
    }
    for (half, is_held_out) in [("Held-out", true), ("Tuning", false)] {
        let title = format!("{half} queries: first, and among the first five, beside {}", size(corpus.bytes()));
        let mut table = Table::new(title, &columns.iter().map(|column| column.name).collect::<Vec<_>>());
        for sort in Sort::ALL {
            let is_counted = |question: &Question| question.sort == sort && question.is_held_out == is_held_out;
            let label = format!("{sort:?} ({})", questions.iter().filter(|question| is_counted(question)).count());
            table.row(
                &label,
                columns.iter().map(|column| {
                    let (mut rates, answered) = (Rates::default(), questions.iter().zip(&column.answers));
                    answered
                        .filter(|(question, _)| is_counted(question))
                        .for_each(|(question, found)| rates.count(question, found));
                    let percent = |count: usize| 100.0 * count as f64 / rates.asked as f64;
                    format!("{:.0}%, {:.0}%", percent(rates.first), percent(rates.in_five))
                }),
            );
        }
        table.print();
    }
    notes.iter().for_each(|note| println!("- {note}"));
    println!();
    Ok(())
}

fn ask(
    sandbox: &Sandbox,
    tool: &'static Tool,
    program: &Path,
    ways: &[Way],
    questions: &[Question],
    notes: &mut Vec<String>,
) -> Result<Vec<Column>> {
    eprintln!("Asking {}", tool.name);
    let subject = Subject::new(sandbox, tool, program);
    notes.push(subject.version()?);
    subject.import()?;
    // agentsview answers through it.
    let _watcher = tool.watch.map(|_| subject.watch()).transpose()?;
    let column = |way: &Way| {
        let mut answers = Vec::new();
        for question in questions {
            answers.push(way.sessions(&subject, &question.text).unwrap_or_else(|error| {
                notes.push(format!("Counted as a miss: {} on `{}`: {error:#}", way.name, question.text));
                Vec::new()
            }));
        }
        Column { name: way.name, answers }
    };
    Ok(ways.iter().map(column).collect())
}

impl Way {
    /// Each once, best first.
    fn sessions(&self, subject: &Subject, query: &str) -> Result<Vec<String>> {
        let answer: Value = serde_json::from_str(&subject.run(&[self.arguments, &["--", query]].concat())?)?;
        let mut sessions = Vec::new();
        for entry in answer[self.list].as_array().context("the answer has no list")? {
            let id = entry[self.id].as_str().context("an entry has no id")?.to_owned();
            if !sessions.contains(&id) {
                sessions.push(id);
            }
        }
        Ok(sessions)
    }
}
