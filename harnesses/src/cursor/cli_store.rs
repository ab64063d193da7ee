//! Exports the database that the CLI keeps for each conversation.
//!
//! Every blob is kept. Those that make up the conversation come first, in order, as rows of `messages`. A blob's id is
//! the hash of its content, so one that was said twice is exported twice, with `repeat` counting up. For the
//! same reason a reply that has grown is a new blob, and `first` then names the one that it began as.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension};
use serde::Deserialize;

use super::SECRETS;
use crate::json::{Arguments, Field};
use crate::protobuf;
use crate::store::{Opened, Rows};
use crate::{Key, Listed, Store, StoreError};

const DETAILS: &str = "meta.json";
const ROOT_MESSAGES: u64 = 1;
const WRAPPED_MESSAGE: u64 = 4;

pub struct CliStore;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Meta<'a> {
    latest_root_blob_id: Field<'a>,
}

impl Store for CliStore {
    fn list(&self, store: &Opened) -> Result<Vec<Listed>, StoreError> {
        if !store.has_table("blobs")? {
            return Ok(Vec::new());
        }
        let id = store.path().parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned();
        let newest: Option<i64> = store.db()?.query_row("SELECT max(rowid) FROM blobs", [], |row| row.get(0))?;
        let stamp = Key::of(&meta(store)?.unwrap_or_default()).with(&details(store).unwrap_or_default());
        Ok(vec![Listed { id, stamp: stamp.nth(newest.unwrap_or(0) as u64), time: None }])
    }

    fn export(&self, store: &Opened, _: &str, rows: &mut Rows) -> Result<(), StoreError> {
        rows.leave_out(SECRETS);
        let (db, meta) = (store.db()?, meta(store)?);
        for (table, value) in [("meta", &meta), (DETAILS, &details(store))] {
            if let Some(value) = value {
                rows.add(table, [("value", ValueRef::from(value.as_str()))])?;
            }
        }
        let meta: Meta = serde_json::from_str(meta.as_deref().unwrap_or_default()).unwrap_or_default();
        let mut all = db.prepare("SELECT CAST(id AS TEXT) FROM blobs WHERE id NOT NULL ORDER BY rowid")?;
        let all = all.query_map([], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()?;
        let mut repeats = HashMap::new();
        for (id, first) in conversation(db, meta.latest_root_blob_id.str(), &all)? {
            let repeat = repeats.entry(id.clone()).and_modify(|repeat| *repeat += 1).or_insert(0);
            let sql = "SELECT id, ?2 AS repeat, ?3 AS first, data FROM blobs WHERE id = ?1";
            rows.select("messages", db, sql, (id, *repeat, first))?;
        }
        for id in all.iter().filter(|id| !repeats.contains_key(*id)) {
            rows.select("blobs", db, "SELECT * FROM blobs WHERE id = ?", [id])?;
        }
        Ok(())
    }

    fn companions(&self, path: &Path) -> Vec<PathBuf> {
        vec![path.with_file_name("store.db-wal"), path.with_file_name(DETAILS)]
    }
}

/// The ids of the messages to show, each with that of its first draft. The root lists what the model still sees. Where
/// that is a summary, or the root is lost, the messages that it leaves out are the earlier history.
fn conversation(db: &Connection, root: &str, all: &[String]) -> Result<Vec<(String, Option<String>)>, StoreError> {
    let root = blob(db, root)?;
    let live: Vec<_> = protobuf::all_bytes(&root, ROOT_MESSAGES).filter(|id| id.len() == 32).map(hex::encode).collect();
    let mut has_earlier = live.is_empty();
    for id in &live {
        has_earlier = has_earlier || memchr::memmem::find(&blob(db, id)?, br#""isSummary":true"#).is_some();
    }
    let (is_live, mut earlier, mut firsts) = (HashSet::<&String>::from_iter(&live), Vec::new(), HashMap::new());
    // What the last message said, if it is a reply that the root leaves out.
    let mut draft: Option<String> = None;
    for id in all {
        if draft.is_none() && is_live.contains(id) {
            continue;
        }
        let blob = blob(db, id)?;
        let Some(message) = message_in(&blob) else { continue };
        let reply = reply_in(message);
        let has_grown = draft.zip(reply.as_ref()).is_some_and(|(draft, reply)| reply.starts_with(&draft));
        if let Some(shorter) = earlier.pop_if(|_| has_grown) {
            firsts.insert(id, firsts.get(shorter).copied().unwrap_or(shorter));
        }
        draft = reply.filter(|_| !is_live.contains(id));
        earlier.extend((!is_live.contains(id)).then_some(id));
    }
    let shown = earlier.into_iter().filter(|_| has_earlier).chain(&live);
    Ok(shown.map(|id| (id.clone(), firsts.get(id).map(|first| (*first).clone()))).collect())
}

/// A reply's texts and the ids of its calls, run together.
fn reply_in(message: &[u8]) -> Option<String> {
    let message = serde_json::from_slice::<Arguments>(message).ok().filter(|it| it.str("role") == "assistant")?;
    let content = message.get("content")?;
    let parts = content.items().iter().flat_map(|block| [block.str("text"), block.str("toolCallId")]);
    Some(parts.chain([content.0.str()]).collect::<String>()).filter(|said| !said.is_empty())
}

/// The JSON of a message, which may be wrapped in protobuf.
pub fn message_in(blob: &[u8]) -> Option<&[u8]> {
    let is_message = |json: &&[u8]| json.starts_with(b"{") && memchr::memmem::find(json, br#""role""#).is_some();
    Some(blob).filter(is_message).or_else(|| protobuf::bytes(blob, WRAPPED_MESSAGE).filter(is_message))
}

fn blob(db: &Connection, id: &str) -> Result<Vec<u8>, StoreError> {
    let mut statement = db.prepare_cached("SELECT CAST(data AS BLOB) FROM blobs WHERE id = ? AND data NOT NULL")?;
    Ok(statement.query_row([id], |row| row.get(0)).optional()?.unwrap_or_default())
}

/// Decoded, or the keys in it would be kept. For the same reason, what does not decode is left out.
fn meta(store: &Opened) -> Result<Option<String>, StoreError> {
    if !store.has_table("meta")? {
        return Ok(None);
    }
    let sql = "SELECT CAST(value AS BLOB) FROM meta WHERE key IN ('0', 0) AND value NOT NULL";
    let value: Option<Vec<u8>> = store.db()?.query_row(sql, [], |row| row.get(0)).optional()?;
    Ok(value.and_then(|value| object_on_one_line(&hex::decode(value.trim_ascii()).unwrap_or(value))))
}

fn details(store: &Opened) -> Option<String> {
    object_on_one_line(&fs::read(store.path().with_file_name(DETAILS)).ok()?)
}

fn object_on_one_line(json: &[u8]) -> Option<String> {
    let json = String::from_utf8_lossy(json).trim_start_matches('\u{feff}').trim().replace(['\r', '\n'], " ");
    json.starts_with('{').then_some(json)
}
