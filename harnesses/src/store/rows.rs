//! The form in which a store's rows are archived. This is stored truth: parsers must go on reading it.
//!
//! Each row is a line: `{"$table":"part","id":"p1","data":{"type":"text"}}`. Text that is a JSON object or array on one
//! line stands as it is, and other text as a string. `$blobs` names the columns that were blobs of text, and `$base64`
//! those that were other bytes.

use std::borrow::Cow;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use memchr::memmem::Finder;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Params};
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::StoreError;
use crate::json::Members;

pub const MOST_BYTES: usize = 2 << 30;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// The path under a home that a conversation's rows are archived at: `<store>.rows/<id>.jsonl`.
pub struct RowsPath<'a> {
    pub store: &'a str,
    pub id: Cow<'a, str>,
}

impl<'a> RowsPath<'a> {
    pub fn parse(relative: &'a str) -> Option<RowsPath<'a>> {
        let (folder, id) = relative.strip_suffix(".jsonl")?.rsplit_once('/')?;
        Some(RowsPath { store: folder.strip_suffix(".rows")?, id: percent_decode_str(id).decode_utf8_lossy() })
    }
}

impl fmt::Display for RowsPath<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.rows/{}.jsonl", self.store, utf8_percent_encode(&self.id, ESCAPED))
    }
}

/// Collects one conversation's rows.
#[derive(Default)]
pub struct Rows {
    bytes: Vec<u8>,
    secrets: Vec<Finder<'static>>,
}

impl Rows {
    /// From now on, leaves out columns of these names, and members of these names at any depth of a JSON value.
    pub fn leave_out(&mut self, names: &'static [&'static str]) {
        self.secrets = names.iter().map(|name| Finder::new(*name)).collect();
    }

    /// Adds every row of a query. Returns how many there were.
    pub fn select(
        &mut self,
        table: &str,
        db: &Connection,
        sql: &str,
        params: impl Params,
    ) -> Result<usize, StoreError> {
        let mut statement = db.prepare_cached(sql)?;
        let (mut found, mut count) = (statement.query(params)?, 0);
        while let Some(row) = found.next()? {
            self.add_selected(table, row)?;
            count += 1;
        }
        Ok(count)
    }

    pub fn add_selected(&mut self, table: &str, row: &rusqlite::Row) -> Result<(), StoreError> {
        let names = row.as_ref().column_names().enumerate();
        self.add(table, names.map(|(index, name)| (name, row.get_ref_unwrap(index))))
    }

    pub fn add<'v>(
        &mut self,
        table: &str,
        columns: impl IntoIterator<Item = (&'v str, ValueRef<'v>)>,
    ) -> Result<(), StoreError> {
        let (mut blobs, mut encoded) = (Vec::new(), Vec::new());
        self.bytes.extend(b"{\"$table\":");
        self.write(table);
        for (name, value) in columns {
            if self.secrets.iter().any(|secret| secret.needle() == name.as_bytes()) {
                continue;
            }
            self.write_name(name);
            match value {
                ValueRef::Null => self.write(&()),
                ValueRef::Integer(number) => self.write(&number),
                ValueRef::Real(number) => self.write(&number),
                ValueRef::Text(bytes) | ValueRef::Blob(bytes) => match simdutf8::basic::from_utf8(bytes) {
                    Ok(text) => {
                        blobs.extend(matches!(value, ValueRef::Blob(_)).then_some(name));
                        self.write_text(&without_members(text, &self.secrets));
                    }
                    Err(_) => {
                        encoded.push(name);
                        self.write(&BASE64_STANDARD.encode(bytes_without_members(bytes, &self.secrets)));
                    }
                },
            }
        }
        for (name, columns) in [("$blobs", blobs), ("$base64", encoded)] {
            if !columns.is_empty() {
                self.write_name(name);
                self.write(&columns);
            }
        }
        self.bytes.extend(b"}\n");
        if self.bytes.len() > MOST_BYTES { Err(StoreError::TooLarge) } else { Ok(()) }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    fn write_text(&mut self, text: &str) {
        let is_json = text.starts_with(['{', '['])
            && text.ends_with(['}', ']'])
            && memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_none()
            && serde_json::from_str::<IgnoredAny>(text).is_ok();
        if is_json { self.bytes.extend(text.as_bytes()) } else { self.write(text) }
    }

    fn write_name(&mut self, name: &str) {
        self.bytes.push(b',');
        self.write(name);
        self.bytes.push(b':');
    }

    fn write(&mut self, value: &(impl Serialize + ?Sized)) {
        serde_json::to_writer(&mut self.bytes, value).expect("a plain value can be written to memory");
    }
}

fn without_members<'t>(text: &'t str, names: &[Finder]) -> Cow<'t, str> {
    match bytes_without_members(text.as_bytes(), names) {
        Cow::Borrowed(_) => text.into(),
        Cow::Owned(bytes) => String::from_utf8(bytes).expect("whole values were replaced").into(),
    }
}

/// Writes `null` for each value, and keeps every other byte. It needs no valid JSON around the member, and a value
/// that is itself broken goes with everything after it.
fn bytes_without_members<'t>(text: &'t [u8], names: &[Finder]) -> Cow<'t, [u8]> {
    let mut text = Cow::Borrowed(text);
    for name in names {
        let mut from = 0;
        while let Some(found) = name.find(&text[from..]) {
            let start = from + found;
            from = start + name.needle().len();
            let after = text[from..].strip_prefix(b"\"").filter(|_| text[..start].ends_with(b"\""));
            let Some(value) = after.and_then(|after| after.trim_ascii_start().strip_prefix(b":")) else { continue };
            let mut values = serde_json::Deserializer::from_slice(value).into_iter::<IgnoredAny>();
            let length = if matches!(values.next(), Some(Ok(_))) { values.byte_offset() } else { value.len() };
            from = text.len() - value.len();
            text.to_mut().splice(from..from + length, *b"null");
        }
    }
    text
}

/// An archived row, with its values as the database had them.
pub struct Row {
    pub table: String,
    pub columns: Vec<(String, Value)>,
}

impl Row {
    pub fn all(rows: &[u8]) -> impl Iterator<Item = Result<Row, StoreError>> {
        serde_json::Deserializer::from_slice(rows).into_iter().map(|members| Row::of(members?))
    }

    fn of(Members(members): Members<&RawValue>) -> Result<Row, StoreError> {
        let raw = |wanted| members.iter().find(|(name, _)| name.str() == wanted).map(|(_, raw)| raw.get());
        let listed = |name| serde_json::from_str::<Vec<String>>(raw(name).unwrap_or("[]"));
        let (blobs, encoded) = (listed("$blobs")?, listed("$base64")?);
        let mut columns = Vec::new();
        for (name, raw) in members.iter().filter(|(name, _)| !name.str().starts_with('$')) {
            let (name, raw) = (name.str().to_owned(), raw.get());
            let value = match raw.as_bytes()[0] {
                b'n' => Value::Null,
                b'{' | b'[' => Value::Text(raw.to_owned()),
                b'"' => Value::Text(serde_json::from_str(raw)?),
                _ => raw.parse().map(Value::Integer).or_else(|_| serde_json::from_str(raw).map(Value::Real))?,
            };
            let value = match value {
                Value::Text(text) if blobs.contains(&name) => Value::Blob(text.into()),
                Value::Text(text) if encoded.contains(&name) => {
                    Value::Blob(BASE64_STANDARD.decode(text).map_err(std::io::Error::other)?)
                }
                value => value,
            };
            columns.push((name, value));
        }
        Ok(Row { table: serde_json::from_str(raw("$table").unwrap_or_default())?, columns })
    }

    pub fn get(&self, wanted: &str) -> Option<&Value> {
        self.columns.iter().find(|(name, _)| name == wanted).map(|(_, value)| value)
    }
}
