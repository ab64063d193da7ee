//! Where several files tell one conversation in different ways, lets only the best of them count.

use hansard_harnesses::Kind;
use rusqlite::{Connection, params};

use super::{SessionId, Sql, VersionId};
use crate::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Counts,
    /// It counts, and the rows of the files below it are gone.
    Displaces,
    Outranked,
}

pub fn note(db: &Connection, version: VersionId, rank: u8) -> Result<()> {
    if rank > 0 {
        db.run("UPDATE versions SET rank = ?1 WHERE id = ?2 AND rank != ?1", params![rank, version])?;
    }
    Ok(())
}

/// A file takes a session over only once it has messages, so an empty database hides no transcript.
pub fn contest(db: &Connection, session: SessionId, rank: u8, has_messages: bool) -> Result<Standing> {
    if rank == 0 {
        return Ok(Standing::Counts);
    }
    let best: u8 = db.value("SELECT rank FROM sessions WHERE id = ?", [session])?.unwrap_or(0);
    if rank <= best || !has_messages {
        return Ok(if rank < best { Standing::Outranked } else { Standing::Counts });
    }
    db.run("UPDATE sessions SET rank = ? WHERE id = ?", params![rank, session])?;
    let lower = "session = ?1 AND (SELECT rank FROM versions WHERE id = version) BETWEEN 1 AND ?2 - 1";
    let messages = format!("DELETE FROM messages WHERE {lower} AND kind != {}", Kind::Title as u8);
    let gone = db.run(&messages, params![session, rank])?
        + db.run(&format!("DELETE FROM requests WHERE {lower}"), params![session, rank])?;
    Ok(if gone > 0 { Standing::Displaces } else { Standing::Counts })
}
