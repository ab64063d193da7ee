//! Tells the user, at most once for each notice and destination.

mod desktop;
mod webhook;

use hansard_config::{Paths, Settings, Webhook};
use hansard_queue::{Fate, Notice, NoticeKind, Queue};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::{Pulse, Reached, Workshop};
pub use webhook::{BadAddress, webhook_at};

const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(24);
/// Together, and with every character escaped, they fit in Discord's 2,000.
const LONGEST_TITLE: usize = 150;
const LONGEST_BODY: usize = 800;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Undelivered(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Destination {
    Desktop,
    Webhook,
}

/// Why a destination has not confirmed a notice. The reason quotes neither the notice nor the webhook's address.
struct Miss(Fate, String);

/// A notice's text as it is sent: short, and with no control character but the body's line ends.
struct Text {
    title: String,
    body: String,
}

impl Destination {
    pub const ALL: [Self; 2] = [Self::Desktop, Self::Webhook];

    pub fn name(self) -> &'static str {
        match self {
            Self::Desktop => "desktop",
            Self::Webhook => "webhook",
        }
    }

    pub fn is_on(self, settings: &Settings, paths: &Paths) -> bool {
        match self {
            Self::Desktop => settings.notify.desktop,
            Self::Webhook => !matches!(Webhook::load(paths), Ok(None)),
        }
    }

    /// What keeps it from working, as far as this process can tell without sending.
    pub fn obstacle(self, paths: &Paths) -> Option<String> {
        match self {
            Self::Desktop => desktop::obstacle(),
            Self::Webhook => Webhook::load(paths).err().map(|error| error.to_string()),
        }
    }

    fn most_tries(self, kind: NoticeKind) -> u32 {
        match self {
            // The person who asked is waiting for the result.
            _ if kind == NoticeKind::Test => 1,
            // Enough for a desktop that is still starting.
            Self::Desktop => 3,
            // About seven hours, and fewer than the queue gives a job.
            Self::Webhook => 20,
        }
    }

    fn send(self, notice: &Notice, paths: &Paths) -> Result<(), Miss> {
        let text =
            Text { title: tidied(&notice.title, LONGEST_TITLE, false), body: tidied(&notice.body, LONGEST_BODY, true) };
        match self {
            Self::Desktop => desktop::show(&text),
            Self::Webhook => webhook::post(notice.kind, &text, paths),
        }
    }
}

pub fn is_wanted(kind: NoticeKind, settings: &Settings) -> bool {
    match kind {
        NoticeKind::Run => settings.notify.runs,
        NoticeKind::Session => settings.notify.sessions,
        NoticeKind::Limit => settings.notify.limits,
        NoticeKind::Failure => settings.notify.failures,
        NoticeKind::Test => true,
    }
}

/// A notice that is not the same as any earlier one.
pub fn test_notice() -> Notice {
    Notice {
        kind: NoticeKind::Test,
        key: format!("test {}", Timestamp::now().as_microsecond()),
        title: "Hansard".into(),
        body: "This is a test. Notifications reach you here.".into(),
    }
}

pub(crate) fn run(notice: &Notice, workshop: &mut Workshop, _: &Pulse) -> Result<Reached, crate::Error> {
    let Workshop { paths, queue, settings, .. } = workshop;
    let mut to_retry = Vec::new();
    for destination in Destination::ALL {
        if is_wanted(notice.kind, settings) && destination.is_on(settings, paths) {
            let reason = deliver(notice, destination, paths, queue)?;
            to_retry.extend(reason.map(|reason| format!("{}: {reason}", destination.name())));
        }
    }
    if to_retry.is_empty() { Ok(Reached::End) } else { Err(Error::Undelivered(to_retry.join("; ")).into()) }
}

/// Returns the reason for another try, if there is to be one.
fn deliver(
    notice: &Notice,
    destination: Destination,
    paths: &Paths,
    queue: &Queue,
) -> Result<Option<String>, hansard_queue::Error> {
    let tries = match queue.delivery(&notice.key, destination.name())? {
        Some(earlier) if earlier.fate != Fate::Retrying => return Ok(None),
        earlier => earlier.map_or(0, |earlier| earlier.tries),
    };
    let note = |fate, reason: Option<&str>, tries| queue.set_fate(&notice.key, destination.name(), fate, reason, tries);
    if queue.first_pushed(&notice.key)?.is_none_or(|pushed| Timestamp::now().duration_since(pushed) > LONGEST_WAIT) {
        return note(Fate::Dropped, Some("it waited for more than a day"), tries).map(|()| None);
    }

    let tries = tries + 1;
    // This is what stays if the worker is killed, when nobody can know whether the notice arrived.
    note(Fate::Unconfirmed, Some("its sending has begun and not ended"), tries)?;
    let Err(Miss(mut fate, reason)) = destination.send(notice, paths) else {
        return note(Fate::Sent, None, tries).map(|()| None);
    };
    if fate == Fate::Retrying && tries >= destination.most_tries(notice.kind) {
        fate = Fate::Failed;
    }
    if matches!(fate, Fate::Failed | Fate::Unconfirmed) {
        tracing::warn!("a notice to the {} is not tried again: {reason}", destination.name());
    }
    note(fate, Some(&reason), tries)?;
    Ok((fate == Fate::Retrying).then_some(reason))
}

fn tidied(text: &str, most: usize, keeps_lines: bool) -> String {
    let mut letters = text.chars().map(|c| if c.is_control() && !(keeps_lines && c == '\n') { ' ' } else { c });
    let mut tidy: String = letters.by_ref().take(most).collect();
    tidy.extend(letters.next().map(|_| '…'));
    tidy
}

/// For notification servers and for Slack, which read these three as markup.
fn without_markup(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
