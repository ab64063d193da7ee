//! Gets what can be had from a record's raw bytes, however damaged.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::IgnoredAny;

use crate::{Fact, Key, Kind, Message, Parser, Record};

/// How many places in a broken line are tried as the start of an intact record.
const MOST_RESTARTS: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("invalid UTF-8, shown as \u{fffd}")]
    InvalidText,
    #[error("not a valid record ({0})")]
    Broken(String),
}

/// Parses the bytes of one line, or of one whole file, and passes on each record in them: normally one.
pub fn read_record(parser: &mut dyn Parser, bytes: &[u8], accept: &mut dyn FnMut(Record)) -> Option<Damage> {
    let (text, invalid) = match simdutf8::basic::from_utf8(bytes) {
        Ok(text) => (Cow::Borrowed(text), None),
        Err(_) => (String::from_utf8_lossy(bytes), Some(Damage::InvalidText)),
    };
    let mut accept = |mut record: Record| {
        for fact in &record.facts {
            if let Fact::Title(_, title) = fact {
                record.messages.push(Message::new(Key::of("title").with(title), Kind::Title, title.clone()));
            }
        }
        accept(record);
    };
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return None;
    }
    if parser.parse(text).map(&mut accept).is_ok() {
        return invalid;
    }
    let text = without_lone_surrogates(text);
    match parser.parse(&text) {
        Ok(record) => {
            accept(record);
            invalid
        }
        Err(error) => {
            intact_objects(&text).into_iter().filter_map(|object| parser.parse(object).ok()).for_each(accept);
            Some(Damage::Broken(describe(&error)))
        }
    }
}

/// Where the records are in a file that is read whole.
pub fn records_in(parser: &mut dyn Parser, bytes: &[u8]) -> Result<Vec<Range<usize>>, Damage> {
    let text = simdutf8::basic::from_utf8(bytes).map(Cow::Borrowed).unwrap_or_else(|_| {
        // One byte for one, so that offsets stay true.
        bytes.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), "?".repeat(chunk.invalid().len()))).collect()
    });
    let body = text.trim_start_matches('\u{feff}');
    if body.trim().is_empty() {
        return Ok(Vec::new());
    }
    let pieces = parser.split(body).map_err(|error| Damage::Broken(describe(&error)))?;
    let range = |piece: &str| {
        let start = piece.as_ptr().addr() - text.as_ptr().addr();
        start..start + piece.len()
    };
    Ok(pieces.into_iter().map(range).collect())
}

/// The messages of a record, in the order that [`read_record`] passes them on.
pub fn messages_in(parser: &mut dyn Parser, bytes: &[u8]) -> Vec<Message<'static>> {
    let mut messages = Vec::new();
    read_record(parser, bytes, &mut |record| messages.extend(record.messages.into_iter().map(Message::into_owned)));
    messages
}

/// Whether a last line that has no line end is a whole record all the same.
pub fn is_complete(line: &[u8]) -> bool {
    line.trim_ascii_end().ends_with(b"}")
        && object_length(String::from_utf8_lossy(line).trim_start_matches('\u{feff}').trim()).is_some()
}

/// Never quotes the record, which may hold a secret.
fn describe(error: &serde_json::Error) -> String {
    match error.classify() {
        serde_json::error::Category::Eof => "it ends too soon".to_owned(),
        serde_json::error::Category::Data => "not an object of the expected form".to_owned(),
        _ => format!("bad JSON at column {}", error.column()),
    }
}

/// A writer that dies mid-line leaves its next record on the same line, so look for whole objects at both ends.
fn intact_objects(line: &str) -> Vec<&str> {
    let mut objects = Vec::new();
    let mut rest = line.trim();
    while let Some(length) = object_length(rest) {
        objects.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    // A line cut just after a nested object also ends in an object, but there a name or a list comes before it.
    let restarts = rest.match_indices("{\"").filter(|(start, _)| !rest[..*start].ends_with([':', '[']));
    objects.extend(
        restarts.take(MOST_RESTARTS).map(|(start, _)| &rest[start..]).find(|end| object_length(end) == Some(end.len())),
    );
    objects
}

fn object_length(text: &str) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    (text.starts_with('{') && values.next()?.is_ok()).then(|| values.byte_offset())
}

/// JavaScript writes half an emoji as a lone `\ud83d` when it cuts text short. That is valid JSON but not Unicode.
fn without_lone_surrogates(text: &str) -> Cow<'_, str> {
    let unit_at = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut mended = Cow::Borrowed(text);
    let mut at = 0;
    while let Some(found) = text.as_bytes().get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        at += match (unit_at(at), unit_at(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                mended.to_mut().replace_range(at..at + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}
