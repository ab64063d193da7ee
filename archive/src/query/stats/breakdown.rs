//! Sums over some sessions or some time, by source and by one more thing, from the figures for each quarter of an hour.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use hansard_harnesses::Relation;
use jiff::Timestamp;

use super::sum::{Names, Sum, Tells};
use super::{By, StatsQuery, UNKNOWN};
use crate::catalogue::periods::{
    ACTIVITY_COLUMNS, Activity, QUARTER, QUARTERS_A_DAY, SPENDING_COLUMNS, Spending, Tariff, UNTIMED, quarter_of,
};
use crate::catalogue::tally::Tally;
use crate::catalogue::{SessionId, Sql};
use crate::query::filter::{Conditions, FROM};
use crate::query::sessions::UNRECORDED;
use crate::{Archive, Result};

/// Sums that are found by name once, and by number from then on.
#[derive(Default)]
struct Sums {
    numbers: BTreeMap<String, usize>,
    sums: Vec<Sum>,
    counted: HashSet<(usize, SessionId)>,
}

struct Member {
    id: SessionId,
    source: usize,
    /// Its group, where a whole session is in one.
    group: Option<usize>,
    is_listed: bool,
    is_conversation: bool,
    tells: Tells,
    /// Stands for the time of what has none.
    updated_at: Option<i64>,
}

pub struct Breakdown<'a, 'n> {
    query: &'a StatsQuery<'a>,
    names: &'a mut Names<'n>,
    span: Range<i64>,
    sources: Sums,
    groups: Sums,
    /// The group of each quarter, model or tool that has been met.
    known_groups: HashMap<i64, usize>,
}

impl Sums {
    fn number(&mut self, name: &str) -> usize {
        self.numbers.get(name).copied().unwrap_or_else(|| {
            self.sums.push(Sum::default());
            *self.numbers.entry(name.to_owned()).or_insert(self.sums.len() - 1)
        })
    }

    /// Counts the session in it, the first time.
    fn with(&mut self, number: usize, member: &Member) -> &mut Sum {
        let sum = &mut self.sums[number];
        if self.counted.insert((number, member.id)) && member.is_listed {
            sum.sessions += 1;
            sum.conversations += u64::from(member.is_conversation);
            sum.add_tells(member.tells);
        }
        sum
    }

    fn finish(self) -> BTreeMap<String, Sum> {
        let named = self.numbers.into_iter().map(|(name, number)| (name, self.sums[number].clone()));
        named.filter(|(_, sum)| sum.sessions > 0).collect()
    }
}

impl<'a, 'n> Breakdown<'a, 'n> {
    /// Returns the sums by source and by group.
    pub fn of(
        archive: &Archive,
        query: &'a StatsQuery,
        names: &'a mut Names<'n>,
    ) -> Result<[BTreeMap<String, Sum>; 2]> {
        let (since, until) =
            (query.filter.since.map(Timestamp::as_millisecond), query.filter.until.map(Timestamp::as_millisecond));
        let span = since.map_or(0, |since| since.max(0))..until.map_or(i64::MAX, |until| until + 1);
        let (sources, groups, known_groups) = Default::default();
        let mut breakdown = Breakdown { query, names, span, sources, groups, known_groups };
        breakdown.add_all(archive, since.or(until).is_some())?;
        Ok([breakdown.sources.finish(), breakdown.groups.finish()])
    }

    fn add_all(&mut self, archive: &Archive, is_bounded: bool) -> Result<()> {
        let (db, mut rows) = (&archive.db, archive.conditions(&self.query.filter)?);
        let mut sessions = rows.clone();
        if !rows.sql.is_empty() {
            rows.sql = format!(" AND session IN (SELECT s.id {FROM} WHERE 1 {})", rows.sql);
        }
        if is_bounded {
            let (first, last) = (self.span.start / QUARTER, (self.span.end - 1) / QUARTER);
            let within = |conditions: &mut Conditions| {
                format!(
                    "quarter BETWEEN {} AND {} OR quarter = {UNTIMED}",
                    conditions.bind(first),
                    conditions.bind(last)
                )
            };
            let (of_rows, of_sessions) = (within(&mut rows), within(&mut sessions));
            rows.add(&of_rows);
            sessions.add(&format!("s.id IN (SELECT session FROM activity WHERE {of_sessions} UNION SELECT session FROM spending WHERE {of_sessions})"));
        }
        let members = self.members(archive, &sessions)?;
        // With no bounds, even a fork that has nothing of its own is a session.
        for member in members.values().filter(|_| !is_bounded) {
            self.sources.with(member.source, member);
            member.group.map(|group| self.groups.with(group, member));
        }
        // A bound inside a quarter is met by counting that quarter's messages and requests again.
        let mut cut = HashSet::default();
        db.all(
            &format!("SELECT {ACTIVITY_COLUMNS}, session FROM activity WHERE messages > 0 {}", rows.sql),
            rows.params(),
            |row| {
                let (((quarter, tool), activity), Some(member)) = (Activity::read(row)?, members.get(&row.get(7)?))
                else {
                    return Ok(());
                };
                if self.admits(member, quarter, &mut cut) {
                    self.add_activity(member, quarter, tool, activity);
                }
                Ok(())
            },
        )?;
        db.all(
            &format!("SELECT {SPENDING_COLUMNS}, session FROM spending WHERE requests > 0 {}", rows.sql),
            rows.params(),
            |row| {
                let ((tariff, spending), Some(member)) = (Spending::read(row)?, members.get(&row.get(9)?)) else {
                    return Ok(());
                };
                if self.admits(member, tariff.quarter, &mut cut) {
                    self.add_spending(member, tariff, spending);
                }
                Ok(())
            },
        )?;
        for (session, quarter) in cut {
            let (mut tally, member) = (Tally::default(), &members[&session]);
            tally.add_rows(
                db,
                session,
                Some(&(self.span.start.max(quarter * QUARTER)..self.span.end.min((quarter + 1) * QUARTER))),
            )?;
            tally
                .periods
                .activity
                .into_iter()
                .for_each(|((_, tool), activity)| self.add_activity(member, quarter, tool, activity));
            tally
                .periods
                .spending
                .into_iter()
                .for_each(|(tariff, spending)| self.add_spending(member, tariff, spending));
        }
        Ok(())
    }

    fn members(&mut self, archive: &Archive, conditions: &Conditions) -> Result<HashMap<SessionId, Member>> {
        let grouping = archive.grouping()?;
        let sql = format!(
            "SELECT s.id, source, s.project, s.cwd, listed, relation IS NOT {}, {UNRECORDED}, replies + tool_calls > 0, updated_at
             {FROM} WHERE 1 {}",
            Relation::Subagent as u8,
            conditions.sql
        );
        let members = archive.db.all(&sql, conditions.params(), |row| {
            let (id, source) = (row.get(0)?, row.get_ref(1)?.as_str()?);
            let group = match self.query.by {
                Some(By::Agent) => Some(self.groups.number(source)),
                Some(By::Project) => {
                    let project = grouping.id_of(row.get_ref(2)?.as_str_or_null()?, row.get_ref(3)?.as_str_or_null()?);
                    Some(self.groups.number(project.map_or(UNKNOWN, |id| grouping.name_of(id))))
                }
                _ => None,
            };
            let (source, tells) = (self.sources.number(source), Tells::of(row.get(6)?, row.get(7)?));
            Ok((
                id,
                Member {
                    id,
                    source,
                    group,
                    is_listed: row.get(4)?,
                    is_conversation: row.get(5)?,
                    tells,
                    updated_at: row.get(8)?,
                },
            ))
        })?;
        Ok(members.into_iter().collect())
    }

    fn admits(&self, member: &Member, quarter: i64, cut: &mut HashSet<(SessionId, i64)>) -> bool {
        if quarter == UNTIMED {
            return self.span.contains(&member.updated_at.unwrap_or(0).max(0));
        }
        let is_whole = self.span.start <= quarter * QUARTER && (quarter + 1) * QUARTER <= self.span.end;
        cut.extend((!is_whole).then_some((member.id, quarter)));
        is_whole
    }

    fn add_activity(&mut self, member: &Member, quarter: i64, tool: i64, activity: Activity) {
        self.sources.with(member.source, member).activity += activity;
        let group = match self.query.by {
            Some(By::Tool) if activity.tool_calls + activity.added + activity.removed > 0 => Some(self.named(tool)),
            Some(By::Day) => Some(self.day(member, quarter)),
            _ => member.group,
        };
        group.into_iter().for_each(|group| self.groups.with(group, member).activity += activity);
    }

    fn add_spending(&mut self, member: &Member, Tariff { quarter, model, size }: Tariff, spending: Spending) {
        let cost = self.names.cost(quarter.div_euclid(QUARTERS_A_DAY), model, size, spending.tokens);
        self.sources.with(member.source, member).add_spending(model, spending, cost);
        let group = match self.query.by {
            Some(By::Model) => Some(self.named(model)),
            Some(By::Day) => Some(self.day(member, quarter)),
            _ => member.group,
        };
        group.into_iter().for_each(|group| self.groups.with(group, member).add_spending(model, spending, cost));
    }

    fn named(&mut self, name: i64) -> usize {
        *self.known_groups.entry(name).or_insert_with(|| self.groups.number(self.names.of(name).unwrap_or(UNKNOWN)))
    }

    fn day(&mut self, member: &Member, quarter: i64) -> usize {
        let quarter = if quarter == UNTIMED { quarter_of(member.updated_at) } else { quarter };
        *self.known_groups.entry(quarter).or_insert_with(|| {
            let start = Timestamp::from_millisecond(quarter * QUARTER).ok().filter(|_| quarter != UNTIMED);
            self.groups.number(
                &start.map_or(UNKNOWN.to_owned(), |start| self.query.zone.to_datetime(start).date().to_string()),
            )
        })
    }
}
