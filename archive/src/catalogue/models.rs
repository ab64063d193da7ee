//! Gives requests their model where an agent names it in another file than their tokens.

use rusqlite::{Connection, params};

use super::{SessionId, Sql};
use crate::Result;

pub fn add(db: &Connection, session: SessionId, from: Option<i64>, model: i64) -> Result<()> {
    db.run("INSERT OR IGNORE INTO model_changes VALUES (?, ?, ?)", params![session, from.unwrap_or(0), model]).map(drop)
}

/// Returns whether any request has changed. Of several models with no time, none can be told to be a request's.
pub fn apply(db: &Connection, session: SessionId) -> Result<bool> {
    if !db.any("SELECT 1 FROM model_changes WHERE session = ?", [session])? {
        return Ok(false);
    }
    // A request is under way until the next one starts. Each came with the empty name, so that name has an id.
    let sql = "UPDATE requests SET model = named FROM (
            SELECT key, coalesce(
                (SELECT iif(count(*) = 1, model, NULL) FROM model_changes c WHERE c.session = ?1 AND c.time < next
                    GROUP BY c.time ORDER BY c.time DESC),
                (SELECT id FROM names WHERE name = '')) AS named
            FROM (SELECT key, lead(time, 1, ?2) OVER (ORDER BY time, key) AS next FROM requests WHERE session = ?1)) found
        WHERE session = ?1 AND requests.key = found.key AND model != named";
    Ok(db.run(sql, [session, i64::MAX])? > 0)
}
