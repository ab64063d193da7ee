//! Exports conversations from the editor's database, which can be tens of gigabytes. Every query is a range of keys.
//!
//! A conversation is its `composerData` row, its header, a `workspace` row if its folder had to be looked up, a
//! `subagent` row for each that it started, and then its bubbles in order, each after the file contents that it names.

use std::collections::{BTreeMap, HashMap};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension};

use super::bubbles::Bubble;
use super::editor::Composer;
use super::{SECRETS, workspaces};
use crate::json::Field;
use crate::store::{Opened, Rows};
use crate::{Key, Listed, Store, StoreError};

pub const VALUES: &str = "cursorDiskKV";
pub const HEADERS: &str = "composerHeaders";
pub const WORKSPACE: &str = "workspace";
pub const SUBAGENT: &str = "subagent";
pub const COMPOSER: &str = "composerData:";
pub const BUBBLE: &str = "bubbleId:";
pub const CONTENT: &str = "composer.content.";
/// Writing a key gives its row a new id, so the highest ids are the latest writes.
const RECENT_ROWS: u32 = 200;

pub struct EditorStore;

impl Store for EditorStore {
    fn list(&self, store: &Opened) -> Result<Vec<Listed>, StoreError> {
        workspaces::forget(store);
        if !store.has_table(VALUES)? {
            return Ok(Vec::new());
        }
        let db = store.db()?;
        let mut found = BTreeMap::new();
        let sql = "SELECT key, rowid, ifnull(octet_length(value), 0) FROM cursorDiskKV
                   WHERE key > 'composerData:' AND key < 'composerData;'";
        let mut composers = db.prepare(sql)?;
        let mut composers = composers.query([])?;
        while let Some(row) = composers.next()? {
            let Some(id) = text(row, 0).strip_prefix(COMPOSER) else { continue };
            found.insert(id.to_owned(), (Key(row.get(1)?).nth(row.get(2)?), None));
        }
        if has_headers(store)? && store.has_column(HEADERS, "lastUpdatedAt")? {
            let mut headers = db.prepare("SELECT composerId, CAST(lastUpdatedAt AS INTEGER) FROM composerHeaders")?;
            let mut headers = headers.query([])?;
            while let Some(row) = headers.next()? {
                if let (Some((stamp, time)), Some(updated)) =
                    (found.get_mut(text(row, 0)), row.get::<_, Option<i64>>(1)?)
                {
                    (*stamp, *time) = (stamp.nth(updated as u64), Some(updated));
                }
            }
        }
        let conversations = found.into_iter().filter(|(id, _)| is_conversation(id));
        Ok(conversations.map(|(id, (stamp, time))| Listed { id, stamp, time }).collect())
    }

    fn strays(&self, store: &Opened) -> Result<Vec<String>, StoreError> {
        let ids = if store.has_table(VALUES)? { with_bubbles(store.db()?)? } else { Vec::new() };
        Ok(ids.into_iter().filter(|id| is_conversation(id)).collect())
    }

    fn busy(&self, store: &Opened) -> Result<Vec<String>, StoreError> {
        let mut ids: Vec<String> = Vec::new();
        if store.has_table(VALUES)? {
            let mut recent = store.db()?.prepare("SELECT key FROM cursorDiskKV ORDER BY rowid DESC LIMIT ?")?;
            let mut recent = recent.query([RECENT_ROWS])?;
            while let Some(row) = recent.next()? {
                let id = owner(text(row, 0)).filter(|id| is_conversation(id) && !ids.iter().any(|seen| seen == id));
                ids.extend(id.map(str::to_owned));
            }
        }
        Ok(ids)
    }

    fn export(&self, store: &Opened, id: &str, rows: &mut Rows) -> Result<(), StoreError> {
        rows.leave_out(SECRETS);
        let (db, key) = (store.db()?, format!("{COMPOSER}{id}"));
        let value = value_of(db, &key)?;
        let composer: Composer = serde_json::from_slice(&value).unwrap_or_default();
        let bubbles = bubbles_in_order(db, id, &composer)?;
        if bubbles.is_empty() && composer.is_draft() {
            return Ok(());
        }
        add_value(db, &key, rows)?;
        let is_named = composer.folder().is_some();
        let mut folder = add_header(store, id, rows)?.filter(|_| !is_named);
        if !is_named && folder.is_none() {
            folder = workspaces::folder_of(store, id)?;
        }
        if let Some(folder) = folder {
            rows.add(WORKSPACE, [("value", ValueRef::from(folder.as_str()))])?;
        }
        for subagent in composer.subagent_composer_ids.list().iter().map(Field::str).filter(|id| !id.is_empty()) {
            rows.add(SUBAGENT, [("key", id.into()), ("value", subagent.into())])?;
        }
        let mut by_rowid = db.prepare_cached("SELECT key, value FROM cursorDiskKV WHERE rowid = ?")?;
        for rowid in bubbles {
            let mut found = by_rowid.query([rowid])?;
            let Some(row) = found.next()? else { continue };
            for key in content_keys(row.get_ref(1)?.as_bytes().unwrap_or_default()) {
                add_value(db, key, rows)?;
            }
            rows.add_selected(VALUES, row)?;
        }
        Ok(())
    }
}

/// Some keys are made from a tool call's id, with a line break in it.
fn is_conversation(id: &str) -> bool {
    !id.is_empty() && !id.contains('\n')
}

fn owner(key: &str) -> Option<&str> {
    Some(key.strip_prefix(BUBBLE)?.split_once(':')?.0)
}

/// Bubbles can outlast their conversation's own row. This jumps through the index, one step for each conversation.
fn with_bubbles(db: &Connection) -> Result<Vec<String>, StoreError> {
    let sql = "SELECT key FROM cursorDiskKV WHERE key > ? AND key < 'bubbleId;' ORDER BY key LIMIT 1";
    let (mut next, mut after, mut ids) = (db.prepare(sql)?, BUBBLE.as_bytes().to_vec(), Vec::new());
    loop {
        let mut found = next.query([rusqlite::types::ToSqlOutput::Borrowed(ValueRef::Text(&after))])?;
        let Some(row) = found.next()? else { return Ok(ids) };
        let id = owner(text(row, 0));
        after = match id {
            Some(id) => format!("{BUBBLE}{id};").into_bytes(),
            None => row.get_ref(0)?.as_bytes().unwrap_or(b"bubbleId;").to_vec(),
        };
        ids.extend(id.map(str::to_owned));
    }
}

/// Row ids in the order of the conversation's headers, and then those that have no header, by time.
fn bubbles_in_order(db: &Connection, id: &str, composer: &Composer) -> Result<Vec<i64>, StoreError> {
    let prefix = format!("{BUBBLE}{id}:");
    let mut range = db.prepare_cached("SELECT key, rowid FROM cursorDiskKV WHERE key >= ? AND key < ?")?;
    let found =
        range.query_map([&prefix, &format!("{BUBBLE}{id};")], |row| Ok((text(row, 0).to_owned(), row.get(1)?)))?;
    let mut left = found.collect::<Result<HashMap<String, i64>, _>>()?;
    let mut ordered: Vec<_> = composer.order().filter_map(|bubble| left.remove(&format!("{prefix}{bubble}"))).collect();
    let mut rest = Vec::new();
    for (key, rowid) in left {
        let time = serde_json::from_slice::<Bubble>(&value_of(db, &key)?).ok().and_then(|bubble| bubble.time());
        rest.push((time.unwrap_or(i64::MAX), key, rowid));
    }
    rest.sort();
    ordered.extend(rest.into_iter().map(|(_, _, rowid)| rowid));
    Ok(ordered)
}

/// Returns the folder that the header leads to.
fn add_header(store: &Opened, id: &str, rows: &mut Rows) -> Result<Option<String>, StoreError> {
    if !has_headers(store)? {
        return Ok(None);
    }
    let mut header = store.db()?.prepare_cached("SELECT * FROM composerHeaders WHERE composerId = ?")?;
    let mut header = header.query([id])?;
    let Some(row) = header.next()? else { return Ok(None) };
    rows.add_selected(HEADERS, row)?;
    let named = serde_json::from_str::<Composer>(text(row, "value")).ok().and_then(|header| header.folder());
    Ok(named.or_else(|| workspaces::folder_of_workspace(store, text(row, "workspaceId"))))
}

fn has_headers(store: &Opened) -> Result<bool, StoreError> {
    store.has_column(HEADERS, "composerId")
}

fn content_keys(bubble: &[u8]) -> Vec<&str> {
    let mut keys = Vec::new();
    for start in memchr::memmem::find_iter(bubble, CONTENT) {
        let hash = bubble[start + CONTENT.len()..].iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
        keys.extend(
            str::from_utf8(&bubble[start..start + CONTENT.len() + hash]).ok().filter(|key| !keys.contains(key)),
        );
    }
    keys
}

fn add_value(db: &Connection, key: &str, rows: &mut Rows) -> Result<(), StoreError> {
    rows.select(VALUES, db, "SELECT key, value FROM cursorDiskKV WHERE key = ?", [key]).map(drop)
}

fn value_of(db: &Connection, key: &str) -> Result<Vec<u8>, StoreError> {
    let sql = "SELECT CAST(value AS BLOB) FROM cursorDiskKV WHERE key = ? AND value NOT NULL";
    Ok(db.prepare_cached(sql)?.query_row([key], |row| row.get(0)).optional()?.unwrap_or_default())
}

/// Empty unless the column is there and holds text.
fn text<'r>(row: &'r rusqlite::Row, column: impl rusqlite::RowIndex) -> &'r str {
    row.get_ref(column).ok().and_then(|value| str::from_utf8(value.as_bytes().ok()?).ok()).unwrap_or_default()
}
