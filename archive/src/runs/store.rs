//! Loads a [`Machine`], and saves what a command has changed in one transaction: a result, for one, with its outbox row.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Crew, Effect, Entry, Id, Limits, Machine, Token, log};
use crate::Result;
use crate::catalogue::{Sql, json_list};
use crate::error::At;
use crate::records::{Layout, Records};

pub const LAYOUT: Layout = Layout {
    file: "runs.db",
    migrations: &["
        CREATE TABLE issuer (id TEXT NOT NULL, counters TEXT);
        INSERT INTO issuer VALUES (lower(hex(randomblob(4))), NULL);
        CREATE TABLE crews (id INTEGER PRIMARY KEY, crew INTEGER NOT NULL, state TEXT NOT NULL, busy INTEGER);
        CREATE TABLE runs (id INTEGER PRIMARY KEY, crew INTEGER NOT NULL, state TEXT NOT NULL);
        CREATE INDEX runs_by_crew ON runs (crew);
        CREATE TABLE outbox (id INTEGER PRIMARY KEY, crew INTEGER NOT NULL, state TEXT NOT NULL);
        CREATE TABLE log (id INTEGER PRIMARY KEY AUTOINCREMENT, run INTEGER NOT NULL, at INTEGER NOT NULL, kind TEXT NOT NULL,
            about INTEGER, text TEXT NOT NULL);
        CREATE INDEX log_by_run ON log (run);"],
};

pub struct Runs {
    records: Records,
    issuer: String,
    busy_file: PathBuf,
}

impl Runs {
    /// `None` until there is a coordinator.
    pub fn open(archive: &Path) -> Result<Option<Runs>> {
        LAYOUT.open(archive)?.map(|records| Runs::on(records, archive)).transpose()
    }

    pub fn create(archive: &Path) -> Result<Runs> {
        Runs::on(LAYOUT.create(archive)?, archive)
    }

    fn on(records: Records, archive: &Path) -> Result<Runs> {
        let issuer = records.read(|db| db.value("SELECT id FROM issuer", []))?.unwrap_or_default();
        Ok(Runs { records, issuer, busy_file: archive.join(hansard_config::RUNS_BUSY) })
    }

    pub fn crews(&self) -> Result<Vec<Crew>> {
        self.records.read(all_crews)
    }

    /// The crews of these runs, to look at.
    pub fn machine(&self, runs: &[Id]) -> Result<Machine> {
        self.records.read(|db| load(db, runs, false))
    }

    /// Runs a command on the crews of these runs and all that have work, and then hands out the slots. `command` is
    /// also given every crew there is. Returns its answer and the machine as it was saved.
    pub fn change<T>(
        &self,
        runs: &[Id],
        limits: Limits,
        command: impl FnOnce(&mut Machine, &dyn Fn() -> Result<Vec<Crew>>) -> Result<T>,
    ) -> Result<(T, Machine)> {
        let (answer, machine) = self.records.write(|db| {
            let before = load(db, runs, true)?;
            let mut machine = before.clone();
            let answer = command(&mut machine, &|| all_crews(db))?;
            machine.settle(limits);
            save(db, &before, &machine)?;
            if !self.busy_file.exists() && any_busy(db)? {
                File::create(&self.busy_file).at(&self.busy_file)?;
            }
            Ok((answer, machine))
        })?;
        // Only after the commit, and with writers shut out: the file must be there whenever there is work.
        if self.busy_file.exists() {
            self.records.write(|db| any_busy(db).map(|is_busy| is_busy || fs::remove_file(&self.busy_file).is_ok()))?;
        }
        Ok((answer, machine))
    }

    /// Differs once another handle has changed anything.
    pub fn version(&self) -> Result<i64> {
        Ok(self.records.read(|db| db.value("PRAGMA data_version", []))?.unwrap_or(0))
    }

    pub fn add_entry(&self, entry: &Entry) -> Result<()> {
        self.records.write(|db| log::add(db, entry))
    }

    /// The last `limit` entries of a run after an id, oldest first.
    pub fn log(&self, run: Id, after: i64, limit: usize) -> Result<Vec<Entry>> {
        self.records.read(|db| log::read(db, run, after, limit))
    }

    /// No other message, event or branch has this name, even after the database was lost.
    pub fn unique(&self, name: impl std::fmt::Display) -> String {
        format!("{}-{name}", self.issuer)
    }

    pub fn new_token(&self, run: Id) -> Result<Token> {
        let secret = self.records.read(|db| db.value("SELECT lower(hex(randomblob(24)))", []))?.unwrap_or_default();
        Ok(Token { issuer: self.issuer.clone(), run, secret })
    }

    /// `None` for text that is no token of this archive's.
    pub fn token(&self, text: &str) -> Option<Token> {
        Token::parse(text).filter(|token| token.issuer == self.issuer)
    }

    /// Removes what the runs with these conversations said and were told, but for what still waits to be delivered.
    pub(crate) fn purge(
        &self,
        is_forgotten: impl Fn(&str, &str) -> bool,
        is_gone: impl Fn(&Crew, bool) -> Result<bool>,
    ) -> Result<()> {
        self.records.write(|db| {
            let before = load(db, &Vec::from_iter(all_crews(db)?.iter().map(|crew| crew.id)), false)?;
            let mut machine = before.clone();
            for run in machine.runs.values_mut() {
                if run.conversations.extract_if(.., |own| is_forgotten(&own.source, &own.native_id)).count() == 0 {
                    continue;
                }
                (run.task, run.result) = ("(forgotten)".to_owned(), None);
                let sql = "DELETE FROM log WHERE run = ?1 OR run = ?2 AND (kind = '\"started\"' AND about = ?1
                    OR kind = '\"result\"' AND text LIKE 'Thread ' || ?1 || ' %')";
                db.run(sql, params![run.id, run.parent])?;
            }
            save(db, &before, &machine)?;
            for crew in machine.crews.values() {
                if !machine.is_busy(crew.id) && is_gone(crew, !machine.runs[&crew.id].conversations.is_empty())? {
                    db.run("DELETE FROM log WHERE run IN (SELECT id FROM runs WHERE crew = ?)", [crew.id])?;
                    ["crews", "runs", "outbox"].iter().try_for_each(|table| {
                        db.run(&format!("DELETE FROM {table} WHERE crew = ?"), [crew.id]).map(drop)
                    })?;
                }
            }
            Ok(())
        })
    }
}

fn all_crews(db: &Connection) -> Result<Vec<Crew>> {
    db.all("SELECT state FROM crews", [], |row| decoded(row, 0))
}

fn any_busy(db: &Connection) -> Result<bool> {
    db.any("SELECT 1 FROM crews WHERE busy", [])
}

fn load(db: &Connection, runs: &[Id], with_busy: bool) -> Result<Machine> {
    fn rows<T: DeserializeOwned>(db: &Connection, table: &str, crews: &str) -> Result<BTreeMap<Id, T>> {
        let sql = format!("SELECT id, state FROM {table} WHERE crew IN (SELECT value FROM json_each(?))");
        Ok(db.all(&sql, [crews], |row| Ok((row.get(0)?, decoded(row, 1)?)))?.into_iter().collect())
    }
    let sql = "SELECT crew FROM runs WHERE id IN (SELECT value FROM json_each(?1)) UNION SELECT id FROM crews WHERE busy AND ?2";
    let crews = json_list(db.column::<Id>(sql, params![json_list(runs), with_busy])?);
    Ok(Machine {
        crews: rows(db, "crews", &crews)?,
        runs: rows(db, "runs", &crews)?,
        outbox: rows(db, "outbox", &crews)?,
        counters: db
            .first("SELECT counters FROM issuer WHERE counters IS NOT NULL", [], |row| decoded(row, 0))?
            .unwrap_or_default(),
        now: Timestamp::now().as_millisecond(),
        effects: Vec::new(),
    })
}

fn save(db: &Connection, before: &Machine, after: &Machine) -> Result<()> {
    fn rows<T: Serialize + PartialEq>(
        db: &Connection,
        table: &str,
        [before, after]: [&BTreeMap<Id, T>; 2],
        crew: impl Fn(&T) -> Id,
    ) -> Result<()> {
        for id in BTreeSet::from_iter(before.keys().chain(after.keys()))
            .into_iter()
            .filter(|id| before.get(id) != after.get(id))
        {
            match after.get(id) {
                Some(row) => db.run(
                    &format!("REPLACE INTO {table} (id, crew, state) VALUES (?, ?, ?)"),
                    params![id, crew(row), encoded(row)],
                )?,
                None => db.run(&format!("DELETE FROM {table} WHERE id = ?"), [id])?,
            };
        }
        Ok(())
    }
    rows(db, "crews", [&before.crews, &after.crews], |crew| crew.id)?;
    rows(db, "runs", [&before.runs, &after.runs], |run| run.crew)?;
    rows(db, "outbox", [&before.outbox, &after.outbox], |message| after.runs[&message.to].crew)?;
    for crew in after.crews.keys() {
        db.run("UPDATE crews SET busy = ?1 WHERE id = ?2 AND busy IS NOT ?1", params![after.is_busy(*crew), crew])?;
    }
    if before.counters != after.counters {
        db.run("UPDATE issuer SET counters = ?", [encoded(&after.counters)])?;
    }
    after.effects.iter().try_for_each(|effect| match effect {
        Effect::Log(entry) => log::add(db, entry),
        Effect::Unlog(message) => log::remove_message(db, *message),
        Effect::Notify { .. } => Ok(()),
    })
}

pub(super) fn encoded(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the state is plain data")
}

pub(super) fn decoded<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    Ok(serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|error| FromSqlError::Other(error.into()))?)
}
