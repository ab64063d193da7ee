use std::time::Duration;

use hansard_harnesses::limits::{Account, Gap, Outcome, Reading, Window};
use hansard_harnesses::{Home, named};
use jiff::{SignedDuration, Timestamp};
use tempfile::TempDir;

use super::{Taken, Usage};

fn at(minutes: i64) -> Timestamp {
    "2027-01-01T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_mins(minutes)
}

fn taken(dir: &str, account: Option<&str>, result: Result<(f64, Option<Timestamp>), Gap>) -> Taken {
    let result = result.map(|(used_percent, resets_at)| Reading {
        plan: None,
        windows: vec![Window { name: "5-hour".into(), minutes: Some(300), used_percent, resets_at }],
    });
    let account = account.map(|name| Account { key: name.into(), name: Some(name.into()) });
    let home = Home { harness: named("codex").unwrap(), dir: dir.into() };
    Taken { home, outcome: Outcome { account, credential: None, result }, activity: None }
}

fn scratch() -> (TempDir, Usage) {
    let dir = TempDir::new().unwrap();
    let usage = Usage::at(&dir.path().join("archive"));
    (dir, usage)
}

#[test]
fn a_reading_goes_stale_leaves_gaps_in_its_trend_and_ends_at_its_reset() {
    let (_dir, usage) = scratch();
    usage.record(&[taken("/a", Some("ann"), Ok((20.0, Some(at(600)))))], at(0)).unwrap();
    usage.record(&[taken("/a", None, Err(Gap::Expired))], at(120)).unwrap();
    usage.record(&[taken("/a", Some("ann"), Ok((95.0, Some(at(600)))))], at(240)).unwrap();
    let account = |minutes| usage.report(&[], at(minutes)).unwrap().accounts.remove(0);
    assert_eq!(account(250).limits[0].trend[20..], [None, Some(20.0), None, Some(95.0)]);
    assert_eq!([250, 300].map(|minutes| account(minutes).stale), [false, true]);
    assert_eq!([599, 600].map(|minutes| account(minutes).limits[0].used_percent), [Some(95.0), None]);
}

#[test]
fn leaving_an_account_is_one_gap_unless_another_home_still_has_it() {
    let (_dir, usage) = scratch();
    let read = |dir, name| taken(dir, Some(name), Ok((1.0, None)));
    let out = || taken("/a", None, Err(Gap::SignedOut));
    let rounds = [
        [read("/a", "ann"), read("/b", "ann")],
        [out(), read("/b", "ann")],
        [out(), read("/b", "bob")],
        [out(), read("/b", "bob")],
    ];
    (0..).zip(&rounds).for_each(|(minute, round)| _ = usage.record(round, at(minute)).unwrap());
    let history = usage.history(&[], None).unwrap();
    let told: Vec<_> =
        history.iter().map(|sample| (sample.account.as_deref().unwrap(), sample.gap.is_some())).collect();
    assert_eq!(told, [("ann", false), ("ann", false), ("ann", true), ("bob", false), ("bob", false)]);
}

#[test]
fn a_warning_keeps_its_key_for_one_period() {
    let (_dir, usage) = scratch();
    let key = |minute, used, reset| {
        let warnings = usage.record(&[taken("/a", Some("ann"), Ok((used, reset)))], at(minute)).unwrap();
        warnings.into_iter().next().map(|warning| warning.key)
    };
    assert_eq!(key(0, 89.9, Some(at(300))), None);
    let first = key(15, 90.0, Some(at(300) - SignedDuration::from_secs(1))).unwrap();
    assert_eq!(key(30, 89.0, Some(at(300))), None);
    assert_eq!(key(45, 99.0, Some(at(300) + SignedDuration::from_secs(1))).unwrap(), first);
    assert_eq!(key(60, 99.0, None).unwrap(), first);
    assert_eq!(key(301, 99.0, Some(at(300))), None);
    let second = key(500, 99.0, Some(at(600))).unwrap();
    let third = key(700, 99.0, None).unwrap();
    assert_eq!(key(715, 99.0, None).unwrap(), third);
    key(730, 5.0, None);
    let fourth = key(745, 99.0, None).unwrap();
    assert_eq!(std::collections::HashSet::from([first, second, third, fourth]).len(), 4);
}

#[test]
fn throttling_doubles_the_wait_and_a_reading_ends_it() {
    let (_dir, usage) = scratch();
    let wait = |minute, result| {
        let round = [taken("/a", Some("ann"), result)];
        usage.record(&round, at(minute)).unwrap();
        let hold = usage.hold_on(&round[0].home).unwrap();
        (minute..).take_while(|minute| hold.gap(at(*minute)).is_some()).count()
    };
    assert_eq!(wait(0, Err(Gap::Throttled(Some(Duration::ZERO)))), 20);
    assert_eq!(wait(15, Err(Gap::Failed("held".into()))), 5);
    assert_eq!(wait(30, Err(Gap::Withheld)), 40);
    assert_eq!(wait(75, Err(Gap::Throttled(Some(Duration::MAX)))), 24 * 60);
    assert_eq!(wait(2000, Ok((1.0, None))), 0);
    assert_eq!(wait(2015, Err(Gap::Throttled(None))), 20);
}
