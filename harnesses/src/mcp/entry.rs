//! Hansard's entry in a list of servers.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::document::Document;
use super::{Error, NAME, Servers};

const ARGUMENT: &str = "mcp";

/// How an agent is to start the server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    pub program: String,
    /// A variable without a value is taken out of the entry.
    pub environment: BTreeMap<String, Option<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Found {
    Nothing,
    /// An entry of our name that starts something else.
    Other,
    Ours {
        program: String,
        is_off: bool,
    },
}

/// What was added to hold the entry, and so goes with it unless it has come to hold more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Made {
    pub(super) folders: usize,
    pub(super) file: bool,
    pub(super) tables: usize,
    /// The table above those was written `{}`.
    pub(super) opened: bool,
}

impl Made {
    /// After the entry was put back, into what may be left from the time before.
    pub fn and(self, later: Made) -> Made {
        let tables = self.tables.max(later.tables);
        let opened = [self, later].iter().any(|made| made.tables == tables && made.opened);
        Made { folders: self.folders.max(later.folders), file: self.file || later.file, tables, opened }
    }

    /// Those above `file` that were made for it, as far as they are empty.
    pub fn remove_folders(self, file: &Path) {
        file.ancestors().skip(1).take(self.folders).for_each(|folder| _ = std::fs::remove_dir(folder));
    }
}

fn joined<'k>(keys: &[&'k str], more: &[&'k str]) -> Vec<&'k str> {
    [keys, more].concat()
}

impl Servers {
    /// The keys of the entry, or of its place if there is none.
    fn entry_keys(&self, document: &Document) -> Vec<&'static str> {
        let mut tables = self.tables.iter().copied();
        let holder = tables.clone().rfind(|table| document.get(&joined(table, &[NAME])).is_some());
        let table = holder.or_else(|| tables.rfind(|table| document.get(table).is_some()));
        joined(table.unwrap_or(self.tables[0]), &[NAME])
    }

    /// The keys of the table that names the program.
    fn launch_keys(&self, document: &Document) -> Vec<&'static str> {
        let entry = self.entry_keys(document);
        let moved = self.moved_into.map(|key| joined(&entry, &[key]));
        moved.filter(|moved| document.get(moved).is_some()).unwrap_or(entry)
    }

    /// An entry is ours if it runs the server of a program that is named `hansard`, or is one of `own`.
    pub(super) fn find(&self, document: &Document, own: &[&str]) -> Result<Found, Error> {
        let keys = self.entry_keys(document);
        document.nearest_table(&keys)?;
        let Some(entry) = document.get(&keys) else { return Ok(Found::Nothing) };
        let launch = document.get(&self.launch_keys(document)).unwrap_or_default();
        let (program, argument) = match self.arguments {
            Some(arguments) => (&launch[self.program], &launch[arguments][0]),
            None => (&launch[self.program][0], &launch[self.program][1]),
        };
        let is_ours =
            |program: &&str| argument == ARGUMENT && (own.contains(program) || Path::new(program).ends_with(NAME));
        Ok(program.as_str().filter(is_ours).map_or(Found::Other, |program| Found::Ours {
            program: program.to_owned(),
            is_off: entry["enabled"] == false || entry["disabled"] == true,
        }))
    }

    pub(super) fn add(&self, document: &mut Document, launch: &Launch) -> Result<Made, Error> {
        let mut entry = self.defaults.clone();
        match self.arguments {
            Some(arguments) => (entry[self.program], entry[arguments]) = (json!(launch.program), json!([ARGUMENT])),
            None => entry[self.program] = json!([launch.program, ARGUMENT]),
        }
        for (name, value) in launch.environment.iter().filter(|(_, value)| value.is_some()) {
            entry[self.environment][name] = json!(value);
        }
        let keys = self.entry_keys(document);
        let nearest = document.nearest_table(&keys)?;
        let tables = keys.len() - 1 - nearest.len() + usize::from(document.lacks_root());
        let made = Made { tables, opened: document.is_closed(nearest), ..Made::default() };
        document.set(&keys, &entry).map(|()| made)
    }

    pub(super) fn set_program(&self, document: &mut Document, program: &str) -> Result<(), Error> {
        let keys = joined(&self.launch_keys(document), &[self.program]);
        let mut command = document.get(&keys).unwrap_or_default();
        match command.get_mut(0) {
            Some(first) => *first = program.into(),
            None => command = program.into(),
        }
        change(document, &keys, Some(command))
    }

    /// Leaves whatever else the user has put in the entry.
    pub(super) fn update(&self, document: &mut Document, launch: &Launch) -> Result<(), Error> {
        self.set_program(document, &launch.program)?;
        let (entry, inner) = (self.entry_keys(document), self.launch_keys(document));
        for (name, value) in &launch.environment {
            change(document, &joined(&inner, &[self.environment, name]), value.as_deref().map(Value::from))?;
        }
        for (key, value) in self.defaults.as_object().into_iter().flatten() {
            let keys = joined(&entry, &[key]);
            if document.get(&keys).is_none() {
                document.set(&keys, value)?;
            }
        }
        Ok(())
    }

    pub(super) fn remove(&self, document: &mut Document, made: Made) -> Result<(), Error> {
        let keys = self.entry_keys(document);
        document.remove(&keys)?;
        let mut tables = (0..keys.len()).rev().map(|depth| &keys[..depth]);
        for table in tables.by_ref().take(made.tables) {
            if document.is_blank(table) {
                document.remove(table)?;
            }
        }
        match tables.next() {
            Some(table) if made.opened && document.is_blank(table) => document.close(table),
            _ => Ok(()),
        }
    }
}

fn change(document: &mut Document, keys: &[&str], value: Option<Value>) -> Result<(), Error> {
    match value {
        _ if document.get(keys) == value => Ok(()),
        Some(value) => document.set(keys, &value),
        None => document.remove(keys),
    }
}
