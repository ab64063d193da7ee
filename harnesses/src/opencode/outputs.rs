//! Tool output that was too large for its row. The agent saves it in a file, and deletes that after a week.
//!
//! The file becomes a row after the one that names it. Once it is gone, the versions that had it keep it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use memchr::memmem::Finder;
use rusqlite::types::{Value, ValueRef};
use serde::Deserialize;
use serde::de::Error;

use crate::json::{Blocks, Field, Object};
use crate::store::{Row, Rows};
use crate::{Key, Kind, Message, StoreError};

pub const TABLE: &str = "tool-output";
/// For one session, which must not grow too large to be archived.
const MOST_BYTES: u64 = 256 << 20;
static MENTION: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"outputPath"));

/// A tool's part, or a message of 2.x with its parts inside.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Part<'a> {
    state: Object<'a, State<'a>>,
    content: Blocks<'a, Part<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct State<'a> {
    metadata: Object<'a, Metadata<'a>>,
    output_paths: Field<'a, Field<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Metadata<'a> {
    output_path: Field<'a>,
}

/// Adds one session's files to its rows.
pub struct Outputs<'a> {
    data_folder: &'a Path,
    /// What is left out of the other rows.
    secrets: &'static [&'static str],
    room: u64,
}

impl<'a> Outputs<'a> {
    pub fn new(data_folder: &'a Path, secrets: &'static [&'static str]) -> Outputs<'a> {
        Outputs { data_folder, secrets, room: MOST_BYTES }
    }

    /// Adds the files that a message's or a part's data names.
    pub fn add(&mut self, data: &[u8], rows: &mut Rows) -> Result<(), StoreError> {
        if MENTION.find(data).is_none() {
            return Ok(());
        }
        let data = String::from_utf8_lossy(data);
        let Part { state, content } = serde_json::from_str(data.trim_start_matches('\u{feff}')).unwrap_or_default();
        let states = [state].into_iter().chain(content.objects().map(|part| part.state)).filter_map(Field::object);
        let paths = states.flat_map(|State { metadata, output_paths }| {
            metadata.object().map(|metadata| metadata.output_path).into_iter().chain(output_paths.list())
        });
        rows.leave_out(&[]);
        for path in paths {
            // The data folder may have moved since, and a tool can name any path.
            let name = path.str().rsplit(['/', '\\']).next().unwrap_or_default();
            if let Some(bytes) = self.read(name) {
                rows.add(TABLE, [("name", ValueRef::from(name)), ("content", ValueRef::Text(&bytes))])?;
            }
        }
        rows.leave_out(self.secrets);
        Ok(())
    }

    /// A file that cannot be read must not keep its session out of the archive.
    fn read(&mut self, name: &str) -> Option<Vec<u8>> {
        let path = place(self.data_folder, name)?;
        let file = path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
        self.room = self.room.checked_sub(file.len())?;
        fs::read(path).ok()
    }
}

pub fn place(data_folder: &Path, name: &str) -> Option<PathBuf> {
    (Path::new(name).file_name()? == name).then(|| data_folder.join(TABLE).join(name))
}

/// The name and the bytes of the file in an archived row.
pub fn file_in(row: &Row) -> Option<(&str, &[u8])> {
    let Value::Text(name) = row.get("name")? else { return None };
    Some((name, ValueRef::from(row.get("content")?).as_bytes().ok()?))
}

pub fn message(raw: &str) -> Result<Message<'static>, serde_json::Error> {
    let row = Row::all(raw.as_bytes()).next().and_then(Result::ok);
    let (name, bytes) = row.as_ref().and_then(file_in).ok_or_else(|| Error::custom("the row holds no file"))?;
    let output = Message::new(Key::of(TABLE).with(name), Kind::ToolResult, String::from_utf8_lossy(bytes));
    Ok(Message { tool: Some(format!("saved as {name}").into()), ..output.into_owned() })
}
