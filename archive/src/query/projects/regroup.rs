//! Changes how projects are named and grouped. No conversation is touched.

use std::collections::BTreeSet;

use rusqlite::Connection;

use crate::catalogue::projects::key_of;
use crate::projects::{Choice, Choices, Grouping, RECORDS, Rule, Subject as Of};
use crate::{Archive, Error, Result};

const LONGEST_NAME: usize = 100;

/// Projects are given as [`Archive::subject`] takes them.
#[derive(Clone, Debug)]
pub enum Regroup {
    Rename {
        project: String,
        name: String,
    },
    /// With no name, the first one's.
    Combine {
        projects: Vec<String>,
        name: Option<String>,
    },
    /// Takes one repository or folder out of its combined project.
    Detach {
        part: String,
    },
    /// Gives a project's parts their own names back, and drops its rules.
    Remove {
        project: String,
    },
    /// The project is made if there is none of that name.
    AddRule {
        pattern: String,
        project: String,
    },
    RemoveRule {
        pattern: String,
    },
    /// The portfolio is made if need be.
    AddToPortfolio {
        portfolio: String,
        projects: Vec<String>,
    },
    /// With no projects, the portfolio itself goes.
    RemoveFromPortfolio {
        portfolio: String,
        projects: Vec<String>,
    },
}

struct Draft<'a> {
    archive: &'a Archive,
    db: &'a Connection,
    now: &'a Grouping,
    wanted: Vec<Choice>,
}

impl Archive {
    /// Returns what was done, in words.
    pub fn regroup(&self, change: &Regroup) -> Result<String> {
        RECORDS.create(&self.folders.root)?.write(|db| {
            let now = Grouping::new(Choices::load(db)?, &self.db)?;
            let mut draft = Draft { archive: self, db, now: &now, wanted: Vec::new() };
            let summary = draft.make(change)?;
            now.choices.change(db, &summary, draft.wanted).map(|()| summary)
        })
    }

    /// Takes the last change back, and returns what that had done.
    pub fn undo_regroup(&self) -> Result<String> {
        let undone = RECORDS.open(&self.folders.root)?.map(|records| records.write(Choices::undo)).transpose()?;
        undone.flatten().ok_or(Error::NothingToUndo)
    }
}

impl Draft<'_> {
    fn make(&mut self, change: &Regroup) -> Result<String> {
        match change {
            Regroup::Rename { project, name } => {
                let id = self.project(project)?;
                Ok(format!(
                    "Renamed {} to {}",
                    self.now.name_of(&id),
                    self.combine(std::slice::from_ref(&id), Some(name))?.1
                ))
            }
            Regroup::Combine { projects, name } => {
                let (mut ids, mut seen) = (self.projects(projects)?, BTreeSet::new());
                ids.retain(|id| seen.insert(id.clone()));
                if ids.len() < 2 {
                    return Err(Error::NothingToCombine);
                }
                Ok(format!("Combined {} as {}", self.listed(&ids), self.combine(&ids, name.as_deref())?.1))
            }
            Regroup::Detach { part } => {
                let key = self.archive.find_place(part)?.key;
                let group = self.now.members.get(&key).ok_or_else(|| Error::NotGrouped(key.clone()))?;
                self.take_back(
                    |subject, _| matches!(subject, Of::Member(stored) if self.now.present_key(stored) == key),
                );
                let name = self.now.name_of(group);
                if self.now.present_key(name) == key {
                    self.name_after_rest(group, &key);
                }
                Ok(format!("Took {key} out of {name}"))
            }
            Regroup::Remove { project } => {
                let id = self.project(project)?;
                let name = self.now.names.get(&id).ok_or_else(|| Error::NotGrouped(id.clone()))?;
                self.hand_over(&id, &self.now.keys_of(&id));
                self.take_back(|subject, value| matches!(subject, Of::Member(_) | Of::Rule(_)) && value == id);
                Ok(format!("Removed the name and grouping of {name}"))
            }
            Regroup::AddRule { pattern, project } => {
                let pattern = checked_pattern(pattern)?;
                let (group, name) = match self.project(project) {
                    Err(Error::NoSuchProject(_)) if !project.contains('/') => self.combine(&[], Some(project))?,
                    found => self.combine(&[found?], None)?,
                };
                self.wanted.push((Of::Rule(pattern.clone()), Some(group)));
                Ok(format!("Put the folders under {pattern} in {name}"))
            }
            Regroup::RemoveRule { pattern } => {
                let pattern = checked_pattern(pattern)?;
                self.now
                    .rules
                    .iter()
                    .find(|rule| rule.pattern == pattern)
                    .ok_or_else(|| Error::NoSuchRule(pattern.clone()))?;
                self.wanted.push((Of::Rule(pattern.clone()), None));
                Ok(format!("Removed the rule for {pattern}"))
            }
            Regroup::AddToPortfolio { portfolio, projects } => {
                let known = self.now.portfolio_named(portfolio).map(|(name, _)| name.clone());
                let (name, ids) = (known.map_or_else(|| self.free_name(portfolio, &[]), Ok)?, self.projects(projects)?);
                self.wanted.push((Of::Portfolio(name.to_lowercase()), Some(name.clone())));
                self.wanted.extend(
                    ids.iter().map(|id| (Of::InPortfolio(name.to_lowercase(), id.clone()), Some(String::new()))),
                );
                Ok(format!("Put {} in the portfolio {name}", self.listed(&ids)))
            }
            Regroup::RemoveFromPortfolio { portfolio, projects } => self.leave_portfolio(portfolio, projects),
        }
    }

    fn leave_portfolio(&mut self, portfolio: &str, projects: &[String]) -> Result<String> {
        let (name, held) =
            self.now.portfolio_named(portfolio).ok_or_else(|| Error::NoSuchPortfolio(portfolio.to_owned()))?;
        let (ids, lower, now) = (self.projects(projects)?, name.to_lowercase(), self.now);
        if let Some(other) = ids.iter().find(|id| !held.contains(*id)) {
            return Err(Error::NotInPortfolio { project: now.name_of(other).to_owned(), portfolio: name.clone() });
        }
        self.take_back(|subject, _| match subject {
            Of::Portfolio(own) => *own == lower && ids.is_empty(),
            Of::InPortfolio(own, held) => {
                *own == lower && (ids.is_empty() || ids.iter().any(|id| id == now.id_of_stored(held)))
            }
            _ => false,
        });
        Ok(match ids.is_empty() {
            true => format!("Removed the portfolio {name}"),
            false => format!("Took {} out of the portfolio {name}", self.listed(&ids)),
        })
    }

    /// Makes one group of projects, out of the first of them that is one already. Returns its id and name.
    fn combine(&mut self, ids: &[String], name: Option<&str>) -> Result<(String, String)> {
        let kept = ids.iter().find(|id| self.now.names.contains_key(*id));
        let name = match name {
            Some(name) => self.free_name(name, ids)?,
            None => self.now.name_of(&ids[0]).to_owned(),
        };
        let new_id = || self.db.query_row("SELECT lower(hex(randomblob(8)))", [], |row| row.get(0));
        let group: String = kept.cloned().map_or_else(new_id, Ok)?;
        for id in ids.iter().filter(|id| **id != group) {
            if self.now.names.contains_key(id) {
                self.hand_over(id, &[&group]);
                let own = self
                    .now
                    .choices
                    .0
                    .iter()
                    .filter(|(subject, value)| matches!(subject, Of::Member(_) | Of::Rule(_)) && *value == id);
                self.wanted.extend(own.map(|(subject, _)| (subject.clone(), Some(group.clone()))));
            } else {
                self.wanted.push((Of::Member(id.clone()), Some(group.clone())));
            }
        }
        self.wanted.push((Of::Name(group.clone()), Some(name.clone())));
        Ok((group, name))
    }

    /// A group that was called after a part must not share that name with it once it has left.
    fn name_after_rest(&mut self, group: &str, leaving: &str) {
        let part = self.now.keys_of(group).into_iter().find(|key| *key != leaving).map(str::to_owned);
        let rule = self.now.rules.iter().find(|rule| rule.project == group).map(|rule| format!("{}/**", rule.pattern));
        match part.or(rule) {
            Some(name) => self.wanted.push((Of::Name(group.to_owned()), Some(name))),
            None => self.hand_over(group, &[leaving]),
        }
    }

    /// Ends a group, and gives its places in portfolios to others.
    fn hand_over(&mut self, group: &str, heirs: &[&str]) {
        self.wanted.push((Of::Name(group.to_owned()), None));
        for subject in self.now.choices.0.keys() {
            if let Of::InPortfolio(portfolio, held) = subject
                && held == group
            {
                self.wanted.push((subject.clone(), None));
                let inherited = heirs.iter().map(|heir| Of::InPortfolio(portfolio.clone(), (*heir).to_owned()));
                self.wanted.extend(inherited.map(|subject| (subject, Some(String::new()))));
            }
        }
    }

    fn take_back(&mut self, is_meant: impl Fn(&Of, &str) -> bool) {
        let meant = self.now.choices.0.iter().filter(|(subject, value)| is_meant(subject, value));
        self.wanted.extend(meant.map(|(subject, _)| (subject.clone(), None)));
    }

    fn project(&self, typed: &str) -> Result<String> {
        Ok(self.archive.find_subject(self.now, typed)?.single()?.id)
    }

    fn projects(&self, typed: &[String]) -> Result<Vec<String>> {
        typed.iter().map(|typed| self.project(typed)).collect()
    }

    fn listed(&self, ids: &[String]) -> String {
        ids.iter().map(|id| self.now.name_of(id)).collect::<Vec<_>>().join(", ")
    }

    /// A name must find its own project and no other. One of `own` may have it already.
    fn free_name(&self, typed: &str, own: &[String]) -> Result<String> {
        let name = typed.split_whitespace().collect::<Vec<_>>().join(" ");
        match name.chars().count() {
            0 => return Err(Error::Empty("name")),
            found if found > LONGEST_NAME => return Err(Error::TooLong { what: "name", found, limit: LONGEST_NAME }),
            _ if name.starts_with(['/', '~'])
                || name.starts_with("./")
                || [".", ".."].contains(&&*name)
                || name.contains(char::is_control) =>
            {
                return Err(Error::BadName(name));
            }
            _ => {}
        }
        let by_key = key_of(&self.archive.db, &name)?;
        let holder = self.now.group_named(&name).or(by_key.as_deref().map(|key| self.now.id_of_stored(key)));
        let is_taken =
            holder.is_some_and(|holder| own.iter().all(|id| id != holder)) || self.now.portfolio_named(&name).is_some();
        if is_taken { Err(Error::NameTaken(name)) } else { Ok(name) }
    }
}

fn checked_pattern(typed: &str) -> Result<String> {
    let pattern = typed.trim().trim_end_matches("/**").trim_end_matches('/');
    let refusal = |cause: &str| Error::BadRule { pattern: typed.to_owned(), cause: cause.to_owned() };
    Rule::compiled(pattern).map_err(|error| refusal(error.msg))?;
    if pattern.starts_with('/') { Ok(pattern.to_owned()) } else { Err(refusal("it must be a folder below / or ~")) }
}
