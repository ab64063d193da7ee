//! Exports sessions from the database of 1.x or 2.x.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rusqlite::OptionalExtension;

use super::outputs::Outputs;
use super::{HEADERS, data_folder};
use crate::store::{Opened, Rows};
use crate::{Key, Listed, PutBack, Store, StoreError};

/// The upgrade copies every session from the first to the second, and 1.x goes on writing to the first.
pub const SESSION_TABLES: [&str; 2] = ["session", "session_v2"];
const MESSAGE_TABLES: [&str; 4] = ["message", "part", "session_message", "session_part"];
const SECRETS: &[&str] = &[HEADERS, "share_url"];
const NEWEST_ROWS: u32 = 300;
/// A project's settings, and the times that change whenever the program starts.
const NOT_OF_THE_SESSION: &[&str] = &["commands", "icon_url", "icon_url_override", "time_updated", "time_active"];
/// Kept so that a session that is put back is whole, each with the clause that finds its rows.
const SIDE_TABLES: [(&str, &str); 4] = [
    ("todo", "session_id = ? ORDER BY position"),
    ("blob", "hash IN (SELECT hash FROM blob_ref WHERE session_id = ?) ORDER BY hash"),
    ("blob_ref", "session_id = ? ORDER BY message_id, hash"),
    // 2.x numbers a session's next message from this.
    ("event_sequence", "aggregate_id = ?"),
];

pub struct Database;

impl Store for Database {
    fn list(&self, store: &Opened) -> Result<Vec<Listed>, StoreError> {
        let events = match store.has_column("event_sequence", "seq")? {
            true => "(SELECT seq FROM event_sequence WHERE aggregate_id = s.id)",
            false => "NULL",
        };
        let mut sessions = BTreeMap::new();
        for table in SESSION_TABLES {
            if !store.has_table(table)? {
                continue;
            }
            let [updated, title] = ["time_updated", "title"].map(|column| or_null(store, table, column));
            let (updated, title) = (updated?, title?);
            let sql = format!(
                "SELECT id, {updated}, quote({updated}) || quote({title}) || quote({events}) FROM {table} s
                 WHERE typeof(id) = 'text'"
            );
            let mut statement = store.db()?.prepare(&sql)?;
            let mut found = statement.query([])?;
            while let Some(row) = found.next()? {
                let Ok(id) = row.get::<_, String>(0) else { continue };
                let (stamp, time): &mut (Key, Option<i64>) = sessions.entry(id).or_default();
                *stamp = stamp.with(&String::from_utf8_lossy(row.get_ref(2)?.as_bytes().unwrap_or_default()));
                *time = row.get(1).ok().max(*time);
            }
        }
        Ok(sessions.into_iter().map(|(id, (stamp, time))| Listed { id, stamp, time }).collect())
    }

    /// Before `event_sequence`, a part could change and leave its session's row as it was.
    fn busy(&self, store: &Opened) -> Result<Vec<String>, StoreError> {
        let mut ids = BTreeSet::new();
        for table in MESSAGE_TABLES {
            if store.has_column(table, "session_id")? {
                let sql = format!("SELECT session_id FROM {table} ORDER BY rowid DESC LIMIT {NEWEST_ROWS}");
                for id in store.db()?.prepare(&sql)?.query_map([], |row| Ok(row.get::<_, String>(0).ok()))? {
                    ids.extend(id?);
                }
            }
        }
        Ok(ids.into_iter().collect())
    }

    fn export(&self, store: &Opened, id: &str, rows: &mut Rows) -> Result<(), StoreError> {
        let Some(table) = updated_last(store, id)? else { return Ok(()) };
        let db = store.db()?;
        if store.has_table("project")? && store.has_column(table, "project_id")? {
            rows.leave_out(NOT_OF_THE_SESSION);
            let sql = format!("SELECT * FROM project WHERE id = (SELECT project_id FROM {table} WHERE id = ?)");
            rows.select("project", db, &sql, [id])?;
        }
        rows.leave_out(SECRETS);
        rows.select(table, db, &format!("SELECT * FROM {table} WHERE id = ?"), [id])?;
        // Previews of 2.x have its messages under the older table of sessions.
        if table == "session_v2" || !export_messages(store, id, ["message", "part"], rows)? {
            export_messages(store, id, ["session_message", "session_part"], rows)?;
        }
        for (table, clause) in SIDE_TABLES {
            let sql = format!("SELECT * FROM {table} WHERE {clause}");
            if store.has_table(table)? && db.prepare_cached(&sql).is_ok() {
                rows.select(table, db, &sql, [id])?;
            }
        }
        Ok(())
    }

    fn put_back(&self, path: &Path, id: &str, rows: &[u8]) -> Result<PutBack, StoreError> {
        super::put_back::in_database(path, id, rows)
    }
}

pub fn is_exported(table: &str) -> bool {
    let side_tables = SIDE_TABLES.map(|(table, _)| table);
    table == "project" || [&SESSION_TABLES[..], &MESSAGE_TABLES, &side_tables].iter().any(|all| all.contains(&table))
}

/// The table with the copy of a session that was updated last. After an upgrade they are level, and 2.x has it.
fn updated_last(store: &Opened, id: &str) -> Result<Option<&'static str>, StoreError> {
    let mut copies = Vec::new();
    for table in SESSION_TABLES {
        if store.has_table(table)? {
            let sql = format!("SELECT {} FROM {table} WHERE id = ?", or_null(store, table, "time_updated")?);
            let time = store.db()?.prepare_cached(&sql)?.query_row([id], |row| Ok(row.get::<_, i64>(0).ok()));
            copies.extend(time.optional()?.map(|time| (time, table)));
        }
    }
    Ok(copies.into_iter().max_by_key(|(time, _)| *time).map(|(_, table)| table))
}

/// Adds each message followed by its parts. Returns whether there were any.
fn export_messages(store: &Opened, id: &str, tables: [&str; 2], rows: &mut Rows) -> Result<bool, StoreError> {
    let ([messages, parts], db) = (tables, store.db()?);
    if !store.has_column(messages, "session_id")? {
        return Ok(false);
    }
    let order = if store.has_column(messages, "seq")? { "seq" } else { or_null(store, messages, "time_created")? };
    let part_order = if store.has_column(parts, "ordinal")? { "ordinal" } else { "id" };
    let of_message = format!("SELECT * FROM {parts} WHERE message_id = ? ORDER BY {part_order}");
    let has_parts = store.has_column(parts, "message_id")?;
    let sql = format!("SELECT * FROM {messages} WHERE session_id = ? ORDER BY {order}, id");
    let data_folder = data_folder(store.path());
    let mut outputs = Outputs::new(&data_folder, SECRETS);
    let mut add = |table, row: &rusqlite::Row| {
        rows.add_selected(table, row)?;
        outputs.add(row.get_ref("data").ok().and_then(|data| data.as_bytes().ok()).unwrap_or_default(), rows)
    };
    let mut of_message = has_parts.then(|| db.prepare_cached(&of_message)).transpose()?;
    let mut statement = db.prepare_cached(&sql)?;
    let (mut found, mut any) = (statement.query([id])?, false);
    while let Some(message) = found.next()? {
        any = true;
        add(messages, message)?;
        let Some(of_message) = &mut of_message else { continue };
        let mut its_parts = of_message.query([message.get::<_, rusqlite::types::Value>("id")?])?;
        while let Some(part) = its_parts.next()? {
            add(parts, part)?;
        }
    }
    Ok(any)
}

fn or_null<'c>(store: &Opened, table: &str, column: &'c str) -> Result<&'c str, StoreError> {
    Ok(if store.has_column(table, column)? { column } else { "NULL" })
}
