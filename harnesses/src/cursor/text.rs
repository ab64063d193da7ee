//! Takes off what Cursor wraps around a prompt or a reply.

use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

use crate::Kind;
use crate::json::tagged;

/// How messages start that have the user's role but that nobody typed.
const INJECTED: [&str; 6] =
    ["<user_info>", "<system_reminder>", "<system_notification>", "<rules>", "<attached_files>", "<additional_data>"];

/// Whoever writes in the user's role.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub enum Asker {
    #[default]
    Person,
    ParentAgent,
}

impl Asker {
    pub fn kind(self) -> Kind {
        match self {
            Asker::Person => Kind::Prompt,
            Asker::ParentAgent => Kind::Task,
        }
    }
}

/// What was typed, out of all that was sent to the model with it.
pub fn typed(text: &str) -> &str {
    match text.split_once("<user_query>") {
        Some((_, query)) if query.contains("</user_query>") => {
            query.rsplit_once("</user_query>").map_or(query, |(query, _)| query).trim()
        }
        _ if INJECTED.iter().any(|tag| text.trim_start().starts_with(tag)) => "",
        _ => text.trim(),
    }
}

/// Newer builds send `<timestamp>Monday, Sep 21, 2026, 4:13 PM (UTC+5:30)</timestamp>` before a prompt.
pub fn sent_at(text: &str) -> Option<i64> {
    let (before, _) = text.split_once("<user_query>")?;
    let (local, zone) = tagged(before, "timestamp")?.trim().strip_suffix(')')?.split_once(" (UTC")?;
    let local = DateTime::strptime("%b %d, %Y, %I:%M %p", local.split_once(", ")?.1).ok()?;
    let (hours, minutes) = zone.split_once(':').unwrap_or((zone, "0"));
    let hours: i8 = if hours.is_empty() { 0 } else { hours.parse().ok()? };
    let minutes = i32::from(minutes.parse::<u8>().ok()?) * if zone.starts_with('-') { -1 } else { 1 };
    let offset = Offset::from_seconds(i32::from(hours) * 3600 + minutes * 60).ok()?;
    Some(offset.to_timestamp(local).ok()?.as_millisecond())
}

/// A reply without the placeholder that stands for withheld reasoning.
pub fn unredacted(text: &str) -> &str {
    text.trim().trim_end_matches("[REDACTED]").trim_end()
}
