//! Single files with unusual contents.

use anyhow::{Result, ensure};
use hansard_tests::corpus::{Author, Plan};

use super::check_restore;
use crate::figures::{Figures, Measure, ratio, size, yes_or_no};
use crate::subject::{Subject, check_totals};
use crate::table::Table;
use crate::{Bench, MB};

pub fn long_line(bench: &Bench) -> Result<()> {
    let (sandbox, mut corpus) = bench.home(&Plan::even(1, 10_000, bench.options.seed));
    let transcript = &mut corpus.sessions[0].transcript;
    let mut author = Author::new(bench.options.seed);
    let line_bytes = bench.scaled(64 * MB);

    let (first, last) = (author.rare_word(), author.rare_word());
    let mut output = format!("{first}\n");
    // Claude Code writes a command's output twice on its line.
    while 2 * (output.len() as u64) < line_bytes {
        output += &author.log(25);
    }
    transcript.prompt("Show me the whole log").command("cat build.log", &(output + &last));
    let after = author.planted_turn(transcript, "");
    transcript.save();

    let hansard = Subject::hansard(&sandbox);
    let figures = hansard.first_import(transcript.size())?;
    ensure!(hansard.finds(&after.reply, transcript.id())?, "the turn after the long line is not found");
    check_restore(&sandbox, &hansard, transcript)?;
    import_table(format!("One line of {}", size(line_bytes)), &figures)
        .row("Its first word is found", [yes_or_no(hansard.finds(&first, transcript.id())?)])
        .row("Its last word is found", [yes_or_no(hansard.finds(&last, transcript.id())?)])
        .print();
    check_totals(&sandbox, corpus.stats())
}

pub fn repeated_images(bench: &Bench) -> Result<()> {
    let (sandbox, mut corpus) = bench.home(&Plan::even(1, 10_000, bench.options.seed));
    let transcript = &mut corpus.sessions[0].transcript;
    let mut author = Author::new(bench.options.seed);
    // Each of another size, so that no copy lies at a round offset from the last.
    let images: Vec<Vec<u8>> = (0..22).map(|index| author.image(150_000 + 9973 * index)).collect();
    let distinct: u64 = images.iter().map(|image| image.len() as u64).sum();
    let repeats = bench.scaled(100).max(2);
    for image in (0..repeats).flat_map(|_| &images) {
        transcript.prompt_with_image(&author.prose(10), image).reply(&author.prose(10)).save();
    }

    let hansard = Subject::hansard(&sandbox);
    let figures = hansard.first_import(transcript.size())?;
    let stored = hansard.disk()?.bytes;
    check_restore(&sandbox, &hansard, transcript)?;
    import_table(format!("{} images, each sent {repeats} times", images.len()), &figures)
        .row("Input", [size(transcript.size())])
        .row("One copy of each image", [size(distinct)])
        .row("Archive", [size(stored)])
        .row("Archive ÷ one copy of each", [ratio(stored as f64, distinct as f64)])
        .print();
    check_totals(&sandbox, corpus.stats())
}

fn import_table(title: String, figures: &Figures) -> Table {
    let mut table = Table::new(title, &["Hansard"]);
    for measure in [Measure::Import, Measure::ImportHeap] {
        table.row(measure.label(), [measure.cell(figures)]);
    }
    table
}
