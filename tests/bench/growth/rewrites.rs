//! What it costs to follow a file or a row that its agent writes anew at every step.

use std::time::Instant;

use anyhow::{Result, ensure};
use hansard_tests::corpus::Author;
use hansard_tests::samples::{self, Chat};

use crate::Bench;
use crate::figures::{ratio, size, time};
use crate::subject::Subject;
use crate::table::Table;

const FORMS: [(&str, &str); 4] =
    [("cline", "session of the CLI"), ("opencode", "2.x"), ("cursor", "editor"), ("zed", "threads")];
/// A turn's reply is streamed in this many steps.
const STEPS_A_TURN: u64 = 4;

/// Every rewrite is imported by itself, which is the worst that a watcher could meet.
pub fn rewrites(bench: &Bench) -> Result<()> {
    let count = bench.scaled(1000);
    let columns = ["One import", "An import for each", "Ratio", "At its worst", "Last import"];
    let mut table = Table::new(format!("The archive after {count} rewrites"), &columns);
    for sample in samples::all().into_iter().filter(|sample| FORMS.contains(&(sample.source, sample.form))) {
        eprintln!("Importing {count} rewrites of {}", sample.source);
        let (sandbox, fresh) = (bench.sandbox(), bench.sandbox());
        let (hansard, at_once) = (Subject::hansard(&sandbox), Subject::hansard(&fresh));
        let (mut chat, mut author) = (Chat::new(1, 0), Author::new(bench.options.seed));
        let (mut largest, mut last) = (0, 0.0);
        for step in 0..count {
            if step % STEPS_A_TURN == 0 {
                chat.add_turn();
            }
            let turn = chat.turns.last_mut().expect("the first step adds one");
            if step % STEPS_A_TURN == 0 {
                (turn.prompt, turn.output) = (author.prose(35), author.log(30));
            }
            turn.reply += &format!(" {}", author.prose(30));
            (sample.write)(sandbox.home(), &chat);
            let start = Instant::now();
            hansard.import()?;
            (largest, last) = (largest.max(hansard.disk()?.bytes), start.elapsed().as_secs_f64());
        }
        (sample.write)(fresh.home(), &chat);
        at_once.import()?;
        let totals = [&sandbox, &fresh].map(|sandbox| sandbox.run(&["stats", "--json"]).success());
        ensure!(totals[0] == totals[1], "the totals of {} differ from those of one import", sample.source);
        let (whole, piecemeal) = (at_once.disk()?.bytes, hansard.disk()?.bytes);
        let [now, worst] = [piecemeal, largest].map(|bytes| ratio(bytes as f64, whole as f64));
        table.row(sample.source, [size(whole), size(piecemeal), now, worst, time(last)]);
    }
    table.print();
    Ok(())
}
