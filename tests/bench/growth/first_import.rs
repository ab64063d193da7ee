//! What a user can find while the watcher is still on its first pass.

use std::thread;
use std::time::Instant;

use anyhow::{Result, ensure};
use hansard_tests::corpus::{BATCH_SIZE, Written};
use hansard_tests::{Format, Sandbox, Stats};
use jiff::{SignedDuration, Timestamp};

use crate::figures::{size, time, yes_or_no};
use crate::subject::{DEADLINE, POLL, Subject, check_totals};
use crate::table::Table;
use crate::{Bench, MB};

const RECENT: SignedDuration = SignedDuration::from_hours(30 * 24);

pub fn first_import(bench: &Bench) -> Result<()> {
    let (sandbox, corpus) = bench.home(&bench.history(bench.scaled(500 * MB)));
    let hansard = Subject::hansard(&sandbox);
    let oldest = corpus.sessions.last().expect("a corpus has a session");
    let cutoff = Timestamp::now() - RECENT;
    let mut live = sandbox.transcript(Format::Claude);

    let start = Instant::now();
    let _watcher = sandbox.start_watcher();
    // The newest sessions come first, so the write meets an import that has only just begun.
    let first = wait_until_found(&sandbox, &corpus.sessions[..1], Timestamp::MIN, start)?;
    let (recent, write) = thread::scope(|scope| {
        let write = scope.spawn(|| -> Result<_> {
            let delay = hansard.write_to_found(&mut live)?;
            Ok((delay, !hansard.finds(&oldest.planted.reply, oldest.transcript.id())?))
        });
        let recent = wait_until_found(&sandbox, &corpus.sessions, cutoff, start);
        (recent, write.join().expect("a write does not panic"))
    });
    let (recent, (delay, import_unfinished)) = (recent?, write?);
    let all = wait_until_found(&sandbox, &corpus.sessions, Timestamp::MIN, start)?;

    Table::new(format!("During the watcher's first import of {}", size(corpus.bytes())), &["Hansard"])
        .row("Until the newest session is found", [time(first)])
        .row("Until the last 30 days are found", [time(recent)])
        .row("Until everything is found", [time(all)])
        .row("From a live write to found", [time(delay)])
        .row("The import was still running then", [yes_or_no(import_unfinished)])
        .print();
    let truth: Stats = corpus.sessions.iter().map(|session| session.transcript.totals()).chain([live.totals()]).sum();
    check_totals(&sandbox, truth)
}

/// Waits for every session that was active since `cutoff`, and gives the seconds since `start`.
fn wait_until_found(sandbox: &Sandbox, sessions: &[Written], cutoff: Timestamp, start: Instant) -> Result<f64> {
    for batch in sessions.chunks(BATCH_SIZE) {
        let mut missing: Vec<&Written> = batch.iter().filter(|session| session.transcript.time() >= cutoff).collect();
        while !missing.is_empty() {
            let search = sandbox.search(&batch[0].batch_word);
            missing.retain(|session| !search.native_ids().contains(&session.transcript.id()));
            if !missing.is_empty() {
                ensure!(start.elapsed() < DEADLINE, "sessions are still missing after {DEADLINE:?}");
                thread::sleep(POLL);
            }
        }
    }
    Ok(start.elapsed().as_secs_f64())
}
