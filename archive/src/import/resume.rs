//! Decides whether a file continues its archived version or starts a new one.

use std::io::{ErrorKind, Read};
use std::ops::Range;

use hansard_harnesses::{Fingerprint, SourceReader, Writing};

use super::slice::Hand;
use super::{Planned, stores};
use crate::catalogue::contents::blocks;
use crate::catalogue::versions::{self, Checkpoint, VersionRow};
use crate::catalogue::{FileId, packs};
use crate::folders::portable;
use crate::originals::Version;
use crate::{Error, Result};

/// How much of the start and of the old end of a grown file is compared with the archive.
const SAMPLE: u64 = 32 << 10;

pub struct Resumed {
    pub row: VersionRow,
    /// At the end of what the version holds.
    pub source: SourceReader,
    pub is_new: bool,
}

/// `None` when the file has vanished.
pub fn resume(planned: &Planned, file: FileId, hand: &mut Hand) -> Result<Option<Resumed>> {
    let mut source = match stores::read(planned, &mut hand.store).and_then(|source| sifted(source, planned)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened.map_err(Error::Source)?,
    };
    let fingerprint = source.fingerprint();
    let (harness, name) = (planned.home.harness.name(), &planned.file.info.name);
    let (home, relative) = (portable(&planned.home.dir), planned.file.relative.clone());
    let nearest = versions::nearest(hand.access.lock().db, harness, name, &home, &relative)?;

    let is_log = planned.file.info.writing == Writing::Appends;
    let (mut base, mut shared) = (0, 0);
    if let Some(mut row) = nearest {
        let Version { length, fingerprint: before, .. } = row.version;
        let is_here = row.version.home == home && row.version.relative == relative;
        let has_grown =
            is_log && !planned.file.compressed && fingerprint.inode == before.inode && fingerprint.size > before.size;
        let mut agrees =
            |range: Range<u64>| Ok::<_, Error>(first_difference(&row, range.clone(), &mut source, hand)? == range.end);
        let is_append = is_here
            && (fingerprint == before
                || has_grown
                    && agrees(0..length.min(SAMPLE))?
                    && agrees(length.saturating_sub(SAMPLE).max(length.min(SAMPLE))..length)?);
        shared = if is_append { length } else { first_difference(&row, 0..length, &mut source, hand)? };
        if is_here && shared == length {
            source.seek_to(length).map_err(Error::Source)?;
            row.version.fingerprint = fingerprint;
            // Nothing was stored of a file that has failed at its first byte so far.
            let is_new = length == 0 && !row.version.whole;
            return Ok(Some(Resumed { row, source, is_new }));
        }
        base = row.version.number;
        // A file that is rewritten at every step would hold on to all its old versions through a chain of starts.
        if !is_log && shared != fingerprint.size {
            shared = 0;
        }
    }

    source.seek_to(shared).map_err(Error::Source)?;
    let mut state = hand.access.lock();
    state.rewritten.extend((base > 0 && !is_log).then_some(file));
    let number = versions::next_number(state.db, file)?;
    let (source_name, name) = (harness.to_owned(), name.clone());
    let version = Version {
        source: source_name,
        name,
        number,
        home,
        relative,
        base,
        shared,
        length: shared,
        fingerprint,
        whole: false,
        memory: None,
    };
    let id = versions::save(state.db, file, &version)?;
    let row = VersionRow { id, file, version, checkpoint: Checkpoint::default() };
    Ok(Some(Resumed { row, source, is_new: true }))
}

fn sifted(mut source: SourceReader, planned: &Planned) -> std::io::Result<SourceReader> {
    let Some(sieve) = &planned.sieve else { return Ok(source) };
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes)?;
    Ok(SourceReader::of_bytes(
        sieve.sift(&bytes),
        Fingerprint { inode: planned.file.fingerprint.inode, ..source.fingerprint() },
    ))
}

/// The offset of the first byte in `range` where the file and the version differ, or the end of the range.
fn first_difference(row: &VersionRow, range: Range<u64>, source: &mut SourceReader, hand: &mut Hand) -> Result<u64> {
    source.seek_to(range.start).map_err(Error::Source)?;
    let (mut stored, mut current) = (Vec::new(), Vec::new());
    for block in blocks(range.clone()) {
        stored.clear();
        current.clear();
        let pieces = packs::locate(hand.access.lock().db, row.id, block.clone());
        // Damage counts as a difference, so the file is archived again from there.
        match pieces.and_then(|pieces| hand.reader.append(&pieces, &mut stored)) {
            Ok(()) => {}
            Err(Error::Damaged(_)) => hand.work.damage_met += 1,
            Err(error) => return Err(error),
        }
        hand.work.bytes_read +=
            source.take(block.end - block.start).read_to_end(&mut current).map_err(Error::Source)? as u64;
        hand.pace.advance(0);
        if stored != current || stored.len() as u64 != block.end - block.start {
            return Ok(block.start + stored.iter().zip(&current).take_while(|(old, new)| old == new).count() as u64);
        }
    }
    Ok(range.end)
}
