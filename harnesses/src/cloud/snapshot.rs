//! The form in which a conversation is archived. This is stored truth: parsers must go on reading it.
//!
//! Each object that the service gave is a line, as it came, under a name that says what it is:
//! `{"message":{"id":"m1","text":"Done."}}`. The first line describes the conversation. Codex has one line of
//! our own, `outcome`.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::value::RawValue;

use super::Listed;
use crate::Key;

pub const FOLDER: &str = "conversations";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
const UNFINISHED: &str = "-unfinished";

/// A conversation as it was at one moment.
#[derive(Default)]
pub struct Snapshot {
    pub text: String,
    /// It may change without any sign in the service's list.
    pub(super) is_unfinished: bool,
}

impl Snapshot {
    pub(super) fn add(&mut self, name: &str, value: &RawValue) {
        self.text.extend(["{\"", name, "\":"]);
        // A line break in JSON is never inside a string.
        self.text.extend(value.get().split(['\n', '\r']).map(str::trim_ascii));
        self.text.push_str("}\n");
    }

    /// `None` without `items`, as an empty answer says nothing about a conversation.
    pub(super) fn with(mut self, name: &str, items: &[Box<RawValue>]) -> Option<Snapshot> {
        items.iter().for_each(|item| self.add(name, item));
        (!items.is_empty()).then_some(self)
    }

    pub(super) fn about(name: &str, value: &RawValue) -> Snapshot {
        let mut snapshot = Snapshot::default();
        snapshot.add(name, value);
        snapshot
    }

    pub fn path(&self, listed: &Listed, fetched: i64) -> SnapshotPath {
        let stamp = if self.is_unfinished { Key::of(&self.text) } else { listed.stamp };
        SnapshotPath { id: listed.id.clone(), fetched, stamp, is_unfinished: self.is_unfinished }
    }
}

/// Where a snapshot is under its home: `conversations/<id>/<fetched>-<stamp>[-unfinished].jsonl`. The archived paths
/// thus tell what need not be fetched again, and nothing else has to remember that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SnapshotPath {
    pub id: String,
    /// Milliseconds since 1970. It orders a conversation's snapshots.
    pub fetched: i64,
    /// Stands for the update time and status in the service's list or, while unfinished, for the content.
    pub stamp: Key,
    pub is_unfinished: bool,
}

impl SnapshotPath {
    pub fn parse(relative: &str) -> Option<SnapshotPath> {
        let (id, name) = relative.strip_prefix(FOLDER)?.strip_prefix('/')?.strip_suffix(".jsonl")?.split_once('/')?;
        let finished = name.strip_suffix(UNFINISHED);
        let (fetched, stamp) = finished.unwrap_or(name).split_once('-')?;
        Some(SnapshotPath {
            id: percent_decode_str(id).decode_utf8().ok()?.into_owned(),
            fetched: fetched.parse().ok()?,
            stamp: Key(u64::from_str_radix(stamp, 16).ok()?.cast_signed()),
            is_unfinished: finished.is_some(),
        })
    }
}

impl fmt::Display for SnapshotPath {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (id, ending) = (utf8_percent_encode(&self.id, ESCAPED), if self.is_unfinished { UNFINISHED } else { "" });
        write!(out, "{FOLDER}/{id}/{}-{:016x}{ending}.jsonl", self.fetched, self.stamp.0)
    }
}
