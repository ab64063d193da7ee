//! A tool's answer, which never outgrows its budget.

use hansard_archive::{RECALL_MARK, RECEIPT_MARK, Session};
use hansard_harnesses::Relation;

use crate::output::{local_minute, plain, plain_lines, shortened};

/// In characters: about 3,000 tokens.
pub const BUDGET: usize = 12_000;
/// Kept for the last lines, which say how to go on.
const ENDING: usize = 400;

pub struct Answer {
    text: String,
    used: usize,
}

impl Answer {
    pub fn new(heading: &str) -> Answer {
        let text = format!("{RECALL_MARK} {}", shortened(&plain_lines(heading), 1000));
        Answer { used: text.chars().count(), text }
    }

    pub fn receipt(number: i64, text: &str) -> String {
        format!("{RECALL_MARK}{RECEIPT_MARK}{number}\n{}", plain(text))
    }

    pub fn room(&self) -> usize {
        BUDGET.saturating_sub(self.used + ENDING)
    }

    /// Adds a paragraph if it fits.
    pub fn add(&mut self, paragraph: &str) -> bool {
        let length = paragraph.chars().count() + 2;
        let fits = length <= self.room();
        if fits {
            self.text.extend(["\n\n", &plain_lines(paragraph)]);
            self.used += length;
        }
        fits
    }

    /// Adds paragraphs until one does not fit, and returns how many did.
    pub fn add_all(&mut self, paragraphs: impl IntoIterator<Item = String>) -> usize {
        paragraphs.into_iter().take_while(|paragraph| self.add(paragraph)).count()
    }

    pub fn end(mut self, last_lines: impl IntoIterator<Item = Option<String>>) -> String {
        last_lines.into_iter().flatten().for_each(|line| self.text.extend(["\n\n", &line]));
        self.text
    }
}

/// A session in one line.
pub fn describe(session: &Session) -> String {
    let kind = if session.relation == Some(Relation::Subagent) { " subagent" } else { "" };
    let project = shortened(session.project.as_deref().unwrap_or("no project"), 100);
    let title = shortened(session.title.as_deref().unwrap_or("untitled"), 100);
    plain(&format!(
        "id={} · {}{kind} · {project} · {} · {title}",
        session.id,
        session.source,
        local_minute(session.updated_at)
    ))
    .into_owned()
}
