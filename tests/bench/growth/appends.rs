//! What it costs to follow a session as it grows.

use std::fs;
use std::time::Instant;

use anyhow::{Result, ensure};
use hansard_tests::corpus::{Author, Plan};

use crate::figures::{ratio, size, time};
use crate::subject::{Subject, check_totals};
use crate::table::Table;
use crate::{Bench, MB, processes};

pub fn append(bench: &Bench) -> Result<()> {
    let (sandbox, mut corpus) = bench.home(&Plan::even(1, bench.scaled(500 * MB), bench.options.seed));
    let transcript = &mut corpus.sessions[0].transcript;
    let hansard = Subject::hansard(&sandbox);
    hansard.import()?;
    // Any import reads and writes a little, so one with nothing to do is shown beside it.
    let unchanged = import_cost(&hansard)?;

    let before = transcript.size();
    let mut author = Author::new(bench.options.seed);
    author.turn(transcript.resume(), before + 50_000);
    let planted = author.planted_turn(transcript, "");
    let appended = transcript.save().size() - before;
    let changed = import_cost(&hansard)?;
    ensure!(hansard.finds(&planted.reply, transcript.id())?, "the appended turn is not found");

    let costs = [unchanged, changed];
    Table::new(format!("An append to a session of {}", size(before)), &["No change", "One append"])
        .row("Appended", [0, appended].map(size))
        .row("Import", costs.map(|cost| time(cost.seconds)))
        .row("Read, without mapped files", costs.map(|cost| size(cost.read)))
        .row("Written", costs.map(|cost| size(cost.written)))
        .row("Growth of the archive", costs.map(|cost| size(cost.stored)))
        .print();
    check_totals(&sandbox, corpus.stats())
}

/// Every append is imported by itself, which is the worst that a watcher could meet.
pub fn many_appends(bench: &Bench) -> Result<()> {
    let (sandbox, mut corpus) = bench.home(&Plan::even(1, 10_000, bench.options.seed));
    let transcript = corpus.sessions[0].transcript.resume();
    let mut author = Author::new(bench.options.seed);
    let count = bench.scaled(10_000);

    let hansard = Subject::hansard(&sandbox);
    eprintln!("Importing {count} appends");
    let start = Instant::now();
    for index in 0..count {
        match index % 5 {
            0 => transcript.prompt(&author.prose(35)),
            4 => transcript.reply(&author.prose(120)),
            _ => transcript.command("cargo test", &author.log(15)),
        };
        transcript.save();
        hansard.import()?;
    }
    let each = start.elapsed().as_secs_f64() / count as f64;
    let piecemeal = hansard.disk()?;
    hansard.run(&["jobs", "run", "compact", "--wait"])?;
    let compacted = hansard.disk()?;

    let fresh = bench.sandbox();
    fresh.write(transcript.path().strip_prefix(sandbox.home())?, fs::read(transcript.path())?);
    let at_once = Subject::hansard(&fresh);
    at_once.import()?;
    let whole = at_once.disk()?;

    let title = format!("{count} appends that make {}, at {} each", size(transcript.size()), time(each));
    let disks = [whole, piecemeal, compacted];
    Table::new(title, &["One import", "An import for each", "After compaction"])
        .row("Archive", disks.map(|disk| size(disk.bytes)))
        .row("Archive ÷ that of one import", disks.map(|disk| ratio(disk.bytes as f64, whole.bytes as f64)))
        .row("Files in it, those of the index included", disks.map(|disk| disk.files.to_string()))
        .print();
    check_totals(&sandbox, corpus.stats())
}

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    read: u64,
    written: u64,
    stored: u64,
}

fn import_cost(hansard: &Subject) -> Result<Cost> {
    // A process's traffic becomes ours only once it is collected.
    processes::end_strays();
    let (disk, before, start) = (hansard.disk()?, processes::traffic(), Instant::now());
    hansard.import()?;
    let seconds = start.elapsed().as_secs_f64();
    processes::end_strays();
    let after = processes::traffic();
    let stored = hansard.disk()?.bytes.saturating_sub(disk.bytes);
    Ok(Cost { seconds, read: after.read - before.read, written: after.written - before.written, stored })
}
