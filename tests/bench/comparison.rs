//! Hansard and its installed peers on one corpus. Only ratios within a run mean much: times vary widely between runs.

use std::num::NonZero;
use std::path::Path;
use std::thread;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use hansard_tests::corpus::Corpus;
use hansard_tests::{Format, Sandbox};

use crate::figures::{Figures, Measure, ratio, size, yes_or_no};
use crate::subject::{Subject, check_totals};
use crate::table::Table;
use crate::tools::{HANSARD, Peer, Tool};
use crate::{Bench, MB};

/// What Hansard must reach.
enum Target {
    /// The peer's figure is at least this many times Hansard's.
    Beats(Peer, f64),
    AtMost(f64),
    AtLeast(f64),
}

fn target(measure: Measure) -> Option<Target> {
    Some(match measure {
        Measure::Import | Measure::IdleMemory => Target::Beats(Peer::Agentsview, 8.0),
        Measure::ImportHeap | Measure::IdleCpu => Target::Beats(Peer::Agentsview, 1.0),
        Measure::Disk => Target::AtMost(0.5),
        Measure::Rescan | Measure::CommonSearch => Target::Beats(Peer::FastResume, 1.0),
        Measure::RareSearch => Target::Beats(Peer::FastResume, 2.0),
        Measure::PlantedFound => Target::AtLeast(1.0),
        Measure::TokenReport => Target::Beats(Peer::Agentsview, 30.0),
        Measure::WriteToFound => Target::Beats(Peer::Agentsview, 15.0),
        Measure::Input
        | Measure::Listing
        | Measure::WorstWriteToFound
        | Measure::CompactedRareSearch
        | Measure::CompactedCommonSearch => return None,
    })
}

struct Column {
    name: &'static str,
    version: String,
    figures: Figures,
}

pub fn run(bench: &Bench) -> Result<()> {
    let (sandbox, mut corpus) = bench.home(&bench.history(bench.options.megabytes * MB));
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let (input, sessions, seed) = (size(corpus.bytes()), corpus.sessions.len(), bench.options.seed);
    let title = format!("{input} in {sessions} sessions, seed {seed}, on {cores} cores");

    let mut columns = vec![measure(bench, &sandbox, &mut corpus, &HANSARD, &bench.binary)?];
    check_totals(&sandbox, corpus.stats())?;

    let mut absent = Vec::new();
    for peer in Peer::value_variants().iter().filter(|peer| !bench.options.without.contains(peer)) {
        let tool = peer.tool();
        match peer.program().map(|program| measure(bench, &sandbox, &mut corpus, tool, &program)) {
            Some(Ok(column)) => columns.push(column),
            Some(Err(error)) => absent.push(format!("{} could not be measured: {error:#}", tool.name)),
            None => absent.push(format!("{} is not installed.", tool.name)),
        }
    }

    print(title, &columns);
    for note in columns.iter().map(|column| &column.version).chain(&absent) {
        println!("- {note}");
    }
    println!();
    Ok(())
}

fn measure(
    bench: &Bench,
    sandbox: &Sandbox,
    corpus: &mut Corpus,
    tool: &'static Tool,
    program: &Path,
) -> Result<Column> {
    eprintln!("Measuring {}", tool.name);
    let subject = Subject::new(sandbox, tool, program);
    let version = subject.version()?;
    let mut figures = Figures::new();
    if tool.import.is_some() {
        figures.extend(subject.first_import(corpus.bytes())?);
    }
    // It runs during the searches, as it would for a user, and because agentsview answers through it.
    let watcher = tool.watch.map(|_| subject.watch()).transpose()?;
    if tool.search.is_some() {
        figures.extend(subject.searches(corpus)?);
    }
    if tool.token_report.is_some() {
        figures.extend(subject.token_report(corpus)?);
    }
    if let Some(mut watcher) = watcher {
        figures.extend(subject.idle(bench.idle_time()));
        // The largest session, where reading a file again from its start would show most.
        let claude = corpus.sessions.iter_mut().filter(|session| session.format == Format::Claude);
        let largest = claude.max_by_key(|session| session.transcript.size()).expect("a corpus starts with Claude Code");
        figures.extend(subject.live_writes(&mut largest.transcript, bench.options.live_writes)?);
        ensure!(watcher.is_running(), "the watcher of {} ended by itself", tool.name);
    }
    Ok(Column { name: tool.name, version, figures })
}

/// Hansard's column comes first, and has every row.
fn print(title: String, columns: &[Column]) {
    let names: Vec<&str> =
        columns.iter().map(|column| column.name).chain(["Peer ÷ Hansard", "Target", "Met"]).collect();
    let mut table = Table::new(title, &names);
    for (&measure, &ours) in &columns[0].figures {
        let cells = columns.iter().map(|column| measure.cell(&column.figures));
        table.row(measure.label(), cells.chain(verdict(measure, ours, columns)));
    }
    table.print();
}

/// The ratio, the target and whether it is met.
fn verdict(measure: Measure, ours: f64, columns: &[Column]) -> [String; 3] {
    let (ratio, target, met) = match target(measure) {
        None => (None, None, None),
        Some(Target::AtMost(limit)) => (None, Some(format!("{} at most", measure.show(limit))), Some(ours <= limit)),
        Some(Target::AtLeast(limit)) => (None, Some(measure.show(limit)), Some(ours >= limit)),
        Some(Target::Beats(peer, factor)) => {
            let name = peer.tool().name;
            let theirs = columns.iter().find(|column| column.name == name).and_then(|peer| peer.figures.get(&measure));
            let met = theirs.map(|theirs| *theirs >= factor * ours);
            (theirs.map(|theirs| ratio(*theirs, ours)), Some(format!("{factor}× against {name}")), met)
        }
    };
    [ratio, target, met.map(yes_or_no)].map(|cell| cell.unwrap_or_else(|| "-".to_owned()))
}
