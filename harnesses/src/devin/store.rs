//! Exports a session from `sessions.db`.
//!
//! After the session's row come the nodes of its conversation in order, as rows of `chain`, and likewise each
//! subagent's head and chain. All other nodes follow as rows of `message_nodes`.

use rusqlite::OptionalExtension;
use rusqlite::types::Value;

use super::forest::{Forest, Node};
use crate::store::{Opened, Rows};
use crate::{Key, Listed, Store, StoreError};

pub const SESSIONS: &str = "sessions";
pub const CHAIN: &str = "chain";
pub const NODES: &str = "message_nodes";
pub const HEADS: &str = "subagent_heads";

/// Other columns hold the agent's configuration.
const SESSION_COLUMNS: [&str; 10] = [
    "id",
    "working_directory",
    "backend_type",
    "model",
    "agent_mode",
    "created_at",
    "last_activity_at",
    "title",
    "main_chain_id",
    "hidden",
];

pub struct Sessions;

impl Store for Sessions {
    /// Times are in whole seconds, so the newest node is part of the stamp.
    fn list(&self, store: &Opened) -> Result<Vec<Listed>, StoreError> {
        if !store.has_table(SESSIONS)? || !store.has_table(NODES)? {
            return Ok(Vec::new());
        }
        let sql = format!(
            "SELECT CAST(id AS TEXT), {}, (SELECT rowid FROM message_nodes WHERE session_id = s.id
                 ORDER BY node_id DESC LIMIT 1) FROM sessions s WHERE id NOT NULL",
            columns(store, SESSIONS, &["last_activity_at", "main_chain_id", "title", "hidden"])?
        );
        let mut sessions = store.db()?.prepare(&sql)?;
        let listed = sessions.query_map([], |row| {
            let stamp = (1..=5).fold(Key::default(), |key, at| key.with(&format!("{:?}", row.get_ref_unwrap(at))));
            let time = row.get::<_, i64>(1).ok().and_then(|seconds| seconds.checked_mul(1000));
            Ok(Listed { id: row.get(0)?, stamp, time })
        })?;
        Ok(listed.collect::<Result<_, _>>()?)
    }

    fn busy(&self, store: &Opened) -> Result<Vec<String>, StoreError> {
        if !store.has_table(NODES)? {
            return Ok(Vec::new());
        }
        let sql = "SELECT DISTINCT CAST(session_id AS TEXT)
                   FROM (SELECT session_id FROM message_nodes ORDER BY rowid DESC LIMIT 200) WHERE session_id NOT NULL";
        Ok(store.db()?.prepare(sql)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    fn export(&self, store: &Opened, id: &str, rows: &mut Rows) -> Result<(), StoreError> {
        let db = store.db()?;
        let sql = format!("SELECT {} FROM sessions WHERE id = ?", columns(store, SESSIONS, &SESSION_COLUMNS)?);
        rows.select(SESSIONS, db, &sql, [id])?;
        let found = db
            .prepare_cached(&sql)?
            .query_row([id], |row| Ok((row.get::<_, i64>("main_chain_id").ok(), row.get("hidden").unwrap_or(false))));
        let Some((tip, is_hidden)) = found.optional()? else { return Ok(()) };

        let optional = columns(store, NODES, &["metadata", "created_at"])?;
        let nodes =
            format!("(SELECT session_id, node_id, parent_node_id, chat_message, {optional} FROM message_nodes)");
        let mut forest = forest(store, &nodes, id)?;
        // Each save can write all of a session's rows anew, with new row ids and the time of saving. Exporting those
        // would make every line differ, so the row's time is kept only where the message has none.
        let node = format!(
            "SELECT ?3 AS agent_id, node_id, parent_node_id, metadata, chat_message,
                 iif(instr(chat_message, '\"created_at\":\"'), NULL, created_at) AS created_at
             FROM {nodes} WHERE session_id = ?1 AND node_id = ?2"
        );
        let add = |rows: &mut Rows, table, ids: Vec<i64>, agent: &Value| {
            ids.into_iter().try_for_each(|node_id| rows.select(table, db, &node, (id, node_id, agent)).map(drop))
        };
        // Devin lists no hidden session, so one is kept but has no conversation.
        if let Some(tip) = forest.tip(tip).filter(|_| !is_hidden) {
            add(rows, CHAIN, forest.take_chain(tip), &Value::Null)?;
            if store.has_column(HEADS, "agent_id")? && store.has_column(HEADS, "chain_node_id")? {
                let sql = "SELECT agent_id, chain_node_id FROM subagent_heads WHERE session_id = ? ORDER BY agent_id";
                let mut heads = db.prepare_cached(sql)?;
                let mut heads = heads.query([id])?;
                while let Some(head) = heads.next()? {
                    rows.add_selected(HEADS, head)?;
                    let chain = head.get(1).map(|tip| forest.take_chain(tip)).unwrap_or_default();
                    add(rows, CHAIN, chain, &head.get(0)?)?;
                }
            }
        }
        add(rows, NODES, forest.rest().collect(), &Value::Null)
    }
}

fn forest(store: &Opened, nodes: &str, id: &str) -> Result<Forest, StoreError> {
    let sql = format!(
        "SELECT node_id, parent_node_id, metadata FROM {nodes} WHERE session_id = ? AND typeof(node_id) = 'integer'"
    );
    let mut links = store.db()?.prepare_cached(&sql)?;
    let links = links.query_map([id], |row| {
        Ok((row.get(0)?, Node::new(row.get(1).ok(), row.get_ref(2)?.as_bytes().unwrap_or_default())))
    })?;
    Ok(Forest::new(links.collect::<Result<_, _>>()?))
}

/// A list of columns to select, with `NULL` for those that this release lacks.
fn columns(store: &Opened, table: &str, names: &[&str]) -> Result<String, StoreError> {
    let column =
        |name: &&str| Ok(if store.has_column(table, name)? { (*name).to_owned() } else { format!("NULL AS {name}") });
    Ok(names.iter().map(column).collect::<Result<Vec<_>, StoreError>>()?.join(", "))
}
