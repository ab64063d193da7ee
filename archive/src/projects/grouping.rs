//! Applies the user's choices to the projects that the catalogue knows.
//!
//! A project's *id* is its key, or its group's id if the user has named it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use glob::{MatchOptions, Pattern};
use rusqlite::Connection;

use super::{Choices, Subject};
use crate::Result;
use crate::catalogue::projects::key_of;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Rule {
    /// A folder, which can hold `*` and `?`. It covers all that is under it.
    pub pattern: String,
    /// A project's id.
    pub project: String,
}

#[derive(Default)]
pub struct Grouping {
    pub choices: Choices,
    /// Of groups.
    pub names: BTreeMap<String, String>,
    /// The group of each key that has one.
    pub members: BTreeMap<String, String>,
    /// The most specific first.
    pub rules: Vec<Rule>,
    /// By name, with the ids of their projects.
    pub portfolios: BTreeMap<String, BTreeSet<String>>,
    /// What has become of the keys that the choices mention.
    present: BTreeMap<String, String>,
}

impl Grouping {
    pub fn new(choices: Choices, catalogue: &Connection) -> Result<Grouping> {
        let mut grouping = Grouping::default();
        for subject in choices.0.keys() {
            if let Subject::Member(key) | Subject::InPortfolio(_, key) = subject {
                grouping.present.extend(key_of(catalogue, key)?.map(|present| (key.clone(), present)));
            }
        }
        // Subjects come in the order of their kinds, so each finds those that it depends on.
        for (subject, value) in &choices.0 {
            match subject {
                Subject::Name(group) => drop(grouping.names.insert(group.clone(), value.clone())),
                Subject::Member(key) => {
                    let present = grouping.present_key(key).to_owned();
                    // Two keys can have become one. The choice that was made for that one stands.
                    if present == *key || !grouping.members.contains_key(&present) {
                        grouping.members.insert(present, value.clone());
                    }
                }
                Subject::Rule(pattern) => {
                    grouping.rules.push(Rule { pattern: pattern.clone(), project: value.clone() })
                }
                Subject::Portfolio(_) => drop(grouping.portfolios.insert(value.clone(), BTreeSet::new())),
                Subject::InPortfolio(portfolio, held) => {
                    let project = grouping.id_of_stored(held).to_owned();
                    let name = choices.0.get(&Subject::Portfolio(portfolio.clone()));
                    name.and_then(|name| grouping.portfolios.get_mut(name)).map(|all| all.insert(project));
                }
            }
        }
        let specific = |rule: &Rule| (rule.pattern.matches('/').count(), rule.pattern.replace(['*', '?'], "").len());
        grouping.rules.sort_by_key(|rule| std::cmp::Reverse(specific(rule)));
        Ok(Grouping { choices, ..grouping })
    }

    /// The project of a session with this key and folder.
    pub fn id_of<'g>(&'g self, key: Option<&'g str>, folder: Option<&str>) -> Option<&'g str> {
        let ruled = folder.and_then(|folder| self.ruling(folder));
        ruled.or(key.map(|key| self.members.get(key).map_or(key, String::as_str)))
    }

    /// The project of a key or a group as a choice has it.
    pub fn id_of_stored<'g>(&'g self, stored: &'g str) -> &'g str {
        self.id_of(Some(self.present_key(stored)), None).unwrap_or(stored)
    }

    pub fn present_key<'g>(&'g self, stored: &'g str) -> &'g str {
        self.present.get(stored).map_or(stored, String::as_str)
    }

    pub fn name_of<'g>(&'g self, id: &'g str) -> &'g str {
        self.names.get(id).map_or(id, String::as_str)
    }

    /// The name of the project of a session with this key and folder.
    pub fn project(&self, key: Option<&str>, folder: Option<&str>) -> Option<String> {
        self.id_of(key, folder).map(|id| self.name_of(id).to_owned())
    }

    /// The group that a rule puts a folder in.
    pub fn ruling(&self, folder: &str) -> Option<&str> {
        self.rules.iter().find(|rule| rule.covers(folder)).map(|rule| rule.project.as_str())
    }

    /// The keys that make up a project, apart from what rules bring.
    pub fn keys_of<'g>(&'g self, id: &'g str) -> Vec<&'g str> {
        match self.names.contains_key(id) {
            true => self.members.iter().filter(|(_, group)| *group == id).map(|(key, _)| key.as_str()).collect(),
            false => vec![id],
        }
    }

    pub fn group_named(&self, name: &str) -> Option<&str> {
        self.names.iter().find(|(id, own)| *id == name || is_same(own, name)).map(|(id, _)| id.as_str())
    }

    pub fn portfolio_named(&self, name: &str) -> Option<(&String, &BTreeSet<String>)> {
        self.portfolios.iter().find(|(own, _)| is_same(own, name))
    }
}

fn is_same(name: &str, typed: &str) -> bool {
    name.to_lowercase() == typed.trim().to_lowercase()
}

impl Rule {
    pub fn covers(&self, folder: &str) -> bool {
        if !self.pattern.contains(['*', '?']) {
            return Path::new(folder).starts_with(&self.pattern);
        }
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        Rule::compiled(&self.pattern)
            .is_ok_and(|glob| Path::new(folder).ancestors().any(|above| glob.matches_path_with(above, options)))
    }

    /// Brackets are common in folder names, so they stand for themselves.
    pub fn compiled(pattern: &str) -> Result<Pattern, glob::PatternError> {
        Pattern::new(&pattern.replace('[', "[[]"))
    }
}
