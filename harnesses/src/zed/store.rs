//! Exports a thread from `threads.db`, where it is one compressed document that is rewritten at each step.
//!
//! It becomes a `threads` row whose `data` is the document without its messages, and a `messages` row for each of them.
//! Then most of one version's bytes are those of the last.

use std::borrow::Cow;
use std::io::{self, Read};

use rusqlite::types::ValueRef;
use serde_json::value::RawValue;

use crate::json::Members;
use crate::store::{Opened, Rows};
use crate::{Key, Listed, Store, StoreError};

/// A few kilobytes of zstd can stand for gigabytes.
pub const LARGEST_THREAD: u64 = 256 << 20;

pub struct Threads;

impl Store for Threads {
    fn list(&self, store: &Opened) -> Result<Vec<Listed>, StoreError> {
        if !store.has_table("threads")? {
            return Ok(Vec::new());
        }
        let sql = "SELECT id, quote(updated_at) || quote(summary) || quote(octet_length(data)),
                   unixepoch(updated_at) * 1000 FROM threads WHERE typeof(id) = 'text'";
        let mut statement = store.db()?.prepare(sql)?;
        let listed = statement.query_map([], |row| {
            let stamp = Key::of(&String::from_utf8_lossy(row.get_ref(1)?.as_bytes().unwrap_or_default()));
            Ok(Listed { id: row.get(0)?, stamp, time: row.get(2).ok() })
        })?;
        Ok(listed.collect::<Result<_, _>>()?)
    }

    fn export(&self, store: &Opened, id: &str, rows: &mut Rows) -> Result<(), StoreError> {
        let mut statement = store.db()?.prepare_cached("SELECT * FROM threads WHERE id = ?")?;
        let mut found = statement.query([id])?;
        let Some(row) = found.next()? else { return Ok(()) };
        let stored = row.get_ref("data")?.as_bytes().unwrap_or_default();
        let is_compressed = row.get_ref("data_type")?.as_bytes().is_ok_and(|kind| kind == b"zstd");
        let document = if is_compressed { decompress(stored).ok().map(Cow::Owned) } else { Some(stored.into()) };
        // What cannot be taken apart is still kept, as it was stored.
        let Some((rest, messages)) = document.as_deref().and_then(take_apart) else {
            return rows.add_selected("threads", row);
        };
        let value = |index, name| if name == "data" { ValueRef::from(&*rest) } else { row.get_ref_unwrap(index) };
        let names = row.as_ref().column_names().enumerate();
        rows.add("threads", names.map(|(index, name)| (name, value(index, name))))?;
        messages.iter().try_for_each(|message| rows.add("messages", [("data", ValueRef::from(&*on_one_line(message)))]))
    }
}

fn decompress(stored: &[u8]) -> io::Result<Vec<u8>> {
    let mut document = Vec::new();
    let length = zstd::Decoder::with_buffer(stored)?.take(LARGEST_THREAD + 1).read_to_end(&mut document)?;
    if length as u64 > LARGEST_THREAD { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(document) }
}

/// The document without its messages, and those.
fn take_apart(document: &[u8]) -> Option<(String, Vec<&RawValue>)> {
    let Members::<&RawValue>(members) = serde_json::from_slice(document).ok()?;
    let (mut rest, mut messages) = (Vec::new(), Vec::new());
    for (name, value) in members {
        match name.str() {
            "messages" => messages = serde_json::from_str(value.get()).ok()?,
            name => rest.push(format!("{}:{}", serde_json::Value::from(name), on_one_line(value))),
        }
    }
    Some((format!("{{{}}}", rest.join(",")), messages))
}

/// JSON has line breaks only between its tokens.
fn on_one_line(value: &RawValue) -> Cow<'_, str> {
    let text = value.get();
    if memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_some() {
        text.replace(['\n', '\r'], "").into()
    } else {
        text.into()
    }
}
