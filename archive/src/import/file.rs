//! Reads one version a block at a time: first what is archived but not parsed, then what is new in the source.

use std::io::Read;
use std::ops::Range;

use hansard_harnesses::{
    Fact, FileInfo, Harness, Key, Kind, Layout, Parser, Record, SourceReader, Writing, is_complete, read_record,
    records_in,
};
use rusqlite::Connection;

use super::Planned;
use super::batch::Batch;
use super::resume::Resumed;
use super::slice::Hand;
use crate::catalogue::contents::BLOCK;
use crate::catalogue::messages::Place;
use crate::catalogue::versions::{self, VersionRow};
use crate::catalogue::{SessionId, packs, problems, ranks};
use crate::originals::{Chunker, HISTORY, Version, VersionPart};
use crate::{Error, Result};

/// A longer line, or side file, is archived but not read.
pub const LONGEST_RECORD: usize = 128 << 20;

pub struct OpenFile {
    pub row: VersionRow,
    pub sessions: Vec<SessionId>,
    source: Option<(SourceReader, Box<Planned>)>,
    info: FileInfo,
    /// `None` for a file that is only kept.
    parser: Option<Box<dyn Parser>>,
    /// The version's bytes from the checkpoint on, as far as they have been read.
    buffer: Vec<u8>,
    chunker: Chunker,
    /// Whether no pack mentions the version yet.
    is_new: bool,
    /// Only the problems of a file's newest version are reported, so that mending the file clears them.
    is_newest: bool,
    ended: bool,
}

impl OpenFile {
    pub fn from_source(resumed: Resumed, planned: Box<Planned>, db: &Connection) -> Result<OpenFile> {
        let mut file = OpenFile::from_archive(resumed.row, db)?;
        (file.source, file.is_new, file.row.version.whole) = (Some((resumed.source, planned)), resumed.is_new, false);
        Ok(file)
    }

    pub fn from_archive(mut row: VersionRow, db: &Connection) -> Result<OpenFile> {
        let (harness, info) = describe(&row.version)?;
        ranks::note(db, row.id, info.rank)?;
        match info.layout {
            Layout::Lines => {}
            Layout::Whole => row.checkpoint = Default::default(),
            Layout::Opaque | Layout::Store => row.checkpoint.parsed = row.version.length,
        }
        let is_newest = versions::next_number(db, row.file)? == row.version.number + 1;
        if is_newest && row.checkpoint.parsed == 0 {
            problems::clear(db, row.file)?;
        }
        let harness = harness.filter(|_| matches!(info.layout, Layout::Lines | Layout::Whole));
        let parser = harness.map(|harness| harness.parser(&row.version.relative, row.checkpoint.state.as_deref()));
        let (sessions, buffer, chunker) = Default::default();
        Ok(OpenFile {
            row,
            sessions,
            source: None,
            info,
            parser: parser.transpose()?,
            buffer,
            chunker,
            is_new: false,
            is_newest,
            ended: false,
        })
    }

    pub fn planned(&self) -> Option<&Planned> {
        self.source.as_ref().map(|(_, planned)| &**planned)
    }

    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// Reads, stores, enters and indexes one more block.
    pub fn step(&mut self, hand: &mut Hand) -> Result<()> {
        let (mut batch, searched) = (Batch::default(), self.buffer.len());
        // What was read before an error is entered all the same.
        let has_more = self.fill(hand);
        self.ended = matches!(has_more, Ok(false));
        hand.pace.advance((self.buffer.len() - searched) as u64);
        let consumed = match self.info.layout {
            Layout::Lines => self.parse_lines(searched, &mut batch, hand),
            Layout::Whole if !self.row.checkpoint.skipping => self.parse_whole(&mut batch, hand),
            Layout::Whole | Layout::Opaque | Layout::Store => self.buffer.len(),
        };
        self.store(consumed, hand)?;
        self.buffer.drain(..consumed);
        self.row.checkpoint.parsed += consumed as u64;
        if consumed > 0 {
            // A giant line's room is given back before its text is indexed.
            self.buffer.shrink_to(4 * BLOCK as usize);
        }
        if !self.is_newest {
            batch.drop_problems();
        }
        let documents = batch.enter(&mut hand.access.lock(), &self.row, &self.info, &mut self.sessions)?;
        documents.iter().for_each(|document| hand.index(document));
        has_more.map(drop)
    }

    /// Adds a block to the buffer. Returns whether there may be more.
    fn fill(&mut self, hand: &mut Hand) -> Result<bool> {
        let start = self.row.checkpoint.parsed + self.buffer.len() as u64;
        let stored = start..self.row.version.length.min(start + BLOCK);
        if !stored.is_empty() {
            self.fill_from_archive(stored.clone(), hand)?;
            return Ok(stored.end < self.row.version.length || self.source.is_some());
        }
        let Some((source, _)) = &mut self.source else { return Ok(false) };
        self.buffer.reserve(source.fingerprint().size.saturating_sub(start).min(BLOCK) as usize + 1);
        let read = source.take(BLOCK).read_to_end(&mut self.buffer).map_err(Error::Source)? as u64;
        hand.work.bytes_read += read;
        self.row.version.whole = read < BLOCK;
        Ok(read == BLOCK)
    }

    /// A blank line stands in for a damaged chunk, so that it costs only its own records.
    fn fill_from_archive(&mut self, range: Range<u64>, hand: &mut Hand) -> Result<()> {
        let pieces = packs::locate(hand.access.lock().db, self.row.id, range)?;
        for piece in pieces {
            if hand.reader.append(std::slice::from_ref(&piece), &mut self.buffer).is_err() {
                hand.work.damage_met += 1;
                self.buffer.extend(std::iter::repeat_n(b' ', piece.range.len() - 1).chain([b'\n']));
            }
        }
        Ok(())
    }

    /// Parses the buffer's complete lines and returns their length. No line ends before `searched`.
    fn parse_lines(&mut self, mut searched: usize, batch: &mut Batch, hand: &mut Hand) -> usize {
        let mut start = 0;
        while let Some(found) = memchr::memchr(b'\n', &self.buffer[searched..]) {
            searched += found + 1;
            if !std::mem::take(&mut self.row.checkpoint.skipping) {
                self.parse(start..searched, batch, hand);
            }
            self.row.checkpoint.lines += 1;
            start = searched;
        }
        let rest = start..self.buffer.len();
        if self.row.checkpoint.skipping {
            rest.end
        } else if rest.len() > LONGEST_RECORD || self.ended && is_complete(&self.buffer[rest.clone()]) {
            self.row.checkpoint.skipping = rest.len() > LONGEST_RECORD;
            self.parse(rest.clone(), batch, hand);
            rest.end
        } else {
            rest.start
        }
    }

    fn parse_whole(&mut self, batch: &mut Batch, hand: &mut Hand) -> usize {
        self.row.checkpoint.skipping = self.buffer.len() > LONGEST_RECORD;
        if !self.ended && !self.row.checkpoint.skipping {
            return 0;
        }
        let records = match &mut self.parser {
            Some(parser) if !self.row.checkpoint.skipping => records_in(&mut **parser, &self.buffer),
            _ => Ok(std::iter::once(0..self.buffer.len()).collect()),
        };
        match records {
            Ok(records) => {
                let mut counted = 0;
                for record in records {
                    // For the line numbers of problems. Records mostly come in order.
                    if record.start < counted {
                        (counted, self.row.checkpoint.lines) = (0, 0);
                    }
                    self.row.checkpoint.lines +=
                        memchr::memchr_iter(b'\n', &self.buffer[counted..record.start]).count() as u64;
                    counted = record.start;
                    self.parse(record, batch, hand);
                }
            }
            Err(damage) => batch.damage.push((1, damage.to_string())),
        }
        self.buffer.len()
    }

    fn parse(&mut self, range: Range<usize>, batch: &mut Batch, hand: &mut Hand) {
        let Some(parser) = &mut self.parser else { return };
        let start = self.row.checkpoint.parsed + range.start as u64;
        let (place, line) =
            (Place { version: self.row.id, start, length: range.len() as u64 }, self.row.checkpoint.lines + 1);
        // A record that the version before had too is already entered, and is read only for the parser's state.
        let is_new = start + place.length > self.row.version.shared;
        let mut part = 0;
        let damage = if range.len() > LONGEST_RECORD {
            Some(format!("longer than {} MiB: archived, but not searchable or counted", LONGEST_RECORD >> 20))
        } else {
            hand.work.records_parsed += 1;
            let mut accept = |mut record: Record| {
                self.row.checkpoint.messages +=
                    record.messages.iter().filter(|message| message.kind != Kind::Title).count() as u64;
                batch.add_unknown(line, record.unknown.take());
                if self.info.writing != Writing::Appends {
                    self.row.checkpoint.facts.extend(lasting_facts(&record));
                }
                if is_new {
                    batch.add(record, self.info.session.as_ref(), place, &mut part);
                }
            };
            read_record(&mut **parser, &self.buffer[range], &mut accept).map(|damage| damage.to_string())
        };
        batch.damage.extend(damage.map(|detail| (line, detail)));
    }

    /// Archives the buffer up to `end`, as far as the version lacks it.
    fn store(&mut self, end: usize, hand: &mut Hand) -> Result<()> {
        let version = &mut self.row.version;
        if let Some(new) = self.buffer.get((version.length - self.row.checkpoint.parsed) as usize..end) {
            self.chunker.push(version.length, new, &mut hand.access)?;
            version.length += new.len() as u64;
        }
        Ok(())
    }

    /// Puts all that was read into the slice's pack, a half-written line too, and saves the checkpoint.
    pub fn checkpoint(&mut self, hand: &mut Hand, gave_up: bool) -> Result<()> {
        self.store(self.buffer.len(), hand)?;
        let extents = self.chunker.finish(&mut hand.access)?;
        self.row.checkpoint.state = self.parser.as_ref().map(|parser| parser.state());
        let mut shared = hand.access.lock();
        if !extents.is_empty() || self.is_new && !gave_up {
            self.is_new = false;
            shared.add_part(self.row.id, VersionPart { version: self.row.version.clone(), extents })?;
        }
        let super::shared::Shared { db, ledger, .. } = &mut *shared;
        if let Some(name) = &self.info.session {
            let session = ledger.session(db, &self.row.version.source, name, Some(self.row.file))?;
            if let Some(folder) = self.row.version.memory.as_ref().and_then(|note| note.folder.as_ref()) {
                ledger.add_fact(db, session, (self.row.id, 0), None, &Fact::started_in(folder))?;
            }
        }
        versions::save(db, self.row.file, &self.row.version)?;
        versions::save_checkpoint(db, self.row.id, &self.row.checkpoint, !self.ended && !gave_up)
    }
}

/// Who can read a stored version, and what it is.
pub fn describe(version: &Version) -> Result<(Option<&'static dyn Harness>, FileInfo)> {
    let only_kept = || FileInfo::new(&version.name, Layout::Opaque);
    if version.source == HISTORY {
        return Ok((None, only_kept()));
    }
    let harness = hansard_harnesses::reader_of(&version.source)?;
    let info = match &version.memory {
        Some(note) if note.is_text => FileInfo::new(&version.name, Layout::Whole).of(&version.name),
        Some(_) => only_kept().of(&version.name),
        None => harness.describe(&version.relative).unwrap_or_else(only_kept),
    };
    Ok((Some(harness), info))
}

/// Titles and landmarks are left out, as they come and go with messages.
fn lasting_facts<'r>(record: &'r Record) -> impl Iterator<Item = Key> + 'r {
    let lasting =
        record.facts.iter().filter(|fact| !matches!(fact, Fact::Title(..) | Fact::Landmark(_) | Fact::OwnLandmark(_)));
    lasting.map(|fact| Key::of(&format!("{:?} {fact:?}", record.session)))
}
