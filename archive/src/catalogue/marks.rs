//! Single numbers that say how far work has come.

use rusqlite::{Connection, params};

use super::Sql;
use crate::Result;

pub enum Mark<'a> {
    /// How many files the last pass over the agents' homes has yet to import.
    FilesLeft,
    /// Running counts of the files in which imports found something new, and of those bytes.
    FilesRead,
    BytesRead,
    /// Set once a home has been imported whole.
    FirstPass {
        source: &'a str,
        home: &'a str,
    },
    /// A hash of a store's fingerprint, from when all of its conversations were last found archived.
    Store {
        path: &'a str,
    },
    /// How many of a store's conversations routine passes have yet to compare in full since it changed.
    ToCompare {
        path: &'a str,
    },
    /// A hash of all that was known of folders and remotes when sessions were last given their projects.
    Evidence,
    /// The last pack that an unfinished check of all packs has done.
    Verified,
    /// The version of the parser that made a source's rows.
    Parser {
        source: &'a str,
    },
}

impl Mark<'_> {
    fn name(&self) -> String {
        match self {
            Mark::FilesLeft => "files left".to_owned(),
            Mark::FilesRead => "files read".to_owned(),
            Mark::BytesRead => "bytes read".to_owned(),
            Mark::Evidence => "evidence".to_owned(),
            Mark::Verified => "verified".to_owned(),
            Mark::FirstPass { source, home } => format!("first pass {source} {home}"),
            Mark::Store { path } => format!("store {path}"),
            Mark::ToCompare { path } => format!("to compare {path}"),
            Mark::Parser { source } => format!("parser {source}"),
        }
    }

    pub fn get(&self, db: &Connection) -> Result<u64> {
        Ok(db.value("SELECT value FROM marks WHERE name = ?", [self.name()])?.unwrap_or(0))
    }

    pub fn add(&self, db: &Connection, more: u64) -> Result<()> {
        self.set(db, self.get(db)? + more)
    }

    pub fn set(&self, db: &Connection, value: u64) -> Result<()> {
        if self.get(db)? != value {
            db.run("REPLACE INTO marks VALUES (?, ?)", params![self.name(), value])?;
        }
        Ok(())
    }
}
