//! Exports a session from `sessions.db`.

use crate::store::{Opened, Rows};
use crate::{Key, Listed, Store, StoreError};

/// The others hold the settings of extensions, recipes and providers, which can have keys. Older schemas lack some.
const SESSION_COLUMNS: [&str; 19] = [
    "id",
    "name",
    "description",
    "user_set_name",
    "session_type",
    "working_dir",
    "created_at",
    "updated_at",
    "archived_at",
    "parent_session_id",
    "schedule_id",
    "provider_name",
    "goose_mode",
    "accumulated_total_tokens",
    "accumulated_input_tokens",
    "accumulated_output_tokens",
    "accumulated_cache_read_tokens",
    "accumulated_cache_write_tokens",
    "accumulated_cost",
];
const MODEL_NAME: &str = "iif(json_valid(model_config_json), model_config_json ->> 'model_name', NULL) AS model";

pub struct Sessions;

impl Store for Sessions {
    fn list(&self, store: &Opened) -> Result<Vec<Listed>, StoreError> {
        if !store.has_table("sessions")? || !store.has_table("messages")? {
            return Ok(Vec::new());
        }
        // Goose can replace or cut a conversation without touching its session, but that moves the last row's id.
        let stamp: Vec<_> = session_columns(store)?.iter().map(|column| format!("quote({column})")).collect();
        let time = if store.has_column("sessions", "updated_at")? { "unixepoch(updated_at) * 1000" } else { "NULL" };
        let sql = format!(
            "SELECT id, {} || quote((SELECT max(id) FROM messages WHERE session_id = sessions.id)), {time}
             FROM sessions WHERE typeof(id) = 'text'",
            stamp.join(" || ")
        );
        let mut statement = store.db()?.prepare(&sql)?;
        let listed = statement.query_map([], |row| {
            let stamp = Key::of(&String::from_utf8_lossy(row.get_ref(1)?.as_bytes().unwrap_or_default()));
            Ok(Listed { id: row.get(0)?, stamp, time: row.get(2).ok() })
        })?;
        Ok(listed.collect::<Result<_, _>>()?)
    }

    fn busy(&self, store: &Opened) -> Result<Vec<String>, StoreError> {
        if !store.has_table("messages")? {
            return Ok(Vec::new());
        }
        let sql = "SELECT DISTINCT session_id FROM (SELECT session_id FROM messages ORDER BY id DESC LIMIT 20)
                   WHERE typeof(session_id) = 'text'";
        Ok(store.db()?.prepare(sql)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The ledger comes first, as the session's totals count only where it is empty.
    fn export(&self, store: &Opened, id: &str, rows: &mut Rows) -> Result<(), StoreError> {
        let db = store.db()?;
        if store.has_table("usage_ledger")? {
            rows.select("usage_ledger", db, "SELECT * FROM usage_ledger WHERE session_id = ? ORDER BY id", [id])?;
        }
        let mut columns = session_columns(store)?;
        columns.extend(store.has_column("sessions", "model_config_json")?.then_some(MODEL_NAME));
        rows.select("sessions", db, &format!("SELECT {} FROM sessions WHERE id = ?", columns.join(", ")), [id])?;
        let sql = "SELECT * FROM messages WHERE session_id = ? ORDER BY created_timestamp, id";
        rows.select("messages", db, sql, [id]).map(drop)
    }
}

fn session_columns(store: &Opened) -> Result<Vec<&'static str>, StoreError> {
    let present = |column| store.has_column("sessions", column).map(|has| has.then_some(column)).transpose();
    SESSION_COLUMNS.into_iter().filter_map(present).collect()
}
