//! Agents that run on their vendors' machines.
//!
//! A [`Client`] turns a service's answers about one conversation into a file of JSON lines. From there on the service is
//! a [`Harness`] like any other, whose home is the folder that such files wait in.

mod client;
mod codex;
mod copilot;
mod cursor;
mod devin;
mod http;
mod jules;
mod paging;
mod snapshot;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::time::Duration;

pub use client::{Client, EVERYONE, Listed, Listing, Login};
pub(crate) use http::Http;
pub use http::client_for;
pub use http::{Error, base_url};
pub use paging::Pager;
pub use snapshot::{Snapshot, SnapshotPath};

use crate::json::Field;
use crate::{Fact, Figure, FileInfo, Harness, Layout, Parser, Record, StateError, TitleRank};
use client::Api;

/// How long one refresh, or one import of what it fetched, may run.
pub const TIME_LIMIT: Duration = Duration::from_mins(30);
const SIX_HOURS: Duration = Duration::from_hours(6);

pub static SERVICES: [&Service; 5] = [&cursor::CURSOR, &devin::DEVIN, &jules::JULES, &copilot::COPILOT, &codex::CODEX];

pub struct Service {
    pub source: &'static str,
    /// What the `cloud` commands call it.
    pub short_name: &'static str,
    pub label: &'static str,
    pub url: &'static str,
    /// Where a person gets a key.
    pub key_hint: &'static str,
    /// How often every page of its list is read.
    pub sweep_every: Duration,
    /// How often its first page and its unfinished conversations are read between sweeps.
    pub glance_every: Option<Duration>,
    pub organization: Need,
    pub user: Need,
    api: &'static dyn Api,
}

/// Whether a part of a [`Login`] must be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Unused,
    Optional,
    Required,
}

pub fn harnesses() -> impl Iterator<Item = &'static dyn Harness> {
    SERVICES.into_iter().map(|service| service as &dyn Harness)
}

pub fn service(source: &str) -> Option<&'static Service> {
    SERVICES.into_iter().find(|service| service.source == source)
}

impl Harness for Service {
    fn name(&self) -> &'static str {
        self.source
    }

    fn label(&self) -> &'static str {
        self.label
    }

    fn parser_version(&self) -> u32 {
        2
    }

    fn default_homes(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    fn folders(&self) -> &'static [&'static str] {
        &[snapshot::FOLDER]
    }

    fn time_limit(&self) -> Duration {
        TIME_LIMIT
    }

    fn classify(&self, relative: &str) -> Option<FileInfo> {
        let SnapshotPath { id, .. } = SnapshotPath::parse(relative)?;
        Some(FileInfo::new(&id, Layout::Lines).of(&id).rewritten())
    }

    fn parser(&self, _relative: &str, state: Option<&[u8]>) -> Result<Box<dyn Parser>, StateError> {
        self.api.parser(state)
    }
}

/// What the line that describes a conversation says in every service.
fn heading<'a>(title: Field, created: Option<i64>, unrecorded: &[Figure]) -> Record<'a> {
    let title = title.string().map(|title| Fact::Title(TitleRank::Generated, title));
    let facts = title.into_iter().chain(unrecorded.iter().copied().map(Fact::Unrecorded)).collect();
    Record { time: created, facts, ..Record::default() }
}

fn or_if_gone<T>(result: Result<T, Error>, otherwise: T) -> Result<T, Error> {
    if matches!(result, Err(Error::NotFound)) { Ok(otherwise) } else { result }
}

/// In milliseconds, from RFC 3339 or from a count since 1970. No service promises the unit of such a count.
pub(crate) fn time(field: &Field) -> Option<i64> {
    /// In seconds this is the year 5138, and in milliseconds 1973.
    const MOST_SECONDS: f64 = 1e11;
    let count = if let Field::Number(count) = field { Some(*count) } else { field.str().parse().ok() };
    let Some(count) = count else { return field.time() };
    let milliseconds = if count < MOST_SECONDS { count * 1000.0 } else { count };
    (1.0..MOST_SECONDS * 1000.0).contains(&milliseconds).then_some(milliseconds.round() as i64)
}
