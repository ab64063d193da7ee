//! Finds the session that is calling a recall tool.

use hansard_harnesses::Relation;
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Archive, Session};
use crate::Result;
use crate::catalogue::{Sql, family};

/// The id that an agent has given for its session.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub native_id: String,
    /// When it was given, if not with this very call. The user may have cleared the conversation since, which starts
    /// another session in the same process.
    pub as_of: Option<Timestamp>,
}

impl Archive {
    /// `None` until it is archived.
    pub fn claimed(&self, claim: &Claim) -> Result<Option<Session>> {
        // A session that is making a call has just been written to, so a neighbour cannot have begun after its last message.
        let sql = "SELECT coalesce((
                SELECT id FROM sessions WHERE project = s.project AND updated_at >= s.updated_at AND source = s.source AND cwd = s.cwd
                    AND listed AND relation IS NOT ?3 AND started_at > max(s.updated_at, ?2) ORDER BY updated_at DESC), id)
            FROM sessions s WHERE native_id = ?1 AND listed ORDER BY parent IS native_id";
        let row = self.db.value(
            sql,
            params![claim.native_id, claim.as_of.map(Timestamp::as_millisecond), Relation::Subagent as u8],
        )?;
        row.map_or(Ok(None), |row| self.session_by_row(row))
    }

    pub fn with_subagents(&self, session: Session) -> Result<Vec<Session>> {
        let below = family::with_subagents(&self.db, session.row)?.into_iter().filter(|row| *row != session.row);
        let below = below.filter_map(|row| self.session_by_row(row).transpose()).collect::<Result<Vec<_>>>()?;
        Ok([session].into_iter().chain(below).collect())
    }
}
