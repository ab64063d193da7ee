//! `hansard stats`

use std::io::{Write, stdout};

use hansard_archive::{Archive, By, Error, Filter, Group, Stats, StatsQuery, Totals};
use hansard_config::Paths;
use hansard_config::prices::Prices;
use hansard_harnesses::Tokens;
use indicatif::HumanCount;
use jiff::{ToSpan, ZonedDateTime};

use crate::chart::{bar, sparkline};
use crate::options::FilterArgs;
use crate::output::{self, UNKNOWN, compact, note, plain, print_json, shortened, table};

const CHARTED_DAYS: i64 = 30;
const BAR: usize = 16;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    filter: FilterArgs,
    /// Break the figures down
    #[arg(long, value_name = "WHAT", ignore_case = true)]
    by: Option<Breakdown>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Breakdown {
    Day,
    #[value(alias = "repo")]
    Project,
    #[value(alias = "source")]
    Agent,
    Model,
    Tool,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<()> {
    let (archive, prices, now) = (Archive::open(&paths.archive_dir())?, Prices::load(paths)?, ZonedDateTime::now());
    let by = args.by.map(|by| match by {
        Breakdown::Day => By::Day,
        Breakdown::Project => By::Project,
        Breakdown::Agent => By::Agent,
        Breakdown::Model => By::Model,
        Breakdown::Tool => By::Tool,
    });
    let query = StatsQuery { filter: args.filter.filter(), by, zone: now.time_zone().clone(), prices: &prices };
    let stats = archive.stats(&query)?;
    match query.filter.project.as_deref().map(|project| archive.subject(project)) {
        // A slip in the name must not pass for a project with no work.
        Some(Err(error)) if stats.totals.sessions == 0 => return Err(error.into()),
        Some(Err(Error::AmbiguousProject { examples, .. })) => {
            note(&format!("These figures are of several projects, such as {}.", plain(&examples.join(" and "))));
        }
        _ => {}
    }
    if args.json {
        return print_json(&stats);
    }
    print_totals(&stats.totals)?;
    match by {
        Some(by) => print_groups(&stats.groups, by)?,
        None => print_days(&archive, query, &now).and_then(|()| print_models(&stats))?,
    }
    if !stats.totals.unpriced.is_empty() {
        note(&format!(
            "No price for {}. `hansard prices` says how to add one.",
            shortened(&stats.totals.unpriced.join(", "), 200)
        ));
    }
    Ok(())
}

fn print_totals(totals: &Totals) -> anyhow::Result<()> {
    let subagents = Some(totals.sessions - totals.conversations).filter(|count| *count > 0);
    let subagents = subagents.map(|count| format!(", and {}", output::counted(count, "subagent"))).unwrap_or_default();
    let basis =
        totals.cost_usd.map(|_| format!(", estimated at the list prices of {}", Prices::DATE)).unwrap_or_default();
    let lines = [
        ("Conversations", format!("{}{subagents}", HumanCount(totals.conversations))),
        ("User messages", count(totals.user_messages)),
        ("Tool calls", count(totals.tool_calls)),
        ("Lines", output::lines(totals.lines_added, totals.lines_removed)),
        ("Tokens", output::tokens(totals.tokens)),
        ("Cost", cost(totals) + &basis),
    ];
    lines.iter().try_for_each(|(name, value)| Ok(writeln!(stdout(), "{name:<14} {}", plain(value))?))
}

/// The last days of the time that was asked about.
fn print_days(archive: &Archive, query: StatsQuery, now: &ZonedDateTime) -> anyhow::Result<()> {
    let last = query.filter.until.map_or(now.date(), |until| query.zone.to_datetime(until).date().min(now.date()));
    let start = last.checked_sub((CHARTED_DAYS - 1).days())?.to_zoned_datetime(query.zone.clone())?.timestamp();
    let since = query.filter.since.map_or(start, |since| since.max(start));
    let days: Vec<_> = query.zone.to_datetime(since).date().series(1.day()).take_while(|day| *day <= last).collect();
    let groups = archive
        .stats(&StatsQuery { filter: Filter { since: Some(since), ..query.filter }, by: Some(By::Day), ..query })?
        .groups;
    if groups.is_empty() || days.len() < 2 {
        return Ok(());
    }
    writeln!(stdout(), "\nBy day         {} to {last}", days[0])?;
    let messages: fn(&Totals) -> u64 = |day| day.user_messages.unwrap_or(0);
    for (name, figure) in [("Messages", messages), ("Tokens", total_tokens)] {
        let of_day = |day: &jiff::civil::Date| {
            groups.iter().find(|group| group.name == day.to_string()).map_or(0, |group| figure(&group.totals))
        };
        let values: Vec<_> = days.iter().map(of_day).collect();
        let top = values.iter().copied().max().unwrap_or(0);
        let chart = sparkline(values.into_iter().map(|value| Some(value as f64)), top as f64);
        writeln!(stdout(), "{name:<14} {chart}  up to {}", compact(top))?;
    }
    Ok(())
}

fn print_models(stats: &Stats) -> anyhow::Result<()> {
    let mut rows = Vec::new();
    for source in &stats.sources {
        for used in &source.models {
            let Tokens { input, cache_read, cache_write, output, .. } = used.tokens;
            let counts =
                [used.requests as i64, input, cache_read, cache_write, output].map(|figure| count(Some(figure as u64)));
            let names = [source.source.clone(), used.model.clone().unwrap_or(UNKNOWN.to_owned())];
            rows.push(
                names.into_iter().chain(counts).chain([used.cost_usd.map_or("unpriced".to_owned(), dollars)]).collect(),
            );
        }
    }
    print_table(&["SOURCE", "MODEL", "REQUESTS", "INPUT", "CACHE READ", "CACHE WRITE", "OUTPUT", "COST"], rows)
}

fn print_groups(groups: &[Group], by: By) -> anyhow::Result<()> {
    type Column = (&'static str, fn(&Totals) -> String);
    let conversations: Column = ("CONVERSATIONS", |totals| count(Some(totals.conversations)));
    let lines: Column = ("LINES", |totals| output::lines(totals.lines_added, totals.lines_removed));
    let tokens: Column =
        ("TOKENS", |totals| totals.tokens.map_or(UNKNOWN.to_owned(), |_| compact(total_tokens(totals))));
    let columns = match by {
        By::Tool => vec![conversations, lines, ("CALLS", |totals| count(totals.tool_calls))],
        By::Model => vec![conversations, ("COST", cost), tokens],
        _ => vec![conversations, ("MESSAGES", |totals| count(totals.user_messages)), lines, ("COST", cost), tokens],
    };
    let size = |group: &Group| if by == By::Tool { group.totals.tool_calls.unwrap_or(0) } else { total_tokens(&group.totals) } as f64;
    let top = groups.iter().map(size).fold(0.0, f64::max);
    let rows = groups.iter().map(|group| {
        let cells = columns.iter().map(|(_, cell)| cell(&group.totals));
        std::iter::once(group.name.clone()).chain(cells).chain([bar(size(group), top, BAR)]).collect()
    });
    let name = format!("{by:?}").to_uppercase();
    let header: Vec<_> = std::iter::once(&*name).chain(columns.iter().map(|(name, _)| *name)).chain([""]).collect();
    print_table(&header, rows.collect())
}

fn print_table(header: &[&str], rows: Vec<Vec<String>>) -> anyhow::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(stdout())?;
    table(header, rows)
}

fn total_tokens(totals: &Totals) -> u64 {
    totals.tokens.map_or(0, |tokens| tokens.total() as u64)
}

fn count(count: Option<u64>) -> String {
    count.map_or(UNKNOWN.to_owned(), |count| HumanCount(count).to_string())
}

fn cost(totals: &Totals) -> String {
    match (totals.cost_usd, totals.unpriced.is_empty()) {
        (Some(cost), true) => dollars(cost),
        (Some(cost), false) => format!("{} + unpriced", dollars(cost)),
        (None, true) => UNKNOWN.to_owned(),
        (None, false) => "unpriced".to_owned(),
    }
}

/// Only what is free shows as nothing.
fn dollars(cost: f64) -> String {
    match (cost * 100.0).round() as u64 {
        0 if cost > 0.0 => "<$0.01".to_owned(),
        cents => format!("${}.{:02}", HumanCount(cents / 100), cents % 100),
    }
}
