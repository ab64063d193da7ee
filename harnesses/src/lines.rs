//! Counts the lines that an edit adds and removes.

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};

use crate::{Key, LineCount};

/// A diff takes quadratic time at worst, so a larger replacement counts every differing line of both sides.
const LARGEST_DIFF: usize = 20_000;
/// More calls than this are never open at once; the oldest were interrupted.
const MOST_OPEN_EDITS: usize = 256;

impl LineCount {
    pub(crate) fn of_new_file(content: &str) -> LineCount {
        LineCount { added: content.lines().count() as u32, removed: 0 }
    }

    pub(crate) fn of_deleted_file(content: &str) -> LineCount {
        LineCount { added: 0, removed: content.lines().count() as u32 }
    }

    /// Counts the lines of hunks that have no file headers.
    pub(crate) fn of_hunks<'a>(lines: impl IntoIterator<Item = &'a str>) -> LineCount {
        let mut count = LineCount::default();
        for line in lines {
            count.added += u32::from(line.starts_with('+'));
            count.removed += u32::from(line.starts_with('-'));
        }
        count
    }

    /// Counts a unified diff of one or more files. A removed line that reads `-- x` is no file header inside a hunk.
    pub(crate) fn of_diff(diff: &str) -> LineCount {
        let (mut count, mut left) = (LineCount::default(), 0);
        for line in diff.lines() {
            if let Some(ranges) = line.strip_prefix("@@ ") {
                let length = |range: &str| range.split_once(',').map_or(Some(1), |(_, length)| length.parse().ok());
                left = ranges.split(' ').take(2).filter_map(length).map(|length: u32| i64::from(length)).sum();
            } else if left > 0 && !line.starts_with('\\') {
                count += LineCount::of_hunks([line]);
                left -= if line.starts_with(['+', '-']) { 1 } else { 2 };
            }
        }
        count
    }

    pub(crate) fn of_replacement(old: &str, new: &str) -> LineCount {
        let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
        let kept: usize = if old.len() + new.len() > LARGEST_DIFF {
            let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
            start + old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count()
        } else {
            let steps = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
            steps.iter().filter(|step| step.tag() == DiffTag::Equal).map(|step| step.old_range().len()).sum()
        };
        LineCount { added: (new.len() - kept) as u32, removed: (old.len() - kept) as u32 }
    }
}

/// Edits that were asked for and have no result yet.
#[derive(Default, Serialize, Deserialize)]
pub struct OpenEdits(Vec<(Key, LineCount)>);

impl OpenEdits {
    pub fn open(&mut self, call_id: &str, lines: LineCount) {
        if self.0.len() == MOST_OPEN_EDITS {
            self.0.remove(0);
        }
        self.0.push((Key::of(call_id), lines));
    }

    pub fn close(&mut self, call_id: &str) -> Option<LineCount> {
        let wanted = Key::of(call_id);
        let index = self.0.iter().position(|(key, _)| *key == wanted)?;
        Some(self.0.remove(index).1)
    }
}
