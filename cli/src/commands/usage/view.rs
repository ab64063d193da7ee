//! Usage, for people.

use std::io::Write;

use hansard_archive::usage::{AccountUsage, Activity, Limit, Report, Sample, TREND_STEP_HOURS, TREND_STEPS};
use jiff::{SignedDuration, Timestamp};

use crate::chart::{bar, sparkline};
use crate::output::{self, counted, local_minute, plain};

const BAR_WIDTH: usize = 10;

pub fn report(report: &Report, now: Timestamp) -> anyhow::Result<()> {
    let (active, limited): (Vec<_>, Vec<_>) = report.accounts.iter().partition(|account| account.activity.is_some());
    let names = limited.iter().flat_map(|account| &account.limits).map(|limit| limit.name.chars().count());
    let width = names.max().unwrap_or_default();
    let lines_of = |account: &&AccountUsage| {
        let limits = account.limits.iter().map(|limit| limit_line(limit, width, now));
        let gap = account.gap.iter().map(|gap| format!("The last sample failed: {gap}"));
        let details = limits.chain(account.activity.iter().map(activity)).chain(gap);
        std::iter::once(heading(account, now)).chain(details.map(|line| format!("  {line}"))).collect::<Vec<_>>()
    };
    let unsampled =
        report.unsampled.iter().map(|home| format!("{} ({}): {}", label(&home.source), home.home, home.reason));
    let sections: [(_, Vec<_>); 3] = [
        (
            format!("Plan limits, each with its last {} hours", TREND_STEPS * TREND_STEP_HOURS),
            limited.iter().flat_map(lines_of).collect(),
        ),
        ("Activity".to_owned(), active.iter().flat_map(lines_of).collect()),
        ("Not sampled".to_owned(), unsampled.collect()),
    ];
    let mut out = output::stdout();
    for (index, (title, lines)) in sections.iter().filter(|(_, lines)| !lines.is_empty()).enumerate() {
        writeln!(out, "{}{title}", if index > 0 { "\n" } else { "" })?;
        lines.iter().try_for_each(|line| writeln!(out, "  {}", plain(line)))?;
    }
    Ok(out.flush()?)
}

pub fn history(samples: &[Sample]) -> anyhow::Result<()> {
    if samples.is_empty() {
        return Ok(writeln!(std::io::stdout(), "There are no samples from that time.")?);
    }
    let row = |sample: &Sample| {
        let windows = sample.windows.iter().map(|window| format!("{} {}%", window.name, window.used_percent));
        let gap = sample.gap.iter().map(|gap| format!("gap: {gap}"));
        let figures: Vec<_> = windows.chain(sample.activity.iter().map(activity)).chain(gap).collect();
        let account = sample.account.clone().unwrap_or("-".to_owned());
        vec![local_minute(Some(sample.time)), sample.source.clone(), account, figures.join(", ")]
    };
    output::table(&["TIME", "SOURCE", "ACCOUNT", "USED"], samples.iter().map(row).collect())
}

fn label(source: &str) -> &str {
    hansard_harnesses::named(source).map_or(source, |harness| harness.label())
}

fn heading(account: &AccountUsage, now: Timestamp) -> String {
    let age = account.read_at.map_or("never read".to_owned(), |time| {
        format!("{}read {} ago", if account.stale { "stale, " } else { "" }, roughly(now.duration_since(time)))
    });
    let parts = [Some(label(&account.source)), account.account.as_deref(), account.plan.as_deref(), Some(&age)];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn limit_line(limit: &Limit, width: usize, now: Timestamp) -> String {
    // Rounded down, so that only a spent limit shows 100%.
    let (filled, percent) = limit
        .used_percent
        .map_or((String::new(), "?".to_owned()), |used| (bar(used, 100.0, BAR_WIDTH), format!("{}%", used.floor())));
    let reset = limit.resets_at.map_or(String::new(), |time| match limit.used_percent {
        Some(_) => format!("  resets in {}, {}", roughly(time.duration_since(now)), local_minute(Some(time))),
        None => format!("  was reset {}", local_minute(Some(time))),
    });
    let trend = sparkline(limit.trend.iter().copied(), 100.0);
    format!("{:width$}  {filled:░<BAR_WIDTH$} {percent:>4}  [{trend}]{reset}", limit.name)
}

fn activity(activity: &Activity) -> String {
    let (sessions, messages) = (counted(activity.sessions, "session"), counted(activity.messages, "message"));
    format!("{sessions} and {messages} in {} days; tokens: {}", activity.days, output::tokens(Some(activity.tokens)))
}

fn roughly(span: SignedDuration) -> String {
    match (span.as_hours(), span.as_mins().max(0)) {
        (..1, minutes) => format!("{minutes}m"),
        (hours @ ..24, minutes) => format!("{hours}h {}m", minutes % 60),
        (hours, _) => format!("{}d {}h", hours / 24, hours % 24),
    }
}
