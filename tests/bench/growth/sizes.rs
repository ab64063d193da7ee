//! The same measurements at two sizes.

use anyhow::Result;
use hansard_tests::Sandbox;
use hansard_tests::corpus::{Corpus, Plan};

use super::check_restore;
use crate::figures::{Figures, Measure, ratio};
use crate::subject::{Subject, check_totals};
use crate::table::Table;
use crate::{Bench, MB};

pub fn large_home(bench: &Bench) -> Result<()> {
    let plans = [500 * MB, 5000 * MB].map(|bytes| bench.history(bench.scaled(bytes)));
    compare(bench, "Ten times the history", plans, |_, _, _| Ok(Figures::new()))
}

pub fn many_sessions(bench: &Bench) -> Result<()> {
    // The smallest session is two short turns.
    let plans = [500, 50_000].map(|count| Plan::even(bench.scaled(count) as usize, 1, bench.options.seed));
    let title = format!("{} small sessions against {}", plans[1].sizes.len(), plans[0].sizes.len());
    compare(bench, &title, plans, |_, hansard, corpus| {
        let mut figures = Figures::from([(Measure::Listing, hansard.median_run(&["sessions", "list", "--json"])?)]);
        let _watcher = hansard.watch()?;
        figures.extend(hansard.idle(bench.idle_time()));
        figures.extend(hansard.live_writes(&mut corpus.sessions[0].transcript, bench.options.live_writes)?);
        Ok(figures)
    })
}

pub fn huge_file(bench: &Bench) -> Result<()> {
    let plans = [500 * MB, 5000 * MB].map(|bytes| Plan::even(1, bench.scaled(bytes), bench.options.seed));
    compare(bench, "One file, ten times as large", plans, |sandbox, hansard, corpus| {
        check_restore(sandbox, hansard, &corpus.sessions[0].transcript)?;
        Ok(Figures::new())
    })
}

/// Imports and searches each plan's corpus, then takes the `further` measurements of it.
fn compare(
    bench: &Bench,
    title: &str,
    [small, large]: [Plan; 2],
    further: impl Fn(&Sandbox, &Subject, &mut Corpus) -> Result<Figures>,
) -> Result<()> {
    let measure = |plan: &Plan| -> Result<Figures> {
        let (sandbox, mut corpus) = bench.home(plan);
        let hansard = Subject::hansard(&sandbox);
        let mut figures = hansard.first_import(corpus.bytes())?;
        check_totals(&sandbox, corpus.stats())?;
        figures.insert(Measure::Input, corpus.bytes() as f64);
        figures.extend(hansard.searches(&corpus)?);
        figures.extend(hansard.token_report(&corpus)?);
        figures.extend(compacted_searches(&hansard, &corpus)?);
        figures.extend(further(&sandbox, &hansard, &mut corpus)?);
        Ok(figures)
    };
    let (small, large) = (measure(&small)?, measure(&large)?);

    let mut table = Table::new(title, &["Small", "Large", "Large ÷ small"]);
    for (measure, before) in &small {
        table.row(measure.label(), [measure.cell(&small), measure.cell(&large), ratio(large[measure], *before)]);
    }
    table.print();
    Ok(())
}

/// A watcher compacts the index after a large import, so these are the times that last.
fn compacted_searches(hansard: &Subject, corpus: &Corpus) -> Result<Figures> {
    hansard.run(&["jobs", "run", "compact", "--wait"])?;
    let searches = hansard.searches(corpus)?;
    Ok(Figures::from([
        (Measure::CompactedRareSearch, searches[&Measure::RareSearch]),
        (Measure::CompactedCommonSearch, searches[&Measure::CommonSearch]),
    ]))
}
