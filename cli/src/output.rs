//! Writes for people and for scripts.

use std::borrow::Cow;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::path::Path;

use hansard_harnesses::Tokens;
use jiff::Timestamp;
use serde::Serialize;

pub fn stdout() -> BufWriter<StdoutLock<'static>> {
    BufWriter::with_capacity(64 << 10, io::stdout().lock())
}

pub fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    let mut out = stdout();
    serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from)?;
    writeln!(out)?;
    Ok(out.flush()?)
}

/// A remark beside the command's result, on standard error.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", plain(text));
}

/// Text for one line of a terminal. Control characters, with which it could drive the terminal, are made harmless.
pub fn plain(text: &str) -> Cow<'_, str> {
    defuse(text, &[])
}

/// As [`plain`], but keeping line ends and tabs.
pub fn plain_lines(text: &str) -> Cow<'_, str> {
    match text.contains("\r\n") {
        true => defuse(&text.replace("\r\n", "\n"), &['\n', '\t']).into_owned().into(),
        false => defuse(text, &['\n', '\t']),
    }
}

fn defuse<'t>(text: &'t str, kept: &[char]) -> Cow<'t, str> {
    let is_harmful = |c: char| c.is_control() && !kept.contains(&c);
    if !text.contains(is_harmful) {
        return text.into();
    }
    text.chars()
        .map(|c| {
            if !is_harmful(c) {
                c
            } else if c.is_whitespace() {
                ' '
            } else {
                '\u{fffd}'
            }
        })
        .collect()
}

pub fn uses_colour() -> bool {
    io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

pub fn table(header: &[&str], rows: Vec<Vec<String>>) -> anyhow::Result<()> {
    let rows: Vec<Vec<_>> = std::iter::once(header.iter().map(|name| plain(name)).collect())
        .chain(rows.iter().map(|row| row.iter().map(|cell| plain(cell)).collect()))
        .collect();
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<_> = (0..header.len()).filter_map(width).collect();
    let mut out = stdout();
    for row in &rows {
        let line: String = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}  ", " ".repeat(width - cell.chars().count())))
            .collect();
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(out.flush()?)
}

pub fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

pub fn local_minute(time: Option<Timestamp>) -> String {
    time.map_or("-".to_owned(), |time| {
        time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
    })
}

pub fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// "1 file", "2,000 files".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

/// "950", "12.3k", "4.1M".
pub fn compact(count: u64) -> String {
    let unit = [(1e9, 'B'), (1e6, 'M'), (1e3, 'k')].into_iter().find(|(size, _)| count as f64 >= *size);
    unit.map_or(count.to_string(), |(size, letter)| format!("{:.1}{letter}", count as f64 / size))
}

/// Stands for a figure that the agent does not record.
pub const UNKNOWN: &str = "unknown";

pub fn tokens(tokens: Option<Tokens>) -> String {
    let Some(tokens) = tokens else { return UNKNOWN.to_owned() };
    let [input, read, written, output] = [tokens.input, tokens.cache_read, tokens.cache_write, tokens.output]
        .map(|count| indicatif::HumanCount(count as u64));
    format!("{input} input, {read} cache read, {written} cache write, {output} output")
}

pub fn lines(added: Option<u64>, removed: Option<u64>) -> String {
    let counts = added.map(indicatif::HumanCount).zip(removed.map(indicatif::HumanCount));
    counts.map_or(UNKNOWN.to_owned(), |(added, removed)| format!("+{added} -{removed}"))
}

/// As one word for a shell.
pub fn quoted(path: &Path) -> String {
    let word = path.to_string_lossy();
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    if is_plain { word.into_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
