//! The agents that keep every conversation in one database: Hansard beside agentsview, and the cost of one change.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use hansard_tests::Sandbox;
use hansard_tests::corpus::{Author, Plan};
use hansard_tests::samples::{self, Chat, Sample, TOKENS};
use rusqlite::{Connection, OpenFlags};
use serde_json::Value;

use crate::figures::{Figures, Measure, ratio, size, time, yes_or_no};
use crate::subject::{RUNS, Subject, median};
use crate::table::Table;
use crate::tools::Peer;
use crate::{Bench, MB};

const SMALL: u64 = 20 * MB;
const MEAN_CHAT_BYTES: u64 = 330_000;
/// Turns are numbered within a range for each chat, and this stays inside it.
const MOST_TURNS: u64 = 5_000;
const CHANGED_CHAT_TURNS: u64 = 40;
const TIMES_AS_FAST: f64 = 5.0;
/// What "about as costly" allows a change in the large database, against one in the small.
const MOST_SLOWDOWN: f64 = 1.5;

struct Store {
    label: &'static str,
    /// The source and the form of the sample that writes it.
    sample: (&'static str, &'static str),
    /// About what a turn adds to the file.
    turn_bytes: u64,
}

const STORES: [Store; 2] = [
    Store { label: "OpenCode's opencode.db", sample: ("opencode", "1.x"), turn_bytes: 12_300 },
    Store { label: "Cursor's state.vscdb", sample: ("cursor", "editor"), turn_bytes: 10_400 },
];

/// How much a database holds, or how much of it a tool has imported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Counts {
    sessions: u64,
    prompts: u64,
    tool_calls: u64,
}

/// A scratch home with one database.
struct Home {
    sandbox: Sandbox,
    sample: &'static Sample,
    bytes: u64,
    truth: Counts,
    /// The conversation that goes on.
    newest: Chat,
}

pub fn run(bench: &Bench) -> Result<()> {
    STORES.iter().try_for_each(|store| measure(bench, store))
}

fn measure(bench: &Bench, store: &Store) -> Result<()> {
    let mut large = Home::new(bench, store, bench.options.database_megabytes * MB)?;
    let mut small = Home::new(bench, store, SMALL)?;
    // Or the first tool to sync its own files would wait for these too.
    nix::unistd::sync();
    let (truth, seed) = (large.truth, bench.options.seed);
    let title = format!("{}: {} in {} conversations, seed {seed}", store.label, size(large.bytes), truth.sessions);

    eprintln!("Measuring Hansard");
    let ours = Subject::hansard(&large.sandbox).first_import(large.bytes)?;
    large.check_totals()?;
    let (peer, note) = match measure_agentsview(bench, &large) {
        Ok((figures, counts, note)) => (Some((figures, counts)), note),
        Err(error) => (None, format!("agentsview was not measured: {error:#}")),
    };
    print_comparison(title, (&ours, truth), peer.as_ref());
    println!("- {note}\n");

    Subject::hansard(&small.sandbox).import()?;
    // In turns, so that a slow spell of the machine falls on both.
    let runs = (0..RUNS).map(|_| Ok((small.time_a_change()?, large.time_a_change()?)));
    let (in_small, in_large): (Vec<_>, Vec<_>) = runs.collect::<Result<_>>()?;
    let (in_small, in_large) = (median(in_small), median(in_large));
    let columns = [&size(small.bytes), &size(large.bytes), "Large ÷ small", "Target", "Met"];
    let target = format!("about the same: {MOST_SLOWDOWN}× at most");
    let met = yes_or_no(in_large <= MOST_SLOWDOWN * in_small);
    Table::new(format!("{}: one more turn in one conversation", store.label), &columns)
        .row("Import", [time(in_small), time(in_large), ratio(in_large, in_small), target, met])
        .print();
    Ok(())
}

/// Its figures, how much it imported, and a note on whether that was the same work.
fn measure_agentsview(bench: &Bench, home: &Home) -> Result<(Figures, Counts, String)> {
    ensure!(!bench.options.without.contains(&Peer::Agentsview), "it was left out");
    let program = Peer::Agentsview.program().context("it is not installed")?;
    eprintln!("Measuring agentsview");
    let subject = Subject::new(&home.sandbox, Peer::Agentsview.tool(), &program);
    let figures = subject.first_import(home.bytes)?;
    let db = Connection::open_with_flags(subject.data_folder().join("sessions.db"), OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let count = |rows: &str| {
        db.query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get::<_, u32>(0)).map(u64::from)
    };
    let (sessions, messages, tool_calls) = (count("sessions")?, count("messages")?, count("tool_calls")?);
    let counts = Counts { sessions, prompts: count("messages WHERE role = 'user'")?, tool_calls };
    // It has two places for them.
    let results = count("tool_calls WHERE result_content != ''")?.max(count("tool_result_events WHERE content != ''")?);
    let work = match (counts == home.truth, results >= tool_calls) {
        (true, true) => "Both did the same work",
        (true, false) => "So it did less work than Hansard, which keeps and indexes every result",
        (false, _) => "It did not import what the database holds, so the times cannot be compared",
    };
    let version = subject.version()?;
    Ok((
        figures,
        counts,
        format!("{version} stored {messages} messages and the text of {results} tool results. {work}."),
    ))
}

fn print_comparison(title: String, (ours, truth): (&Figures, Counts), peer: Option<&(Figures, Counts)>) {
    let mut table = Table::new(title, &["Hansard", "agentsview", "Peer ÷ Hansard", "Target", "Met"]);
    let mut row = |label, cells: [Option<String>; 5]| {
        table.row(label, cells.map(|cell| cell.unwrap_or_else(|| "-".to_owned())));
    };
    let cells = |counts: Counts| [counts.sessions, counts.prompts, counts.tool_calls].map(|count| count.to_string());
    for (index, label) in ["Sessions imported", "Prompts imported", "Tool calls imported"].into_iter().enumerate() {
        let theirs = peer.map(|(_, counts)| cells(*counts)[index].clone());
        row(label, [Some(cells(truth)[index].clone()), theirs, None, None, None]);
    }
    for (&measure, &ours) in ours {
        let theirs = peer.map(|(figures, _)| figures[&measure]);
        let comparable = theirs.filter(|_| peer.is_some_and(|(_, counts)| *counts == truth));
        let has_target = matches!(measure, Measure::Import | Measure::Rescan);
        let met = comparable.filter(|_| has_target).map(|theirs| yes_or_no(theirs >= TIMES_AS_FAST * ours));
        let target = has_target.then(|| format!("{TIMES_AS_FAST}× against agentsview"));
        let (shown, ratio) = (theirs.map(|theirs| measure.show(theirs)), comparable.map(|theirs| ratio(theirs, ours)));
        row(measure.label(), [Some(measure.show(ours)), shown, ratio, target, met]);
    }
    table.print();
}

impl Home {
    /// The newest conversations are the same at every size, so that only the number of older ones differs.
    fn new(bench: &Bench, store: &Store, bytes: u64) -> Result<Home> {
        let sample = samples::all().into_iter().find(|sample| (sample.source, sample.form) == store.sample);
        let (sample, sandbox) = (sample.context("no sample writes this database")?, bench.sandbox());
        let plan = Plan::history(bytes, MEAN_CHAT_BYTES, bench.options.seed);
        eprintln!("Writing {} with {} conversations", store.label, plan.sizes.len() + 1);
        let mut truth = Counts::default();
        let mut write = |age: usize, turns: u64| {
            // A chat's number sets its time, so the newest skips enough numbers to start after the longest has ended.
            let skipped = if age == 0 { MOST_TURNS / 10 } else { 0 };
            let mut chat = Chat::new((truth.sessions + skipped) as u32 + 1, 0);
            let mut author = Author::new(plan.seed << 32 | age as u64);
            (0..turns).for_each(|_| add_turn(&mut chat, &mut author));
            truth.sessions += 1;
            truth.add_turns(turns);
            ((sample.write)(sandbox.home(), &chat), chat)
        };
        for (index, bytes) in plan.sizes.iter().enumerate().rev() {
            write(index + 1, (bytes / store.turn_bytes).clamp(1, MOST_TURNS));
        }
        let (path, newest) = write(0, CHANGED_CHAT_TURNS);
        Ok(Home { bytes: path.metadata()?.len(), sandbox, sample, truth, newest })
    }

    /// Adds a turn to the newest conversation, and times the import that follows.
    fn time_a_change(&mut self) -> Result<f64> {
        let mut author = Author::new(self.newest.turns.len() as u64);
        add_turn(&mut self.newest, &mut author);
        (self.sample.write)(self.sandbox.home(), &self.newest);
        self.truth.add_turns(1);
        let hansard = Subject::hansard(&self.sandbox);
        let start = Instant::now();
        hansard.import()?;
        let seconds = start.elapsed().as_secs_f64();
        // An import that misses the change is fast for the wrong reason.
        self.check_totals().map(|()| seconds)
    }

    fn check_totals(&self) -> Result<()> {
        let (stats, truth): (Value, _) = (self.sandbox.run(&["stats", "--json"]).json(), self.truth);
        let [sessions, prompts, tool_calls] =
            ["sessions", "user_messages", "tool_calls"].map(|figure| stats[figure].as_u64().unwrap_or_default());
        let counts = Counts { sessions, prompts, tool_calls };
        ensure!(counts == truth, "Hansard reports {counts:?}, but the truth is {truth:?}");
        let output = self.sample.records.tokens.then_some(truth.prompts * TOKENS.output);
        let reported = stats["tokens"]["output"].as_u64();
        ensure!(reported == output, "Hansard reports {reported:?} output tokens, but the truth is {output:?}");
        Ok(())
    }
}

impl Counts {
    fn add_turns(&mut self, turns: u64) {
        self.prompts += turns;
        self.tool_calls += 2 * turns;
    }
}

fn add_turn(chat: &mut Chat, author: &mut Author) {
    chat.add_turn();
    let turn = chat.turns.last_mut().expect("a turn was added");
    (turn.prompt, turn.output, turn.reply) = (author.prose(35), author.log(100), author.prose(120));
}
