//! Sorts a project's conversations by what they need.

use std::collections::{BTreeMap, HashMap};

use hansard_harnesses::Relation;
use jiff::{SignedDuration, Timestamp};
use rusqlite::params;
use serde::Serialize;

use super::{Project, Subject, Thread};
use crate::catalogue::{SessionId, Sql};
use crate::projects::reports::{self, Report, ReportedState};
use crate::projects::{Author, RECORDS};
use crate::query::filter::FROM;
use crate::query::timestamp;
use crate::{Archive, Result, Session};

/// A session that said it was working, and has been silent for this long, has stopped.
const SILENCE: SignedDuration = SignedDuration::from_mins(30);

const REPEAT: SignedDuration = SignedDuration::from_mins(10);

/// A conversation is in the first of these that fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Pinned,
    Waiting,
    Working,
    Resolved,
    Recent,
}

#[derive(Debug, Serialize)]
pub struct Overview {
    #[serde(flatten)]
    pub subject: Subject,
    pub projects: Vec<Project>,
    /// The sum of the sections' counts.
    pub conversations: u64,
    /// One for each standing, in their order.
    pub sections: Vec<Section>,
}

#[derive(Debug, Serialize)]
pub struct Section {
    pub standing: Standing,
    pub count: u64,
    /// One page, the most recently active first.
    pub conversations: Vec<Conversation>,
    /// Those whose conversation is not archived yet. They count too, and are all on the first page.
    pub runs: Vec<Thread>,
}

#[derive(Debug, Serialize)]
pub struct Conversation {
    #[serde(flatten)]
    pub session: Session,
    /// Its last report, until the user writes to it again.
    pub report: Option<Report>,
}

impl Standing {
    pub const ALL: [Standing; 5] = [Self::Pinned, Self::Waiting, Self::Working, Self::Resolved, Self::Recent];

    pub fn label(self) -> &'static str {
        match self {
            Self::Pinned => "Pinned",
            Self::Waiting => "Waiting on you",
            Self::Working => "Working",
            Self::Resolved => "Resolved",
            Self::Recent => "Recent",
        }
    }

    fn of(report: &Report, active: Option<Timestamp>, now: Timestamp) -> Standing {
        match report.state {
            ReportedState::Blocked | ReportedState::NeedsReview => Standing::Waiting,
            ReportedState::Done => Standing::Resolved,
            ReportedState::Working if now.duration_since(active.unwrap_or(report.at).max(report.at)) < SILENCE => {
                Standing::Working
            }
            ReportedState::Working => Standing::Recent,
        }
    }
}

impl Archive {
    /// Each section lists up to `limit` conversations, from its `offset`th on.
    pub fn overview(&self, subject: Subject, offset: usize, limit: usize) -> Result<Overview> {
        let (pins, mut reports) = (self.pins()?, self.reports()?);
        let mut runs = self.runs_in(&subject)?;
        let conditions = self.of_projects(&*self.grouping()?, &subject.projects)?;
        let sql = format!(
            "SELECT s.id, public_id, updated_at, prompted_at, native_id {FROM} WHERE listed AND relation IS NOT {} {}
             ORDER BY updated_at DESC, public_id",
            Relation::Subagent as u8,
            conditions.sql
        );
        let (mut sorted, now) =
            (BTreeMap::from(Standing::ALL.map(|standing| (standing, Vec::new()))), Timestamp::now());
        self.db.all(&sql, conditions.params(), |row| {
            let (session, active, prompted) = (row.get(0)?, timestamp(row.get(2)?), timestamp(row.get(3)?));
            let report = reports.remove(&session).filter(|report| prompted <= Some(report.at));
            let of_run = runs.remove(row.get_ref(4)?.as_str()?).and_then(|(standing, _)| standing);
            let standing = match (of_run, report.as_ref().map(|report| Standing::of(report, active, now))) {
                _ if pins.binary_search(&row.get(1)?).is_ok() => Standing::Pinned,
                // A run's own state is known for sure, but one that has ended may have left something for the user.
                (Some(Standing::Resolved), Some(Standing::Waiting)) => Standing::Waiting,
                (of_run, reported) => of_run.or(reported).unwrap_or(Standing::Recent),
            };
            sorted.entry(standing).or_default().push((session, report));
            Ok(())
        })?;
        let mut sections = Vec::new();
        for (standing, all) in sorted {
            let own = runs.extract_if(.., |_, (own, _)| own.unwrap_or(Standing::Recent) == standing);
            let mut runs: Vec<_> = own.map(|(_, (_, thread))| thread).collect();
            let (count, mut conversations) = ((all.len() + runs.len()) as u64, Vec::new());
            runs.retain(|_| offset == 0);
            for (row, report) in all.into_iter().skip(offset).take(limit) {
                conversations.extend(self.session_by_row(row)?.map(|session| Conversation { session, report }));
            }
            sections.push(Section { standing, count, conversations, runs });
        }
        let conversations = sections.iter().map(|section| section.count).sum();
        Ok(Overview { projects: self.projects(Some(&subject))?, subject, conversations, sections })
    }

    /// By the agent's id of their conversation, or for those that have none by their own.
    fn runs_in(&self, subject: &Subject) -> Result<BTreeMap<String, (Option<Standing>, Thread)>> {
        let Some(runs) = self.runs()? else { return Ok(BTreeMap::new()) };
        let machine =
            runs.machine(&Vec::from_iter(self.crews_in(subject, runs.crews()?)?.iter().map(|crew| crew.id)))?;
        let begun =
            machine.runs.values().filter(|run| !run.conversations.is_empty() || machine.standing(run).is_some());
        let threads = begun.map(|run| Ok((machine.standing(run), self.thread(&machine, run)?)));
        threads
            .map(|found| found.map(|found| (found.1.native_id.clone().unwrap_or(format!("{:9}", found.1.id)), found)))
            .collect()
    }

    /// Our ids of the pinned sessions, in their order.
    pub fn pins(&self) -> Result<Vec<String>> {
        let Some(records) = RECORDS.open(&self.folders.root)? else { return Ok(Vec::new()) };
        records.read(|db| db.column("SELECT session FROM pins ORDER BY session", []))
    }

    /// A subagent is no conversation of its own, so the one that started it is meant. Returns that.
    pub fn set_pinned(&self, session: &Session, is_pinned: bool) -> Result<Session> {
        let session = self.session_by_row(self.conversation_of(session.row)?)?.unwrap_or_else(|| session.clone());
        RECORDS.create(&self.folders.root)?.write(|db| match is_pinned {
            true => db.run(
                "INSERT OR IGNORE INTO pins VALUES (?, ?)",
                params![session.id, Timestamp::now().as_millisecond()],
            ),
            false => db.run("DELETE FROM pins WHERE session = ?", [&session.id]),
        })?;
        Ok(session)
    }

    pub fn report(&self, author: &Author, state: ReportedState, note: &str) -> Result<Report> {
        RECORDS.create(&self.folders.root)?.write(|db| reports::add(db, author, state, note))
    }

    /// The receipt of the first of the reports like this one that its session has made in the last minutes.
    pub fn first_of_run(&self, report: &Report) -> Result<i64> {
        let sql = "SELECT receipt FROM reports WHERE session IS ? AND state = ? AND note = ? AND at > ? ORDER BY at";
        let values = params![report.session, report.state.name(), report.note, (report.at - REPEAT).as_millisecond()];
        Ok(RECORDS.create(&self.folders.root)?.read(|db| db.value(sql, values))?.unwrap_or(report.receipt))
    }

    /// Each conversation's last report. A subagent that needs the user speaks for its conversation, but its end is not
    /// the conversation's.
    fn reports(&self) -> Result<HashMap<SessionId, Report>> {
        let all = RECORDS.open(&self.folders.root)?.map(|records| records.read(reports::all)).transpose()?;
        let mut last = HashMap::new();
        for report in all.unwrap_or_default() {
            let Some(writer) = reports::writer(&self.db, report.receipt, report.session.as_deref())? else { continue };
            let conversation = self.conversation_of(writer)?;
            if conversation == writer || report.state != ReportedState::Done {
                last.insert(conversation, report);
            }
        }
        Ok(last)
    }

    /// The session itself, or the one above it that is no subagent.
    pub(crate) fn conversation_of(&self, session: SessionId) -> Result<SessionId> {
        let sql = "WITH RECURSIVE above (id, source, parent, relation) AS (
                SELECT id, source, parent, relation FROM sessions WHERE id = ?1
                UNION SELECT s.id, s.source, s.parent, s.relation FROM above a CROSS JOIN sessions s
                    ON a.relation = ?2 AND s.native_id = a.parent AND s.source = a.source)
            SELECT id FROM above WHERE relation IS NOT ?2";
        Ok(self.db.value(sql, [session, Relation::Subagent as i64])?.unwrap_or(session))
    }
}
