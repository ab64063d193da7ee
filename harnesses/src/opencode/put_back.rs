//! Puts an archived session back where the agent will find it, overwriting nothing.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior, params_from_iter};

use super::database::{SESSION_TABLES, is_exported};
use super::{HEADERS, data_folder, outputs};
use crate::store::Row;
use crate::{PutBack, StoreError};

const BUSY_WAIT: Duration = Duration::from_secs(10);

pub fn in_database(path: &Path, id: &str, rows: &[u8]) -> Result<PutBack, StoreError> {
    let rows = archived(rows)?;
    let write_outputs = || write_missing(saved_outputs(&data_folder(path), &rows));
    match insert_session(path, id, &rows)? {
        PutBack::Impossible => Ok(PutBack::Impossible),
        PutBack::AlreadyThere => write_outputs(),
        PutBack::Written => write_outputs().and(Ok(PutBack::Written)),
    }
}

fn insert_session(path: &Path, id: &str, rows: &[Row]) -> Result<PutBack, StoreError> {
    let session = rows.iter().find(|row| SESSION_TABLES.contains(&&*row.table));
    let Some(session) = session.filter(|_| path.is_file()) else { return Ok(PutBack::Impossible) };
    let mut db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    db.busy_timeout(BUSY_WAIT)?;
    let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // An upgraded copy will do for a session of 1.x, but 2.x does not look in the older table.
    for table in SESSION_TABLES.into_iter().skip_while(|table| *table != session.table) {
        if db.table_exists(None, table)? && db.prepare(&format!("SELECT 1 FROM {table} WHERE id = ?"))?.exists([id])? {
            return Ok(PutBack::AlreadyThere);
        }
    }
    for row in rows.iter().filter(|row| is_exported(&row.table)) {
        if !db.table_exists(None, &*row.table)? {
            match &*row.table {
                "todo" | "event_sequence" => continue,
                _ => return Ok(PutBack::Impossible),
            }
        }
        match insert(&db, row) {
            // Another release wants a column that the row lacks.
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::ConstraintViolation) => {
                return Ok(PutBack::Impossible);
            }
            inserted => inserted?,
        }
    }
    db.commit()?;
    Ok(PutBack::Written)
}

fn insert(db: &Connection, row: &Row) -> rusqlite::Result<()> {
    let (mut names, mut values) = (Vec::new(), Vec::new());
    let columns = row.columns.iter().map(|(name, value)| (name.as_str(), value));
    // A project's row is archived without the time of its last use.
    let updated = row.get("time_created").filter(|_| row.get("time_updated").is_none());
    for (name, value) in columns.chain(updated.map(|time| ("time_updated", time))) {
        if db.column_exists(None, &*row.table, name)? {
            names.push(format!("\"{}\"", name.replace('"', "\"\"")));
            values.push(value);
        }
    }
    let (names, places) = (names.join(", "), vec!["?"; values.len()].join(", "));
    let sql = format!("INSERT INTO {} ({names}) VALUES ({places}) ON CONFLICT DO NOTHING", row.table);
    db.prepare_cached(&sql)?.execute(params_from_iter(values)).map(drop)
}

pub fn in_tree(storage: &Path, session: &Path, rows: &[u8]) -> Result<PutBack, StoreError> {
    let rows = archived(rows)?;
    let files = rows.iter().filter(|row| row.table != outputs::TABLE).map(|row| {
        let path = if row.table == "session" { session.to_owned() } else { place(storage, row)? };
        Some((path, ValueRef::from(row.get("data")?).as_bytes().ok()?))
    });
    let Some(files) = files.collect::<Option<Vec<_>>>() else { return Ok(PutBack::Impossible) };
    // The session's file goes last, so that the agent never lists half a session.
    write_missing(saved_outputs(storage.parent().unwrap_or(storage), &rows).chain(files.into_iter().rev()))
}

fn saved_outputs<'r>(data_folder: &Path, rows: &'r [Row]) -> impl Iterator<Item = (PathBuf, &'r [u8])> {
    let files = rows.iter().filter(|row| row.table == outputs::TABLE).filter_map(outputs::file_in);
    files.filter_map(|(name, bytes)| Some((outputs::place(data_folder, name)?, bytes)))
}

fn write_missing<'r>(files: impl Iterator<Item = (PathBuf, &'r [u8])>) -> Result<PutBack, StoreError> {
    let mut outcome = PutBack::AlreadyThere;
    for (path, bytes) in files {
        path.parent().map(fs::create_dir_all).transpose()?;
        match File::options().write(true).create_new(true).mode(0o600).open(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            file => {
                // A file that is cut short would pass for restored the next time.
                file?.write_all(bytes).inspect_err(|_| drop(fs::remove_file(&path)))?;
                outcome = PutBack::Written;
            }
        }
    }
    Ok(outcome)
}

/// Where a message or a part belongs, unless its row names any other place.
fn place(storage: &Path, row: &Row) -> Option<PathBuf> {
    let Value::Text(path) = row.get("path")? else { return None };
    let ["message" | "part", owner, name] = path.split('/').collect::<Vec<_>>()[..] else { return None };
    [owner, name].iter().all(|step| !["", ".", ".."].contains(step)).then(|| storage.join(path))
}

/// The agent rejects a message with the `null` that was archived in place of its headers.
fn archived(rows: &[u8]) -> Result<Vec<Row>, StoreError> {
    let (left_out, empty) = (format!("\"{HEADERS}\":null"), format!("\"{HEADERS}\":{{}}"));
    let mut rows = Row::all(rows).collect::<Result<Vec<_>, _>>()?;
    for (_, value) in rows.iter_mut().filter(|row| row.table != outputs::TABLE).flat_map(|row| &mut row.columns) {
        if let Value::Text(text) = value
            && text.contains(&left_out)
        {
            *text = text.replace(&left_out, &empty);
        }
    }
    Ok(rows)
}
