//! Learns whose a file is and where its sessions ran, before anything of it is stored.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};

use hansard_harnesses::{Fact, Key, Kind, Layout, OpenStore, Record, Relation, SessionName, read_record, records_in};

use super::{LONGEST_RECORD, Planned, stores};

/// A log that has not named its folder by now never will.
const MOST_LINES: usize = 200;

#[derive(Debug, Default)]
pub struct Peeked {
    /// The file's own: the one that its path names, else the first that it has messages of.
    pub session: Option<SessionName>,
    pub origins: HashMap<SessionName, Origin>,
    /// The first that it has, which a fork shares with its parent.
    pub landmarks: Vec<Key>,
    /// Aliases that the file explains, each with its folder.
    pub explains: Vec<(String, String)>,
    /// How many records of the model's have been read.
    pub replies: usize,
}

/// What a file says of where a session came from.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The native id of the session whose subagent it is.
    pub parent: Option<String>,
    pub folder: Option<String>,
    pub remote: Option<String>,
    pub alias: Option<String>,
}

impl Peeked {
    /// A file that cannot be read tells nothing here, and the import reports it.
    pub fn read(&mut self, planned: &Planned, last_store: &mut Option<OpenStore>) -> Option<()> {
        let info = Some(&planned.file.info).filter(|info| info.layout != Layout::Opaque)?;
        let mut parser = planned.home.harness.parser(&planned.file.relative, None).ok()?;
        let source = stores::read(planned, last_store).ok()?;
        let mut source = BufReader::new(source.take(LONGEST_RECORD as u64));
        if info.layout == Layout::Whole {
            let mut bytes = Vec::new();
            source.read_to_end(&mut bytes).ok()?;
            for range in records_in(&mut *parser, &bytes).ok()? {
                read_record(&mut *parser, &bytes[range], &mut |record| self.note(record));
            }
        }
        for line in source.split(b'\n').take(if info.is_shared { usize::MAX } else { MOST_LINES }) {
            read_record(&mut *parser, &line.ok()?, &mut |record| self.note(record));
            if info.is_shared {
                self.session = None;
            } else if self.own().folder.is_some() && self.replies > 0 {
                break;
            }
        }
        Some(())
    }

    pub fn own(&self) -> Origin {
        self.session.as_ref().and_then(|name| self.origins.get(name)).cloned().unwrap_or_default()
    }

    fn note(&mut self, record: Record) {
        if self.session.is_none() && !record.messages.is_empty() {
            self.session.clone_from(&record.session);
        }
        self.replies +=
            usize::from(record.messages.iter().any(|message| matches!(message.kind, Kind::Reply | Kind::ToolCall)));
        let name = record.session.or_else(|| self.session.clone()).unwrap_or_default();
        let origin = self.origins.entry(name).or_default();
        for fact in record.facts {
            match fact {
                Fact::AliasOf { alias, folder } => self.explains.push((alias, folder)),
                Fact::Start(start) => {
                    origin.folder = origin.folder.take().or(start.cwd);
                    origin.remote = origin.remote.take().or(start.remote);
                }
                Fact::FolderAlias(alias) => origin.alias = Some(alias),
                Fact::Parent(Relation::Subagent, parent) => origin.parent = Some(parent),
                Fact::Landmark(key) => self.landmarks.push(key),
                _ => {}
            }
        }
    }
}
