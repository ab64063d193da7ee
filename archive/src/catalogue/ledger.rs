//! Enters parsed records into the catalogue, each message and each model request once.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use hansard_harnesses::{Fact, Key, SessionName, Start, Tokens};
use rusqlite::{Connection, params};

use super::calls::{Calls, ToolUse};
use super::family::{self, FamilyId, Rows};
use super::messages::{self, MessageRow, Replaced};
use super::periods::{Tariff, quarter_of};
use super::ranks::{self, Standing};
use super::tally::{self, Counted, TOKEN_COLUMNS, Tally, tokens_at};
use super::versions::VersionRow;
use super::{FileId, SessionId, Sql, VersionId, aliases, assignments, backlog, folders, models};
use crate::git::remote_name;
use crate::{Result, mask};

/// The longest title that is kept, in characters.
const LONGEST_TITLE: usize = 200;

pub struct RequestRow {
    pub key: Key,
    pub version: VersionId,
    pub time: Option<i64>,
    pub model: String,
    pub tokens: Tokens,
    /// As in a [`Tariff`].
    pub size: u8,
}

/// What one transaction has done to a session.
#[derive(Default)]
struct Touched {
    family: Option<FamilyId>,
    tally: Tally,
    calls: Option<Calls>,
    opened_at: Option<i64>,
    written_at: Option<i64>,
    first_own_at: Option<i64>,
    has_copies: bool,
    replaced: Replaced,
    files: BTreeSet<FileId>,
    to_index: BTreeMap<VersionId, Range<u64>>,
}

/// Lives as long as one transaction. Sums are kept here and written once, by [`Ledger::close`].
#[derive(Default)]
pub struct Ledger {
    sessions: HashMap<String, SessionId>,
    touched: BTreeMap<SessionId, Touched>,
    names: HashMap<String, i64>,
    /// The folders of new sessions.
    new_folders: BTreeSet<String>,
    has_new_places: bool,
}

impl Ledger {
    /// Finds or makes a session, and notes that `file` is one of its files if given.
    pub fn session(
        &mut self,
        db: &Connection,
        source: &str,
        name: &SessionName,
        file: Option<FileId>,
    ) -> Result<SessionId> {
        let public_id = format!("{:016x}", Key::of(source).with(&name.native_id).with(&name.scope).0);
        let id = match self.sessions.get(&public_id) {
            Some(id) => *id,
            None => {
                let known = db
                    .first("SELECT id, family FROM sessions WHERE public_id = ?", [&public_id], |row| row.try_into())?;
                let (id, family) = known.map(Ok).unwrap_or_else(|| {
                    let sql = "INSERT INTO sessions (public_id, source, native_id, scope) VALUES (?, ?, ?, ?)";
                    db.run(sql, [&public_id, source, &name.native_id, &name.scope])
                        .map(|_| (db.last_insert_rowid(), None))
                })?;
                self.touched.insert(id, Touched { family, ..Touched::default() });
                *self.sessions.entry(public_id).or_insert(id)
            }
        };
        self.touch(id).files.extend(file);
        Ok(id)
    }

    fn touch(&mut self, session: SessionId) -> &mut Touched {
        self.touched.get_mut(&session).expect("ids come from `session`")
    }

    /// Returns whether the messages and usage of a file of this rank count for the session.
    pub fn admits(&mut self, db: &Connection, session: SessionId, rank: u8, has_messages: bool) -> Result<bool> {
        let standing = ranks::contest(db, session, rank, has_messages)?;
        if standing == Standing::Displaces {
            self.touch(session).replaced = Replaced::Text;
        }
        Ok(standing != Standing::Outranked)
    }

    pub fn add_alias(&mut self, db: &Connection, said_by: &VersionRow, alias: &str, folder: &str) -> Result<()> {
        self.has_new_places = true;
        aliases::add(db, said_by, alias, folder)
    }

    /// The folders that git should be asked about, once sessions that waited for their folder have been given it.
    pub fn settle_folders(&mut self, db: &Connection) -> Result<BTreeSet<String>> {
        if self.has_new_places {
            self.new_folders.extend(aliases::resolve(db)?);
        }
        Ok(std::mem::take(&mut self.new_folders))
    }

    /// Notes the earliest time of any record, conversation or not.
    pub fn opened(&mut self, session: SessionId, time: Option<i64>) {
        let touched = self.touch(session);
        touched.opened_at = earliest(touched.opened_at, time);
    }

    pub fn continues(&self, db: &Connection, session: SessionId, earlier: &str) -> Result<()> {
        db.run("UPDATE sessions SET continues = ? WHERE id = ? AND continues IS NULL", params![earlier, session])
            .map(drop)
    }

    /// Notes when a file was written whose messages have no times, which then stands for the session's last activity.
    pub fn written(&mut self, session: SessionId, time: i64) {
        let touched = self.touch(session);
        touched.written_at = touched.written_at.max(Some(time));
    }

    pub fn add_fact(
        &mut self,
        db: &Connection,
        session: SessionId,
        (version, rank): (VersionId, u8),
        time: Option<i64>,
        fact: &Fact,
    ) -> Result<()> {
        match fact {
            Fact::Start(start) => self.add_start(db, session, time, start)?,
            Fact::Title(rank, title) => drop(db.run(
                "UPDATE sessions SET title = ?2, title_rank = ?3, title_version = ?4 WHERE id = ?1 AND (?3, ?4) >= (title_rank, title_version)",
                params![session, one_line(&mask(title)), *rank as u8, version],
            )?),
            Fact::TitleAt(key, title) => {
                db.run("REPLACE INTO titles_at VALUES (?, ?, ?)", params![key.0, session, one_line(&mask(title))])?;
            }
            Fact::Parent(relation, parent) => {
                db.run("UPDATE sessions SET relation = ?, parent = ? WHERE id = ?", params![*relation as u8, parent, session])?;
                family::unsettle(db, session)?;
            }
            Fact::PointsInto(other) => {
                db.run("UPDATE sessions SET points_into = ?1 WHERE id = ?2 AND native_id != ?1", params![other, session])?;
            }
            Fact::FolderAlias(alias) => {
                self.has_new_places |= db.run("UPDATE sessions SET alias = ?1 WHERE id = ?2 AND cwd IS NULL", params![alias, session])? > 0;
            }
            Fact::Model { name, from } => models::add(db, session, *from, self.name(db, name)?)?,
            Fact::Unrecorded(figure) => {
                db.run("INSERT OR IGNORE INTO unrecorded VALUES (?, ?, ?)", params![session, rank, *figure as u8])?;
            }
            Fact::Assigns { call, subagent } => assignments::add(db, session, *call, subagent)?,
            Fact::AliasOf { .. } => {}
            Fact::Landmark(key) | Fact::OwnLandmark(key) => {
                if family::add_landmark(db, session, *key, matches!(fact, Fact::OwnLandmark(_)))? {
                    let joined = family::of(db, session)?;
                    for member in db.column::<SessionId>("SELECT id FROM sessions WHERE family = ?", [joined])? {
                        self.touched.entry(member).and_modify(|touched| touched.family = joined);
                    }
                }
            }
        }
        Ok(())
    }

    /// Of a session's files, the one that starts first is believed, and the others fill in what it lacks.
    fn add_start(&mut self, db: &Connection, session: SessionId, time: Option<i64>, start: &Start) -> Result<()> {
        let remote = start.remote.as_deref().map(remote_name);
        db.run(
            "UPDATE sessions SET cwd = coalesce(iif(?2 < start_at OR cwd_by_alias, ?3, NULL), cwd, ?3),
                 cwd_by_alias = cwd_by_alias AND ?3 IS NULL,
                 branch = coalesce(iif(?2 < start_at, ?4, NULL), branch, ?4),
                 remote = coalesce(iif(?2 < start_at, ?5, NULL), remote, ?5), placed = 0,
                 start_at = coalesce(min(start_at, ?2), start_at, ?2) WHERE id = ?1",
            params![session, time, start.cwd, start.branch, remote],
        )?;
        self.has_new_places |= start.cwd.is_some();
        if let Some(cwd) = &start.cwd {
            folders::note(db, cwd, remote.as_deref())?;
            self.new_folders.insert(cwd.clone());
        }
        Ok(())
    }

    /// Completes the row of a call or a result, before it is added.
    pub fn add_tool_use(
        &mut self,
        db: &Connection,
        session: SessionId,
        row: &mut MessageRow,
        used: &ToolUse,
    ) -> Result<()> {
        row.tool = used.name.as_deref().map_or(Ok(0), |name| self.name(db, name))?;
        let calls = match &mut self.touch(session).calls {
            Some(calls) => calls,
            none => none.insert(Calls::load(db, session)?),
        };
        calls.note(db, session, row, used)
    }

    /// Returns whether the message is new to the archive, and so belongs in the index.
    pub fn add_message(&mut self, db: &Connection, session: SessionId, row: &MessageRow) -> Result<bool> {
        let MessageRow { key, place, kind, time, lines, tool, .. } = *row;
        let owned = !self.is_copy(db, session, Rows::Messages, key)?;
        let touched = self.touch(session);
        touched.tally.listed |= kind.is_conversation();
        if !messages::insert(db, session, row, owned)? {
            touched.replaced = touched.replaced.max(messages::replace(db, session, row)?);
            return Ok(false);
        }
        touched.has_copies |= !owned;
        if owned {
            touched.tally.add_message(&Counted {
                key,
                kind,
                time,
                start: place.start,
                lines,
                tool,
                opening: row.opening.as_deref(),
            });
            touched.first_own_at = earliest(touched.first_own_at, time);
            touched.to_index.entry(place.version).or_insert(place.start..0).end = place.start + 1;
        }
        Ok(owned)
    }

    pub fn add_request(&mut self, db: &Connection, session: SessionId, row: &RequestRow) -> Result<()> {
        let model = self.name(db, &row.model)?;
        let Tokens { input, cache_read, cache_write, cache_write_1h, output } = row.tokens;
        let write = |sql, owned| {
            db.run(
                sql,
                params![
                    session,
                    row.key.0,
                    row.time,
                    model,
                    input,
                    cache_read,
                    cache_write,
                    cache_write_1h,
                    output,
                    owned,
                    row.version,
                    row.size
                ],
            )
        };
        let mut owned = !self.is_copy(db, session, Rows::Requests, row.key)?;
        let touched = self.touch(session);
        if write("INSERT OR IGNORE INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", owned)? == 1 {
            touched.has_copies |= !owned;
        } else {
            let sql = format!(
                "SELECT time, model, size, owned, {TOKEN_COLUMNS} FROM requests WHERE session = ? AND key = ? AND (output, version) < (?, ?)"
            );
            let partial = db.first(&sql, [session, row.key.0, output, row.version], |row| {
                Ok((Tariff::of_request(row)?, row.get(3)?, tokens_at(row, 4)?))
            })?;
            let Some((old_tariff, was_owned, old_tokens)) = partial else { return Ok(()) };
            owned = was_owned;
            write("REPLACE INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", owned)?;
            if owned {
                touched.tally.periods.add_request(old_tariff, old_tokens, -1);
            }
        }
        if owned {
            touched.tally.periods.add_request(
                Tariff { quarter: quarter_of(row.time), model, size: row.size },
                row.tokens,
                1,
            );
        }
        Ok(())
    }

    /// A copy is left to whoever had it first until the family is settled, so totals are right all along.
    fn is_copy(&mut self, db: &Connection, session: SessionId, rows: Rows, key: Key) -> Result<bool> {
        self.touch(session).family.map_or(Ok(false), |family| family::relative_has(db, family, session, rows, key))
    }

    fn name(&mut self, db: &Connection, name: &str) -> Result<i64> {
        if let Some(id) = self.names.get(name) {
            return Ok(*id);
        }
        let id = match db.value("SELECT id FROM names WHERE name = ?", [name])? {
            Some(id) => id,
            None => db.run("INSERT INTO names (name) VALUES (?)", [name]).map(|_| db.last_insert_rowid())?,
        };
        Ok(*self.names.entry(name.to_owned()).or_insert(id))
    }

    /// Writes the sums, and returns the backlog rows that cover the messages which were new.
    pub fn close(self, db: &Connection) -> Result<Vec<i64>> {
        let mut stretches = Vec::new();
        for (session, touched) in self.touched {
            for file in touched.files {
                db.run("INSERT OR IGNORE INTO session_files VALUES (?, ?)", [session, file])?;
            }
            if let Some(time) = touched.opened_at {
                db.run(
                    "UPDATE sessions SET opened_at = ?2, unsettled = family IS NOT NULL, updated_at = iif(last_key IS NULL, coalesce(written_at, ?2), updated_at)
                     WHERE id = ?1 AND coalesce(opened_at > ?2, 1)",
                    [session, time],
                )?;
            }
            if let Some(time) = touched.written_at {
                db.run(
                    "UPDATE sessions SET written_at = ?2, updated_at = iif(last_key IS NULL, ?2, updated_at)
                     WHERE id = ?1 AND coalesce(written_at < ?2, 1)",
                    [session, time],
                )?;
            }
            touched.tally.save(db, session)?;
            touched.calls.map_or(Ok(()), |calls| calls.save(db, session))?;
            // The backlog finds messages by their place, so it would miss those that have moved.
            let needs_indexing_again =
                touched.replaced == Replaced::Text || touched.replaced == Replaced::Place && backlog::has(db, session)?;
            for (version, range) in touched.to_index {
                stretches.push(backlog::add(db, session, version, range)?);
            }
            if touched.has_copies || touched.replaced != Replaced::Nothing {
                family::unsettle(db, session)?;
            } else if let (Some(_), Some(time)) = (touched.family, touched.first_own_at) {
                family::note_own_message(db, session, time)?;
            }
            if models::apply(db, session)? || touched.replaced != Replaced::Nothing {
                tally::recount(db, session)?;
            }
            // A prompt and a task are alike to the index.
            if assignments::correct_task(db, session)? {
                tally::recount(db, session)?;
            }
            if needs_indexing_again {
                backlog::redo(db, session)?;
            }
        }
        Ok(stretches)
    }
}

fn earliest(one: Option<i64>, other: Option<i64>) -> Option<i64> {
    one.into_iter().chain(other).min()
}

/// The first line of masked text, short enough for a title.
pub fn one_line(text: &str) -> String {
    text.trim().lines().next().unwrap_or_default().trim_end().chars().take(LONGEST_TITLE).collect()
}
