//! Damage inside files, and files that cannot be read at all.

use rusqlite::{Connection, params};

use super::{FileId, Sql};
use crate::{Failure, Result};

/// Past this many damaged lines in one file, the rest are only counted.
const MOST_LISTED: u64 = 100;
pub const DAMAGE: u8 = 0;
pub const UNKNOWN_RECORD: u8 = 1;

const FIRST_RETRY_MS: i64 = 60_000;
const LAST_RETRY_MS: i64 = 30 * 60_000;

pub fn add_damage(db: &Connection, file: FileId, line: u64, detail: &str) -> Result<()> {
    let listed = db.value("SELECT count(*) FROM problems WHERE file = ? AND kind = ?", params![file, DAMAGE])?;
    if listed.unwrap_or(0) >= MOST_LISTED {
        return count(db, file, DAMAGE, line, "further damaged lines");
    }
    db.run("REPLACE INTO problems VALUES (?, ?, ?, ?, 1)", params![file, DAMAGE, detail, line]).map(drop)
}

pub fn add_unknown(db: &Connection, file: FileId, line: u64, record_type: &str) -> Result<()> {
    let name = crate::mask(record_type).chars().take(60).collect::<String>();
    count(db, file, UNKNOWN_RECORD, line, &format!("unknown record type {name:?}"))
}

/// Keeps one row, with the first line, however often the same thing is met.
fn count(db: &Connection, file: FileId, kind: u8, line: u64, detail: &str) -> Result<()> {
    let sql = "UPDATE problems SET count = count + 1 WHERE file = ? AND kind = ? AND detail = ?";
    if db.run(sql, params![file, kind, detail])? == 0 {
        db.run("INSERT INTO problems VALUES (?, ?, ?, ?, 1)", params![file, kind, detail, line])?;
    }
    Ok(())
}

pub fn clear(db: &Connection, file: FileId) -> Result<()> {
    db.run("DELETE FROM problems WHERE file = ?", [file]).map(drop)
}

/// Makes routine passes leave a file alone for a while, twice as long after each failure.
pub fn add_failure(db: &Connection, path: &str, error: &str) -> Result<()> {
    let now = jiff::Timestamp::now().as_millisecond();
    db.run(
        "INSERT INTO failures VALUES (?1, ?2, 1, ?3 + ?4, 0)
         ON CONFLICT DO UPDATE SET error = ?2, attempts = attempts + 1, retry_at = ?3 + min(?5, ?4 << min(attempts, 10))",
        params![path, error, now, FIRST_RETRY_MS, LAST_RETRY_MS],
    )
    .map(drop)
}

/// Each backup tries every memory, so its failures take the place of the last one's.
pub fn set_memory_failures(db: &Connection, failures: &[Failure]) -> Result<()> {
    db.run("DELETE FROM failures WHERE of_memory", [])?;
    let add = |Failure { path, error }: &Failure| {
        db.run("REPLACE INTO failures VALUES (?, ?, 1, 0, 1)", params![path.to_string_lossy(), error])
    };
    failures.iter().try_for_each(|failure| add(failure).map(drop))
}

pub fn clear_failure(db: &Connection, path: &str) -> Result<()> {
    db.run("DELETE FROM failures WHERE path = ?", [path]).map(drop)
}

/// The paths that wait for a retry. A time further off than any wait means that the clock was put back.
pub fn backing_off(db: &Connection) -> Result<Vec<String>> {
    let now = jiff::Timestamp::now().as_millisecond();
    db.column("SELECT path FROM failures WHERE retry_at BETWEEN ? AND ?", [now, now + LAST_RETRY_MS])
}
