//! Takes forgotten sessions and files out of the catalogue.

use hansard_harnesses::Relation;
use rusqlite::Connection;

use super::{FileId, SessionId, Sql, calls, folders, json_list, projects, reset, tally};
use crate::Result;

/// Returns the folders that no session is left in, which are gone as well.
pub fn sessions(db: &Connection, sessions: &[SessionId]) -> Result<Vec<String>> {
    let mut left = Vec::new();
    for session in sessions {
        let run = |sql: &str| db.run(sql, [session]).map(drop);
        left.extend(db.value::<String>("SELECT cwd FROM sessions WHERE id = ?", [session])?);
        run("DELETE FROM titles_at WHERE key IN (SELECT key FROM messages WHERE session = ? AND owned)")?;
        run("DELETE FROM messages WHERE session = ?")?;
        run("DELETE FROM requests WHERE session = ?")?;
        tally::recount(db, *session)?;
        run(
            "UPDATE source_totals SET sessions = sessions - 1 WHERE source = (SELECT source FROM sessions WHERE id = ? AND listed)",
        )?;
        run("UPDATE sessions SET unsettled = 1 WHERE family = (SELECT family FROM sessions WHERE id = ?)")?;
        // A family is named after a member, and that number may be given to a new session.
        run(
            "UPDATE sessions SET family = (SELECT min(id) FROM sessions WHERE family = ?1 AND id != ?1) WHERE family = ?1",
        )?;
        for table in [
            "session_files",
            "session_tokens",
            "spending",
            "activity",
            "titles_at",
            "unrecorded",
            "model_changes",
            "assignments",
            "backlog",
        ] {
            run(&format!("DELETE FROM {table} WHERE session = ?"))?;
        }
        calls::clear(db, *session)?;
        run("DELETE FROM sessions WHERE id = ?")?;
    }
    db.run("DELETE FROM landmarks WHERE session NOT IN (SELECT id FROM sessions)", [])?;
    let sql = "DELETE FROM folders WHERE path IN (SELECT value FROM json_each(?) EXCEPT SELECT cwd FROM sessions) RETURNING path";
    let gone = db.column(sql, [json_list(left)])?;
    folders::drop_sightings(db, &gone)?;
    projects::assign(db)?;
    Ok(gone)
}

/// Has the sessions of a file parsed again, if its versions were replaced.
pub fn after_sifting(db: &Connection, file: FileId) -> Result<()> {
    if !db.any("SELECT 1 FROM versions WHERE file = ? AND pending", [file])? {
        return Ok(());
    }
    let own = "IN (SELECT session FROM session_files WHERE file = ?)";
    db.run(&format!("DELETE FROM messages WHERE session {own} AND version NOT IN (SELECT id FROM versions)"), [file])?;
    let sql = format!(
        "UPDATE sessions SET title = NULL, title_rank = 0, title_version = 0 WHERE id {own} AND title_version NOT IN (SELECT id FROM versions)"
    );
    db.run(&sql, [file])?;
    db.run(
        &format!(
            "UPDATE sessions SET parent = NULL, relation = NULL WHERE id {own} AND relation = {}",
            Relation::Fork as u8
        ),
        [file],
    )?;
    reset::file(db, file)
}

pub fn files_without_versions(db: &Connection) -> Result<()> {
    db.run("DELETE FROM files WHERE id NOT IN (SELECT file FROM versions)", [])?;
    for table in ["problems", "aliases", "session_files"] {
        db.run(&format!("DELETE FROM {table} WHERE file NOT IN (SELECT id FROM files)"), [])?;
    }
    Ok(())
}
