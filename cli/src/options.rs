//! Option values that several commands take.

use std::io::{self, Read};
use std::path::Path;

use anyhow::Context;
use hansard_archive::Filter;
use hansard_config::expand_tilde;
use hansard_harnesses::{Harness, named};
use jiff::civil::{Date, DateTime};
use jiff::{Span, Timestamp, ToSpan, ZonedDateTime};

const TIMES: &str = "use a span such as 30d, 12h or 2w, a date such as 2026-12-31, a time such as 2026-12-31T09:00, today, yesterday or all";

/// A point in time, or with `all` none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bound(pub Option<Timestamp>);

pub fn since(text: &str) -> Result<Bound, String> {
    bound(text, &ZonedDateTime::now(), false).ok_or(TIMES.to_owned())
}

/// A day counts to its end.
pub fn until(text: &str) -> Result<Bound, String> {
    bound(text, &ZonedDateTime::now(), true).ok_or(TIMES.to_owned())
}

fn bound(text: &str, now: &ZonedDateTime, end_of_day: bool) -> Option<Bound> {
    let text = text.trim().to_lowercase();
    // Only dates with the year first are taken: 01/02/2026 means different days to different people.
    let day = match text.as_str() {
        "all" => return Some(Bound(None)),
        "today" => Some(now.date()),
        "yesterday" => now.date().checked_sub(1.day()).ok(),
        _ if text.find(['-', '/', '.']) == Some(4) => Date::strptime("%Y-%m-%d", text.replace(['/', '.'], "-")).ok(),
        _ => None,
    };
    let local = |time: DateTime| time.to_zoned_datetime(now.time_zone().clone()).ok().map(|time| time.timestamp());
    let time = match day {
        Some(day) => local(if end_of_day { DateTime::from(day).end_of_day() } else { day.into() }),
        None => (text.parse::<Timestamp>().ok())
            .or_else(|| local(text.parse().ok()?))
            .or_else(|| Some(now.checked_sub(text.parse::<Span>().ok()?.abs()).ok()?.timestamp())),
    };
    time.map(|time| Bound(Some(time)))
}

#[derive(Clone, Copy)]
pub struct Source(pub &'static dyn Harness);

pub fn source(name: &str) -> Result<Source, hansard_harnesses::UnknownSource> {
    named(name).map(Source)
}

pub fn source_names(sources: &[Source]) -> Vec<String> {
    sources.iter().map(|source| source.0.name().to_owned()).collect()
}

/// The text itself, or for `-` all of standard input.
pub fn text_or_input(text: String) -> anyhow::Result<String> {
    // Far more than any text may have, so that its own limit is the one that is named.
    const MOST_BYTES: u64 = 8 << 20;
    if text == "-" {
        io::read_to_string(io::stdin().take(MOST_BYTES)).context("cannot read standard input")
    } else {
        Ok(text)
    }
}

pub fn project_name(typed: &str) -> Result<String, &'static str> {
    match typed.trim() {
        "" => Err("give a name, a remote or a folder"),
        typed => Ok(project_from(&std::env::current_dir().unwrap_or_default(), typed)),
    }
}

/// A folder that starts with `.` or `~` as a full path, and anything else as it is.
pub fn project_from(working_folder: &Path, typed: &str) -> String {
    let path = Path::new(typed);
    let full = expand_tilde(path).filter(|_| [".", "..", "~"].iter().any(|start| path.starts_with(start)));
    let full = full.map(|path| hansard_archive::tidied(&working_folder.join(path)));
    full.map_or(typed.to_owned(), |folder| folder.to_string_lossy().into_owned())
}

#[derive(clap::Args, Default)]
pub struct FilterArgs {
    /// Only these sources, such as claude or codex-cli
    #[arg(long = "source", value_name = "SOURCE", value_parser = source, value_delimiter = ',')]
    sources: Vec<Source>,
    /// Only this project or portfolio: its name, its remote, or a folder such as .
    #[arg(long, visible_alias = "repo", value_parser = project_name)]
    project: Option<String>,
    /// Only from this time on: 30d, 12h, 2026-12-31, today or all
    #[arg(long, value_name = "TIME", value_parser = since)]
    since: Option<Bound>,
    /// Only up to this time
    #[arg(long, value_name = "TIME", value_parser = until)]
    until: Option<Bound>,
}

impl FilterArgs {
    pub fn filter(self) -> Filter {
        let (since, until) = (self.since.and_then(|bound| bound.0), self.until.and_then(|bound| bound.0));
        Filter { sources: source_names(&self.sources), project: self.project, since, until }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_people_type_them() {
        let now: ZonedDateTime = "2026-03-10T15:00+02:00[+02:00]".parse().unwrap();
        let read = |text, end_of_day| bound(text, &now, end_of_day).map(|bound| bound.0.map(|time| time.to_string()));
        for (texts, time) in [
            (&["30d", "30D", " 30 days ", "30 days ago"][..], "2026-02-08T13:00:00Z"),
            (&["12h"], "2026-03-10T01:00:00Z"),
            (&["2026-03-09", "2026/3/9", "2026.03.09", "Yesterday"], "2026-03-08T22:00:00Z"),
            (&["2026-03-09 10:30", "2026-03-09T10:30", "2026-03-09T08:30:00Z"], "2026-03-09T08:30:00Z"),
        ] {
            texts.iter().for_each(|text| assert_eq!(read(text, false), Some(Some(time.to_owned())), "{text}"));
        }
        assert_eq!(read("today", true), Some(Some("2026-03-10T21:59:59.999999999Z".to_owned())));
        assert_eq!(read("ALL", false), Some(None));
        for unclear in ["", "30", "01/02/2026", "1-2-3", "2026-02-30", "soon", "99999999d"] {
            assert_eq!(read(unclear, false), None, "{unclear}");
        }
    }
}
