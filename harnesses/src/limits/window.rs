//! A limit over a span of time, and the forgiving reading of its figures.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const HOUR: u32 = 60;
pub const DAY: u32 = 24 * HOUR;
pub const WEEK: u32 = 7 * DAY;
const LONGEST_NAME: usize = 100;

/// Its JSON form is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    /// Its length, and what it covers if that is not everything: `5-hour`, `weekly (Opus)`.
    pub name: String,
    pub minutes: Option<u32>,
    pub used_percent: f64,
    pub resets_at: Option<Timestamp>,
}

impl Window {
    /// `None` without a figure, which is not the same as 0%.
    pub(crate) fn new(
        minutes: Option<u32>,
        scope: Option<&str>,
        used_percent: Option<f64>,
        resets_at: Option<Timestamp>,
    ) -> Option<Window> {
        let used_percent = (used_percent.filter(|used| (0.0..1e6).contains(used))? * 100.0).round() / 100.0;
        let minutes = minutes.filter(|minutes| *minutes > 0);
        let length = minutes.map_or("current".to_owned(), length_name);
        let name = scope.map_or(length.clone(), |scope| format!("{length} ({scope})"));
        Some(Window { name, minutes, used_percent, resets_at })
    }

    pub(crate) fn minutes_between(start: Option<Timestamp>, end: Option<Timestamp>) -> Option<u32> {
        end?.duration_since(start?).as_mins().try_into().ok()
    }

    pub fn has_reset(&self, now: Timestamp) -> bool {
        self.resets_at.is_some_and(|reset| reset <= now)
    }
}

/// Rounded, as a length can be reported a minute short, and a month has no one length.
fn length_name(minutes: u32) -> String {
    let rounded = |unit: u32| minutes.saturating_add(unit / 2) / unit;
    match (rounded(HOUR), rounded(DAY)) {
        _ if minutes < HOUR - 1 => format!("{minutes}-minute"),
        (hours @ ..24, _) => format!("{hours}-hour"),
        (_, 1) => "daily".to_owned(),
        (_, 7) => "weekly".to_owned(),
        (_, 28..=31) => "monthly".to_owned(),
        (_, days) => format!("{days}-day"),
    }
}

/// Also from a string, which is how protobuf's JSON gives large numbers.
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

/// A name, such as a plan's.
pub fn text(value: &Value) -> Option<String> {
    Some(value.as_str()?.trim().chars().take(LONGEST_NAME).collect::<String>()).filter(|text| !text.is_empty())
}

pub fn time(value: &Value) -> Option<Timestamp> {
    Timestamp::from_millisecond(crate::cloud::time(&serde::Deserialize::deserialize(value).ok()?)?).ok()
}
