//! Lists and finds sessions.

use hansard_harnesses::{Figure, Relation, Tokens};
use jiff::Timestamp;
use rusqlite::Row;
use serde::Serialize;

use super::filter::{FROM, REMOTE};
use super::{Archive, Filter, timestamp};
use crate::catalogue::tally::{TOKEN_COLUMNS, tokens_at};
use crate::catalogue::{SessionId, Sql};
use crate::projects::Grouping;
use crate::{Error, Result};

/// The bits of the figures that session `s` does not tell.
pub(super) const UNRECORDED: &str =
    "(SELECT coalesce(sum(DISTINCT figure), 0) FROM unrecorded u WHERE u.session = s.id AND u.rank IN (0, s.rank))";

/// A session's figures are its own: without its subagents', and without what a fork inherited.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Session {
    #[serde(skip)]
    pub(crate) row: SessionId,
    pub id: String,
    pub source: String,
    pub native_id: String,
    /// A native id.
    pub parent: Option<String>,
    pub relation: Option<Relation>,
    /// Our id of the session that it took over from, in a handoff.
    pub continues: Option<String>,
    pub cwd: Option<String>,
    /// Its name: the one that the user gave, else its key.
    pub project: Option<String>,
    /// The remote, else the repository's main checkout, else the folder.
    #[serde(skip)]
    pub project_key: Option<String>,
    pub git_remote: Option<String>,
    pub git_branch: Option<String>,
    pub title: Option<String>,
    pub started_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
    pub messages: u64,
    pub user_messages: u64,
    /// These three are `None` where the agent's files do not tell.
    pub tool_calls: Option<u64>,
    pub lines_added: Option<u64>,
    pub lines_removed: Option<u64>,
    /// `None` when the model replied but the agent did not record the usage.
    pub tokens: Option<Tokens>,
}

impl Archive {
    /// The sessions that were active within the filter's times, most recent first.
    pub fn sessions(&self, filter: &Filter, with_subagents: bool, limit: Option<usize>) -> Result<Vec<Session>> {
        let mut conditions = self.conditions(filter)?;
        for (time, test) in
            [(filter.since, "s.updated_at >="), (filter.until, "coalesce(s.started_at, s.opened_at, s.written_at) <=")]
        {
            if let Some(time) = time.map(|time| conditions.bind(time.as_millisecond())) {
                conditions.add(&format!("{test} {time}"));
            }
        }
        if !with_subagents {
            conditions.add(&format!("s.relation IS NOT {}", Relation::Subagent as u8));
        }
        let limit = conditions.bind(limit.map_or(-1, |limit| limit as i64));
        self.select_sessions(
            &format!("{} ORDER BY s.updated_at DESC, s.public_id LIMIT {limit}", conditions.sql),
            conditions.params(),
        )
    }

    /// Finds a session by our id, the agent's own, or a prefix of either that only one session has.
    pub fn session(&self, id: &str) -> Result<Session> {
        let wanted = id.trim();
        let sql = "AND s.id IN (SELECT id FROM sessions WHERE public_id >= lower(?1) AND public_id < lower(?1) || x'ff'
            UNION SELECT id FROM sessions WHERE native_id >= ?1 AND native_id < ?1 || x'ff'
            UNION SELECT id FROM sessions WHERE native_id >= lower(?1) AND native_id < lower(?1) || x'ff')
            ORDER BY s.public_id = ?1 OR s.native_id = ?1 DESC, s.native_id IS s.parent LIMIT 3";
        let mut found = if wanted.is_empty() { Vec::new() } else { self.select_sessions(sql, [wanted])? };
        // A subagent that was written into its parent's file has the parent's native id, which then means the parent.
        if found.first().is_some_and(|first| first.parent.as_ref() != Some(&first.native_id)) {
            let first = found[0].native_id.clone();
            found.retain(|session| session.native_id != first || session.parent.as_ref() != Some(&first));
        }
        if found.iter().any(|session| session.id == wanted || session.native_id == wanted) {
            found.retain(|session| session.id == wanted || session.native_id == wanted);
        }
        match found.len() {
            0 => Err(Error::NoSuchSession(id.to_owned())),
            1 => Ok(found.remove(0)),
            _ => Err(Error::AmbiguousSession {
                id: id.to_owned(),
                examples: found.into_iter().take(2).map(|session| session.id).collect(),
            }),
        }
    }

    /// The subagents that a session started, and its forks.
    pub fn children(&self, session: &Session) -> Result<Vec<Session>> {
        let sql = "AND s.source = ?1 AND s.id != ?3 AND ?4 AND s.id IN (SELECT id FROM sessions WHERE parent = ?2
            UNION SELECT id FROM sessions WHERE family = (SELECT family FROM sessions WHERE id = ?3) AND parent IS NULL AND copied_from = ?2)
            ORDER BY s.started_at";
        let has_own_id = session.parent.as_ref() != Some(&session.native_id);
        self.select_sessions(sql, rusqlite::params![session.source, session.native_id, session.row, has_own_id])
    }

    /// The sessions that took over from this one.
    pub fn continuations(&self, session: &Session) -> Result<Vec<Session>> {
        self.select_sessions("AND s.continues = ? ORDER BY s.started_at", [&session.id])
    }

    pub(super) fn session_by_row(&self, row: SessionId) -> Result<Option<Session>> {
        Ok(self.select_sessions("AND s.id = ?", [row])?.pop())
    }

    fn select_sessions(&self, rest: &str, params: impl rusqlite::Params) -> Result<Vec<Session>> {
        let sql = format!(
            "SELECT s.id, public_id, source, native_id, coalesce(parent, copied_from), relation, cwd, s.project, {REMOTE}, branch,
                 coalesce(title, (SELECT title FROM titles_at WHERE key = last_key),
                     (SELECT max(t.title) FROM titles_at t CROSS JOIN messages m USING (session, key) WHERE t.session = s.id), opening),
                 coalesce(started_at, opened_at, written_at), updated_at, messages, user_messages, tool_calls, added, removed, replies,
                 {UNRECORDED}, continues
             {FROM} WHERE s.listed {rest}"
        );
        let grouping = self.grouping()?;
        let mut sessions = self.db.all(&sql, params, |row| Ok((read(row, &grouping)?, row.get::<_, u8>(19)?)))?;
        let sql = format!("SELECT {TOKEN_COLUMNS} FROM session_tokens WHERE session = ? AND requests > 0");
        for (session, _) in sessions.iter_mut().filter(|(_, unrecorded)| unrecorded & Figure::Tokens as u8 == 0) {
            for tokens in self.db.all(&sql, [session.row], |row| tokens_at(row, 0))? {
                *session.tokens.get_or_insert_default() += tokens;
            }
        }
        Ok(sessions.into_iter().map(|(session, _)| session).collect())
    }
}

fn read(row: &Row, grouping: &Grouping) -> rusqlite::Result<Session> {
    let (parent, cwd, project_key): (Option<String>, Option<String>, Option<String>) =
        (row.get(4)?, row.get(6)?, row.get(7)?);
    let is_subagent = row.get::<_, Option<u8>>(5)? == Some(Relation::Subagent as u8);
    let (tool_calls, replies): (u64, u64) = (row.get(15)?, row.get(18)?);
    let unrecorded: u8 = row.get(19)?;
    let known = |figure: Figure, count: u64| (unrecorded & figure as u8 == 0).then_some(count);
    Ok(Session {
        row: row.get(0)?,
        id: row.get(1)?,
        source: row.get(2)?,
        native_id: row.get(3)?,
        relation: parent.as_ref().map(|_| if is_subagent { Relation::Subagent } else { Relation::Fork }),
        parent,
        project: grouping.project(project_key.as_deref(), cwd.as_deref()),
        project_key,
        continues: row.get(20)?,
        cwd,
        git_remote: row.get(8)?,
        git_branch: row.get(9)?,
        title: row.get(10)?,
        started_at: timestamp(row.get(11)?),
        updated_at: timestamp(row.get(12)?),
        messages: row.get(13)?,
        user_messages: row.get(14)?,
        tool_calls: known(Figure::ToolCalls, tool_calls),
        lines_added: known(Figure::Lines, row.get(16)?),
        lines_removed: known(Figure::Lines, row.get(17)?),
        tokens: (tool_calls + replies == 0).then(Tokens::default),
    })
}
